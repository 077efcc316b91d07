"""What the runner saw. It reports facts; the verdict is the operator's."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, get_args

from pydantic import Field, field_validator

from tiergate.api.base import Json, Model, Time, digest_of
from tiergate.api.catalog import Placement
from tiergate.evals.excerpts import abridge
from tiergate.evals.exchange.terms import Terms

# Raise it whenever a reply could get another outcome than before: outcomes of two versions are never mixed.
# Where a check passed wrong answers before, its `scored_alike_since` names the new number.
SCORING_RULES = 3

Side = Literal["candidate", "baseline"]
SIDES: tuple[Side, ...] = get_args(Side)
# For these, which are also reasons, stop_reason says all that there is to say.
ProgramStop = Literal[
    "HarnessError",
    "HarnessRefused",
    "SamplesInvalid",
    "SandboxError",
    "TestsInvalid",
    "ReferencesFromCandidate",
]
Stop = Literal["Settled", "TokenBudget", "EndpointError", "Deadline", "Terminated", ProgramStop]
# The ways in which a model has its turn and gives nothing to check.
# No runner reports Rejected: a verdict marks with it the baseline's failures that a doubtful judge decided.
Lapse = Literal[
    "CutOff", "Filtered", "Empty", "TooLong", "Refused", "OutOfSteps", "Malformed", "Rejected", "Other"
]
# How a reply stands against its reference. A judge finds a Tie, a Win or a Loss; Unjudged is a difference
# that none has weighed. Logged and Asked mark the baseline's answers that are the references themselves.
Agreement = Literal["Same", "Tie", "Win", "Loss", "Unjudged", "Logged", "Asked"]
JUDGED: tuple[Agreement, ...] = ("Tie", "Win", "Loss")


class CheckOutcome(Model):
    """The result of one check on one reply."""

    type: str
    passed: bool
    reason: str = ""  # Goes into status and Events, so it never quotes a prompt or a reply.
    detail: str = ""  # May quote the reply. It stays in the report, and is cut to fit.


@lru_cache(maxsize=4096)
def _shared(kind: str, passed: bool, reason: str) -> CheckOutcome:
    return CheckOutcome(type=kind, passed=passed, reason=reason)


class CaseOutcome(Model):
    """The result of one case on one model. Error means that there was no answer to check."""

    id: str
    result: Literal["Pass", "Fail", "Error"]
    reason: str = ""  # As CheckOutcome.reason.
    lapse: Lapse | None = None  # Set on a Fail that no check decided.
    retryable: bool = True  # False on an Error that this case would get every time.
    checks: list[CheckOutcome] = Field(default_factory=list)
    excerpt: str = ""  # Of the reply, or of the endpoint's error.
    agreement: Agreement | None = None  # Unset where no reference was compared, as on a lapse.
    reference: str | None = None  # An excerpt, where the reply differs from it.
    # The types of the checks that a judge graded by a rubric, as met and as not met.
    judge_met: tuple[str, ...] | None = None
    judge_unmet: str | None = None
    tags: list[str] = Field(default_factory=list)
    top_up: str | None = None
    critical: bool = False
    trajectory: list[str] = Field(default_factory=list)  # The tools called, in order.
    trajectory_id: str | None = None  # Stands in for a trajectory that the report had no room for.
    # Of one answer with all its tool steps. Further repeats, waits for a rate limit and the judge are apart.
    seconds: float | None = Field(None, ge=0)
    input_tokens: int | None = Field(None, ge=0, le=10**12)
    output_tokens: int | None = Field(None, ge=0, le=10**12)
    cached_tokens: int | None = Field(None, ge=0, le=10**12)  # Of the input tokens. Unset if there were none.

    @field_validator("checks")
    @classmethod
    def _share_equal_checks(cls, checks: list[CheckOutcome]) -> list[CheckOutcome]:
        """A large run has 640,000 of them, and nearly all are alike."""
        return [
            check if check.detail else _shared(check.type, check.passed, check.reason) for check in checks
        ]

    def with_quotes_cut(self, length: int) -> "CaseOutcome":
        quotes = (self.excerpt, self.reference or "", *(check.detail for check in self.checks))
        if all(len(quote) <= length for quote in quotes):
            return self
        checks = [
            check.replace(detail=abridge(check.detail, length))
            if check.detail and length
            else _shared(check.type, check.passed, check.reason)
            for check in self.checks
        ]
        excerpt = abridge(self.excerpt, length) if length else ""
        reference = abridge(self.reference, length) if self.reference and length else None
        return self.replace(excerpt=excerpt, reference=reference, checks=checks)


class JudgeTest(Model):
    """What a judge said of references with a planted defect, and of others with a harmless change."""

    defects: int = Field(ge=1)
    defects_worse: int = Field(ge=0)
    defects_better: int = Field(ge=0)
    controls: int = Field(0, ge=0)  # None are asked of a judge that the defects have shown to be unfit.
    controls_worse: int = Field(0, ge=0)  # With those on which it was unreadable.
    controls_better: int = Field(0, ge=0)
    controls_leaning: int = 0  # In single orders: the picks of the changed answer, less those of the other.


class TokenUsage(Model):
    """The calls and tokens that one model was paid for."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = Field(0, exclude_if=lambda count: not count)  # Of the input tokens.
    estimated: bool = False  # Some replies gave no usage, so their tokens were reckoned from their size.


