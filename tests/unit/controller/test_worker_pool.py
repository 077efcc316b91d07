"""Real worker processes: their budgets, their deaths, and whose turn it is."""

import asyncio
import os
import re
import signal
import time
from datetime import timedelta
from functools import partial

import psutil
import pytest

from tiergate.api.problem import Problem
from tiergate.controller.isolation import pool as module
from tiergate.controller.isolation.budget import WorkerBudget
from tiergate.controller.isolation.pool import OverBudget, WorkerPool, WorkFailed
from tiergate.controller.isolation.turns import Turns
from tiergate.controller.isolation.workshop import WAITING, WORKING, Workshop

ONE_ENDLESS_CALL = partial(re.match, "(a+)+$", "a" * 64 + "!")


def pool_of(workers=2, cpu=60):
    return WorkerPool(workers, WorkerBudget(timedelta(seconds=cpu), memory_mib=256))


@pytest.fixture
async def pool():
    pool = pool_of()
    yield pool
    pool.close()


async def until(holds):
    async with asyncio.timeout(60):
        while not holds():  # noqa: ASYNC110 - there is no event to wait for
            await asyncio.sleep(0.02)


async def started(pool, namespace, task):
    """Returns the running task and its worker."""
    worker = psutil.Process(await pool.run(namespace, os.getpid))
    before, running = worker.cpu_times().user, asyncio.create_task(pool.run(namespace, task))
    await until(lambda: worker.cpu_times().user > before + 0.05)
    return running, worker


async def test_a_task_past_its_cpu_time_ends_and_the_limit_is_named(monkeypatch):
    monkeypatch.setattr(module, "_WALL_TIME_FACTOR", 300)  # On a busy machine, a second of CPU takes many.
    pool = pool_of(cpu=1)
    with pytest.raises(OverBudget, match="limit of 1s of CPU time"):
        await pool.run("a", ONE_ENDLESS_CALL)
    assert await pool.run("a", partial(abs, -1)) == 1
    pool.close()


@pytest.mark.parametrize("task", [partial(bytearray, 300 << 20), os.abort], ids=["Python", "a library"])
async def test_a_task_past_its_memory_ends_and_the_limit_is_named(pool, task):
    with pytest.raises(OverBudget, match="limit of 256 MiB of memory"):
        await pool.run("a", task)


async def test_a_problem_comes_back_and_any_other_error_quotes_nothing(pool, caplog):
    code = "from tiergate.api.problem import *; raise Problem(Reason.NO_CASES, 'none')"
    with pytest.raises(Problem, match="none"):
        await pool.run("a", partial(exec, code, {}))
    with pytest.raises(WorkFailed, match="ValueError") as failed:
        await pool.run("a", partial(int, "PRIVATE"))
    assert "PRIVATE" not in str(failed.value) + caplog.text


async def test_cancelling_kills_the_worker(pool):
    running, worker = await started(pool, "a", ONE_ENDLESS_CALL)
    running.cancel()
    await until(lambda: not worker.is_running())


async def test_a_task_whose_worker_is_killed_starts_again(pool, tmp_path):
    mark = repr(str(tmp_path / "killed"))
    once = f"import os\nif not os.path.exists({mark}): os.mkdir({mark}); os.kill(os.getpid(), 9)"
    assert await pool.run("a", partial(exec, once, {})) is None
    os.kill(await pool.run("a", os.getpid), signal.SIGKILL)  # While it is idle.
    assert await pool.run("a", partial(abs, -1)) == 1


async def test_long_tasks_leave_a_worker_for_short_ones(pool, monkeypatch):
    def on_turn(has_worker):  # On a busy machine, even starting a worker would count as long.
        if has_worker:
            monkeypatch.setattr(module, "_LONG_SECONDS", 60)

    monkeypatch.setattr(module, "_LONG_SECONDS", 0.2)
    long = [asyncio.create_task(pool.run(f"slow-{n}", partial(time.sleep, 600))) for n in range(3)]
    await asyncio.sleep(0)
    async with asyncio.timeout(60):
        assert await pool.run("quick", partial(abs, -1), on_turn) == 1
    assert not any(task.done() for task in long)
    for task in long:
        task.cancel()
    await asyncio.wait(long)


async def test_namespaces_take_turns():
    turns, order = Turns(1), []

    async def work(namespace):
        async with turns.take(namespace):
            order.append(namespace)
            await asyncio.sleep(0)

    await asyncio.gather(*map(work, "aaaabc"))
    assert order[:3] == ["a", "b", "c"]


async def test_work_that_has_to_wait_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (stale := tmp_path / "tiergate-operator-old.claimed").mkdir()
    (stale / "lock").touch()
    workshop, notes = Workshop(pool_of(1)), []
    monkeypatch.undo()
    monkeypatch.setattr("tiergate.controller.isolation.workshop._QUIET_SECONDS", 0)
    async with workshop.desk("a", notes.append) as desk:
        await until(lambda: notes)
        assert await desk.run(os.listdir) == []
    assert notes == [WAITING, WORKING]
    workshop.close()
    assert not list(tmp_path.iterdir())
