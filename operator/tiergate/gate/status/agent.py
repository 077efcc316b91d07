"""The AgentTier's status, derived from its newest record."""

from dataclasses import replace
from datetime import timedelta

from tiergate.api.agenttier import AgentTier, AgentTierStatus, AppliedStatus, HoldStatus, RunStatus
from tiergate.api.base import clip, format_time
from tiergate.api.conditions import ConditionSpec, ConditionType, conditions, readiness
from tiergate.api.parts.verdict import Phase
from tiergate.api.published import MODEL, MODEL_TIER
from tiergate.api.reasons import AWAITING_DELIVERY, OF_A_CANARY, Reason
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.gate.facts import Facts, Loading
from tiergate.gate.rules.changes import describe_change, exemption_for
from tiergate.gate.rules.evidence import evidence_status
from tiergate.gate.rules.failover import describe_diversion
from tiergate.gate.rules.next_steps import NextSteps
from tiergate.gate.status.incidents import (
    block_statuses,
    canary_status,
    failover_status,
    incident_conditions,
    retirement_status,
    shown_before,
)
from tiergate.gate.steps import Evaluate, Hold, Idle, Move, Shift
from tiergate.serving.litellm.model_list import asks_for_aliases
from tiergate.serving.rollout import usage

DELIVERY_GRACE = timedelta(seconds=30)  # How long a hold in AWAITING_DELIVERY is not yet Stalled.


def agent_status(facts: Facts, agent: AgentTier, view: NextSteps) -> AgentTierStatus:
    record = facts.record
    claims, hold = _progress(facts, agent, view)
    claims += [_verified(facts, agent, view), *_in_use(facts)]
    if record is not None:
        claims += incident_conditions(facts, agent, record, view.upkeep)
    return AgentTierStatus(
        observed_generation=agent.metadata.generation,
        conditions=conditions(claims, agent.status, agent.metadata.generation, facts.now),
        sequence=record.sequence if record else None,
        alias_sequence=_alias_sequence(facts, agent, record) if record else None,
        applied=_applied(record) if record else None,
        hold=hold,
        last_run=_last_run(facts, agent, record) if record else None,
        canary=canary_status(facts, record) if record else None,
        blocked=block_statuses(record) if record else [],
        failover=failover_status(facts, record) if record else None,
        retirement=retirement_status(facts, record) if record else None,
    )


def _alias_sequence(facts: Facts, agent: AgentTier, record: TierDecisionSpec) -> int | None:
    catalog = facts.catalogs.get(record.applied.placement.catalog)
    if facts.alias.sequence is None or (catalog and not asks_for_aliases(catalog)):
        return None
    known = facts.alias.sequence or agent.status.alias_sequence
    return known or (0 if catalog else None)


def frozen_status(facts: Facts, agent: AgentTier, hold: Hold) -> AgentTierStatus:
    """Says why nothing moves, and leaves what the status knew of the agent's state as it is."""
    in_service = facts.published.data if facts.published else {}
    message = _held_message("The agent", hold, in_service.get(MODEL))
    blocked = in_service.get(MODEL_TIER) != agent.spec.tier
    claims = [
        *readiness(hold.reason, message, stalled=hold.until is None),
        ConditionSpec(ConditionType.DOWNGRADE_BLOCKED, blocked, hold.reason, message if blocked else ""),
        ConditionSpec(ConditionType.VERIFIED, False, hold.reason, "The evidence cannot be confirmed."),
        *_in_use(facts),
    ]
    return agent.status.replace(
        observed_generation=agent.metadata.generation,
        conditions=conditions(claims, agent.status, agent.metadata.generation, facts.now),
        hold=_hold_status(facts, agent, hold),
        failover=failover_status(facts, facts.record) if facts.record else None,
    )


def _progress(
    facts: Facts, agent: AgentTier, view: NextSteps
) -> tuple[list[ConditionSpec], HoldStatus | None]:
    applied = facts.record.applied.placement if facts.record else None
    served = facts.record.served.placement if facts.record else None
    match view.change:
        case Idle():
            assert applied is not None and served is not None
            standing_in = "" if served == applied else f", in place of {applied.model}, under a Failover"
            message = f"{served.model} is in service on {applied.tier}{standing_in}."
            return [
                *readiness(Reason.APPLIED, message, ready=True),
                ConditionSpec(ConditionType.DOWNGRADE_BLOCKED, False, Reason.APPLIED),
            ], None
        case Move() | Shift():
            message = (
                f"{view.change.placement.tier} is about to be applied."
                if isinstance(view.change, Move)
                else f"The canary is about to change: {view.change.why}."
            )
            return [
                *readiness(Reason.APPLYING, message),
                ConditionSpec(ConditionType.DOWNGRADE_BLOCKED, False, Reason.APPLYING),
            ], None
        case Evaluate():
            hold, stalled = _evaluating(facts, view.change), False
        case Hold():
            hold, stalled = (
                view.change,
                view.change.until is None
                and view.change.reason not in (Reason.EVAL_SET_LOADING, *OF_A_CANARY),
            )
    status = _hold_status(facts, agent, hold)
    if hold.reason in AWAITING_DELIVERY and facts.now < status.since + DELIVERY_GRACE:
        stalled = False
    subject = (
        describe_change(applied, view.gated.placement)
        if applied and view.gated
        else f"Tier {agent.spec.tier}"
    )
    if view.gated and exemption_for(facts, facts.catalogs[view.gated.placement.catalog]):
        why = f"{view.gated.placement.model} has failed, so an exemption needs overridesFailures to cover it."
        hold = replace(hold, advice=f"{why} {hold.advice}")
    message = _held_message(subject, hold, served.model if served and not facts.foreign_config_map else None)
    if hold.reason in OF_A_CANARY and served and facts.record and facts.record.served.canary:
        message = (
            f"{subject} is under way: {clip(hold.cause, 620)}. {served.model} has the rest. {hold.advice}"
        )
    claims = readiness(hold.reason, message, stalled=stalled)
    return [*claims, ConditionSpec(ConditionType.DOWNGRADE_BLOCKED, True, hold.reason, message)], status


