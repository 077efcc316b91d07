"""A pass that a check gave before it was corrected is asked for again."""

from dataclasses import replace

from tests.unit.gate.story import Story

STALE, PASSED = ("False", "EvidenceStale"), ("True", "EvalPassed")


def scored_by(story, scoring):
    content = story.facts.eval_set
    return story.set(eval_set=replace(content, suite=replace(content.suite, scoring=scoring)))


def before_the_upgrade():
    return scored_by(Story(), None).want("value")


def test_the_model_stays_in_service_and_is_verified_once_more():
    story = scored_by(before_the_upgrade().finish(), 3)
    assert (story.model, story.record.run.purpose, story.condition("Verified")) == (
        "small",
        "Reverify",
        STALE,
    )
    assert "corrected a check" in story.message("Verified")
    assert (story.finish().condition("Verified"), story.wait(days=365).record.run) == (PASSED, None)


def test_a_model_that_fails_the_corrected_check_leaves():
    assert scored_by(before_the_upgrade().finish(), 3).finish("c0").finish("c0").model == "large"


def test_a_run_in_flight_is_replaced():
    story = before_the_upgrade()
    old = story.record.run
    assert scored_by(story, 3).record.run.id != old.id
    assert story.record.run.eval_set.scoring == 3


def test_a_refusal_stands():
    story = scored_by(before_the_upgrade().finish("c0"), 3)
    assert (story.held, story.record.run) == ("EvalFailed", None)


def test_a_step_up_does_not_rest_on_such_a_pass():
    story = scored_by(before_the_upgrade().finish().want("budget").finish(), 3).finish().want("value")
    assert (story.model, story.condition("Verified")[0], story.record.run.purpose) == (
        "small",
        "False",
        "Reverify",
    )
