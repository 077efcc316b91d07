"""From a report to a verdict. No other place computes a phase."""

from collections import Counter
from typing import get_args

from tiergate.api.base import clip
from tiergate.api.parts.verdict import AgreementScore, Phase, Score, Verdict
from tiergate.api.problem import Problem
from tiergate.api.reasons import NOT_CURED_BY_A_RETRY, Reason
from tiergate.evals.exchange.report import (
    JudgeTest,
    Measurement,
    ProgramStop,
    Report,
    Side,
    is_pass,
    with_outcomes,
)
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.exchange.terms import FIRST_ATTEMPT
from tiergate.evals.verdict import messages
from tiergate.evals.verdict.best_case import BestCase
from tiergate.evals.verdict.comparison import Comparison, answered, compare
from tiergate.evals.verdict.comparison import divergence_of as divergence_of
from tiergate.evals.verdict.judge_quality import skill_of
from tiergate.evals.verdict.lapses import with_lapses_marked
from tiergate.evals.verdict.profile import profile_of, spent, terms_of_cost
from tiergate.evals.verdict.rules import NonInferiority, rule_for
from tiergate.evals.verdict.samples import unfit_samples, with_samples
from tiergate.evals.verdict.soundness import ensure_of_this_run, ensure_sound

MESSAGE_BYTES = 599  # Leaves room in an Event for what the operator puts around it.

Gaps = dict[Side, Measurement | None]


def compute_verdict(plan: RunInput, report: Report) -> Verdict:
    plan = with_samples(plan, report)
    try:
        candidate, baseline = _validated_sides(plan, report)
    except Problem as problem:
        return _error_verdict(plan, report, problem)
    result = compare(plan, candidate, baseline, judge_test_of(plan, report), by_slices=report.format >= 3)
    return _verdict_from(plan, report, result)


def judge_test_of(run_input: RunInput, report: Report) -> JudgeTest | None:
    """An inherited test comes from the plan, so a report cannot alter it."""
    return (
        ((run_input.inherited and run_input.inherited.judge_test) or report.judge_test)
        if run_input.judge
        else None
    )


def _validated_sides(run_input: RunInput, report: Report) -> tuple[Measurement, Measurement | None]:
    """The candidate's and the baseline's answers. Raises Problem if no rule can be applied to them."""
    ensure_of_this_run(run_input, report)
    candidate, baseline = (
        _with_inherited(run_input, "candidate", report.candidate),
        baseline_of(run_input, report),
    )
    if run_input.suite.harness and (problem := _unfit_harness_run(run_input, report, baseline)):
        if not _fails_whatever_the_baseline(run_input, report):
            raise problem
        baseline = None
    ensure_sound(run_input, candidate, baseline)
    return candidate, baseline and with_lapses_marked(run_input.suite, baseline, report)


def baseline_of(run_input: RunInput, report: Report) -> Measurement | None:
    """Reused outcomes come from the plan, so a report cannot alter them."""
    if run_input.baseline is None or not (run_input.suite.gate.needs_baseline or run_input.terms.trial):
        return None
    if report.baseline is None or report.baseline.reused:
        return run_input.stored_baseline
    return _with_inherited(run_input, "baseline", report.baseline)


def _with_inherited(run_input: RunInput, name: Side, side: Measurement) -> Measurement:
    """Inherited outcomes come from the plan as well, whatever the report says of those cases."""
    earlier = run_input.inherited.sides.get(name) if run_input.inherited else None
    if earlier is None:
        return side
    inherited = {outcome.id for outcome in earlier.outcomes}
    return with_outcomes(side, [*earlier.outcomes, *(o for o in side.outcomes if o.id not in inherited)])


def _error_verdict(run_input: RunInput, report: Report, problem: Problem) -> Verdict:
    tokens, cost = spent(run_input, report) if report.run_id == run_input.run_id else (None, None)
    return Verdict(
        phase=Phase.ERROR,
        reason=problem.reason,
        message=clip(problem.message, MESSAGE_BYTES),
        retryable=problem.reason not in NOT_CURED_BY_A_RETRY,
        tokens=tokens,
        cost=cost,
        **terms_of_cost(run_input, report),
    )


