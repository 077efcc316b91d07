"""An agent's next steps: towards the wanted placement, and for the upkeep of the applied one."""

from dataclasses import dataclass, field

from tiergate.api.agenttier import AgentTier
from tiergate.api.names import RESTORED_ANNOTATION
from tiergate.api.published import Published
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.gate.facts import EvalSetVersion, Facts
from tiergate.gate.rules.attempts import run_or_hold
from tiergate.gate.rules.canary import canary_rollback, canary_step
from tiergate.gate.rules.changes import Gated, wanted_change
from tiergate.gate.rules.evidence import confirmation, reverification, revert
from tiergate.gate.rules.rollback import rollback_move, wanted_rollback
from tiergate.gate.steps import Hold, Idle, Move, Shift, Step

_LONG_WAITS = (Reason.DAILY_TOKENS_SPENT, Reason.ENDPOINT_FAILED_OVER)


@dataclass(frozen=True)
class NextSteps:
    """The step towards the wanted placement, and the step that checks or reverts the applied one."""

    change: Step
    upkeep: Step = field(default_factory=Idle)
    gated: Gated | None = None

    @property
    def step(self) -> Step:
        """The one that is taken. An agent has one run at a time."""
        return self.change if isinstance(self.upkeep, Idle) else self.upkeep


def next_steps(facts: Facts, agent: AgentTier) -> NextSteps:
    record = facts.record
    if record and (shift := canary_rollback(facts, agent, record)):
        return NextSteps(shift)
    rollback = wanted_rollback(facts, agent, record) if record else None
    if record and rollback and (back := rollback_move(facts, record, rollback)):
        return NextSteps(back)
    change = wanted_change(facts, agent)
    if isinstance(change, Move):
        return NextSteps(change)
    if record is None:
        assert isinstance(change, Hold), "an agent without a record is admitted or held"
        return NextSteps(change)
    gated = change if isinstance(change, Gated) else None
    step = _towards(facts, agent, record, change)
    if move := revert(facts, record):
        return NextSteps(step, move, gated)
    if isinstance(step, Move | Shift):
        return NextSteps(step, gated=gated)
    if isinstance(step, Idle):
        return NextSteps(step, reverification(facts, record, rerun=agent.rerun))
    # A failure of the model in service is settled before any other model is asked.
    second = confirmation(facts, record, rerun=record.rerun)
    if second and not (isinstance(second, Hold) and second.reason in _LONG_WAITS):
        return NextSteps(step, second, gated)
    # Parking a change that is stuck must not be a way to dodge re-verification.
    if (
        isinstance(step, Hold)
        and (step.until is None or step.reason in _LONG_WAITS)
        and not step.rerun_refused
    ):
        return NextSteps(step, reverification(facts, record, rerun=record.rerun), gated)
    return NextSteps(step, gated=gated)


def _towards(facts: Facts, agent: AgentTier, record: TierDecisionSpec, change: Idle | Gated | Hold) -> Step:
    if isinstance(change, Gated):
        change = _other_version(facts, agent) or change
    if record.canary:
        return canary_step(facts, agent, record, change)
    if isinstance(change, Gated):
        return run_or_hold(facts, record, change.placement, purpose="Change", rerun=agent.rerun)
    return change


def shown_sequence(agent: AgentTier | None, published: Published | None) -> int:
    """The newest record that the agent's status or its ConfigMap shows."""
    return max(published.sequence if published else 0, (agent.status.sequence or 0) if agent else 0)


def state_in_doubt(facts: Facts) -> Hold | None:
    """The agent's state is in doubt, so nothing may be decided or published."""
    if facts.unreadable_record:
        cause = f"the newest TierDecision cannot be read ({facts.unreadable_record})"
        return Hold(
            Reason.RECORD_UNREADABLE, cause, "Run the release of tiergate that wrote it, or a later one."
        )
    if facts.restore_settles_at is not None and facts.now < facts.restore_settles_at:
        return Hold(
            Reason.RESTORE_IN_PROGRESS, "records are still being restored", until=facts.restore_settles_at
        )
    # Only without a record: a team can set it, and must not be able to put off a revert that way.
    if facts.record is None and facts.agent and RESTORED_ANNOTATION in facts.agent.metadata.annotations:
        advice = f"Restore them, or remove the annotation {RESTORED_ANNOTATION} to start as a new agent."
        return Hold(
            Reason.RECORDS_MISSING, "it comes from a backup, and its TierDecisions are missing", advice
        )
    newest = facts.record.sequence if facts.record else 0
    shown = shown_sequence(facts.agent, facts.published)
    if shown > newest:
        cause = f"the agent has reached TierDecision {shown}, and that record is missing"
        return Hold(
            Reason.RECORDS_MISSING,
            cause,
            "Restore it, or delete the AgentTier and its ConfigMap and start again.",
        )
    return None


def _other_version(facts: Facts, agent: AgentTier) -> Hold | None:
    wanted, content = agent.spec.eval_set_version, facts.eval_set
    if wanted is None or not isinstance(content, EvalSetVersion) or content.version == wanted:
        return None
    cause = f"the EvalSet {content.name} has version {content.version or '(none)'}, not {wanted}"
    return Hold(
        Reason.EVAL_SET_VERSION_MISMATCH, cause, "Apply that version, or correct spec.evalSetVersion."
    )
