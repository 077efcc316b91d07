"""The parts of an AgentTier's status that tell how the model in service is doing."""

from collections.abc import Iterator

from tiergate.api.agenttier import AgentTier, BlockStatus, CanaryStatus, FailoverStatus, RetirementStatus
from tiergate.api.base import format_time
from tiergate.api.conditions import ConditionSpec, ConditionType
from tiergate.api.names import record_name
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.gate.facts import Facts
from tiergate.gate.rules.canary import canary_finding, steps_for
from tiergate.gate.rules.failover import failover_of
from tiergate.gate.rules.watch import current_finding, watched_until
from tiergate.gate.steps import Idle, Step

_THE_CANARY = "The canary"
_FINDINGS = {
    "Healthy": Reason.WATCH_HEALTHY,
    "Pending": Reason.WATCH_PENDING,
    "Breached": Reason.WATCH_BREACHED,
    "NoData": Reason.WATCH_NO_DATA,
    "Error": Reason.WATCH_ERROR,
}


def incident_conditions(
    facts: Facts, agent: AgentTier, record: TierDecisionSpec, upkeep: Step
) -> Iterator[ConditionSpec]:
    """Each is present only while it has something to say."""
    yield from filter(None, (_watched(facts, agent, record), _unreachable(record, upkeep)))
    if retirement := retirement_status(facts, record):
        past = retirement.at <= facts.now
        reason, tense = (Reason.MODEL_RETIRED, "was") if past else (Reason.MODEL_RETIRING, "will be")
        message = (
            f"{retirement.model} {tense} retired at {format_time(retirement.at)}. Move to another model."
        )
        yield ConditionSpec(ConditionType.RETIRING, True, reason, message)
    if record.applied.evidence and (weakened := record.applied.evidence.weakened):
        approved = f" It was approved: {weakened.approval}." if weakened.approval else ""
        message = f"{record.applied.placement.model} passed, but {weakened.message}.{approved}"
        yield ConditionSpec(ConditionType.WEAKENED, True, Reason.EVAL_SET_WEAKENED, message)


def block_statuses(record: TierDecisionSpec) -> list[BlockStatus]:
    return [
        BlockStatus(
            model=block.of.model,
            by=block.by,
            reason=block.reason,
            since=block.since,
            record=record_name(record.agent, block.sequence),
        )
        for block in record.blocks
    ]


def canary_status(facts: Facts, record: TierDecisionSpec) -> CanaryStatus | None:
    if record.canary is None or record.served.canary is None:
        return None
    canary, placement = record.canary, record.canary.placement
    return CanaryStatus(
        tier=placement.tier,
        model=placement.model,
        weight=canary.weight,
        step=canary.step,
        steps=max(canary.step, len(steps_for(facts.catalogs, record.applied.placement, placement))),
        since=canary.since,
        run=canary.evidence.run.name,
    )


def failover_status(facts: Facts, record: TierDecisionSpec) -> FailoverStatus | None:
    failover = failover_of(facts, record.applied.placement)
    if failover is None or record.failover is None:
        return None
    served = record.failover.placement
    return FailoverStatus(
        name=failover.metadata.name,
        endpoint=failover.spec.endpoint,
        until=failover.spec.until,
        tier=served.tier if served else None,
        model=served.model if served else None,
    )


def retirement_status(facts: Facts, record: TierDecisionSpec) -> RetirementStatus | None:
    applied = record.applied.placement
    catalog = facts.catalogs.get(applied.catalog)
    at = catalog.retires_at(applied.model) if catalog else None
    return RetirementStatus(model=applied.model, at=at) if at else None


def shown_before(agent: AgentTier, record: TierDecisionSpec, type_: ConditionType) -> ConditionSpec | None:
    """The condition as the status has it, if that is about the same placement."""
    applied, before = agent.status.applied, agent.status.condition(type_)
    if before is None or applied is None or before.reason not in tuple(Reason):
        return None
    if (applied.model, applied.since) != (record.applied.placement.model, record.applied.since):
        return None
    return ConditionSpec(type_, before.status == "True", Reason(before.reason), before.message)


def _watched(facts: Facts, agent: AgentTier, record: TierDecisionSpec) -> ConditionSpec | None:
    def watched(reason: Reason, message: str) -> ConditionSpec:
        return ConditionSpec(ConditionType.WATCHED, reason == Reason.WATCH_HEALTHY, reason, message)

    if (canary := record.canary) and canary.weight:
        subject = f"{_THE_CANARY} {canary.placement.model} is watched"
        if finding := canary_finding(facts, canary):
            return watched(_FINDINGS[finding.state], f"{subject}: {finding.message}.")
        return watched(Reason.WATCH_NO_DATA, f"{subject}: Prometheus has not answered yet.")
    until, model = watched_until(record, facts.catalogs), record.applied.placement.model
    block = record.blocks[-1] if record.blocks else None
    if block and block.by == "Watch" and block.since >= (until or record.applied.since):
        return watched(Reason.WATCH_BREACHED, f"{block.of.model} was rolled back: {block.reason}.")
    if until is None:
        return None
    before = shown_before(agent, record, ConditionType.WATCHED)
    before = None if before and before.message.startswith(_THE_CANARY) else before
    if until <= facts.now:
        ended = f"The watch of {model} ended at {format_time(until)}, and this was its last finding."
        return watched(before.reason, ended) if before else None
    if record.failover:
        return watched(
            Reason.FAILED_OVER, f"{model} is not watched under the Failover {record.failover.name}."
        )
    subject = f"{model} is watched until {format_time(until)}"
    if finding := current_finding(facts, record):
        stuck = " There is no model to roll back to." if finding.state == "Breached" else ""
        return watched(_FINDINGS[finding.state], f"{subject}: {finding.message}.{stuck}")
    if before and before.reason != Reason.FAILED_OVER:  # As after a restart.
        return before
    return watched(Reason.WATCH_NO_DATA, f"{subject}: Prometheus has not answered yet.")


def _unreachable(record: TierDecisionSpec, upkeep: Step) -> ConditionSpec | None:
    errors = next((errors for errors in record.errors if errors.purpose == "Reverify"), None)
    if errors is None or isinstance(upkeep, Idle):
        return None
    if errors.reason != Reason.ENDPOINT_ERROR or errors.candidate_answered:
        return None
    message = f"The re-verification of {record.applied.placement.model} gets no answers: {errors.message}."
    return ConditionSpec(ConditionType.REACHABLE, False, Reason.REVERIFY_ERROR, message)
