"""EvalRun: one attempt. It is a view for people; the operator trusts only the run named in a record."""

from typing import Literal

from pydantic import Field

from tiergate.api.base import Message, Model, Time, cel
from tiergate.api.catalog import Placement, Rule
from tiergate.api.meta import Resource
from tiergate.api.parts.extra_asks import ExtraAsks
from tiergate.api.parts.verdict import Phase, Verdict

Purpose = Literal["Change", "Reverify", "Trial"]


class EvalSetRef(Model):
    """The EvalSet that a run uses, as it was at the launch."""

    name: str = Field(description="The EvalSet's name.")
    generation: int = Field(description="Its generation when the run was launched.")
    digest: str = Field(description="The digest of its content then.")
    version: str | None = Field(None, description="Its spec.version then.")
    rule: Rule = Field(description="Its pass rule.")
    cases: int | None = Field(None, description="How many cases it had. Unknown for a harness.")
    min_samples: int | None = Field(None, description="For a harness: policy.minCases then.")
    min_pass_rate: float | None = Field(
        None, description="policy.minPassRate then, if it was above the EvalSet's own."
    )
    scoring: int | None = Field(
        None, description="The version of the scoring rules that last corrected one of its checks."
    )


class TrialRef(Model):
    """The trial that a run is a part of."""

    name: str = Field(description="The TierTrial's name.")
    candidates: int = Field(ge=1, description="How many candidates share the trial's error rate.")
    seed: str = Field(description="The random value that orders the cases for all of them.")


class Run(Model):
    """The frozen inputs of one run."""

    name: str = Field(description="The EvalRun's name.")
    id: str = Field(description="A random value that ties the Job and its report to this run.")
    agent: str = Field(description="The AgentTier's name.")
    sequence: int = Field(description="The number of the record that launched it.")
    purpose: Purpose = Field(
        description="Whether it gates a change, checks the applied placement again, or only tries a model."
    )
    applied: Placement = Field(description="What was in service at the launch.")
    candidate: Placement = Field(description="What is evaluated.")
    baseline: Placement | None = Field(None, description="What it is compared with, if the rule compares.")
    judge: Placement | None = Field(None, description="What judges llm_judge checks.")
    eval_set: EvalSetRef = Field(description="The EvalSet, as it was frozen.")
    attempt: str = Field(
        description="A digest of the inputs and the plumbing; errors are counted against it."
    )
    rerun: str = Field("", description="The digest of the tiergate.dev/rerun value at the launch.")
    attempt_number: int | None = Field(
        None,
        description="Which attempt of this model it is, over all contents, in 30 days and since its last "
        "pass. Unset for the first. Later ones are judged more strictly.",
    )
    extra_asks: ExtraAsks | None = Field(
        None, description="Under AllPass: how much more often it asks the cases that this model has failed."
    )
    whole_set: bool | None = Field(
        None, description="Whether it may not pass early, since an earlier set's cases must all be answered."
    )
    trial: TrialRef | None = Field(None, description="The trial that launched it, in place of a record.")


class EvalRunSpec(Run):
    """An EvalRun's spec: the run, which never changes."""

    model_config = cel(("self == oldSelf", "an EvalRun's spec is immutable"))


class Progress(Model):
    """How many cases a run has answered."""

    done: int = Field(description="Cases answered so far, those of the baseline included.")
    total: int = Field(description="Cases to ask.")


class EvalRunStatus(Model):
    """A run's progress and verdict."""

    phase: Phase = Field(Phase.PENDING, description="Where the run stands.")
    message: Message = Field("", description="What it waits for, or how it ended.")
    job: str | None = Field(None, description="The Job's name in the runs namespace.")
    started_at: Time | None = Field(None, description="When the operator set out to create the Job.")
    finished_at: Time | None = Field(None, description="When the verdict was recorded.")
    progress: Progress | None = Field(None, description="How far the runner has come.")
    verdict: Verdict | None = Field(None, description="The verdict, with scores and cost.")
    report: str | None = Field(None, description="The ConfigMap that holds the report.")


class EvalRun(Resource):
    """One attempt at an eval, written by the operator. One that is made by hand has no effect."""

    spec: EvalRunSpec = Field(description="The frozen inputs.")
    status: EvalRunStatus = Field(default_factory=EvalRunStatus, description="Progress and verdict.")
