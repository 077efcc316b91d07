"""A catalog with no policy is the safe one, and an explicit setting keeps its meaning."""

from datetime import timedelta

import pytest

from tests.unit.gate.story import TIERS, Story, cases
from tiergate.api.agenttier import unblock_value
from tiergate.api.parts.verdict import Phase
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.gate.facts import Loading

EXEMPTION = {"namespaces": ["team"], "reason": "adoption", "until": "2030-02-01T00:00:00Z"}
OVERRIDING = EXEMPTION | {"overridesFailures": True}
NO_EVAL_SET = Problem(Reason.EVAL_SET_NOT_FOUND, "there is no EvalSet a")
PASSED = ("True", "EvalPassed")


def failed_once(**policy):
    return Story("value", **policy).want(rerun="1").finish("c0")


def test_a_set_that_was_eased_after_a_failure_is_held():
    story = Story().want("value").finish("c0").eval_set(cases(3)[1:])
    assert (story.model, story.held, story.record.run) == ("large", "EvalSetWeakened", None)


@pytest.mark.parametrize("tier", ["mid", "budget"])
def test_with_no_safe_tier_all_but_the_first_are_verified_again_on_new_content(tier):
    story = Story(tier).eval_set(cases(3), system="Another task.")
    assert (story.record.run.purpose, story.condition("Verified")) == ("Reverify", ("False", "EvidenceStale"))
    assert story.finish().condition("Verified") == PASSED


def test_a_pass_on_the_current_content_is_not_asked_for_again():
    story = Story("value")
    count = len(story.records)
    assert len(story.eval_set(cases(3)).wait(days=365).records) == count


@pytest.mark.parametrize(("policy", "asked"), [({}, False), ({"reverify": {}}, True)])
def test_a_pass_on_the_safe_tier_is_renewed_only_on_request(policy, asked):
    story = Story(safeTier="mid", **policy).want("mid").finish().eval_set(cases(4))
    assert bool(story.record.run) == asked


def test_under_all_pass_a_second_failure_reverts():
    story = failed_once()
    assert (story.model, story.condition("Verified")) == ("small", ("False", "ReverifyFailed"))
    assert "returns to safeTier unless that run passes by 2030-01-01T06:00:00Z" in story.message("Verified")
    story.finish("c1")
    assert (story.record.action, story.model, story.held) == ("Reverted", "large", "EvalFailed")
    assert "for the second time in a row" in story.record.message


def test_a_second_run_that_passes_clears_the_failure_and_the_next_failure_gets_its_own():
    story = failed_once().finish().wait(days=1)
    assert (story.model, story.condition("Verified"), story.record.run) == ("small", PASSED, None)
    assert story.want(rerun="2").finish("c0").model == "small"
    assert story.finish("c0").model == "large"


def test_a_statistical_rule_needs_no_second_run():
    story = Story("value").eval_set(cases(60), rule="NonInferiority", margin=0.1)
    assert story.finish(*(f"c{number}" for number in range(30))).model == "large"


@pytest.mark.parametrize(("on_failure", "model"), [("Revert", "large"), ("Report", "small")])
def test_an_explicit_on_failure_asks_for_no_second_run(on_failure, model):
    story = failed_once(reverify={"onFailure": on_failure})
    assert (story.model, story.record.run) == (model, None)
    assert story.wait(days=365).model == model


@pytest.mark.parametrize(
    ("dodge", "said"),
    [
        (lambda story: story.eval_set(cases(3)[1:]), "has been weakened"),
        (lambda story: story.eval_set(cases(3), rule="Wilson"), "has been weakened"),
        (lambda story: story.set(eval_set=NO_EVAL_SET), "there is no EvalSet"),
        (lambda story: story.eval_set(cases(3), system="Other.").finish("c1"), "second time"),
        (lambda story: story.finish(phase=Phase.INCONCLUSIVE), "second time"),
        (lambda story: story.want("budget").finish("c0"), "second time"),
        (lambda story: story.wait(hours=5).eval_set(cases(4)).wait(hours=1), "within 6h"),
        (lambda story: story.finish(phase=Phase.ERROR, retryable=True).wait(hours=6), "within 6h"),
    ],
    ids=["fewer cases", "a looser rule", "no set", "a new prompt", "no pass", "a change", "edits", "errors"],
)
def test_only_a_pass_clears_a_failure(dodge, said):
    [revert] = [record for record in dodge(failed_once()).records if record.action == "Reverted"]
    assert revert.applied.placement.model == "large" and said in revert.message


