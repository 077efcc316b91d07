"""Gathers the facts about one agent. It only reads: from the store, and from the API server into it."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from tiergate.api import names
from tiergate.api.agenttier import AgentTier, AgentTierStatus
from tiergate.api.base import Json
from tiergate.api.meta import ObjectKey
from tiergate.api.parts.watch import Findings
from tiergate.api.problem import Problem
from tiergate.api.published import AliasState
from tiergate.api.reasons import Reason
from tiergate.controller.cache.catalogs import ParsedCatalogs
from tiergate.controller.cache.evalsets import EvalSetCache
from tiergate.controller.cache.failovers import ParsedFailovers
from tiergate.controller.cache.restores import Restores
from tiergate.controller.cache.store import Store
from tiergate.controller.cache.trials import trial_failures
from tiergate.controller.runs.observer import RunObserver
from tiergate.controller.runs.spending import Spending
from tiergate.controller.settings import Settings
from tiergate.gate.facts import Facts, RunState
from tiergate.kube import clock
from tiergate.kube.cache import Cached
from tiergate.stored.history import History, numbered, read_history
from tiergate.stored.labels import agent_selector
from tiergate.stored.model_config_map import model_key, published_of


@dataclass(frozen=True)
class Snapshot:
    """The facts, and the versions that they were read from, which are the preconditions of the writes."""

    key: ObjectKey
    facts: Facts
    history: History
    agent_entry: Cached | None
    model_entry: Cached | None
    look_again_at: datetime | None


class Gatherer:
    """Builds an agent's facts from the store, and refreshes the store from the API server."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        catalogs: ParsedCatalogs,
        suites: EvalSetCache,
        observer: RunObserver,
        *,
        spending: Spending | None = None,
        findings: Callable[[ObjectKey], Findings] = lambda _: Findings(),
        alias: Callable[[ObjectKey], AliasState] = lambda _: AliasState(),
    ) -> None:
        self._store, self._settings = store, settings
        self._catalogs, self._suites, self._observer = catalogs, suites, observer
        self.restores = Restores(store, settings.restore_settle)
        self._spending, self._failovers = spending, ParsedFailovers(store.failovers)
        self._findings, self._alias = findings, alias
        self._absent_since: dict[ObjectKey, datetime] = {}

    def cached(self, key: ObjectKey, *, foreign_config_map: bool = False) -> Snapshot:
        store = self._store
        history = read_history(store.records, key)
        record = history.newest
        run, look_again_at = (
            self._observer.state(key, record.run) if record and record.run else (RunState(), None)
        )
        agent_entry, model_entry = store.agents.get(key), store.models.get(model_key(key))
        body = agent_entry.body() if agent_entry else None
        agent = _agent(body) if body and "deletionTimestamp" not in body["metadata"] else None
        now = clock.now()
        if agent is None and record is not None:
            self._absent_since.setdefault(key, now)
        else:
            self._absent_since.pop(key, None)
        facts = Facts(
            now=now,
            nonce=secrets.token_hex(8),
            namespace=key.namespace,
            name=key.name,
            agent=agent,
            requested_by=body["metadata"]["tierManager"] if body else None,
            catalogs=self._catalogs.valid,
            catalog_faults=self._catalogs.faults,
            eval_set=self._suites.content(ObjectKey(key.namespace, agent.eval_set_name))
            if agent
            else _NO_AGENT,
            record=record,
            unreadable_record=history.unreadable,
            published=published_of(model_entry.body()) if model_entry else None,
            foreign_config_map=foreign_config_map,
            workloads=store.workloads.of(key) if store.workloads else None,
            run=run,
            restore_settles_at=self.restores.settles_at(history),
            absent_since=self._absent_since.get(key),
            runner_settings=self._settings.runner_digest,
            failovers=self._failovers.all,
            watch=self._findings(key).applied,
            canary_watch=self._findings(key).canary,
            alias=self._alias(key),
            trial_failures=trial_failures(store, key),
            tokens_spent_until=self._spending.spent_until(key.namespace) if self._spending else {},
        )
        return Snapshot(key, facts, history, agent_entry, model_entry, look_again_at)

    async def live(
        self, key: ObjectKey, earlier: Snapshot, *, doubted: bool, moving: bool
    ) -> Snapshot | None:
        """Reads from the API server all that a decision rests on. None if it moved meanwhile."""
        # A list costs as much as the namespace has records. A ConfigMap that is in step makes it needless:
        # a newer record has either moved the ConfigMap, or still has its name and so refuses the commit.
        in_step = not doubted and _is_in_step(earlier.facts)
        if not in_step:
            # First. Read last, the records could be newer than the wish that they are compared with.
            await self.fetch_records(key)
        sequence = self._newest(key)
        record, sources = earlier.facts.record, _sources(earlier.facts)
        catalogs, eval_set = sources
        in_flight = record is not None and record.run is not None
        async with asyncio.TaskGroup() as reads:
            config_map = reads.create_task(self._store.models.fetch(model_key(key)))
            reads.create_task(self._store.agents.fetch(key))
            if in_step:
                newest = ObjectKey(key.namespace, names.record_name(key.name, sequence))
                reads.create_task(self._store.records.fetch(newest))
            for name in catalogs:
                reads.create_task(self._store.catalogs.fetch(ObjectKey("", name)))
            if earlier.facts.failovers or (record and record.failover):
                reads.create_task(self._failovers.fetch())
            if in_flight:
                reads.create_task(self._observer.fetch(key))
            # A move with no run and no canary does not rest on it.
            if eval_set and (in_flight or not moving or (record and record.canary)):
                reads.create_task(self._fetch_eval_set(ObjectKey(key.namespace, eval_set)))
        found = config_map.result()
        foreign = found is not None and not self._store.models.source.has_label(found)
        snapshot = self.cached(key, foreign_config_map=foreign)
        facts = snapshot.facts
        if in_step and not _is_in_step(facts):
            return None
        if facts.published and facts.published.sequence > sequence:
            await self.fetch_records(key)  # Another writer may have gone on since the first read.
        unmoved = (
            self._newest(key) == sequence == (record.sequence if record else 0) or facts.unreadable_record
        )
        return snapshot if unmoved and _sources(facts) == sources else None

    async def with_live_failovers(self, key: ObjectKey) -> Snapshot | None:
        """Enough for a record that only starts or ends a failover. None unless the ConfigMap is in step."""
        await self._failovers.fetch()
        snapshot = self.cached(key)
        return snapshot if _is_in_step(snapshot.facts) else None

    async def fetch_records(self, key: ObjectKey) -> None:
        await self._store.records.fetch_group(key, agent_selector(key))

    async def _fetch_eval_set(self, key: ObjectKey) -> None:
        await self._store.eval_sets.fetch(key)
        files = [ObjectKey(key.namespace, name) for name in self._suites.config_maps(key)]
        await asyncio.gather(*map(self._store.case_files.fetch, files))

    def _newest(self, key: ObjectKey) -> int:
        return max((number for number, _ in numbered(self._store.records, key)), default=0)


_NO_AGENT = Problem(Reason.EVAL_SET_NOT_FOUND, "there is no AgentTier")


def _is_in_step(facts: Facts) -> bool:
    record, published = facts.record, facts.published
    return bool(
        record and published and published.sequence == record.sequence and not facts.unreadable_record
    )


def _sources(facts: Facts) -> tuple[set[str], str | None]:
    """The names of the catalogs and of the EvalSet that these facts depend on."""
    catalogs = {facts.record.applied.placement.catalog} if facts.record else set()
    if facts.record and facts.record.canary:
        catalogs.add(facts.record.canary.placement.catalog)
    if facts.agent is None:
        return catalogs, None
    return catalogs | {facts.agent.spec.catalog}, facts.agent.eval_set_name


def _agent(body: Json) -> AgentTier:
    try:
        status = AgentTierStatus.model_validate(body.get("status", {}))
    except ValueError:
        status = AgentTierStatus()  # It is derived, so one that cannot be read is written anew.
    return AgentTier.model_validate({**body, "status": status})
