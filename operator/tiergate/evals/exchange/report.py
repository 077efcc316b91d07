"""What the runner saw. It reports facts; the verdict is the operator's."""

from typing import Literal

from pydantic import Field

from tiergate.api.base import Model, Time
from tiergate.api.catalog import Placement

# These are about a program beside the runner, and stop_reason says all that there is to say.
ProgramStop = Literal["HarnessError", "HarnessRefused", "SamplesInvalid", "SandboxError", "TestsInvalid"]
Stop = Literal["Settled", "TokenBudget", "EndpointError", "Deadline", ProgramStop]


class CheckOutcome(Model):
    """The result of one check on one reply."""

    type: str
    passed: bool
    reason: str = ""  # Goes into status and Events, so it never quotes a prompt or a reply.
    detail: str = ""  # May quote the reply. It stays in the report, and is cut to fit.


class CaseOutcome(Model):
    """The result of one case on one model. Error means that there was no answer to check."""

    id: str
    result: Literal["Pass", "Fail", "Error"]
    reason: str = ""  # As CheckOutcome.reason.
    checks: list[CheckOutcome] = Field(default_factory=list)
    excerpt: str = ""  # Of the reply, or of the endpoint's error.
    tags: list[str] = Field(default_factory=list)
    critical: bool = False
    trajectory: list[str] = Field(default_factory=list)  # The tools called, in order.


class TokenUsage(Model):
    """The calls and tokens that one model was paid for."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False  # Some replies gave no usage, so their tokens were reckoned from their size.


class Measurement(Model):
    """One placement's answers. A case that was never asked is absent."""

    placement: Placement
    measured_at: Time
    outcomes: list[CaseOutcome]
    answered_by: list[str] = Field(default_factory=list)  # The model names in the replies.
    usage: TokenUsage = Field(default_factory=TokenUsage)
    reused: bool = False  # Taken from a stored report, so its usage was paid for earlier.


class Report(Model):
    """The outcomes and usage of one run."""

    format: Literal[1] = 1
    run_id: str
    digest: str  # Of the suite.
    candidate: Measurement
    baseline: Measurement | None = None
    judge: Placement | None = None
    judge_usage: TokenUsage | None = None
    # Why some cases were not asked.
    stopped: Stop | None = None
    stop_reason: str = ""  # With EndpointError or a ProgramStop: the fault. As CheckOutcome.reason.
    output: str | None = None  # The end of what a harness or a broken sandbox printed. As an excerpt.


def is_pass(outcome: CaseOutcome) -> bool:
    return outcome.result == "Pass" and all(check.passed for check in outcome.checks)


def is_wrong(outcome: CaseOutcome) -> bool:
    return outcome.result != "Error" and not is_pass(outcome)
