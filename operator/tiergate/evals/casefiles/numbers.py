"""Numbers that remember their digits, since 3.10 and 3.1 are one number and two versions."""

import json
import math
from typing import Any

from tiergate.evals.checks.reply import STRICT_JSON


class WrittenNumber(float):
    """A number that would be printed otherwise than it was written."""

    text: str


def remembering(number: float, text: str) -> float:
    if str(int(number) if number.is_integer() else number) == text:
        return number
    written = WrittenNumber(number)
    written.text = text
    return written


def read_decimal(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is not finite")
    return remembering(number, text)


FILE_JSON = json.JSONDecoder(
    object_pairs_hook=STRICT_JSON.object_pairs_hook, parse_constant=read_decimal, parse_float=read_decimal
)


def with_digits(value: Any) -> Any:
    """The value, with text in place of each number that would lose digits."""
    if isinstance(value, dict):
        return {key: with_digits(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_digits(item) for item in value]
    return value.text if isinstance(value, WrittenNumber) else value


def json_text(value: Any) -> str:
    """Compact JSON, in which each number has the digits that it was read with."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json_text(key)}:{json_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(json_text, value)) + "]"
    return value.text if isinstance(value, WrittenNumber) else json.dumps(value, ensure_ascii=False)
