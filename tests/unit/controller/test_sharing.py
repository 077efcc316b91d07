"""Who gets a slot for a Job, and how a namespace's tokens are counted."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from dev.testbed.memory_api import MemoryApi
from tiergate.api.catalog import Policy
from tiergate.api.meta import ObjectKey
from tiergate.controller.cache.store import Store
from tiergate.controller.runs import spending as module
from tiergate.controller.runs.book import RunMemories, RunMemory
from tiergate.controller.runs.capacity import RunCapacity
from tiergate.controller.runs.spending import Spending
from tiergate.controller.settings import Settings
from tiergate.kube import clock
from tiergate.stored.labels import trial_owner

SETTINGS = Settings(runs_namespace="runs", runner_image="runner")
START = datetime(2030, 1, 1, tzinfo=UTC)
AGENT = ObjectKey("team", "agent")


def catalogs(**policy):
    return SimpleNamespace(valid={name: SimpleNamespace(policy=Policy(**policy)) for name in ("one", "two")})


def capacity(slots):
    woken = []
    return RunCapacity(
        Store(MemoryApi(), SETTINGS).jobs, catalogs(max_concurrent_runs=slots), woken.append
    ), woken


def test_trials_leave_a_slot_free():
    slots, _ = capacity(3)
    granted = [slots.request(trial_owner(ObjectKey("team", name)), "one") for name in "abc"]
    assert granted == [True, True, False]
    assert slots.request(AGENT, "one")


def test_a_gated_run_overtakes_a_trial_that_has_waited_longer():
    slots, woken = capacity(1)
    first, second = (trial_owner(ObjectKey(namespace, "trial")) for namespace in ("team", "other"))
    assert [slots.request(owner, "one") for owner in (first, second, AGENT)] == [True, False, False]
    slots.release(first)
    slots.release(AGENT)
    assert woken == [first, AGENT, second]


class Ledger:
    def __init__(self, monkeypatch):
        self.now, self.memories = START, RunMemories()
        monkeypatch.setattr(clock, "now", lambda: self.now)
        store = Store(MemoryApi(), SETTINGS)
        self.spending = Spending(store, SETTINGS, catalogs(max_tokens_per_day=100), self.memories)

    def live(self, run_id, tokens, catalog="one"):
        self.memories.by_owner[AGENT] = {run_id: RunMemory(catalog, since=self.now, tokens=tokens)}

    async def ended(self, run_id, tokens, hour, catalog="one"):
        self.now = START + timedelta(hours=hour)
        self.live(run_id, tokens, catalog)
        await self.spending.enter(AGENT, run_id, None)
        self.memories.forget(AGENT, run_id)

    def hours_until_free(self, namespace="team"):
        until = self.spending.spent_until(namespace)
        return {catalog: (time - START) / timedelta(hours=1) for catalog, time in until.items()}


@pytest.fixture
def ledger(monkeypatch):
    return Ledger(monkeypatch)


async def test_a_namespace_is_free_again_once_enough_of_its_runs_are_a_day_old(ledger):
    await ledger.ended("a", 10, hour=0)
    await ledger.ended("b", 60, hour=1)
    await ledger.ended("b", 60, hour=1)
    await ledger.ended("other-catalog", 60, hour=1, catalog="two")
    assert ledger.hours_until_free() == {}
    await ledger.ended("c", 50, hour=2)
    assert ledger.hours_until_free() == {"one": 25}
    assert ledger.hours_until_free("another-team") == {}
    ledger.now = START + timedelta(hours=25)
    assert ledger.hours_until_free() == {}


async def test_a_live_run_counts(ledger):
    await ledger.ended("a", 60, hour=0)
    ledger.live("b", 40)
    assert ledger.hours_until_free() == {"one": 24}


async def test_a_full_ledger_drops_no_tokens(ledger, monkeypatch):
    monkeypatch.setattr(module, "_ENTRIES", 2)
    for hour in range(10):
        await ledger.ended(f"run-{hour}", 10, hour=hour)
    assert ledger.hours_until_free() == {"one": 32}
