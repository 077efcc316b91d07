"""From the facts about one trial to what must be written: its state, and its status."""

from dataclasses import dataclass, replace
from datetime import datetime

from tiergate.api.catalog import Placement
from tiergate.api.conditions import ConditionSpec, conditions, readiness
from tiergate.api.names import RERUN_ANNOTATION
from tiergate.api.parts.verdict import Phase
from tiergate.api.reasons import AWAITING_DELIVERY, Reason
from tiergate.api.tierdecision import EndedRun
from tiergate.api.tiertrial import STALE, TierTrialStatus, TrialCandidate, TrialSide
from tiergate.evals.verdict.search import account_of, recommended
from tiergate.gate.facts import Loading, RunState
from tiergate.gate.rules.next_steps import state_in_doubt
from tiergate.gate.status.agent import DELIVERY_GRACE
from tiergate.gate.steps import Hold
from tiergate.gate.trial.setup import why_stale
from tiergate.gate.trial.state import TrialFacts, TrialState, cost_in_service, next_state, obstacle, ruled_out

_MAY_BE_ON_ITS_WAY = AWAITING_DELIVERY | {Reason.AGENT_TIER_NOT_FOUND, Reason.NOTHING_APPLIED}


@dataclass(frozen=True, kw_only=True)
class TrialWrites:
    """The writes, in their order. None means that what is there is right."""

    state: TrialState | None = None
    status: TierTrialStatus | None = None
    paused: bool = False  # Its run must not be launched now.
    wake_at: datetime | None = None


def decide_trial(facts: TrialFacts) -> TrialWrites:
    if (state := next_state(facts)) is not None:
        facts = replace(facts, state=state, run=RunState())
    loading = facts.agent.agent is not None and isinstance(facts.agent.eval_set, Loading)
    shown = facts.state if facts.state and facts.state.asked == facts.asked else None
    hold = None if shown and shown.finished_at else obstacle(facts, facts.state)
    status, before = _status(facts, shown, hold), facts.trial.status
    # Each restart reads every EvalSet again, which must not make every trial look held for a moment.
    observed = before.observed_generation == facts.trial.metadata.generation
    keep = loading and state is None and (observed or shown is not None)
    times = [hold and hold.until, _expires_at(facts, shown), _grace_ends(facts, hold), *_retirements(facts)]
    return TrialWrites(
        state=state,
        status=None if keep or status == before else status,
        paused=loading or state_in_doubt(facts.agent) is not None,
        wake_at=min((time for time in times if time and time > facts.agent.now), default=None),
    )


def _status(facts: TrialFacts, state: TrialState | None, hold: Hold | None) -> TierTrialStatus:
    generation, now = facts.trial.metadata.generation, facts.agent.now
    if state is None:
        shown = conditions(_progress(facts, None, hold), facts.trial.status, generation, now)
        return TierTrialStatus(observed_generation=generation, conditions=shown)
    results = state.results[:-1] if facts.awaits_record else state.results
    by_name = {result.run.candidate.tier: result for result in results}
    names = [candidate.tier for candidate in state.setup.candidates]
    excluded, cost = ruled_out(facts.agent, state.setup), cost_in_service(facts.agent, state.setup)
    best = (
        recommended(names, state.verdicts, ruled_out=excluded, cost_in_service=cost)
        if state.finished_at
        else None
    )
    claims = [
        *(_outcome(state, best, excluded) if state.finished_at else _progress(facts, state, hold)),
        _stale(facts, state),
    ]
    return TierTrialStatus(
        observed_generation=generation,
        conditions=conditions(claims, facts.trial.status, generation, now),
        phase="Finished" if state.finished_at else "Running",
        recommended=best,
        applied=state.setup.applied,
        eval_set=state.setup.eval_set,
        baseline=_baseline(state.setup.baseline, results),
        candidates=[
            _candidate(facts, state, each, by_name.get(each.tier)) for each in state.setup.candidates
        ],
        started_at=state.started_at,
        finished_at=state.finished_at,
        tokens=state.tokens,
        cost=state.cost,
    )


def _progress(facts: TrialFacts, state: TrialState | None, hold: Hold | None) -> list[ConditionSpec]:
    if hold and not (state and state.run):
        grace_ends = _grace_ends(facts, hold)
        passes = (
            hold.until
            or hold.reason == Reason.EVAL_SET_LOADING
            or (grace_ends and facts.agent.now < grace_ends)
        )
        return readiness(
            hold.reason, f"It cannot run: {hold.cause}. {hold.advice}".strip(), stalled=not passes
        )
    if state is None or state.run is None:
        return readiness(Reason.TRIAL_RUNNING, "It is between two runs.")
    run = state.run
    if facts.run.phase == Phase.RUNNING:
        return readiness(Reason.TRIAL_RUNNING, f"The EvalRun {run.name} is trying {run.candidate.model}.")
    note = f" ({facts.run.note})" if facts.run.note else ""
    return readiness(Reason.TRIAL_WAITING, f"The EvalRun {run.name} has yet to start{note}.")


