"""What a worker process does around each task: the kernel holds it to a budget of CPU time and memory."""

import math
import multiprocessing
import os
import resource
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Generic, TypeVar

from tiergate.api.problem import Problem

Result = TypeVar("Result")
_NICENESS = 10  # An upgrade gets the CPU first.


@dataclass(frozen=True)
class WorkerBudget:
    """What one task may use."""

    cpu: timedelta
    memory_mib: int


@dataclass(frozen=True)
class Done(Generic[Result]):
    """A task's result."""

    result: Result


@dataclass(frozen=True)
class Crashed:
    """A task raised an error. Only its type is kept, since its text may quote a prompt or a reply."""

    error: str


def start_worker(budget: WorkerBudget) -> None:
    os.nice(_NICENESS)
    # Python runs a handler only between bytecodes, and a task may be deep in one call.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # The operator's log is JSON, and the last words of an aborting library may quote anything.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    threading.stack_size(256 * 1024)
    threading.Thread(target=_end_with_the_operator, daemon=True).start()
    _set_limit(resource.RLIMIT_DATA, budget.memory_mib << 20)


def within(budget: WorkerBudget, task: Callable[[], Result]) -> Done[Result] | Problem | Crashed:
    """Past its CPU time, the process gets SIGXCPU, which ends it."""
    _set_limit(resource.RLIMIT_CPU, math.ceil(time.process_time() + budget.cpu.total_seconds()))
    try:
        return Done(task())
    except Problem as problem:
        return problem.detached()
    except BaseException as error:  # A panic in a Rust library is no Exception.
        return Crashed(type(error).__name__)


def _set_limit(limit: int, value: int) -> None:
    _, hard = resource.getrlimit(limit)
    resource.setrlimit(limit, (value if hard == resource.RLIM_INFINITY else min(value, hard), hard))


def _end_with_the_operator() -> None:
    operator = multiprocessing.parent_process()
    assert operator is not None
    operator.join()
    os._exit(0)