def _evaluating(facts: Facts, step: Evaluate) -> Hold:
    run, record = step.run, facts.record
    assert record is not None
    errors = next((errors for errors in record.errors if errors.purpose == run.purpose), None)
    advice = f"The last try gave no verdict ({errors.reason}: {errors.message})." if errors else ""
    if record.run != run:
        return Hold(
            Reason.EVAL_PENDING,
            f"{run.candidate.model} must pass the EvalSet {run.eval_set.name} first",
            advice,
        )
    note = f" ({facts.run.note})" if facts.run.note else ""
    if facts.run.phase == Phase.RUNNING or facts.run.judging:
        cause = f"the EvalRun {run.name} is evaluating {run.candidate.model}{note}"
        return Hold(Reason.EVAL_RUNNING, cause, advice)
    return Hold(Reason.EVAL_PENDING, f"the EvalRun {run.name} has yet to start{note}", advice)


def _held_message(subject: str, hold: Hold, in_service: str | None) -> str:
    service = f"{in_service} stays in service." if in_service else "The operator publishes no model."
    return f"{subject} is held: {clip(hold.cause, 620)}. {service} {hold.advice}".rstrip()


def _hold_status(facts: Facts, agent: AgentTier, hold: Hold) -> HoldStatus:
    before = agent.status.hold if agent.status.observed_generation == agent.metadata.generation else None
    since = before.since if before and before.reason == hold.reason else facts.now
    return HoldStatus(reason=hold.reason, since=since, run=hold.run)


def _verified(facts: Facts, agent: AgentTier, view: NextSteps) -> ConditionSpec:
    if facts.record is None:
        return ConditionSpec(
            ConditionType.VERIFIED, False, Reason.NOTHING_APPLIED, "No placement is applied."
        )
    if diversion := facts.record.failover:
        reason = Reason.FAILED_OVER if diversion.placement else Reason.NO_FALLBACK
        message = describe_diversion(facts.record.applied.placement, diversion)
        return ConditionSpec(ConditionType.VERIFIED, False, reason, message)
    before = None if agent.status.failover else shown_before(agent, facts.record, ConditionType.VERIFIED)
    if isinstance(facts.eval_set, Loading) and before:
        return before
    evidence = evidence_status(facts, facts.record)
    message = evidence.message
    if isinstance(view.upkeep, Evaluate):
        message += " It is being checked again." if facts.record.applied.evidence else " It is being checked."
    elif isinstance(view.upkeep, Hold) and view.upkeep.cause not in message:
        message += f" It cannot be checked again now: {view.upkeep.cause}."
    if (chance := facts.record.applied.second_run) and not isinstance(view.upkeep, Idle):
        message += f" The agent returns to safeTier unless that run passes by {format_time(chance.until)}."
    return ConditionSpec(ConditionType.VERIFIED, evidence.verified, evidence.reason, message)


def _in_use(facts: Facts) -> list[ConditionSpec]:
    if facts.workloads is None:
        return []
    return [ConditionSpec(ConditionType.IN_USE, *usage(facts.name, facts.published, facts.workloads))]


def _applied(record: TierDecisionSpec) -> AppliedStatus:
    placement = record.applied.placement
    return AppliedStatus(
        tier=placement.tier, model=placement.model, catalog=placement.catalog, since=record.applied.since
    )


def _last_run(facts: Facts, agent: AgentTier, record: TierDecisionSpec) -> RunStatus | None:
    if record.run is not None:
        candidate = record.run.candidate
        return RunStatus(
            name=record.run.name, phase=facts.run.phase, tier=candidate.tier, model=candidate.model
        )
    if record.result is None:
        return agent.status.last_run
    verdict = record.result.verdict
    return RunStatus(
        name=record.result.run.name,
        phase=verdict.phase,
        candidate=verdict.candidate,
        baseline=verdict.baseline,
        tier=record.result.run.candidate.tier,
        model=record.result.run.candidate.model,
    )
