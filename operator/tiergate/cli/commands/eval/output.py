"""What `tiergate eval` prints: a run's verdict with the candidate's failures, or a table of runs."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic.alias_generators import to_camel

from tiergate.api.base import Json
from tiergate.api.catalog import Placement
from tiergate.api.output import OutputModel, as_json
from tiergate.api.parts.verdict import Phase, Verdict
from tiergate.cli.report import text
from tiergate.cli.report.figures import PROFILE_HEADER, profile_cells, remarks
from tiergate.cli.report.saved import view_without_passes
from tiergate.cli.report.view_models import RunView, Side
from tiergate.cli.ui.output import Fields, as_text, fraction, is_scored, table
from tiergate.cli.ui.terminal import escape
from tiergate.costs.model import main_currency, money
from tiergate.evals.excerpts import abridge
from tiergate.evals.exchange.report import CaseOutcome
from tiergate.evals.verdict.compute import baseline_of, divergence_of
from tiergate.evals.verdict.drift import Divergence
from tiergate.evals.verdict.messages import cause
from tiergate.local.running import LocalRun

if TYPE_CHECKING:
    from tiergate.local.candidates import Search

_CELL_WIDTH = 60
FAILURES_SHOWN = 20
_LOSSES_SHOWN = 5
_OF_THE_VIEW = (
    *("difference", "confidence", "set_size", "stopped", "costs_more"),
    *("agreement", "agreement_score", "judge", "slices", "shows"),
)


class NoVerdict(OutputModel):
    """An error before the run."""

    phase: Literal[Phase.ERROR] = Phase.ERROR
    reason: str
    message: str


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
    """The verdict of one local run: its view, in the shape that `eval` documents."""

    view: RunView
    partial: bool
    replayed: int
    drift: Divergence | None
    failures: list[Failure]

    def to_json(self) -> Json:
        """`output` is there only if a program printed something."""
        view = self.view
        own = {"partial", "replayed", "failures", *Printed.model_fields}
        keys = {
            to_camel(name): as_json(getattr(self, name)) for name in type(self).model_fields if name in own
        }
        keys |= {name: _side_json(getattr(view, name)) for name in ("candidate", "baseline")}
        keys |= {to_camel(name): as_json(getattr(view, name)) for name in _OF_THE_VIEW}
        keys |= {"rule": view.eval_set.rule, "digest": view.eval_set.digest}
        keys |= {"drift": asdict(self.drift) if self.drift else None}
        return keys | ({"output": view.output} if view.output else {})

    def as_text(self) -> str:
        view = self.view
        blocks = [
            _losses(view) if view.agreement_score else _failure_table(self.failures),
            _score_table(view),
        ]
        slices = text.slice_table(view, FAILURES_SHOWN, "-o json")
        blocks.append(as_text([Fields(text.agreement_rows(view.agreement_score, view.judge)), *slices]))
        if view.output and self.phase == Phase.ERROR:
            blocks.append("\n".join(["The output ended with:", *map(escape, view.output.splitlines())]))
        notes = map(escape, filter(None, [*view.notes, view.shows]))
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
        views = [run.result.view for run in runs if run.result]
        agreement = bool(views) and all(view.agreement for view in views)
        rows = []
        for run in runs:
            view = run.result.view if run.result and run.phase and is_scored(run.phase) else None
            scores = [
                fraction(view.candidate.score if view else None),
                fraction(view.baseline.score if view and view.baseline else None),
                *profile_cells(view.candidate.profile if view else None, view.currency if view else None),
            ]
            rows.append([run.name, run.model, run.phase or "not tried", *scores])
        header = [title, "MODEL", "RESULT", "AGREED" if agreement else "PASSED", "BASELINE", *PROFILE_HEADER]
        notes = [f"{run.name}: {run.message}." for run in runs if run.message and run.phase != Phase.PASSED]
        notes += [
            f"{run.name}: {remark}"
            for run in runs
            for remark in remarks(costs_more=bool(run.result and run.result.view.costs_more))
        ]
        notes += [
            f"{run.name}: {name.lower()}: {value}."
            for run in runs
            if run.result and (view := run.result.view).agreement_score
            for name, value in text.agreement_rows(view.agreement_score, view.judge)
            if value
        ]
        notes += dict.fromkeys(view.shows for view in views if view.shows)
        notes += remarks(agreement=any(view.agreement for view in views))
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


def result_of(run: LocalRun) -> EvalResult:
    view = view_without_passes(run)
    outcomes = {outcome.id: outcome for outcome in run.report.candidate.outcomes}
    failed = (case for case in view.cases if case.candidate and case.candidate.result != "Pass")
    return EvalResult(
        **{name: getattr(view, name) for name in Printed.model_fields},
        view=view,
        partial=run.partial,
        replayed=run.replayed,
        drift=divergence_of(run.plan.suite, run.report.candidate, baseline_of(run.plan, run.report)),
        failures=[
            Failure(**dict(outcomes[case.id]), baseline=case.baseline and case.baseline.result)
            for case in sorted(failed, key=lambda case: not case.critical)
        ],
    )


def _side_json(side: Side | None) -> Json | None:
    if side is None or side.score is None:
        return None
    shown = {key: value for key, value in side.to_json().items() if key not in ("score", "interval", "usage")}
    return (
        side.score.model_dump() | shown | {"calls": side.usage.calls if side.usage and not side.reused else 0}
    )


def _losses(view: RunView) -> str:
    """Without their inputs, which are production's and do not belong in a CI log."""
    cases = [case for case in view.cases if case.change in text.NOT_PASSED]
    shown = [text.details(case, with_input=False) for case in cases[:_LOSSES_SHOWN]]
    return "\n\n".join(filter(None, [as_text(shown), _more(len(cases) - len(shown))]))


def _more(count: int) -> str:
    return f"... and {count} more; -o json lists them all" if count else ""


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
    shown = table(["CASE", "RESULT", "BASELINE", "CAUSE", "REPLY"], rows, _CELL_WIDTH)
    return "\n".join(filter(None, [shown, _more(len(failures) - len(rows))]))


def _score_table(view: RunView) -> str:
    rows = [
        [
            name + side.origin,
            side.tier,
            side.model,
            *map(str, (side.score.passed, side.score.failed, side.score.total)),
            *profile_cells(side.profile, view.currency),
        ]
        for name, side in view.sides.items()
        if side.score
    ]
    counts = ["AGREED", "DIFFERED"] if view.agreement else ["PASSED", "FAILED"]
    return table(["", "TIER", "MODEL", *counts, "TOTAL", *PROFILE_HEADER], rows) if rows else ""
