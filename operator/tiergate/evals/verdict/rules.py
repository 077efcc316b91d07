"""The pass rules: one class each, which decides on counts alone and words its own verdicts."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Literal, NamedTuple

from tiergate.api.catalog import Rule
from tiergate.api.evalset import Gate
from tiergate.api.parts.verdict import Bounds
from tiergate.api.reasons import Reason
from tiergate.evals.exchange.report import Agreement, CaseOutcome
from tiergate.evals.exchange.terms import FIRST_ATTEMPT, Terms
from tiergate.evals.verdict import messages
from tiergate.evals.verdict.judge_quality import Trust
from tiergate.evals.verdict.sequential import Look
from tiergate.evals.verdict.statistics import ONE_SIDED_95, Pairs, one_sided, wilson

WILSON_MIN_CASES = 30
LARGEST_SET = 10_000
LARGE_SET = 100  # With fewer cases, NonInferiority would mostly end Inconclusive.
_SLOW_SHARE = 0.05  # Of the answers, which may take longer than the 95th percentile.
# Over all the looks, this fails about one in a hundred candidates that equal the baseline.
_EARLY_FAILURE_BOUND = 2.4

FailureReason = Literal[
    Reason.CASES_FAILED,
    Reason.CRITICAL_CASE_FAILED,
    Reason.PASS_RATE_TOO_LOW,
    Reason.WORSE_THAN_BASELINE,
    Reason.TOO_SLOW,
]


@dataclass(frozen=True)
class Tally:
    """The counts that a rule decides on."""

    total: int
    candidate: int  # Cases passed.
    baseline: int
    lost: int  # Passed by the baseline alone.
    critical_failed: int = 0
    slow: int = 0  # Answers that took longer than gate.maxP95Seconds.
    won: int = 0  # Passed by both, and judged better than the reference for the candidate alone.
    outdone: int = 0  # The same for the baseline.
    trust: Trust | None = None  # Set if a judge's word is in these counts.
    agreements: Counter[Agreement] = field(default_factory=Counter, compare=False)

    @property
    def credit(self) -> float:
        """The share of a true loss that these counts are assumed to show."""
        return self.trust.credit if self.trust else 1

    @property
    def gained(self) -> int:
        return self.candidate - self.baseline + self.lost

    @property
    def pairs(self) -> Pairs:
        """A gain by another check is seen in full, so it is scaled down to what a judge would show of it."""
        return Pairs(self.won + self.gained * self.credit, self.lost + self.outdone, self.total)

    @property
    def agreement(self) -> str:
        """The counts of answers that were compared with references, in words."""
        same, ties, wins, unjudged = (self.agreements[each] for each in ("Same", "Tie", "Win", "Unjudged"))
        counts = [f"{same} the same", *([f"{ties} tied", f"{wins} won"] if self.trust else [])]
        counts += [f"{self.total - same - ties - wins - unjudged} lost"]
        counts += [f"{unjudged} different and not judged"] if unjudged else []
        return f"of {self.total} answers {', '.join(counts[:-1])} and {counts[-1]}"


class Level(NamedTuple):
    """How many standard errors a bound lies from the estimate, and how often it is wrong over all looks."""

    z: float
    error_rate: float


@dataclass(frozen=True)
class PassRule(ABC):
    """Turns counts into Failed, Passed or neither. Better counts for the candidate never do worse."""

    gate: Gate
    terms: Terms
    bound: float  # The score that NonInferiority takes for a pass.

    def level(self, tally: Tally) -> Level:
        """That of the bounds on which these counts are decided."""
        return Level(ONE_SIDED_95, FIRST_ATTEMPT)

    def difference(self, tally: Tally) -> Bounds:
        return tally.pairs.bounds(self.level(tally).z)

    def fault(self, tally: Tally) -> FailureReason | None:
        """Why these counts are Failed, if they are."""
        return self._wrong_answers(tally) or (Reason.TOO_SLOW if self._is_too_slow(tally) else None)

    @abstractmethod
    def _wrong_answers(self, tally: Tally) -> FailureReason | None: ...

    def _is_too_slow(self, tally: Tally) -> bool:
        return tally.slow / tally.total > _SLOW_SHARE

    def passes(self, tally: Tally) -> bool:
        return self.fault(tally) is None

    def cases_needed(self, tally: Tally) -> int | None:
        """The smallest set that would pass or fail with the same shares, or None if no allowed set would."""
        return tally.total

    @abstractmethod
    def summary(self, tally: Tally, *, complete: bool = True) -> str:
        """The result in figures. Unless the run is complete, they are the candidate's best case."""

    def failed_message(
        self, tally: Tally, fault: FailureReason, example: CaseOutcome | None, *, complete: bool
    ) -> str:
        """`example` is a wrong answer. A candidate that is only too slow, or outdone, has none."""
        at_least = "" if complete else "at least "
        if fault == Reason.TOO_SLOW:
            return (
                f"the candidate is too slow: {at_least}{tally.slow} of {tally.total} answers took longer than"
                f" gate.maxP95Seconds ({self.gate.max_p95_seconds:g}), and only 5% may"
            )
        return self._wrong_answers_message(tally, fault, example, complete=complete)

    @abstractmethod
    def _wrong_answers_message(
        self, tally: Tally, fault: FailureReason, example: CaseOutcome | None, *, complete: bool
    ) -> str: ...

    def passed_message(self, tally: Tally) -> str:
        return self.summary(tally)

    def inconclusive_message(self, tally: Tally) -> str:
        return f"too few cases to tell: {self.summary(tally)}"


