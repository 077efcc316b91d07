"""Prepares the rerun annotation, unless the operator's rules say that no run would follow."""

from contextlib import suppress

from tiergate.api.agenttier import AgentTier
from tiergate.api.names import RERUN_ANNOTATION
from tiergate.api.tierdecision import Action, TierDecisionSpec
from tiergate.cli.live.annotations import AnnotationReply, AnnotationRequest, annotated, key_of_agent, nonce
from tiergate.cli.live.cluster import Forbidden
from tiergate.cli.live.forecast import Forecast, forecast
from tiergate.cli.live.overlay import Overlay
from tiergate.gate.rules.attempts import refusal_of
from tiergate.gate.steps import Hold
from tiergate.kube import clock

_USED_UP = AnnotationReply(
    "AttemptsUsedUp",
    "No run: the attempts that policy.maxAttempts allows are used up for this model and EvalSet. "
    "Improve the prompt or the cases, or choose another tier.",
)


def rerun_request(world: Overlay, agent: AgentTier) -> AnnotationRequest | AnnotationReply:
    key = key_of_agent(agent)
    if (newest := world.stored.history(key).newest) and newest.run:
        return AnnotationReply("InFlight", f"No new run: the EvalRun {newest.run.name} is still under way.")
    annotations = {RERUN_ANNOTATION: nonce()}
    asking, attempt = annotated(agent, annotations), ""
    with suppress(Forbidden):  # Without the catalog, only the operator can tell.
        future = forecast(world, asking, clock.now())
        if not future.launches:
            return _why_not(future)
        attempt = _attempt(future)
    follow = f"Follow it with: kubectl tiergate status {key.name} -n {key.namespace} --watch"

    def reply_in(record: TierDecisionSpec) -> AnnotationReply | None:
        if record.run and record.run.rerun == asking.rerun:
            return AnnotationReply("Started", f"Started the EvalRun {record.run.name}{attempt}. {follow}")
        return _USED_UP if record.rerun == asking.rerun else None

    return AnnotationRequest(
        annotations, reply_in, f"Asked for a run{attempt}; the operator has not started one yet. {follow}"
    )


def _why_not(future: Forecast) -> AnnotationReply:
    if any(record.action == Action.RERUN_REFUSED for record in future.records):
        return _USED_UP
    holds = [step for step in (future.view.change, future.view.upkeep) if isinstance(step, Hold)]
    why = f"{holds[0].cause}. {holds[0].advice}" if holds else "the applied model cannot be evaluated."
    return AnnotationReply("NotPossible", f"No run: {why}".strip())


def _attempt(future: Forecast) -> str:
    record = future.records[-1]
    assert record.run
    refusal = refusal_of(record, record.run.candidate, record.run.eval_set.digest)
    allowed = future.facts.catalogs[record.run.candidate.catalog].policy.max_attempts
    return f", attempt {refusal.attempts + 1} of {allowed}" if refusal and refusal.phase.is_refusal else ""
