"""What a verdict says: lower-case clauses that quote ids and reasons, and never a prompt or a reply."""

from collections.abc import Collection
from math import ceil

from tiergate.api.base import clip
from tiergate.api.evalset import Drift, Gate
from tiergate.api.reasons import Reason
from tiergate.evals.exchange.report import CaseOutcome
from tiergate.evals.verdict.drift import Divergence, label
from tiergate.evals.verdict.rules import LARGEST_SET, WILSON_MIN_CASES, FailureReason, Tally, cases_needed
from tiergate.evals.verdict.statistics import wilson

# With fewer cases, NonInferiority would mostly end Inconclusive.
LARGE_SET = 100


def cases(count: int) -> str:
    return "1 case" if count == 1 else f"{count} cases"


def cause(outcome: CaseOutcome) -> str:
    failed = (check.reason or f"{check.type} failed" for check in outcome.checks if not check.passed)
    return clip(outcome.reason or next(failed, "no cause was reported"), 200).rstrip(".")


def _example(outcome: CaseOutcome) -> str:
    return f"{clip(outcome.id, 80)}: {cause(outcome)}"


def _rate(passed: int, total: int) -> str:
    return f"{passed} of {total} ({passed / total:.1%})"


def _comparison(gate: Gate, tally: Tally, *, complete: bool = True) -> str:
    candidate, baseline = _rate(tally.candidate, tally.total), _rate(tally.baseline, tally.total)
    if complete:
        rates, bounds = f"the candidate passed {candidate} and the baseline {baseline}", "95% bounds"
    else:
        rates = f"the candidate can pass at most {candidate} and the baseline passed at least {baseline}"
        bounds = "best-case 95% bounds"
    if gate.rule == "Wilson":
        ours, theirs = wilson(tally.candidate, tally.total), wilson(tally.baseline, tally.total)
        return (
            f"{rates}, with {bounds} of {ours.lower:.1%} to {ours.upper:.1%}"
            f" and {theirs.lower:.1%} to {theirs.upper:.1%}"
        )
    difference = tally.pairs.bounds()
    return (
        f"{rates}, a difference with {bounds} of {difference.lower * 100:+.1f} to"
        f" {difference.upper * 100:+.1f} points against a margin of {gate.margin * 100:g}"
    )


def passed(gate: Gate, tally: Tally) -> str:
    if gate.rule == "AllPass":
        return f"{tally.candidate} of {cases(tally.total)} passed"
    return _comparison(gate, tally)


def failed(gate: Gate, tally: Tally, fault: FailureReason, example: CaseOutcome, *, complete: bool) -> str:
    at_least = "" if complete else "at least "
    if fault == Reason.CASES_FAILED:
        text = (
            f"{at_least}{tally.total - tally.candidate} of {cases(tally.total)} failed ({_example(example)})"
        )
        if tally.total >= LARGE_SET and not tally.critical_failed:
            text += "; few models pass all of so large a set, so consider gate.rule: NonInferiority"
        return text
    if fault == Reason.CRITICAL_CASE_FAILED:
        count = f"{tally.critical_failed} critical case{'s' if tally.critical_failed > 1 else ''}"
        text = f"{at_least}{count} failed ({_example(example)})"
        return f"{text}; {_comparison(gate, tally)}" if complete else text
    if fault == Reason.PASS_RATE_TOO_LOW:
        text = f"the pass rate is under gate.minPassRate ({gate.min_pass_rate * 100:g}%)"
    else:
        text = "the candidate is worse than the baseline"
    return f"{text}: {_comparison(gate, tally, complete=complete)}; improve the prompt or try a higher tier"


def inconclusive(gate: Gate, tally: Tally) -> str:
    needed = cases_needed(gate, tally)
    if gate.rule == "Wilson":
        step = f"the Wilson rule needs {WILSON_MIN_CASES} cases, so add {WILSON_MIN_CASES - tally.total}"
    elif needed is None:
        step = f"at these rates even {LARGEST_SET} cases would not settle it, so widen gate.margin"
    else:
        about = ceil(needed / 10) * 10
        end = "Passed" if tally.pairs.scaled_to(needed).shown_above(-gate.margin) else "Failed"
        step = f"at these rates about {about} cases would settle it as {end}, so add {about - tally.total}"
    return f"too few cases to tell: {_comparison(gate, tally)}; {step}"


def drifted(drift: Drift, divergence: Divergence, known_tools: Collection[str]) -> str:
    def name(tool: str) -> str:
        # A name that the EvalSet does not declare is model output.
        return tool if tool in known_tools else "(undeclared)"

    buckets = ", ".join(
        f"{clip(label(map(name, bucket.trajectory)), 90)} {bucket.before:.0%} -> {bucket.after:.0%}"
        for bucket in divergence.buckets[:3]
    )
    return (
        f"tool use differs from the baseline's: {drift.metric} is {divergence.value:.3f}, above"
        f" {drift.threshold:g} ({buckets}); if that is wanted, raise gate.drift.threshold"
    )
