from datetime import UTC, datetime, timedelta

import pytest

from dev.testbed.simulated_runs import ENDPOINT, LARGE, SMALL, changed, run, side
from tiergate.api.catalog import Price
from tiergate.api.parts.verdict import Phase, RequestProfile, Verdict
from tiergate.evals.exchange.answer_log import PAYEES, AnswerEncoder, progress_line, tokens_from_log, with_log
from tiergate.evals.exchange.report import CaseOutcome, CheckOutcome, TokenUsage
from tiergate.evals.exchange.run_input import ResolvedModel
from tiergate.evals.exchange.terms import Terms
from tiergate.evals.verdict import search
from tiergate.evals.verdict.baseline import NotReusable, with_stored_baseline
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.evals.verdict.hand_over import inherit, opening_report, with_report

NI = {"rule": "NonInferiority"}
THEN = datetime(2026, 1, 1, tzinfo=UTC)
DAY = timedelta(days=1)
SOON = {"now": THEN + DAY / 2, "max_age": DAY}
OTHER = changed(SMALL, model="other")


def letters(report):
    return tuple("".join(f"{o.id[1:]}{o.result[0]}" for o in each.outcomes) for each in report.sides.values())


def log_of(*answers):
    encoder = AnswerEncoder()
    return [
        progress_line(
            n, 9, dict.fromkeys(PAYEES, TokenUsage(calls=n, input_tokens=n)), encoder.encode(name, outcome)
        ).encode()
        for n, (name, outcome) in enumerate(answers, 1)
    ]


def test_the_next_run_inherits_answers_and_the_seed_but_no_error_and_no_bill():
    plan, report = run("PFE-", "PEFP", terms={"seed": "first"}, **NI)
    report = changed(report, candidate=changed(report.candidate, usage=TokenUsage(calls=3)))
    heir = inherit(changed(plan, run_id="next", terms=Terms(seed="second", attempt=2)), report, **SOON)
    opening = opening_report(heir, SOON["now"])
    assert letters(opening) == ("0P1F", "0P2F3P")
    assert (heir.terms, opening.candidate.usage.calls) == (Terms(seed="first", attempt=2), 0)


def test_passes_age_out_from_when_they_were_given_and_the_candidates_failures_stay():
    plan, report = run("PF", "FP", **NI)
    second = opening_report(inherit(plan, report, **SOON), SOON["now"])
    third = opening_report(inherit(plan, second, now=THEN + DAY, max_age=DAY), THEN + DAY)
    assert letters(third) == ("1F", "")
    assert third.candidate.measured_at == THEN + DAY


@pytest.mark.parametrize(
    "fields",
    [
        {"digest": "sha256:2"},
        {"scoring": 1},
        {"judge": LARGE},
        {"terms": Terms(trial=True)},
        {"candidate": side(OTHER, "PF"), "baseline": side(OTHER, "PP")},
    ],
)
def test_outcomes_of_other_content_rules_judges_models_or_a_trial_are_never_used(fields):
    plan, report = run("PF", "PP", **NI)
    assert with_stored_baseline(plan, report, **SOON).stored_baseline == report.baseline
    assert inherit(plan, changed(report, **fields), **SOON) == plan
    with pytest.raises(NotReusable):
        with_stored_baseline(plan, changed(report, **fields), **SOON)


def test_another_baseline_does_not_lift_the_candidates_failures():
    plan, report = run("PF", "PP", **NI)
    plan = changed(plan, baseline=ResolvedModel(placement=OTHER, endpoint=ENDPOINT))
    assert letters(opening_report(inherit(plan, report, **SOON), THEN)) == ("0P1F", "")


@pytest.mark.parametrize("reported", ["PP", "P-"])
def test_a_report_cannot_alter_or_drop_an_inherited_failure(reported):
    plan, report = run(reported)
    heir = inherit(plan, changed(report, candidate=side(SMALL, "-F")), **SOON)
    assert compute_verdict(heir, report).phase == "Failed"


