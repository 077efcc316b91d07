"""Which work a change to an object calls for."""

from tiergate.api.meta import ObjectKey
from tiergate.api.names import ROLLBACK_ANNOTATION
from tiergate.controller.cache.evalsets import EvalSetCache
from tiergate.controller.cache.store import Store
from tiergate.gate.facts import EvalSetVersion
from tiergate.kube.cache import Cached
from tiergate.kube.queue import Item, WorkQueue
from tiergate.stored.labels import trial_of


def _spec_changed(old: Cached | None, new: Cached | None) -> bool:
    return old is None or new is None or (old.uid, old.generation) != (new.uid, new.generation)


def _key(old: Cached | None, new: Cached | None) -> ObjectKey:
    return next(entry.key for entry in (new, old) if entry)


def _asks_for_a_rollback(old: Cached, new: Cached) -> bool:
    before, after = (entry.body()["metadata"]["annotations"].get(ROLLBACK_ANNOTATION) for entry in (old, new))
    return bool(before != after)


def wake_owner(queue: WorkQueue, owner: ObjectKey) -> None:
    trial = trial_of(owner)
    queue.add(Item("TierTrial", trial) if trial else Item("AgentTier", owner))


def _wake_trials(store: Store, queue: WorkQueue, agent: ObjectKey) -> None:
    for trial in store.trials.grouped(agent):
        queue.add(Item("TierTrial", trial.key))


def wake_eval_set(store: Store, queue: WorkQueue, key: ObjectKey) -> None:
    queue.add(Item("EvalSet", key))
    for agent in store.agents.grouped(key):
        queue.add(Item("AgentTier", agent.key))
        _wake_trials(store, queue, agent.key)


def wake_all(store: Store, queue: WorkQueue) -> None:
    for entry in store.catalogs:
        queue.add(Item("TierCatalog", entry.key))
    for entry in store.eval_sets:
        queue.add(Item("EvalSet", entry.key))
    tables = (store.records, store.jobs, store.inputs, store.answers, store.evidence)
    for key in (*(entry.key for entry in store.agents), *(key for table in tables for key in table.groups())):
        wake_owner(queue, key)
    for entry in store.trials:
        queue.add(Item("TierTrial", entry.key))
    for table in store.workloads.tables if store.workloads else ():
        for key in table.groups():
            queue.add(Item("Rollout", key))


def route_changes(store: Store, queue: WorkQueue, suites: EvalSetCache) -> None:
    def agent_changed(old: Cached | None, new: Cached | None) -> None:
        # An edit may be an upgrade, and someone is waiting for it.
        edited = (
            old is not None
            and new is not None
            and (_spec_changed(old, new) or _asks_for_a_rollback(old, new))
        )
        queue.add(Item("AgentTier", _key(old, new)), urgent=edited)
        _wake_trials(store, queue, _key(old, new))

    def owned_changed(old: Cached | None, new: Cached | None) -> None:
        for entry in (old, new):
            if entry and entry.group:
                wake_owner(queue, entry.group)

    def record_added(old: Cached | None, new: Cached | None) -> None:
        if old is None and new and new.group:
            _wake_trials(store, queue, new.group)

    def wake_everyone(*, urgent: bool) -> None:
        for agent in store.agents:
            queue.add(Item("AgentTier", agent.key), urgent=urgent)
        for trial in store.trials:
            queue.add(Item("TierTrial", trial.key))

    def catalog_changed(old: Cached | None, new: Cached | None) -> None:
        queue.add(Item("TierCatalog", _key(old, new)))
        if _spec_changed(old, new):
            wake_everyone(urgent=False)
            for entry in store.eval_sets:
                content = suites.content(entry.key)
                if isinstance(content, EvalSetVersion) and content.suite.anthropic_warnings:
                    queue.add(Item("EvalSet", entry.key))

    def failover_changed(old: Cached | None, new: Cached | None) -> None:
        if _spec_changed(old, new):
            wake_everyone(urgent=True)
            for key in store.models.groups():  # A ConfigMap can outlive its AgentTier.
                queue.add(Item("AgentTier", key), urgent=True)

    def trial_changed(old: Cached | None, new: Cached | None) -> None:
        queue.add(Item("TierTrial", _key(old, new)))

    def trial_state_changed(_: Cached | None, new: Cached | None) -> None:
        """Its agent's record must note a failure."""
        key = trial_of(new.group) if new and new.group else None
        if key and (trial := store.trials.get(key)) and trial.group:
            queue.add(Item("AgentTier", trial.group))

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
    store.failovers.listeners.append(failover_changed)
    store.records.listeners.append(record_added)
    store.trials.listeners.append(trial_changed)
    store.trial_states.listeners.append(trial_state_changed)
    owned = (
        store.records,
        store.runs,
        store.models,
        store.jobs,
        store.pods,
        store.inputs,
        store.trial_states,
    )
    for table in owned:
        table.listeners.append(owned_changed)
