"""A trial's state, and the next one. It is apart from the agent's records, so it can change no placement."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from tiergate.api.base import Model, Time, digest_of, format_time
from tiergate.api.catalog import Placement
from tiergate.api.evalrun import Run, TrialRef
from tiergate.api.names import RERUN_ANNOTATION
from tiergate.api.parts.record_parts import FailedSet
from tiergate.api.parts.verdict import Phase, Verdict
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import EndedRun
from tiergate.api.tiertrial import TierTrial
from tiergate.evals.verdict.baseline import same_model
from tiergate.evals.verdict.search import next_candidate
from tiergate.gate.facts import EvalSetVersion, Facts, Loading, RunState
from tiergate.gate.failed_cases import failed_set, is_noted
from tiergate.gate.rules.attempts import failed_over, new_run, retry_delay
from tiergate.gate.rules.eligibility import Eligibility
from tiergate.gate.rules.next_steps import state_in_doubt
from tiergate.gate.steps import Hold
from tiergate.gate.trial.setup import TrialSetup, setup_for, why_stale

_MOST_TOKENS = 10**15


class TrialState(Model):
    """All that a trial must remember. Its status is derived from this, since a backup drops status."""

    format: Literal[1] = 1
    sequence: int
    agent: str
    asked: str  # The digest of the spec and the rerun annotation.
    setup: TrialSetup
    seed: str
    started_at: Time
    finished_at: Time | None = None
    run: Run | None = None  # In flight.
    results: list[EndedRun] = Field(default_factory=list)  # The last word on each candidate that has one.
    last: EndedRun | None = None  # The newest run, if it is not among the results.
    errors: int = 0  # In a row.
    retry_at: Time | None = None
    failure: FailedSet | None = None  # Until the agent's record has it.
    tokens: int = 0
    cost: float | None = None

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {result.run.candidate.tier: result.verdict for result in self.results}

    @property
    def ended(self) -> list[EndedRun]:
        return [*self.results, *([self.last] if self.last else [])]


@dataclass(frozen=True, kw_only=True)
class TrialFacts:
    """The input of `decide_trial`."""

    agent: Facts
    trial: TierTrial
    state: TrialState | None
    run: RunState
    wound_up: bool = True  # Whether the report and the answers of the last run are stored.

    @property
    def asked(self) -> str:
        return digest_of(
            [self.trial.spec.to_json(), self.trial.metadata.annotations.get(RERUN_ANNOTATION, "")]
        )

    @property
    def awaits_record(self) -> bool:
        """A team that saw a failure before its agent's record has it could delete the trial, and hide it."""
        failure, record = self.state.failure if self.state else None, self.agent.record
        return failure is not None and not (record and is_noted(record, failure))


def next_state(facts: TrialFacts) -> TrialState | None:
    state, agent = facts.state, facts.agent
    if state_in_doubt(agent):
        return None
    if state and state.run:
        return _after_run(facts, state, state.run)
    if facts.awaits_record or not facts.wound_up:
        return None
    if state and state.asked == facts.asked:
        if state.finished_at:
            return None
        if _next_candidate(facts, state) is None:
            return _successor(state, finished_at=agent.now, failure=None)
    if state is None or is_outdated(facts, state):
        setup = setup_for(agent, facts.trial.spec)
        return None if isinstance(setup, Problem) else _afresh(facts, setup)
    if obstacle(facts, state):
        return None
    return _successor(state, run=_next_run(facts, state), failure=None)


def is_outdated(facts: TrialFacts, state: TrialState) -> bool:
    return state.asked != facts.asked or why_stale(facts.agent, facts.trial.spec, state.setup) is not None


def obstacle(facts: TrialFacts, state: TrialState | None) -> Hold | None:
    """Why an unfinished trial cannot go on now."""
    agent = facts.agent
    if hold := state_in_doubt(agent):
        return hold
    if isinstance(setup := setup_for(agent, facts.trial.spec), Problem):
        # Its agent may reach the lowest tier while it runs, and it then still finishes what it began.
        begun = state is not None and setup.reason == Reason.NO_CANDIDATES and not is_outdated(facts, state)
        if not begun:
            return Hold(setup.reason, setup.message)
    if state is None or is_outdated(facts, state) or _next_candidate(facts, state) is None:
        return None
    if state.retry_at and state.last and agent.now < state.retry_at:
        verdict = state.last.verdict
        cause = f"its last run gave no verdict ({verdict.reason}: {verdict.message})"
        advice = f"It is tried again at {format_time(state.retry_at)}."
        return Hold(Reason.EVAL_ERROR, cause, advice, until=state.retry_at)
    return failed_over(agent, state.run or _next_run(facts, state))


