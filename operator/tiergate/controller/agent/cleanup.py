"""Prunes an agent's old records, and all of a deleted agent's once their time is up."""

from datetime import datetime

from tiergate.api.agenttier import AgentTier
from tiergate.api.meta import ObjectKey
from tiergate.controller.cache.store import Store
from tiergate.gate.records.limits import Retention
from tiergate.gate.records.retention import forget_at, kept_sequences
from tiergate.kube.client import Kube
from tiergate.stored.history import History
from tiergate.stored.reports import Reports


class Cleanup:
    """Deletes the records that retention does not keep. Their runs and reports go with them."""

    def __init__(self, kube: Kube, store: Store, retention: Retention) -> None:
        self._store, self._retention = store, retention
        self._reports = Reports(kube)

    async def prune(
        self, key: ObjectKey, agent: AgentTier | None, history: History, now: datetime
    ) -> datetime | None:
        """Returns when a deleted agent's records will go."""
        if history.newest is None:
            return None
        due = forget_at(history.newest, self._retention) if agent is None else None
        kept = set() if due and due <= now else kept_sequences(history.specs, self._retention)
        if not kept and (orphaned := self._store.models.grouped(key)):
            await self._store.models.delete(orphaned[0])  # Left behind, it would be ahead of all records.
        for record in history.records:  # Oldest first, so that a crash leaves the newest.
            if record.spec.sequence not in kept:
                # A restore strips a report's owner, and gives the AgentTier a new uid.
                ownerless = record.restored or agent is None or record.spec.agent_uid != agent.metadata.uid
                if record.spec.result and ownerless:
                    await self._reports.delete(key, record.spec.result.run)
                await self._store.records.delete(record.entry)
        return due if kept else None
