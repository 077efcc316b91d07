"""Puts one side's cases through a fixed number of workers."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from tiergate.api.evalset import Case
from tiergate.runner.budget import RunBudget
from tiergate.runner.faults import RunStopped

_GRACE_SECONDS = 10


async def work_through(
    cases: Iterable[Case], handle: Callable[[Case], Awaitable[None]], *, workers: int, ledger: RunBudget
) -> None:
    """Ends when the cases are done, or soon after the ledger stops the run."""
    queue = iter(cases)

    async def work() -> None:
        with suppress(RunStopped):
            while not ledger.stopped and (case := next(queue, None)):
                await handle(case)

    tasks = [asyncio.create_task(work()) for _ in range(workers)]
    stopping = asyncio.create_task(ledger.stopping.wait())
    finished = asyncio.create_task(asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION))
    try:
        await asyncio.wait([finished, stopping], return_when=asyncio.FIRST_COMPLETED)
        if ledger.stopped in ("Settled", "TokenBudget"):
            # The replies under way are paid for, and belong in the usage.
            await asyncio.wait([finished], timeout=_GRACE_SECONDS)
    finally:
        for task in (*tasks, stopping, finished):
            task.cancel()
        results = await asyncio.gather(*tasks, stopping, finished, return_exceptions=True)
    for result in results:
        if isinstance(result, Exception):
            raise result
