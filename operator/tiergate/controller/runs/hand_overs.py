"""The answers that a run without a verdict leaves to the next one. They are kept in the runs namespace."""

import base64
import logging
from datetime import datetime, timedelta
from pathlib import Path

from tiergate.api import names
from tiergate.api.base import Json, digest_of, format_time
from tiergate.api.evalrun import Run
from tiergate.api.meta import ObjectKey
from tiergate.api.parts.verdict import Phase
from tiergate.api.problem import Problem
from tiergate.api.tierdecision import REFUSALS_KEPT
from tiergate.controller.cache.catalogs import ParsedCatalogs
from tiergate.controller.cache.store import ANSWERS_ROLE, Store
from tiergate.controller.isolation import tasks
from tiergate.controller.isolation.pool import OverBudget
from tiergate.controller.isolation.workshop import Workshop
from tiergate.controller.runs.book import RunBook, RunMemories
from tiergate.controller.runs.frozen_inputs import FrozenInputs
from tiergate.controller.runs.jobs import launched_by, of_run, run_metadata
from tiergate.controller.settings import Settings
from tiergate.evals.verdict.hand_over import key_of
from tiergate.kube import clock
from tiergate.kube.cache import Cached
from tiergate.kube.client import CONFIG_MAP
from tiergate.stored.inputs import bytes_of
from tiergate.stored.labels import trial_of

log = logging.getLogger(__name__)

_SAVED_AT = f"{names.GROUP}/saved-at"
_EXPIRES_AT = f"{names.GROUP}/expires-at"  # Absent if it holds failures, which do not age out.


def has_verdict(phase: Phase) -> bool:
    return phase == Phase.PASSED or phase.is_refusal


class HandOvers:
    """Keeps one ConfigMap for each owner, content and candidate, until a verdict uses it up."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        *,
        catalogs: ParsedCatalogs,
        workshop: Workshop,
        inputs: FrozenInputs,
        memories: RunMemories,
    ) -> None:
        self._store, self._settings, self._catalogs = store, settings, catalogs
        self._workshop, self._inputs, self._memories = workshop, inputs, memories

    def name_for(self, owner: ObjectKey, run: Run) -> str:
        return str(self._key(owner, run))

    async def copy_inherited(self, book: RunBook, run: Run, file: Path) -> None:
        """Writes the file only if there are answers for this run to inherit."""
        async with self._workshop.transfer:
            stored = await self._store.answers.fetch(self._key(book.owner, run), whole=True)
            if stored is None or self._is_used_up(book, stored):
                return
            file.write_bytes(bytes_of(stored))  # noqa: ASYNC240
            if launched_by(stored) > run.sequence:  # Its records were lost, so no verdict would use it up.
                stored["metadata"]["annotations"][names.SEQUENCE_ANNOTATION] = str(run.sequence)
                await self._store.answers.replace(stored)

    async def save(
        self, owner: ObjectKey, run: Run, *, priced: bool = False, doubted: bool = False
    ) -> tasks.Gathered | None:
        """Adds what the run's memory holds. With `priced`, the result says what the run has spent. With
        `doubted`, only the candidate's failures are kept.

        It raises what another try may cure, so that nothing is deleted before the answers are safe.
        """
        memory, key = self._memories.edit(owner, run), self._key(owner, run)
        began = memory.progress or of_run(self._store.answers.grouped(owner), run.id)
        if not (memory.unsaved or ((priced or doubted) and began)):
            return None
        async with self._workshop.desk(owner.namespace) as desk:
            async with self._workshop.transfer:
                stored = await self._store.answers.fetch(key, whole=True)
            if stored and launched_by(stored) > run.sequence:
                return None  # Another writer is ahead of this one.
            own = stored is not None and stored["metadata"]["labels"].get(names.RUN_LABEL) == run.id
            if stored and own:
                (desk.folder / tasks.ANSWERS).write_bytes(bytes_of(stored))
            if priced or not own:
                await self._inputs.download(owner, run, desk.folder / tasks.INPUT)
            if memory.report:
                (desk.folder / tasks.REPORT).write_bytes(memory.report)
            memory.unsaved = False
            try:
                logs, since = [*memory.logs], self._began(owner, run)
                gathered = await desk.run(tasks.gather_answers, run, logs, since, doubted=doubted)
                await self._write(owner, run, (desk.folder / tasks.ANSWERS).read_bytes(), gathered, stored)
            except (Problem, OverBudget) as error:
                log.warning("The answers of %s cannot be kept: %s", run.name, error, extra={"agent": owner})
                return None
            except BaseException:
                memory.unsaved = True
                raise
        memory.tokens = max(memory.tokens, gathered.tokens or 0)
        return gathered

    def obsolete(self, book: RunBook, now: datetime) -> list[Cached]:
        """Those that are used up or have aged out, and the oldest of too many."""
        stored = [(entry, entry.body()) for entry in self._store.answers.grouped(book.owner)]
        stored.sort(key=lambda pair: launched_by(pair[1]), reverse=True)
        in_use = self._key(book.owner, book.in_flight) if book.in_flight else None
        return [
            entry
            for rank, (entry, body) in enumerate(stored)
            if self._is_used_up(book, body)
            or (entry.key != in_use and (rank >= REFUSALS_KEPT or self._has_expired(book, body, now)))
        ]

    def _key(self, owner: ObjectKey, run: Run) -> ObjectKey:
        digest = digest_of([*owner, key_of(run.eval_set.digest, run.candidate)])
        return ObjectKey(self._settings.runs_namespace, f"eval-answers-{digest[-32:]}")

    def _is_used_up(self, book: RunBook, stored: Json) -> bool:
        return any(
            has_verdict(result.verdict.phase)
            and result.run.sequence >= launched_by(stored)
            and self._key(book.owner, result.run).name == stored["metadata"]["name"]
            for result in book.ended.values()
        )

    def _has_expired(self, book: RunBook, stored: Json, now: datetime) -> bool:
        annotations = stored["metadata"]["annotations"]
        if _EXPIRES_AT in annotations and datetime.fromisoformat(annotations[_EXPIRES_AT]) <= now:
            return True
        if book.references or book.sequence or _SAVED_AT not in annotations:
            return False
        # Its owner is gone. A restore may yet bring it back, and an agent's failures outlast its namespace.
        kept_for = timedelta(days=1) if trial_of(book.owner) else self._settings.retention.deleted_agents
        return datetime.fromisoformat(annotations[_SAVED_AT]) + kept_for <= now

    def _began(self, owner: ObjectKey, run: Run) -> datetime:
        inputs = of_run(self._store.inputs.grouped(owner), run.id)
        times = (datetime.fromisoformat(part["metadata"]["creationTimestamp"]) for part in inputs)
        return min([*times, self._memories.get(owner, run).since])

    async def _write(
        self, owner: ObjectKey, run: Run, packed: bytes, gathered: tasks.Gathered, stored: Json | None
    ) -> None:
        metadata = run_metadata(owner, run, self._key(owner, run).name, ANSWERS_ROLE, self._settings)
        now, catalog = clock.now(), self._catalogs.valid.get(run.candidate.catalog)
        metadata["annotations"][_SAVED_AT] = format_time(now)
        if catalog and not gathered.has_failures:
            metadata["annotations"][_EXPIRES_AT] = format_time(now + catalog.policy.baseline_max_age)
        body = CONFIG_MAP.new(metadata, binaryData={names.REPORT_KEY: base64.b64encode(packed).decode()})
        if stored:
            metadata["resourceVersion"] = stored["metadata"]["resourceVersion"]
        await (self._store.answers.replace(body) if stored else self._store.answers.create(body))
