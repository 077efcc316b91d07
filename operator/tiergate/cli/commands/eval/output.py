"""What `tiergate eval` prints: a run's verdict with the candidate's failures, or a table of runs."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Literal, Self

from tiergate.api.base import Json
from tiergate.api.catalog import Placement
from tiergate.api.output import OutputModel
from tiergate.api.parts.verdict import Bounds, Phase, RequestProfile, Score, Verdict
from tiergate.cli.report.figures import PROFILE_HEADER, is_agreement, profile_cells, remarks
from tiergate.cli.ui.output import fraction, is_scored, table
from tiergate.cli.ui.terminal import escape
from tiergate.costs.model import main_currency, money
from tiergate.evals.excerpts import abridge
from tiergate.evals.exchange.report import CaseOutcome, Measurement, is_pass
from tiergate.evals.verdict.compute import baseline_of, divergence_of
from tiergate.evals.verdict.drift import Divergence
from tiergate.evals.verdict.messages import cause
from tiergate.evals.verdict.profile import costs_more
from tiergate.local.running import Judged

if TYPE_CHECKING:
    from tiergate.local.candidates import Search

_CELL_WIDTH = 60
FAILURES_SHOWN = 20


class NoVerdict(OutputModel):
    """An error before the run."""

    phase: Literal[Phase.ERROR] = Phase.ERROR
    reason: str
    message: str


class SideScore(OutputModel, Score):
    """One side's score, with who answered and how many calls this run made for it."""

    tier: str
    model: str
    answered_by: list[str]
    calls: int
    reused: bool
    profile: RequestProfile | None


class Failure(CaseOutcome):
    """A case that the candidate did not pass, with the baseline's result."""

    baseline: str | None

    def to_json(self) -> Json:
        return super().to_json() | {"baseline": self.baseline}


class Printed(OutputModel):
    """What every result has. Its phase gives the exit code."""

    phase: Phase
    reason: str
    message: str
    tokens: int | None
    cost: float | None
    cost_is_upper_bound: bool | None
    currency: str | None

    @abstractmethod
    def as_text(self) -> str: ...

    def last_lines(self) -> str:
        amount = money(self.cost, self.currency, at_most=bool(self.cost_is_upper_bound), form=".4f")
        cost = "" if self.cost is None else f", which cost {amount}"
        spent = f"Used {self.tokens} tokens{cost}.\n" if self.tokens else ""
        return spent + escape(f"{self.phase}: {self.message}.")


class EvalResult(Printed):
    """The verdict of one local run."""

    candidate: SideScore | None
    baseline: SideScore | None
    difference: Bounds | None
    confidence: float | None
    set_size: int | None
    rule: str
    digest: str
    stopped: str | None
    partial: bool
    replayed: int
    agreement: bool
    costs_more: bool
    output: str | None
    drift: Divergence | None
    failures: list[Failure]

    def to_json(self) -> Json:
        """`output` is there only if a program printed something."""
        keys = super().to_json() | {"drift": asdict(self.drift) if self.drift else None}
        return {key: value for key, value in keys.items() if value or key != "output"}

    def as_text(self) -> str:
        blocks = [_failure_table(self.failures), _score_table(self)]
        if self.output and self.phase == Phase.ERROR:
            blocks.append("\n".join(["The output ended with:", *map(escape, self.output.splitlines())]))
        notes = remarks(agreement=self.agreement, costs_more=self.costs_more)
        notes += [f"Replies taken from --replies: {self.replayed:,}."] * bool(self.replayed)
        return "\n\n".join(filter(None, [*blocks, "\n".join(notes), self.last_lines()]))


class Listed(OutputModel):
    """One of several runs. Its JSON has these keys and, if the run began, those of its result."""

    name: str
    tier: str
    model: str
    phase: Phase | None  # None for a candidate that the search did not need to try.
    reason: str | None
    message: str | None
    result: EvalResult | None

    @classmethod
    def of(cls, name: str, placement: Placement, verdict: Verdict | None, result: EvalResult | None) -> Self:
        ending = {key: getattr(verdict, key, None) for key in ("phase", "reason", "message")}
        return cls(name=name, tier=placement.tier, model=placement.model, result=result, **ending)

    def to_json(self) -> Json:
        own = super().to_json()
        result: Json = own.pop("result") or {}
        return own | result


class Summary(Printed):
    """The result of several runs."""

    def table_of(self, title: str, runs: list[Listed]) -> str:
        results = [run.result for run in runs if run.result]
        agreement = bool(results) and all(result.agreement for result in results)
        rows = []
        for run in runs:
            result = run.result if run.phase and is_scored(run.phase) else None
            ours, theirs = (result.candidate, result.baseline) if result else (None, None)
            scores = [
                fraction(ours),
                fraction(theirs),
                *profile_cells(ours.profile if ours else None, result.currency if result else None),
            ]
            rows.append([run.name, run.model, run.phase or "not tried", *scores])
        header = [title, "MODEL", "RESULT", "AGREED" if agreement else "PASSED", "BASELINE", *PROFILE_HEADER]
        notes = [f"{run.name}: {run.message}." for run in runs if run.message and run.phase != Phase.PASSED]
        notes += [
            f"{run.name}: {remark}"
            for run in runs
            for remark in remarks(costs_more=bool(run.result and run.result.costs_more))
        ]
        notes += remarks(agreement=any(result.agreement for result in results))
        blocks = [table(header, rows) if rows else "", "\n".join(map(escape, notes)), self.last_lines()]
        return "\n\n".join(filter(None, blocks))


