"""What a model answered, and the JSON object in it."""

import json
import math
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tiergate.api.base import Json

_THINK_START = re.compile(r"\s*<think(ing)?>")
_THINK_END = re.compile(r"</think(ing)?>")
_FENCE = re.compile(r"^[ \t]*```[\w-]*|```[ \t\r]*$", re.MULTILINE)


@dataclass(frozen=True)
class ToolCall:
    """One call of a tool that a model asked for."""

    name: str
    arguments: Any = field(default_factory=dict)  # An object, or the raw text if that was not JSON.


@dataclass(frozen=True)
class Reply:
    """A model's answer to one case: its text and its tool calls."""

    text: str
    steps: list[list[ToolCall]] = field(default_factory=list)  # One step holds parallel calls.

    @cached_property
    def answer(self) -> str:
        """The text after the think block, whose opening tag some servers leave out."""
        if json_object(self.text) is not None:
            return self.text.strip()  # A tag inside a JSON string ends no thought.
        if end := _THINK_END.search(self.text):
            return self.text[end.end() :].strip()
        return "" if _THINK_START.match(self.text) else self.text.strip()

    @cached_property
    def json(self) -> Json | None:
        """The answer as an object, bare or in one fence. Of several, none: a check must not pick."""
        if (bare := json_object(self.answer)) is not None:
            return bare
        parts = _FENCE.split(self.answer)
        return json_object(parts[1]) if len(parts) == 3 else None

    @property
    def calls(self) -> list[ToolCall]:
        return [call for step in self.steps for call in step]


def _unique_keys(pairs: list[tuple[str, Any]]) -> Json:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("an object has the same key twice")
    return members


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is not finite")
    return number


# Parsers differ on which of two equal keys wins, so such an object has no one meaning.
STRICT_JSON = json.JSONDecoder(object_pairs_hook=_unique_keys, parse_constant=_finite, parse_float=_finite)


def json_object(text: str) -> Json | None:
    try:
        value = STRICT_JSON.decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
