"""What a check's samples mean. Prometheus has the past, so nothing needs to outlast a restart here."""

import math
from collections.abc import Sequence
from datetime import datetime

from tiergate.api.base import format_duration
from tiergate.api.parts.watch import Series, WatchCheck, WatchState

Reading = tuple[WatchState, str]

_STEPS_IN_FOR, _MOST_STEPS = 15, 360
_GRAVEST_FIRST: tuple[WatchState, ...] = ("Breached", "Pending", "Error", "NoData", "Healthy")


def times_to_ask(check: WatchCheck, since: datetime, now: datetime) -> range:
    """The times from `since` to `now`, or the newest of them that span 24 times the check's `for`.

    They are multiples of the step, to which Thanos and VictoriaMetrics would round them. So there is none
    just after `since`.
    """
    step = max(1, math.ceil(check.lasting.total_seconds() / _STEPS_IN_FOR))
    first, last = math.ceil(int(since.timestamp()) / step), int(now.timestamp()) // step
    return range(max(first, last - _MOST_STEPS) * step, last * step + 1, step)


def reading(check: WatchCheck, times: range, values: list[Series], requests: list[Series]) -> Reading:
    """Whether each series has kept the limits. A breach counts even if it is over: a look may be late."""
    now, subject, lasting = times[-1], f"the check {check.name}", format_duration(check.lasting)
    counted = [
        at
        for at in times
        if check.min_requests is None or sum(series.get(at, 0) for series in requests) >= check.min_requests
    ]
    for series in values:
        value = _breaching_value(check, [series[at] for at in counted if at in series], times.step)
        if value is not None:
            excess = _excess(check, value)
            return "Breached", f"{subject} has been {excess} for {lasting}, and was at {value:.4g}"
    latest = [series[now] for series in values if now in series]
    if not latest:
        return "NoData", f"{subject} has no data"
    if now not in counted:
        return "NoData", f"{subject} has fewer than {check.min_requests} requests"
    if excess := next(filter(None, (_excess(check, value) for value in latest)), None):
        return "Pending", f"{subject} is {excess}, and causes a rollback if that adds up to {lasting}"
    if any(map(math.isnan, latest)):
        return "NoData", f"{subject} is NaN"
    return "Healthy", "every check is within its limits"


def gravest(readings: Sequence[Reading]) -> Reading:
    return min(readings, key=lambda each: _GRAVEST_FIRST.index(each[0]))


def _breaching_value(check: WatchCheck, values: Sequence[float], step: int) -> float | None:
    """The value at which the time past a limit adds up to `for`, if it does.

    A step within the limits takes one off, so lone spikes are forgiven. A step with no data says nothing
    of the model and changes nothing, so bursts of traffic add up.
    """
    steps_past = 0
    for value in values:
        if _excess(check, value):
            if steps_past * step >= check.lasting.total_seconds():
                return value
            steps_past += 1
        elif not math.isnan(value):
            steps_past = max(0, steps_past - 1)
    return None


def _excess(check: WatchCheck, value: float) -> str | None:
    if check.max is not None and value > check.max:
        return f"above {check.max:g}"
    return f"below {check.min:g}" if check.min is not None and value < check.min else None