def _grace_ends(facts: TrialFacts, hold: Hold | None) -> datetime | None:
    """One sync may deliver a trial before its agent, its EvalSet or the catalog."""
    if hold is None or hold.reason not in _MAY_BE_ON_ITS_WAY:
        return None
    before = facts.trial.status.condition("Reconciling")
    if before is None:
        return facts.agent.now + DELIVERY_GRACE
    return before.last_transition_time + DELIVERY_GRACE if before.status == "True" else None


def _outcome(state: TrialState, best: str | None, excluded: dict[str, str]) -> list[ConditionSpec]:
    errors = [name for name, verdict in state.verdicts.items() if verdict.phase == Phase.ERROR]
    passed = any(verdict.phase == Phase.PASSED for verdict in state.verdicts.values())
    found = f"{account_of(best, state.verdicts, excluded)}." if passed else "No candidate passed."
    if not errors:
        return readiness(Reason.TRIAL_FINISHED, found, ready=True)
    cause = state.verdicts[errors[0]]
    message = (
        f"{found} {errors[0]} got no verdict ({cause.reason}: {cause.message}). "
        f"To start again, set a new {RERUN_ANNOTATION} annotation."
    )
    if passed:
        return readiness(Reason.TRIAL_FINISHED, message, ready=True)
    return readiness(Reason.EVAL_ERROR, message, stalled=True)


def _expires_at(facts: TrialFacts, state: TrialState | None) -> datetime | None:
    catalog = facts.agent.catalogs.get(state.setup.applied.catalog) if state else None
    max_age = catalog.policy.reverify.max_age if catalog and catalog.policy.reverify else None
    return state.finished_at + max_age if state and state.finished_at and max_age else None


def _retirements(facts: TrialFacts) -> list[datetime]:
    catalog = facts.agent.catalogs.get(facts.state.setup.applied.catalog) if facts.state else None
    return [retirement.at for retirement in catalog.spec.retirements] if catalog else []


def _stale(facts: TrialFacts, state: TrialState) -> ConditionSpec:
    before = facts.trial.status.condition(STALE)
    if isinstance(facts.agent.eval_set, Loading) and before and before.status == "False":
        return ConditionSpec(STALE, False, Reason.TRIAL_FRESH)
    why, expires_at = why_stale(facts.agent, facts.trial.spec, state.setup), _expires_at(facts, state)
    if why is None and expires_at and expires_at <= facts.agent.now:
        why = "it is older than policy.reverify.maxAge"
    if why is None:
        return ConditionSpec(STALE, False, Reason.TRIAL_FRESH)
    advice = f" To try again, set a new {RERUN_ANNOTATION} annotation." if state.finished_at else ""
    return ConditionSpec(STALE, True, Reason.TRIAL_STALE, f"Its results are stale: {why}.{advice}")


def _baseline(placement: Placement, results: list[EndedRun]) -> TrialSide:
    """From the run that saw most of its answers."""
    scores = [(r.verdict.baseline, r.verdict.baseline_profile) for r in results if r.verdict.baseline]
    score, profile = max(scores, key=lambda pair: pair[0].passed + pair[0].failed, default=(None, None))
    return TrialSide(name=placement.tier, placement=placement, score=score, profile=profile)


def _candidate(
    facts: TrialFacts, state: TrialState, placement: Placement, result: EndedRun | None
) -> TrialCandidate:
    fields: dict[str, object] = {"phase": "NotTried" if state.finished_at else "Pending"}
    if result:
        verdict = result.verdict
        fields = {
            "phase": verdict.phase.value,
            "reason": verdict.reason,
            "message": verdict.message,
            "score": verdict.candidate,
            "profile": verdict.candidate_profile,
            "difference": verdict.difference,
            "confidence": verdict.confidence,
            "run": result.run.name,
            "report_digest": result.report_digest,
        }
    elif state.run and state.run.candidate == placement:
        fields = {"phase": facts.run.phase.value, "run": state.run.name}
    elif placement.tier in state.verdicts:
        fields = {"phase": "Running"}
    return TrialCandidate.model_validate({"name": placement.tier, "placement": placement, **fields})
