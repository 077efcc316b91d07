"""A log's fields, which may be missing, of any type, or JSON in a text."""

import json
from datetime import UTC, datetime
from typing import Any

import msgspec

from tiergate.api.base import Json

_LONGEST_NAME = 253
_FIRST_TIME, _LAST_TIME = 1e9, 1e10  # The years 2001 and 2286, in seconds.


def parsed(value: Any) -> Any:
    """Logs hold JSON as a value or as text."""
    if not isinstance(value, str):
        return value
    try:
        try:
            return msgspec.json.decode(value)
        except ValueError:
            return json.loads(value)  # Python's loggers write NaN and Infinity.
    except (ValueError, RecursionError):
        return value


def unquoted(value: Any) -> Any:
    """Some exports encode JSON text once more."""
    once = parsed(value)
    return twice if isinstance(once, str) and isinstance(twice := parsed(once), dict | list) else once


def object_in(value: Any) -> Json:
    if isinstance(value, str):
        value = unquoted(value)
    return value if isinstance(value, dict) else {}


def list_in(value: Any) -> list[Any]:
    if isinstance(value, str):
        value = unquoted(value)
    return value if isinstance(value, list) else []


def objects_in(value: Any) -> list[Json]:
    return [item for item in list_in(value) if isinstance(item, dict)]


def name_in(*values: Any) -> str | None:
    """The first that is a name."""
    for value in values:
        text = str(value) if isinstance(value, int) else value
        if isinstance(text, str) and 0 < len(text) <= _LONGEST_NAME and text.isprintable():
            return text
    return None


def names(*values: Any) -> list[str]:
    """Those that are names, each once."""
    found: list[str] = []
    for value in dict.fromkeys([name_in(value) for value in values if value is not None]):
        if value:
            found.append(value)
    return found


def count_in(*values: Any) -> int | None:
    """The first that is a count."""
    for value in values:
        number = parsed(value) if isinstance(value, str) else value
        if type(number) in (int, float) and 0 <= number < 1e12:
            return int(number)
    return None


def time_in(*values: Any) -> float | None:
    """The first that is a time, in seconds since 1970. One with no zone is in UTC."""
    for value in values:
        if isinstance(value, str):
            try:
                value = float(value) if value[4:5] != "-" else _moment(value)
            except (ValueError, OverflowError):
                continue
        if type(value) in (int, float):
            for per_second in (1, 1e3, 1e6, 1e9):
                if _FIRST_TIME * per_second <= value < _LAST_TIME * per_second:
                    return float(value / per_second)
    return None


def _moment(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
