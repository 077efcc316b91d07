"""From a report to a verdict. No other place computes a phase."""

from collections import Counter
from typing import get_args

from tiergate.api.base import clip
from tiergate.api.problem import Problem
from tiergate.api.reasons import NOT_CURED_BY_A_RETRY, Reason
from tiergate.api.verdict import Phase, Score, Verdict
from tiergate.evals.exchange.report import Measurement, ProgramStop, Report, is_pass, is_wrong
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict import messages
from tiergate.evals.verdict.best_case import BestCase
from tiergate.evals.verdict.drift import Divergence, measure
from tiergate.evals.verdict.rules import rule_for
from tiergate.evals.verdict.samples import unfit_samples, with_samples
from tiergate.evals.verdict.soundness import ensure_of_this_run, ensure_sound

MESSAGE_BYTES = 599  # Leaves room in an Event for what the operator puts around it.


def baseline_of(plan: RunInput, report: Report) -> Measurement | None:
    """Reused outcomes come from the plan, so a report cannot alter them."""
    if plan.baseline is None or not plan.suite.gate.needs_baseline:
        return None
    return report.baseline if report.baseline and not report.baseline.reused else plan.stored_baseline


def divergence_of(
    suite: ResolvedEvalSet, candidate: Measurement, baseline: Measurement | None
) -> Divergence | None:
    """None unless the gate asks for drift and both sides answered every case."""
    if not (suite.gate.drift and baseline and _is_whole(suite, candidate) and _is_whole(suite, baseline)):
        return None
    before, after = ([outcome.trajectory for outcome in side.outcomes] for side in (baseline, candidate))
    return measure(before, after, suite.gate.drift)


def compute_verdict(plan: RunInput, report: Report) -> Verdict:
    plan = with_samples(plan, report)
    try:
        baseline = validated_baseline(plan, report)
    except Problem as problem:
        # The usage in an unsound report may be another run's.
        tokens, cost = (None, None) if problem.reason == Reason.REPORT_INVALID else _spent(plan, report)
        return Verdict(
            phase=Phase.ERROR,
            reason=problem.reason,
            message=clip(problem.message, MESSAGE_BYTES),
            retryable=problem.reason not in NOT_CURED_BY_A_RETRY,
            tokens=tokens,
            cost=cost,
        )
    return _judge(plan, report, baseline)


def validated_baseline(plan: RunInput, report: Report) -> Measurement | None:
    """The baseline to compare with. Raises Problem if no rule can be applied to the report."""
    ensure_of_this_run(plan, report)
    baseline = baseline_of(plan, report)
    if plan.suite.harness and (problem := _unfit_harness_run(plan, report, baseline)):
        if not _fails_whatever_the_baseline(plan, report):
            raise problem
        baseline = None
    ensure_sound(plan, report.candidate, baseline)
    return baseline


def _judge(plan: RunInput, report: Report, baseline: Measurement | None) -> Verdict:
    suite = plan.suite
    answers = BestCase(suite, baseline)
    for outcome in report.candidate.outcomes:
        answers.add(outcome)
    sides: dict[str, Measurement | None] = {"candidate": report.candidate}
    if suite.gate.needs_baseline:
        sides["baseline"] = baseline
    gaps = {name: side for name, side in sides.items() if not _is_whole(suite, side)}
    phase, reason, message = _decide(plan, report, answers, baseline, gaps)
    tokens, cost = _spent(plan, report)
    return Verdict(
        phase=phase,
        reason=reason,
        message=clip(message, MESSAGE_BYTES),
        retryable=reason not in NOT_CURED_BY_A_RETRY,
        candidate=_score(suite, report.candidate),
        baseline=_score(suite, baseline) if baseline else None,
        difference=answers.best_case.pairs.bounds() if baseline and not gaps else None,
        tokens=tokens,
        cost=cost,
    )


def _unfit_harness_run(plan: RunInput, report: Report, baseline: Measurement | None) -> Problem | None:
    if not report.stopped:
        return unfit_samples(plan, report, baseline)
    reason, message = _why_unfinished(plan, report, {})
    return Problem(reason, report.stop_reason if reason == Reason.ENDPOINT_ERROR else message)


def _fails_whatever_the_baseline(plan: RunInput, report: Report) -> bool:
    answers = BestCase(plan.suite, None)
    for outcome in report.candidate.outcomes:
        answers.add(outcome)
    return answers.settled and unfit_samples(plan, report, None) is None


def _decide(
    plan: RunInput,
    report: Report,
    answers: BestCase,
    baseline: Measurement | None,
    gaps: dict[str, Measurement | None],
) -> tuple[Phase, Reason, str]:
    suite, gate, tally = plan.suite, plan.suite.gate, answers.best_case
    rule = rule_for(gate)
    if fault := answers.fault:
        # The example is the same whichever answer came first.
        wrong = {outcome.id: outcome for outcome in report.candidate.outcomes if is_wrong(outcome)}
        example = min((case for case in suite.cases if case.id in wrong), key=lambda case: not case.critical)
        return Phase.FAILED, fault, rule.failed_message(tally, fault, wrong[example.id], complete=not gaps)
    if gaps or report.stopped:
        return Phase.ERROR, *_why_unfinished(plan, report, gaps)
    divergence = divergence_of(suite, report.candidate, baseline)
    if gate.drift and divergence and divergence.drifted:
        tools = {tool.name for tool in suite.request.tools}
        return Phase.FAILED, Reason.TOOL_USE_DRIFTED, messages.drifted(gate.drift, divergence, tools)
    if rule.passes(tally):
        return Phase.PASSED, Reason.RULE_MET, rule.passed_message(tally)
    return Phase.INCONCLUSIVE, Reason.TOO_FEW_CASES, rule.inconclusive_message(tally)


def _why_unfinished(
    plan: RunInput, report: Report, gaps: dict[str, Measurement | None]
) -> tuple[Reason, str]:
    if report.stopped in get_args(ProgramStop):
        return Reason(str(report.stopped)), report.stop_reason
    total = len(plan.suite.cases)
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
    missing = total - _answered(gaps[name]) if gaps else 0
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
        return Reason.SAMPLE_ERROR if plan.suite.harness else Reason.ENDPOINT_ERROR, gap
    if report.stopped == "EndpointError":
        return Reason.ENDPOINT_ERROR, f"the run stopped on an endpoint's error{detail}"
    return Reason.REPORT_INCOMPLETE, f"the report is incomplete{detail}"


def _answered(side: Measurement | None) -> int:
    return sum(outcome.result != "Error" for outcome in side.outcomes) if side else 0


def _is_whole(suite: ResolvedEvalSet, side: Measurement | None) -> bool:
    return _answered(side) == len(suite.cases)


def _score(suite: ResolvedEvalSet, side: Measurement) -> Score:
    passed = sum(map(is_pass, side.outcomes))
    return Score(passed=passed, failed=_answered(side) - passed, total=len(suite.cases))


def _spent(plan: RunInput, report: Report) -> tuple[int, float | None]:
    asked = report.baseline.usage if report.baseline and not report.baseline.reused else None
    bills = [
        (report.candidate.usage, plan.candidate),
        (asked, plan.baseline),
        (report.judge_usage, plan.judge),
    ]
    tokens = sum(usage.input_tokens + usage.output_tokens for usage, _ in bills if usage)
    costs = [
        (usage.input_tokens * target.price.input + usage.output_tokens * target.price.output) / 1e6
        for usage, target in bills
        if usage and target and target.price
    ]
    return tokens, round(sum(costs), 9) if costs else None
