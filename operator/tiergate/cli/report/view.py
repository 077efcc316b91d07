"""A judged run as typed data: what `report -o json` prints, and what the terminal and the page draw."""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import Literal, get_args

from pydantic import Field, field_serializer

from tiergate.api.base import Json, Model, format_time
from tiergate.api.catalog import Placement
from tiergate.api.evalset import Case
from tiergate.api.verdict import Bounds, Phase, Score, Verdict
from tiergate.cli.ui.terminal import shorten
from tiergate.evals.exchange.report import (
    CaseOutcome,
    CheckOutcome,
    Measurement,
    Report,
    TokenUsage,
    is_pass,
)
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.compute import baseline_of
from tiergate.evals.verdict.statistics import wilson

Change = Literal["Regressed", "Failed", "Error", "Unasked", "Improved", "Passed"]  # In the order shown.
SideName = Literal["baseline", "candidate"]

CHANGES: tuple[Change, ...] = get_args(Change)
SIDES: tuple[SideName, ...] = get_args(SideName)
_INPUT_LENGTH = 1000


class EvalSetUsed(Model):
    """The EvalSet as it was at the run. A local run knows only its rule and digest."""

    name: str | None = None
    generation: int | None = None
    digest: str
    version: str | None = None
    rule: str
    cases: int | None = None
    min_samples: int | None = None


class About(Model):
    """Which run this is, and what its reader should know."""

    namespace: str
    agent: str
    run: str
    at: str
    eval_set: EvalSetUsed
    notes: list[str] = Field(default_factory=list)

    @field_serializer("eval_set")
    def _without_unknowns(self, used: EvalSetUsed) -> Json:
        return used.to_json()


class Side(Model):
    """The baseline or the candidate: its model, its score and what it used."""

    tier: str
    model: str
    score: Score | None
    interval: Bounds | None
    answered_by: list[str]
    usage: TokenUsage | None
    reused: bool


class Answer(Model):
    """One side's outcome of one case."""

    result: Literal["Pass", "Fail", "Error"]
    reason: str
    checks: list[CheckOutcome]
    excerpt: str
    trajectory: list[str]


class CaseRow(Model):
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


class Share(Model):
    """How many of a group passed."""

    passed: int
    total: int

    @property
    def rate(self) -> float:
        return self.passed / self.total if self.total else 1.0


class Group(Model):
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

    phase: Phase
    reason: str
    message: str
    difference: Bounds | None
    tokens: int | None
    cost: float | None
    margin: float | None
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

    def to_json(self) -> Json:
        """Nulls are kept, so that every key is always there."""
        return self.model_dump(mode="json")


def local_view(plan: RunInput, report: Report, verdict: Verdict) -> RunView:
    about = About(
        namespace=plan.namespace,
        agent=plan.agent,
        run=plan.run_id,
        at=format_time(datetime.now(UTC)),
        eval_set=EvalSetUsed(rule=plan.suite.gate.rule, digest=plan.digest),
        notes=["This was a local run. It authorises nothing in a cluster."],
    )
    placements = (plan.candidate.placement, plan.baseline.placement if plan.baseline else None)
    report = report.model_copy(update={"baseline": judged_baseline(plan, report)})
    return view_of_run(about, verdict, placements, report, plan.suite)


def judged_baseline(plan: RunInput, report: Report) -> Measurement | None:
    """The baseline that the verdict used, marked as reused if it came with the plan."""
    baseline = baseline_of(plan, report)
    if baseline and baseline is plan.stored_baseline:
        return baseline.model_copy(update={"reused": True})
    return baseline


def view_of_run(
    about: About,
    verdict: Verdict,
    placements: tuple[Placement, Placement | None],
    report: Report | None,
    suite: ResolvedEvalSet | None,
) -> RunView:
    """`placements` are the candidate's and the baseline's. Without `suite`, cases show no input."""
    candidate, baseline = (report.candidate, report.baseline) if report else (None, None)
    cases = _cases(candidate, baseline, suite) if candidate else []
    counts = Counter(case.change for case in cases)
    return RunView(
        **dict(about),
        phase=verdict.phase,
        reason=verdict.reason,
        message=verdict.message,
        difference=verdict.difference,
        tokens=verdict.tokens,
        cost=verdict.cost,
        margin=suite.gate.margin if suite and suite.gate.rule == "NonInferiority" else None,
        candidate=side_of(placements[0], verdict.candidate, candidate),
        baseline=side_of(placements[1], verdict.baseline, baseline) if placements[1] else None,
        judge_usage=report.judge_usage if report else None,
        stopped=report.stopped if report else None,
        output=report.output if report else None,
        counts={change: counts[change] for change in CHANGES if counts[change]},
        tags=_by_tag(cases),
        checks=_by_check(cases),
        cases=cases,
    )


