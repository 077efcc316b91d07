"""The pacer against each usual kind of limit, on a clock that skips the waiting."""

import asyncio
import math
import random
import selectors

import pytest

from tiergate.runner.http.pacing import Pacer

LATENCY = 1.0


class SkippingSelector(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        self.now += timeout + 1e-6
        return []


class SkippingLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.clock = SkippingSelector()
        super().__init__(self.clock)

    def time(self):
        return self.clock.now


# A limit returns 0 to accept a request, or else the seconds until it would.


def bucket(rate, burst):
    tokens, filled = burst, 0

    def limit(now):
        nonlocal tokens, filled
        tokens, filled = min(burst, tokens + (now - filled) * rate), now
        if tokens < 1:
            return (1 - tokens) / rate
        tokens -= 1
        return 0

    return limit


def window(rate, seconds):
    counts = {}

    def limit(now):
        current = now // seconds
        counts[current] = counts.get(current, 0) + 1
        return 0 if counts[current] <= rate * seconds else seconds - now % seconds

    return limit


def parallel(rate, _):
    ends = []

    def limit(now):
        ends[:] = [end for end in ends if end > now]
        if len(ends) >= rate * LATENCY:
            return ends[0] - now
        ends.append(now + LATENCY)
        return 0

    return limit


HINTS = {"exact": lambda wait: wait, "seconds": math.ceil, "none": lambda wait: None}


def simulate(limit, hint, requests):
    async def run():
        pacer, queue, refused, now = Pacer(), iter(range(requests)), 0, asyncio.get_running_loop().time

        async def work():
            nonlocal refused
            for _ in queue:
                while True:
                    sent_in = await pacer.admit()
                    wait = limit(now())
                    await asyncio.sleep(0.01 if wait else LATENCY)
                    if not wait:
                        break
                    refused += 1
                    pacer.throttled(sent_in, hint(wait))
                pacer.answered()

        await asyncio.gather(*(work() for _ in range(64)))
        return requests / now(), refused / requests

    random.seed(1)
    with asyncio.Runner(loop_factory=SkippingLoop) as runner:
        return runner.run(run())


@pytest.mark.parametrize("hint", HINTS)
@pytest.mark.parametrize(
    ("kind", "rate", "size"),
    [
        (bucket, 20, 20),
        (bucket, 20, 2),
        (bucket, 2, 5),
        (window, 10, 1),
        (window, 5, 60),
        (parallel, 8, None),
    ],
)
def test_the_rate_settles_near_the_limit(kind, rate, size, hint):
    reached, refused = simulate(kind(rate, size), HINTS[hint], 2000)
    assert reached > 0.7 * rate
    assert refused < 0.15
