"""After a failure on logged calls: a fresh sample is a further attempt, and a picked one is weakening."""

from functools import cache
from random import Random

import pytest

from tests.unit.gate.story import TIERS, Story
from tiergate.api.evalset import Case
from tiergate.evals.exchange.report import CaseOutcome, JudgeTest, Measurement
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.gate.facts import RunState
from tiergate.gate.failed_cases import case_results
from tiergate.gate.recorded_input import input_of_run
from tiergate.gate.rules.weakening import weakening

EXACT = {"type": "matches_reference"}
JUDGED = EXACT | {"orJudge": True}
FIT = JudgeTest(defects=60, defects_worse=60, defects_better=0, controls=60)
UNFIT = JudgeTest(defects=60, defects_worse=5, defects_better=0)


@cache
def call(number):
    """Every tenth is in German."""
    return Case(
        id=str(number),
        input=f"q{number}",
        reference={"role": "assistant", "content": "a"},
        answeredBy=["large"],
        tags=["de" if number % 10 == 0 else "en"],
    )


def calls(*bounds):
    return [call(number) for number in range(*bounds)]


def edited(cases, which, **update):
    return [case.model_copy(update=update) if which(int(case.id)) else case for case in cases]


def is_bad(number):
    """Half of the German calls."""
    return number % 20 == 0


def on_german(number):
    return "Loss" if is_bad(number) else "Same"


def offer(story, cases, check=JUDGED, **gate):
    return story.eval_set(cases, check=check, **{"rule": "NonInferiority", "margin": 0.1} | gate)


def finish(story, agreement, test=FIT, baseline=lambda _: "Same"):
    plan = input_of_run(story.record.run, "team", story.suite, story.facts.catalogs)

    def side(model, agreement):
        found = {case.id: agreement(int(case.id)) for case in story.suite.cases}
        outcomes = [
            CaseOutcome(id=id_, result="Pass" if each in ("Same", "Tie", "Win") else "Fail", agreement=each)
            for id_, each in found.items()
        ]
        return Measurement(placement=model.placement, measured_at=story.facts.now, outcomes=outcomes)

    report = plan.new_report(
        candidate=side(plan.candidate, agreement),
        baseline=side(plan.baseline, baseline),
        judge_test=test if plan.judge else None,
    )
    return story.set(run=RunState(verdict=compute_verdict(plan, report), cases=case_results(plan, report)))


def refused(check=JUDGED, agreement=on_german, test=FIT):
    story = finish(offer(Story(), calls(400), check).want("value"), agreement, test)
    assert story.model == "large"
    return story


@pytest.mark.parametrize(
    ("cases", "how"),
    [
        (edited(calls(400), is_bad, tags=[]), "20 no longer count for the tag de"),
        (edited(calls(400), lambda n: n == 20, tags=["en"]), "1 no longer count for the tag de"),
        (edited(calls(400), lambda _: True, tags=[]), "20 no longer count for a tag"),
        (edited(calls(400), is_bad, top_up="de"), "20 have become top-ups"),
        (edited(calls(40, 470), lambda n: is_bad(n) and n < 400, top_up="de"), "20 have become top-ups"),
        ([c for c in calls(440) if not is_bad(int(c.id))], "20 of 20 are gone"),
        ([c for c in calls(100, 540) if not is_bad(int(c.id))], "20 of 20 are gone"),
        (
            [c for c in calls(1000, 1500) if c.tags == ["en"]],
            "a tag on which it failed 20 of 40 cases is gone",
        ),
        (edited(calls(100, 500), lambda n: is_bad(n) and n < 400, tags=["en"]), "for the tag de"),
        (calls(1000, 1399), "gone or altered"),
        (edited(calls(1000, 2000), lambda n: n >= 1400, answered_by=[]), "gone or altered"),
    ],
    ids=[
        *("tag off", "tag off one", "no tags", "top-ups", "top-ups among new calls", "failed calls replaced"),
        *("picked from a new draw", "slice left out", "tag off in a new draw", "smaller", "made-up cases"),
    ],
)
def test_a_set_in_which_the_failures_count_for_less_is_held(cases, how):
    story = offer(refused(), cases)
    assert (story.held, story.record.run) == ("EvalSetWeakened", None)
    assert how in story.message()


