"""The pass rules: one class each, which decides on counts alone and words its own verdicts."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from dataclasses import dataclass
from math import ceil
from typing import Literal

from tiergate.api.catalog import Rule
from tiergate.api.evalset import Gate
from tiergate.api.reasons import Reason
from tiergate.evals.exchange.report import CaseOutcome
from tiergate.evals.verdict import messages
from tiergate.evals.verdict.statistics import Pairs, wilson

WILSON_MIN_CASES = 30
LARGEST_SET = 10_000
LARGE_SET = 100  # With fewer cases, NonInferiority would mostly end Inconclusive.

FailureReason = Literal[
    Reason.CASES_FAILED, Reason.CRITICAL_CASE_FAILED, Reason.PASS_RATE_TOO_LOW, Reason.WORSE_THAN_BASELINE
]


@dataclass(frozen=True)
class Tally:
    """The counts that a rule decides on."""

    total: int
    candidate: int  # Cases passed.
    baseline: int
    lost: int  # Passed by the baseline alone.
    critical_failed: int = 0

    @property
    def gained(self) -> int:
        return self.candidate - self.baseline + self.lost

    @property
    def pairs(self) -> Pairs:
        return Pairs(self.gained, self.lost, self.total)


@dataclass(frozen=True)
class PassRule(ABC):
    """Turns counts into Failed, Passed or neither. Better counts for the candidate never do worse."""

    gate: Gate

    @abstractmethod
    def fault(self, tally: Tally) -> FailureReason | None:
        """Why these counts are Failed, if they are."""

    def passes(self, tally: Tally) -> bool:
        return self.fault(tally) is None

    def cases_needed(self, tally: Tally) -> int | None:
        """The smallest set that would pass or fail with the same shares, or None if no allowed set would."""
        return tally.total

    @abstractmethod
    def summary(self, tally: Tally, *, complete: bool = True) -> str:
        """The result in figures. Unless the run is complete, they are the candidate's best case."""

    @abstractmethod
    def failed_message(
        self, tally: Tally, fault: FailureReason, example: CaseOutcome, *, complete: bool
    ) -> str: ...

    def passed_message(self, tally: Tally) -> str:
        return self.summary(tally)

    def inconclusive_message(self, tally: Tally) -> str:
        return f"too few cases to tell: {self.summary(tally)}"


class AllPass(PassRule):
    """Every case must pass."""

    def fault(self, tally: Tally) -> FailureReason | None:
        return Reason.CASES_FAILED if tally.candidate < tally.total else None

    def summary(self, tally: Tally, *, complete: bool = True) -> str:
        return f"{'' if complete else 'at most '}{tally.candidate} of {messages.cases(tally.total)} passed"

    def failed_message(
        self, tally: Tally, fault: FailureReason, example: CaseOutcome, *, complete: bool
    ) -> str:
        count = f"{'' if complete else 'at least '}{tally.total - tally.candidate}"
        text = f"{count} of {messages.cases(tally.total)} failed ({messages.example(example)})"
        if tally.total >= LARGE_SET and not tally.critical_failed:
            text += "; few models pass all of so large a set, so consider gate.rule: NonInferiority"
        return text


