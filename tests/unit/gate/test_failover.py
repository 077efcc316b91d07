"""Where a Failover sends an agent, and that it leaves nothing behind."""

from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from tests.unit.gate.story import TIERS, Story
from tiergate.controller.agent.gather import Snapshot
from tiergate.controller.agent.reconcile import decided
from tiergate.gate.decide import decide
from tiergate.gate.facts import Loading

STANDBYS = {"small-b": "small", "large-b": "large", "other": "other"}


def with_fallbacks(tier="value", **fallbacks):
    tiers = TIERS | {name: {"model": TIERS[name], "fallback": to} for name, to in fallbacks.items()}
    return Story(tier, tiers, standbys=STANDBYS)


def served(story):
    return story.facts.published.data["MODEL_TIER"], story.facts.published.data["MODEL_BASE_URL"]


@pytest.mark.parametrize(
    ("fallbacks", "expected"),
    [
        ({"value": "small-b", "premium": "large-b"}, "small-b"),
        ({"premium": "large-b", "mid": "other"}, "other"),
        ({"value": "mid", "premium": "large-b"}, "large-b"),
    ],
)
def test_the_nearest_fallback_that_can_be_reached_is_published(fallbacks, expected):
    story = with_fallbacks(**fallbacks).fail_over("a")
    assert served(story) == (expected, "http://b/v1")
    assert (story.status.applied.model, story.condition("Verified")) == ("small", ("False", "FailedOver"))


def test_a_higher_tier_at_another_endpoint_serves_directly():
    story = Story("value", TIERS | {"mid": {"model": "medium", "endpoint": "b"}}).fail_over("a")
    assert served(story) == ("mid", "http://b/v1")


def test_a_fallback_that_the_agent_has_failed_is_passed_over():
    story = with_fallbacks("mid", mid="small-b", premium="large-b").want("value").finish("c0").fail_over("a")
    assert (story.model, story.held) == ("large", "EvalFailed")


@pytest.mark.parametrize(("fallbacks", "down"), [({"budget": "other"}, "a"), ({"value": "small-b"}, "ab")])
def test_with_nowhere_to_go_it_stays_and_says_so(fallbacks, down):
    story = with_fallbacks(**fallbacks).fail_over(*down)
    assert (served(story)[0], story.condition("Verified")) == ("value", ("False", "NoFallback"))


def test_an_upgrade_applies_and_is_diverted_in_the_same_record():
    story = with_fallbacks(value="small-b", premium="large-b").fail_over("a").want("premium")
    assert (story.record.action, served(story)[0]) == ("Upgraded", "large-b")
    assert served(story.fail_over()) == ("premium", "http://a/v1")


def test_a_run_waits_and_starts_again_with_no_attempt_or_error_counted():
    story = with_fallbacks(value="small-b").want("budget").fail_over("a")
    assert (story.held, story.condition("Stalled")[0], story.record.run) == (
        "EndpointFailedOver",
        "False",
        None,
    )
    assert story.wake_at == story.facts.now + timedelta(hours=1)
    assert story.wait(hours=1).finish().model == "tiny"
    assert (story.record.errors, story.record.refusals) == ([], [])


def test_its_end_is_a_new_revision_of_the_old_data():
    story = with_fallbacks(value="small-b")
    before = story.facts.published
    after = story.fail_over("a").fail_over().facts.published
    assert after.data == before.data and after.revision != before.revision


def test_it_does_not_wait_for_the_eval_set_and_outlasts_a_missing_catalog():
    story = with_fallbacks(value="small-b").set(eval_set=Loading()).fail_over("a")
    assert story.status.failover.tier == "small-b"
    assert served(story.set(catalogs={})) == ("small-b", "http://b/v1")
    assert served(story.fail_over()) == ("value", "http://a/v1")


def test_its_end_is_published_without_a_record():
    story = with_fallbacks(value="small-b").fail_over("a")
    plan = decide(replace(story.facts, failovers=[]))
    assert (plan.regardless.sequence, plan.regardless.data["MODEL_TIER"]) == (story.record.sequence, "value")


@pytest.mark.parametrize(("still_there", "action"), [(True, "FailoverStarted"), (False, None)])
async def test_a_cached_failover_sends_nobody_away_unless_the_api_server_has_it(still_there, action):
    facts = with_fallbacks(value="small-b").facts
    failovers = with_fallbacks(value="small-b").fail_over("a").facts.failovers
    cached, live = (
        Snapshot(None, replace(facts, failovers=each), None, None, None, None)
        for each in (failovers, failovers * still_there)
    )
    gatherer = SimpleNamespace(
        cached=lambda _: cached,
        with_live_failovers=AsyncMock(return_value=live),
        live=AsyncMock(return_value=live),
    )
    _, plan = await decided(gatherer, None, doubted=False)
    assert (plan.record and plan.record.action) == action


def test_a_deleted_agent_keeps_no_fallback():
    story = with_fallbacks(value="small-b").fail_over("a")
    story.set(agent=None, absent_since=story.facts.now).wait(minutes=10)
    assert (story.record.action, served(story)[0]) == ("Deleted", "value")


def test_a_retirement_counts_down_for_the_applied_model_alone():
    retirements = [{"model": "small", "at": "2030-01-31T00:00:00Z"}]
    story = Story("value", retirements=retirements)
    assert (story.condition("Retiring"), story.wake_at.day) == (("True", "ModelRetiring"), 31)
    assert story.wait(days=30).condition("Retiring") == ("True", "ModelRetired")
    assert story.want("mid").condition("Retiring") is None
