"""Notices a restore, whose objects arrive in any order, so that half of one is not taken for the whole."""

from datetime import datetime, timedelta

from tiergate.api.meta import ObjectKey
from tiergate.controller.cache.store import Store
from tiergate.kube import clock
from tiergate.kube.cache import Cached
from tiergate.stored.history import History, StoredRecord, numbered


class Restores:
    """Knows when the latest restore began and ended, and which agents must wait for it."""

    def __init__(self, store: Store, settle: timedelta) -> None:
        self._records, self._agents, self._settle = store.records, store.agents, settle
        self._first: datetime | None = None  # When the latest restore's first and last objects were created.
        self._last: datetime | None = None
        store.records.listeners.append(self._record_changed)
        store.models.listeners.append(self._model_changed)
        store.runs.listeners.append(self._run_changed)

    def settles_at(self, history: History) -> datetime | None:
        """An agent that the operator has looked after here is whole already, and is not delayed."""
        if self._first is None or self._last is None:
            return None
        records = history.records
        # One that was admitted just before may be a restored one, whose AgentTier came ahead of its past.
        admitted = records[0].spec.at if records and records[0].spec.sequence == 1 else None
        just_admitted = admitted is not None and admitted >= self._first - self._settle
        return (
            self._last + self._settle
            if not records or self._is_imported(records[-1]) or just_admitted
            else None
        )

    def _is_imported(self, record: StoredRecord) -> bool:
        """Velero puts a record's old field managers back. No tool can put an AgentTier's uid back."""
        agent = self._agents.get(ObjectKey(record.entry.key.namespace, record.spec.agent))
        return record.restored or agent is None or agent.uid != record.spec.agent_uid

    def under_way(self, now: datetime) -> bool:
        return self._last is not None and now < self._last + self._settle

    def _record_changed(self, old: Cached | None, new: Cached | None) -> None:
        if old is None and new is not None and b'"restored":true' in new.raw:
            self._arrived(new)

    def _model_changed(self, old: Cached | None, new: Cached | None) -> None:
        if old is None and new is not None and _has_lost_its_owner(new):
            self._arrived(new)

    def _run_changed(self, old: Cached | None, new: Cached | None) -> None:
        """One that is ahead of its records would otherwise be deleted as an orphan."""
        if old is None and new is not None and new.group and _has_lost_its_owner(new):
            newest = max((number for number, _ in numbered(self._records, new.group)), default=0)
            if new.body()["spec"]["sequence"] > newest:
                self._arrived(new)

    def _arrived(self, entry: Cached) -> None:
        created = min(datetime.fromisoformat(entry.body()["metadata"]["creationTimestamp"]), clock.now())
        if self._last is None or created > self._last + self._settle:
            self._first = created
        self._last = max(created, self._last or created)


def _has_lost_its_owner(entry: Cached) -> bool:
    return b'"ownerReferences":' not in entry.raw
