"""Rows from JSON and JSONL."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tiergate.evals.casefiles.faults import BadLine
from tiergate.evals.casefiles.limits import TOO_DEEP, Row
from tiergate.evals.casefiles.numbers import FILE_JSON

_OPENING = re.compile(r'\s*(\{\s*"cases"\s*:\s*)?\[\s*')
_SEPARATOR = re.compile(r"\s*(,?)\s*")
_LINE = re.compile(r".*\n?")
_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?')


def values_in(text: str) -> int:
    """About how many values the text holds, known before memory is spent on them."""
    return sum(map(_STRING.sub("", text).count, ",[{"))


def _value_at(text: str, start: int, line: int) -> tuple[Any, int]:
    try:
        return FILE_JSON.raw_decode(text, start)
    except json.JSONDecodeError as error:
        line += text.count("\n", start, error.pos)
        raise BadLine(line, f"not valid JSON at column {error.colno} ({error.msg.lower()})") from None
    except ValueError as error:
        raise BadLine(line, str(error)) from None
    except RecursionError:
        raise BadLine(line, TOO_DEEP) from None


def json_value(text: str) -> Any:
    value, end = _value_at(text, len(text) - len(text.lstrip()), 1)
    if text[end:].strip():
        raise BadLine(text.count("\n", 0, end) + 1, "text follows the JSON value")
    return value


def _row_at(text: str, start: int, line: int) -> tuple[Row, int]:
    value, end = _value_at(text, start, line)
    if not isinstance(value, dict):
        raise BadLine(line, "a case must be a JSON object")
    return Row(line, value), end


def jsonl_rows(text: str) -> Iterator[Row]:
    for line, found in enumerate(_LINE.finditer(text), start=1):
        if content := found[0].strip():
            if not content.startswith("{"):
                raise BadLine(line, "each line must be one JSON object; name a file with one list .json")
            row, end = _row_at(content, 0, line)
            if end < len(content):
                raise BadLine(line, "text follows the case; JSONL has one JSON object on each line")
            yield row


def json_rows(text: str) -> Iterator[Row]:
    """Decodes item by item, to know each one's line."""
    opening = _OPENING.match(text)
    if not opening:
        raise BadLine(1, 'expected a list of cases, or {"cases": [...]}; JSONL needs the ending .jsonl')
    at, counted, line = opening.end(), 0, 1
    while not text.startswith("]", at):
        line, counted = line + text.count("\n", counted, at), at
        row, at = _row_at(text, at, line)
        yield row
        gap = _SEPARATOR.match(text, at)
        assert gap
        at = gap.end()
        if not gap[1]:
            break
    if not re.fullmatch(r"\]\s*\}\s*" if opening[1] else r"\]\s*", text[at:]):
        raise BadLine(text.count("\n", 0, at) + 1, "expected a comma, or the end of the list and of the file")
