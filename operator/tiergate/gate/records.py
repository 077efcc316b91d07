"""The next TierDecision. This is the only place where an agent's placement changes."""

from datetime import timedelta
from typing import Any

from tiergate.api.agenttier import AgentTier
from tiergate.api.base import clip
from tiergate.api.catalog import Placement
from tiergate.api.evalrun import Run
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import (
    REFUSALS_KEPT,
    Action,
    Applied,
    EndedRun,
    Errors,
    FinalVerdict,
    TierDecisionSpec,
)
from tiergate.api.verdict import Phase, Verdict
from tiergate.gate.attempts import refusal_of, retry_delay
from tiergate.gate.changes import describe_change, gated_action
from tiergate.gate.facts import Facts
from tiergate.gate.next_steps import next_steps
from tiergate.gate.steps import Evaluate, Hold, Move, Step
from tiergate.gate.targets import target_for

# A GitOps tool may delete and create an AgentTier in one sync. That is not worth two records.
ABSENCE_BEFORE_DELETED = timedelta(minutes=10)
_RETRY_AFTER_OUTAGE = timedelta(hours=24)


def next_record(facts: Facts) -> TierDecisionSpec | None:
    record, agent = facts.record, facts.agent
    if agent is None:
        return _after_deletion(facts, record) if record else None
    step = next_steps(facts, agent).step
    if record is None:
        return _first(facts, agent, step) if isinstance(step, Move) else None
    if record.action == Action.DELETED:
        return _successor(facts, record, Action.RECREATED, "The AgentTier exists again, and continues.")
    if record.run is not None:
        return _after_run(facts, record, record.run, step)
    match step:
        case Move():
            return _moved(facts, _successor(facts, record, step.action, ""), step)
        case Evaluate(run):
            return _successor(facts, record, Action.EVAL_STARTED, _launch_message(run), run=run)
        case Hold(rerun_refused=True):
            message = "A rerun was refused: policy.maxAttempts is used up."
            return _successor(facts, record, Action.RERUN_REFUSED, message, rerun=agent.rerun)
        case _:
            return None


def _stamp(facts: Facts) -> dict[str, Any]:
    agent = facts.agent
    return {
        "at": facts.now,
        "agent_uid": agent.metadata.uid if agent else None,
        "agent_generation": agent.metadata.generation if agent else None,
        "wanted_tier": agent.spec.tier if agent else None,
        "requested_by": facts.requested_by,
    }


def _first(facts: Facts, agent: AgentTier, move: Move) -> TierDecisionSpec:
    return TierDecisionSpec(
        agent=facts.name,
        sequence=1,
        action=move.action,
        message=_applied_message(move.placement, None, move.why),
        applied=_in_service(facts, move.placement, basis=move.basis, exemption=move.exemption),
        rerun=agent.rerun,
        **_stamp(facts),
    )


def _successor(
    facts: Facts, record: TierDecisionSpec, action: Action, message: str, **changes: Any
) -> TierDecisionSpec:
    fresh = {"sequence": record.sequence + 1, "action": action, "message": clip(message)}
    return record.model_copy(update={**fresh, "replaced": None, "result": None, **_stamp(facts), **changes})


def _after_deletion(facts: Facts, record: TierDecisionSpec) -> TierDecisionSpec | None:
    if record.run is not None:
        if facts.run.judging:
            return None
        return _ended(facts, record, record.run, _unwanted(facts, "the AgentTier was deleted"))
    gone_for = facts.now - (facts.absent_since or facts.now)
    if record.action == Action.DELETED or gone_for < ABSENCE_BEFORE_DELETED:
        return None
    return _successor(facts, record, Action.DELETED, "The AgentTier was deleted.")


def _after_run(facts: Facts, record: TierDecisionSpec, run: Run, step: Step) -> TierDecisionSpec | None:
    if facts.run.judging:
        # Ending the run now would drop a refusal. A move does not wait, and leaves the run to a later record.
        if isinstance(step, Move):
            return _moved(facts, _successor(facts, record, step.action, "", run_overtaken=True), step)
        return None
    if step != Evaluate(run):
        ended = _ended(facts, record, run, _unwanted(facts, _why_superseded(run, step)))
        return _moved(facts, ended, step) if isinstance(step, Move) else ended
    verdict = facts.run.verdict
    if verdict is None:
        return None
    ended = _ended(facts, record, run, verdict)
    if verdict.phase != Phase.PASSED or run.purpose != "Change":
        return ended
    applied = _in_service(facts, run.candidate, basis="Pass", evidence=ended.result)
    why = f"the EvalRun {run.name} passed ({verdict.message})"
    return _put_in_service(ended, gated_action(run.applied, run.candidate), applied, why)


