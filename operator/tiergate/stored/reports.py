"""Stored reports: each in a ConfigMap, owned by the record that cites it and vouched for by its digest."""

import asyncio
import base64
import logging
from datetime import datetime, timedelta

from tiergate.api import names
from tiergate.api.base import Json, digest_bytes
from tiergate.api.evalrun import Run
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.tierdecision import EndedRun
from tiergate.api.verdict import Score
from tiergate.evals.exchange.report import Measurement
from tiergate.evals.exchange.report_codec import unpack_report
from tiergate.kube.client import CONFIG_MAP, TIER_DECISION, Conflict, Kube, Rejected
from tiergate.stored.history import History, StoredRecord
from tiergate.stored.labels import labels_for

log = logging.getLogger(__name__)


def cited_report(config_map: Json | None, result: EndedRun) -> bytes | None:
    """The packed report, if the ConfigMap holds the very one that the record cites."""
    packed = base64.b64decode((config_map or {}).get("binaryData", {}).get(names.REPORT_KEY, ""))
    return packed if digest_bytes(packed) == result.report_digest else None


class Reports:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube

    async def store(self, agent: ObjectKey, record: StoredRecord, run: Run, packed: bytes) -> None:
        metadata = {
            "name": names.report_config_map(run.name),
            "namespace": agent.namespace,
            "labels": labels_for(agent, "report"),
            "ownerReferences": TIER_DECISION.owner(record.entry.key.name, record.entry.uid),
        }
        data = {names.REPORT_KEY: base64.b64encode(packed).decode()}
        try:
            await self._kube.create(CONFIG_MAP, CONFIG_MAP.new(metadata, immutable=True, binaryData=data))
        except Conflict:
            return
        except Rejected as error:
            log.warning("The report of %s cannot be stored: %s", run.name, error, extra={"agent": agent})

    async def delete(self, agent: ObjectKey, run: Run) -> None:
        """For a restored report, which has lost its owner. The garbage collector takes the others."""
        found = await self._get(agent, run)
        if found and found["metadata"].get("labels", {}).get(names.ROLE_LABEL) == "report":
            await self._kube.delete(
                CONFIG_MAP, agent.namespace, found["metadata"]["name"], uid=found["metadata"]["uid"]
            )

    async def stored_baseline(
        self, agent: ObjectKey, run: Run, history: History, *, now: datetime, max_age: timedelta
    ) -> Measurement | None:
        """The baseline's answers to the same content, from the newest report that has all of them."""
        for record in reversed(history.specs):
            result = record.result
            if result is None or now - result.at >= max_age or not _has_baseline_for(result, run):
                continue
            if (packed := cited_report(await self._get(agent, result.run), result)) is None:
                continue
            try:
                side = (await asyncio.to_thread(unpack_report, packed)).baseline
            except Problem:
                continue
            # The age is that of the answers, so that reuse cannot be chained for ever.
            if side is not None and now - side.measured_at < max_age:
                return side
        return None

    async def _get(self, agent: ObjectKey, run: Run) -> Json | None:
        return await self._kube.get(CONFIG_MAP, agent.namespace, names.report_config_map(run.name))


def _has_baseline_for(result: EndedRun, run: Run) -> bool:
    earlier = result.run
    same = (earlier.eval_set.digest, earlier.baseline, earlier.judge) == (
        run.eval_set.digest,
        run.baseline,
        run.judge,
    )
    return same and result.report_digest is not None and _is_complete(result.verdict.baseline)


def _is_complete(score: Score | None) -> bool:
    return score is not None and score.passed + score.failed == score.total
