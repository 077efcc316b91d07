"""Who judges a candidate's answers."""

import pytest

from tests.unit.gate.story import TIERS, Story, cases

JUDGED = {"type": "llm_judge", "criteria": [{"name": "right", "description": "Is right."}]}


def judged(tiers=TIERS, **policy):
    return Story(tiers=tiers, **policy).eval_set(cases(3), check=JUDGED)


@pytest.mark.parametrize(
    ("policy", "judge"),
    [({}, "large"), ({"judgeTier": "mid"}, "medium"), ({"judgeTier": "value"}, "large")],
)
def test_the_judge_is_judge_tier_or_else_the_baseline(policy, judge):
    run = judged(**policy).want("value").record.run
    assert (run.judge.model, run.baseline) == (judge, None)


@pytest.mark.parametrize(
    "same",
    [
        {"model": "small", "parameters": {"reasoning_effort": "high"}},
        {"model": "small", "endpoint": "b"},
        "openai/Small-2024-07-18",
        {"model": "our-deployment", "answersAs": ["small"]},
    ],
)
def test_another_name_for_the_candidate_does_not_judge_it(same):
    assert judged(TIERS | {"mid": same}, judgeTier="mid").want("value").record.run.judge.model == "large"


def test_the_old_model_judges_a_remap_of_judge_tier():
    story = judged(judgeTier="premium").catalog(TIERS | {"premium": "huge"}, judgeTier="premium")
    assert (story.record.run.candidate.model, story.record.run.judge.model) == ("huge", "large")


def test_with_no_other_model_to_judge_it_the_change_is_held():
    tiers = TIERS | {"value": {"model": "large", "parameters": {"reasoning_effort": "low"}}}
    story = judged(tiers).want("value")
    assert (story.held, story.record.run) == ("PolicyNotMet", None)
    assert "large would judge its own answers; policy.judgeTier must name" in story.message()
    assert story.catalog(tiers, judgeTier="mid").record.run.judge.model == "medium"


def test_a_pass_that_an_earlier_release_let_the_model_grade_is_asked_again():
    story = judged().want("value").finish()
    applied, evidence = story.record.applied, story.record.applied.evidence
    run = evidence.run.model_copy(update={"judge": evidence.run.candidate})
    applied = applied.model_copy(update={"evidence": evidence.model_copy(update={"run": run})})
    story.set(record=story.record.model_copy(update={"applied": applied}))
    assert (story.model, story.condition("Verified")) == ("small", ("False", "EvidenceStale"))
    assert story.record.run.judge.model == "large"
    assert story.finish().condition("Verified") == ("True", "EvalPassed")
