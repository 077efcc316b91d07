"""What a model answered, and the JSON in it."""

import json
import math
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tiergate.api.base import Json
from tiergate.evals.checks.markdown import fences
from tiergate.evals.thoughts import visible

# Models also write fences that CommonMark does not know, such as one on a single line.
_LOOSE_FENCE = re.compile(r"^[ \t]*+```[\w-]*|```[ \t\r]*+$", re.MULTILINE)


@dataclass(frozen=True)
class ToolCall:
    """One call of a tool that a model asked for."""

    name: str
    arguments: Any = field(default_factory=dict)  # An object, or the raw text if that was not JSON.


@dataclass(frozen=True)
class Reply:
    """A model's answer to one case: its text and its tool calls."""

    text: str  # Of the last turn, as the model wrote it.
    steps: list[list[ToolCall]] = field(default_factory=list)  # One step holds parallel calls.
    earlier: list[str] = field(default_factory=list)  # What it wrote beside the calls of earlier turns.

    @cached_property
    def answer(self) -> str:
        """What a user sees of the last turn: no thought."""
        return visible(self.text)

    @cached_property
    def earlier_turns(self) -> list["Reply"]:
        return [turn for turn in map(Reply, self.earlier) if turn.answer]

    @property
    def shown(self) -> list[str]:
        """What a user sees of each turn. A check that forbids something reads all of it."""
        return [turn.answer for turn in (*self.earlier_turns, self)]

    @cached_property
    def document(self) -> Json | list[Any] | None:
        """The answer's JSON object or list, bare or in one fence. Of several, none: a check must not pick."""
        if (bare := _document(self.answer)) is not None:
            return bare
        blocks = fences(self.answer)
        if len(blocks) == 1 and (fenced := _document(blocks[0].body)) is not None:
            return fenced
        parts = _LOOSE_FENCE.split(self.answer)
        return _document(parts[1]) if len(parts) == 3 and len(blocks) <= 1 else None

    @property
    def json(self) -> Json | None:
        """The document, if it is an object."""
        return self.document if isinstance(self.document, dict) else None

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


def _document(text: str) -> Json | list[Any] | None:
    try:
        value = STRICT_JSON.decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None


def json_object(text: str) -> Json | None:
    value = _document(text)
    return value if isinstance(value, dict) else None
