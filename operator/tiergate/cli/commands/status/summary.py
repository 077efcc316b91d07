"""An agent's status as typed data: what `status -o json` prints."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from tiergate.api.agenttier import (
    AgentTier,
    AppliedStatus,
    BlockStatus,
    CanaryStatus,
    FailoverStatus,
    HoldStatus,
    RetirementStatus,
    RunStatus,
)
from tiergate.api.conditions import ConditionType
from tiergate.api.evalrun import EvalRun, EvalRunStatus, Progress, Purpose
from tiergate.api.meta import Condition
from tiergate.api.output import OutputModel
from tiergate.api.reasons import Reason
from tiergate.api.tiertrial import STALE
from tiergate.cli.live.trial_results import Tried

AgentState = Literal["Ready", "Evaluating", "Canary", "Waiting", "Held", "Unobserved"]


class Wanted(OutputModel):
    """What the AgentTier's spec asks for."""

    tier: str
    catalog: str
    eval_set: str


class Successor(OutputModel):
    """How an agent on a retiring model did on another one, in its newest trial of it."""

    name: str
    model: str
    phase: str
    stale: bool
    trial: str


class AgentSummary(OutputModel):
    """One row of the list of agents."""

    namespace: str
    name: str
    state: AgentState
    reason: str
    message: str
    wanted: Wanted
    applied: AppliedStatus | None
    hold: HoldStatus | None
    verified: Condition | None
    last_run: RunStatus | None
    progress: Progress | None
    canary: CanaryStatus | None
    concerns: list[Condition]  # About the model in service, beside Verified.
    blocked: list[BlockStatus]
    failover: FailoverStatus | None
    retirement: RetirementStatus | None
    successors: list[Successor] | None  # Only with a retirement, and if trials can be read.

    @property
    def models(self) -> list[str]:
        """A canary, the applied one, and the one that a failover publishes in its place."""
        return [each.model for each in (self.canary, self.applied, self.failover) if each and each.model]


class RunSummary(EvalRunStatus):
    """An EvalRun's status, with its name and the change that it gates."""

    name: str
    purpose: Purpose
    from_tier: str = Field(alias="from")
    to: str
    model: str


class AgentDetails(AgentSummary):
    """One agent with its conditions, and its runs, newest first."""

    conditions: list[Condition]
    runs: list[RunSummary]
    warnings: list[str]


class Fleet(OutputModel):
    """The agents that were asked for."""

    items: list[AgentSummary]
    warnings: list[str]


def _state(agent: AgentTier) -> tuple[AgentState, str, str]:
    status = agent.status
    ready = status.condition("Ready")
    if ready is None or status.observed_generation != agent.metadata.generation:
        return "Unobserved", "", "The operator has not seen this spec yet. If that lasts, check that it runs."
    state: AgentState
    if ready.status == "True":
        state = "Ready"
    elif ready.reason == Reason.CANARY_RUNNING:
        state = "Canary"
    elif status.is_true("Stalled"):
        state = "Held"
    else:
        state = "Evaluating" if ready.reason in (Reason.EVAL_PENDING, Reason.EVAL_RUNNING) else "Waiting"
    return state, ready.reason, ready.message


def summary(agent: AgentTier, run: EvalRun | None, tried: Mapping[str, Tried] | None) -> AgentSummary:
    """`run` is the one that the status names as the last."""
    status = agent.status
    state, reason, message = _state(agent)
    return AgentSummary(
        namespace=agent.metadata.namespace,
        name=agent.metadata.name,
        state=state,
        reason=reason,
        message=message,
        wanted=Wanted(tier=agent.spec.tier, catalog=agent.spec.catalog, eval_set=agent.eval_set_name),
        applied=status.applied,
        hold=status.hold if state != "Unobserved" else None,
        verified=status.condition("Verified"),
        last_run=status.last_run,
        progress=run.status.progress if run and run.status.phase.is_live else None,
        concerns=[each for each in status.conditions if _is_concern(each)],
        canary=status.canary,
        blocked=status.blocked,
        failover=status.failover,
        retirement=status.retirement,
        successors=_successors(status.retirement, tried) if status.retirement and tried is not None else None,
    )


def _is_concern(condition: Condition) -> bool:
    if condition.type == ConditionType.WATCHED:
        return condition.reason in (Reason.WATCH_PENDING, Reason.WATCH_BREACHED, Reason.WATCH_ERROR)
    return (condition.type, condition.status) in (
        (ConditionType.REACHABLE, "False"),
        (ConditionType.WEAKENED, "True"),
    )


def _successors(retirement: RetirementStatus, tried: Mapping[str, Tried]) -> list[Successor]:
    return [
        Successor(
            name=candidate.name,
            model=candidate.placement.model,
            phase=candidate.phase,
            stale=trial.status.is_true(STALE),
            trial=trial.metadata.name,
        )
        for trial, candidate in tried.values()
        if candidate.placement.model != retirement.model
    ]


def details(
    agent: AgentTier, runs: list[EvalRun], tried: Mapping[str, Tried] | None, warnings: list[str]
) -> AgentDetails:
    last = agent.status.last_run
    current = next((run for run in runs if last and run.metadata.name == last.name), None)
    return AgentDetails(
        **dict(summary(agent, current, tried)),
        warnings=warnings,
        conditions=agent.status.conditions,
        runs=[_run_summary(run) for run in sorted(runs, key=lambda run: -run.spec.sequence)],
    )


def _run_summary(run: EvalRun) -> RunSummary:
    spec = run.spec
    return RunSummary(
        name=run.metadata.name,
        purpose=spec.purpose,
        from_tier=spec.applied.tier,
        to=spec.candidate.tier,
        model=spec.candidate.model,
        **dict(run.status),
    )
