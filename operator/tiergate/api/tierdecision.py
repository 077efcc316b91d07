"""TierDecision: one immutable audit record. An agent's newest record is its state."""

from enum import StrEnum
from typing import Literal

from pydantic import Field

from tiergate.api.base import Message, Model, Time, cel
from tiergate.api.catalog import Placement
from tiergate.api.evalrun import Purpose, Run
from tiergate.api.fields import optional_list
from tiergate.api.meta import Resource
from tiergate.api.parts.record_parts import (
    Block,
    Cause,
    Diversion,
    FailedSet,
    Launch,
    ModelRef,
    SpentAttempt,
    Stale,
    Weakened,
)
from tiergate.api.parts.verdict import Phase, Verdict
from tiergate.api.published import Served

REFUSALS_KEPT = 64
BLOCKS_KEPT = 64
FAILED_SETS_KEPT = 64
PASSES_KEPT = 32
ROLLBACKS_KEPT = 16
SPENT_ATTEMPTS_KEPT = 64
TRIALS_NOTED = 128


class Action(StrEnum):
    """What a record is about."""

    ADMITTED = "Admitted"
    UPGRADED = "Upgraded"
    DOWNGRADED = "Downgraded"
    REMAPPED = "Remapped"
    ROLLED_BACK = "RolledBack"
    REHOMED = "Rehomed"
    CATALOG_CHANGED = "CatalogChanged"
    REVERTED = "Reverted"
    EVAL_STARTED = "EvalStarted"
    EVAL_ENDED = "EvalEnded"
    RERUN_REFUSED = "RerunRefused"
    DELETED = "Deleted"
    RECREATED = "Recreated"
    ROLLBACK_REFUSED = "RollbackRefused"
    UNBLOCKED = "Unblocked"
    FAILOVER_STARTED = "FailoverStarted"
    FAILOVER_ENDED = "FailoverEnded"
    ENDPOINT_CHANGED = "EndpointChanged"
    EVIDENCE_STALE = "EvidenceStale"
    EVIDENCE_CURRENT = "EvidenceCurrent"
    TRIAL_FAILED = "TrialFailed"
    CANARY_STARTED = "CanaryStarted"
    CANARY_LOADED = "CanaryLoaded"
    CANARY_STEPPED = "CanaryStepped"
    CANARY_PAUSED = "CanaryPaused"
    CANARY_ENDED = "CanaryEnded"

    @property
    def changes_placement(self) -> bool:
        return self in _MOVES

    @property
    def reroutes(self) -> bool:
        """Whether it changes where requests go, and leaves the placement as it is."""
        return self in (Action.FAILOVER_STARTED, Action.FAILOVER_ENDED, Action.ENDPOINT_CHANGED)

    @property
    def is_of_a_canary(self) -> bool:
        """A canary's promotion and rollback are not: they are recorded as those of any model."""
        return self.startswith("Canary")

    @property
    def changes_service(self) -> bool:
        return self.changes_placement or self.reroutes or self.is_of_a_canary


_MOVES = {
    Action.ADMITTED,
    Action.UPGRADED,
    Action.DOWNGRADED,
    Action.REMAPPED,
    Action.ROLLED_BACK,
    Action.REHOMED,
    Action.CATALOG_CHANGED,
    Action.REVERTED,
}


class EndedRun(Model):
    """A run with its verdict."""

    run: Run = Field(description="The run.")
    verdict: Verdict = Field(description="How it ended.")
    at: Time = Field(description="When the verdict was recorded.")
    report_digest: str | None = Field(
        None, description="The digest of the report in the ConfigMap <run>-report."
    )
    input_digest: str | None = Field(None, description="The digest of the run's frozen input.")
    weakened: Weakened | None = Field(None, description="Set if it passed on a weakened EvalSet.")


class SecondRun(Model):
    """The one chance of a model in service to show that its failure was a fluke."""

    sequence: int = Field(description="The number of the record from which on a launched run is that chance.")
    until: Time = Field(description="When the failure stands, if no run has passed by then.")


