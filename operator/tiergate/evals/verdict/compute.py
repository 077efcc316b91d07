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
from tiergate.evals.verdict.rules import passes
from tiergate.evals.verdict.samples import unfit_samples, with_samples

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
    suite, baseline = plan.suite, baseline_of(plan, report)
    flaw = _foreign(plan, report)
    problem = _unfit_harness_run(plan, report, baseline) if suite.harness and not flaw else None
    if problem and _fails_whatever_the_baseline(plan, report):
        baseline = None
    elif problem:
        tokens, cost = _spent(plan, report)
        return Verdict(
            phase=Phase.ERROR,
            reason=problem.reason,
            message=clip(problem.message, MESSAGE_BYTES),
            retryable=problem.reason not in NOT_CURED_BY_A_RETRY,
            tokens=tokens,
            cost=cost,
        )
    if flaw := flaw or _flaw(plan, report, baseline):
        return Verdict(phase=Phase.ERROR, reason=Reason.REPORT_INVALID, message=f"the report {flaw}")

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


def _foreign(plan: RunInput, report: Report) -> str | None:
    if report.run_id != plan.run_id:
        return "is of another run"
    if report.digest != plan.digest:
        return "is for another EvalSet content"
    return None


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


def _flaw(plan: RunInput, report: Report, baseline: Measurement | None) -> str | None:
    known = {case.id for case in plan.suite.cases}
    if not known or len(known) < len(plan.suite.cases):
        return "is for a set with no cases, or with a case id twice"
    if report.candidate.placement != plan.candidate.placement or report.candidate.reused:
        return "is for another candidate"
    if baseline and plan.baseline:
        if baseline.placement.fingerprint != plan.baseline.placement.fingerprint:
            return "is for another baseline"
        # Reading these as failures, as for the candidate, would lower the bar.
        if any(outcome.result == "Pass" and not is_pass(outcome) for outcome in baseline.outcomes):
            return "has a baseline pass whose checks failed"
    for side in filter(None, (report.candidate, baseline)):
        ids = {outcome.id for outcome in side.outcomes}
        if not ids <= known:
            return "has a case that the EvalSet lacks"
        if len(ids) < len(side.outcomes):
            return "has a case twice"
    return None


def _decide(
    plan: RunInput,
    report: Report,
    answers: BestCase,
    baseline: Measurement | None,
    gaps: dict[str, Measurement | None],
) -> tuple[Phase, Reason, str]:
    suite, gate, tally = plan.suite, plan.suite.gate, answers.best_case
    if fault := answers.fault:
        # The example is the same whichever answer came first.
        wrong = {outcome.id: outcome for outcome in report.candidate.outcomes if is_wrong(outcome)}
        example = min((case for case in suite.cases if case.id in wrong), key=lambda case: not case.critical)
        return Phase.FAILED, fault, messages.failed(gate, tally, fault, wrong[example.id], complete=not gaps)
    if gaps or report.stopped:
        return Phase.ERROR, *_why_unfinished(plan, report, gaps)
    divergence = divergence_of(suite, report.candidate, baseline)
    if gate.drift and divergence and divergence.drifted:
        tools = {tool.name for tool in suite.request.tools}
        return Phase.FAILED, Reason.TOOL_USE_DRIFTED, messages.drifted(gate.drift, divergence, tools)
    if passes(gate, tally):
        return Phase.PASSED, Reason.RULE_MET, messages.passed(gate, tally)
    return Phase.INCONCLUSIVE, Reason.TOO_FEW_CASES, messages.inconclusive(gate, tally)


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
