"""What has become of a run: waiting, running, being judged, or ended with a verdict. It only reads."""

from datetime import datetime, timedelta

from tiergate.api.base import Json
from tiergate.api.evalrun import EvalRunStatus, Run
from tiergate.api.meta import ObjectKey
from tiergate.api.parts.verdict import Phase, Verdict
from tiergate.api.problem import Problem
from tiergate.api.reasons import NOT_CURED_BY_A_RETRY, Reason
from tiergate.controller.cache.store import Store
from tiergate.controller.runs.book import RunMemories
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


def run_status(entry: Cached | None) -> EvalRunStatus:
    try:
        return EvalRunStatus.model_validate(entry.body().get("status", {}) if entry else {})
    except ValueError:
        return EvalRunStatus()


def error_state(problem: Problem, tokens: int | None = None, cost: float | None = None) -> RunState:
    verdict = Verdict(
        phase=Phase.ERROR,
        reason=problem.reason,
        message=problem.message,
        retryable=problem.reason not in NOT_CURED_BY_A_RETRY,
        tokens=tokens,
        cost=cost,
    )
    return RunState(verdict=verdict)


class RunObserver:
    """Reads a run's state from the store, and from what the launcher, its log and the judge have left."""

    def __init__(self, store: Store, settings: Settings, memories: RunMemories) -> None:
        self._store, self._settings, self._memories = store, settings, memories

    async def fetch(self, owner: ObjectKey) -> None:
        """In the order of their creation, so that what is missing is really gone."""
        await self._store.runs.fetch_group(owner, agent_selector(owner))
        for table in (self._store.jobs, self._store.pods):
            await table.fetch_group(owner, runs_selector(owner))

    def state(self, owner: ObjectKey, run: Run) -> Observation:
        memory, now = self._memories.get(owner, run), clock.now()
        if memory.ended:
            return memory.ended, None
        note, tokens = memory.note, memory.tokens or None
        match state := self.job_state(owner, run):
            case None:
                return RunState(note=note), self._claim_lapses_at(owner, run)
            case Starting() if now < (start_by := self._start_by(owner, run)):
                return RunState(note=state.note), start_by
            case Running():
                return RunState(Phase.RUNNING, tokens=tokens), now + POLL
            case _:
                phase = Phase.RUNNING if isinstance(state, Exited) or memory.logs else Phase.PENDING
                return RunState(phase, note, judging=True, tokens=tokens), None

    def job(self, owner: ObjectKey, run: Run) -> Json | None:
        return next(iter(of_run(self._store.jobs.grouped(owner), run.id)), None)

    def pod(self, owner: ObjectKey, run: Run) -> str | None:
        pods = of_run(self._store.pods.grouped(owner), run.id)
        oldest = min(pods, key=lambda pod: pod["metadata"]["creationTimestamp"], default=None)
        return oldest["metadata"]["name"] if oldest else None

    def job_state(self, owner: ObjectKey, run: Run) -> Starting | Running | Exited | Problem | None:
        """None while the Job is yet to be created."""
        if job := self.job(owner, run):
            return job_state(job, of_run(self._store.pods.grouped(owner), run.id))
        status = self.status(owner, run)
        if status.started_at is None or self._memories.get(owner, run).launching:
            return None
        if status.job is None and clock.now() < status.started_at + _CLAIM_GRACE:
            return None
        cause = "has vanished" if status.job else "was never created"
        return Problem(Reason.JOB_LOST, f"the Job {job_name(run)} {cause}")

    def status(self, owner: ObjectKey, run: Run) -> EvalRunStatus:
        return run_status(self._store.runs.get(ObjectKey(owner.namespace, run.name)))

    def _claim_lapses_at(self, owner: ObjectKey, run: Run) -> datetime | None:
        claimed = self.status(owner, run).started_at
        return claimed + _CLAIM_GRACE if claimed and not self._memories.get(owner, run).launching else None

    def _start_by(self, owner: ObjectKey, run: Run) -> datetime:
        job = self.job(owner, run)
        assert job is not None
        return datetime.fromisoformat(job["metadata"]["creationTimestamp"]) + self._settings.start_timeout
