"""What takes effect while the API server refuses an agent's records, as under a team's quota."""

from dataclasses import replace

from tiergate.api.parts.unrecorded import unrecorded
from tiergate.api.tierdecision import Action, TierDecisionSpec
from tiergate.gate.facts import Facts, RunState
from tiergate.gate.records.drafts import rerouted
from tiergate.gate.records.recording import next_record

_MOVES_UP = (Action.UPGRADED, Action.ROLLED_BACK, Action.REVERTED, Action.REHOMED)
_CANARY_OFF = (Action.CANARY_PAUSED, Action.CANARY_ENDED)
# These change nothing in service and start no run, and one that cannot wait may be due only after them.
_ON_THE_WAY = (Action.RECREATED, Action.ROLLBACK_REFUSED, Action.EVAL_ENDED)
_MOST_AHEAD = 16  # Two rules that undid each other would otherwise stop the operator, for every agent.


def after(facts: Facts, record: TierDecisionSpec) -> Facts:
    """The facts once that record is the agent's state."""
    same_run = facts.record is not None and facts.record.run == record.run
    return replace(facts, record=record, run=facts.run if same_run else RunState())


def in_force(facts: Facts) -> Facts:
    """The facts after the records that wait in the ConfigMap."""
    waiting = unrecorded(facts.record, facts.published)
    return after(facts, waiting[-1]) if waiting else facts


def cannot_wait(facts: Facts) -> list[TierDecisionSpec]:
    """The records that are due, as far as the last move up, rollback or change of route among them."""
    due: list[TierDecisionSpec] = []
    needed = 0
    while len(due) < _MOST_AHEAD and (record := _next_that_needs_no_store(facts)):
        due.append(record)
        needed = len(due) if record.action.changes_service else needed
        facts = after(facts, record)
    return due[:needed]


def _next_that_needs_no_store(facts: Facts) -> TierDecisionSpec | None:
    record = next_record(facts)
    if record is None or facts.record is None:
        return None
    if record.action in (*_MOVES_UP, *_CANARY_OFF, *_ON_THE_WAY) or record.action.reroutes:
        return record
    # An exempt downgrade does wait, and must not keep a failover waiting behind it.
    return rerouted(facts, facts.record) if facts.agent else None
