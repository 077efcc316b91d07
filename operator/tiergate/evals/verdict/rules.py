"""The pass rules, on counts alone."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Literal

from tiergate.api.evalset import Gate
from tiergate.api.reasons import Reason
from tiergate.evals.verdict.statistics import Pairs, wilson

WILSON_MIN_CASES = 30
LARGEST_SET = 10_000

FailureReason = Literal[
    Reason.CASES_FAILED, Reason.CRITICAL_CASE_FAILED, Reason.PASS_RATE_TOO_LOW, Reason.WORSE_THAN_BASELINE
]


@dataclass(frozen=True)
class Tally:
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


def fault_of(gate: Gate, tally: Tally) -> FailureReason | None:
    """Why these counts are Failed, if they are."""
    if gate.rule == "AllPass":
        return Reason.CASES_FAILED if tally.candidate < tally.total else None
    if tally.critical_failed:
        return Reason.CRITICAL_CASE_FAILED
    if gate.rule == "Wilson":
        worse = wilson(tally.candidate, tally.total).upper < wilson(tally.baseline, tally.total).lower
    else:
        worse = tally.pairs.shown_below(0) and not tally.pairs.shown_above(-gate.margin)
    if worse:
        return Reason.WORSE_THAN_BASELINE
    return Reason.PASS_RATE_TOO_LOW if tally.candidate / tally.total < gate.min_pass_rate else None


def passes(gate: Gate, tally: Tally) -> bool:
    if fault_of(gate, tally):
        return False
    if gate.rule == "Wilson":
        return tally.total >= WILSON_MIN_CASES
    return gate.rule == "AllPass" or tally.pairs.shown_above(-gate.margin)


def cases_needed(gate: Gate, tally: Tally) -> int | None:
    """The smallest set that would pass or fail with the same shares, or None if no allowed set would."""
    if gate.rule == "Wilson":
        return WILSON_MIN_CASES

    def settles(total: int) -> bool:
        pairs = tally.pairs.scaled_to(total)
        return pairs.shown_above(-gate.margin) or pairs.shown_below(0)

    needed = bisect_left(range(LARGEST_SET + 1), True, lo=tally.total, key=settles)
    return needed if needed <= LARGEST_SET else None
