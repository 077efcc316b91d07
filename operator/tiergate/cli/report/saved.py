"""The report that `tiergate eval --save-report` writes, and the view of one."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from pydantic import ValidationError

from tiergate.api.base import Model, format_time
from tiergate.api.parts.verdict import Score, Verdict
from tiergate.cli.report.view import Placements, SetShown, set_shown, view_of
from tiergate.cli.report.view_models import About, EvalSetUsed, RunView
from tiergate.evals.exchange.report import Measurement, Report, is_pass, is_wrong
from tiergate.evals.verdict.compute import baseline_of

if TYPE_CHECKING:  # Opening a report needs no runner.
    from tiergate.local.running import LocalRun

_LOCAL = "This was a local run. It authorises nothing in a cluster."


class _Local(Model):
    """What a view needs beyond the outcomes. It is kept under the report's key `local`."""

    about: About
    verdict: Verdict
    eval_set: SetShown


def _about(run: "LocalRun", *notes: str) -> About:
    plan = run.plan
    replayed = [f"Replies taken from --replies: {run.replayed:,}."] * bool(run.replayed)
    return About(
        namespace=plan.namespace,
        agent=plan.agent,
        run=plan.run_id,
        at=format_time(datetime.now(UTC)),
        eval_set=EvalSetUsed(rule=plan.suite.gate.rule, digest=plan.digest),
        notes=[*notes, *replayed],
    )


def _with_baseline_used(run: "LocalRun") -> Report:
    baseline = baseline_of(run.plan, run.report)
    if baseline and baseline is run.plan.stored_baseline:
        baseline = baseline.replace(reused=True)
    return run.report.replace(baseline=baseline)


def local_report(run: "LocalRun") -> Report:
    report = _with_baseline_used(run)
    shown = set_shown(run.plan.suite, report, run.verdict)
    local = _Local(about=_about(run, _LOCAL), verdict=run.verdict, eval_set=shown)
    return report.replace(local=local.to_json())


def view_without_passes(run: "LocalRun") -> RunView:
    """For `eval`, which prints no case that simply passed. Counts, tags and checks leave them out too."""
    report = _with_baseline_used(run)
    outcomes = [outcome for side in report.sides.values() for outcome in side.outcomes]
    only = {each.id for each in outcomes if not is_pass(each) or each.agreement in ("Win", "Unjudged")}
    shown = set_shown(run.plan.suite, report, run.verdict, only)
    return view_of(_about(run), run.verdict, _placements(report), report, shown, only)


def _placements(report: Report) -> Placements:
    return report.candidate.placement, report.baseline.placement if report.baseline else None


def view_of_local(report: Report) -> RunView:
    placements = _placements(report)
    if report.local is not None:
        local = _Local.model_validate(report.local)
        return view_of(local.about, local.verdict, placements, report, local.eval_set)
    about = About(
        namespace="",
        agent="",
        run=report.run_id,
        at=format_time(report.candidate.measured_at),
        eval_set=EvalSetUsed(digest=report.digest),
    )
    scores = (_counted(report.candidate), _counted(report.baseline) if report.baseline else None)
    return view_of(about, scores, placements, report, None)


def _counted(side: Measurement) -> Score:
    outcomes = side.outcomes
    return Score(passed=sum(map(is_pass, outcomes)), failed=sum(map(is_wrong, outcomes)), total=len(outcomes))


def saved_view(content: bytes) -> RunView:
    """Raises ValueError."""
    try:
        return view_of_local(Report.model_validate_json(content))
    except ValidationError:
        raise ValueError("not a report that `tiergate eval --save-report` wrote") from None
