"""Gives the run that its owner has recorded an EvalRun and, in its turn, exactly one Job."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from tiergate.api import names
from tiergate.api.base import format_time
from tiergate.api.catalog import Catalogs
from tiergate.api.evalrun import EvalRunStatus, Run
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.controller.cache.evalsets import EvalSetCache
from tiergate.controller.cache.store import Store
from tiergate.controller.isolation import tasks
from tiergate.controller.isolation.pool import WorkFailed
from tiergate.controller.isolation.workshop import Desk, Workshop
from tiergate.controller.runs import jobs
from tiergate.controller.runs.book import RunBook, RunMemories
from tiergate.controller.runs.capacity import RunCapacity
from tiergate.controller.runs.frozen_inputs import FrozenInputs
from tiergate.controller.runs.hand_overs import HandOvers
from tiergate.controller.runs.judge import failed_work
from tiergate.controller.runs.observer import POLL, RunObserver, error_state, run_status
from tiergate.controller.runs.service_target import check_service
from tiergate.controller.runs.spending import Spending
from tiergate.controller.settings import Settings
from tiergate.kube import clock
from tiergate.kube.background import Background
from tiergate.kube.cache import Cached
from tiergate.kube.client import EVAL_RUN, Conflict, Kube, Rejected
from tiergate.stored.labels import labels_for
from tiergate.stored.reports import Reports

_ASK_FOR_A_SLOT_AGAIN = timedelta(seconds=60)
_CLAIMS = 3
_PAUSE_SECONDS = 0.2


@dataclass(kw_only=True)
class Launcher:
    """Creates a run's objects, mostly beside the reconcile, and keeps its EvalRun's status current."""

    kube: Kube
    store: Store
    settings: Settings
    workshop: Workshop
    eval_sets: EvalSetCache
    slots: RunCapacity
    spending: Spending
    observer: RunObserver
    memories: RunMemories
    inputs: FrozenInputs
    hand_overs: HandOvers
    wake: Callable[[ObjectKey], None]
    background: Background[ObjectKey] = field(init=False)

    def __post_init__(self) -> None:
        self.background = Background("Launching a run", self.wake)

    async def advance(
        self, book: RunBook, run: Run, catalogs: Catalogs, *, may_start: bool
    ) -> datetime | None:
        """Returns when to come back."""
        owner, memory = book.owner, self.memories.edit(book.owner, run)
        if memory.ended:
            return None
        try:
            entry = await self._eval_run(book, run)
        except Rejected as error:
            memory.ended = error_state(_refused(error))
            return clock.now()
        status, again_at = run_status(entry), None
        if job := self.observer.job(owner, run):
            self.slots.release(owner)
            state, _ = self.observer.state(owner, run)
            await self._write_status(
                entry,
                phase=state.phase,
                message=state.note,
                job=job["metadata"]["name"],
                started_at=status.started_at or clock.now(),
                progress=self._progress(entry, owner, run),
            )
        elif status.started_at is None:
            if owner not in self.background:
                note, again_at = self._obstacle(book, run, may_start=may_start)
                if note != memory.note:
                    memory.note = note
                    self.wake(owner)
                if not note:
                    self.background.ensure(owner, run.id, lambda: self._launch(book, run, catalogs))
            if memory.note:
                await self._write_status(entry, message=memory.note)
        return again_at

    def _progress(self, entry: Cached, owner: ObjectKey, run: Run) -> object:
        """Each write wakes the owner, so progress that is written at every look would never let it rest."""
        memory, now = self.memories.edit(owner, run), clock.now()
        if memory.progress is None or now < memory.progress_due:
            return run_status(entry).progress
        memory.progress_due = now + POLL
        return memory.progress

    def _obstacle(self, book: RunBook, run: Run, *, may_start: bool) -> tuple[str, datetime | None]:
        """What the run waits for, if anything, and when to look again. If nothing, it holds a slot."""
        owner, catalog = book.owner, run.candidate.catalog
        until = self.spending.spent_until(owner.namespace).get(catalog)
        if until and run.purpose != "Reverify":
            self.slots.release(owner)
            return f"the namespace has used policy.maxTokensPerDay; it starts at {format_time(until)}", until
        if not may_start:
            self.slots.release(owner)
            return "it waits until the answers of the run before it are saved", None
        if not self.slots.request(owner, catalog):
            return "it waits for its turn under policy.maxConcurrentRuns", clock.now() + _ASK_FOR_A_SLOT_AGAIN
        return "", None

    async def _eval_run(self, book: RunBook, run: Run) -> Cached:
        runs, key = self.store.runs, ObjectKey(book.owner.namespace, run.name)
        if runs.get(key) is None:
            metadata = {
                "name": run.name,
                "namespace": key.namespace,
                "labels": {**labels_for(book.owner, "run"), names.RUN_LABEL: run.id},
                "ownerReferences": book.references,
            }
            await runs.create(EVAL_RUN.new(metadata, spec=run.to_json()))
        if (entry := runs.get(key)) is None:
            raise Rejected(0, "the EvalRun was deleted as soon as it was created")
        return entry

    async def _write_status(self, entry: Cached, **changes: object) -> None:
        status = run_status(entry)
        wanted = EvalRunStatus.model_validate({**dict(status), **changes})
        if wanted != status and status.phase.is_live:
            await self.store.runs.set_field(entry, "/status", wanted.to_json())

    async def _launch(self, book: RunBook, run: Run, catalogs: Catalogs) -> None:
        owner, memory = book.owner, self.memories.edit(book.owner, run)

        def note(text: str) -> None:
            memory.note = f"its input is to be built, and {text}"
            self.wake(owner)

        if self.observer.status(owner, run).started_at or not self.slots.request(
            owner, run.candidate.catalog
        ):
            return  # This is a second try.
        memory.launching = True
        try:
            async with self.workshop.desk(owner.namespace, note) as desk:
                needs = await self._build_input(desk, book, run, catalogs)
                if needs and (await book.reread()).in_flight == run and await self._claim(owner, run):
                    inputs = await self.inputs.upload(owner, run, desk.folder / tasks.INPUT)
                    await self.store.jobs.create(jobs.job(owner, run, needs, inputs, self.settings))
        except Problem as problem:
            memory.ended = error_state(problem)
        except WorkFailed as failure:
            memory.ended = error_state(failed_work("build the run's input", failure))
        except Rejected as error:
            memory.ended = error_state(_refused(error))
        finally:
            memory.launching, memory.note = False, ""
            self.slots.release(owner)
        if not (memory.ended or self.observer.job(owner, run)):
            await asyncio.sleep(_PAUSE_SECONDS)  # The wake-up that follows may ask for the same again.

    async def _build_input(
        self, desk: Desk, book: RunBook, run: Run, catalogs: Catalogs
    ) -> tasks.PodNeeds | None:
        owner, policy, now = book.owner, catalogs[run.candidate.catalog].policy, clock.now()
        eval_set = ObjectKey(owner.namespace, run.eval_set.name)
        summary = self.eval_sets.copy_resolved(eval_set, desk.folder / tasks.RESOLVED)
        if summary is None or summary.digest_under(policy) != run.eval_set.digest:
            return None  # The EvalSet has moved on, and the next reconcile sees to it.
        self.memories.edit(owner, run).summary = summary
        await check_service(self.kube, owner.namespace, summary.service)
        ended, number = list(book.ended.values()), 0
        earlier = Reports(self.kube).baseline_reports(
            owner, run, ended, now=now, max_age=policy.baseline_max_age
        )
        async for packed in earlier:
            tasks.earlier_report_file(desk.folder, number := number + 1).write_bytes(packed)
        await self.hand_overs.copy_inherited(book, run, desk.folder / tasks.ANSWERS)
        asked = {p.catalog for p in (run.applied, run.candidate, run.baseline, run.judge) if p}
        used = {name: catalog for name, catalog in catalogs.items() if name in asked}
        try:
            return await desk.run(tasks.build_input, run, owner.namespace, used, now)
        except Problem as problem:
            if problem.reason != Reason.REPORT_INVALID:
                raise
            name = self.hand_overs.name_for(owner, run)
            cause = (
                f"an earlier run's answers cannot be read; the platform team can delete the ConfigMap {name}"
            )
            raise Problem(problem.reason, cause) from None

    async def _claim(self, owner: ObjectKey, run: Run) -> bool:
        """It has a precondition, so of two writers only one goes on, and nobody does so twice."""
        runs, key = self.store.runs, ObjectKey(owner.namespace, run.name)
        for _ in range(_CLAIMS):
            if (entry := runs.get(key)) is None or run_status(entry).started_at:
                break
            try:
                await runs.set_field(entry, "/status", EvalRunStatus(started_at=clock.now()).to_json())
            except Conflict:
                await runs.fetch(key)
            else:
                return True
        return False


def _refused(error: Rejected) -> Problem:
    return Problem(Reason.LAUNCH_REFUSED, f"the API server refused it: {error}")
