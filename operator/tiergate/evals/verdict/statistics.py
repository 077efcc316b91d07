"""Confidence bounds on one pass rate (Wilson) and on the difference of two paired ones (Tango)."""

from dataclasses import dataclass
from math import copysign, inf, sqrt
from statistics import NormalDist

from tiergate.api.verdict import Bounds

TWO_SIDED_95 = NormalDist().inv_cdf(0.975)
ONE_SIDED_95 = NormalDist().inv_cdf(0.95)


def wilson(passed: int, total: int, z: float = TWO_SIDED_95) -> Bounds:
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

    def shown_above(self, difference: float) -> bool:
        """The same as bounds().lower > difference, without the search."""
        return self.score(difference) > ONE_SIDED_95

    def shown_below(self, difference: float) -> bool:
        return self.score(difference) < -ONE_SIDED_95

    def bounds(self, z: float = ONE_SIDED_95) -> Bounds:
        return Bounds(lower=self._difference_at(z), upper=self._difference_at(-z))

    def _difference_at(self, score: float) -> float:
        low, high = -1.0, 1.0
        while high - low > 1e-12:  # The score falls as the difference grows.
            middle = (low + high) / 2
            low, high = (middle, high) if self.score(middle) > score else (low, middle)
        return (low + high) / 2
