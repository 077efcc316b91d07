"""TierDecision: one immutable audit record. An agent's newest record is its state."""

from enum import StrEnum
from typing import Literal

from pydantic import Field

from tiergate.api.base import Message, Model, Time, cel
from tiergate.api.catalog import Placement
from tiergate.api.evalrun import Purpose, Run
from tiergate.api.meta import Resource
from tiergate.api.verdict import Phase, Verdict

REFUSALS_KEPT = 64


class Action(StrEnum):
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

    @property
    def changes_placement(self) -> bool:
        return self not in _BOOKKEEPING


_BOOKKEEPING = {
    Action.EVAL_STARTED,
    Action.EVAL_ENDED,
    Action.RERUN_REFUSED,
    Action.DELETED,
    Action.RECREATED,
}


class EndedRun(Model):
    run: Run = Field(description="The run.")
    verdict: Verdict = Field(description="How it ended.")
    at: Time = Field(description="When the verdict was recorded.")
    report_digest: str | None = Field(
        None, description="The digest of the report in the ConfigMap <run>-report."
    )


class Applied(Model):
    placement: Placement = Field(description="What is in service.")
    since: Time = Field(description="When it was applied.")
    basis: Literal["NotGated", "Pass", "Exemption"] = Field(description="What allowed it.")
    exemption: str | None = Field(None, description="The reason of the exemption that allowed it.")
    evidence: EndedRun | None = Field(
        None, description="The newest verdict on this placement while in service."
    )
    base_url: str = Field(
        description="The endpoint's URL then; used only once the catalog lacks the endpoint."
    )
    api: str = Field(description="The endpoint's protocol then; used like baseUrl.")

    @property
    def is_unproven(self) -> bool:
        """It rests on an exemption alone."""
        return self.basis == "Exemption" and not (
            self.evidence and self.evidence.verdict.phase == Phase.PASSED
        )


class FinalVerdict(Model):
    candidate: str = Field(description="The digest of the candidate's endpoint name, model and parameters.")
    digest: str = Field(description="The digest of the EvalSet's content.")
    attempts: int = Field(description="How many runs of this pair ended as Failed or Inconclusive.")
    phase: Phase = Field(description="The newest verdict on the pair. Passed lifts the refusal.")
    message: Message = Field(description="Its cause.")
    run: str = Field(description="The EvalRun that gave it.")


class Errors(Model):
    purpose: Purpose = Field(description="What the runs were for.")
    attempt: str = Field(description="The digest of the inputs that the errors belong to.")
    count: int = Field(description="How many runs in a row ended as Error.")
    reason: str = Field(description="The last one's cause, as one word.")
    message: Message = Field(description="The last one's cause, for people.")
    retry_at: Time | None = Field(None, description="When the next run is due. Unset when none will follow.")


class TierDecisionSpec(Model):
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

    applied: Applied = Field(description="What is in service, and on what grounds.")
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


class TierDecision(Resource):
    """One immutable audit record, written by the operator. An agent's newest record is its state."""

    spec: TierDecisionSpec = Field(description="What was decided, and all the state that must last.")
