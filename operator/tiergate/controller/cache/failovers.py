"""The Failovers in the store, each parsed once."""

import asyncio
import itertools
from contextlib import suppress

from tiergate.api.failover import Failover
from tiergate.kube.cache import Cache, Cached


class ParsedFailovers:
    """All valid Failovers in the cluster."""

    def __init__(self, table: Cache) -> None:
        self._table = table
        self.all: list[Failover] = []
        self._listing, self._ticks, self._listed_from = asyncio.Lock(), itertools.count(1), 0
        table.listeners.append(self._changed)
        self._changed(None, None)

    async def fetch(self) -> None:
        """A failover wakes every agent, so those that ask together share one list."""
        asked = next(self._ticks)
        async with self._listing:
            if self._listed_from < asked:
                began = next(self._ticks)
                await self._table.fetch_all()
                self._listed_from = began

    def _changed(self, _old: Cached | None, _new: Cached | None) -> None:
        self.all = []  # A new list, so that facts gathered earlier stay as they were.
        for entry in self._table:
            with suppress(ValueError):
                self.all.append(Failover.model_validate_json(entry.raw))