def ruled_out(facts: Facts, setup: TrialSetup) -> dict[str, str]:
    """By tier, why a candidate is not recommended even if it passes. `facts` are the agent's."""
    eligibility, digest = Eligibility.of(facts, facts.record), setup.eval_set.digest
    objections = {each.tier: eligibility.why_not_recommended(each, digest) for each in setup.candidates}
    return {name: objection.cause for name, objection in objections.items() if objection}


def cost_in_service(facts: Facts, setup: TrialSetup) -> float | None:
    """What 1,000 answers cost by the agent's own evidence, where the trial's baseline is another model."""
    evidence = facts.record.applied.evidence if facts.record else None
    if evidence is None or same_model(setup.applied, setup.baseline):
        return None
    profile = evidence.verdict.candidate_profile
    return (
        profile.highest_cost_per_thousand
        if profile and same_model(evidence.run.candidate, setup.applied)
        else None
    )


def _successor(state: TrialState, **changes: Any) -> TrialState:
    return state.replace(**{"sequence": state.sequence + 1, **changes})


def _afresh(facts: TrialFacts, setup: TrialSetup) -> TrialState:
    before = facts.state
    return TrialState(
        sequence=before.sequence + 1 if before else 1,
        agent=facts.trial.spec.agent,
        asked=facts.asked,
        setup=setup,
        seed=facts.agent.nonce,
        started_at=facts.agent.now,
        tokens=before.tokens if before else 0,
        cost=before.cost if before else None,
    )


def _next_candidate(facts: TrialFacts, state: TrialState) -> Placement | None:
    candidates = {candidate.tier: candidate for candidate in state.setup.candidates}
    name = next_candidate(
        list(candidates),
        state.verdicts,
        facts.trial.spec.search,
        ruled_out=ruled_out(facts.agent, state.setup),
        cost_in_service=cost_in_service(facts.agent, state.setup),
    )
    return candidates[name] if name else None


def _next_run(facts: TrialFacts, state: TrialState) -> Run:
    agent, candidate, name = facts.agent, _next_candidate(facts, state), facts.trial.metadata.name
    assert agent.record and candidate and isinstance(agent.eval_set, EvalSetVersion)
    run = new_run(agent, agent.record, agent.eval_set, candidate, purpose="Trial", rerun="")
    sequence = state.sequence + 1
    own = {
        "name": f"{name}-trial-{sequence}-{agent.nonce[:5]}",
        "sequence": sequence,
        "trial": TrialRef(name=name, candidates=len(state.setup.candidates), seed=state.seed),
    }
    return run.replace(**own)


def _after_run(facts: TrialFacts, state: TrialState, run: Run) -> TrialState | None:
    verdict = facts.run.verdict
    if verdict is None:
        if facts.run.judging or isinstance(facts.agent.eval_set, Loading):
            return None
        hold = obstacle(facts, state)
        if hold is None and not is_outdated(facts, state):
            return None
        why = hold.cause if hold else "the trial starts afresh"
        verdict = Verdict(
            phase=Phase.SUPERSEDED, reason=Reason.SUPERSEDED, message=why, tokens=facts.run.tokens
        )
    now, catalog = facts.agent.now, facts.agent.catalogs.get(run.candidate.catalog)
    result = EndedRun(run=run, verdict=verdict, at=now, report_digest=facts.run.report_digest)
    costs = [cost for cost in (state.cost, verdict.cost) if cost is not None]
    state = _successor(
        state,
        run=None,
        retry_at=None,
        tokens=min(state.tokens + (verdict.tokens or 0), _MOST_TOKENS),
        cost=round(sum(costs), 9) if costs else None,
    )
    if verdict.phase == Phase.SUPERSEDED:
        return state.replace(last=result)
    errors, retries = state.errors + 1, catalog.policy.max_error_retries if catalog else 0
    if verdict.phase == Phase.ERROR and verdict.retryable and errors <= retries:
        return state.replace(last=result, errors=errors, retry_at=now + retry_delay(errors))
    failure = failed_set(run, facts.run.cases, now, verdict.reason) if verdict.phase == Phase.FAILED else None
    final = {"results": [*state.results, result], "last": None, "errors": 0, "failure": failure}
    return state.replace(**final)