class Comparison(PassRule):
    """What the rules that compare with a baseline share: critical cases, and a least pass rate."""

    @abstractmethod
    def _is_worse(self, tally: Tally) -> bool: ...

    @abstractmethod
    def _is_good_enough(self, tally: Tally) -> bool: ...

    @abstractmethod
    def _bounds(self, tally: Tally, *, complete: bool) -> str: ...

    @abstractmethod
    def _next_step(self, tally: Tally) -> str: ...

    def fault(self, tally: Tally) -> FailureReason | None:
        if tally.critical_failed:
            return Reason.CRITICAL_CASE_FAILED
        if self._is_worse(tally):
            return Reason.WORSE_THAN_BASELINE
        return Reason.PASS_RATE_TOO_LOW if tally.candidate / tally.total < self.gate.min_pass_rate else None

    def passes(self, tally: Tally) -> bool:
        return self.fault(tally) is None and self._is_good_enough(tally)

    def summary(self, tally: Tally, *, complete: bool = True) -> str:
        candidate, baseline = (messages.rate(n, tally.total) for n in (tally.candidate, tally.baseline))
        if complete:
            rates = f"the candidate passed {candidate} and the baseline {baseline}"
        else:
            rates = f"the candidate can pass at most {candidate} and the baseline passed at least {baseline}"
        return f"{rates}, {self._bounds(tally, complete=complete)}"

    def failed_message(
        self, tally: Tally, fault: FailureReason, example: CaseOutcome, *, complete: bool
    ) -> str:
        if fault == Reason.CRITICAL_CASE_FAILED:
            count = f"{tally.critical_failed} critical case{'s' if tally.critical_failed > 1 else ''}"
            text = f"{count} failed ({messages.example(example)})"
            return f"{text}; {self.summary(tally)}" if complete else f"at least {text}"
        if fault == Reason.PASS_RATE_TOO_LOW:
            text = f"the pass rate is under gate.minPassRate ({self.gate.min_pass_rate * 100:g}%)"
        else:
            text = "the candidate is worse than the baseline"
        return f"{text}: {self.summary(tally, complete=complete)}; improve the prompt or try a higher tier"

    def inconclusive_message(self, tally: Tally) -> str:
        return f"{super().inconclusive_message(tally)}; {self._next_step(tally)}"


class Wilson(Comparison):
    """Passes unless the two sides' separate intervals show that the candidate is worse."""

    def _is_worse(self, tally: Tally) -> bool:
        return wilson(tally.candidate, tally.total).upper < wilson(tally.baseline, tally.total).lower

    def _is_good_enough(self, tally: Tally) -> bool:
        return tally.total >= WILSON_MIN_CASES

    def cases_needed(self, tally: Tally) -> int | None:
        return WILSON_MIN_CASES

    def _bounds(self, tally: Tally, *, complete: bool) -> str:
        ours, theirs = wilson(tally.candidate, tally.total), wilson(tally.baseline, tally.total)
        return (
            f"with {'' if complete else 'best-case '}95% bounds of {ours.lower:.1%} to {ours.upper:.1%}"
            f" and {theirs.lower:.1%} to {theirs.upper:.1%}"
        )

    def _next_step(self, tally: Tally) -> str:
        return f"the Wilson rule needs {WILSON_MIN_CASES} cases, so add {WILSON_MIN_CASES - tally.total}"


class NonInferiority(Comparison):
    """Passes only on evidence, case by case, that the candidate is less than the margin behind."""

    def _is_worse(self, tally: Tally) -> bool:
        return tally.pairs.shown_below(0) and not self._is_good_enough(tally)

    def _is_good_enough(self, tally: Tally) -> bool:
        return self._rules_out_the_margin(tally.pairs)

    def _rules_out_the_margin(self, pairs: Pairs) -> bool:
        return pairs.shown_above(-self.gate.margin)

    def cases_needed(self, tally: Tally) -> int | None:
        def settles(total: int) -> bool:
            pairs = tally.pairs.scaled_to(total)
            return self._rules_out_the_margin(pairs) or pairs.shown_below(0)

        needed = bisect_left(range(LARGEST_SET + 1), True, lo=tally.total, key=settles)
        return needed if needed <= LARGEST_SET else None

    def _bounds(self, tally: Tally, *, complete: bool) -> str:
        bounds = tally.pairs.bounds()
        return (
            f"a difference with {'' if complete else 'best-case '}95% bounds of {bounds.lower * 100:+.1f} to"
            f" {bounds.upper * 100:+.1f} points against a margin of {self.gate.margin * 100:g}"
        )

    def _next_step(self, tally: Tally) -> str:
        needed = self.cases_needed(tally)
        if needed is None:
            return f"at these rates even {LARGEST_SET} cases would not settle it, so widen gate.margin"
        about = ceil(needed / 10) * 10
        end = "Passed" if self._rules_out_the_margin(tally.pairs.scaled_to(needed)) else "Failed"
        return f"at these rates about {about} cases would settle it as {end}, so add {about - tally.total}"


_RULES: dict[Rule, type[PassRule]] = {"AllPass": AllPass, "Wilson": Wilson, "NonInferiority": NonInferiority}


def rule_for(gate: Gate) -> PassRule:
    return _RULES[gate.rule](gate)
