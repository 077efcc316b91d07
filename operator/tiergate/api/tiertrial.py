"""TierTrial: finds the cheapest model on which an agent would pass. It applies and authorises nothing."""

from typing import Literal

from pydantic import Field

from tiergate.api.base import Message, Model, ObjectName, ShortText, TierName, Time, cel, keyed_by
from tiergate.api.catalog import Placement
from tiergate.api.evalrun import EvalSetRef
from tiergate.api.meta import Resource, Status
from tiergate.api.parts.verdict import Bounds, RequestProfile, Score

MAX_CANDIDATES = 32
STALE = "Stale"  # The type of the condition that says whether the result still describes the agent.

Search = Literal["Cheapest", "All"]
TrialPhase = Literal["Pending", "Running", "Finished"]
CandidatePhase = Literal["Pending", "Running", "Passed", "Failed", "Inconclusive", "Error", "NotTried"]


class TierTrialSpec(Model):
    """Whom to try, and on what."""

    model_config = cel(("self.agent == oldSelf.agent", "a trial's agent cannot change; create another trial"))

    agent: ObjectName = Field(description="An AgentTier in this namespace. Its EvalSet and catalog are used.")
    candidates: list[TierName] = Field(
        default_factory=list,
        max_length=MAX_CANDIDATES,
        description="Tiers or standbys. Default: every tier below the applied one.",
    )
    search: Search = Field(
        "Cheapest", description="Cheapest tries the cheapest first, until one passes. All tries each."
    )


class TrialSide(Model):
    """One model's measured results in a trial."""

    name: TierName = Field(description="The tier or standby.")
    placement: Placement = Field(description="What was asked.")
    score: Score | None = Field(None, description="Its counts, on the cases that the test looked at.")
    profile: RequestProfile | None = Field(
        None, description="Tokens and seconds for each request, and the cost of 1,000."
    )


class TrialCandidate(TrialSide):
    """One candidate's results, and how they compare with the baseline's."""

    phase: CandidatePhase = Field(description="Its verdict. NotTried: a cheaper one had passed.")
    reason: ShortText | None = Field(None, description="The verdict's cause, as one word.")
    message: Message = Field("", description="The verdict's cause, for people.")
    difference: Bounds | None = Field(None, description="Bounds on its pass rate minus the baseline's.")
    confidence: float | None = Field(None, description="The one-sided level of those bounds.")
    run: str | None = Field(None, description="Its EvalRun. The report is in the ConfigMap <run>-report.")
    report_digest: str | None = Field(None, description="The digest of that report.")


class TierTrialStatus(Status):
    """A trial's progress and results."""

    phase: TrialPhase = Field("Pending", description="How far it has come.")
    recommended: TierName | None = Field(None, description="The cheapest candidate that passed.")
    applied: Placement | None = Field(None, description="What was in service when it began.")
    eval_set: EvalSetRef | None = Field(None, description="The EvalSet that it runs.")
    baseline: TrialSide | None = Field(None, description="What the candidates are compared with.")
    candidates: list[TrialCandidate] = Field(
        default_factory=list,
        max_length=MAX_CANDIDATES,
        json_schema_extra=keyed_by("name"),
        description="The candidates, cheapest first.",
    )
    started_at: Time | None = Field(None, description="When it began.")
    finished_at: Time | None = Field(None, description="When its last run ended.")
    tokens: int | None = Field(None, description="Tokens that its ended runs used, lost ones included.")
    cost: float | None = Field(None, description="What they cost, where the tiers have a price.")


class TierTrial(Resource):
    """Tries cheaper models on an agent's EvalSet, and recommends one. It changes nothing in service."""

    model_config = cel(
        ("size(self.metadata.name) <= 63", "the name is used as a label, so at most 63 characters")
    )

    spec: TierTrialSpec = Field(description="The agent, and the models to try.")
    status: TierTrialStatus = Field(default_factory=TierTrialStatus, description="Progress and results.")

    @property
    def is_finished(self) -> bool:
        return self.status.phase == "Finished" and self.status.observed_generation == self.metadata.generation

    @property
    def is_fresh(self) -> bool:
        """It has finished, and the operator vouches that nothing has changed since."""
        stale = self.status.condition(STALE)
        return self.is_finished and stale is not None and stale.status == "False"
