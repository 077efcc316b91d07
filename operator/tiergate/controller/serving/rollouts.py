"""Restarts an agent's workloads for the model that is published.

It is a queue item of its own, so a slow or refused write to a workload never delays a change of tier.
"""

import logging
from datetime import datetime, timedelta

from tiergate.api import names
from tiergate.api.base import Json
from tiergate.api.meta import ObjectKey
from tiergate.controller.cache.store import Store
from tiergate.controller.cache.workloads import Workloads, agent_of
from tiergate.kube import clock
from tiergate.kube.cache import Cache, Cached
from tiergate.kube.client import POD, Kube, Rejected
from tiergate.kube.queue import Item, WorkQueue
from tiergate.serving.rollout import RolloutAction, needs_a_look, next_step, unchanged_since
from tiergate.serving.workloads import Workload, pod_selector, read_pods, read_workload

log = logging.getLogger(__name__)

_POD_POLL = timedelta(seconds=3)  # Pods are not watched: there are many, and they matter for moments.
_REFUSED_POLL = timedelta(seconds=15)


class Rollouts:
    """Brings each labelled workload to the revision of its agent's ConfigMap."""

    def __init__(self, kube: Kube, store: Store, workloads: Workloads, queue: WorkQueue) -> None:
        self._kube, self._store, self._workloads, self._queue = kube, store, workloads, queue
        store.models.listeners.append(self._model_changed)
        for table in workloads.tables:
            table.listeners.append(self._workload_changed)

    def _model_changed(self, _old: Cached | None, new: Cached | None) -> None:
        if new and new.group and self._workloads.entries(new.group):
            self._queue.add(Item("Rollout", new.group))

    def _workload_changed(self, old: Cached | None, new: Cached | None) -> None:
        if old and new and (old.uid, old.group, old.raw) == (new.uid, new.group, new.raw):
            return
        for agent in {entry.group for entry in (old, new) if entry and entry.group and entry.group.name}:
            self._queue.add(Item("Rollout", agent))
            self._queue.add(Item("AgentTier", agent))

    async def reconcile(self, agent: ObjectKey) -> datetime | None:
        model = self._store.models.get(ObjectKey(agent.namespace, names.model_config_map(agent.name)))
        revision = _revision(model.body()) if model else None
        refusals, waiting = {}, False
        for table, entry in self._workloads.entries(agent):
            if revision and needs_a_look(Workload(**entry.body()), revision):
                try:
                    waiting |= await self._advance(agent, table, entry.key) is RolloutAction.WAIT
                except Rejected as error:
                    refusals[entry.uid] = str(error)
        if self._workloads.refusals.pop(agent, {}) != refusals:
            self._queue.add(Item("AgentTier", agent))
        if refusals:
            self._workloads.refusals[agent] = refusals
        return clock.now() + (_POD_POLL if waiting else _REFUSED_POLL) if waiting or refusals else None

    async def _advance(self, agent: ObjectKey, table: Cache, key: ObjectKey) -> RolloutAction | None:
        """The workload is read first and is the precondition, so an older revision never replaces a newer."""
        kind, name = table.source.kind, names.model_config_map(agent.name)
        body = await table.fetch(key)
        config_map = await self._store.models.fetch(ObjectKey(agent.namespace, name))
        if body is None or agent_of(body) != agent or "deletionTimestamp" in body["metadata"]:
            return None
        if not (config_map and self._store.models.source.has_label(config_map)):
            return None
        workload, revision = read_workload(kind.name, body, name), _revision(config_map)
        if revision is None:
            return None
        selected = [pod async for pod in self._kube.list(POD, key.namespace, labels=pod_selector(body))]
        step = next_step(workload, read_pods(workload, selected, name), revision, unchanged_since(config_map))
        if step is RolloutAction.RESTART:
            patch = {"spec": {"template": _annotated(revision)}, **_annotated(None)}
            table.put(await self._kube.merge(kind, body, patch))
            about = {"namespace": agent.namespace, "agent": agent.name}
            log.info("Restarted the %s for %s.", workload.title, config_map["data"].get("MODEL"), extra=about)
        elif step is RolloutAction.CONFIRM:
            table.put(await self._kube.merge(kind, body, _annotated(revision)))
        return step


def _revision(config_map: Json) -> str | None:
    annotations: dict[str, str] = config_map["metadata"].get("annotations", {})
    return annotations.get(names.REVISION_ANNOTATION)


def _annotated(revision: str | None) -> Json:
    return {"metadata": {"annotations": {names.REVISION_ANNOTATION: revision}}}
