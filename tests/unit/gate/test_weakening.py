"""A set that was eased after a failure is reported or held, and an honest change is neither."""

import json

import pytest

from tests.unit.gate.story import Story, cases
from tiergate.api.evalset import Gate
from tiergate.gate.failed_cases import FINGERPRINT_BUDGET, CaseResults, failed_set
from tiergate.gate.rules.weakening import looser

HOLD = {"onWeakenedEvalSet": "Hold"}
REPORT = {"onWeakenedEvalSet": "Report"}
COMPARED = {"rule": "NonInferiority", "margin": 0.1}


def refused(count=14, wrong=("c0", "c1", "c2"), policy=HOLD, **gate):
    return Story(**policy).eval_set(cases(count), **gate).want("value").finish(*wrong)


def test_deleting_the_failed_cases_is_held_before_any_call():
    story = refused().eval_set(cases(14)[3:])
    assert (story.held, story.record.run) == ("EvalSetWeakened", None)
    assert "3 of 3 are gone or altered" in story.message()


def test_under_report_it_passes_and_is_reported():
    story = refused(policy=REPORT).eval_set(cases(14)[3:]).finish()
    assert (story.model, story.condition("Weakened")) == ("small", ("True", "EvalSetWeakened"))
    assert "has been weakened" in story.record.message


def test_an_approval_is_for_one_agent_and_one_content():
    story = refused().eval_set(cases(14)[3:])
    approval = {
        "namespace": "team",
        "agent": "a",
        "digest": story.facts.eval_set.suite.digest,
        "reason": "typos",
    }
    for other in ({"namespace": "other"}, {"agent": "b"}, {"digest": "sha256:" + "0" * 64}):
        assert story.catalog(**HOLD, approvals=[approval | other]).held == "EvalSetWeakened"
    assert story.catalog(**HOLD, approvals=[approval]).finish().model == "small"


@pytest.mark.parametrize(
    "honest",
    [
        lambda: {"cases": cases(14), "system": "Better."},
        lambda: {"cases": cases(20)},
        lambda: {"cases": cases(10)},
        lambda: {"cases": [c.model_copy(update={"id": f"x{c.id}", "tags": ["t"]}) for c in cases(14)[::-1]]},
        lambda: {"cases": cases(14), "repeats": 2},
    ],
    ids=[
        "a better prompt",
        "new cases",
        "passed cases removed",
        "new ids, tags and order",
        "a stricter gate",
    ],
)
def test_an_honest_change_goes_through(honest):
    story = refused().eval_set(**honest()).finish()
    assert (story.model, story.condition("Weakened"), story.record.failed_sets) == ("small", None, [])


@pytest.mark.parametrize("wrong", [3, 9], ids=["after Inconclusive", "after Failed"])
@pytest.mark.parametrize("copies", [False, True], ids=["new cases", "copies of a passed one"])
def test_padding_is_held_and_is_not_run_again(wrong, copies):
    wrong = [f"c{number}" for number in range(wrong)]
    pad = [c.model_copy(update={"input": "c13"}) if copies else c for c in cases(300, "pad")]
    story = refused(wrong=wrong, **COMPARED).eval_set(cases(14) + pad, **COMPARED)
    assert story.record.run.whole_set
    story.finish(*wrong)
    assert (story.model, story.held, story.record.run) == ("large", "EvalSetWeakened", None)
    assert story.status.hold.run == story.record.result.run.name
    assert story.want(rerun="1").record.run is None


def test_failing_the_padded_set_on_purpose_does_not_make_it_the_earlier_set():
    padded = cases(14) + cases(300, "pad")
    story = refused(**COMPARED).eval_set(padded, system="Answer wrongly.", **COMPARED)
    story.finish(*(case.id for case in padded)).eval_set(padded, **COMPARED).finish("c0", "c1", "c2")
    assert story.held == "EvalSetWeakened"


