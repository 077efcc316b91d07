"""Works out the verdict of a run whose Job is over, beside the reconciles, and then wakes its agent."""

import asyncio
import zlib
from collections.abc import Callable
from datetime import datetime, timedelta

from tiergate.api import names
from tiergate.api.base import clip, digest_bytes, format_duration
from tiergate.api.evalrun import Progress, Run
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.api.verdict import Phase
from tiergate.controller.cache.store import Store
from tiergate.controller.runs.job_state import Exited, Running, Starting
from tiergate.controller.runs.jobs import job_name, of_run, packed_input
from tiergate.controller.runs.observer import POLL, Ending, RunObserver, error_state
from tiergate.controller.runs.service_target import check_service
from tiergate.controller.settings import Settings
from tiergate.evals.exchange.report_codec import progress_from_log, report_from_log, unpack_report
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.gate.facts import RunState
from tiergate.kube import clock
from tiergate.kube.background import Background
from tiergate.kube.client import EVENT, ApiError, Kube
from tiergate.stored.labels import runs_selector

_LOG_PATIENCE = timedelta(minutes=2)
_LOG_SECONDS = 8
_REPORT_LINES = 2000


class RunJudge:
    """Reads a runner's log, and leaves the run's ending with the observer."""

    def __init__(
        self,
        kube: Kube,
        store: Store,
        settings: Settings,
        observer: RunObserver,
        wake: Callable[[ObjectKey], None],
    ) -> None:
        self._kube, self._store, self._settings, self._observer = kube, store, settings, observer
        self._poll_at: dict[ObjectKey, datetime] = {}
        self.tasks = Background("Judging a run", wake)

    def advance(self, agent: ObjectKey, run: Run) -> None:
        if self._observer.state(agent, run)[0].judging:
            self.tasks.ensure(agent, run.id, lambda: self._judge(agent, run))

    def forget(self, agent: ObjectKey) -> None:
        self.tasks.cancel(agent)
        self._poll_at.pop(agent, None)
        self._observer.endings.pop(agent, None)

    async def progress(self, agent: ObjectKey, run: Run) -> Progress | None:
        state, now = self._observer.job_state(agent, run), clock.now()
        if now < self._poll_at.setdefault(agent, now + POLL) or not isinstance(state, Running):
            return None
        self._poll_at[agent] = now + POLL
        try:
            return progress_from_log(await self._log(state.pod, 5, seconds=1))
        except ApiError:
            return None

    async def report(self, agent: ObjectKey, run: Run) -> bytes | None:
        """The packed report of a run whose Job is still there."""
        if (ending := self._observer.ending(agent, run)) and ending.report:
            return ending.report
        if not isinstance(state := self._observer.job_state(agent, run), Exited):
            return None
        return report_from_log(await self._log(state.pod, _REPORT_LINES), state.termination_message)

    async def _judge(self, agent: ObjectKey, run: Run) -> None:
        try:
            match state := self._observer.job_state(agent, run):
                case Starting():
                    raise await self._why_not_started(run, state)
                case Exited():
                    self._observer.endings[agent] = await self._verdict(agent, run, state)
        except Problem as problem:
            self._observer.endings[agent] = Ending(run.id, error_state(problem))

    async def _why_not_started(self, run: Run, state: Starting) -> Problem:
        cause = state.note or await self._last_warning(run) or "its pod has not started"
        timeout = format_duration(self._settings.start_timeout)
        return Problem(state.reason, f"the Job did not start within {timeout}: {cause}")

    async def _last_warning(self, run: Run) -> str | None:
        """A quota, Pod Security or a failing mount shows only in Events."""
        events = self._kube.list(EVENT, self._settings.runs_namespace, fields="type=Warning")
        try:
            own = [e async for e in events if e["involvedObject"].get("name", "").startswith(job_name(run))]
        except ApiError:
            return None
        return clip(own[-1].get("message", ""), 400) if own else None

    async def _verdict(self, agent: ObjectKey, run: Run, state: Exited) -> Ending:
        packed = report_from_log(await self._whole_log(state.pod), state.termination_message)
        plan = await self._frozen_plan(agent, run)
        verdict = await asyncio.to_thread(lambda: compute_verdict(plan, unpack_report(packed)))
        if verdict.phase == Phase.PASSED:
            await check_service(self._kube, agent.namespace, plan.suite)
        if verdict.reason == Reason.REPORT_INVALID:
            return Ending(run.id, RunState(verdict=verdict))
        return Ending(run.id, RunState(verdict=verdict, report_digest=digest_bytes(packed)), packed)

    async def _frozen_plan(self, agent: ObjectKey, run: Run) -> RunInput:
        """The report is judged against what was asked, whatever the EvalSet says by now."""
        if not of_run(self._store.inputs.grouped(agent), run.id):
            await self._store.inputs.fetch_group(agent, runs_selector(agent))
        packed = packed_input(of_run(self._store.inputs.grouped(agent), run.id))
        try:
            plan = await asyncio.to_thread(RunInput.unpack, packed)
        except (ValueError, OSError, EOFError, zlib.error):
            raise Problem(Reason.INPUT_LOST, "the run's frozen input is gone or damaged") from None
        asked = [
            target.placement if target else None for target in (plan.candidate, plan.baseline, plan.judge)
        ]
        if (plan.run_id, plan.digest, asked) != (
            run.id,
            run.eval_set.digest,
            [run.candidate, run.baseline, run.judge],
        ):
            raise Problem(Reason.INPUT_LOST, "the run's frozen input is not the one that was recorded")
        return plan

    async def _whole_log(self, pod: str) -> bytes:
        give_up_at = clock.now() + _LOG_PATIENCE
        while True:
            try:
                return await self._log(pod, _REPORT_LINES)
            except ApiError as error:
                if clock.now() >= give_up_at:
                    cause = f"the runner's log cannot be read: {error}"
                    raise Problem(Reason.REPORT_MISSING, cause) from None
            await asyncio.sleep(POLL.total_seconds())

    async def _log(self, pod: str, lines: int, seconds: float = _LOG_SECONDS) -> bytes:
        try:
            async with asyncio.timeout(seconds):
                return await self._kube.log(
                    self._settings.runs_namespace, pod, names.RUNNER_CONTAINER, tail=lines
                )
        except TimeoutError:
            raise ApiError(0, "the node did not answer") from None
