"""The Events of an agent. Each is named for its transition, so posting it twice creates it once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from tiergate.api.agenttier import AgentTier, AgentTierStatus
from tiergate.api.base import clip, digest_of, format_time
from tiergate.api.conditions import ConditionType
from tiergate.api.parts.verdict import Phase
from tiergate.api.reasons import OF_A_CANARY, Reason
from tiergate.api.tierdecision import Action, TierDecisionSpec

# Shorter than the hour for which clusters keep Events, or an expired one would be posted again.
EVENT_WINDOW = timedelta(minutes=20)
# The other actions that have an Event. Its reason is the action's name.
_IS_A_WARNING = {
    Action.EVAL_STARTED: False,
    Action.RERUN_REFUSED: True,
    Action.ROLLBACK_REFUSED: True,
    Action.UNBLOCKED: False,
    Action.FAILOVER_STARTED: True,
    Action.FAILOVER_ENDED: False,
    Action.ENDPOINT_CHANGED: False,
    Action.CANARY_STARTED: False,
    Action.CANARY_STEPPED: False,
    Action.CANARY_PAUSED: True,
    Action.CANARY_ENDED: True,
}


@dataclass(frozen=True)
class Event:
    """A Kubernetes Event about an AgentTier."""

    name: str
    reason: str
    message: str
    at: datetime
    warning: bool


def due_events(
    agent: AgentTier, status: AgentTierStatus, records: Sequence[TierDecisionSpec], now: datetime
) -> list[Event]:
    recent = [r for r in records if r.agent_uid == agent.metadata.uid and now - r.at < EVENT_WINDOW]
    events = [event for record in recent for event in _of_record(agent, record)]
    return [event for event in (*events, *_of_status(agent, status)) if now - event.at < EVENT_WINDOW]


def _event(
    agent: AgentTier, transition: object, reason: str, message: str, at: datetime, *, warning: bool
) -> Event:
    suffix = digest_of([agent.metadata.uid, reason, transition])[-16:]
    return Event(f"{agent.metadata.name}.{suffix}", reason, clip(message), at, warning)


def _of_record(agent: AgentTier, record: TierDecisionSpec) -> Iterator[Event]:
    def event(reason: str, message: str = record.message, *, warning: bool = False) -> Event:
        return _event(agent, record.sequence, reason, message, record.at, warning=warning)

    if result := record.result:
        phase = result.verdict.phase
        message = f"The EvalRun {result.run.name} of {result.run.candidate.model}: {result.verdict.message}."
        yield event(Reason(f"Eval{phase}"), message, warning=phase not in (Phase.PASSED, Phase.SUPERSEDED))
        if result.weakened:
            message = f"The EvalRun {result.run.name} passed, but {result.weakened.message}."
            yield event(Reason.EVAL_SET_WEAKENED, message, warning=True)
    if record.new_block:
        yield event(Reason.ROLLED_BACK, warning=True)
    if record.action.changes_placement:
        yield event(Reason.TIER_APPLIED, warning=record.action == Action.REVERTED)
    elif record.action in _IS_A_WARNING:
        yield event(Reason(record.action), warning=_IS_A_WARNING[record.action])


def _of_status(agent: AgentTier, status: AgentTierStatus) -> Iterator[Event]:
    blocked, hold = status.condition(ConditionType.DOWNGRADE_BLOCKED), status.hold
    if blocked is None or blocked.status != "True" or hold is None:
        return
    # A run that is queued, starts, errs and is tried again is one hold, and so is the canary after it.
    evaluating = hold.reason in (
        Reason.EVAL_SET_LOADING,
        Reason.EVAL_PENDING,
        Reason.EVAL_RUNNING,
        Reason.EVAL_ERROR,
        *OF_A_CANARY,
    ) and not status.is_true(ConditionType.STALLED)
    cause, since = ("Evaluating", blocked.last_transition_time) if evaluating else (hold.reason, hold.since)
    transition = [status.observed_generation, cause, format_time(since)]
    yield _event(agent, transition, blocked.type, blocked.message, hold.since, warning=True)
