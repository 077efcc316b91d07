"""The one clock of the controller."""

from datetime import UTC, datetime


def now() -> datetime:
    """Whole seconds, as the API server stores them, so that what is read back equals what was written."""
    return datetime.now(UTC).replace(microsecond=0)


def seconds_until(time: datetime) -> float:
    return max(0.0, (time - datetime.now(UTC)).total_seconds())


def earliest(*times: datetime | None) -> datetime | None:
    return min((time for time in times if time is not None), default=None)