class AllPass(PassRule):
    """Every case must pass."""

    def _wrong_answers(self, tally: Tally) -> FailureReason | None:
        return Reason.CASES_FAILED if tally.candidate < tally.total else None

    def summary(self, tally: Tally, *, complete: bool = True) -> str:
        return f"{'' if complete else 'at most '}{tally.candidate} of {messages.cases(tally.total)} passed"

    def _wrong_answers_message(
        self, tally: Tally, fault: FailureReason, example: CaseOutcome | None, *, complete: bool
    ) -> str:
        count = f"{'' if complete else 'at least '}{tally.total - tally.candidate}"
        text = f"{count} of {messages.cases(tally.total)} failed ({messages.example(example)})"
        if tally.total >= LARGE_SET and not tally.critical_failed:
            text += "; few models pass all of so large a set, so consider gate.rule: NonInferiority"
        return text


class ComparingRule(PassRule):
    """What the rules that compare with a baseline share: critical cases, and a least pass rate."""

    @abstractmethod
    def _is_worse(self, tally: Tally) -> bool: ...

    @abstractmethod
    def _is_good_enough(self, tally: Tally) -> bool: ...

    @abstractmethod
    def _bounds(self, tally: Tally, *, complete: bool) -> str: ...

    @abstractmethod
    def _next_step(self, tally: Tally) -> str: ...

    def _wrong_answers(self, tally: Tally) -> FailureReason | None:
        if tally.critical_failed:
            return Reason.CRITICAL_CASE_FAILED
        if self._is_worse(tally):
            return Reason.WORSE_THAN_BASELINE
        return Reason.PASS_RATE_TOO_LOW if self._passes_too_few(tally) else None

    @property
    def _min_pass_rate(self) -> float:
        return max(self.gate.min_pass_rate, self.terms.min_pass_rate)

    def _passes_too_few(self, tally: Tally) -> bool:
        return not tally.candidate or tally.candidate / tally.total < self._min_pass_rate

    def passes(self, tally: Tally) -> bool:
        return self.fault(tally) is None and self._is_good_enough(tally)

    def summary(self, tally: Tally, *, complete: bool = True) -> str:
        candidate, baseline = (messages.rate(n, tally.total) for n in (tally.candidate, tally.baseline))
        if complete:
            rates = f"the candidate passed {candidate} and the baseline {baseline}"
        else:
            rates = f"the candidate can pass at most {candidate} and the baseline passed at least {baseline}"
        return f"{rates}, {self._bounds(tally, complete=complete)}"

    def _wrong_answers_message(
        self, tally: Tally, fault: FailureReason, example: CaseOutcome | None, *, complete: bool
    ) -> str:
        if fault == Reason.CRITICAL_CASE_FAILED:
            count = f"{tally.critical_failed} critical case{'s' if tally.critical_failed > 1 else ''}"
            text = f"{count} failed ({messages.example(example)})"
            return f"{text}; {self.summary(tally)}" if complete else f"at least {text}"
        if fault == Reason.PASS_RATE_TOO_LOW and not self._min_pass_rate:
            return (
                f"the candidate passed no case ({messages.example(example)}); check the checks and the prompt"
            )
        if fault == Reason.PASS_RATE_TOO_LOW:
            setting = "policy" if self._min_pass_rate > self.gate.min_pass_rate else "gate"
            text = f"the pass rate is under {setting}.minPassRate ({self._min_pass_rate * 100:g}%)"
        else:
            text = "the candidate is worse than the baseline"
        return f"{text}: {self.summary(tally, complete=complete)}; improve the prompt or try a higher tier"

    def inconclusive_message(self, tally: Tally) -> str:
        return f"{super().inconclusive_message(tally)}; {self._next_step(tally)}"


class Wilson(ComparingRule):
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


