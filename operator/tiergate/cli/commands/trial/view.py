"""What `trial` prints: a table of agents by candidates, and the agents that were not tried."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Self

from tiergate.api.meta import ObjectKey
from tiergate.api.output import OutputModel
from tiergate.api.tiertrial import TierTrial, TrialCandidate, TrialSide
from tiergate.cli.ui.output import Block, State, Table, counted
from tiergate.gate.trial.setup import TrialSetup

_NAMES_SHOWN = 5


class Calls(OutputModel):
    """About how many model calls the new trials make. Tool loops and judges add to it."""

    least: int
    most: int
    harnesses: int  # Trials whose calls cannot be known.

    @property
    def text(self) -> str:
        span = f"{self.least:,} to {self.most:,}" if self.least < self.most else f"{self.most:,}"
        unknown = f", and those of {counted(self.harnesses, 'harness run')}" if self.harnesses else ""
        return f"about {span} model calls{unknown}"


class AgentTrial(OutputModel):
    """One agent's trial, as far as it has come."""

    namespace: str
    agent: str
    trial: str
    applied: str
    finished: bool
    message: str
    recommended: str | None
    baseline: TrialSide | None
    candidates: list[TrialCandidate]

    @classmethod
    def of(cls, key: ObjectKey, agent: str, setup: TrialSetup, trial: TierTrial | None) -> Self:
        status = trial.status if trial else None
        ready = status.condition("Ready") if status else None
        waiting = [
            TrialCandidate(name=each.tier, placement=each, phase="Pending") for each in setup.candidates
        ]
        return cls(
            namespace=key.namespace,
            agent=agent,
            trial=key.name,
            applied=setup.applied.tier,
            finished=trial is not None and trial.is_finished,
            message=ready.message if ready else "It has not started.",
            recommended=status.recommended if status else None,
            baseline=status.baseline if status else None,
            candidates=status.candidates if status and status.candidates else waiting,
        )

    @property
    def is_conclusive(self) -> bool:
        return self.finished and all(candidate.phase != "Error" for candidate in self.candidates)


class NotTried(OutputModel):
    """An agent that cannot be tried, and why."""

    namespace: str
    agent: str
    reason: str
    message: str


class Trials(OutputModel):
    """The result of the command."""

    calls: Calls
    items: list[AgentTrial]
    not_tried: list[NotTried]


def blocks(trials: Trials) -> Iterator[Block]:
    if trials.items:
        names = list(dict.fromkeys(each.name for item in trials.items for each in item.candidates))
        header = ["Namespace", "Agent", "Applied", "Baseline", *names, "Recommended"]
        yield Table(header, [_row(item, names) for item in trials.items])
    yield from _grouped("Not tried", [(item, f"{item.message}.") for item in trials.not_tried])
    yield from _grouped("Open", [(item, item.message) for item in trials.items if not item.is_conclusive])
    if any(item.recommended for item in trials.items):
        yield "What that would save: kubectl tiergate savings --usage FILE"


def _row(item: AgentTrial, names: list[str]) -> list[str]:
    cells = {each.name: _cell(each) for each in item.candidates}
    baseline = f"{item.baseline.name} {_counts(item.baseline)}".strip() if item.baseline else "-"
    candidates = [cells.get(name, "-") for name in names]
    return [item.namespace, item.agent, item.applied, baseline, *candidates, item.recommended or "-"]


def _counts(side: TrialSide) -> str:
    asked = side.score.passed + side.score.failed if side.score else 0
    return f"{side.score.passed}/{asked}" if side.score and asked else ""


def _cell(candidate: TrialCandidate) -> str:
    if candidate.phase == "NotTried":
        return "not needed"
    return State(f"{candidate.phase} {'' if candidate.phase == 'Error' else _counts(candidate)}".strip())


def _grouped(label: str, remarks: list[tuple[AgentTrial | NotTried, str]]) -> Iterator[str]:
    """One sentence for all the agents that it is true of."""
    agents: defaultdict[str, list[str]] = defaultdict(list)
    for item, remark in remarks:
        agents[remark].append(f"{item.namespace}/{item.agent}")
    for remark, names in agents.items():
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        yield f"{label}: {', '.join(names[:_NAMES_SHOWN])}{more}: {remark}"
