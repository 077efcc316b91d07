"""Leader election, on an event loop whose clock jumps to the next timer."""

import asyncio
import selectors
from types import SimpleNamespace

import pytest

from dev.testbed.memory_api import MemoryApi
from tiergate.kube import lease as module
from tiergate.kube.lease import Lease


class _NoWaiting(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        self.now += timeout or 0
        return super().select(0)


@pytest.fixture
def play(monkeypatch):
    """Runs `story(api, first, second, now)` for two replicas, and returns its result."""
    selector = _NoWaiting()
    loop = asyncio.SelectorEventLoop(selector)
    loop.time = lambda: selector.now
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=loop.time))
    api = MemoryApi()
    yield lambda story: loop.run_until_complete(
        story(api, Lease(api, "ns", "lease"), Lease(api, "ns", "lease"), loop.time)
    )
    loop.close()


def test_a_lease_that_is_renewed_is_never_taken(play):
    async def story(api, first, second, now):
        await first.acquire()
        tasks = [asyncio.create_task(first.keep()), asyncio.create_task(second.acquire())]
        done, _ = await asyncio.wait(tasks, timeout=300)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        return done

    assert not play(story)


@pytest.mark.parametrize(("released", "earliest", "latest"), [(True, 0, 0), (False, 12, 14)])
def test_another_replica_takes_over(play, released, earliest, latest):
    async def story(api, first, second, now):
        await first.acquire()
        if released:
            await first.release()
        await second.acquire()
        await first.release()  # It is no longer the first one's to give up.
        return now(), api.objects["ns", "lease"]["spec"]

    seconds, spec = play(story)
    assert earliest <= seconds <= latest
    assert spec["holderIdentity"] and spec["leaseTransitions"] == 1


@pytest.mark.parametrize("fault", ["errors", "hangs"])
def test_the_holder_gives_up_before_another_may_take_over(play, fault):
    async def story(api, first, second, now):
        await first.acquire()
        api.down = fault == "errors"
        api.answering.clear()
        await first.keep()
        return now(), api.objects["ns", "lease"]["spec"]["leaseDurationSeconds"]

    gave_up, duration = play(story)
    assert 4 < gave_up < duration


def test_the_holder_stops_once_it_sees_another(play):
    async def story(api, first, second, now):
        await first.acquire()
        api.write("lease", spec={"holderIdentity": "another"})
        await first.keep()
        return now()

    assert play(story) == 2