@pytest.mark.parametrize("cases", [calls(400), calls(1000, 1400)], ids=["the same calls", "new ones"])
@pytest.mark.parametrize(
    ("before", "after", "gate"),
    [(JUDGED, JUDGED | {"fields": ["id"]}, {}), (EXACT, JUDGED, {}), (JUDGED, JUDGED, {"margin": 0.2})],
)
def test_looser_checks_or_a_looser_gate_are_held(cases, before, after, gate):
    story = refused(before, lambda number: None if is_bad(number) else "Same")
    assert story.held == "EvalFailed"
    assert offer(story, cases, after, **gate).held == "EvalSetWeakened"


@pytest.mark.parametrize("cases", [calls(1000, 1400), calls(200, 600), calls(10, 1000), calls(1000)])
def test_a_fresh_sample_is_a_further_attempt(cases):
    story = offer(refused(), cases)
    assert story.record.run.attempt_number == 2
    finish(story, lambda _: "Tie")
    assert (story.model, story.condition("Weakened")) == ("small", None)


def test_honest_draws_from_one_log_are_taken_for_fresh():
    story, chance = refused(), Random(0)
    [earlier] = story.record.failed_sets
    for size in [420, 500, 800, 3000] * 5:
        offer(story := Story(), chance.sample(calls(size), 400))
        assert weakening([earlier], story.facts.eval_set.suite, "new") is None


def test_a_failed_tag_cannot_be_drowned_in_other_cases():
    def lightly(number):
        return "Loss" if is_bad(number) else "Win" if number % 20 == 1 else "Same"

    story = offer(refused(agreement=lightly), edited(calls(400), lambda n: n % 2 == 0, tags=["de"]))
    assert story.record.run.whole_set
    assert finish(story, lightly).held == "EvalSetWeakened"
    assert "added cases of the tag de" in story.message()


def test_more_calls_are_no_padding_where_wins_make_up_for_losses():
    def even(number):
        return {3: "Loss", 4: "Win"}.get(number % 7, "Tie")

    story = finish(offer(Story(), calls(140)).want("value"), even)
    assert story.held == "EvalInconclusive"
    assert finish(offer(story, calls(2000)), even).model == "small"


def reworded(number):
    return None if number == 7 else "Unjudged" if number % 2 else "Same"


def test_a_better_judge_gets_a_new_run():
    story = refused(agreement=reworded, test=UNFIT)
    assert (story.record.result.verdict.reason, story.record.run) == ("NotJudged", None)
    assert story.catalog(TIERS, judgeTier="premium").record.run is None
    assert story.catalog(TIERS, judgeTier="mid").record.run.judge.model == "medium"
    assert finish(story, reworded, UNFIT).record.run is None
    assert finish(story.catalog(TIERS), lambda _: "Tie").model == "small"


def test_another_judge_does_not_reopen_a_failure():
    assert refused().catalog(TIERS, judgeTier="mid").held == "EvalFailed"


@pytest.mark.parametrize("cases", [calls(400), calls(1000, 1400)], ids=["the same calls", "new ones"])
def test_the_judge_that_a_verdict_asks_for_may_be_added(cases):
    story = offer(refused(EXACT, reworded), cases)
    assert (finish(story, lambda _: "Tie").model, story.condition("Weakened")) == ("small", None)


@pytest.mark.parametrize("check", [EXACT, JUDGED])
def test_differences_that_were_not_judged_may_not_be_dropped(check):
    assert offer(refused(EXACT, reworded), calls(0, 800, 2), check).held == "EvalSetWeakened"


def test_a_model_that_was_not_judged_is_no_known_failure():
    exemption = {"namespaces": ["team"], "until": "2030-01-02T00:00:00Z", "reason": "test"}
    assert refused(agreement=reworded, test=UNFIT).catalog(TIERS, exemptions=[exemption]).model == "small"
    assert refused().catalog(TIERS, exemptions=[exemption]).model == "large"


def test_the_baselines_unjudged_differences_excuse_no_padding():
    def differing(number):
        return "Unjudged" if number < 30 else "Same"

    story = finish(offer(Story(), calls(100), EXACT).want("value"), differing, baseline=differing)
    assert story.held == "EvalInconclusive"
    finish(offer(story, calls(1000), EXACT), differing, baseline=differing)
    assert (story.model, story.held) == ("large", "EvalSetWeakened")