class Pass(Model):
    """That a model passed one EvalSet content."""

    model: str = Field(description="The model's name.")
    candidate: str = Field(description="The digest of its endpoint name, model and parameters.")
    digest: str = Field(description="The digest of the EvalSet's content.")
    scoring: int | None = Field(None, description="That run's evalSet.scoring.")
    run: str = Field(description="The EvalRun.")
    at: Time = Field(description="When the verdict was recorded.")


class Applied(Model):
    """The agent's placement, and the grounds for it."""

    placement: Placement = Field(description="What is in service.")
    since: Time = Field(description="When it was applied.")
    basis: Literal["NotGated", "Pass", "Exemption"] = Field(description="What allowed it.")
    exemption: str | None = Field(None, description="The reason of the exemption that allowed it.")
    evidence: EndedRun | None = Field(
        None, description="The newest verdict on this placement while in service."
    )
    base_url: str = Field(description="The endpoint's URL. Each change of it is a record.")
    api: str = Field(description="The endpoint's protocol.")
    gated: bool | None = Field(None, description="Whether a gated change applied it, so that it is watched.")
    known_failure: Message | None = Field(
        None, description="How the agent had failed this model, if it was applied in spite of that."
    )
    second_run: SecondRun | None = Field(None, description="Set while a failure waits to be confirmed.")

    @property
    def own_pass(self) -> Pass | None:
        """Its evidence, if that is a pass."""
        if self.evidence is None or self.evidence.verdict.phase != Phase.PASSED:
            return None
        run = self.evidence.run
        return Pass(
            model=run.candidate.model,
            candidate=run.candidate.fingerprint,
            digest=run.eval_set.digest,
            scoring=run.eval_set.scoring,
            run=run.name,
            at=self.evidence.at,
        )

    @property
    def is_unproven(self) -> bool:
        """It rests on an exemption alone."""
        return self.basis == "Exemption" and self.own_pass is None


class Canary(Model):
    """A model that has passed, and gets a share of the agent's alias before it is applied."""

    evidence: EndedRun = Field(description="Its pass. The run's candidate is the canary.")
    step: int = Field(ge=1, description="The step of policy.canary, counted from 1.")
    weight: int = Field(ge=0, le=99, description="Its percentage of the conversations. 0 while it is paused.")
    since: Time = Field(description="When it got this weight.")
    started_at: Time | None = Field(None, description="When it last went from no share to one.")
    loaded_at: Time | None = Field(
        None, description="When every replica of the proxy had this weight. The step's time counts from then."
    )
    loaded_in: int | None = Field(None, description="The number of the record that says so.")
    wish: Cause | None = Field(None, description="The edit that asked for the model.")

    @property
    def placement(self) -> Placement:
        return self.evidence.run.candidate


class FinalVerdict(Model):
    """The verdict that binds one candidate on one EvalSet content."""

    candidate: str = Field(description="The digest of the candidate's endpoint name, model and parameters.")
    digest: str = Field(description="The digest of the EvalSet's content.")
    attempts: int = Field(description="How many runs of this pair ended as Failed or Inconclusive.")
    phase: Phase = Field(description="The newest verdict on the pair. Passed lifts the refusal.")
    message: Message = Field(description="Its cause.")
    run: str = Field(description="The EvalRun that gave it.")
    of: ModelRef | None = Field(None, description="The candidate's model.")
    outdated: bool | None = Field(
        None, description="The model has had a later verdict, other than Failed, on other content."
    )
    weakened: Message | None = Field(None, description="Why a pass did not count: the set was weakened.")
    unjudged_by: str | None = Field(
        None, description="If it lacked a fit judge: a digest of the one that it had. Another gets a new run."
    )


class Errors(Model):
    """The runs in a row that ended without a verdict."""

    purpose: Purpose = Field(description="What the runs were for.")
    attempt: str = Field(description="The digest of the inputs that the errors belong to.")
    count: int = Field(description="How many runs in a row ended as Error.")
    reason: str = Field(description="The last one's cause, as one word.")
    message: Message = Field(description="The last one's cause, for people.")
    retry_at: Time | None = Field(None, description="When the next run is due. Unset when none will follow.")
    candidate_answered: bool | None = Field(
        None, description="Whether the candidate answered every case of the last one."
    )


