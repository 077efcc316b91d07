"""Builds a report from result files that a harness has already written."""

from datetime import UTC, datetime
from pathlib import Path

from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.exchange.report import Measurement, Report
from tiergate.evals.exchange.run_input import ResolvedModel, RunInput
from tiergate.local.options import Note
from tiergate.runner.harness.results import read_results


def report_of_files(run_input: RunInput, candidate: Path, baseline: Path | None, note: Note) -> Report:
    harness, eval_set = run_input.harness, run_input.suite.harness
    if harness is None or eval_set is None:
        raise Problem(Reason.USAGE_ERROR, "--results is for an EvalSet with a harness, and this one has none")
    if run_input.baseline and not baseline:
        raise Problem(
            Reason.USAGE_ERROR,
            f"the rule {run_input.suite.gate.rule} compares with {run_input.baseline.placement.tier}; "
            "give that tier's results with --baseline-results",
        )
    if baseline and not run_input.baseline:
        note(f"The rule {run_input.suite.gate.rule} needs no baseline, so {baseline} is not read.")
    elif baseline and baseline.samefile(candidate):
        raise Problem(Reason.USAGE_ERROR, "--results and --baseline-results are the same")

    def side(target: ResolvedModel, path: Path) -> Measurement:
        outcomes = read_results(path.resolve(strict=True), harness.format, eval_set.metric)
        return Measurement(placement=target.placement, measured_at=datetime.now(UTC), outcomes=outcomes)

    return run_input.new_report(
        candidate=side(run_input.candidate, candidate),
        baseline=side(run_input.baseline, baseline) if run_input.baseline and baseline else None,
    )
