"""What an agent or a trial has recorded of its runs, and what the operator remembers beside."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from tiergate.api.base import Json
from tiergate.api.evalrun import Progress, Run
from tiergate.api.meta import ObjectKey
from tiergate.api.tierdecision import EndedRun
from tiergate.evals.evalset.policy import EvalSetSummary
from tiergate.gate.facts import RunState
from tiergate.kube import clock


@dataclass(frozen=True, kw_only=True)
class RunBook:
    """An owner's state, as far as its runs depend on it."""

    owner: ObjectKey
    references: list[Json]  # The ownerReferences of its EvalRuns. Empty once the owner is deleted.
    sequence: int  # Of the state. No run is launched by a later one.
    in_flight: Run | None
    ended: Mapping[str, EndedRun]  # By the run's id, oldest first.
    keepers: Mapping[str, list[Json]]  # By the run's id: the ownerReferences of its report.
    evidence: frozenset[str] = frozenset()  # The ids of the runs whose input is kept.
    reread: Callable[[], Awaitable["RunBook"]]  # From the API server.


@dataclass
class RunMemory:
    """What the steps beside the reconcile have found out about one run. A restart works it out again."""

    catalog: str
    since: datetime = field(default_factory=clock.now)
    note: str = ""  # What it waits for.
    launching: bool = False
    summary: EvalSetSummary | None = None  # Of the set that it was launched with.
    ended: RunState | None = None
    report: bytes | None = None
    progress: Progress | None = None
    progress_due: datetime = field(default_factory=clock.now)  # When it may be written again.
    tokens: int = 0
    logs: list[Path] = field(default_factory=list)  # One for each time that the pod's log was read.
    heard_at: float | None = None  # When its log last gave something, on the monotonic clock.
    unsaved: bool = False  # Whether they hold lines that the hand-over lacks.


class RunMemories:
    """The memory of each run, until it is wound up."""

    def __init__(self) -> None:
        self.by_owner: dict[ObjectKey, dict[str, RunMemory]] = {}

    def get(self, owner: ObjectKey, run: Run) -> RunMemory:
        """A blank one if there is none."""
        return self.by_owner.get(owner, {}).get(run.id) or RunMemory(run.candidate.catalog)

    def edit(self, owner: ObjectKey, run: Run) -> RunMemory:
        return self.by_owner.setdefault(owner, {}).setdefault(run.id, RunMemory(run.candidate.catalog))

    def forget(self, owner: ObjectKey, run_id: str) -> None:
        memories = self.by_owner.get(owner, {})
        for log in memories.pop(run_id).logs if run_id in memories else ():
            log.unlink(missing_ok=True)
        if not memories:
            self.by_owner.pop(owner, None)