def _unwanted(facts: Facts, why: str) -> Verdict:
    """A refusal binds even if nobody wants the run any more. Otherwise a quick edit would discard it."""
    verdict = facts.run.verdict
    if verdict is not None and verdict.phase.is_refusal:
        return verdict
    spent = {"tokens": verdict.tokens, "cost": verdict.cost} if verdict else {}
    return Verdict(phase=Phase.SUPERSEDED, reason=Reason.SUPERSEDED, message=why).model_copy(update=spent)


def _why_superseded(run: Run, step: Step) -> str:
    if isinstance(step, Hold):
        return step.cause
    if isinstance(step, Evaluate) and step.run.candidate == run.candidate:
        return "the EvalSet changed" if step.run.eval_set != run.eval_set else "the catalog changed"
    return f"{run.candidate.model} on {run.candidate.tier} no longer waits for it"


def _ended(facts: Facts, record: TierDecisionSpec, run: Run, verdict: Verdict) -> TierDecisionSpec:
    result = EndedRun(run=run, verdict=verdict, at=facts.now, report_digest=facts.run.report_digest)
    changes: dict[str, Any] = {"run": None, "run_overtaken": None, "result": result}
    other_errors = [errors for errors in record.errors if errors.purpose != run.purpose]
    if verdict.phase == Phase.ERROR:
        changes["errors"] = [*other_errors, _errors(facts, record, run, verdict)]
    elif verdict.phase != Phase.SUPERSEDED:
        changes |= {"errors": other_errors, "refusals": _refusals(record, run, verdict)}
        changes["rerun"] = run.rerun or record.rerun
        if run.purpose == "Reverify" and not record.run_overtaken:
            changes["applied"] = record.applied.model_copy(update={"evidence": result})
    message = f"The EvalRun {run.name} of {run.candidate.model} ended as {verdict.phase}: {verdict.message}."
    return _successor(facts, record, Action.EVAL_ENDED, message, **changes)


def _errors(facts: Facts, record: TierDecisionSpec, run: Run, verdict: Verdict) -> Errors:
    count = 1 + sum(e.count for e in record.errors if (e.purpose, e.attempt) == (run.purpose, run.attempt))
    spent = count > facts.catalogs[run.candidate.catalog].policy.max_error_retries
    # Nobody waits for a re-verification, so one outage would otherwise end it unnoticed.
    retry = verdict.retryable and (not spent or run.purpose == "Reverify")
    return Errors(
        purpose=run.purpose,
        attempt=run.attempt,
        count=count,
        reason=verdict.reason,
        message=verdict.message,
        retry_at=facts.now + (_RETRY_AFTER_OUTAGE if spent else retry_delay(count)) if retry else None,
    )


def _refusals(record: TierDecisionSpec, run: Run, verdict: Verdict) -> list[FinalVerdict]:
    earlier = refusal_of(record, run.candidate, run.eval_set.digest)
    if earlier is None and not verdict.phase.is_refusal:
        return record.refusals
    newest = FinalVerdict(
        candidate=run.candidate.fingerprint,
        digest=run.eval_set.digest,
        attempts=(earlier.attempts if earlier else 0) + verdict.phase.is_refusal,
        phase=verdict.phase,
        message=verdict.message,
        run=run.name,
    )
    return [*(refusal for refusal in record.refusals if refusal is not earlier), newest][-REFUSALS_KEPT:]


def _moved(facts: Facts, draft: TierDecisionSpec, move: Move) -> TierDecisionSpec:
    applied = _in_service(facts, move.placement, basis=move.basis, exemption=move.exemption)
    if move.action == Action.ROLLED_BACK and draft.before_remap is not None:
        applied = draft.before_remap.model_copy(update={"since": facts.now})
    return _put_in_service(draft, move.action, applied, move.why)


def _in_service(facts: Facts, placement: Placement, **grounds: Any) -> Applied:
    endpoint = target_for(placement, facts.catalogs).endpoint
    return Applied(placement=placement, since=facts.now, base_url=endpoint.url, api=endpoint.api, **grounds)


def _put_in_service(draft: TierDecisionSpec, action: Action, applied: Applied, why: str) -> TierDecisionSpec:
    replaced = draft.applied
    return draft.model_copy(
        update={
            "action": action,
            "message": _applied_message(applied.placement, replaced.placement, why),
            "applied": applied,
            "replaced": replaced.placement,
            "before_remap": replaced if action == Action.REMAPPED else None,
            "errors": [],
        }
    )


def _applied_message(placement: Placement, replaced: Placement | None, why: str) -> str:
    instead = f" in place of {replaced.tier} ({replaced.model})" if replaced else ""
    return clip(f"Applied {placement.tier} ({placement.model}){instead}: {why}.")


def _launch_message(run: Run) -> str:
    task = describe_change(run.applied, run.candidate) if run.purpose == "Change" else "Re-verification"
    eval_set = run.eval_set
    cases = f"{eval_set.cases} cases" if eval_set.cases else "samples"
    return (
        f"{task}: the EvalRun {run.name} asks {run.candidate.model} the {cases} "
        f"of the EvalSet {eval_set.name}, generation {eval_set.generation}."
    )
