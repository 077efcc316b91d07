"""How far two samples of tool trajectories differ. Each distinct sequence of tools is one bucket."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import fsum, log, log2

from tiergate.api.evalset import Drift
from tiergate.evals.exchange.report import CaseOutcome, trajectory_id_of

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


def _part(before: float, after: float, drift: Drift, largest_sample: int) -> float:
    # An empty bucket would make PSI infinite, so it counts as half an observation of the larger sample.
    return (
        _psi(before, after, 0.5 / largest_sample) if drift.metric == "PSI" else _jensen_shannon(before, after)
    )


def trajectories_of(
    before: Sequence[CaseOutcome], after: Sequence[CaseOutcome]
) -> tuple[list[list[str]], list[list[str]]]:
    """If a report had room only for the ids of some, all are compared by id."""
    by_id = any(outcome.trajectory_id for outcome in (*before, *after))
    first, second = (
        [[trajectory_id_of(o)] if by_id else o.trajectory for o in side] for side in (before, after)
    )
    return first, second


def most_with(
    unknown: int, before: Iterable[Sequence[str]], after: Iterable[Sequence[str]], drift: Drift
) -> float:
    """The largest divergence, if the first sample has so many more trajectories that could be any.

    Both metrics are convex, so it is largest with all of them in one bucket, which may be a new one.
    """
    first, second = Counter(map(tuple, before)), Counter(map(tuple, after))
    sizes = first.total() + unknown, second.total()

    def part(ours: int, theirs: int) -> float:
        return _part(ours / sizes[0], theirs / sizes[1], drift, max(sizes))

    counts = [(first[trajectory], second[trajectory]) for trajectory in first.keys() | second.keys()]
    added = (part(ours + unknown, theirs) - part(ours, theirs) for ours, theirs in [*counts, (0, 0)])
    return fsum(part(*bucket) for bucket in counts) + max(added)


def measure(before: Iterable[Sequence[str]], after: Iterable[Sequence[str]], drift: Drift) -> Divergence:
    first, second = Counter(map(tuple, before)), Counter(map(tuple, after))
    first_size, second_size = first.total(), second.total()
    if not first_size or not second_size:
        raise ValueError("drift needs at least one trajectory on each side")
    buckets = []
    for trajectory in first.keys() | second.keys():
        shares = first[trajectory] / first_size, second[trajectory] / second_size
        if shares[0] != shares[1]:
            part = _part(*shares, drift, max(first_size, second_size))
            buckets.append(Bucket(trajectory, *shares, contribution=part))
    buckets.sort(key=lambda bucket: (-bucket.contribution, bucket.trajectory))
    value = fsum(bucket.contribution for bucket in buckets)
    return Divergence(value, value > drift.limit, buckets)
