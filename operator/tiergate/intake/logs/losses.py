"""The signs that a store has cut or replaced a part of a call."""

import json
import re
from collections.abc import Iterator

from tiergate.api.base import Json
from tiergate.intake.logs.call import REDACTED, TRUNCATED

_MARKS = {
    REDACTED: ("redacted-by-litellm", "__REDACTED__", "redacted by litellm"),
    TRUNCATED: ("litellm_truncated", "[base64_data truncated", "<truncated due to size exceeding limit>"),
    "calls whose attachment the log keeps elsewhere": ("@@@langfuseMedia:",),
}
# Of a whole text only, since an agent may well send one that has such a word in it.
_REPLACED = re.compile(
    r"[\[<(](fully |content |input |output |message )?(redacted|masked|filtered|omitted|hidden|scrubbed"
    r"|truncated|not serializable)[^\]>)\n]{0,100}[\]>)]|\*{3,12}",
    re.IGNORECASE,
)
_CUT_END = re.compile(r"[\[<(][. ]{0,4}truncated[^\]>)\n]{0,60}[\]>)][. ]{0,4}$", re.IGNORECASE)
# What stores and SDKs cut an attribute to, with no mark. Tempo's default is 2,048 bytes.
_LIMITS = {4095, *(1 << power for power in range(10, 21))}
_LIMITS |= {thousands * 1000 for thousands in (1, 2, 4, 5, 8, 10, 12, 16, 20, 32, 50, 64, 100)}


def _texts(turn: Json) -> Iterator[str]:
    content = turn.get("content")
    for text in (part.get("text") for part in content) if isinstance(content, list) else [content]:
        if isinstance(text, str):
            yield text


def _limit_met(text: str) -> int | None:
    """A cut within a character drops its first bytes, or leaves a replacement for them."""
    size = len(text.rstrip("\ufffd").encode())
    last = text[-1:]
    slack = 0 if last.isascii() else 3 if last == "\ufffd" else len(last.encode()) - 1
    return next((n for n in (len(text), *range(size, size + slack + 1)) if n in _LIMITS), None)


def check_nothing_lost(row: Json, *, cuts_unmarked: bool) -> None:
    """Raises ValueError."""
    whole = json.dumps(row)
    for cause, marks in _MARKS.items():
        if any(mark in whole for mark in marks):
            raise ValueError(cause)
    for turn in (*row["messages"], row["reference"]):
        for text in _texts(turn):
            if _REPLACED.fullmatch(text):
                raise ValueError(REDACTED)
            if turn["role"] == "assistant" and _CUT_END.search(text[-100:]):
                raise ValueError(TRUNCATED)
            if cuts_unmarked and (limit := _limit_met(text)):
                raise ValueError(
                    f"calls with a text of just {limit:,} bytes or characters, where a store cuts it"
                )
