"""What a check's samples mean. Prometheus has the past, so nothing needs to outlast a restart here."""

import math
from collections.abc import Sequence
from datetime import datetime

from tiergate.api.base import format_duration
from tiergate.api.watch import WatchCheck, WatchState
from tiergate.controller.watch.prometheus import Series

Reading = tuple[WatchState, str]

_MOST_STEPS = 30
_GRAVEST_FIRST: tuple[WatchState, ...] = ("Breached", "Pending", "Error", "NoData", "Healthy")


def times_to_ask(check: WatchCheck, since: datetime, now: datetime) -> range:
    """They end now and span the check's `for`, but never reach back before `since`."""
    end, lasting = int(now.timestamp()), check.lasting.total_seconds()
    step = max(1, math.ceil(lasting / _MOST_STEPS))
    steps = min(math.ceil(lasting / step), max(0, end - int(since.timestamp())) // step)
    return range(end - steps * step, end + 1, step)


def reading(check: WatchCheck, times: range, values: list[Series], requests: list[Series]) -> Reading:
    """Each series must keep the limits. As in an alert, a gap starts the time past a limit afresh."""
    now, subject = times[-1], f"the check {check.name}"
    counted = [
        at
        for at in times
        if check.min_requests is None or sum(series.get(at, 0) for series in requests) >= check.min_requests
    ]
    latest = [series[now] for series in values if now in series]
    if not latest:
        return "NoData", f"{subject} has no data"
    if now not in counted:
        return "NoData", f"{subject} has fewer than {check.min_requests} requests"
    lasting = format_duration(check.lasting)
    if len(counted) == len(times) and now - times[0] >= check.lasting.total_seconds():
        for series in values:
            if all(_excess(check, series.get(at, math.nan)) for at in times):
                excess = _excess(check, series[now])
                return "Breached", f"{subject} has been {excess} for {lasting}, and is at {series[now]:.4g}"
    if excess := next(filter(None, (_excess(check, value) for value in latest)), None):
        return "Pending", f"{subject} is {excess}, and causes a rollback if that lasts for {lasting}"
    if any(map(math.isnan, latest)):
        return "NoData", f"{subject} is NaN"
    return "Healthy", "every check is within its limits"


def gravest(readings: Sequence[Reading]) -> Reading:
    return min(readings, key=lambda each: _GRAVEST_FIRST.index(each[0]))


def _excess(check: WatchCheck, value: float) -> str | None:
    if check.max is not None and value > check.max:
        return f"above {check.max:g}"
    return f"below {check.min:g}" if check.min is not None and value < check.min else None
