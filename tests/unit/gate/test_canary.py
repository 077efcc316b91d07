"""A canary's life, told through `decide`."""

from dataclasses import replace

import pytest
from pydantic import ValidationError

from tests.unit.gate.story import TIERS, Story, cases
from tiergate.api.catalog import TierCatalogSpec
from tiergate.api.parts.unrecorded import unrecorded
from tiergate.api.parts.watch import Finding
from tiergate.api.problem import Problem
from tiergate.api.published import AliasState, arm_id
from tiergate.api.reasons import Reason
from tiergate.gate.decide import decide
from tiergate.gate.facts import Loading
from tiergate.gate.records.limits import Retention
from tiergate.gate.records.retention import kept_sequences
from tiergate.gate.status.events import due_events

WATCH = {"checks": [{"name": "errors", "query": "errors{arm=$arm}", "max": 0.1}]}
STEPS = [{"weight": 5, "for": "30m"}, {"weight": 25, "for": "1h"}]
POLICY = {"watch": WATCH, "canary": {"steps": STEPS}}
ALONE = {"large": 100}


class CanaryStory(Story):
    """An agent on premium that has passed on value."""

    def __init__(self, tier="value", *, callback=True, **policy):
        super().__init__(**POLICY | policy)
        self.set(alias=AliasState(has_callback=callback)).want(tier).finish()

    @property
    def shares(self):
        return {placement.model: weight for placement, weight in self.record.served.shares}

    def load(self):
        loaded = {arm_id("team.a", placement): weight for placement, weight in self.record.served.shares}
        return self.wait(seconds=1).set(alias=AliasState(True, loaded, ""))

    def find(self, state, *, enough=False):
        canary = self.record.canary
        completes = canary.loaded_in if enough else None
        return self.set(canary_watch=Finding(canary.started_at, state, f"it is {state}", completes))

    def step(self):
        return self.load().wait(hours=1).find("Healthy", enough=True)


def test_a_pass_goes_through_each_step_and_the_config_map_moves_last():
    story = CanaryStory()
    assert (story.shares, story.model) == ({"large": 95, "small": 5}, "large")
    canary = story.load().find("Healthy").status.canary
    assert (canary.model, canary.weight, canary.step, canary.steps) == ("small", 5, 1, 2)
    assert story.condition("Reconciling") == ("True", "CanaryRunning")
    assert (story.step().shares, story.model) == ({"large": 75, "small": 25}, "large")
    assert (story.step().shares, story.model, story.status.canary) == ({"small": 100}, "small", None)
    assert (story.condition("Ready"), story.condition("Verified")) == (
        ("True", "Applied"),
        ("True", "EvalPassed"),
    )
    actions = ["CanaryStarted", "CanaryLoaded", "CanaryStepped", "CanaryLoaded", "Downgraded"]
    assert [record.action for record in story.records[2:]] == actions
    assert story.record.cause.kind == "AgentTier" and story.want(rollback="1").model == "large"


def test_a_failure_gets_no_share_and_no_promotion():
    story = Story(**POLICY).set(alias=AliasState(has_callback=True)).want("value")
    story.want(promote=story.record.run.name).finish("c0")
    assert (story.record.canary, story.model, story.held) == (None, "large", "EvalFailed")


@pytest.mark.parametrize("state", ["NoData", "Error", "Pending"])
def test_only_health_ends_a_step(state):
    story = CanaryStory().load().wait(days=3).find(state, enough=True)
    assert story.shares["small"] == 5 and f"it is {state}" in story.message()
    assert story.condition("Reconciling")[0] == "True" and story.condition("Watched") == (
        "False",
        f"Watch{state}",
    )


def test_one_steps_health_does_not_end_the_next():
    assert CanaryStory().step().load().wait(days=1).shares["small"] == 25


def test_a_step_neither_starts_nor_ends_until_every_replica_has_its_weight():
    story = CanaryStory().wait(hours=2).find("Healthy", enough=True)
    assert (story.shares["small"], story.held) == (5, "CanaryWaiting")
    story.load().set(alias=AliasState()).find("Healthy", enough=True)
    assert story.shares["small"] == 5
    assert story.load().shares["small"] == 25


