"""Stored reports: each in a ConfigMap, owned by the record that cites it and vouched for by its digest."""

import base64
import logging
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from tiergate.api import names
from tiergate.api.base import Json, digest_bytes
from tiergate.api.evalrun import Run
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.tierdecision import EndedRun
from tiergate.evals.exchange.report_codec import unpack_report
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.baseline import NotReusable, may_supply_baseline, with_stored_baseline
from tiergate.evals.verdict.search import trial_input
from tiergate.kube.client import CONFIG_MAP, Conflict, Kube, NotFound, Rejected
from tiergate.stored.history import History
from tiergate.stored.labels import labels_for

log = logging.getLogger(__name__)


def cited_report(config_map: Json | None, result: EndedRun) -> bytes | None:
    """The packed report, if the ConfigMap holds the very one that the record cites."""
    packed = base64.b64decode((config_map or {}).get("binaryData", {}).get(names.REPORT_KEY, ""))
    return packed if digest_bytes(packed) == result.report_digest else None


def with_earlier_baseline(
    run_input: RunInput, run: Run, reports: Iterable[bytes], *, now: datetime, max_age: timedelta
) -> RunInput:
    """The input, with the baseline's answers from the first of the packed reports that can supply them."""
    trial = run.trial
    for packed in reports:
        with suppress(Problem, NotReusable):
            earlier = unpack_report(packed)
            if trial is None:
                return with_stored_baseline(run_input, earlier, now=now, max_age=max_age)
            shared = trial_input(run_input, seed=trial.seed, candidates=trial.candidates, earlier=earlier)
            if shared.stored_baseline or (shared.inherited and shared.inherited.baseline):
                return shared
    return trial_input(run_input, seed=trial.seed, candidates=trial.candidates) if trial else run_input


def _is_report(config_map: Json) -> bool:
    return bool(config_map["metadata"].get("labels", {}).get(names.ROLE_LABEL) == "report")


class Reports:
    """Writes, reads and deletes the ConfigMaps that hold reports."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube

    async def store(self, agent: ObjectKey, owners: list[Json], run: Run, packed: bytes) -> None:
        metadata = {
            "name": names.report_config_map(run.name),
            "namespace": agent.namespace,
            "labels": labels_for(agent, "report"),
            "ownerReferences": owners,
        }
        data = {names.REPORT_KEY: base64.b64encode(packed).decode()}
        try:
            await self._kube.create(CONFIG_MAP, CONFIG_MAP.new(metadata, immutable=True, binaryData=data))
        except Conflict:
            return
        except (Rejected, NotFound) as error:
            log.warning("The report of %s cannot be stored: %s", run.name, error, extra={"agent": agent})

    async def delete(self, agent: ObjectKey, run: Run) -> None:
        """For a restored report, which has lost its owner. The garbage collector takes the others."""
        found = await self._get(agent, run)
        if found and _is_report(found):
            await self._kube.delete(
                CONFIG_MAP, agent.namespace, found["metadata"]["name"], uid=found["metadata"]["uid"]
            )

    async def adopt(self, owner: ObjectKey, run: Run, owners: list[Json]) -> None:
        """Gives a restored report an owner again."""
        found = await self._get(owner, run)
        if found and _is_report(found) and not found["metadata"].get("ownerReferences"):
            found["metadata"]["ownerReferences"] = owners
            with suppress(Rejected):
                await self._kube.replace(CONFIG_MAP, found)

    async def baseline_reports(
        self, owner: ObjectKey, run: Run, ended: Sequence[EndedRun], *, now: datetime, max_age: timedelta
    ) -> AsyncIterator[bytes]:
        """The packed reports that may spare this run its baseline, newest first."""
        for result in reversed(ended):
            # A trial's candidates share whatever the baseline has answered, even if that is not all.
            shares = run.trial and result.report_digest and result.run.trial == run.trial
            useful = shares or may_supply_baseline(result, run, now=now, max_age=max_age)
            if useful and (packed := cited_report(await self._get(owner, result.run), result)):
                yield packed

    async def with_baseline(
        self, run_input: RunInput, run: Run, history: History, *, now: datetime, max_age: timedelta
    ) -> RunInput:
        """For `plan`, which has no workers: fetches the reports, and takes the baseline from them."""
        agent = ObjectKey(run_input.namespace, run_input.agent)
        found = self.baseline_reports(agent, run, history.results, now=now, max_age=max_age)
        return with_earlier_baseline(
            run_input, run, [packed async for packed in found], now=now, max_age=max_age
        )

    async def _get(self, agent: ObjectKey, run: Run) -> Json | None:
        return await self._kube.get(CONFIG_MAP, agent.namespace, names.report_config_map(run.name))
