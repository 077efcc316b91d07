"""From the facts about one agent to what must be written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

from tiergate.api.agenttier import AgentTier, AgentTierStatus
from tiergate.api.parts.unrecorded import pack, unrecorded
from tiergate.api.published import MODEL_API, MODEL_BASE_URL, Published, placement_data
from tiergate.api.reasons import AWAITING_DELIVERY, Reason
from tiergate.api.tierdecision import Action, TierDecisionSpec
from tiergate.gate.facts import Facts, Loading
from tiergate.gate.records.recording import ABSENCE_BEFORE_DELETED, next_record
from tiergate.gate.records.unrecorded import after, cannot_wait, in_force
from tiergate.gate.rules.canary import timers_of_canary
from tiergate.gate.rules.evidence import evidence_status
from tiergate.gate.rules.next_steps import NextSteps, next_steps, state_in_doubt
from tiergate.gate.rules.watch import watched_until
from tiergate.gate.status.agent import DELIVERY_GRACE, agent_status, frozen_status
from tiergate.gate.steps import Hold, Idle
from tiergate.serving.rollout import revision_of


@dataclass(frozen=True, kw_only=True)
class Writes:
    """The writes, in their order. None means that what is there is right."""

    record: TierDecisionSpec | None = None
    publish: Published | None = None
    if_refused: Callable[[], Published | None] = field(default=lambda: None, compare=False, repr=False)
    status: AgentTierStatus | None = None
    frozen: bool = False  # The agent's state is in doubt, so nothing may be launched or cleaned up.
    loading: bool = False  # The EvalSet is being read, and runs wait until it is.
    wake_at: datetime | None = None  # When the same facts would give another plan.

    @property
    def regardless(self) -> Published | None:
        """What to publish if the API server refuses the record. That is rare, so it is worked out then."""
        return self.if_refused()


def decide(facts: Facts) -> Writes:
    agent = facts.agent
    loading = agent is not None and isinstance(facts.eval_set, Loading)
    try:
        waiting = unrecorded(facts.record, facts.published)
    except ValueError as error:
        waiting, facts = [], replace(facts, unreadable_record=str(error))
    if hold := state_in_doubt(facts):
        status = _if_changed(frozen_status(facts, agent, hold), agent) if agent else None
        return Writes(status=status, frozen=True, loading=loading, wake_at=hold.until)
    if waiting:
        return Writes(
            record=waiting[0],
            publish=_publication(facts, waiting[0], waiting[1:]),
            if_refused=partial(_without_a_record, facts, waiting),
            loading=loading,
            wake_at=facts.now,
        )
    record = next_record(facts)
    if_refused = partial(_without_a_record, facts, []) if record else lambda: None
    if record is not None:
        facts = after(facts, record)
    publish = _publication(facts, facts.record) if facts.record else None
    if agent is None:
        return Writes(record=record, publish=publish, if_refused=if_refused, wake_at=_wake_at(facts, []))
    view = next_steps(facts, agent)
    status = agent_status(replace(facts, published=publish) if publish else facts, agent, view)
    is_shown = not loading or _is_worth_showing_while_loading(facts, agent, view)
    return Writes(
        record=record,
        publish=publish,
        if_refused=if_refused,
        status=_if_changed(status, agent) if is_shown else None,
        loading=loading,
        wake_at=_wake_at(facts, _timers_of(facts, view, status)),
    )


def _if_changed(status: AgentTierStatus, agent: AgentTier) -> AgentTierStatus | None:
    return None if status == agent.status else status


def _is_worth_showing_while_loading(facts: Facts, agent: AgentTier, view: NextSteps) -> bool:
    """Most reads take a moment, and each restart has them. So the status stays unless it would mislead."""
    status, record = agent.status, facts.record
    is_behind = status.observed_generation != agent.metadata.generation
    if not (isinstance(view.change, Hold) and view.change.reason == Reason.EVAL_SET_LOADING):
        return is_behind or status.sequence != (record.sequence if record else None)
    if record and record.action.changes_service and status.sequence not in (None, record.sequence):
        return True
    unexplained = status.hold is None or status.hold.reason in (*AWAITING_DELIVERY, Reason.EVAL_SET_LOADING)
    return isinstance(facts.eval_set, Loading) and bool(facts.eval_set.note) and (is_behind or unexplained)


def _without_a_record(facts: Facts, waiting: list[TierDecisionSpec]) -> Published | None:
    """A team can make records unwritable, as with a quota. That must keep no model or route in service."""
    if facts.record is None:
        return None
    return _publication(facts, facts.record, [*waiting, *cannot_wait(in_force(facts))])


def _publication(
    facts: Facts, stored: TierDecisionSpec, waiting: Sequence[TierDecisionSpec] = ()
) -> Published | None:
    record = waiting[-1] if waiting else stored
    placement, current = record.served.placement, facts.published
    if facts.foreign_config_map:
        return None
    # A ConfigMap can outlive its AgentTier. It is then only kept from showing what is no longer served.
    if facts.agent is None and (current is None or current.shows(placement)):
        return None
    diversion = record.failover
    url, api = record.applied.base_url, record.applied.api
    if diversion and diversion.base_url and diversion.api:
        url, api = diversion.base_url, diversion.api
    catalog = facts.catalogs.get(placement.catalog)
    if endpoint := catalog and catalog.endpoint(placement.endpoint):
        url, api = endpoint.url, endpoint.api
    elif current and current.shows(placement):
        # The endpoint has left the catalog. What was published last may be newer than the record's copy.
        url, api = current.data.get(MODEL_BASE_URL, url), current.data.get(MODEL_API, api)
    data = placement_data(placement) | {MODEL_BASE_URL: url, MODEL_API: api}
    owner = facts.agent.metadata.uid if facts.agent and not waiting else None
    wanted = Published(
        stored.sequence, data, owner, revision_of(data, record, current), pack(stored, waiting)
    )
    return None if wanted == current else wanted


def _timers_of(facts: Facts, view: NextSteps, status: AgentTierStatus) -> list[datetime | None]:
    times = [step.until for step in (view.change, view.upkeep) if isinstance(step, Hold | Idle)]
    if facts.record is not None:
        times += [evidence_status(facts, facts.record).until, watched_until(facts.record, facts.catalogs)]
        if catalog := facts.catalogs.get(facts.record.applied.placement.catalog):
            times += [exemption.until for exemption in catalog.policy.exemptions]  # They put off a revert.
            times += [retirement.at for retirement in catalog.spec.retirements]
    if facts.record and facts.record.canary:
        times += timers_of_canary(facts, facts.record.canary)
    if status.hold and status.hold.reason in AWAITING_DELIVERY:
        times.append(status.hold.since + DELIVERY_GRACE)
    return times


def _wake_at(facts: Facts, timers: list[datetime | None]) -> datetime | None:
    times, record = list(timers), facts.record
    if record is not None and record.failover is not None:
        times += [failover.spec.until for failover in facts.failovers]
    if facts.agent is None and record is not None and record.action != Action.DELETED:
        times.append((facts.absent_since or facts.now) + ABSENCE_BEFORE_DELETED)
    return min((time for time in times if time is not None and time > facts.now), default=None)


def refused_status(facts: Facts, agent: AgentTier, refusal: str) -> AgentTierStatus:
    """Says that a write is refused, and what is in force. Its `sequence` stays that of a stored record."""
    state = in_force(facts)
    advice = "It keeps trying."
    if state is not facts:
        advice = "That is not on record yet. It keeps trying, and until then nothing moves down."
    hold = Hold(Reason.WRITE_REFUSED, f"the API server refused the operator: {refusal}", advice)
    status = frozen_status(state, agent, hold)
    if state is facts:
        return status
    shown = agent_status(state, agent, next_steps(state, agent))
    return status.replace(applied=shown.applied, blocked=shown.blocked, canary=shown.canary)
