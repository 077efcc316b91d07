"""What has become of a run: waiting, running, being judged, or ended with a verdict. It only reads."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from tiergate.api.base import Json
from tiergate.api.evalrun import EvalRunStatus, Run
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.api.verdict import Phase, Verdict
from tiergate.controller.cache.store import Store
from tiergate.controller.runs.capacity import RunCapacity
from tiergate.controller.runs.job_state import Exited, Running, Starting, job_state
from tiergate.controller.runs.jobs import job_name, of_run
from tiergate.controller.settings import Settings
from tiergate.gate.facts import RunState
from tiergate.kube import clock
from tiergate.kube.cache import Cached
from tiergate.stored.labels import agent_selector, runs_selector

POLL = timedelta(seconds=3)
_CLAIM_GRACE = timedelta(seconds=15)  # Another writer may be between its claim and its Job.

Observation = tuple[RunState, datetime | None]  # And when to look again.


@dataclass(frozen=True)
class Ending:
    """How a run ended. It is kept only in memory, and is worked out again after a restart."""

    run_id: str
    state: RunState
    report: bytes | None = None


def run_status(entry: Cached | None) -> EvalRunStatus:
    try:
        return EvalRunStatus.model_validate(entry.body().get("status", {}) if entry else {})
    except ValueError:
        return EvalRunStatus()


def error_state(problem: Problem) -> RunState:
    return RunState(verdict=Verdict(phase=Phase.ERROR, reason=problem.reason, message=problem.message))


class RunObserver:
    """Reads a run's state from the store, and from the endings that the launcher and the judge leave."""

    def __init__(self, store: Store, settings: Settings, slots: RunCapacity) -> None:
        self._store, self._settings, self._slots = store, settings, slots
        self.endings: dict[ObjectKey, Ending] = {}

    async def fetch(self, agent: ObjectKey) -> None:
        """In the order of their creation, so that what is missing is really gone."""
        await self._store.runs.fetch_group(agent, agent_selector(agent))
        for table in (self._store.jobs, self._store.pods):
            await table.fetch_group(agent, runs_selector(agent))

    def state(self, agent: ObjectKey, run: Run) -> Observation:
        if ending := self.ending(agent, run):
            return ending.state, None
        job = self.job(agent, run)
        if job is None:
            return self._without_job(agent, run)
        start_by = datetime.fromisoformat(job["metadata"]["creationTimestamp"]) + self._settings.start_timeout
        match state := self.job_state(agent, run):
            case Problem():
                return error_state(state), None
            case Starting() if clock.now() < start_by:
                return RunState(note=state.note), start_by
            case Starting():
                return RunState(note=state.note, judging=True), None
            case Running():
                return RunState(Phase.RUNNING), clock.now() + POLL
            case _:
                return RunState(Phase.RUNNING, judging=True), None

    def ending(self, agent: ObjectKey, run: Run) -> Ending | None:
        ending = self.endings.get(agent)
        return ending if ending and ending.run_id == run.id else None

    def job(self, agent: ObjectKey, run: Run) -> Json | None:
        return next(iter(of_run(self._store.jobs.grouped(agent), run.id)), None)

    def job_state(self, agent: ObjectKey, run: Run) -> Starting | Running | Exited | Problem | None:
        job = self.job(agent, run)
        return job_state(job, of_run(self._store.pods.grouped(agent), run.id)) if job else None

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
        return error_state(Problem(Reason.JOB_LOST, f"the Job {job_name(run)} {cause}")), None