def test_a_log_may_be_read_in_overlapping_and_torn_parts():
    plan, report = run("PFP", "PLP", **NI)
    answers = [(name, outcome) for name, each in report.sides.items() for outcome in each.outcomes]
    lines, so_far = log_of(*answers), opening_report(plan, THEN)
    damaged = lines[0].replace(b'"answer":"', b'"answer":"AAAA'), lines[0][:-12] + b'"}\n', lines[5][:-9]
    assert letters(with_log(so_far, b"\n".join(damaged))) == ("", "")
    for part in (lines[:4], [b"a warning\n", *lines[2:]], lines[:1]):
        so_far = with_log(so_far, b"".join(part))
    assert letters(so_far) == ("0P1F2P", "0P1F2P")
    assert (so_far.baseline.outcomes[1].lapse, so_far.candidate.usage.calls) == ("CutOff", 6)
    assert tokens_from_log(b"".join(lines)) == 3 * 6
    assert b"SECRET" not in b"".join(lines)


def test_no_later_answer_takes_the_place_of_a_failure():
    plan, report = run("PPE")
    so_far = with_log(
        opening_report(plan, THEN), b"".join(log_of(("candidate", side(SMALL, "F").outcomes[0])))
    )
    assert letters(with_report(so_far, report)) == ("0F1P",)
    assert with_report(so_far, changed(report, run_id="another")) == so_far
    assert letters(with_report(so_far, changed(report, scoring=1))) == ("0F",)


def test_the_log_of_the_largest_run_leaves_room_for_its_report():
    encoder, usage = (
        AnswerEncoder(),
        dict.fromkeys(PAYEES, TokenUsage(calls=10**4, input_tokens=10**8, output_tokens=10**7)),
    )
    checks = [
        CheckOutcome(type=f"kind_{n**5}", passed=n % 2, reason=f"field {n**7} is wrong", detail="x")
        for n in range(32)
    ]
    outcome = CaseOutcome(
        id="a8098c1a-f86e-11da-bd1a-00112444be1e", result="Fail", checks=checks, seconds=1.234
    )
    sizes = [
        len(progress_line(10**4, 10**4, usage, encoder.encode("candidate", outcome))) for _ in range(4000)
    ]
    prefix_of_the_container_runtime, report = 45, 1.3 * 2**20
    assert sum(sizes) + 16_000 * sizes[-1] + 20_000 * prefix_of_the_container_runtime + report < 10 * 2**20


def test_a_trials_candidates_share_the_baseline_and_the_seed_and_split_the_error_rate():
    plan, report = run("PF-", "PP-", **NI)
    plan = changed(plan, candidate=ResolvedModel(placement=OTHER, endpoint=ENDPOINT))
    following = search.trial_input(plan, seed="one", candidates=4, earlier=report)
    assert letters(opening_report(following, THEN)) == ("", "0P1P")
    assert (following.terms.seed, following.terms.false_pass_rate) == ("one", 0.0125)
    own = changed(
        report, terms=Terms(trial=True, seed="old"), candidate=side(OTHER, "F"), baseline=side(LARGE, "F-P")
    )
    resumed = inherit(following, own, **SOON)
    assert (letters(opening_report(resumed, THEN)), resumed.terms.seed) == (("0F", "0P2P1P"), "one")


def test_the_search_goes_from_the_cheapest_up_and_a_failure_rules_out_nothing():
    prices = {
        "mid": Price(input=3, output=9),
        "tiny": Price(input=1, output=1),
        "odd": Price(input=1, output=4),
    }
    order = search.cheapest_first(prices)
    assert (order, search.cheapest_first(prices | {"odd": None})) == (
        ["tiny", "odd", "mid"],
        ["odd", "tiny", "mid"],
    )

    def ended(phase, cost=None):
        return Verdict(
            phase=phase, reason="", message="", candidate_profile=RequestProfile(cost_per_thousand=cost)
        )

    verdicts = {"tiny": ended(Phase.ERROR)}
    assert (search.next_candidate(order, verdicts, "Cheapest"), search.recommended(order, verdicts)) == (
        "odd",
        None,
    )
    verdicts["odd"] = ended(Phase.PASSED, 5)
    assert [search.next_candidate(order, verdicts, how) for how in ("Cheapest", "All")] == [None, "mid"]
    assert search.recommended(order, verdicts | {"mid": ended(Phase.PASSED)}) == "odd"
    assert search.recommended(order, verdicts | {"mid": ended(Phase.PASSED, 4)}) == "mid"
