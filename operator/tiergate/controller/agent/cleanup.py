"""What follows a verdict: the report is stored, the EvalRun closed, the Job deleted, old records pruned."""

import logging
from datetime import datetime

from tiergate.api import names
from tiergate.api.agenttier import AgentTier
from tiergate.api.base import Json, digest_bytes
from tiergate.api.evalrun import EvalRunStatus
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.verdict import Phase
from tiergate.controller.cache.store import Store
from tiergate.controller.runs.judge import RunJudge
from tiergate.controller.runs.observer import run_status
from tiergate.gate.retention import Retention, forget_at, kept_sequences
from tiergate.kube.cache import Cached
from tiergate.kube.client import AGENT_TIER, Kube, NotFound, Rejected
from tiergate.stored.history import History, StoredRecord, read_history
from tiergate.stored.labels import agent_selector
from tiergate.stored.reports import Reports

log = logging.getLogger(__name__)


def _launched_by(body: Json) -> int:
    sequence = body["metadata"]["annotations"].get(names.SEQUENCE_ANNOTATION, "")
    return int(sequence) if sequence.isdecimal() else 0


class Cleanup:
    """Removes what an agent's ended runs and old records leave behind."""

    def __init__(self, kube: Kube, store: Store, judge: RunJudge, retention: Retention) -> None:
        self._store, self._judge, self._retention = store, judge, retention
        self._reports = Reports(kube)

    async def finish_ended_runs(self, key: ObjectKey, agent: AgentTier | None, history: History) -> None:
        store = self._store
        objects = [
            (table, entry, entry.body())
            for table in (store.jobs, store.inputs)
            for entry in table.grouped(key)
        ]
        runs = [(entry, entry.body()) for entry in store.runs.grouped(key)]
        launches = [_launched_by(body) for *_, body in objects] + [
            body["spec"]["sequence"] for _, body in runs
        ]
        if max(launches, default=0) > (history.newest.sequence if history.newest else 0):
            # Either another writer is ahead of this one, or these are orphans. The API server knows.
            await store.records.fetch_group(key, agent_selector(key))
            history = read_history(store.records, key)
        in_flight = history.newest.run.id if history.newest and history.newest.run else None
        for table, entry, body in objects:
            run_id = body["metadata"]["labels"].get(names.RUN_LABEL, "")
            if run_id != in_flight:
                if table is store.jobs and (record := history.ending(run_id)):
                    await self._save_report(key, record)
                await table.delete(entry)
        for entry, body in runs:
            if body["spec"]["id"] != in_flight:
                await self._close(entry, body, agent, history.ending(body["spec"]["id"]))
        if in_flight is None:
            self._judge.forget(key)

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

    async def _save_report(self, key: ObjectKey, record: StoredRecord) -> None:
        result = record.spec.result
        if result is None or result.report_digest is None:
            return
        try:
            packed = await self._judge.report(key, result.run)
        except (Problem, NotFound, Rejected):
            packed = None
        if packed and digest_bytes(packed) == result.report_digest:
            await self._reports.store(key, record, result.run, packed)
        else:
            log.warning(
                "The report of %s is no longer in its pod's log.", result.run.name, extra={"agent": key}
            )

    async def _close(
        self, entry: Cached, body: Json, agent: AgentTier | None, record: StoredRecord | None
    ) -> None:
        if record is None or record.spec.result is None:
            await self._store.runs.delete(entry)  # Its record was pruned, or it never had one.
            return
        result, status = record.spec.result, run_status(entry)
        if status.phase in (Phase.PENDING, Phase.RUNNING):
            closed = EvalRunStatus(
                phase=result.verdict.phase,
                message=result.verdict.message,
                job=status.job,
                started_at=status.started_at,
                finished_at=result.at,
                verdict=result.verdict,
                report=names.report_config_map(result.run.name) if result.report_digest else None,
            )
            await self._store.runs.set_field(entry, "/status", closed.to_json())
        elif agent and not body["metadata"].get("ownerReferences"):  # A restore strips them.
            owner = AGENT_TIER.owner(agent.metadata.name, agent.metadata.uid)
            await self._store.runs.set_field(entry, "/metadata/ownerReferences", owner)
