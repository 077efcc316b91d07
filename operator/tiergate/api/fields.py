"""Field types that the catalog, the records and the Failover share."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from tiergate.api.base import Time, clip

_NOTE_LIMIT = 253


def _as_stored(time: datetime) -> datetime:
    try:
        return time.astimezone(UTC).replace(microsecond=0)
    except OverflowError:
        raise ValueError("the time is out of range") from None


# A time that a user wrote, in the form in which a status gives it back. Otherwise each would look changed.
UserTime = Annotated[Time, AfterValidator(_as_stored)]
Note = Annotated[
    str, Field(max_length=_NOTE_LIMIT), BeforeValidator(lambda text: clip(str(text), _NOTE_LIMIT))
]


def optional_list(description: str, **limits: Any) -> Any:
    """A list that is left out while it is empty, so that an object without it is written back unchanged."""
    return Field(default_factory=list, exclude_if=lambda items: not items, description=description, **limits)
