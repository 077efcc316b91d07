"""Keeps a finding for each watched agent. It runs beside the queue, so Prometheus delays no reconcile."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime

from tiergate.api.meta import ObjectKey
from tiergate.api.parts.watch import Finding, Watch, WatchCheck
from tiergate.clients.prometheus import Prometheus, QueryError, tenant_header
from tiergate.controller.cache.catalogs import ParsedCatalogs
from tiergate.controller.cache.store import Store
from tiergate.controller.settings import Settings
from tiergate.controller.watch.promql import fill
from tiergate.gate.rules.watch import watched_since, watched_until
from tiergate.gate.rules.watch_checks import Reading, gravest, reading, times_to_ask
from tiergate.kube import clock
from tiergate.kube.cache import Cached
from tiergate.stored.history import read_history

log = logging.getLogger(__name__)

_LOOKS_IN_A_WATCH = 240
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1, 30


@dataclass(frozen=True)
class Subject:
    """All that a finding depends on, apart from Prometheus."""

    watch: Watch
    since: datetime
    until: datetime
    names: Mapping[str, str]


def prometheus_of(settings: Settings) -> Prometheus:
    return Prometheus(
        settings.prometheus_url,
        settings.prometheus_token_file,
        settings.prometheus_ca_file,
        tenant_header(settings.prometheus_tenant),
    )


async def look(prometheus: Prometheus, subject: Subject) -> Finding:
    """The gravest reading of the checks. Each waits for its turn, and then asks up to that moment."""

    async def read(check: WatchCheck) -> Reading:
        async with prometheus.slots:
            times = times_to_ask(check, subject.since, min(clock.now(), subject.until))
            if not times:
                return "NoData", f"the check {check.name} has no data yet"
            try:
                values = await prometheus.series(fill(check.query, subject.names), times)
                counting = check.requests if values else None
                requests = await prometheus.series(fill(counting, subject.names), times) if counting else []
            except QueryError as error:
                return "Error", f"the check {check.name} has no answer: {error}"
        return reading(check, times, values, requests)

    if not prometheus.url:
        unset = "the operator knows no Prometheus; set prometheus.url in its chart"
        return Finding(subject.since, "Error", unset)
    return Finding(subject.since, *gravest(await asyncio.gather(*map(read, subject.watch.checks))))


class Watcher:
    """Follows the records to know whom to watch, and wakes an agent when its finding changes."""

    def __init__(
        self, store: Store, catalogs: ParsedCatalogs, settings: Settings, wake: Callable[[ObjectKey], None]
    ) -> None:
        self._records, self._catalogs, self._settings, self._wake = store.records, catalogs, settings, wake
        self._findings: dict[ObjectKey, Finding] = {}
        self._watching: dict[ObjectKey, tuple[Subject, asyncio.Task[None]]] = {}
        self._watches: dict[str, Watch] = {}  # By catalog.
        self._changed: set[ObjectKey] = set()
        self._has_changes = asyncio.Event()
        store.records.listeners.append(self._record_changed)
        store.catalogs.listeners.append(self._catalog_changed)

    def finding(self, agent: ObjectKey) -> Finding | None:
        return self._findings.get(agent)

    async def run(self) -> None:
        """For as long as this replica leads."""
        self._changed.update(self._records.groups() if self._watches else ())
        prometheus = prometheus_of(self._settings)
        try:
            async with asyncio.TaskGroup() as tasks:
                while True:
                    self._has_changes.clear()
                    while self._changed:
                        self._follow(self._changed.pop(), prometheus, tasks)
                        await asyncio.sleep(0)  # A whole fleet's records take seconds to read.
                    await self._has_changes.wait()
        finally:
            self._findings.clear()
            self._watching.clear()

    def _record_changed(self, old: Cached | None, new: Cached | None) -> None:
        if self._watches and (entry := new or old) and entry.group:
            self._changed.add(entry.group)
            self._has_changes.set()

    def _catalog_changed(self, _old: Cached | None, _new: Cached | None) -> None:
        watches = {
            name: each.policy.watch for name, each in self._catalogs.valid.items() if each.policy.watch
        }
        if watches != self._watches:
            self._watches = watches
            self._findings.clear()  # A breach of a limit that has been withdrawn rolls nobody back.
            for _, task in self._watching.values():
                task.cancel()
            self._watching.clear()
            self._changed.update(self._records.groups())
            self._has_changes.set()

    def _follow(self, agent: ObjectKey, prometheus: Prometheus, tasks: asyncio.TaskGroup) -> None:
        subject = self._subject(agent)
        if agent in self._watching:
            if self._watching[agent][0] == subject:
                return
            self._watching.pop(agent)[1].cancel()
            self._findings.pop(agent, None)
        if subject and clock.now() < subject.until:
            self._watching[agent] = subject, tasks.create_task(self._watch(agent, subject, prometheus))

    def _subject(self, agent: ObjectKey) -> Subject | None:
        record = read_history(self._records, agent).newest
        until = watched_until(record, self._catalogs.valid) if record else None
        if record is None or until is None or record.failover:
            return None
        placement = record.applied.placement
        alias = f"{agent.namespace}.{agent.name}"
        names = {"namespace": agent.namespace, "agent": agent.name, "alias": alias, "model": placement.model}
        return Subject(self._watches[placement.catalog], watched_since(record), until, names)

    async def _watch(self, agent: ObjectKey, subject: Subject, prometheus: Prometheus) -> None:
        """Looks until a breach, which stands while the subject does, or until the whole watch is seen."""
        pause = subject.watch.duration.total_seconds() / _LOOKS_IN_A_WATCH
        while True:
            is_last = clock.now() >= subject.until
            try:
                found = await look(prometheus, subject)
            except Exception:  # The gate must go on.
                log.exception("Cannot watch.", extra={"namespace": agent.namespace, "agent": agent.name})
                found = Finding(subject.since, "Error", "the operator's log says why there is no answer")
            if found != self._findings.get(agent):
                self._findings[agent] = found
                self._wake(agent)
            if found.state == "Breached":
                return
            if is_last:
                break
            await asyncio.sleep(min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE))
        del self._watching[agent]
        self._findings.pop(agent, None)
        self._wake(agent)
