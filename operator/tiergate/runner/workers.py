"""Puts one side's cases through a fixed number of workers."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from tiergate.runner.budget import RunBudget
from tiergate.runner.faults import RunStopped

T = TypeVar("T")

# The replies under way when a run stops are paid for, so they belong in its usage and its answers.
_GRACE_SECONDS = {"Settled": 10, "TokenBudget": 10, "EndpointError": 2, "Terminated": 3}


async def work_through(
    cases: Iterable[T], handle: Callable[[T], Awaitable[None]], *, workers: int, ledger: RunBudget
) -> None:
    """Ends when the cases are done, or soon after the ledger stops the run."""
    queue = iter(cases)
    turn = asyncio.Lock()

    async def work() -> None:
        async with turn:  # One by one, so that the first request does not wait until all are ready.
            await asyncio.sleep(0)
        with suppress(RunStopped):
            while not ledger.stopped and (case := next(queue, None)):
                await handle(case)

    tasks = [asyncio.create_task(work()) for _ in range(workers)]
    stopping = asyncio.create_task(ledger.stopping.wait())
    finished = asyncio.create_task(asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION))
    try:
        await asyncio.wait([finished, stopping], return_when=asyncio.FIRST_COMPLETED)
        if grace := _GRACE_SECONDS.get(ledger.stopped or ""):
            await asyncio.wait([finished], timeout=grace)
    finally:
        for task in (*tasks, stopping, finished):
            task.cancel()
        results = await asyncio.gather(*tasks, stopping, finished, return_exceptions=True)
    for result in results:
        if isinstance(result, Exception):
            raise result
