"""A harness's samples stand in for an EvalSet's cases, and are known only once it has run."""

from tiergate.api.base import clip
from tiergate.api.evalset import Case
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.exchange.report import Measurement, Report
from tiergate.evals.exchange.run_input import RunInput


def with_samples(run_input: RunInput, report: Report) -> RunInput:
    """The plan with a case for each of the candidate's samples, so that the usual rules apply."""
    if run_input.suite.harness is None:
        return run_input
    cases = [Case.model_construct(id=o.id, critical=o.critical) for o in report.candidate.outcomes]
    return run_input.replace(suite=run_input.suite.replace(cases=cases))


def unfit_samples(run_input: RunInput, report: Report, baseline: Measurement | None) -> Problem | None:
    """Why no rule can be applied to these samples."""
    ids = {outcome.id for outcome in report.candidate.outcomes}
    for name, side in (("candidate", report.candidate), ("baseline", baseline)):
        if side is None:
            continue
        if not side.outcomes:
            return Problem(Reason.NO_SAMPLES, f"the harness reported no samples for the {name}")
        own: set[str] = set()
        for outcome in side.outcomes:
            if outcome.id in own:
                return Problem(
                    Reason.SAMPLES_INVALID, f"the {name} has the sample {clip(outcome.id, 80)} twice"
                )
            own.add(outcome.id)
        if run_input.counts_calls and not side.usage.calls:
            return Problem(
                Reason.NO_MODEL_CALLS,
                f"the harness never called the {name}; point it at TIERGATE_BASE_URL, and turn its cache off",
            )
        if differing := own ^ ids:
            return Problem(
                Reason.SAMPLES_DIFFER,
                f"the two sides did not run the same samples: {len(differing)} are on one side only, "
                f"such as {clip(min(differing), 80)}",
            )
    if len(ids) < run_input.min_samples:
        return Problem(
            Reason.POLICY_NOT_MET,
            f"the catalog asks for at least {run_input.min_samples} cases, and the harness ran {len(ids)}",
        )
    return None
