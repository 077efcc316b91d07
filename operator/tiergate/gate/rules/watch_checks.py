"""What a check's samples mean. Prometheus has the past, so nothing needs to outlast a restart here."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from tiergate.api.base import format_duration
from tiergate.api.parts.watch import WatchCheck, WatchState

Reading = tuple[WatchState, str]

_STEPS_IN_FOR, _MOST_STEPS = 15, 360
_GRAVEST_FIRST: tuple[WatchState, ...] = ("Breached", "Pending", "Error", "NoData", "Healthy")


@dataclass(frozen=True)
class Samples:
    """The answers to a check's two queries, each series by Unix time."""

    values: Sequence[Mapping[int, float]]
    requests: Sequence[Mapping[int, float]] = ()

    def requests_at(self, at: int) -> int:
        count = sum(series.get(at, 0) for series in self.requests)
        return int(count) if math.isfinite(count) else 0


class Mark(NamedTuple):
    """Where one series stands at one time. Unclear is past a limit in a way that may not be its fault."""

    state: Literal["Past", "Unclear", "NoData", "Within"]
    words: str = ""
    value: float = math.nan


_ABSENT = Mark("NoData", "has no data")


def times_to_ask(lasting: timedelta, since: datetime, now: datetime) -> range:
    """The times from `since` to `now`, or the newest of them that span 24 times `lasting`.

    They are multiples of the step, to which Thanos and VictoriaMetrics would round them. So there is none
    just after `since`.
    """
    step = max(1, math.ceil(lasting.total_seconds() / _STEPS_IN_FOR))
    first, last = math.ceil(int(since.timestamp()) / step), int(now.timestamp()) // step
    return range(max(first, last - _MOST_STEPS) * step, last * step + 1, step)


def marks_of(check: WatchCheck, times: range, samples: Samples) -> list[list[Mark]]:
    """What max and min make of each series at each time. There is at least one series."""
    too_few = {at for at in times if samples.requests_at(at) < (check.min_requests or 0)}

    def mark(at: int, value: float | None) -> Mark:
        if value is None:
            return _ABSENT
        if at in too_few:
            return Mark("NoData", f"has fewer than {check.min_requests} requests", value)
        if math.isnan(value):
            return Mark("NoData", "is NaN")
        excess = _excess(check, value)
        return Mark("Past" if excess else "Within", excess, value)

    return [[mark(at, series.get(at)) for at in times] for series in samples.values or [{}]]


def reading(check: WatchCheck, times: range, series: Sequence[Sequence[Mark]]) -> Reading:
    """Whether each series has kept the limits. A breach counts even if it is over: a look may be late."""
    subject, lasting = f"the check {check.name}", format_duration(check.lasting)
    for marks in series:
        if breach := _breach(marks, check.lasting.total_seconds() / times.step):
            return (
                "Breached",
                f"{subject} has been {breach.words} for {lasting}, and was at {breach.value:.4g}",
            )
    latest = _gravest_mark([marks[-1] for marks in series])
    match latest.state:
        case "Past":
            return (
                "Pending",
                f"{subject} is {latest.words}, and causes a rollback if that adds up to {lasting}",
            )
        case "Unclear":
            return "Pending", f"{subject} is {latest.words}"
        case "NoData":
            return "NoData", f"{subject} {latest.words}"
        case "Within":
            return "Healthy", "every check is within its limits"


def gravest(readings: Sequence[Reading]) -> Reading:
    return min(readings, key=lambda each: _GRAVEST_FIRST.index(each[0]))


def healthy_time(times: range, series: Sequence[Sequence[Mark]], since: datetime) -> timedelta:
    """The time within the limits from `since` on, less the time past them. Time with no data is neither."""
    steps = 0
    for at, *marks in zip(times, *series, strict=True):
        state = _gravest_mark(marks).state
        if at >= since.timestamp() and state != "NoData":
            steps = steps + 1 if state == "Within" else max(0, steps - 1)
    return timedelta(seconds=(steps - 1) * times.step)


def _gravest_mark(marks: Sequence[Mark]) -> Mark:
    """A series that has ended, as a replaced pod's has, does not count beside one that goes on."""
    present = [mark for mark in marks if mark is not _ABSENT] or marks
    return min(present, key=lambda mark: ("Past", "Unclear", "NoData", "Within").index(mark.state))


def _breach(marks: Iterable[Mark], steps: float) -> Mark | None:
    """The mark at which the time past a limit adds up to so many steps, if it does.

    A step within the limits takes one off, so lone spikes are forgiven. A step with no data says nothing
    of the model and changes nothing, so bursts of traffic add up.
    """
    steps_past = 0
    for mark in marks:
        if mark.state == "Past":
            if steps_past >= steps:
                return mark
            steps_past += 1
        elif mark.state == "Within":
            steps_past = max(0, steps_past - 1)
    return None


def _excess(check: WatchCheck, value: float) -> str:
    if check.max is not None and value > check.max:
        return f"above {check.max:g}"
    return f"below {check.min:g}" if check.min is not None and value < check.min else ""
