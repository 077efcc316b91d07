"""Prepares the rollback annotation. Where the agent goes is the operator's decision."""

from tiergate.api.agenttier import AgentTier, rollback_value
from tiergate.api.meta import ObjectKey
from tiergate.api.names import ROLLBACK_ANNOTATION
from tiergate.api.tierdecision import Action, TierDecisionSpec
from tiergate.cli.live.annotations import (
    AnnotationAnswer,
    AnnotationReply,
    AnnotationRequest,
    annotated,
    key_of_agent,
    nonce,
)
from tiergate.cli.live.cluster import Cluster
from tiergate.cli.live.forecast import forecast
from tiergate.cli.live.in_service import Serving, await_workloads
from tiergate.cli.live.overlay import Overlay
from tiergate.cli.ui.terminal import CommandError
from tiergate.gate.rules.canary import canary_to_roll_back
from tiergate.gate.steps import Hold
from tiergate.kube import clock

DONE, FORESEEN = "RolledBack", "WouldRollBack"


class RollbackAnswer(AnnotationAnswer):
    """`serving` is null where nothing was rolled back."""

    serving: Serving | None


def with_pods(
    cluster: Cluster, answers: list[AnnotationAnswer], timeout: int
) -> tuple[list[RollbackAnswer], dict[ObjectKey, Serving]]:
    keyed = {ObjectKey(each.namespace, each.name): each for each in answers}
    done = {key: each.record for key, each in keyed.items() if each.result == DONE and each.record}
    serving = await_workloads(cluster, done, timeout)
    return [RollbackAnswer(**dict(each), serving=serving.get(key)) for key, each in keyed.items()], serving


def on_model(world: Overlay, agents: list[AgentTier], model: str) -> list[AgentTier]:
    """By their records, since the status may not show a rollback of a moment ago."""
    found = [
        agent
        for agent in agents
        if (record := world.stored.history(key_of_agent(agent)).newest)
        and model in (record.applied.placement.model, _canary_model(record))
    ]
    if not found:
        raise CommandError(f"none of these agents is on {model}, so nothing was rolled back")
    return found


def _canary_model(record: TierDecisionSpec | None) -> str | None:
    canary = canary_to_roll_back(record) if record else None
    return canary.placement.model if canary else None


def rollback_request(
    world: Overlay, agent: AgentTier, reason: str, *, model: str | None, dry_run: bool
) -> AnnotationRequest | AnnotationReply:
    annotations = {ROLLBACK_ANNOTATION: rollback_value(reason, nonce())}
    asking, key = annotated(agent, annotations), key_of_agent(agent)
    if agent.status.applied is None and world.stored.history(key).newest is None:
        return AnnotationReply("Refused", "It has no model in service.")
    if model and (canary := _canary_model(world.stored.history(key).newest)) not in (None, model):
        first = f"Roll that back first, or end it by asking for the tier of {model} again."
        return AnnotationReply(
            "Refused", f"A rollback would block its canary {canary}, and leave {model}. {first}"
        )

    def reply_in(record: TierDecisionSpec) -> AnnotationReply | None:
        if asking.rollback not in record.rollbacks:
            return None
        if record.action != Action.ROLLED_BACK:
            return AnnotationReply("Refused", record.message)
        if dry_run:
            return AnnotationReply(FORESEEN, f"Dry run: {record.message}")
        return AnnotationReply(
            DONE,
            f"{record.message} To lift the block: kubectl tiergate unblock {key.name} -n {key.namespace}",
        )

    if not dry_run:
        # No forecast comes first: it would read the EvalSet, and a rollback must wait for nothing.
        return AnnotationRequest(
            annotations, reply_in, "Asked for a rollback; the operator has not carried it out yet."
        )
    future = forecast(world, asking, clock.now(), with_cases=False)
    why = (
        future.view.change.cause
        if isinstance(future.view.change, Hold)
        else "the operator would not act on it"
    )
    return next(
        filter(None, map(reply_in, future.records)), AnnotationReply("Refused", f"It would wait: {why}.")
    )