def test_without_the_callback_it_has_no_share_until_the_proxy_has_one():
    story = CanaryStory(callback=False).wait(days=1)
    assert (story.shares, story.status.canary) == (ALONE, None) and "callback" in story.message()
    assert story.set(alias=AliasState(has_callback=True)).shares["small"] == 5


@pytest.mark.parametrize("by", ["Watch", "Request"])
def test_a_rollback_blocks_the_canary_and_leaves_the_applied_model(by):
    story = CanaryStory().step()
    applied = story.record.applied
    story.find("Breached") if by == "Watch" else story.want(rollback="1")
    assert (story.shares, story.record.applied, story.held) == (ALONE, applied, "ModelBlocked")
    assert [(block.model, block.by) for block in story.status.blocked] == [("small", by)]
    assert story.condition("Watched") == (("False", "WatchBreached") if by == "Watch" else None)
    story.want(unblock=story.status.blocked[0].record)
    assert story.shares == ALONE and story.finish().shares["small"] == 5


def test_a_breach_comes_before_a_move_up_and_before_a_promotion():
    for ask in ({"tier": "premium"}, {}):
        story = CanaryStory()
        breach = Finding(story.record.canary.started_at, "Breached", "it errs")
        story.facts = replace(story.facts, canary_watch=breach)
        story.want(**ask, promote=story.status.canary.run)
        assert (story.shares, story.status.blocked[0].model) == (ALONE, "small")


def test_a_breach_of_other_parameters_spares_the_old_ones():
    story = CanaryStory().step().step()
    story.catalog(TIERS | {"value": {"model": "small", "parameters": {"top_p": 0}}}, **POLICY).finish()
    assert story.find("Breached").record.served.shares == [(story.record.applied.placement, 100)]
    assert story.catalog(**POLICY).condition("Ready") == ("True", "Applied")


