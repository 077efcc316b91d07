"""A judged run as typed data: what `report -o json` prints, and what the terminal and the page draw."""

from typing import Literal, get_args

from pydantic import Field

from tiergate.api.base import Model
from tiergate.api.output import OutputModel
from tiergate.api.parts.verdict import Bounds, Phase, RequestProfile, Score
from tiergate.evals.exchange.report import CheckOutcome, Lapse, TokenUsage

Change = Literal["Regressed", "Failed", "Error", "Unasked", "Improved", "Passed"]  # In the order shown.
SideName = Literal["baseline", "candidate"]

CHANGES: tuple[Change, ...] = get_args(Change)
SIDES: tuple[SideName, ...] = get_args(SideName)


class EvalSetUsed(Model):
    """The EvalSet as it was at the run. A local run knows only its rule and digest."""

    name: str | None = None
    generation: int | None = None
    digest: str
    version: str | None = None
    rule: str | None = None
    cases: int | None = None
    min_samples: int | None = None


class About(OutputModel):
    """Which run this is, and what its reader should know."""

    namespace: str
    agent: str
    run: str
    at: str
    eval_set: EvalSetUsed
    notes: list[str] = Field(default_factory=list)


class Side(OutputModel):
    """The baseline or the candidate: its model, its score and what it used."""

    tier: str
    model: str
    score: Score | None
    interval: Bounds | None
    answered_by: list[str]
    usage: TokenUsage | None
    reused: bool
    profile: RequestProfile | None


class Answer(OutputModel):
    """One side's outcome of one case."""

    result: Literal["Pass", "Fail", "Error"]
    reason: str
    checks: list[CheckOutcome]
    excerpt: str
    trajectory: list[str]
    lapse: Lapse | None
    seconds: float | None
    input_tokens: int | None
    output_tokens: int | None


class CaseRow(OutputModel):
    """One case, with the baseline's answer beside the candidate's."""

    id: str
    change: Change
    critical: bool
    tags: list[str]
    input: str | None
    baseline: Answer | None
    candidate: Answer | None

    def answer(self, side: SideName) -> Answer | None:
        return self.baseline if side == "baseline" else self.candidate


class Share(OutputModel):
    """How many of a group passed."""

    passed: int
    total: int

    @property
    def rate(self) -> float:
        return self.passed / self.total if self.total else 1.0


class Group(OutputModel):
    """Both sides' scores on one type of check, or on one tag."""

    name: str
    baseline: Share
    candidate: Share

    def share(self, side: SideName) -> Share:
        return self.baseline if side == "baseline" else self.candidate


class TagGroup(Group):
    """The cases that have one tag."""

    cases: int
    regressed: int


class RunView(About):
    """A whole run: its verdict, both sides, and every case."""

    phase: Phase | None = None  # None for a saved report that has no verdict.
    reason: str | None = None
    message: str
    difference: Bounds | None = None
    confidence: float | None = None  # Of the difference, where it is not 0.95.
    set_size: int | None = None  # Where a sequential test ended before the last case.
    tokens: int | None = None
    cost: float | None = None
    cost_is_upper_bound: bool | None = None
    currency: str | None = None
    margin: float | None
    agreement: bool
    costs_more: bool
    candidate: Side
    baseline: Side | None
    judge_usage: TokenUsage | None
    stopped: str | None
    output: str | None
    counts: dict[Change, int]
    tags: list[TagGroup]
    checks: list[Group]
    cases: list[CaseRow]

    @property
    def sides(self) -> dict[SideName, Side]:
        if self.baseline is None:
            return {"candidate": self.candidate}
        return {"baseline": self.baseline, "candidate": self.candidate}