def _verdict_from(run_input: RunInput, report: Report, result: Comparison) -> Verdict:
    decision, total, retryable = result.decide(), len(result.suite.cases), True
    # A run that was cut short never passes, even if it got all the answers that it needed.
    cut_short = report.stopped and not (result.early and report.stopped in ("Settled", "Deadline"))
    if decision is None or (cut_short and not result.answers.settled):
        unfinished = result.unanswered or result
        reason, message = _why_unfinished(run_input, report, unfinished.gaps, len(unfinished.suite.cases))
        phase, retryable = Phase.ERROR, reason not in NOT_CURED_BY_A_RETRY
        if lasting := _lasting_error(unfinished.gaps):
            retryable, message = False, f"{message}; {lasting}"
    else:
        phase, reason, message = decision
        if result.early:
            message = f"after {total} of {messages.cases(len(run_input.suite.cases))}, {message}"
    candidate, baseline = result.candidate, result.baseline
    compared = answered(baseline) == answered(candidate) == total
    error_rate = result.rule.level(result.tally).error_rate
    tokens, cost = spent(run_input, report)
    return Verdict(
        phase=phase,
        reason=reason,
        message=clip(message, MESSAGE_BYTES),
        retryable=retryable,
        candidate=_score(candidate, total),
        baseline=baseline and _score(baseline, total),
        difference=result.rule.difference(result.tally) if compared else None,
        confidence=1 - error_rate if compared and error_rate < FIRST_ATTEMPT else None,
        set_size=len(run_input.suite.cases) if result.early else None,
        agreement=_agreement(result),
        candidate_profile=profile_of(candidate, run_input.candidate),
        baseline_profile=profile_of(baseline, run_input.baseline)
        if baseline and run_input.baseline
        else None,
        tokens=tokens,
        cost=cost,
        **terms_of_cost(run_input, report),
    )


def _unfit_harness_run(run_input: RunInput, report: Report, baseline: Measurement | None) -> Problem | None:
    if not report.stopped:
        return unfit_samples(run_input, report, baseline)
    reason, message = _why_unfinished(run_input, report, {}, len(run_input.suite.cases))
    return Problem(reason, report.stop_reason if reason == Reason.ENDPOINT_ERROR else message)


def _fails_whatever_the_baseline(run_input: RunInput, report: Report) -> bool:
    answers = BestCase(
        run_input.suite, None, rule_for(run_input.suite.gate, run_input.terms), report.candidate.outcomes
    )
    return answers.settled and unfit_samples(run_input, report, None) is None


def _why_unfinished(run_input: RunInput, report: Report, gaps: Gaps, total: int) -> tuple[Reason, str]:
    if report.stopped in get_args(ProgramStop):
        return Reason(str(report.stopped)), report.stop_reason
    errors = Counter(
        (name, messages.cause(outcome))
        for name, side in gaps.items()
        for outcome in (side.outcomes if side else [])
        if outcome.result == "Error"
    )
    if errors:
        name, cause = min(errors, key=lambda error: (-errors[error], error))
    else:
        name, cause = next(iter(gaps), "candidate"), clip(report.stop_reason, 200)
    missing = total - answered(gaps[name]) if gaps else 0
    gap = f"the {name} has no answer for {missing} of {messages.cases(total)}" + (
        f" ({cause})" if cause else ""
    )
    detail = f", and {gap}" if missing else ""
    if report.stopped == "TokenBudget":
        step = "use fewer cases, or ask the platform team to raise it"
        return Reason.TOKEN_BUDGET_EXCEEDED, f"the run stopped at policy.maxTokensPerRun{detail}; {step}"
    if report.stopped == "Deadline":
        return Reason.DEADLINE_EXCEEDED, f"the run reached its deadline{detail}"
    if errors:
        return Reason.SAMPLE_ERROR if run_input.suite.harness else Reason.ENDPOINT_ERROR, gap
    if report.stopped == "EndpointError":
        return Reason.ENDPOINT_ERROR, f"the run stopped on an endpoint's error{detail}"
    return Reason.REPORT_INCOMPLETE, f"the report is incomplete{detail}"


def _lasting_error(gaps: Gaps) -> str | None:
    cases = [o.id for side in gaps.values() if side for o in side.outcomes if not o.retryable]
    if not cases:
        return None
    return f"the case {clip(min(cases), 80)} would get its error again, so mend that case or the request"


def _agreement(result: Comparison) -> AgreementScore | None:
    tally, test, rule = result.tally, result.judge_test, result.rule
    if not tally.agreements:
        return None
    counts = tally.agreements
    return AgreementScore(
        same=counts["Same"],
        ties=counts["Tie"],
        wins=counts["Win"],
        losses=sum(result.answers.is_wrong(outcome.id) for outcome in result.candidate.outcomes),
        unjudged=counts["Unjudged"],
        judge_skill=skill_of(test) if test else None,
        allowed_loss=round(rule.allowed_loss(tally), 6) if isinstance(rule, NonInferiority) else None,
    )


def _score(side: Measurement, total: int) -> Score:
    passed = sum(map(is_pass, side.outcomes))
    return Score(passed=passed, failed=answered(side) - passed, total=total)
