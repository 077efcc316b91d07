"""While records are refused. `decide` keeps nothing between calls, so each step is also a restart."""

from dataclasses import replace

import pytest

from tests.unit.gate.story import TIERS, Story
from tests.unit.gate.test_state_machine import tell
from tiergate.api.meta import ObjectKey
from tiergate.api.parts import unrecorded as packing
from tiergate.api.parts.unrecorded import pack, unrecorded
from tiergate.api.tierdecision import Action
from tiergate.gate.decide import decide, refused_status
from tiergate.gate.records import unrecorded as records
from tiergate.stored.model_config_map import config_map_for, published_of

WITH_FALLBACK = TIERS | {"value": {"model": "small", "fallback": "spare"}}
STANDBYS = {"spare": "other"}


class UnderQuota(Story):
    full = False

    def set(self, **changes):
        if not self.full:
            return super().set(**changes)
        self.facts = replace(self.facts, **changes)
        plan = decide(self.facts)
        assert plan.record
        self.facts = replace(self.facts, published=plan.regardless or self.facts.published)
        assert decide(self.facts).regardless is None, "the operator writes for ever"
        return self

    def lift(self):
        """Returns the actions that are then recorded."""
        self.full, count = False, len(self.records)
        return [record.action for record in self.set().records[count:]]

    @property
    def waiting(self):
        return unrecorded(self.record, self.facts.published)


@pytest.fixture
def story():
    story = UnderQuota("value", WITH_FALLBACK, standbys=STANDBYS)
    story.full = True
    return story


def test_a_move_up_is_published_and_the_way_back_down_still_needs_a_pass(story):
    assert story.want("premium").model == "large"
    assert story.want("value").model == "large"
    assert story.lift() == ["Upgraded", "EvalStarted"]
    assert story.model == "large"


def test_rules_that_undo_each_other_do_not_stop_the_operator(story, monkeypatch):
    def moves_for_ever(facts):
        assert facts.record.sequence < 1000
        return facts.record.replace(action=Action.UPGRADED, sequence=facts.record.sequence + 1)

    monkeypatch.setattr(records, "next_record", moves_for_ever)
    assert len(records.cannot_wait(story.facts)) == 16


def test_a_rollback_stays_in_force_when_its_request_is_taken_back(story):
    at, revision = story.facts.now, story.want(rollback="wrong answers [1]").facts.published.revision
    assert story.wait(hours=3).want(rollback="").model == "large"
    assert story.lift() == ["RolledBack"]
    assert (story.model, story.held, story.record.at) == ("large", "ModelBlocked", at)
    published = story.facts.published
    assert (published.revision, published.unrecorded, published.owner_uid) == (revision, "", "1")


def test_each_step_of_an_incident_is_recorded_in_its_order(story):
    assert story.fail_over("a").model == "other"
    assert story.fail_over().model == "small"
    assert story.want("mid").model == "medium"
    assert story.want(rollback="worse [1]").model == "large"
    assert story.lift() == ["FailoverStarted", "FailoverEnded", "Upgraded", "RolledBack"]
    assert [record.sequence for record in story.records] == list(range(1, len(story.records) + 1))


def test_a_downgrade_that_has_passed_waits_for_its_record():
    story = UnderQuota().want("value")
    story.full = True
    assert (story.finish().model, story.waiting) == ("large", [])
    assert story.lift() == ["Downgraded"]


def test_an_exempt_downgrade_waits_and_a_failover_does_not_wait_behind_it(story):
    exemption = {"namespaces": ["team"], "reason": "a test", "until": "2031-01-01T00:00:00Z"}
    story.want("budget").catalog(WITH_FALLBACK, standbys=STANDBYS, exemptions=[exemption])
    assert (decide(story.facts).record.action, story.model) == ("Downgraded", "small")
    assert story.fail_over("a").model == "other"


def test_a_failover_does_not_wait_behind_a_refused_rollback():
    story = UnderQuota(
        "premium", TIERS | {"premium": {"model": "large", "fallback": "spare"}}, standbys=STANDBYS
    )
    story.full = True
    assert story.want(rollback="nowhere to go [1]").waiting == []
    assert story.fail_over("a").model == "other"
    assert story.lift() == ["RollbackRefused", "FailoverStarted"]


def test_the_config_map_outlives_its_agent_while_it_has_the_only_copy(story):
    key, now = ObjectKey("team", "a"), story.facts.now
    before = config_map_for(key, story.facts.published, None, now)
    during = config_map_for(key, story.want(rollback="worse [1]").facts.published, before, now)
    assert published_of(during) == story.facts.published
    assert (len(before["metadata"]["ownerReferences"]), during["metadata"]["ownerReferences"]) == (1, [])
    assert story.set(agent=None).model == "large"
    assert story.want("value").model == "large"
    story.lift()
    assert published_of(config_map_for(key, story.facts.published, during, now)) == story.facts.published


def test_the_status_shows_what_is_in_force_and_no_record_that_is_missing(story):
    story.want(rollback="worse [1]")
    status = refused_status(story.facts, story.facts.agent, "exceeded quota")
    assert (status.applied.model, status.blocked[0].model) == ("large", "small")
    assert (status.hold.reason, status.sequence) == ("WriteRefused", story.record.sequence)
    assert "large stays in service. That is not on record yet" in status.condition("Ready").message


@pytest.mark.parametrize("text", ["{", "[1]", "[{}]", "7"])
def test_an_annotation_that_cannot_be_read_brings_no_model_back(story, text):
    published = story.want("premium").facts.published
    plan = decide(replace(story.facts, published=replace(published, unrecorded=text)))
    assert (plan.record, plan.publish, plan.status.hold.reason) == (None, None, "RecordUnreadable")


def test_past_the_limit_the_newest_state_is_kept(story, monkeypatch):
    waiting = story.fail_over("a").fail_over().want(rollback="worse [1]").waiting
    monkeypatch.setattr(packing, "_LIMIT", 1)
    published = replace(story.facts.published, unrecorded=pack(story.record, waiting))
    assert (len(waiting), unrecorded(story.record, published)) == (3, waiting[-1:])


@pytest.mark.parametrize("steps", ["uw", "rdw", "fru", "fde"])
def test_the_real_operator_keeps_the_gates_promises(steps):
    assert tell(f"act_under_a_quota {steps} pass")["unrecorded"]
