"""A work queue that merges repeats, backs off, wakes at set times, and takes namespaces in turn."""

import asyncio
import itertools
from collections import Counter
from typing import Literal, NamedTuple

from tiergate.api.meta import ObjectKey

_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.1, 30.0


class Item(NamedTuple):
    """One piece of work: what to reconcile."""

    kind: Literal["AgentTier", "EvalSet", "TierCatalog", "Heartbeat", "Rollout", "TierTrial"]
    key: ObjectKey


class _Lane:
    """Round robin, so that one namespace's backlog does not delay the others."""

    def __init__(self) -> None:
        self._waiting: dict[str, dict[Item, None]] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, item: Item) -> None:
        self._waiting.setdefault(item.key.namespace, {})[item] = None

    def discard(self, item: Item) -> None:
        items = self._waiting[item.key.namespace]
        del items[item]
        if not items:
            del self._waiting[item.key.namespace]

    def pop(self) -> Item:
        namespace = next(iter(self._waiting))
        items = self._waiting[namespace] = self._waiting.pop(namespace)
        item = next(iter(items))
        self.discard(item)
        return item


class WorkQueue:
    """An item is with one worker at a time. If it is added meanwhile, it runs once more afterwards."""

    def __init__(self) -> None:
        self._lanes = {True: _Lane(), False: _Lane()}
        self._queued: dict[Item, bool] = {}  # Whether it is urgent.
        self._active: dict[Item, bool | None] = {}  # How it was added while a worker had it.
        self._timers: dict[Item, asyncio.TimerHandle] = {}
        self._failures: Counter[Item] = Counter()
        self._filled = asyncio.Event()
        # Every fourth turn is for the rest, or a team that edits without end would starve it.
        self._urgent_first = itertools.cycle((True, True, True, False))

    def __len__(self) -> int:
        return len(self._queued)

    def add(self, item: Item, *, urgent: bool = False) -> None:
        if item in self._active:
            self._active[item] = urgent or bool(self._active[item])
            return
        if item in self._queued:
            if self._queued[item] or not urgent:
                return
            self._lanes[False].discard(item)
        self._queued[item] = urgent
        self._lanes[urgent].add(item)
        self._filled.set()

    async def take(self) -> Item:
        while not self._queued:
            self._filled.clear()
            await self._filled.wait()
        first = next(self._urgent_first)
        item = (self._lanes[first] or self._lanes[not first]).pop()
        del self._queued[item]
        self._active[item] = None
        if timer := self._timers.pop(item, None):
            timer.cancel()
        return item

    def done(self, item: Item, *, again_in: float | None = None, urgent: bool = False) -> None:
        self._failures.pop(item, None)
        self._release(item, again_in, urgent=urgent)

    def failed(self, item: Item) -> None:
        self._failures[item] += 1
        delay = min(_FIRST_BACKOFF * 2 ** min(self._failures[item] - 1, 10), _LONGEST_BACKOFF)
        self._release(item, delay, urgent=False)

    def _release(self, item: Item, delay: float | None, *, urgent: bool) -> None:
        if delay is not None:
            self._timers[item] = asyncio.get_running_loop().call_later(
                delay, lambda: self.add(item, urgent=urgent)
            )
        if (added := self._active.pop(item)) is not None:
            self.add(item, urgent=added)
