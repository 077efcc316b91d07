"""What a report must satisfy before a rule is applied to it. Each check raises Problem."""

from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.exchange.report import Measurement, Report, is_pass
from tiergate.evals.exchange.run_input import RunInput


def ensure_of_this_run(run_input: RunInput, report: Report) -> None:
    if report.run_id != run_input.run_id:
        raise _invalid("is of another run")
    if report.digest != run_input.digest:
        raise _invalid("is for another EvalSet content")


def ensure_sound(run_input: RunInput, candidate: Measurement, baseline: Measurement | None) -> None:
    known = {case.id for case in run_input.suite.cases}
    if not known or len(known) < len(run_input.suite.cases):
        raise _invalid("is for a set with no cases, or with a case id twice")
    if candidate.placement != run_input.candidate.placement or candidate.reused:
        raise _invalid("is for another candidate")
    if baseline and run_input.baseline:
        if baseline.placement.fingerprint != run_input.baseline.placement.fingerprint:
            raise _invalid("is for another baseline")
        # Reading these as failures, as for the candidate, would lower the bar.
        if any(outcome.result == "Pass" and not is_pass(outcome) for outcome in baseline.outcomes):
            raise _invalid("has a baseline pass whose checks failed")
    if run_input.suite.gate.max_p95_seconds and any(
        outcome.seconds is None and outcome.result == "Pass" for outcome in candidate.outcomes
    ):
        raise _invalid("has an answer with no time, which gate.maxP95Seconds needs")
    for side in filter(None, (candidate, baseline)):
        ids = {outcome.id for outcome in side.outcomes}
        if not ids <= known:
            raise _invalid("has a case that the EvalSet lacks")
        if len(ids) < len(side.outcomes):
            raise _invalid("has a case twice")


def _invalid(flaw: str) -> Problem:
    return Problem(Reason.REPORT_INVALID, f"the report {flaw}")
