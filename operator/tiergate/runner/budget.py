"""What a run has spent, and whether it may go on."""

import asyncio
from dataclasses import dataclass, field

from tiergate.evals.exchange.report import Stop, TokenUsage
from tiergate.runner.faults import RunStopped

_BYTES_PER_TOKEN = 4
_MOST_NAMES = 16


class RunBudget:
    """Counts a run's tokens against its limit, and holds the reason for which the run stops."""

    def __init__(self, max_tokens: int | None) -> None:
        self.stopped: Stop | None = None
        self.stop_reason = ""
        self.stopping = asyncio.Event()
        self._max_tokens = max_tokens
        self._spent = 0

    def stop(self, why: Stop, reason: str = "") -> None:
        """The first cause stands."""
        if self.stopped is None:
            self.stopped, self.stop_reason = why, reason
            self.stopping.set()

    def spend(self, tokens: int) -> None:
        self._spent += tokens
        if self._max_tokens is not None and self._spent > self._max_tokens:
            self.stop("TokenBudget")

    def permit_request(self) -> None:
        if self._spent == self._max_tokens:
            self.stop("TokenBudget")
        if self.stopped:
            raise RunStopped


@dataclass
class UsageMeter:
    """Counts the calls and tokens of one model: the baseline, the candidate or the judge."""

    ledger: RunBudget
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False
    models: set[str] = field(default_factory=set)

    def charge(self, *, sent: bytes, received: bytes, input_tokens: int = 0, output_tokens: int = 0) -> None:
        """Without an estimate, an endpoint that reports no usage would never reach the budget."""
        if not input_tokens:
            self.estimated = True
            input_tokens = len(sent) // _BYTES_PER_TOKEN + 1
            output_tokens = output_tokens or len(received) // _BYTES_PER_TOKEN + 1
        self.calls += 1
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens
        self.ledger.spend(input_tokens + output_tokens)

    def answered_by(self, model: str) -> None:
        if model and len(self.models) < _MOST_NAMES:
            self.models.add(model)

    @property
    def usage(self) -> TokenUsage:
        return TokenUsage(
            calls=self.calls,
            input_tokens=self.input_tokens,
            output_tokens=self.output_tokens,
            estimated=self.estimated,
        )
