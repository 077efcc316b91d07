"""Keeps each catalog within policy.maxConcurrentRuns, and shares the slots fairly among namespaces."""

import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from tiergate.api.meta import ObjectKey
from tiergate.api.names import CATALOG_ANNOTATION
from tiergate.controller.cache.catalogs import ParsedCatalogs
from tiergate.controller.runs.job_state import finished_at
from tiergate.kube import clock
from tiergate.kube.cache import Cache, Cached
from tiergate.stored.labels import trial_of

# A team can keep its verdict from being recorded, as with a quota. Its Job then must not block the others.
_FINISHED_JOB_COUNTS_FOR = timedelta(minutes=5)


@dataclass
class _Request:
    catalog: str
    granted: bool = False


class RunCapacity:
    """Grants the right to create a Job. Trials come after all other runs, and leave a slot free for them."""

    def __init__(self, jobs: Cache, catalogs: ParsedCatalogs, wake: Callable[[ObjectKey], None]) -> None:
        self._jobs, self._catalogs, self._wake = jobs, catalogs, wake
        self._requests: dict[ObjectKey, _Request] = {}  # Oldest first.
        self._turns = itertools.count(1)
        self._last_turn: dict[str, int] = {}
        jobs.listeners.append(self._job_changed)

    @property
    def waiting(self) -> int:
        return sum(not request.granted for request in self._requests.values())

    def request(self, owner: ObjectKey, catalog: str) -> bool:
        """Whether the owner of a run may create a Job now. If not, it is woken in its turn."""
        if owner not in self._requests or self._requests[owner].catalog != catalog:
            self.release(owner)
            self._requests[owner] = _Request(catalog)
        self._grant(catalog)
        return self._requests[owner].granted

    def release(self, owner: ObjectKey) -> None:
        """Call it once the Job exists, and counts by itself, or is no longer wanted."""
        request = self._requests.pop(owner, None)
        if request and request.granted:
            self._grant(request.catalog)

    def _job_changed(self, old: Cached | None, new: Cached | None) -> None:
        if new is None:
            for catalog in {request.catalog for request in self._requests.values()}:
                self._grant(catalog)

    def _grant(self, name: str) -> None:
        catalog = self._catalogs.valid.get(name)
        if catalog is None:
            return
        requests = {owner: request for owner, request in self._requests.items() if request.catalog == name}
        holders = [owner for owner, request in requests.items() if request.granted]
        holders += [job.group for job in self._jobs if job.group and _holds_slot(job, name)]
        waiting = [owner for owner, request in requests.items() if not request.granted]
        slots = catalog.policy.max_concurrent_runs
        while len(holders) < slots:
            room_for_trials = sum(trial_of(owner) is not None for owner in holders) < max(1, slots - 1)
            eligible = [owner for owner in waiting if not trial_of(owner)] or (
                waiting if room_for_trials else []
            )
            if not eligible:
                return
            in_use = Counter(owner.namespace for owner in holders)
            owner = min(eligible, key=lambda o: (in_use[o.namespace], self._last_turn.get(o.namespace, 0)))
            waiting.remove(owner)
            holders.append(owner)
            requests[owner].granted = True
            self._last_turn[owner.namespace] = next(self._turns)
            self._wake(owner)


def _holds_slot(entry: Cached, catalog: str) -> bool:
    job = entry.body()
    finished = finished_at(job)
    abandoned = finished is not None and clock.now() - finished > _FINISHED_JOB_COUNTS_FOR
    return job["metadata"]["annotations"].get(CATALOG_ANNOTATION) == catalog and not abandoned