def test_a_failure_stands_when_no_attempt_is_left():
    story = failed_once(maxAttempts=1)
    assert story.model == "large" and "policy.maxAttempts allows no second run" in story.record.message


def test_a_restart_does_not_confirm_a_failure_and_the_deadline_has_a_timer():
    story = failed_once().set(eval_set=Loading())
    assert (story.model, story.wake_at) == ("small", story.facts.now + timedelta(hours=6))


def test_a_failure_that_was_only_reported_gets_its_second_run_however_old_it_is():
    story = failed_once(reverify={"onFailure": "Report"}).wait(days=90).catalog()
    assert (story.model, story.record.run.purpose) == ("small", "Reverify")
    assert story.finish().condition("Verified") == PASSED


def test_a_step_up_below_the_safe_tier_applies_at_once_and_is_then_checked():
    story = Story("budget").want("value")
    assert (story.model, story.condition("Ready")) == ("small", ("True", "Applied"))
    assert (story.condition("Verified"), story.record.run.purpose) == (("False", "EvalPending"), "Reverify")
    assert story.finish().condition("Verified") == PASSED
    assert story.want("mid").finish("c0").finish("c0").model == "large"


def test_a_step_up_that_cannot_be_checked_says_why():
    story = Story("budget").set(eval_set=NO_EVAL_SET).want("value")
    assert (story.model, story.condition("Verified")[0]) == ("small", "False")
    assert "there is no EvalSet" in story.message("Verified")


def test_a_step_up_to_the_safe_tier_needs_no_check_until_that_is_raised():
    story = Story("budget", safeTier="value").want("value")
    assert (story.condition("Verified"), story.record.run) == (("True", "NoEvidenceNeeded"), None)
    assert story.catalog().condition("Verified") == ("False", "EvalPending")
    assert story.set(catalogs={}).condition("Verified") == ("False", "CatalogNotFound")


def test_a_step_back_up_rests_on_the_earlier_pass_while_that_is_current():
    story = Story("value").want("budget").finish().want("value")
    assert (story.condition("Verified"), story.record.run) == (PASSED, None)
    story.eval_set(cases(4))
    assert (story.condition("Verified")[0], story.record.run.purpose) == ("False", "Reverify")


def test_an_earlier_pass_is_void_for_other_parameters_when_old_and_after_a_rollback():
    def back(**policy):
        return Story("value", **policy).want("budget").finish()

    tuned = TIERS | {"value": {"model": "small", "parameters": {"effort": "low"}}}
    rolled_back = back().want("value").want(rollback="1")
    rolled_back.want("budget", unblock=unblock_value([rolled_back.status.blocked[0].record], "1")).finish()
    for story in (back().catalog(tuned), back(reverify={"maxAge": "1d"}).wait(days=1), rolled_back):
        story.want("value")
        assert (story.condition("Verified")[0], story.record.run.candidate.model) == ("False", "small")


def test_skipping_a_failed_tier_and_stepping_up_to_it_keeps_nothing():
    story = Story().want("value").finish("c0").want("budget").finish().want("value")
    assert (story.model, story.condition("Verified")) == ("small", ("False", "KnownFailure"))
    assert (story.finish("c0").model, story.held) == ("large", "EvalFailed")


def test_an_exemption_does_not_release_a_failed_model_unless_it_says_so():
    story = Story().want("value").finish("c0").catalog(exemptions=[EXEMPTION])
    assert (story.model, story.held) == ("large", "EvalFailed")
    assert "needs overridesFailures" in story.message()
    assert story.eval_set(cases(3), system="Other.").model == "large"
    assert story.catalog(exemptions=[EXEMPTION, OVERRIDING]).wait(days=30).model == "small"
    assert story.wait(days=1).finish("c0").model == "large"


def test_a_step_up_from_an_exempt_tier_is_no_way_to_a_failed_model():
    story = Story().want("value").finish("c0").catalog(exemptions=[EXEMPTION]).want("budget")
    assert story.model == "tiny"
    assert story.want("value").finish("c0").model == "large"


@pytest.mark.parametrize(("entry", "model"), [(EXEMPTION, "large"), (OVERRIDING, "small")])
def test_an_exemption_keeps_a_model_whose_pass_is_lost_only_if_it_says_so(entry, model):
    story = Story("value").catalog(exemptions=[entry]).want(rerun="1").finish("c0")
    assert story.wait(days=1).model == model


def test_an_adopted_model_may_fail_while_the_exemption_lasts():
    story = Story("value", exemptions=[EXEMPTION]).want(rerun="1").finish("c0").wait(days=30)
    assert (story.model, story.record.run) == ("small", None)
    assert story.wait(days=1).finish("c0").model == "large"
