"""What has become of the run that a record names: waiting, running, or ended with a verdict."""

import asyncio
import zlib
from dataclasses import dataclass
from datetime import datetime, timedelta

from tiergate.api import names
from tiergate.api.base import Json, clip, digest_bytes, format_duration
from tiergate.api.evalrun import EvalRunStatus, Progress, Run
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.api.verdict import Phase, Verdict
from tiergate.controller.cache.store import Store
from tiergate.controller.runs.capacity import RunCapacity
from tiergate.controller.runs.job_state import Exited, Running, Starting, job_state
from tiergate.controller.runs.jobs import job_name, of_run, packed_input
from tiergate.controller.runs.service_target import check_service
from tiergate.controller.settings import Settings
from tiergate.evals.exchange.report_codec import progress_from_log, report_from_log, unpack_report
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.gate.facts import RunState
from tiergate.kube import clock
from tiergate.kube.cache import Cached
from tiergate.kube.client import EVENT, ApiError, Kube

POLL = timedelta(seconds=3)
_CLAIM_GRACE = timedelta(seconds=15)  # Another writer may be between its claim and its Job.
_LOG_PATIENCE = timedelta(minutes=2)
_LOG_SECONDS = 8
_REPORT_LINES = 2000

Observation = tuple[RunState, datetime | None]  # And when to look again.


@dataclass
class _Memory:
    """Only what can be read or worked out again after a restart."""

    run_id: str
    ended: RunState | None = None
    report: bytes | None = None
    log_unreadable_since: datetime | None = None
    progress: Progress | None = None
    polled_at: datetime | None = None


def run_status(entry: Cached | None) -> EvalRunStatus:
    try:
        return EvalRunStatus.model_validate(entry.body().get("status", {}) if entry else {})
    except ValueError:
        return EvalRunStatus()


def _error(problem: Problem) -> RunState:
    return RunState(verdict=Verdict(phase=Phase.ERROR, reason=problem.reason, message=problem.message))


