"""Builds a report from result files that a harness has already written."""

from datetime import UTC, datetime
from pathlib import Path

from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.exchange.report import Measurement, Report
from tiergate.evals.exchange.run_input import ResolvedModel, RunInput
from tiergate.local.options import Note
from tiergate.runner.harness.results import read_results


def report_of_files(plan: RunInput, candidate: Path, baseline: Path | None, note: Note) -> Report:
    harness, suite = plan.harness, plan.suite.harness
    if harness is None or suite is None:
        raise Problem(Reason.USAGE_ERROR, "--results is for an EvalSet with a harness, and this one has none")
    if plan.baseline and not baseline:
        raise Problem(
            Reason.USAGE_ERROR,
            f"the rule {plan.suite.gate.rule} compares with {plan.baseline.placement.tier}; "
            "give that tier's results with --baseline-results",
        )
    if baseline and not plan.baseline:
        note(f"The rule {plan.suite.gate.rule} needs no baseline, so {baseline} is not read.")
    elif baseline and baseline.samefile(candidate):
        raise Problem(Reason.USAGE_ERROR, "--results and --baseline-results are the same")

    def side(target: ResolvedModel, path: Path) -> Measurement:
        outcomes = read_results(path.resolve(strict=True), harness.format, suite.metric)
        return Measurement(placement=target.placement, measured_at=datetime.now(UTC), outcomes=outcomes)

    return plan.new_report(
        candidate=side(plan.candidate, candidate),
        baseline=side(plan.baseline, baseline) if plan.baseline and baseline else None,
    )