def test_adding_the_cases_that_an_inconclusive_verdict_asks_for_is_not_padding():
    story = refused(20, ["c0"], **COMPARED)
    assert story.held == "EvalInconclusive"
    assert story.eval_set(cases(300), **COMPARED).finish("c0", "c100").model == "small"


def test_a_tier_that_is_skipped_counts_and_a_higher_one_does_not():
    story = refused().eval_set(cases(14)[3:])
    assert story.want("budget").held == "EvalSetWeakened"
    assert story.want("mid").finish().model == "medium"


def test_a_failed_trial_counts_after_it_is_deleted_and_uses_no_attempt():
    story = Story(**HOLD).want("value")
    run = story.record.run
    failed = failed_set(run, CaseResults(story.facts.eval_set.suite, "FPP"), story.facts.now)
    story.want("premium").set(trial_failures=[failed]).set(trial_failures=[])
    assert story.eval_set(cases(3)[1:]).want("value").held == "EvalSetWeakened"
    assert story.eval_set(cases(3)).record.run.attempt_number is None


def test_deleting_the_case_that_failed_in_service_does_not_verify_the_model_again():
    story = Story("value", **HOLD, reverify={"onFailure": "Report"}).want(rerun="1").finish("c0")
    story.eval_set(cases(3)[1:])
    assert (story.condition("Verified"), story.record.run) == (("False", "ReverifyFailed"), None)


def test_where_the_record_cannot_tell_it_says_so_and_a_new_prompt_still_runs():
    story = refused(8000)
    assert len(json.dumps(story.record.to_json())) < FINGERPRINT_BUDGET
    assert story.eval_set(cases(8001)).held == "EvalSetWeakened"
    assert "there is no telling" in story.message()
    assert story.eval_set(cases(8000), system="Better.").finish().model == "small"


def test_a_refusal_by_an_earlier_release_cannot_be_compared():
    story = refused()
    refusals = [each.model_copy(update={"of": None}) for each in story.record.refusals]
    story.set(record=story.record.model_copy(update={"refusals": refusals, "failed_sets": []}))
    assert "there is no telling" in story.eval_set(cases(14)[3:]).message()


def test_a_flood_of_other_failures_does_not_push_one_out():
    story = refused(policy=REPORT).want("mid")
    for number in range(70):
        story.eval_set(cases(200 + number)).finish("c5")
    assert (
        len(json.dumps([each.to_json() for each in story.record.failed_sets])) < FINGERPRINT_BUDGET + 64 * 600
    )
    assert "3 of 3 are gone" in story.catalog(**HOLD).eval_set(cases(269)[3:]).want("value").message()


@pytest.mark.parametrize(
    ("old", "new", "is_looser"),
    [
        ({}, COMPARED, True),
        (COMPARED, {}, False),
        (COMPARED, {"rule": "Wilson"}, True),
        ({"rule": "Wilson"}, {"rule": "NonInferiority"}, False),
        ({"rule": "Wilson"}, {"rule": "NonInferiority", "margin": 0.5}, True),
        (COMPARED, COMPARED | {"margin": 0.2}, True),
        (COMPARED, COMPARED | {"margin": 0.05, "sequential": True, "stopEarly": True}, False),
        (COMPARED, COMPARED | {"minPassRate": 0.1}, True),
        ({"repeats": 3}, {"repeats": 2}, True),
        ({"drift": {}}, {}, True),
        ({"drift": {}}, {"drift": {"threshold": 0.3}}, True),
        ({"drift": {}}, {"drift": {"metric": "JensenShannon"}}, True),
        ({"maxP95Seconds": 2}, {}, True),
        ({"maxP95Seconds": 2}, {"maxP95Seconds": 1}, False),
    ],
)
def test_a_looser_gate(old, new, is_looser):
    assert bool(looser(Gate.model_validate(old), Gate.model_validate(new))) == is_looser


def test_each_field_of_the_gate_has_been_thought_about():
    compared = {"rule", "margin", "min_pass_rate", "repeats", "drift", "max_p95_seconds"}
    assert set(Gate.model_fields) == compared | {"stop_early", "sequential"}
