"""When the answers in an earlier report may stand in for asking the baseline again."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from tiergate.api.base import format_duration
from tiergate.api.catalog import Placement
from tiergate.evals.exchange.report import SCORING_RULES, Measurement, Report
from tiergate.evals.exchange.run_input import RunInput

if TYPE_CHECKING:  # A local run and the runner need no record, and their start-up time counts.
    from tiergate.api.evalrun import Run
    from tiergate.api.tierdecision import EndedRun


class NotReusable(Exception):
    """An earlier report cannot supply the baseline. The text is a clause about the report that says why."""


def with_stored_baseline(
    run_input: RunInput, report: Report, *, now: datetime, max_age: timedelta
) -> RunInput:
    """The input with the baseline's answers taken from the report. Raises NotReusable."""
    if run_input.baseline is None:
        raise NotReusable("this gate needs no baseline")
    if fault := why_not_comparable(run_input, report):
        raise NotReusable(fault)
    wanted = run_input.baseline.placement
    sides = filter(None, (report.baseline, report.candidate))
    side = next((side for side in sides if same_model(side.placement, wanted)), None)
    if side is None:
        raise NotReusable(f"it has no answers from {wanted.tier} as it is now")
    if any(outcome.agreement for outcome in side.outcomes):
        raise NotReusable("a comparison with references needs whole answers, and it has only excerpts")
    cases = len(run_input.suite.cases) or len(side.outcomes) or 1  # A harness's are its samples.
    if sum(outcome.result != "Error" for outcome in side.outcomes) < cases:
        raise NotReusable(f"{wanted.tier} did not answer every case in it")
    if not is_fresh(side, now=now, max_age=max_age):
        raise NotReusable(f"it is older than policy.baselineMaxAge ({format_duration(max_age)})")
    return run_input.replace(stored_baseline=side)


def may_supply_baseline(earlier: "EndedRun", run: "Run", *, now: datetime, max_age: timedelta) -> bool:
    """Whether an ended run's report is worth fetching, going by its record alone."""
    score = earlier.verdict.baseline
    return (
        earlier.report_digest is not None
        and now - earlier.at < max_age
        and earlier.run.eval_set.digest == run.eval_set.digest
        and same_model(earlier.run.baseline, run.baseline)
        and same_model(earlier.run.judge, run.judge)
        and earlier.verdict.set_size is None
        and score is not None
        and score.passed + score.failed == score.total
    )


def why_not_comparable(run_input: RunInput, report: Report) -> str | None:
    """Why the report's outcomes cannot stand beside those of this run."""
    if report.digest != run_input.digest:
        return "the EvalSet's content has changed"
    if report.scoring != SCORING_RULES:
        return "it was scored by the rules of another version"
    if report.terms.trial and not run_input.terms.trial:
        return "it is a trial's"
    if not same_model(report.judge, run_input.judge.placement if run_input.judge else None):
        return "it does not name the judge that grades now"
    return None


def is_fresh(side: Measurement, *, now: datetime, max_age: timedelta) -> bool:
    """The age is that of the answers, so that reuse cannot be chained for ever."""
    return abs(now - side.measured_at) < max_age


def same_model(one: Placement | None, other: Placement | None) -> bool:
    return (one and one.fingerprint) == (other and other.fingerprint)
