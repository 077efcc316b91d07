"""Counts each namespace's tokens against policy.maxTokensPerDay, in a ledger that the team cannot reach."""

from datetime import datetime, timedelta
from typing import NamedTuple

from tiergate.api import names
from tiergate.api.base import Json, format_time
from tiergate.api.meta import ObjectKey
from tiergate.api.tierdecision import EndedRun
from tiergate.controller.cache.catalogs import ParsedCatalogs
from tiergate.controller.cache.store import SPEND_ROLE, Store
from tiergate.controller.runs.book import RunMemories
from tiergate.controller.settings import Settings
from tiergate.kube import clock
from tiergate.kube.client import CONFIG_MAP

_DAY = timedelta(hours=24)
_ENTRIES = 5000  # A ConfigMap holds 1 MiB.


class _Bill(NamedTuple):
    at: datetime
    tokens: int
    catalog: str


class Spending:
    """Reads and writes the ledgers: a line for each run of the last 24 hours. Live runs count as they go."""

    def __init__(
        self, store: Store, settings: Settings, catalogs: ParsedCatalogs, memories: RunMemories
    ) -> None:
        self._ledgers, self._namespace = store.spend, settings.runs_namespace
        self._catalogs, self._memories = catalogs, memories

    def spent_until(self, namespace: str) -> dict[str, datetime]:
        """For each catalog whose limit the namespace has reached: when it is below it again."""
        limits = {name: c.policy.max_tokens_per_day for name, c in self._catalogs.valid.items()}
        if not any(limits.values()):
            return {}
        entry = self._ledgers.get(self._key(namespace))
        live = {
            run_id: _Bill(memory.since, memory.tokens, memory.catalog)
            for owner, memories in self._memories.by_owner.items()
            if owner.namespace == namespace
            for run_id, memory in memories.items()
        }
        totals, until = dict.fromkeys(limits, 0), dict[str, datetime]()
        for bill in sorted((live | _bills(entry.body() if entry else None)).values(), reverse=True):
            if limit := limits.get(bill.catalog):
                totals[bill.catalog] += bill.tokens
                if totals[bill.catalog] >= limit and bill.at + _DAY > clock.now():
                    until.setdefault(bill.catalog, bill.at + _DAY)
        return until

    async def enter(self, owner: ObjectKey, run_id: str, result: EndedRun | None) -> None:
        """A run whose owner was deleted has no result, and counts too. Entering one again changes nothing."""
        key, memory = self._key(owner.namespace), self._memories.by_owner.get(owner, {}).get(run_id)
        if memory is None:
            return
        tokens = max(memory.tokens, (result and result.verdict.tokens) or 0)
        catalog = self._catalogs.valid.get(memory.catalog)
        if not tokens or catalog is None or catalog.policy.max_tokens_per_day is None:
            return
        stored = await self._ledgers.fetch(key)
        bills = _bills(stored)
        if run_id in bills and bills[run_id].tokens >= tokens:
            return
        bills[run_id] = _Bill(result.at if result else clock.now(), tokens, memory.catalog)
        data = {id_: f"{format_time(at)} {used} {name}" for id_, (at, used, name) in _few(bills).items()}
        if stored:
            await self._ledgers.replace({**stored, "data": data})
            return
        labels = {names.ROLE_LABEL: SPEND_ROLE, names.NAMESPACE_LABEL: owner.namespace}
        metadata = {"name": key.name, "namespace": key.namespace, "labels": labels}
        await self._ledgers.create(CONFIG_MAP.new(metadata, data=data))

    def _key(self, namespace: str) -> ObjectKey:
        return ObjectKey(self._namespace, f"eval-spend-{namespace}")


def _bills(ledger: Json | None) -> dict[str, _Bill]:
    bills = {}
    for run_id, line in (ledger or {}).get("data", {}).items():
        try:
            at, tokens, catalog = line.split()
            if (bill := _Bill(datetime.fromisoformat(at), int(tokens), catalog)).at + _DAY > clock.now():
                bills[run_id] = bill
        except (ValueError, TypeError):
            continue  # An edit by hand must not stop every reconcile in the namespace.
    return bills


def _few(bills: dict[str, _Bill]) -> dict[str, _Bill]:
    """Past the ledger's room, the oldest bills of a catalog are added to its next one."""
    kept, carried = {}, dict[str, int]()
    ordered = sorted(bills.items(), key=lambda pair: pair[1])
    last = {bill.catalog: run_id for run_id, bill in ordered}
    for index, (run_id, bill) in enumerate(ordered):
        tokens = bill.tokens + carried.pop(bill.catalog, 0)
        if index < len(ordered) - _ENTRIES and last[bill.catalog] != run_id:
            carried[bill.catalog] = tokens
        else:
            kept[run_id] = bill._replace(tokens=tokens)
    return kept
