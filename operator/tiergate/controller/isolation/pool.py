"""The worker processes. Cancelling a task kills its worker, and so does a spent budget."""

import asyncio
import logging
import multiprocessing
import signal
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from typing import Any, TypeVar

from pebble import ProcessExpired, ProcessPool

from tiergate.api.base import format_duration
from tiergate.api.problem import Problem
from tiergate.controller.isolation.budget import Crashed, Done, WorkerBudget, start_worker, within
from tiergate.controller.isolation.turns import Turn, Turns

log = logging.getLogger(__name__)

Result = TypeVar("Result")
_LONG_SECONDS = 2.0
_IDLE_SECONDS = 300
_TRIES = 4  # Of a task whose worker was killed from outside.
_WALL_TIME_FACTOR = 10  # A worker that is stopped uses no CPU, and would hold its turn for ever.


class WorkFailed(Exception):
    """A task gave no result. The text is a clause that says why, and quotes nothing of its input."""


class OverBudget(WorkFailed):
    """A task needs more CPU time or memory than a worker has."""


class _MustQueueAgain(Exception):
    pass


class _Worker:
    """A pool of one, so that a process that is killed with the pool's lock in hand takes no other with it."""

    def __init__(self, budget: WorkerBudget, context: Any) -> None:
        self._budget = budget
        self._pool = ProcessPool(1, initializer=start_worker, initargs=(budget,), context=context)
        self._thread = ThreadPoolExecutor(1, "worker")  # Starting and stopping a process both block.
        self.idle_timer: asyncio.TimerHandle | None = None

    async def begin(self, task: Callable[[], Result]) -> asyncio.Future[Done[Result] | Problem | Crashed]:
        scheduling = self._thread.submit(self._pool.schedule, within, (self._budget, task))
        return asyncio.wrap_future(await asyncio.wrap_future(scheduling))

    def kill(self) -> None:
        self._thread.submit(self._pool.stop)
        self._thread.submit(self._pool.join)
        self._thread.shutdown(wait=False)


class WorkerPool:
    """Runs tasks, which are picklable functions, each in its namespace's turn and within the budget."""

    def __init__(self, workers: int, budget: WorkerBudget, *, preload: Sequence[str] = ()) -> None:
        self._budget, self._turns = budget, Turns(workers)
        self._idle: list[_Worker] = []
        # A fork of the operator would copy its caches, and a fresh Python takes a second to start.
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload([__name__, *preload])

    def close(self) -> None:
        while self._idle:
            self._retire(self._idle[0])

    async def run(
        self, namespace: str, task: Callable[[], Result], on_turn: Callable[[bool], None] = lambda _: None
    ) -> Result:
        """Raises the task's Problem, or WorkFailed. `on_turn` is told whether the task has a worker."""
        long, tries = False, 0
        while True:
            on_turn(False)
            try:
                async with self._turns.take(namespace, long=long) as turn:
                    on_turn(True)
                    return self._result(await self._on_a_worker(task, turn))
            except _MustQueueAgain:
                long = True
            except (ProcessExpired, BrokenExecutor, TimeoutError) as error:
                self._raise_if_over_budget(error)
                if (tries := tries + 1) == _TRIES:
                    raise WorkFailed(f"its worker was killed {_TRIES} times") from None
                log.warning("A worker has ended, and its task starts again.", extra={"namespace": namespace})

    async def _on_a_worker(self, task: Callable[[], Result], turn: Turn) -> Done[Result] | Problem | Crashed:
        worker = self._idle.pop() if self._idle else _Worker(self._budget, self._context)
        if worker.idle_timer:
            worker.idle_timer.cancel()
        reusable, running = False, None
        try:
            try:
                running = await worker.begin(task)
            except RuntimeError as error:
                raise BrokenExecutor from error
            began = time.monotonic()
            await asyncio.wait([running], timeout=_LONG_SECONDS)
            if not running.done() and not self._turns.extend(turn):
                raise _MustQueueAgain
            outcome = await asyncio.wait_for(running, self._budget.cpu.total_seconds() * _WALL_TIME_FACTOR)
            # Python gives little memory back, so a worker that may have used much is replaced.
            reusable = not isinstance(outcome, Crashed) and time.monotonic() - began < _LONG_SECONDS / 2
            return outcome
        finally:
            if running:
                running.cancel()
            if reusable:
                worker.idle_timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._retire, worker)
                self._idle.append(worker)
            else:
                worker.kill()

    def _retire(self, worker: _Worker) -> None:
        if worker in self._idle:
            self._idle.remove(worker)
            worker.kill()

    def _result(self, outcome: Done[Result] | Problem | Crashed) -> Result:
        match outcome:
            case Done():
                return outcome.result
            case Problem():
                raise outcome
            case Crashed("MemoryError"):
                raise self._out_of_memory()
            case Crashed():
                log.error("A worker's task raised %s.", outcome.error)
                raise WorkFailed(f"the operator met an error of its own ({outcome.error})")

    def _raise_if_over_budget(self, error: Exception) -> None:
        code = error.exitcode if isinstance(error, ProcessExpired) else None
        if code == -signal.SIGXCPU:
            limit = format_duration(self._budget.cpu)
            raise OverBudget(f"it takes more than the limit of {limit} of CPU time (--worker-cpu)") from None
        if code in (-signal.SIGABRT, -signal.SIGSEGV):  # How C and Rust code ends when it gets no memory.
            raise self._out_of_memory() from None

    def _out_of_memory(self) -> OverBudget:
        limit = self._budget.memory_mib
        return OverBudget(f"it takes more than the limit of {limit} MiB of memory (--worker-memory-mib)")
