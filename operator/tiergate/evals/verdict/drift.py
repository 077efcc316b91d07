"""How far two samples of tool trajectories differ. Each distinct sequence of tools is one bucket."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import fsum, log, log2

from tiergate.api.evalset import Drift

Trajectory = tuple[str, ...]


@dataclass(frozen=True)
class Bucket:
    """One sequence of tools, and its part in a divergence."""

    trajectory: Trajectory
    before: float  # Its share of the first sample.
    after: float
    contribution: float


@dataclass(frozen=True)
class Divergence:
    """How far two samples of trajectories differ, and where."""

    value: float
    drifted: bool
    buckets: list[Bucket]  # Those whose share changed, the largest contribution first.


def label(trajectory: Iterable[str]) -> str:
    return " > ".join(trajectory) or "no tools"


def _psi(before: float, after: float, floor: float) -> float:
    before, after = before or floor, after or floor
    return (after - before) * log(after / before)


def _jensen_shannon(before: float, after: float) -> float:
    return sum(share * log2(2 * share / (before + after)) for share in (before, after) if share) / 2


def measure(before: Iterable[Sequence[str]], after: Iterable[Sequence[str]], drift: Drift) -> Divergence:
    first, second = Counter(map(tuple, before)), Counter(map(tuple, after))
    first_size, second_size = first.total(), second.total()
    if not first_size or not second_size:
        raise ValueError("drift needs at least one trajectory on each side")
    # An empty bucket would make PSI infinite, so it counts as half an observation of the larger sample.
    floor = 0.5 / max(first_size, second_size)
    buckets = []
    for trajectory in first.keys() | second.keys():
        shares = first[trajectory] / first_size, second[trajectory] / second_size
        if shares[0] != shares[1]:
            part = _psi(*shares, floor) if drift.metric == "PSI" else _jensen_shannon(*shares)
            buckets.append(Bucket(trajectory, *shares, contribution=part))
    buckets.sort(key=lambda bucket: (-bucket.contribution, bucket.trajectory))
    value = fsum(bucket.contribution for bucket in buckets)
    return Divergence(value, value > drift.threshold, buckets)
