"""What `tiergate eval` prints: a summary of the run's view, with the candidate's failures."""

from typing import Literal

from tiergate.api.base import Json, Model
from tiergate.api.verdict import Bounds, Phase, Score, Verdict
from tiergate.cli.report.view import judged_baseline, side_of
from tiergate.cli.ui.output import table
from tiergate.cli.ui.terminal import escape
from tiergate.evals.exchange.report import CaseOutcome, Measurement, Report, is_pass
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.compute import divergence_of
from tiergate.evals.verdict.drift import Divergence
from tiergate.evals.verdict.messages import cause

FAILURES_SHOWN = 20


class NoVerdict(Model):
    """An error before the run."""

    phase: Literal[Phase.ERROR] = Phase.ERROR
    reason: str
    message: str


class SideScore(Score):
    """One side's score, with who answered and how many calls this run made for it."""

    tier: str
    model: str
    answered_by: list[str]
    calls: int
    reused: bool


class Failure(CaseOutcome):
    """A case that the candidate did not pass, with the baseline's result."""

    baseline: str | None


class EvalResult(Model):
    """The verdict of a local run."""

    phase: Phase
    reason: str
    message: str
    candidate: SideScore | None
    baseline: SideScore | None
    difference: Bounds | None
    tokens: int | None
    cost: float | None
    rule: str
    digest: str
    stopped: str | None
    output: str | None
    drift: Divergence | None
    failures: list[Failure]

    def to_json(self) -> Json:
        """Nulls are kept, but `output` is there only if a program printed something."""
        return self.model_dump(mode="json", exclude=None if self.output else {"output"})


def result_of(plan: RunInput, report: Report, verdict: Verdict) -> EvalResult:
    baseline = judged_baseline(plan, report)
    return EvalResult(
        phase=verdict.phase,
        reason=verdict.reason,
        message=verdict.message,
        candidate=_side_score(report.candidate, verdict.candidate),
        baseline=_side_score(baseline, verdict.baseline),
        difference=verdict.difference,
        tokens=verdict.tokens,
        cost=verdict.cost,
        rule=plan.suite.gate.rule,
        digest=plan.digest,
        stopped=report.stopped,
        output=report.output,
        drift=divergence_of(plan.suite, report.candidate, baseline),
        failures=_failures(report.candidate, baseline),
    )


def _side_score(measured: Measurement | None, score: Score | None) -> SideScore | None:
    if measured is None or score is None:
        return None
    side = side_of(measured.placement, score, measured)
    return SideScore(
        **dict(score),
        **side.model_dump(include=set(SideScore.model_fields), by_alias=False),
        calls=0 if side.reused else measured.usage.calls,
    )


def _failures(candidate: Measurement, baseline: Measurement | None) -> list[Failure]:
    """Critical cases come first, and then those that the baseline passed."""
    before = {outcome.id: outcome.result for outcome in baseline.outcomes} if baseline else {}
    failures = [Failure(**dict(o), baseline=before.get(o.id)) for o in candidate.outcomes if not is_pass(o)]
    return sorted(failures, key=lambda failure: (not failure.critical, failure.baseline != "Pass"))


def as_text(result: EvalResult) -> str:
    blocks = [_failure_table(result.failures), _score_table(result)]
    if result.output and result.phase == Phase.ERROR:
        blocks.append("\n".join(["The output ended with:", *map(escape, result.output.splitlines())]))
    cost = "" if result.cost is None else f", which cost {result.cost:.4f}"
    spent = f"Used {result.tokens} tokens{cost}.\n" if result.tokens else ""
    return "\n\n".join([*filter(None, blocks), spent + escape(f"{result.phase}: {result.message}.")])


def _failure_table(failures: list[Failure]) -> str:
    rows = [
        [
            each.id,
            each.result + " (critical)" * each.critical,
            each.baseline or "-",
            cause(each),
            each.excerpt,
        ]
        for each in failures[:FAILURES_SHOWN]
    ]
    if not rows:
        return ""
    more = f"\n... and {len(failures) - len(rows)} more; -o json lists them all" * (len(failures) > len(rows))
    return table(["CASE", "RESULT", "BASELINE", "CAUSE", "REPLY"], rows) + more


def _score_table(result: EvalResult) -> str:
    rows = [
        [
            name + " (reused)" * side.reused,
            side.tier,
            side.model,
            *map(str, (side.passed, side.failed, side.total)),
        ]
        for name, side in (("baseline", result.baseline), ("candidate", result.candidate))
        if side
    ]
    return table(["", "TIER", "MODEL", "PASSED", "FAILED", "TOTAL"], rows) if rows else ""
