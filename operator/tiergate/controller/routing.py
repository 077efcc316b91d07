"""Which work a change to an object calls for."""

from tiergate.api.meta import ObjectKey
from tiergate.controller.cache.evalsets import EvalSetCache
from tiergate.controller.cache.store import Store
from tiergate.kube.cache import Cached
from tiergate.kube.queue import Item, WorkQueue


def _spec_changed(old: Cached | None, new: Cached | None) -> bool:
    return old is None or new is None or (old.uid, old.generation) != (new.uid, new.generation)


def _key(old: Cached | None, new: Cached | None) -> ObjectKey:
    return next(entry.key for entry in (new, old) if entry)


def wake_eval_set(store: Store, queue: WorkQueue, key: ObjectKey) -> None:
    queue.add(Item("EvalSet", key))
    for agent in store.agents.grouped(key):
        queue.add(Item("AgentTier", agent.key))


def wake_all(store: Store, queue: WorkQueue) -> None:
    for entry in store.catalogs:
        queue.add(Item("TierCatalog", entry.key))
    for entry in store.eval_sets:
        queue.add(Item("EvalSet", entry.key))
    leftovers = [key for table in (store.records, store.jobs, store.inputs) for key in table.groups()]
    for key in (*(entry.key for entry in store.agents), *leftovers):
        queue.add(Item("AgentTier", key))
    for table in store.workloads.tables if store.workloads else ():
        for key in table.groups():
            queue.add(Item("Rollout", key))


def route_changes(store: Store, queue: WorkQueue, suites: EvalSetCache) -> None:
    def agent_changed(old: Cached | None, new: Cached | None) -> None:
        # An edit may be an upgrade, and someone is waiting for it.
        edited = old is not None and new is not None and _spec_changed(old, new)
        queue.add(Item("AgentTier", _key(old, new)), urgent=edited)

    def owned_changed(old: Cached | None, new: Cached | None) -> None:
        for entry in (old, new):
            if entry and entry.group:
                queue.add(Item("AgentTier", entry.group))

    def catalog_changed(old: Cached | None, new: Cached | None) -> None:
        queue.add(Item("TierCatalog", _key(old, new)))
        if _spec_changed(old, new):
            for agent in store.agents:
                queue.add(Item("AgentTier", agent.key))

    def eval_set_changed(old: Cached | None, new: Cached | None) -> None:
        key = _key(old, new)
        if new is None:
            suites.forget(key)
        if _spec_changed(old, new):
            wake_eval_set(store, queue, key)
        else:
            queue.add(Item("EvalSet", key))

    def case_file_changed(old: Cached | None, new: Cached | None) -> None:
        namespace, name = _key(old, new)
        for eval_set in store.eval_sets.grouped(ObjectKey(namespace, "")):
            if name in suites.config_maps(eval_set.key):
                wake_eval_set(store, queue, eval_set.key)

    store.agents.listeners.append(agent_changed)
    store.catalogs.listeners.append(catalog_changed)
    store.eval_sets.listeners.append(eval_set_changed)
    store.case_files.listeners.append(case_file_changed)
    for table in (store.records, store.runs, store.models, store.jobs, store.pods, store.inputs):
        table.listeners.append(owned_changed)
