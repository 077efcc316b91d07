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

# A team can keep its verdict from being recorded, as with a quota. Its Job then must not block the others.
_FINISHED_JOB_COUNTS_FOR = timedelta(minutes=5)


@dataclass
class _Request:
    catalog: str
    granted: bool = False


class RunCapacity:
    """Grants the right to create a Job."""

    def __init__(self, jobs: Cache, catalogs: ParsedCatalogs, wake: Callable[[ObjectKey], None]) -> None:
        self._jobs, self._catalogs, self._wake = jobs, catalogs, wake
        self._requests: dict[ObjectKey, _Request] = {}  # Oldest first.
        self._turns = itertools.count(1)
        self._last_turn: dict[str, int] = {}
        jobs.listeners.append(self._job_changed)

    @property
    def waiting(self) -> int:
        return sum(not request.granted for request in self._requests.values())

    def is_waiting(self, agent: ObjectKey) -> bool:
        return agent in self._requests and not self._requests[agent].granted

    def request(self, agent: ObjectKey, catalog: str) -> bool:
        """Whether the agent may create a Job now. If not, it is woken in its turn."""
        if agent not in self._requests or self._requests[agent].catalog != catalog:
            self.release(agent)
            self._requests[agent] = _Request(catalog)
        self._grant(catalog)
        return self._requests[agent].granted

    def release(self, agent: ObjectKey) -> None:
        """Call it once the Job exists, and counts by itself, or is no longer wanted."""
        request = self._requests.pop(agent, None)
        if request and request.granted:
            self._grant(request.catalog)

    def _job_changed(self, old: Cached | None, new: Cached | None) -> None:
        if new is None:
            for catalog in {request.catalog for request in self._requests.values()}:
                self._grant(catalog)

    def _grant(self, name: str) -> None:
        catalog = self._catalogs.valid.get(name)
        requests = {agent: request for agent, request in self._requests.items() if request.catalog == name}
        in_use = Counter(agent.namespace for agent, request in requests.items() if request.granted)
        in_use.update(job.group.namespace for job in self._jobs if job.group and _holds_slot(job, name))
        waiting = [agent for agent, request in requests.items() if not request.granted]
        while catalog and waiting and in_use.total() < catalog.policy.max_concurrent_runs:
            agent = min(waiting, key=lambda a: (in_use[a.namespace], self._last_turn.get(a.namespace, 0)))
            waiting.remove(agent)
            requests[agent].granted = True
            in_use[agent.namespace] += 1
            self._last_turn[agent.namespace] = next(self._turns)
            self._wake(agent)


def _holds_slot(entry: Cached, catalog: str) -> bool:
    job = entry.body()
    finished = finished_at(job)
    abandoned = finished is not None and clock.now() - finished > _FINISHED_JOB_COUNTS_FOR
    return job["metadata"]["annotations"].get(CATALOG_ANNOTATION) == catalog and not abandoned