class TierDecisionSpec(Model):
    """What happened, followed by all the state that the next decision needs."""

    model_config = cel(("self == oldSelf", "a TierDecision is immutable"))

    format: Literal[1] = Field(1, description="The version of this record's format.")
    agent: str = Field(description="The AgentTier's name.")
    sequence: int = Field(ge=1, description="The record's number. The highest is the agent's state.")
    at: Time = Field(description="When it was decided.")
    action: Action = Field(description="What happened.")
    message: Message = Field(description="What happened and why, for people.")
    agent_uid: str | None = Field(None, description="The AgentTier's uid then.")
    agent_generation: int | None = Field(None, description="The AgentTier's generation then.")
    wanted_tier: str | None = Field(None, description="The AgentTier's spec.tier then.")
    requested_by: str | None = Field(None, description="The field manager that had written spec.tier.")
    replaced: Placement | None = Field(
        None, description="The placement that this record took out of service."
    )
    result: EndedRun | None = Field(None, description="The run that this record ends.")
    cause: Cause | None = Field(None, description="The object whose edit caused this record, if one did.")

    applied: Applied = Field(description="What is in service, and on what grounds.")
    canary: Canary | None = Field(None, description="Set from a pass until policy.canary's last step ends.")
    before_remap: Applied | None = Field(None, description="What a rollback of the last remap returns to.")
    run: Run | None = Field(None, description="The run in flight. No other run may have a Job.")
    run_overtaken: bool | None = Field(
        None, description="The placement changed while that run was judged, so only a refusal of it counts."
    )
    refusals: list[FinalVerdict] = Field(
        default_factory=list, max_length=REFUSALS_KEPT, description="Final verdicts that bind, oldest first."
    )
    errors: list[Errors] = Field(
        default_factory=list, max_length=2, description="Runs that ended without a verdict, by purpose."
    )
    rerun: str = Field("", description="The digest of the last tiergate.dev/rerun value that was used up.")
    passes: list[Pass] = optional_list(
        "The passes of models that have left service, for a step back up to one.", max_length=PASSES_KEPT
    )
    before_downgrade: Placement | None = Field(
        None, description="What a rollback of the last downgrade returns to."
    )
    blocks: list[Block] = optional_list("Models that are not applied, oldest first.", max_length=BLOCKS_KEPT)
    rollbacks: list[str] = optional_list(
        "Digests of the newest tiergate.dev/rollback values that were used up.", max_length=ROLLBACKS_KEPT
    )
    failover: Diversion | None = Field(None, description="Set while a Failover covers the applied placement.")
    failover_ended_at: Time | None = Field(None, description="When one last ended on this placement.")
    rerouted_in: int | None = Field(
        None, description="The number of the last record that changed where this placement's requests go."
    )
    stale: Stale | None = Field(None, description="Set while the applied placement's pass is not current.")
    failed_sets: list[FailedSet] = optional_list(
        "The sets that models did not pass, oldest first. Later sets are compared with them.",
        max_length=FAILED_SETS_KEPT,
    )
    spent_attempts: list[SpentAttempt] | None = Field(
        None,
        max_length=SPENT_ATTEMPTS_KEPT,
        description="The attempts that count against models, on any content. If unset, its refusals do.",
    )
    trials_noted: list[str] = optional_list(
        "The ids of the failed trial runs that were added to failedSets.", max_length=TRIALS_NOTED
    )
    last_launch: Launch | None = Field(None, description="The newest run since the placement changed.")

    @property
    def served(self) -> Served:
        """The applied placement with its canary's share, or what stands in for it under a Failover."""
        if self.failover:
            return Served(self.failover.placement or self.applied.placement)
        if self.canary and self.canary.weight:
            return Served(self.applied.placement, self.canary.placement, self.canary.weight)
        return Served(self.applied.placement)

    @property
    def new_block(self) -> Block | None:
        """The block that this record sets, if it is a rollback from a model."""
        return next((block for block in self.blocks if block.sequence == self.sequence), None)


class TierDecision(Resource):
    """One immutable audit record, written by the operator. An agent's newest record is its state."""

    spec: TierDecisionSpec = Field(description="What was decided, and all the state that must last.")
