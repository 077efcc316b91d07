"""Compares a canary with the other arm of its alias, and allows for chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tiergate.api.parts.watch import WatchCheck
from tiergate.evals.verdict.statistics import wilson
from tiergate.gate.rules.watch_checks import Mark, Samples, marks_of

# A canary is looked at hundreds of times, so one look must be far surer than the whole needs to be.
_STANDARD_ERRORS = 3
_NEARLY_ALL = 0.95


@dataclass(frozen=True)
class _Arm:
    value: float
    requests: int


def compared(check: WatchCheck, times: range, canary: Samples, other: Samples) -> list[Mark]:
    """The canary's mark at each time. Each arm has at most one series."""
    own, others = (marks_of(check, times, samples)[0] for samples in (canary, other))
    marks = []
    for at, mark, reference in zip(times, own, others, strict=True):
        if mark.state == "NoData":
            marks.append(mark)
        elif reference.state == "NoData":
            marks.append(Mark("NoData", f"{reference.words} on the other arm"))
        else:
            arms = _Arm(mark.value, canary.requests_at(at)), _Arm(reference.value, other.requests_at(at))
            marks.append(_against(check, mark, *arms))
    return marks


def _against(check: WatchCheck, bounded: Mark, canary: _Arm, other: _Arm) -> Mark:
    """`bounded` is what max and min make of the canary's value alone."""
    marks = []
    sides = ((check.max_increase, "above", canary, other), (check.max_decrease, "below", other, canary))
    for limit, side, higher, lower in sides:
        if limit is not None and higher.value - lower.value > limit:
            words = f"more than {limit:g} {side} the other arm's"
            shown = _least_difference(higher, lower) > limit
            marks.append(Mark("Past", words) if shown else Mark("Unclear", f"{words}, which may be chance"))
    if bounded.state == "Past":
        too_high = check.max is not None and canary.value > check.max
        is_worse = _least_difference(*((canary, other) if too_high else (other, canary))) > 0
        words = f"{bounded.words}, and the other arm is not clearly better"
        marks.append(bounded if is_worse else Mark("Unclear", words))
    if not marks and _are_both_down(check, canary.value, other.value):
        return Mark("NoData", "is at its worst on both arms, as in an outage")
    gravest = min(marks, key=lambda mark: mark.state != "Past", default=Mark("Within"))
    return gravest._replace(value=canary.value)


def _are_both_down(check: WatchCheck, *values: float) -> bool:
    """Two arms that fail every request are equal, and without max or min that would pass for healthy."""
    if check.has_bounds or (check.max_increase is None) == (check.max_decrease is None):
        return False
    if check.max_increase is not None:
        return all(
            max(_NEARLY_ALL, 1 - check.max_increase) <= each <= 1 or each == math.inf for each in values
        )
    return all(0 <= each <= min(1 - _NEARLY_ALL, check.max_decrease or 0) for each in values)


def _least_difference(higher: _Arm, lower: _Arm) -> float:
    """The lower confidence bound of `higher` less `lower`, from each arm's own bounds (Newcombe's method)."""
    difference = higher.value - lower.value
    if math.isinf(difference):
        return difference
    (floor, _), (_, ceiling) = (_bounds(arm, (higher, lower)) for arm in (higher, lower))
    return difference - math.hypot(higher.value - floor, ceiling - lower.value)


def _bounds(arm: _Arm, both: Sequence[_Arm]) -> tuple[float, float]:
    """Values from 0 to 1 are shares of the requests. Others, like seconds, vary by as much as their size."""
    if all(0 <= each.value <= 1 for each in both):
        share = wilson(arm.value * arm.requests, arm.requests, _STANDARD_ERRORS)
        return share.lower, share.upper
    factor = math.exp(_STANDARD_ERRORS / math.sqrt(arm.requests))
    return arm.value - abs(arm.value) * (1 - 1 / factor), arm.value + abs(arm.value) * (factor - 1)
