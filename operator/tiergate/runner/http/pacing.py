"""When to send: Retry-After, back-off, and a rate that settles just under an endpoint's limit."""

import asyncio
import math
import random
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_SLOWEST_RATE = 1.0  # Requests a second. Below it, the pauses alone set the pace.
_GROWTH = 0.05  # Added to the rate by each answer, which makes 5% a second.
_TIMER_SLACK = 0.02  # A timer that fires this late costs no throughput.


def retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[name]) * unit) < math.inf:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        date = parsedate_to_datetime(headers["retry-after"])
        return max(0, (date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
    return None


def backoff(failures: int) -> float:
    return min(30.0, 0.25 * 2.0 ** (failures - 1)) * random.uniform(0.75, 1)


class Pacer:
    """Sends freely until the first 429. Each 429 then pauses all requests and lowers their rate.

    A round lasts from one pause to the next. The 429s of one round count once, since the requests
    that were in flight together all met the same limit.
    """

    def __init__(self) -> None:
        self.fruitless_rounds = 0  # Since the last answer.
        self._now = asyncio.get_running_loop().time
        self._queue = asyncio.Lock()
        self._rate = math.inf
        self._growth = 0.0
        self._not_before = 0.0
        self._round = 0
        self._round_began = self._now()
        self._round_is_over = False
        self._accepted = 0  # Sent in this round, and not refused so far.

    async def admit(self) -> int:
        """Waits for a request's turn, and returns the round that it belongs to."""
        if self._round or self._round_is_over:
            async with self._queue:
                while (wait := self._not_before - self._now()) > 0:  # noqa: ASYNC110 - a 429 may extend it
                    await asyncio.sleep(wait)
                if self._round_is_over:
                    self._begin_round()
                self._not_before = max(self._not_before, self._now() - _TIMER_SLACK) + 1 / self._rate
        self._accepted += 1
        return self._round

    def answered(self) -> None:
        self.fruitless_rounds = 0
        self._rate += self._growth

    def throttled(self, sent_in: int, asked_wait: float | None) -> None:
        wait = asked_wait or 0.0
        if sent_in == self._round:
            self._accepted -= 1
            if not self._round_is_over:
                self._round_is_over = True
                self.fruitless_rounds += 1
                if asked_wait is None or self.fruitless_rounds > 2:
                    wait = max(wait, backoff(self.fruitless_rounds))
        self._not_before = max(self._not_before, self._now() + wait)

    def _begin_round(self) -> None:
        now = self._now()
        allowed = self._accepted / max(now - self._round_began, 0.001)
        if self._round == 0:
            # One burst says little about the limit, so the rate climbs steeply until it is met again.
            self._rate, self._growth = max(allowed, _SLOWEST_RATE), 1.0
        elif self._accepted:  # If nothing got through, the rate was not the trouble.
            self._rate = max(min(allowed, 0.85 * self._rate), 0.5 * self._rate, _SLOWEST_RATE)
            self._growth = _GROWTH
        self._round += 1
        self._round_began, self._round_is_over, self._accepted = now, False, 0


class Lane:
    """One endpoint's room for requests. Runs that go side by side share it, and so keep to its limits."""

    def __init__(self, max_concurrency: int) -> None:
        self.slots = asyncio.Semaphore(max_concurrency)
        self.pacer = Pacer()
