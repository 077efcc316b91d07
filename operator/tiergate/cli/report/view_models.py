"""A judged run as typed data: what `report -o json` prints, and what the terminal and the page draw."""

from typing import Literal, get_args

from pydantic import Field

from tiergate.api.base import Model
from tiergate.api.output import OutputModel
from tiergate.api.parts.verdict import AgreementScore, Bounds, Phase, RequestProfile, Score
from tiergate.evals.exchange.report import Agreement, CheckOutcome, JudgeTest, Lapse, TokenUsage
from tiergate.evals.verdict.slices import SliceState

# In the order shown. Unjudged is a difference from the reference that may be no worse.
Change = Literal["Regressed", "Failed", "Error", "Unjudged", "Unasked", "Improved", "Passed"]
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
    logged: bool  # Its answers are the log's, so it was not asked for them.
    profile: RequestProfile | None

    @property
    def origin(self) -> str:
        return " (the log)" if self.logged else " (reused)" * self.reused


class Judge(OutputModel):
    """The run's judge. It is tested, and has a skill, only once an answer differs from its reference."""

    tier: str
    model: str
    skill: float | None
    fit: bool | None
    counts_wins: bool | None  # False if length sways it.
    test: JudgeTest | None


class SliceRow(OutputModel):
    """One tag against the whole margin. Unless it is Worse, what nobody judged counts as lost."""

    tag: str
    state: SliceState
    cases: int = 0
    lost: int = 0
    gained: int = 0
    difference: Bounds | None = None


class Answer(OutputModel):
    """One side's outcome of one case."""

    result: Literal["Pass", "Fail", "Error"]
    reason: str
    checks: list[CheckOutcome]
    excerpt: str
    agreement: Agreement | None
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
    top_up: str | None  # The one tag that it counts for.
    input: str | None
    reference: str | None  # Where the candidate's answer is not the same.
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
    agreement_score: AgreementScore | None = None
    shows: str | None = None  # What a pass on references shows, and what it assumes.
    costs_more: bool
    candidate: Side
    baseline: Side | None
    judge: Judge | None
    judge_usage: TokenUsage | None
    stopped: str | None
    output: str | None
    counts: dict[Change, int]
    slices: list[SliceRow]
    tags: list[TagGroup]
    checks: list[Group]
    cases: list[CaseRow]

    @property
    def sides(self) -> dict[SideName, Side]:
        if self.baseline is None:
            return {"candidate": self.candidate}
        return {"baseline": self.baseline, "candidate": self.candidate}
