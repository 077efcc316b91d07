"""What a model's earlier attempts cost its next one."""

from datetime import timedelta

import pytest

from tests.unit.gate.story import TIERS, Story, cases
from tiergate.api.parts.extra_asks import ExtraAsks
from tiergate.api.tierdecision import SPENT_ATTEMPTS_KEPT
from tiergate.gate.failed_cases import CaseResults, failed_set
from tiergate.gate.recorded_input import input_of_run
from tiergate.gate.records.limits import Retention
from tiergate.gate.records.retention import forget_at
from tiergate.gate.rules.spent_attempts import FAILED_BUDGET

COMPARED = {"rule": "NonInferiority"}
REPORT = {"onWeakenedEvalSet": "Report"}


def ids(count, prefix="c"):
    return [case.id for case in cases(count, prefix)]


def terms(story):
    return input_of_run(story.record.run, "team", story.suite, story.facts.catalogs).terms


def edited(story, **gate):
    """One more space at the end of the prompt."""
    return story.eval_set(story.suite.cases, system=(story.suite.request.system or "Sort it.") + " ", **gate)


def failed_once(*wrong, **policy):
    return Story(**policy).want("value").finish(*wrong or ["c0"])


def test_a_space_in_the_prompt_buys_no_first_attempt():
    story = Story(maxAttempts=1).eval_set(cases(400), **COMPARED).want("value")
    assert Story().eval_set(cases(400), **COMPARED).want("value").finish(*ids(12)).model == "small"
    edited(story.finish(*ids(24)), **COMPARED).finish(*ids(12))
    assert (story.model, story.record.result.run.attempt_number) == ("large", 2)


def test_each_new_sample_is_a_further_attempt():
    story, rates = Story(maxAttempts=1, **REPORT), []
    for sample in "abcd":
        rates.append(terms(story.eval_set(cases(60, sample), **COMPARED).want("value")).false_pass_rate)
        story.finish(*ids(20, sample))
    assert rates == [0.05, 0.01, 0.005, 0.0025]


def test_max_attempts_limits_one_content():
    story = edited(failed_once(maxAttempts=2)).finish("c0").want(rerun="1")
    assert terms(story).attempt == 3
    assert story.finish("c0").want(rerun="2").record.run is None
    assert terms(edited(story)).attempt == 4


def test_attempts_are_a_models_own_under_any_tier():
    story = failed_once()
    assert terms(story.want("mid")).attempt == 1
    assert terms(edited(story.catalog({"premium": "large", "other": "small"}).want("other"))).attempt == 2


def test_a_pass_clears_the_attempts_of_that_model_alone():
    story = failed_once().want("mid").finish("c0")
    assert edited(story).finish().model == "medium"
    assert terms(story.want("value")).attempt == 2
    story.want("premium")
    assert terms(edited(story).want("mid")).attempt == 1


def test_a_pass_that_does_not_count_is_an_attempt():
    story = Story(onWeakenedEvalSet="Hold").eval_set(cases(60), **COMPARED).want("value").finish(*ids(12))
    assert story.eval_set(cases(1000), **COMPARED).finish(*ids(12)).held == "EvalSetWeakened"
    assert terms(edited(story, **COMPARED)).attempt == 3


def test_each_attempt_stops_counting_after_30_days():
    story = edited(failed_once().wait(days=10)).finish("c1")
    assert terms(edited(story.wait(days=20, seconds=-1))).attempt == 3
    later = terms(edited(story.wait(seconds=1)))
    assert (later.attempt, later.extra_asks) == (2, ExtraAsks(cases={"c1": 1}))
    assert terms(edited(story.wait(days=10))).attempt == 1


def test_deleting_the_agent_keeps_its_attempts_however_short_the_retention():
    story, brief = failed_once(), Retention(deleted_agents=timedelta(hours=1))
    failed_at = story.facts.now
    story.set(agent=None, absent_since=failed_at).wait(hours=1)
    assert forget_at(story.record, brief) == failed_at + timedelta(days=30)
    assert terms(edited(story).want("value")).attempt == 2
    clean = Story().set(agent=None, absent_since=failed_at).wait(hours=1)
    assert forget_at(clean.record, brief) == failed_at + timedelta(hours=2)


@pytest.mark.parametrize(("release", "asks"), [("0.1.0", {"others": 2}), ("0.2.0", {"cases": {"c0": 2}})])
def test_an_upgrade_keeps_the_attempts_that_a_record_has(release, asks):
    story = failed_once(**REPORT).want(rerun="1").finish("c0")
    old = {"spent_attempts": None}
    if release == "0.1.0":
        refusals = [each.model_copy(update={"of": None}) for each in story.record.refusals]
        old |= {"failed_sets": [], "refusals": refusals}
    found = terms(edited(story.set(record=story.record.model_copy(update=old))))
    assert (found.attempt, found.extra_asks) == (3, ExtraAsks(**asks))
    assert terms(edited(story.finish("c0"))).attempt == 4


def test_a_flood_of_failures_pushes_out_no_attempt():
    story = failed_once().want("mid")
    for _ in range(SPENT_ATTEMPTS_KEPT + 5):
        edited(story.finish("c1"))
    assert terms(story).attempt == SPENT_ATTEMPTS_KEPT + 6
    assert terms(story).extra_asks == ExtraAsks(cases={"c1": 10})
    assert terms(story.want("value")).extra_asks == ExtraAsks(cases={"c0": 1})


def test_all_pass_asks_a_case_once_more_for_each_failure_under_any_id():
    story = edited(failed_once("c0", "c1")).finish("c0")
    renamed = [case.model_copy(update={"id": f"new-{case.id}"}) for case in cases(3)]
    assert terms(story.eval_set(renamed)).extra_asks == ExtraAsks(cases={"new-c0": 2, "new-c1": 1})
    story.catalog(TIERS, **REPORT).eval_set(cases(3), **COMPARED)
    assert terms(story).extra_asks == ExtraAsks()


@pytest.mark.parametrize("count", [150, 2000])
def test_with_too_many_failed_cases_to_name_all_are_asked_again(count):
    story = edited(Story().eval_set(cases(count + 1)).want("value").finish(*ids(count)))
    assert terms(story).extra_asks == ExtraAsks(others=1)
    assert len(story.record.spent_attempts[0].failed or "") <= FAILED_BUDGET


def test_a_trial_spends_no_error_rate_and_its_failed_cases_are_asked_again():
    story = Story().want("value")
    failed = failed_set(story.record.run, CaseResults(story.facts.eval_set.suite, "PFP"), story.facts.now)
    found = terms(story.want("premium").set(trial_failures=[failed]).set(trial_failures=[]).want("value"))
    assert (found.attempt, found.extra_asks) == (1, ExtraAsks(cases={"c1": 1}))


def test_the_cases_that_a_verdict_asks_for_are_enough_for_the_next_attempt():
    story = Story().eval_set(cases(40), **COMPARED).want("value").finish()
    assert "about 110 cases would settle it as Passed" in story.message()
    assert story.eval_set(cases(110), **COMPARED).finish().model == "small"
