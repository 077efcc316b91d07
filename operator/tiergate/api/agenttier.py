"""AgentTier: the wanted tier of one agent."""

from pydantic import Field

from tiergate.api.base import Model, ObjectName, ShortText, TierName, Time, cel, digest_of
from tiergate.api.meta import Resource, Status
from tiergate.api.names import RERUN_ANNOTATION
from tiergate.api.verdict import Phase, Score


class AgentTierSpec(Model):
    tier: TierName = Field(description="The wanted tier. A move up is immediate; a move down needs a pass.")
    catalog: ObjectName = Field("default", description="The TierCatalog that defines the tier.")
    eval_set: ObjectName | None = Field(
        None, description="The EvalSet in this namespace that gates changes. Default: this object's name."
    )
    eval_set_version: ShortText | None = Field(
        None,
        description="Wait until the EvalSet's spec.version is this, so that one commit can change both.",
    )


class AppliedStatus(Model):
    tier: str = Field(description="The tier in service.")
    model: str = Field(description="Its model.")
    catalog: str = Field(description="The TierCatalog that it came from.")
    since: Time = Field(description="When it was applied.")


class HoldStatus(Model):
    reason: str = Field(description="Why the wanted placement is not applied.")
    since: Time = Field(description="Since when this reason holds for this generation.")
    run: str | None = Field(None, description="The EvalRun whose verdict holds it, if one does.")


class RunStatus(Model):
    name: str = Field(description="The EvalRun's name.")
    phase: Phase = Field(description="Where it stands.")
    candidate: Score | None = Field(None, description="The candidate's score.")
    baseline: Score | None = Field(None, description="The baseline's score.")


class AgentTierStatus(Status):
    sequence: int | None = Field(None, description="The number of the TierDecision that this status shows.")
    applied: AppliedStatus | None = Field(None, description="What is in service.")
    hold: HoldStatus | None = Field(None, description="Set while the wanted placement is not applied.")
    last_run: RunStatus | None = Field(None, description="The run in flight, or else the last one.")


class AgentTier(Resource):
    """The model tier that one agent should run on. The result is published as the ConfigMap <name>-model."""

    model_config = cel(
        ("size(self.metadata.name) <= 63", "the name is used as a label, so at most 63 characters")
    )

    spec: AgentTierSpec = Field(description="What the team wants.")
    status: AgentTierStatus = Field(
        default_factory=AgentTierStatus, description="What is in service, and why."
    )

    @property
    def eval_set_name(self) -> str:
        return self.spec.eval_set or self.metadata.name

    @property
    def holding_run(self) -> str | None:
        """The EvalRun whose verdict holds the wanted placement. It need not be the newest."""
        return self.status.hold.run if self.status.hold else None

    @property
    def rerun(self) -> str:
        """A digest, since the annotation may be long and each record repeats it."""
        value = self.metadata.annotations.get(RERUN_ANNOTATION)
        return digest_of(value) if value else ""
