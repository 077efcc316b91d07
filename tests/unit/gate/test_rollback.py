"""Where a rollback goes, what it blocks, and when the watch asks for one."""

from datetime import timedelta

import pytest

from tests.unit.gate.story import TIERS, Story, cases
from tiergate.api.agenttier import rollback_value, unblock_value
from tiergate.api.parts.watch import Finding
from tiergate.gate.facts import Loading
from tiergate.gate.rules.watch import watched_since

WATCH = {"duration": "2h", "checks": [{"name": "errors", "query": "errors", "max": 0.02}]}
EFFORTS = {"premium": "large", "mid": {"model": "large", "parameters": {"effort": "low"}}, "value": "small"}


def found(story, state):
    return story.set(watch=Finding(since=watched_since(story.record), state=state, message="errors is 0.5"))


def test_it_returns_to_the_placement_before_the_downgrade():
    story = Story("mid").want("budget").finish().want(rollback=rollback_value("slow [sic]", "20300101T00"))
    assert (story.model, story.held) == ("medium", "ModelBlocked")
    assert [(block.model, block.by, block.reason) for block in story.status.blocked] == [
        ("tiny", "Request", "slow [sic]")
    ]


def test_it_never_returns_to_a_lower_placement():
    story = Story("value").want("budget").finish().want("mid").want(rollback="1")
    assert story.model == "large"


@pytest.mark.parametrize(("hours", "model"), [(23, "small"), (25, "large")])
def test_a_remap_is_returned_from_only_within_the_window(hours, model):
    story = Story("value").catalog(TIERS | {"value": "small-2"}).finish()
    assert story.wait(hours=hours).want(rollback="1").model == model


def test_a_remap_of_parameters_alone_is_returned_from():
    low = TIERS | {"premium": {"model": "large", "parameters": {"effort": "low"}}}
    story = Story().catalog(low).finish().want(rollback="1")
    assert (story.record.applied.placement.parameters, story.held) == ({}, "ModelBlocked")
    assert story.catalog().want("value").finish().want("premium").condition("Ready") == ("True", "Applied")


def test_a_revert_does_not_wait_for_the_eval_set_to_be_read():
    story = Story("value", reverify={"onFailure": "Revert"}).want(rerun="1").set(eval_set=Loading())
    assert story.finish("c0").model == "large"


def test_it_passes_over_a_model_that_has_failed():
    story = Story("mid").want(rerun="1").finish("c0").want("value").finish()
    assert story.want(rollback="1").model == "large"


def test_at_or_above_the_safe_tier_it_goes_one_up():
    assert Story("value", safeTier="value").want(rollback="1").model == "medium"


def test_with_nowhere_to_go_it_is_refused_once_and_blocks_nothing():
    story = Story().want(rollback="1")
    assert (story.record.action, story.status.blocked) == ("RollbackRefused", [])
    assert story.want("value").finish().model == "small"


def test_an_earlier_value_that_is_put_back_does_nothing():
    story = Story("mid").want("value").finish().want(rollback="1").want(rollback="2")
    count = len(story.records)
    assert len(story.want(rollback="1").records) == count


def test_the_same_model_at_a_higher_effort_is_a_way_back():
    story = Story("mid", EFFORTS).want(rollback="1")
    assert (story.status.applied.tier, story.held) == ("premium", "ModelBlocked")
    assert story.want("premium").condition("Verified") == ("True", "NoEvidenceNeeded")


@pytest.mark.parametrize(
    "edit",
    [
        lambda story: story.eval_set(cases(1, "easy")),
        lambda story: story.want(rerun="1"),
        lambda story: story.catalog(TIERS | {"value": {"model": "small", "endpoint": "b"}}),
        lambda story: story.catalog(TIERS | {"budget": "small"}).want("budget"),
        lambda story: story.want("budget").finish().want("value"),
        lambda story: story.catalog(
            exemptions=[{"namespaces": ["*"], "reason": "r", "until": "2040-01-01T00:00:00Z"}]
        ),
    ],
    ids=["other cases", "a rerun", "another endpoint", "another tier", "a move up", "an exemption"],
)
def test_a_block_outlasts(edit):
    story = edit(Story("value").want(rollback="1"))
    assert story.held == "ModelBlocked" and story.model != "small"


def test_an_unblock_lifts_only_the_block_that_it_names():
    story = Story("value").want(rollback="1")
    story.want(unblock=unblock_value([story.status.blocked[0].record], "1"))
    assert (story.model, story.held) == ("large", "EvalPending")
    assert story.finish().want(rollback="2").held == "ModelBlocked"


def test_a_revert_passes_over_a_blocked_safe_tier():
    story = Story("mid", safeTier="mid", reverify={"onFailure": "Revert"}).want(rollback="1")
    story.want("value").finish().want(rerun="1").finish("c0")
    assert (story.record.action, story.model) == ("Reverted", "large")


def test_blocking_every_safe_tier_does_not_stop_a_revert():
    policy = {"reverify": {"onFailure": "Revert"}}
    story = Story(**policy).catalog(TIERS | {"premium": "large-2"}, **policy).finish().want(rollback="1")
    story.want("value").finish().want(rerun="1").finish("c0")
    assert (story.record.action, story.model, story.status.blocked) == ("Reverted", "large-2", [])


def test_a_move_up_onto_a_failed_model_is_immediate_and_unverified_until_it_passes():
    story = Story().want("mid").finish("c0").want("value").finish().want("mid")
    assert (story.model, story.condition("Verified")) == ("medium", ("False", "KnownFailure"))
    assert "checked again" not in story.message("Verified")
    assert story.want(rerun="1").finish().condition("Verified") == ("True", "EvalPassed")


def test_a_failure_that_a_later_pass_has_outdated_is_not_held_against_a_move_up():
    story = Story().want("mid").finish("c0").eval_set(cases(3), system="Better.").finish()
    assert story.want("value").finish().want("mid").condition("Verified") == ("True", "EvalPassed")


@pytest.mark.parametrize("state", ["Healthy", "Pending", "NoData", "Error"])
def test_only_a_breach_rolls_back_and_only_health_counts_as_health(state):
    story = found(Story("value", watch=WATCH), state)
    assert (story.model, story.condition("Watched")) == ("small", (str(state == "Healthy"), f"Watch{state}"))
    assert story.wake_at == story.facts.now + timedelta(hours=2)
    assert story.set(watch=None).wait(hours=2).condition("Watched")[1] == f"Watch{state}"


def test_a_breach_rolls_back_once():
    story = found(Story("mid", watch=WATCH).want("value").finish(), "Breached")
    assert (story.model, story.status.blocked[0].by) == ("medium", "Watch")
    assert found(story, "Breached").model == "medium"
    assert story.condition("Watched") == ("False", "WatchBreached")


def test_a_breach_that_is_found_after_the_watch_has_ended_counts():
    assert found(Story("value", watch=WATCH).wait(hours=2), "Breached").model == "large"


def test_a_breach_counts_for_nothing_around_a_failover():
    story = found(Story("value", watch=WATCH).fail_over("a"), "Breached")
    assert story.wait(minutes=5).fail_over().model == "small"
