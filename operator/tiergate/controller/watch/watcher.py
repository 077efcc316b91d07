"""Keeps a finding for each watched agent. It runs beside the queue, so Prometheus delays no reconcile."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from tiergate.api.catalog import Catalogs, Placement
from tiergate.api.meta import ObjectKey
from tiergate.api.parts.watch import CanaryPolicy, Finding, Findings, Watch, WatchCheck
from tiergate.api.published import arm_id
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.clients.prometheus import Prometheus, QueryError, tenant_header
from tiergate.controller.cache.catalogs import ParsedCatalogs
from tiergate.controller.cache.store import Store
from tiergate.controller.settings import Settings
from tiergate.controller.watch.promql import fill
from tiergate.gate.rules.arms import compared
from tiergate.gate.rules.canary import step_of
from tiergate.gate.rules.watch import watched_since, watched_until
from tiergate.gate.rules.watch_checks import (
    Mark,
    Reading,
    Samples,
    gravest,
    healthy_time,
    marks_of,
    reading,
    times_to_ask,
)
from tiergate.kube import clock
from tiergate.kube.cache import Cached
from tiergate.stored.history import read_history

log = logging.getLogger(__name__)

_LOOKS_IN_A_WATCH, _LOOKS_IN_A_STEP = 240, 10
_NEVER = datetime.max.replace(tzinfo=UTC)
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1, 30


@dataclass(frozen=True)
class StepUnderWay:
    """What a canary is compared with, and what its step takes."""

    other_arm: Mapping[str, str]  # Its names.
    lasting: timedelta
    loaded_at: datetime | None
    loaded_in: int | None


@dataclass(frozen=True)
class Subject:
    """All that a finding depends on, apart from Prometheus."""

    watch: Watch
    since: datetime
    until: datetime
    names: Mapping[str, str]
    step: StepUnderWay | None = None  # Set for a canary.

    @property
    def pause(self) -> float:
        """The seconds between two looks."""
        pause = self.watch.duration / _LOOKS_IN_A_WATCH
        if self.step:
            pause = min(self.step.lasting, *(check.lasting for check in self.watch.checks)) / _LOOKS_IN_A_STEP
        return min(max(pause.total_seconds(), _SHORTEST_PAUSE), _LONGEST_PAUSE)


class _Arm(NamedTuple):
    agent: ObjectKey
    role: Literal["applied", "canary"]


def prometheus_of(settings: Settings) -> Prometheus:
    return Prometheus(
        settings.prometheus_url,
        settings.prometheus_token_file,
        settings.prometheus_ca_file,
        tenant_header(settings.prometheus_tenant),
    )


async def look(prometheus: Prometheus, subject: Subject) -> Finding:
    """The gravest reading of the checks. Each waits for its turn, and then asks up to that moment."""
    step = subject.step
    checks = [check for check in subject.watch.checks if step or check.has_bounds]
    if lack := _lack(prometheus, subject, checks):
        return Finding(subject.since, "Error", lack)
    results = await asyncio.gather(*(_read(prometheus, subject, check) for check in checks))
    completes = step.loaded_in if step and all(is_enough for _, is_enough in results) else None
    return Finding(subject.since, *gravest([found for found, _ in results]), completes)


def _lack(prometheus: Prometheus, subject: Subject, checks: Sequence[WatchCheck]) -> str | None:
    """Why no answer could say anything of the subject."""
    if not prometheus.url:
        return "the operator knows no Prometheus; set prometheus.url in its chart"
    if not checks:
        return "every check compares two arms, and there is no canary; give one a max or a min"
    if step := subject.step:
        blind = [c for c in checks if fill(c.query, subject.names) == fill(c.query, step.other_arm)]
        if blind == checks or any(check.compares_arms for check in blind):
            return f"the check {blind[-1].name} cannot tell the two arms apart; select by $arm"
    return None


async def _read(prometheus: Prometheus, subject: Subject, check: WatchCheck) -> tuple[Reading, bool]:
    """The check's reading, and whether it has been healthy for the time of a canary's step."""
    step = subject.step
    async with prometheus.slots:
        now = min(clock.now(), subject.until)
        if not (times := times_to_ask(check.lasting, subject.since, now)):
            return ("NoData", f"the check {check.name} has no data yet"), False
        try:
            found = reading(check, times, marks := await _marks(prometheus, subject, check, times))
            if found[0] != "Healthy" or not (
                step and step.loaded_at and step.loaded_at + step.lasting <= now
            ):
                return found, False
            if times.start - times.step >= step.loaded_at.timestamp():  # The step began before these times.
                times = times_to_ask(max(check.lasting, step.lasting), step.loaded_at, now)
                marks = await _marks(prometheus, subject, check, times)
        except QueryError as error:
            return ("Error", f"the check {check.name} has no answer: {error}"), False
    return found, healthy_time(times, marks, step.loaded_at) >= step.lasting


async def _marks(
    prometheus: Prometheus, subject: Subject, check: WatchCheck, times: range
) -> list[list[Mark]]:
    async def samples(names: Mapping[str, str]) -> Samples:
        values = await prometheus.series(fill(check.query, names), times)
        counting = check.requests if values else None
        return Samples(values, await prometheus.series(fill(counting, names), times) if counting else [])

    own = await samples(subject.names)
    if not (subject.step and check.compares_arms and own.values):
        return marks_of(check, times, own)
    other = await samples(subject.step.other_arm)
    if len(own.values) > 1 or len(other.values) > 1:
        raise QueryError("it compares the arms, so its query must give one series for each; aggregate it")
    return [compared(check, times, own, other)]


class Watcher:
    """Follows the records to know whom to watch, and wakes an agent when its finding changes."""

    def __init__(
        self, store: Store, catalogs: ParsedCatalogs, settings: Settings, wake: Callable[[ObjectKey], None]
    ) -> None:
        self._records, self._catalogs, self._settings, self._wake = store.records, catalogs, settings, wake
        self._findings: dict[_Arm, Finding] = {}
        self._watching: dict[_Arm, tuple[Subject, asyncio.Task[None]]] = {}
        self._watches: dict[str, tuple[Watch, CanaryPolicy | None]] = {}  # By catalog.
        self._changed: set[ObjectKey] = set()
        self._has_changes = asyncio.Event()
        store.records.listeners.append(self._record_changed)
        store.catalogs.listeners.append(self._catalog_changed)

    def findings(self, agent: ObjectKey) -> Findings:
        return Findings(self._findings.get(_Arm(agent, "applied")), self._findings.get(_Arm(agent, "canary")))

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
            name: (each.policy.watch, each.policy.canary)
            for name, each in self._catalogs.valid.items()
            if each.policy.watch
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
        record = read_history(self._records, agent).newest
        for arm, subject_of in ((_Arm(agent, "applied"), _applied), (_Arm(agent, "canary"), _canary)):
            subject = subject_of(agent, record, self._catalogs.valid) if record else None
            if arm in self._watching:
                if self._watching[arm][0] == subject:
                    continue
                before, task = self._watching.pop(arm)
                task.cancel()
                if subject is None or (subject.since, subject.names) != (before.since, before.names):
                    self._findings.pop(arm, None)  # That of a canary's last step stands until the next look.
            if subject and clock.now() < subject.until:
                self._watching[arm] = subject, tasks.create_task(self._watch(arm, subject, prometheus))

    async def _watch(self, arm: _Arm, subject: Subject, prometheus: Prometheus) -> None:
        """Looks until a breach, which stands while the subject does, or until the whole watch is seen."""
        agent = arm.agent
        while True:
            is_last = clock.now() >= subject.until
            try:
                found = await look(prometheus, subject)
            except Exception:  # The gate must go on.
                log.exception("Cannot watch.", extra={"namespace": agent.namespace, "agent": agent.name})
                found = Finding(subject.since, "Error", "the operator's log says why there is no answer")
            if found != self._findings.get(arm):
                self._findings[arm] = found
                self._wake(agent)
            if found.state == "Breached":
                return
            if is_last:
                break
            await asyncio.sleep(subject.pause)
        del self._watching[arm]
        self._findings.pop(arm, None)
        self._wake(agent)


def _applied(agent: ObjectKey, record: TierDecisionSpec, catalogs: Catalogs) -> Subject | None:
    until, placement = watched_until(record, catalogs), record.applied.placement
    if until is None or record.failover or not (watch := catalogs[placement.catalog].policy.watch):
        return None
    return Subject(watch, watched_since(record), until, _names(agent, placement))


def _canary(agent: ObjectKey, record: TierDecisionSpec, catalogs: Catalogs) -> Subject | None:
    canary, step = record.canary, step_of(record, catalogs)
    if not (canary and canary.weight and canary.started_at and step):
        return None
    watch = catalogs[canary.placement.catalog].policy.watch
    assert watch is not None, "a catalog with a canary has a watch"
    other_arm = _names(agent, record.applied.placement)
    under_way = StepUnderWay(other_arm, step.lasting, canary.loaded_at, canary.loaded_in)
    return Subject(watch, canary.started_at, _NEVER, _names(agent, canary.placement), under_way)


def _names(agent: ObjectKey, placement: Placement) -> dict[str, str]:
    alias = f"{agent.namespace}.{agent.name}"
    of_the_model = {"model": placement.model, "arm": arm_id(alias, placement)}
    return {"namespace": agent.namespace, "agent": agent.name, "alias": alias, **of_the_model}
