"""How a run ended."""

from enum import StrEnum

from pydantic import Field

from tiergate.api.base import Message, Model, ShortText


class Phase(StrEnum):
    """Where a run stands."""

    PENDING = "Pending"
    RUNNING = "Running"
    PASSED = "Passed"
    FAILED = "Failed"
    INCONCLUSIVE = "Inconclusive"
    ERROR = "Error"
    SUPERSEDED = "Superseded"

    @property
    def is_live(self) -> bool:
        return self in (Phase.PENDING, Phase.RUNNING)

    @property
    def is_refusal(self) -> bool:
        return self in (Phase.FAILED, Phase.INCONCLUSIVE)


class Score(Model):
    """How many cases one model passed and failed."""

    passed: int = Field(description="Cases that passed.")
    failed: int = Field(0, description="Cases that failed. The rest had errors or were not asked.")
    total: int = Field(description="Cases in the set, or those that a sequential test looked at.")


class Bounds(Model):
    """A confidence interval."""

    lower: float = Field(description="The lower bound.")
    upper: float = Field(description="The upper bound.")


class RequestProfile(Model):
    """What one answer of a model takes. Whatever was not measured is unset."""

    p50_seconds: float | None = Field(None, description="The median time.")
    p95_seconds: float | None = Field(None, description="The time within which 95% of the answers came.")
    input_tokens: float | None = Field(None, description="The mean of the input tokens.")
    output_tokens: float | None = Field(None, description="The mean of the output tokens.")
    cached_tokens: float | None = Field(None, description="The mean of those input tokens that were cached.")
    cost_per_thousand: float | None = Field(None, description="What 1,000 cost, if the tier has a price.")
    cost_per_thousand_at_most: float | None = Field(
        None, description="In its place, where input was cached and the price has no cachedInput."
    )

    @property
    def highest_cost_per_thousand(self) -> float | None:
        return self.cost_per_thousand_at_most if self.cost_per_thousand is None else self.cost_per_thousand


class AgreementScore(Model):
    """How the candidate's answers stood against their references."""

    same: int = Field(description="Answers that were the same.")
    ties: int = Field(description="Other answers that the judge found as good.")
    wins: int = Field(description="Those that it found better, in both orders.")
    losses: int = Field(description="Those that it found worse, and those that lapsed or failed a check.")
    unjudged: int = Field(description="Differences that no fit judge weighed. A pass counts them as losses.")
    judge_skill: float | None = Field(
        None, description="On planted defects, from -2 to 1. Under 0.7 it is unfit."
    )
    allowed_loss: float | None = Field(
        None,
        description="The margin, times half of the skill if a judge decided.",
    )


class Verdict(Model):
    """How a run ended, with its scores and cost."""

    phase: Phase = Field(description="How the run ended.")
    reason: ShortText = Field(description="The cause, as one word that programs can match.")
    message: Message = Field(description="The cause, for people. It quotes no prompt or reply.")
    retryable: bool = Field(True, description="False for an Error that trying again would not cure.")
    candidate: Score | None = Field(None, description="The candidate's score.")
    baseline: Score | None = Field(None, description="The baseline's score, if the rule needs one.")
    difference: Bounds | None = Field(
        None, description="Tango's one-sided bounds on the candidate's pass rate minus the baseline's."
    )
    confidence: float | None = Field(
        None, description="Their level, where it is above 0.95: in a rerun, or among a trial's candidates."
    )
    set_size: int | None = Field(None, description="Cases in the set, if a sequential test ended early.")
    agreement: AgreementScore | None = Field(
        None, description="With matches_reference: wins, ties and losses."
    )
    candidate_profile: RequestProfile | None = Field(None, description="The candidate's time and cost.")
    baseline_profile: RequestProfile | None = Field(None, description="The baseline's time and cost.")
    tokens: int | None = Field(None, description="Tokens that this run used.")
    cost: float | None = Field(None, description="What they cost, where the tiers have a price.")
    cost_is_upper_bound: bool | None = Field(None, description="Whether cached input was priced in full.")
    currency: str | None = Field(None, max_length=3, description="Of the costs.")