class SearchResult(Summary):
    """The candidates in the order of trying, cheapest first, and the one to move to."""

    recommended: str | None
    candidates: list[Listed]

    @classmethod
    def of(cls, search: "Search") -> Self:
        verdicts, results = search.verdicts, {name: result_of(run) for name, run in search.runs.items()}
        return cls(
            phase=verdicts[search.decisive].phase,
            reason=verdicts[search.decisive].reason,
            message=search.message,
            **spending(verdicts.values()),
            recommended=search.recommended,
            candidates=[
                Listed.of(name, placement, verdicts.get(name), results.get(name))
                for name, placement in search.placements.items()
            ],
        )

    def as_text(self) -> str:
        return self.table_of("CANDIDATE", self.candidates)


def spending(verdicts: Iterable[Verdict]) -> dict[str, Any]:
    """The tokens and the cost of several runs. Costs in two currencies have no sum."""
    runs = list(verdicts)
    priced = [(each.cost, each.currency) for each in runs if each.cost is not None]
    currency = main_currency(name for _, name in priced)
    adds_up = bool(priced) and all(name == currency for _, name in priced)
    return {
        "tokens": sum(each.tokens or 0 for each in runs),
        "cost": round(sum(cost for cost, _ in priced), 9) if adds_up else None,
        "cost_is_upper_bound": any(each.cost_is_upper_bound for each in runs) or None,
        "currency": currency if adds_up else None,
    }


def result_of(run: Judged) -> EvalResult:
    plan, report, verdict = run.plan, run.report, run.verdict
    baseline = baseline_of(plan, report)
    reused = baseline is not None and baseline is plan.stored_baseline
    return EvalResult(
        phase=verdict.phase,
        reason=verdict.reason,
        message=verdict.message,
        candidate=_side_score(report.candidate, verdict.candidate, verdict.candidate_profile, reused=False),
        baseline=_side_score(baseline, verdict.baseline, verdict.baseline_profile, reused=reused),
        difference=verdict.difference,
        confidence=verdict.confidence,
        set_size=verdict.set_size,
        tokens=verdict.tokens,
        cost=verdict.cost,
        cost_is_upper_bound=verdict.cost_is_upper_bound,
        currency=verdict.currency,
        rule=plan.suite.gate.rule,
        digest=plan.digest,
        stopped=report.stopped,
        partial=run.partial,
        replayed=run.replayed,
        agreement=is_agreement(report),
        costs_more=costs_more(verdict),
        output=report.output,
        drift=divergence_of(plan.suite, report.candidate, baseline),
        failures=_failures(report.candidate, baseline),
    )


def _side_score(
    side: Measurement | None, score: Score | None, profile: RequestProfile | None, *, reused: bool
) -> SideScore | None:
    if side is None or score is None:
        return None
    return SideScore(
        **dict(score),
        tier=side.placement.tier,
        model=side.placement.model,
        answered_by=side.answered_by,
        calls=0 if reused else side.usage.calls,
        reused=reused,
        profile=profile,
    )


def _failures(candidate: Measurement, baseline: Measurement | None) -> list[Failure]:
    """Critical cases come first, and then those that the baseline passed."""
    before = {outcome.id: outcome.result for outcome in baseline.outcomes} if baseline else {}
    failures = [Failure(**dict(o), baseline=before.get(o.id)) for o in candidate.outcomes if not is_pass(o)]
    return sorted(failures, key=lambda failure: (not failure.critical, failure.baseline != "Pass"))


def _failure_table(failures: list[Failure]) -> str:
    rows = [
        [
            each.id,
            each.result + " (critical)" * each.critical,
            each.baseline or "-",
            cause(each),
            abridge(escape(each.excerpt), _CELL_WIDTH),
        ]
        for each in failures[:FAILURES_SHOWN]
    ]
    if not rows:
        return ""
    more = f"\n... and {len(failures) - len(rows)} more; -o json lists them all" * (len(failures) > len(rows))
    return table(["CASE", "RESULT", "BASELINE", "CAUSE", "REPLY"], rows, _CELL_WIDTH) + more


def _score_table(result: EvalResult) -> str:
    rows = [
        [
            name + " (reused)" * side.reused,
            side.tier,
            side.model,
            *map(str, (side.passed, side.failed, side.total)),
            *profile_cells(side.profile, result.currency),
        ]
        for name, side in (("baseline", result.baseline), ("candidate", result.candidate))
        if side
    ]
    counts = ["AGREED", "DIFFERED"] if result.agreement else ["PASSED", "FAILED"]
    return table(["", "TIER", "MODEL", *counts, "TOTAL", *PROFILE_HEADER], rows) if rows else ""
