"""A plan as typed data: what `plan -o json` prints."""

from typing import Literal

from pydantic import Field

from tiergate.api.catalog import Placement
from tiergate.api.evalrun import EvalSetRef, Purpose
from tiergate.api.output import OutputModel
from tiergate.api.parts.watch import CanaryStep
from tiergate.api.tierdecision import Action

Outcome = Literal["Held", "Gated", "Reverified", "Immediate", "NoChange"]


class TierAndModel(OutputModel):
    """A placement, in short."""

    tier: str
    model: str

    def __str__(self) -> str:
        return f"{self.tier} ({self.model})"


class PlannedMove(OutputModel):
    """A change of placement that would be applied at once."""

    action: Action
    replaced: TierAndModel | None = Field(alias="from")
    to: TierAndModel
    message: str


class PlannedHold(OutputModel):
    """Why the wanted placement would be neither applied nor evaluated."""

    reason: str
    message: str


class PlannedRun(OutputModel):
    """The run that would start or go on. The calls of a harness are unknown."""

    purpose: Purpose
    in_flight: bool
    candidate: TierAndModel
    baseline: TierAndModel | None
    eval_set: EvalSetRef
    calls: int | None = 0
    max_calls: int | None = 0
    baseline_reused: bool = False


class PlannedCanary(OutputModel):
    """The steps that a model takes once it has passed. `weight` is its share now, if it has passed."""

    candidate: TierAndModel
    steps: list[CanaryStep]
    weight: int | None


class AgentPlan(OutputModel):
    """What would become of one agent. `changed` is false if it would go the same way without the edit."""

    namespace: str
    name: str
    changed: bool = False
    outcome: Outcome
    wanted: str | None
    in_service: TierAndModel | None
    moves: list[PlannedMove]
    republished: list[str]
    held: PlannedHold | None
    run: PlannedRun | None
    superseded: str | None
    unverified: str | None
    canary: PlannedCanary | None = None
    canary_stopped: str | None = None  # Why a canary that is under way would lose its traffic.
    known_failure: bool = False  # A move would apply a model that this agent has failed.
    stale: bool = False  # The manifests outdate the pass of the model that stays in service.

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class CaseChanges(OutputModel):
    """The ids of the cases that change. One that only gets another id is counted as renamed."""

    added: list[str]
    removed: list[str]
    altered: list[str]
    renamed: int


class EasedCases(OutputModel):
    """Cases that a model failed for an agent, and that are now removed or altered."""

    agent: str
    model: str
    cases: list[str]


class EvalSetEdit(OutputModel):
    """How an EvalSet changes for the agents that use it."""

    namespace: str
    name: str
    replaces: str | None  # The EvalSet that these agents used before, if it is another.
    agents: list[str]
    cases: CaseChanges
    fields: list[str]
    quoted: list[str]  # Cases whose input is now in the prompt.
    eased: list[EasedCases]
    looser: list[str]
    weakenings: list[str]  # What the operator would say of it.
    digest: str
    approved: bool  # For each of its agents, by policy.approvals.
    weakened: bool


class CatalogEdit(OutputModel):
    """An edited catalog: how many agents use it, and which of them the edit changes."""

    name: str
    agents: int
    touched: list[str]


class Remap(OutputModel):
    """A tier that gets another model, endpoint or parameters."""

    replaced: Placement = Field(alias="from")
    to: Placement


class Loosening(OutputModel):
    """One way in which an edit of a catalog loosens the gate."""

    catalog: str
    change: str


class AgentCost(OutputModel):
    """One agent's monthly cost, now and on the model that the manifests lead to."""

    namespace: str
    name: str
    model: str
    currency: str | None
    upper_bound: bool
    now: float | None
    after: float | None
    needs_pass: bool
    same_tokens_assumed: bool
    why_unknown: str | None


class MonthlyCost(OutputModel):
    """The agents whose bill changes. `change` adds up those that are known, and `unknown` counts the rest."""

    agents: list[AgentCost]
    currency: str | None
    change: float | None
    unknown: int
    notes: list[str]


class Findings(OutputModel):
    """For each word of --fail-on, the objects for which the manifests themselves cause it."""

    hold: list[str]
    stale: list[str]
    weakened: list[str]
    loosened: list[str]


class Plan(OutputModel):
    """All that applying the manifests would do."""

    agents: list[AgentPlan]
    eval_sets: list[EvalSetEdit]
    catalogs: list[CatalogEdit]
    remaps: list[Remap]
    loosenings: list[Loosening]
    monthly_cost: MonthlyCost | None
    calls: int
    max_calls: int
    findings: Findings
    warnings: list[str]
