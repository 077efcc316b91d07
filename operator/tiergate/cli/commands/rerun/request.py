"""Sets the rerun annotation, unless the operator's rules say that no run would follow."""

import secrets
import time
from contextlib import suppress
from typing import Literal

from tiergate.api.agenttier import AgentTier
from tiergate.api.base import format_time
from tiergate.api.meta import ObjectKey
from tiergate.api.names import RERUN_ANNOTATION
from tiergate.api.tierdecision import Action
from tiergate.cli.live.cluster import Cluster, Forbidden
from tiergate.cli.live.forecast import Forecast, forecast
from tiergate.cli.live.overlay import Overlay, ReadOnce
from tiergate.cli.ui.model import OutputModel
from tiergate.cli.ui.terminal import CommandError
from tiergate.gate.attempts import refusal_of
from tiergate.gate.steps import Hold
from tiergate.kube import clock
from tiergate.kube.client import AGENT_TIER, TIER_DECISION

# Flux reverts the fields of kubectl's managers, and leaves this one's alone.
FIELD_MANAGER = "flux-client-side-apply"


class RerunResult(OutputModel):
    """What came of asking for a run, as one word and as a sentence."""

    result: Literal["Started", "Requested", "InFlight", "AttemptsUsedUp", "NotPossible"]
    message: str


_USED_UP = RerunResult(
    result="AttemptsUsedUp",
    message="No run: the attempts that policy.maxAttempts allows are used up for this model and EvalSet. "
    "Improve the prompt or the cases, or choose another tier.",
)


def request_rerun(cluster: Cluster, key: ObjectKey, timeout: int) -> RerunResult:
    agent = cluster.agent(key)
    if agent is None:
        raise CommandError(f"the agent {key.name} was deleted")
    if (record := cluster.history(key).newest) and record.run:
        message = f"No new run: the EvalRun {record.run.name} is still under way."
        return RerunResult(result="InFlight", message=message)
    annotations = {RERUN_ANNOTATION: f"{format_time(clock.now())}-{secrets.token_hex(3)}"}
    metadata = agent.metadata.model_copy(update={"annotations": annotations})
    asking, attempt = agent.model_copy(update={"metadata": metadata}), ""
    with suppress(Forbidden):  # Without the catalog, only the operator can tell.
        future = forecast(Overlay(ReadOnce(cluster)), asking, clock.now())
        if not future.launches:
            return _why_not(future)
        attempt = _attempt(future)
    patch = {"metadata": {"annotations": annotations}}
    cluster.run(cluster.kube.merge_as(FIELD_MANAGER, AGENT_TIER, *key, patch))
    return _operators_answer(cluster, key, asking, timeout, attempt)


def _why_not(future: Forecast) -> RerunResult:
    if any(record.action == Action.RERUN_REFUSED for record in future.records):
        return _USED_UP
    holds = [step for step in (future.view.change, future.view.upkeep) if isinstance(step, Hold)]
    why = f"{holds[0].cause}. {holds[0].advice}" if holds else "the applied model cannot be evaluated."
    return RerunResult(result="NotPossible", message=f"No run: {why}".strip())


def _attempt(future: Forecast) -> str:
    record = future.records[-1]
    assert record.run
    refusal = refusal_of(record, record.run.candidate, record.run.eval_set.digest)
    allowed = future.facts.catalogs[record.run.candidate.catalog].policy.max_attempts
    return f", attempt {refusal.attempts + 1} of {allowed}" if refusal and refusal.phase.is_refusal else ""


def _operators_answer(
    cluster: Cluster, key: ObjectKey, agent: AgentTier, timeout: int, attempt: str
) -> RerunResult:
    follow = f"Follow it with: kubectl tiergate status {key.name} -n {key.namespace} --watch"
    deadline = time.monotonic() + timeout
    changes = cluster.changes([TIER_DECISION], key.namespace, patience=1)
    while time.monotonic() < deadline:
        next(changes)
        for record in cluster.history(key).specs:
            if record.run and record.run.rerun == agent.rerun:
                message = f"Started the EvalRun {record.run.name}{attempt}. {follow}"
                return RerunResult(result="Started", message=message)
            if record.rerun == agent.rerun:
                return _USED_UP
    message = f"Asked for a run{attempt}; the operator has not started one yet. {follow}"
    return RerunResult(result="Requested", message=message)