class NonInferiority(ComparingRule):
    """Passes only on evidence, case by case, that the candidate is less than the margin behind."""

    def level(self, tally: Tally) -> Level:
        """Only a pass is judged more strictly in a rerun."""
        return super().level(tally) if self.fault(tally) else Level(self.bound, self.terms.false_pass_rate)

    def _is_worse(self, tally: Tally) -> bool:
        return tally.pairs.shown_below(0) and not self._is_good_enough(tally)

    def _is_good_enough(self, tally: Tally) -> bool:
        return self._rules_out_the_margin(tally)

    def allowed_loss(self, tally: Tally) -> float:
        return self.gate.margin * tally.credit

    def _rules_out_the_margin(self, tally: Tally, total: int | None = None) -> bool:
        pairs = tally.pairs.scaled_to(total) if total else tally.pairs
        return pairs.shown_above(-self.allowed_loss(tally), self.bound)

    def summary(self, tally: Tally, *, complete: bool = True) -> str:
        if (
            complete
            and tally.agreements
            and tally.baseline == tally.total
            and tally.pairs.lost == tally.total - tally.candidate
        ):
            return f"{tally.agreement}, {self._bounds(tally, complete=True)}"
        return super().summary(tally, complete=complete)

    def _in_next_run(self) -> "NonInferiority":
        """The rule that a larger set would meet, since that is a further attempt."""
        terms = self.terms.of_next_run()
        stricter_by = one_sided(terms.false_pass_rate) - one_sided(self.terms.false_pass_rate)
        return replace(self, terms=terms, bound=self.bound + stricter_by)

    def cases_needed(self, tally: Tally) -> int | None:
        later = self._in_next_run()

        def settles(total: int) -> bool:
            return later._rules_out_the_margin(tally, total) or tally.pairs.scaled_to(total).shown_below(0)

        needed = bisect_left(range(LARGEST_SET + 1), True, lo=tally.total, key=settles)
        return needed if needed <= LARGEST_SET else None

    def _bounds(self, tally: Tally, *, complete: bool) -> str:
        bounds, error_rate = self.difference(tally), self.level(tally).error_rate
        rerun = self.terms.attempt > 1 and error_rate < FIRST_ATTEMPT
        margin = f"{self.gate.margin * 100:g}"
        if tally.trust:
            margin = (
                f"{self.allowed_loss(tally) * 100:.1f}, which is {margin} times half of the judge's skill of"
                f" {tally.trust.skill:.2f}, assuming that it sees real mistakes half as well as"
                " planted ones"
            )
        return (
            f"a difference with {'' if complete else 'best-case '}{100 * (1 - error_rate):.5g}% bounds of"
            f" {bounds.lower * 100:+.1f} to {bounds.upper * 100:+.1f} points against a margin of"
            f" {margin}{f' (stricter for attempt {self.terms.attempt})' if rerun else ''}"
        )

    def _next_step(self, tally: Tally) -> str:
        needed = self.cases_needed(tally)
        if needed is None:
            return f"at these rates even {LARGEST_SET} cases would not settle it, so widen gate.margin"
        about = ceil(needed / 10) * 10
        passes = self._in_next_run()._rules_out_the_margin(tally, needed)
        end = "Passed" if passes else "Failed"
        return f"at these rates about {about} cases would settle it as {end}, so add {about - tally.total}"


class EarlyLook(NonInferiority):
    """NonInferiority on the first cases of a random order. What it says of the set, it has to show."""

    def level(self, tally: Tally) -> Level:
        return Level(_EARLY_FAILURE_BOUND, FIRST_ATTEMPT) if self.fault(tally) else super().level(tally)

    def _is_worse(self, tally: Tally) -> bool:
        past_the_margin = (tally.pairs.lost - tally.pairs.gained) / tally.total > self.allowed_loss(tally)
        return past_the_margin and tally.pairs.shown_below(0, _EARLY_FAILURE_BOUND)

    def _passes_too_few(self, tally: Tally) -> bool:
        return wilson(tally.candidate, tally.total, _EARLY_FAILURE_BOUND).upper < self._min_pass_rate

    def _is_too_slow(self, tally: Tally) -> bool:
        return wilson(tally.slow, tally.total, _EARLY_FAILURE_BOUND).lower > _SLOW_SHARE

    def _is_good_enough(self, tally: Tally) -> bool:
        return (
            self._rules_out_the_margin(tally)
            and wilson(tally.candidate, tally.total, self.bound).lower > self._min_pass_rate
            and not (
                self.gate.max_p95_seconds and wilson(tally.slow, tally.total, self.bound).upper > _SLOW_SHARE
            )
        )


_RULES: dict[Rule, type[PassRule]] = {"AllPass": AllPass, "Wilson": Wilson, "NonInferiority": NonInferiority}


def rule_for(gate: Gate, terms: Terms | None = None, look: Look | None = None) -> PassRule:
    """Without a look, it is the rule for a single look at a whole set."""
    terms = terms or Terms()
    kind = EarlyLook if look and look.early else _RULES[gate.rule]
    return kind(gate, terms, look.bound if look else one_sided(terms.false_pass_rate))