def side_of(placement: Placement, score: Score | None, measured: Measurement | None) -> Side:
    # A run that stopped early has asked no fair sample, so it has no interval.
    whole = score and score.total and score.passed + score.failed == score.total
    return Side(
        tier=placement.tier,
        model=placement.model,
        score=score,
        interval=wilson(score.passed, score.total) if score and whole else None,
        answered_by=measured.answered_by if measured else [],
        usage=measured.usage if measured else None,
        reused=bool(measured and measured.reused),
    )


def _answer(outcome: CaseOutcome | None) -> Answer | None:
    if outcome is None:
        return None
    return Answer(
        result="Fail" if outcome.result == "Pass" and not is_pass(outcome) else outcome.result,
        reason=outcome.reason,
        checks=outcome.checks,
        excerpt=outcome.excerpt,
        trajectory=outcome.trajectory,
    )


def _change(before: Answer | None, after: Answer | None) -> Change:
    match before and before.result, after and after.result:
        case "Pass", "Fail":
            return "Regressed"
        case _, "Fail":
            return "Failed"
        case ("Error", _) | (_, "Error"):
            return "Error"
        case "Fail", "Pass":
            return "Improved"
        case _, "Pass":
            return "Passed"
    return "Unasked"


def _input(case: Case | None) -> str | None:
    asked = case and (case.messages[-1].text if case.messages else case.input or case.data or None)
    if asked is None:
        return None
    return shorten(asked if isinstance(asked, str) else json.dumps(asked, ensure_ascii=False), _INPUT_LENGTH)


def _cases(
    candidate: Measurement, baseline: Measurement | None, suite: ResolvedEvalSet | None
) -> list[CaseRow]:
    written = {case.id: case for case in suite.cases} if suite else {}
    ours = {outcome.id: outcome for outcome in candidate.outcomes}
    theirs = {outcome.id: outcome for outcome in baseline.outcomes} if baseline else {}
    known: dict[str, Case | CaseOutcome] = {**written, **theirs, **ours}
    rows = []
    for id_, case in known.items():
        before, after = _answer(theirs.get(id_)), _answer(ours.get(id_))
        rows.append(
            CaseRow(
                id=id_,
                change=_change(before, after),
                critical=case.critical,
                tags=list(dict.fromkeys(case.tags)),
                input=_input(written.get(id_)),
                baseline=before,
                candidate=after,
            )
        )
    return sorted(rows, key=lambda row: (CHANGES.index(row.change), not row.critical))


def _by_tag(cases: list[CaseRow]) -> list[TagGroup]:
    tags: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        passed = [side for side in SIDES if (answer := case.answer(side)) and answer.result == "Pass"]
        for tag in case.tags:
            tags[tag].update(["cases", *passed, case.change])
    groups = [
        TagGroup(
            name=tag,
            cases=count["cases"],
            regressed=count["Regressed"],
            baseline=Share(passed=count["baseline"], total=count["cases"]),
            candidate=Share(passed=count["candidate"], total=count["cases"]),
        )
        for tag, count in tags.items()
    ]
    return sorted(groups, key=lambda group: (-group.regressed, group.candidate.rate, group.name))


def _by_check(cases: list[CaseRow]) -> list[Group]:
    """A check counts where it ran. None runs on a reply that was refused or cut off."""
    ran = Counter(
        (check.type, side, check.passed)
        for case in cases
        for side in SIDES
        if (answer := case.answer(side))
        for check in answer.checks
    )

    def share(name: str, side: SideName) -> Share:
        return Share(passed=ran[name, side, True], total=ran[name, side, True] + ran[name, side, False])

    groups = [
        Group(name=name, baseline=share(name, "baseline"), candidate=share(name, "candidate"))
        for name in {name for name, _, _ in ran}
    ]
    return sorted(groups, key=lambda group: (group.candidate.rate, group.name))
