import gzip
import json
import random
from pathlib import Path

import pytest

from dev.testbed.runner_stub import plan_for
from tiergate.api.problem import Problem
from tiergate.evals.exchange import report_codec
from tiergate.evals.exchange.folding import fold, unfold
from tiergate.evals.exchange.report import SIDES, CaseOutcome, Report, trajectory_id_of

URL = "http://127.0.0.1:1"
PLAN = plan_for(URL)


def report_of(ids, noise=0, sides=("candidate", "baseline")):
    rng = random.Random(1)

    def outcome(id):
        passed = [rng.random() < 0.9 for _ in range(3)]
        return {
            "id": id,
            "result": "Pass" if all(passed) else "Fail",
            "tags": ["tag"],
            "trajectory": rng.sample(["lookup", "alert", "refund"], 2),
            "excerpt": rng.randbytes(noise).hex(),
            "checks": [
                {"type": f"check{n}", "passed": ok, "reason": "" if ok else "wrong"}
                for n, ok in enumerate(passed)
            ],
        }

    side = {"placement": PLAN.candidate.placement, "measuredAt": "2026-01-01T00:00:00Z"}
    outcomes = {name: side | {"outcomes": [outcome(id) for id in ids]} for name in sides}
    return Report.model_validate({"runId": "r", "digest": "d", **outcomes})


def random_ids(count, entropy):
    rng = random.Random(2)
    return [rng.randbytes(entropy).hex().rjust(253, "x") for _ in range(count)]


def without_excerpts(report):
    return report.model_dump(
        exclude={side: {"outcomes": {"__all__": {"excerpt"}}} for side in ("candidate", "baseline")}
    )


def log_of(packed):
    return "".join(report_codec.report_lines(packed)).encode()


def reason_of(function, *arguments):
    with pytest.raises(Problem) as caught:
        function(*arguments)
    return caught.value.reason


def test_a_small_report_is_plain_json_and_loses_nothing():
    report = report_of(["a", "b"], noise=400)
    packed = report_codec.pack_report(report)
    assert report_codec.unpack_report(packed) == report
    assert json.loads(gzip.decompress(packed))["candidate"]["outcomes"][0]["id"] == "a"


@pytest.mark.parametrize(("cases", "entropy", "noise"), [(1000, 4, 500), (10_000, 40, 10)])
def test_a_large_report_keeps_every_outcome_and_the_first_failures_excerpts(cases, entropy, noise):
    ids = random_ids(cases, entropy)
    report_codec.ensure_report_fits(
        plan_for(URL, cases=[{"id": id} for id in ids], plan={"baseline": PLAN.candidate})
    )
    report = report_of(ids, noise)
    packed = report_codec.pack_report(report)
    unpacked = report_codec.unpack_report(packed)
    assert len(packed) <= 900 * 1024
    assert without_excerpts(unpacked) == without_excerpts(report)
    assert next(outcome for outcome in unpacked.candidate.outcomes if outcome.result == "Fail").excerpt


def test_ids_that_can_never_fit_are_refused_from_the_plan_alone():
    ids = random_ids(7000, 126)
    assert (
        reason_of(report_codec.ensure_report_fits, plan_for(URL, cases=[{"id": id} for id in ids]))
        == "ReportTooLarge"
    )
    assert reason_of(report_codec.pack_report, report_of(ids, sides=["candidate"])) == "ReportTooLarge"


def test_what_is_not_one_whole_report_is_invalid():
    packed = report_codec.pack_report(report_of(["a"]))
    padded = gzip.compress(gzip.decompress(packed) + b" " * report_codec.UNPACKED_LIMIT, compresslevel=1)
    others = [gzip.compress(text) for text in (b"{}", b"7", b"[", b'["findings"]', b'{"findings": 1}')]
    for bad in (b"", b"text", packed[:-1], packed + packed, padded, *others):
        assert reason_of(report_codec.unpack_report, bad) == "ReportInvalid"


def test_the_last_report_in_a_log_counts_and_only_with_its_digest():
    earlier, packed = (report_codec.pack_report(report_of(ids, noise=4000)) for ids in ("a", "bc"))
    message, lines = report_codec.termination_message_for(packed), log_of(packed).splitlines(keepends=True)
    assert (
        report_codec.report_from_log(log_of(earlier) + b"a warning\n".join(lines) + b"bye", message) == packed
    )
    for log in (
        log_of(packed) + log_of(earlier),
        b"".join(lines[:-1]),
        b"".join(lines[1:]),
        log_of(packed)[:-9],
    ):
        assert reason_of(report_codec.report_from_log, log, message) == "ReportInvalid"
    assert reason_of(report_codec.report_from_log, b"", message) == "ReportMissing"
    assert reason_of(report_codec.report_from_log, log_of(packed), "") == "ReportMissing"


def test_progress_is_the_last_whole_line():
    log = (
        report_codec.progress_line(1, 40)
        + report_codec.progress_line(12, 40)
        + report_codec.progress_line(30, 40)[:-3]
    ).encode()
    assert report_codec.progress_from_log(log).to_json() == {"done": 12, "total": 40}
    assert report_codec.progress_from_log(b"nothing yet\n") is None


def test_the_report_of_an_accepted_plan_fits_whatever_the_answers_are():
    rng, tools = random.Random(3), [f"tool_number_{n}" for n in range(40)]
    ids = random_ids(10_000, 42)
    plan = plan_for(URL, cases=[{"id": id} for id in ids], plan={"baseline": PLAN.candidate})
    report_codec.ensure_report_fits(plan)

    def outcome(id):
        return CaseOutcome(
            id=id,
            result=rng.choice(["Pass", "Fail", "Fail"]),
            reason=rng.randbytes(20).hex(),
            lapse=rng.choice([None, "CutOff", "Empty"]),
            trajectory=rng.choices(tools, k=12),
            seconds=round(rng.uniform(0, 600), 3),
            input_tokens=rng.randrange(10**6),
            output_tokens=rng.randrange(10**5),
        )

    sides = {
        name: report_of([]).candidate.model_copy(update={"outcomes": list(map(outcome, ids))})
        for name in SIDES
    }
    report = plan.new_report(**sides)
    unpacked = report_codec.unpack_report(report_codec.pack_report(report))

    def what_a_verdict_needs(side):
        return [(o.id, o.result, o.lapse, o.seconds, trajectory_id_of(o)) for o in side.outcomes]

    for name in SIDES:
        assert what_a_verdict_needs(unpacked.sides[name]) == what_a_verdict_needs(report.sides[name])


def test_equal_check_outcomes_are_one_object_however_a_report_was_read():
    report = report_of(map(str, range(50)), sides=["candidate"])
    for each in (report, report_codec.unpack_report(report_codec.pack_report(report)), unfold(fold(report))):
        assert each == report
        assert len({id(check) for outcome in each.candidate.outcomes for check in outcome.checks}) == 6


def test_a_report_that_the_first_release_folded_opens_whole():
    forms = json.loads((Path(__file__).parents[2] / "fixtures" / "folded-report-format-1.json").read_text())
    plain, folded = (
        report_codec.unpack_report(gzip.compress(json.dumps(form).encode())) for form in forms.values()
    )
    assert folded == plain
    assert (folded.format, folded.scoring, folded.candidate.outcomes[0].trajectory) == (1, 1, ["look"])
