"""AgentTier: the wanted tier of one agent."""

import re
from collections.abc import Iterable

from pydantic import Field

from tiergate.api.base import Model, ObjectName, ShortText, TierName, Time, cel, digest_of
from tiergate.api.fields import optional_list
from tiergate.api.meta import Resource, Status
from tiergate.api.names import (
    PROMOTE_ANNOTATION,
    RERUN_ANNOTATION,
    ROLLBACK_ANNOTATION,
    UNBLOCK_ANNOTATION,
    record_name,
)
from tiergate.api.parts.record_parts import short_digest
from tiergate.api.parts.verdict import Phase, Score

_NONCE = re.compile(r" \[[-:.0-9A-Za-z]{1,40}\]\Z")


def rollback_value(reason: str, nonce: str) -> str:
    """A value for the annotation tiergate.dev/rollback."""
    return f"{reason} [{nonce}]"


def unblock_value(records: Iterable[str], nonce: str) -> str:
    """A value for the annotation tiergate.dev/unblock, from the names of the records that blocked."""
    return f"{','.join(records)} [{nonce}]"


class AgentTierSpec(Model):
    """What a team wants for one agent."""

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
    """The agent's placement."""

    tier: str = Field(description="The tier in service.")
    model: str = Field(description="Its model.")
    catalog: str = Field(description="The TierCatalog that it came from.")
    since: Time = Field(description="When it was applied.")


class HoldStatus(Model):
    """Why the wanted placement is not the applied one."""

    reason: str = Field(description="Why the wanted placement is not applied.")
    since: Time = Field(description="Since when this reason holds for this generation.")
    run: str | None = Field(None, description="The EvalRun whose verdict holds it, if one does.")


class RunStatus(Model):
    """One run, in brief."""

    name: str = Field(description="The EvalRun's name.")
    phase: Phase = Field(description="Where it stands.")
    candidate: Score | None = Field(None, description="The candidate's score.")
    baseline: Score | None = Field(None, description="The baseline's score.")
    tier: str | None = Field(None, description="The candidate's tier.")
    model: str | None = Field(None, description="The candidate's model.")


class BlockStatus(Model):
    """A model that the agent was rolled back from."""

    model: str = Field(description="The model.")
    by: str = Field(description="Request or Watch.")
    reason: str = Field(description="Why it was rolled back.")
    since: Time = Field(description="When.")
    record: str = Field(description="The TierDecision that blocked it, which tiergate.dev/unblock must name.")


class FailoverStatus(Model):
    """The Failover that covers the applied placement."""

    name: str = Field(description="Its name.")
    endpoint: str = Field(description="The endpoint that it avoids.")
    until: Time = Field(description="When it ends.")
    tier: str | None = Field(None, description="The tier or standby that is published. Unset if none can be.")
    model: str | None = Field(None, description="Its model.")


class CanaryStatus(Model):
    """The model that has passed, and has a share of the agent's alias."""

    tier: str = Field(description="Its tier.")
    model: str = Field(description="The model.")
    weight: int = Field(description="Its percentage of the conversations.")
    step: int = Field(description="The step of policy.canary, counted from 1.")
    steps: int = Field(description="How many steps there are.")
    since: Time = Field(description="When it got this weight.")
    run: str = Field(description="The EvalRun that it passed, which tiergate.dev/promote must name.")


class RetirementStatus(Model):
    """The retirement of the applied model."""

    model: str = Field(description="The model.")
    at: Time = Field(description="When its provider stops serving it.")


class AgentTierStatus(Status):
    """A view of the agent's newest record."""

    sequence: int | None = Field(None, description="The number of the TierDecision that this status shows.")
    alias_sequence: int | None = Field(
        None,
        description="The number of the newest TierDecision that the agent's alias is known to follow, on "
        "every replica of the LiteLLM proxy. Unset if it has no alias, or the chart names no Deployment.",
    )
    applied: AppliedStatus | None = Field(None, description="What is in service.")
    hold: HoldStatus | None = Field(None, description="Set while the wanted placement is not applied.")
    last_run: RunStatus | None = Field(None, description="The run in flight, or else the last one.")
    canary: CanaryStatus | None = Field(None, description="Set while a canary has a share of the traffic.")
    blocked: list[BlockStatus] = optional_list(
        "Models that this agent is not given until they are unblocked."
    )
    failover: FailoverStatus | None = Field(None, description="Set while a Failover covers the agent.")
    retirement: RetirementStatus | None = Field(
        None, description="Set if the applied model is being retired."
    )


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

    @property
    def rollback(self) -> str:
        """A digest of the request. A record's `rollbacks` has it once it is carried out or refused."""
        return self._request(ROLLBACK_ANNOTATION)

    @property
    def rollback_reason(self) -> str:
        return self._without_nonce(ROLLBACK_ANNOTATION) or "no reason was given"

    @property
    def unblock(self) -> str:
        return self._request(UNBLOCK_ANNOTATION)

    def unblocks(self, sequence: int) -> bool:
        """Whether the annotation names that record."""
        named = self._without_nonce(UNBLOCK_ANNOTATION).replace(",", " ").split()
        return record_name(self.metadata.name, sequence) in named

    def promotes(self, run: str) -> bool:
        """Whether the annotation names that EvalRun, so that one left in Git promotes no later canary."""
        return self._without_nonce(PROMOTE_ANNOTATION) == run

    def _request(self, annotation: str) -> str:
        value = self.metadata.annotations.get(annotation)
        return short_digest(value) if value else ""

    def _without_nonce(self, annotation: str) -> str:
        return _NONCE.sub("", self.metadata.annotations.get(annotation, "")).strip()
