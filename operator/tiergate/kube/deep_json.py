"""The API server stores values nested 10,000 deep. Parsers give up long before, on the whole list or watch.

So what is too deep is cut off before it is parsed. An object that was cut is still far deeper than
MAX_DEPTH, and is refused for that, so that nothing is ever decided on a part of it.
"""

import re
from typing import Any

from pydantic_core import from_json

MAX_DEPTH = 100
TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep"
_CUT_DEPTH = 150  # pydantic parses 200.
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[][{}]')


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        children = (each.values() if isinstance(each, dict) else each for each in level)
        level = [child for group in children for child in group if isinstance(child, dict | list)]
        if not level:
            return False
    return True


def parse(raw: bytes) -> Any:
    try:
        return from_json(raw)
    except ValueError:
        return from_json(_cut(raw))


def _cut(raw: bytes) -> bytes:
    kept, start, depth = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(raw):
        if token[0] in (b"{", b"["):
            depth += 1
            if depth == _CUT_DEPTH:
                kept += [raw[start : token.start()], b"null"]
        elif token[0] in (b"}", b"]"):
            if depth == _CUT_DEPTH:
                start = token.end()
            depth -= 1
    return b"".join([*kept, raw[start:]])
