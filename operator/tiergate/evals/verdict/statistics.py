"""Bounds on one pass rate (Wilson), on the difference of two paired ones (Tango), and for several looks."""

from dataclasses import dataclass
from functools import lru_cache
from math import copysign, erfc, exp, inf, pi, sqrt
from statistics import NormalDist

from tiergate.api.parts.verdict import Bounds

TWO_SIDED_95 = NormalDist().inv_cdf(0.975)
ONE_SIDED_95 = NormalDist().inv_cdf(0.95)


def wilson(passed: float, total: int, z: float = TWO_SIDED_95) -> Bounds:
    centre = passed + z * z / 2
    spread = z * sqrt(passed * (total - passed) / total + z * z / 4)
    return Bounds(
        lower=0.0 if passed == 0 else (centre - spread) / (total + z * z),
        upper=1.0 if passed == total else (centre + spread) / (total + z * z),
    )


@dataclass(frozen=True)
class Pairs:
    """The same cases under two models. Counts are fractional where a set is scaled to another size."""

    gained: float  # Only the candidate passed.
    lost: float  # Only the baseline passed.
    total: int

    def scaled_to(self, total: int) -> "Pairs":
        return Pairs(self.gained * total / self.total, self.lost * total / self.total, total)

    def score(self, difference: float) -> float:
        """Tango's statistic: how many standard errors the observed difference lies above this one."""
        n = self.total
        # The likeliest share of lost cases, given the difference, is the larger root of a quadratic.
        b = (2 * n - self.gained + self.lost) * difference - self.gained - self.lost
        c = -self.lost * difference * (1 - difference)
        lost_share = (sqrt(max(b * b - 8 * n * c, 0)) - b) / (4 * n)
        variance = n * (2 * lost_share + difference * (1 - difference))
        excess = self.gained - self.lost - n * difference
        if variance <= 0:
            return copysign(inf, excess) if excess else 0.0
        return excess / sqrt(variance)

    def shown_above(self, difference: float, z: float = ONE_SIDED_95) -> bool:
        """The same as bounds(z).lower > difference, without the search."""
        return self.score(difference) > z

    def shown_below(self, difference: float, z: float = ONE_SIDED_95) -> bool:
        return self.score(difference) < -z

    def bounds(self, z: float = ONE_SIDED_95) -> Bounds:
        return Bounds(lower=self._difference_at(z), upper=self._difference_at(-z))

    def _difference_at(self, score: float) -> float:
        low, high = -1.0, 1.0
        while high - low > 1e-12:  # The score falls as the difference grows.
            middle = (low + high) / 2
            low, high = (middle, high) if self.score(middle) > score else (low, middle)
        return (low + high) / 2


def one_sided(error_rate: float) -> float:
    return -NormalDist().inv_cdf(error_rate)


@lru_cache(maxsize=256)
def sequential_bounds(sizes: tuple[float, ...], spending: tuple[float, ...]) -> tuple[float, ...]:
    """The bound at each look that a standard score first crosses there with the given probability.

    This is Armitage, McPherson and Rowe's recursion, on the running sum of the observations.
    """
    bounds, before = [], 0.0
    paths = [(0.0, 1.0)]  # Sums that have crossed no bound yet, each with its probability.
    for size, spent in zip(sizes, spending, strict=True):
        step = sqrt(size - before)
        low, high = 0.0, 10.0
        while high - low > 1e-6:
            middle = (low + high) / 2
            crossing = sum(p * erfc((middle * sqrt(size) - x) / step / sqrt(2)) / 2 for x, p in paths)
            low, high = (middle, high) if crossing > spent else (low, middle)
        bounds.append(high)
        paths = [
            (y, weight * sum(p * exp(-(((y - x) / step) ** 2) / 2) for x, p in paths) / (step * sqrt(2 * pi)))
            for y, weight in _simpson(-6 * sqrt(size), high * sqrt(size))
        ]
        before = size
    return tuple(bounds)


def _simpson(start: float, end: float, intervals: int = 80) -> list[tuple[float, float]]:
    """The points and weights of Simpson's rule."""
    width = (end - start) / intervals
    weights = [1, *([4, 2] * (intervals // 2))[:-1], 1]
    return [(start + n * width, weight * width / 3) for n, weight in enumerate(weights)]
