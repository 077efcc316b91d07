"""What a run has spent, and whether it may go on."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime

from tiergate.api.catalog import Placement
from tiergate.evals.exchange.answer_log import PAYEES, Payee
from tiergate.evals.exchange.report import CaseOutcome, Lapse, Measurement, Stop, TokenUsage
from tiergate.runner.faults import RunStopped

_BYTES_PER_TOKEN = 4
_MOST_NAMES = 16
_MOST_TOKENS_IN_A_CALL = 20_000_000  # No model's context comes near it, so a larger count is no count.


@dataclass
class Effort:
    """What one answer took, over all its calls. None is unknown."""

    seconds: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None


_efforts: ContextVar[tuple[Effort, ...]] = ContextVar("efforts", default=())


@contextmanager
def metered() -> Iterator[Effort]:
    """Adds up the calls that this task makes within it."""
    effort = Effort()
    token = _efforts.set((*_efforts.get(), effort))
    try:
        yield effort
    finally:
        _efforts.reset(token)


def note_answer(
    *,
    seconds: float | None,
    input_tokens: int | None,
    output_tokens: int | None,
    cached_tokens: int | None = None,
) -> None:
    """Counts towards the answer under way, and not towards the run's bill."""
    for effort in _efforts.get():
        if seconds is not None:
            effort.seconds = (effort.seconds or 0) + seconds
        if input_tokens is not None:
            effort.input_tokens = (effort.input_tokens or 0) + input_tokens
            effort.output_tokens = (effort.output_tokens or 0) + (output_tokens or 0)
        if cached_tokens:
            effort.cached_tokens = (effort.cached_tokens or 0) + cached_tokens


class RunBudget:
    """Counts a run's tokens against its limit, and holds the reason for which the run stops."""

    def __init__(self, max_tokens: int | None) -> None:
        self.stopped: Stop | None = None
        self.stop_reason = ""
        self.stopping = asyncio.Event()
        self._max_tokens = max_tokens
        self._spent = 0
        self._meters = {payee: UsageMeter(self) for payee in PAYEES}

    def meter(self, payee: Payee) -> "UsageMeter":
        return self._meters[payee]

    @property
    def usage(self) -> dict[Payee, TokenUsage]:
        return {payee: meter.usage for payee, meter in self._meters.items()}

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
    cached_tokens: int = 0
    estimated: bool = False
    models: set[str] = field(default_factory=set)
    lapses: Counter[Lapse] = field(default_factory=Counter)

    def charge(
        self,
        *,
        sent: bytes,
        received: bytes,
        input_tokens: int = 0,
        output_tokens: int = 0,
        cached_tokens: int = 0,
        seconds: float | None = None,
    ) -> None:
        """Without an estimate, an endpoint that reports no usage would never reach the budget.

        `received` is empty for a request that was sent and whose reply never came.
        """
        no_input = not 0 < input_tokens <= _MOST_TOKENS_IN_A_CALL
        no_output = not 0 <= output_tokens <= _MOST_TOKENS_IN_A_CALL or (no_input and not output_tokens)
        cached_tokens = 0 if no_input else min(cached_tokens, input_tokens)
        if no_input:
            input_tokens = len(sent) // _BYTES_PER_TOKEN + 1
        if no_output:
            output_tokens = len(received) // _BYTES_PER_TOKEN + bool(received)
        self.estimated |= no_input or no_output
        self.calls += 1
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens
        self.cached_tokens += cached_tokens
        if received:
            note_answer(
                seconds=seconds,
                input_tokens=input_tokens,
                output_tokens=output_tokens,
                cached_tokens=cached_tokens,
            )
        elif seconds:  # Or the slowest answers would be timed only when a second try was quick.
            note_answer(seconds=seconds, input_tokens=None, output_tokens=None)
        self.ledger.spend(input_tokens + output_tokens)

    def answered_by(self, model: str) -> None:
        if model and len(self.models) < _MOST_NAMES:
            self.models.add(model)

    def lapsed(self, lapse: Lapse | None) -> None:
        """For a harness's call, whose sample will read as a plain wrong answer."""
        if lapse:
            self.lapses[lapse] += 1

    @property
    def usage(self) -> TokenUsage:
        return TokenUsage(
            calls=self.calls,
            input_tokens=self.input_tokens,
            output_tokens=self.output_tokens,
            cached_tokens=self.cached_tokens,
            estimated=self.estimated,
        )

    def measurement(self, placement: Placement, began: datetime, outcomes: list[CaseOutcome]) -> Measurement:
        return Measurement(
            placement=placement,
            measured_at=began.replace(microsecond=0),
            outcomes=outcomes,
            answered_by=sorted(self.models),
            usage=self.usage,
            lapses=self.lapses,
        )