class RunObserver:
    def __init__(self, kube: Kube, store: Store, settings: Settings, slots: RunCapacity) -> None:
        self._kube, self._store, self._settings, self._slots = kube, store, settings, slots
        self._memories: dict[ObjectKey, _Memory] = {}

    def forget(self, agent: ObjectKey) -> None:
        self._memories.pop(agent, None)

    def launch_failed(self, agent: ObjectKey, run: Run, problem: Problem) -> None:
        self._memory(agent, run).ended = _error(problem)

    async def fetch(self, agent: ObjectKey) -> None:
        """In the order of their creation, so that what is missing is really gone."""
        own = f"{names.AGENT_LABEL}={agent.name}"
        await self._store.runs.fetch_group(agent, own)
        for table in (self._store.jobs, self._store.pods):
            await table.fetch_group(agent, f"{own},{names.NAMESPACE_LABEL}={agent.namespace}")

    async def observe(self, agent: ObjectKey, run: Run) -> Observation:
        """Never raises: a run that cannot be read must not delay an upgrade."""
        memory = self._memory(agent, run)
        if memory.ended:
            return memory.ended, None
        job = self.job(agent, run)
        if job is None:
            return self._without_job(agent, run)
        match state := self._state(agent, run, job):
            case Problem():
                return _error(state), None
            case Starting():
                return await self._starting(run, job, state)
            case Running():
                return RunState(Phase.RUNNING), clock.now() + POLL
            case Exited():
                return await self._exited(agent, run, memory, state)

    def job(self, agent: ObjectKey, run: Run) -> Json | None:
        return next(iter(of_run(self._store.jobs.grouped(agent), run.id)), None)

    async def progress(self, agent: ObjectKey, run: Run) -> Progress | None:
        memory, job, now = self._memory(agent, run), self.job(agent, run), clock.now()
        memory.polled_at = memory.polled_at or now
        if (
            job
            and now >= memory.polled_at + POLL
            and isinstance(state := self._state(agent, run, job), Running)
        ):
            memory.polled_at = now
            try:
                memory.progress = (
                    progress_from_log(await self._log(state.pod, 5, seconds=1)) or memory.progress
                )
            except ApiError:
                return memory.progress
        return memory.progress

    async def report(self, agent: ObjectKey, run: Run) -> bytes | None:
        """The packed report of a run whose Job is still there."""
        memory, job = self._memories.get(agent), self.job(agent, run)
        if memory and memory.run_id == run.id and memory.report:
            return memory.report
        if job is None or not isinstance(state := self._state(agent, run, job), Exited):
            return None
        return report_from_log(await self._log(state.pod, _REPORT_LINES), state.termination_message)

    def _memory(self, agent: ObjectKey, run: Run) -> _Memory:
        if agent not in self._memories or self._memories[agent].run_id != run.id:
            self._memories[agent] = _Memory(run.id)
        return self._memories[agent]

    def _state(self, agent: ObjectKey, run: Run, job: Json) -> Starting | Running | Exited | Problem:
        return job_state(job, of_run(self._store.pods.grouped(agent), run.id))

    def _without_job(self, agent: ObjectKey, run: Run) -> Observation:
        status = run_status(self._store.runs.get(ObjectKey(agent.namespace, run.name)))
        if status.started_at is None:
            queued = self._slots.is_waiting(agent)
            return RunState(
                note="it waits for its turn under policy.maxConcurrentRuns" if queued else ""
            ), None
        if status.job is None and clock.now() < status.started_at + _CLAIM_GRACE:
            return RunState(), status.started_at + _CLAIM_GRACE
        cause = "has vanished" if status.job else "was never created"
        return _error(Problem(Reason.JOB_LOST, f"the Job {job_name(run)} {cause}")), None

    async def _starting(self, run: Run, job: Json, state: Starting) -> Observation:
        timeout = self._settings.start_timeout
        deadline = datetime.fromisoformat(job["metadata"]["creationTimestamp"]) + timeout
        if clock.now() < deadline:
            return RunState(note=state.note), deadline
        cause = state.note or await self._last_warning(run) or "its pod has not started"
        message = f"the Job did not start within {format_duration(timeout)}: {cause}"
        return _error(Problem(state.reason, message)), None

    async def _last_warning(self, run: Run) -> str | None:
        """A quota, Pod Security or a failing mount shows only in Events."""
        events = self._kube.list(EVENT, self._settings.runs_namespace, fields="type=Warning")
        try:
            own = [e async for e in events if e["involvedObject"].get("name", "").startswith(job_name(run))]
        except ApiError:
            return None
        return clip(own[-1].get("message", ""), 400) if own else None

    async def _exited(self, agent: ObjectKey, run: Run, memory: _Memory, state: Exited) -> Observation:
        try:
            packed = report_from_log(await self._log(state.pod, _REPORT_LINES), state.termination_message)
            plan = await self._frozen_plan(agent, run)
            verdict = await asyncio.to_thread(lambda: compute_verdict(plan, unpack_report(packed)))
            if verdict.phase == Phase.PASSED:
                await check_service(self._kube, agent.namespace, plan.suite)
        except Problem as problem:
            memory.ended = _error(problem)
        except ApiError as error:
            now = clock.now()
            memory.log_unreadable_since = memory.log_unreadable_since or now
            if now < memory.log_unreadable_since + _LOG_PATIENCE:
                return RunState(Phase.RUNNING), now + POLL
            memory.ended = _error(Problem(Reason.REPORT_MISSING, f"the runner's log cannot be read: {error}"))
        else:
            genuine = verdict.reason != Reason.REPORT_INVALID
            memory.report = packed if genuine else None
            memory.ended = RunState(verdict=verdict, report_digest=digest_bytes(packed) if genuine else None)
        return memory.ended, None

    async def _frozen_plan(self, agent: ObjectKey, run: Run) -> RunInput:
        """The report is judged against what was asked, whatever the EvalSet says by now."""
        if not of_run(self._store.inputs.grouped(agent), run.id):
            labels = f"{names.AGENT_LABEL}={agent.name},{names.NAMESPACE_LABEL}={agent.namespace}"
            await self._store.inputs.fetch_group(agent, labels)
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

    async def _log(self, pod: str, lines: int, seconds: float = _LOG_SECONDS) -> bytes:
        try:
            async with asyncio.timeout(seconds):
                return await self._kube.log(
                    self._settings.runs_namespace, pod, names.RUNNER_CONTAINER, tail=lines
                )
        except TimeoutError:
            raise ApiError(0, "the node did not answer") from None
