"""From the facts about one agent to what must be written."""

from dataclasses import dataclass, replace
from datetime import datetime

from tiergate.api.agenttier import AgentTier, AgentTierStatus
from tiergate.api.published import MODEL_API, MODEL_BASE_URL, Published, placement_data
from tiergate.api.reasons import AWAITING_DELIVERY
from tiergate.api.tierdecision import Action, TierDecisionSpec
from tiergate.gate.evidence import evidence_status
from tiergate.gate.facts import Facts, Loading, RunState
from tiergate.gate.next_steps import NextSteps, next_steps, state_in_doubt
from tiergate.gate.records import ABSENCE_BEFORE_DELETED, next_record
from tiergate.gate.status import DELIVERY_GRACE, agent_status, frozen_status
from tiergate.gate.steps import Hold, Idle
from tiergate.serving.rollout import revision_of


@dataclass(frozen=True, kw_only=True)
class Writes:
    """The writes, in their order. None means that what is there is right."""

    record: TierDecisionSpec | None = None
    publish: Published | None = None
    status: AgentTierStatus | None = None
    frozen: bool = False  # The agent's state is in doubt, so nothing may be launched or cleaned up.
    loading: bool = False  # The EvalSet is being read, and all else waits until it is.
    wake_at: datetime | None = None  # When the same facts would give another plan.


def decide(facts: Facts) -> Writes:
    agent = facts.agent
    if agent is not None and isinstance(facts.eval_set, Loading):
        return _while_loading(facts, agent)
    if hold := state_in_doubt(facts):
        status = _if_changed(frozen_status(facts, agent, hold), agent) if agent else None
        return Writes(status=status, frozen=True, wake_at=hold.until)
    record = next_record(facts)
    if record is not None:
        same_run = facts.record is not None and facts.record.run == record.run
        facts = replace(facts, record=record, run=facts.run if same_run else RunState())
    if agent is None:
        noted = facts.record is None or facts.record.action == Action.DELETED
        due = None if noted else (facts.absent_since or facts.now) + ABSENCE_BEFORE_DELETED
        return Writes(record=record, wake_at=due)
    view = next_steps(facts, agent)
    publish = _publication(facts, agent)
    status = agent_status(replace(facts, published=publish) if publish else facts, agent, view)
    return Writes(
        record=record,
        publish=publish,
        status=_if_changed(status, agent),
        wake_at=_wake_at(facts, view, status),
    )


def _while_loading(facts: Facts, agent: AgentTier) -> Writes:
    """A move that needs no eval does not wait for the EvalSet to be read. All else does."""
    if state_in_doubt(facts):
        return Writes(frozen=True, loading=True)
    record = next_record(facts)
    if record is not None and not record.action.changes_placement:
        record = None
    publish = _publication(replace(facts, record=record or facts.record), agent)
    return Writes(record=record, publish=publish, loading=True)


def _if_changed(status: AgentTierStatus, agent: AgentTier) -> AgentTierStatus | None:
    return None if status == agent.status else status


def _publication(facts: Facts, agent: AgentTier) -> Published | None:
    if facts.record is None or facts.foreign_config_map:
        return None
    applied, current = facts.record.applied, facts.published
    placement = applied.placement
    catalog = facts.catalogs.get(placement.catalog)
    url, api = applied.base_url, applied.api
    if endpoint := catalog and catalog.endpoint(placement.endpoint):
        url, api = endpoint.url, endpoint.api
    elif current and current.shows(placement):
        # The endpoint has left the catalog. What was published last is newer than the record's copy.
        url, api = current.data.get(MODEL_BASE_URL, url), current.data.get(MODEL_API, api)
    data = placement_data(placement) | {MODEL_BASE_URL: url, MODEL_API: api}
    revision = revision_of(data, facts.record, current)
    wanted = Published(facts.record.sequence, data, agent.metadata.uid, revision)
    return None if wanted == current else wanted


def _wake_at(facts: Facts, view: NextSteps, status: AgentTierStatus) -> datetime | None:
    times = [step.until for step in (view.change, view.upkeep) if isinstance(step, Hold | Idle)]
    if facts.record is not None:
        times.append(evidence_status(facts, facts.record).until)
        if catalog := facts.catalogs.get(facts.record.applied.placement.catalog):
            times += [exemption.until for exemption in catalog.policy.exemptions]  # They put off a revert.
    if status.hold and status.hold.reason in AWAITING_DELIVERY:
        times.append(status.hold.since + DELIVERY_GRACE)
    return min((time for time in times if time is not None and time > facts.now), default=None)