ENDINGS = {
    "the old tier": lambda story: story.want("premium"),
    "another tier": lambda story: story.want("budget"),
    "other cases": lambda story: story.eval_set(cases(4)),
    "another model": lambda story: story.catalog(TIERS | {"value": "small-2"}, **POLICY),
    "no such tier": lambda story: story.catalog({"premium": "large"}, **POLICY),
    "its retirement": lambda story: story.catalog(
        retirements=[{"model": "small", "at": "2030-01-02T00:00:00Z"}], **POLICY
    ).wait(days=1),
    "an old pass": lambda story: story.catalog(reverify={"maxAge": "1d"}, **POLICY).wait(days=1),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_what_voids_the_pass_ends_the_canary_and_blocks_nothing(ending):
    story = ENDINGS[ending](CanaryStory().step())
    assert (story.record.canary, story.shares, story.status.blocked) == (None, ALONE, [])
    assert "CanaryEnded" in [record.action for record in story.records]


def test_a_retirement_and_an_expiry_wake_it():
    story = CanaryStory(reverify={"maxAge": "1d"})
    assert (story.wake_at - story.facts.now).days == 1
    story.catalog(retirements=[{"model": "small", "at": "2030-01-01T05:00:00Z"}], **POLICY)
    assert story.wake_at.hour == 5


def test_a_move_up_ends_it_at_once():
    story = CanaryStory().step().step().want("budget").finish().want("mid")
    assert (story.shares, story.record.canary) == ({"medium": 100}, None)


@pytest.mark.parametrize(
    "gone",
    [{"catalogs": {}}, {"eval_set": Problem(Reason.EVAL_SET_NOT_FOUND, "it is gone")}, {"agent": None}],
)
def test_what_is_missing_for_a_time_takes_the_share_and_keeps_the_step(gone):
    story = CanaryStory().step()
    back = {name: getattr(story.facts, name) for name in gone}
    assert story.set(**gone).shares == ALONE
    assert story.wait(minutes=1).set(**back).shares["small"] == 25 and story.record.run is None


def test_a_restart_and_a_restore_resume_the_step():
    story = CanaryStory().step().load()
    record, content = story.record, story.facts.eval_set
    story.set(eval_set=Loading(), alias=AliasState(), canary_watch=None).load().find("Healthy", enough=True)
    assert story.record == record
    assert story.set(eval_set=replace(content, generation=77)).model == "small"


def test_a_failover_takes_the_share_blames_nobody_and_the_steps_start_again():
    story = CanaryStory().step()
    story.facts = replace(story.facts, canary_watch=Finding(story.record.canary.started_at, "Breached", ""))
    story.fail_over("a")
    assert (story.shares, story.status.canary, story.status.blocked) == (ALONE, None, [])
    assert story.wait(hours=1).shares["small"] == 5 and not story.status.blocked


def test_promote_names_its_canary():
    story = CanaryStory(callback=False)
    run = story.status.hold.run
    assert story.want(promote="another-run").model == "large"
    assert story.want(promote=run).model == "small" and "on request" in story.record.message
    assert story.want("budget").finish().wait(days=1).model == "small"


def test_promote_waits_for_a_pass_that_cannot_be_confirmed():
    story = CanaryStory()
    run = story.status.canary.run
    assert story.set(eval_set=Loading()).want(promote=run).model == "large"
    assert story.eval_set(cases(4)).finish().model == "large"


def test_the_canary_follows_its_policy():
    story = CanaryStory().step().set(alias=AliasState())
    assert story.catalog(watch=WATCH, canary={"steps": STEPS[:1]}).shares["small"] == 5
    assert story.catalog(watch=WATCH, canary={"steps": STEPS[1:]}).shares["small"] == 5
    assert story.load().shares["small"] == 25
    assert story.catalog(watch=WATCH).shares == {"small": 100}


def test_what_needs_no_pass_or_is_the_same_model_has_no_canary():
    exempt = [{"namespaces": ["team"], "reason": "adopted", "until": "2031-01-01T00:00:00Z"}]
    assert Story(**POLICY, exemptions=exempt).want("value").model == "small"
    story = Story(tiers={"premium": "large", "value": "large"}, **POLICY).want("value").finish()
    assert story.status.applied.tier == "value"


def test_the_applied_model_is_still_checked_again_under_a_canary():
    story = CanaryStory(reverify={"maxAge": "5d", "onFailure": "Revert"}).step().step()
    story.wait(days=3).want("budget").finish().wait(days=2)
    assert story.record.run.purpose == "Reverify" and story.shares == {"small": 95, "tiny": 5}
    assert story.finish("c0").shares == ALONE


@pytest.mark.parametrize(("state", "weight"), [("Breached", 0), ("Healthy", 5)])
def test_under_a_full_quota_a_share_falls_and_never_rises(state, weight):
    story = CanaryStory().load()
    canary = story.record.canary
    facts = replace(story.facts, canary_watch=Finding(canary.started_at, state, "", canary.loaded_in))
    assert [story.record, *unrecorded(story.record, decide(facts).regardless)][-1].served.weight == weight


def test_its_events_and_the_records_that_are_kept():
    story = CanaryStory().load().find("Healthy", enough=True).find("Breached")
    reasons = [
        event.reason for event in due_events(story.facts.agent, story.status, story.records, story.facts.now)
    ]
    assert {"EvalPassed", "CanaryStarted", "CanaryStepped", "RolledBack"} <= set(reasons)
    paused = CanaryStory().step()
    assert 3 in kept_sequences(paused.records, Retention(records=1, changes=1))  # It has the pass.


@pytest.mark.parametrize(
    ("litellm", "policy", "fault"),
    [
        (False, {}, "needs litellm.enabled"),
        (True, {"watch": None}, "needs litellm.enabled and policy.watch"),
        (True, {"canary": {"steps": STEPS[::-1]}}, "must not be below"),
        (True, {"canary": {"steps": [{"weight": 100, "for": "1m"}]}}, "less than or equal to 99"),
        (True, {"reverify": {"maxAge": "90m"}}, "would expire"),
    ],
)
def test_a_canary_that_could_not_run_makes_the_catalog_invalid(litellm, policy, fault):
    spec = Story(**POLICY).facts.catalogs["default"].spec.to_json()
    with pytest.raises(ValidationError, match=fault):
        TierCatalogSpec.model_validate(spec | {"litellm": {"enabled": litellm}, "policy": POLICY | policy})