class Measurement(Model):
    """One placement's answers. A case that was never asked is absent."""

    placement: Placement
    measured_at: Time  # When the oldest of the answers that can age out was asked for.
    outcomes: list[CaseOutcome] = Field(repr=False)  # asyncio.run takes the repr of its result.
    answered_by: list[str] = Field(default_factory=list)  # The model names in the replies.
    usage: TokenUsage = Field(default_factory=TokenUsage)  # Inherited answers were paid for by another run.
    reused: bool = False  # Taken from a stored report, so its usage was paid for earlier.
    lapses: dict[Lapse, int] = Field(default_factory=dict)  # Of a harness's calls, which no sample shows.


class Report(Model):
    """The outcomes and usage of one run, or of as much of it as there has been."""

    format: Literal[1, 2, 3] = 3  # Format 1 marks no lapses. Before 3, no slice decides a verdict.
    run_id: str
    digest: str  # Of the suite.
    scoring: int = 1  # The SCORING_RULES of the runner that wrote it.
    terms: Terms = Field(default_factory=Terms)  # A copy of the input's, which is the one that counts.
    candidate: Measurement
    baseline: Measurement | None = None
    judge: Placement | None = None
    judge_usage: TokenUsage | None = None
    judge_test: JudgeTest | None = None  # Unset until a reply has differed from its reference.
    # Why some cases were not asked.
    stopped: Stop | None = None
    stop_reason: str = ""  # With EndpointError or a ProgramStop: the fault. As CheckOutcome.reason.
    output: str | None = None  # The end of what a harness or a broken sandbox printed. As an excerpt.
    # What `tiergate eval` adds to a saved report. The operator ignores it.
    local: Json | None = Field(None, exclude_if=lambda local: local is None)

    @property
    def sides(self) -> dict[Side, Measurement]:
        return {name: side for name in SIDES if (side := getattr(self, name))}

    def with_sides(self, sides: Mapping[Side, Measurement], **fields: object) -> "Report":
        return self.replace(**{str(name): side for name, side in sides.items()} | fields)


def is_pass(outcome: CaseOutcome) -> bool:
    return outcome.result == "Pass" and all(check.passed for check in outcome.checks)


def is_wrong(outcome: CaseOutcome) -> bool:
    return outcome.result != "Error" and not is_pass(outcome)


def trajectory_id_of(outcome: CaseOutcome) -> str:
    return outcome.trajectory_id or digest_of(outcome.trajectory)[-8:]


def with_outcomes(side: Measurement, outcomes: list[CaseOutcome]) -> Measurement:
    return side.replace(outcomes=outcomes)
