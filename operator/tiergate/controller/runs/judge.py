"""Works out the verdict of a run whose Job is over, beside the reconciles, and then wakes its owner."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta

from tiergate.api.base import clip, format_duration
from tiergate.api.evalrun import Run
from tiergate.api.meta import ObjectKey
from tiergate.api.parts.verdict import Phase
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.controller.isolation import tasks
from tiergate.controller.isolation.pool import OverBudget, WorkFailed
from tiergate.controller.isolation.workshop import Workshop
from tiergate.controller.runs.book import RunMemories
from tiergate.controller.runs.frozen_inputs import FrozenInputs
from tiergate.controller.runs.hand_overs import HandOvers
from tiergate.controller.runs.job_state import Exited, Starting
from tiergate.controller.runs.jobs import job_name
from tiergate.controller.runs.observer import POLL, RunObserver, error_state
from tiergate.controller.runs.pod_logs import PodLogs
from tiergate.controller.runs.service_target import check_service
from tiergate.controller.settings import Settings
from tiergate.gate.facts import RunState
from tiergate.kube import clock
from tiergate.kube.background import Background
from tiergate.kube.client import EVENT, ApiError, Kube, Rejected

_LOG_PATIENCE = timedelta(minutes=2)


class _LogUnreadable(Exception):
    pass


def failed_work(activity: str, failure: WorkFailed) -> Problem:
    reason = Reason.OVER_BUDGET if isinstance(failure, OverBudget) else Reason.CRASHED
    return Problem(reason, f"the operator cannot {activity}: {failure}")


@dataclass(kw_only=True)
class RunJudge:
    """Leaves a run's ending, and its report, in the run's memory."""

    kube: Kube
    settings: Settings
    workshop: Workshop
    observer: RunObserver
    memories: RunMemories
    logs: PodLogs
    inputs: FrozenInputs
    hand_overs: HandOvers
    wake: Callable[[ObjectKey], None]
    background: Background[ObjectKey] = field(init=False)

    def __post_init__(self) -> None:
        self.background = Background("Judging a run", self.wake)

    def start(self, owner: ObjectKey, run: Run) -> None:
        self.background.ensure(owner, run.id, lambda: self.judge(owner, run))

    async def judge(self, owner: ObjectKey, run: Run) -> None:
        if not isinstance(self.observer.job_state(owner, run), Exited):
            await self.observer.fetch(owner)  # Nothing is called lost on the word of a cache.
        if not self.observer.state(owner, run)[0].judging:
            return
        try:
            match state := self.observer.job_state(owner, run):
                case Exited():
                    self.memories.edit(owner, run).ended = await self._verdict(owner, run, state)
                case Starting():
                    raise await self._why_not_started(run, state)
                case Problem():
                    raise state
        except Problem as problem:
            self.memories.edit(owner, run).ended = await self._lost(owner, run, problem)

    async def _verdict(self, owner: ObjectKey, run: Run, state: Exited) -> RunState:
        give_up_at = clock.now() + _LOG_PATIENCE
        while True:
            try:
                judged = await self._judge_report(owner, run, state)
                break
            except _LogUnreadable as error:
                if clock.now() >= give_up_at:
                    raise Problem(
                        Reason.REPORT_MISSING, f"the runner's log cannot be read: {error}"
                    ) from None
            except WorkFailed as failure:
                raise failed_work("judge the report", failure) from None
            await asyncio.sleep(POLL.total_seconds())
        if judged.state.verdict and judged.state.verdict.phase == Phase.PASSED:
            await check_service(self.kube, owner.namespace, judged.service)
        return judged.state

    async def _judge_report(self, owner: ObjectKey, run: Run, state: Exited) -> tasks.Judged:
        memory = self.memories.edit(owner, run)

        def note(text: str) -> None:
            memory.note = f"its report is to be judged, and {text}"
            self.wake(owner)

        async with self.workshop.desk(owner.namespace, note) as desk:
            try:
                await self.logs.copy_end(state.pod, desk.folder / tasks.LOG)
            except ApiError as error:
                raise _LogUnreadable(error) from None
            await self.inputs.download(owner, run, desk.folder / tasks.INPUT)
            judged = await desk.run(tasks.judge_report, run, state.termination_message, memory.summary)
            memory.report, memory.unsaved = (desk.folder / tasks.REPORT).read_bytes(), True
        memory.tokens = max(memory.tokens, (judged.state.verdict and judged.state.verdict.tokens) or 0)
        return judged

    async def _lost(self, owner: ObjectKey, run: Run, problem: Problem) -> RunState:
        """There is no verdict, but what the run had answered and spent is in its log."""
        if pod := self.observer.pod(owner, run):  # It may be evicted before it was seen to run.
            self.logs.follow(owner, run, pod)
        await self.logs.last_lines(owner, run)
        await self.logs.catch_up(owner, run)
        try:
            gathered = await self.hand_overs.save(owner, run, priced=True)
        except (Rejected, WorkFailed):
            gathered = None  # The wind-up tries again, and says so.
        tokens = self.memories.get(owner, run).tokens
        return error_state(problem, tokens or None, gathered.cost if gathered else None)

    async def _why_not_started(self, run: Run, state: Starting) -> Problem:
        cause = state.note or await self._last_warning(run) or "its pod has not started"
        timeout = format_duration(self.settings.start_timeout)
        return Problem(state.reason, f"the Job did not start within {timeout}: {cause}")

    async def _last_warning(self, run: Run) -> str | None:
        """A quota, Pod Security or a failing mount shows only in Events."""
        events = self.kube.list(EVENT, self.settings.runs_namespace, fields="type=Warning")
        try:
            own = [e async for e in events if e["involvedObject"].get("name", "").startswith(job_name(run))]
        except ApiError:
            return None
        return clip(own[-1].get("message", ""), 400) if own else None
