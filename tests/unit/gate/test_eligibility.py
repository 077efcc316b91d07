"""Nothing chooses a model that is retired or blocked, and a rollback leaves the model that answers."""

from datetime import timedelta

import pytest

from tests.unit.gate.story import TIERS, Story, cases
from tiergate.api.failover import Failover

TWO_EFFORTS = {"mid": {"model": "small", "parameters": {"effort": "high"}}, "value": "small"}
FALLBACKS = {
    "premium": {"model": "large", "fallback": "last"},
    "mid": {"model": "medium", "fallback": "next"},
}
STANDBYS = {"next": "next", "last": "last"}


def retired(*models, at="2030-01-01T00:00:00Z"):
    return [{"model": model, "at": at} for model in models]


def blocked(story):
    return [block.model for block in story.status.blocked]


@pytest.mark.parametrize("wanted", ["mid", "value"])
def test_a_new_agent_does_not_start_on_a_retired_model(wanted):
    story = Story(wanted, safeTier="mid", retirements=retired("medium"))
    assert story.records[0].applied.placement.model == "large"


def test_with_every_safe_model_retired_a_new_agent_gets_none():
    story = Story().set(agent=None, record=None, published=None).catalog(retirements=retired("large"))
    story.want("value")
    assert (story.held, story.facts.published) == ("ModelRetired", None)


@pytest.mark.parametrize(("wanted", "model"), [("mid", "medium"), ("budget", "tiny")])
def test_a_move_onto_a_retired_model_is_held_even_under_an_exemption(wanted, model):
    exemption = {
        "namespaces": ["*"],
        "reason": "r",
        "until": "2031-01-01T00:00:00Z",
        "overridesFailures": True,
    }
    story = Story("value").catalog(retirements=retired(model), exemptions=[exemption]).want(wanted)
    assert (story.model, story.held, story.record.run) == ("small", "ModelRetired", None)
    assert f"{model} was retired at 2030-01-01T00:00:00Z" in story.message()


def test_a_model_that_retires_during_its_run_is_not_applied():
    story = Story(retirements=retired("small", at="2030-01-01T01:00:00Z")).want("value")
    assert story.record.run and story.wake_at == story.facts.now + timedelta(hours=1)
    story.wait(hours=1)
    assert (story.model, story.held, story.record.run) == ("large", "ModelRetired", None)


@pytest.mark.parametrize(
    ("safe", "gone", "model"), [("mid", "medium", "large"), ("premium", "large", "medium")]
)
def test_a_revert_passes_over_a_retired_model(safe, gone, model):
    story = Story("value", safeTier=safe).catalog(safeTier=safe, retirements=retired(gone))
    story.eval_set(cases(3), system="New.").finish("c0").finish("c0")
    reverted = next(record for record in story.records if record.action == "Reverted")
    assert reverted.applied.placement.model == story.model == model


def test_a_rollback_and_a_failover_pass_over_a_retired_model():
    story = Story("mid").want("value").finish().catalog(retirements=retired("medium"))
    assert story.want(rollback="1").model == "large"
    story = Story("value", TIERS | FALLBACKS, standbys=STANDBYS, retirements=retired("next"))
    assert story.fail_over("a").model == "last"


def test_a_rollback_blocks_the_model_in_every_tier():
    story = Story("mid", TIERS | TWO_EFFORTS).want("value").finish().want(rollback="1")
    assert (story.model, blocked(story)) == ("large", ["small"])
    assert (story.want("mid").held, story.model) == ("ModelBlocked", "large")


def test_another_tier_of_the_same_model_is_the_last_resort_and_the_message_says_so():
    story = Story("value", TWO_EFFORTS).want(rollback="1")
    assert story.status.applied.tier == "mid"
    assert "the last resort is small with other parameters" in story.record.message


def test_a_rollback_in_a_failover_blocks_the_stand_in_and_takes_the_next():
    story = Story("value", TIERS | FALLBACKS, standbys=STANDBYS).fail_over("a")
    assert (story.model, story.want(rollback="1").model, blocked(story)) == ("next", "last", ["next"])
    assert (story.fail_over().model, story.condition("Verified")) == ("small", ("True", "EvalPassed"))


def test_with_no_other_stand_in_that_rollback_is_refused_and_blocks_nothing():
    story = Story("premium", TIERS | FALLBACKS, standbys=STANDBYS).fail_over("a").want(rollback="1")
    assert (story.record.action, story.model, blocked(story)) == ("RollbackRefused", "last", [])


def test_of_two_failovers_the_one_that_is_left_is_named_and_no_pod_is_rolled():
    story = Story("premium", TIERS | FALLBACKS, standbys=STANDBYS).fail_over("a")
    revision = story.facts.published.revision
    spec = {"endpoint": "a", "until": story.facts.now + timedelta(hours=9), "reason": "real"}
    story.set(failovers=[Failover.model_validate({"metadata": {"name": "second"}, "spec": spec})])
    assert "The Failover second covers the endpoint a (real)" in story.message("Verified")
    assert (story.record.failover.name, story.facts.published.revision) == ("second", revision)
