"""The RE2 patterns of checks, which take linear time on any reply."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from tiergate.evals.checks.phrases import is_inside_word, readings, straighten

_PIECE = re.compile(
    r"""\\Q.*?(?:\\E|\Z) | \\[pPx]\{[^}]*\} | \\[pP]. | \\x.. | \\.
    | \[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]
    | \(\?[a-zA-Z-]*\) | \(\?P?<\w+> | \(\?[a-zA-Z-]*: | \{\d+,?\d*\} | .""",
    re.VERBOSE | re.DOTALL,
)
_TAKES_NO_TEXT = re.compile(r"[*+?]|\{\d+,?\d*\}|\(\?[a-zA-Z-]*\)")
_NAMES_OTHER_LETTERS = re.compile(r"[^\W\x00-\x7f]|\\p|\\x\{|\\x[c-fC-F]")
# Such a pattern says which marks a text may have, so it must see them.
_LIMITS_MARKS = re.compile(r"\[\^[^\]]*(?:[*_`]|[^\x00-\x7f])|\\x|:ascii:| -~")
_MARK_IN_A_PHRASE = re.compile(r"(?<=\w)[^\w\x00-\x7f](?=\w)")
_BOUNDARY_GROUP = "tiergate_boundary_"


@lru_cache(maxsize=128)
def compile_pattern(pattern: str) -> Any:
    import re2  # type: ignore[import-untyped]

    options = re2.Options()
    options.log_errors = False
    options.max_mem = 1 << 20
    try:
        return re2.compile(pattern, options)
    except re2.error:
        raise ValueError("not an RE2 expression (no look-around or back-references), or too large") from None


def _neighbours(pieces: list[str], enters: str, leaves: str) -> Iterator[str]:
    """What can match first in `pieces`: in a group, the start of each alternative."""
    depth, waiting = 0, [True]  # For each open group, whether nothing had matched when it began.
    first, skipping = True, False
    for piece in pieces:
        if _TAKES_NO_TEXT.fullmatch(piece):
            continue
        if piece[0] == enters:
            depth += 1
            waiting.append(first)
        elif piece[0] == leaves and depth:
            depth -= 1
            waiting.pop()
        elif piece[0] == leaves:
            skipping = False
        elif piece == "|":
            first, skipping = (waiting[-1], skipping) if depth else (first, True)
        elif first and not skipping:
            first = False
            yield piece


def _valid_pattern(pattern: str) -> str:
    compile_pattern(pattern)
    if r"\b" in pattern.lower() and _NAMES_OTHER_LETTERS.search(pattern):
        pieces = _PIECE.findall(pattern)
        for at in (at for at, piece in enumerate(pieces) if piece in (r"\b", r"\B")):
            beside = [*_neighbours(pieces[at + 1 :], "(", ")"), *_neighbours(pieces[:at][::-1], ")", "(")]
            if any(map(_NAMES_OTHER_LETTERS.search, beside)):
                raise ValueError(
                    r"RE2's \b knows only ASCII letters; beside others write (?:^|\PL) and (?:\PL|$), "
                    "or use contains with wholeWord"
                )
    return pattern


Pattern = Annotated[str, Field(min_length=1, max_length=2048), AfterValidator(_valid_pattern)]


def search(pattern: str, text: str) -> bool:
    """RE2's own search, on the text as it is."""
    return compile_pattern(pattern).search(text.encode(errors="replace")) is not None


def _matches(pattern: str, text: str) -> Iterator[str]:
    """Each match, or its first group. RE2 finds a word's end in the middle of `menú`; those are left out."""
    if r"\b" in pattern and not text.isascii():
        pattern = "".join(
            rf"(?:\b(?P<{_BOUNDARY_GROUP}{at}>))" if piece == r"\b" else piece
            for at, piece in enumerate(_PIECE.findall(pattern))
        )
    compiled, text = compile_pattern(pattern), text.encode(errors="replace").decode()
    boundaries = [group for name, group in compiled.groupindex.items() if name.startswith(_BOUNDARY_GROUP)]
    own = [group for group in range(1, compiled.groups + 1) if group not in boundaries]
    for match in compiled.finditer(text):
        if not any(
            match.start(group) > 0 and is_inside_word(text, match.start(group)) for group in boundaries
        ):
            # Of alternatives that each have a group, the one that matched.
            yield next((match[group] for group in own if match[group] is not None), "") if own else match[0]


def _tries(pattern: str, text: str) -> list[tuple[str, str]]:
    """The pattern on the text as written, and then on its other readings."""
    eased = _MARK_IN_A_PHRASE.sub(lambda mark: straighten(mark[0]), pattern)
    return list(dict.fromkeys([(pattern, text), *((eased, reading) for reading in readings(text))]))


def finds(pattern: str, text: str, *, forbidden: bool = False) -> bool:
    """Whether the pattern matches the text as written, or as its reader sees it."""
    tries = _tries(pattern, text) if forbidden or not _LIMITS_MARKS.search(pattern) else [(pattern, text)]
    return any(next(_matches(*each), None) is not None for each in tries)


def last_match(pattern: str, text: str) -> list[str]:
    """The readings of the last match, or none. A reading in which emphasis hides a match does not count."""
    found = [list(_matches(*each)) for each in _tries(pattern, text)]
    most = max(map(len, found))
    return list(dict.fromkeys(matches[-1] for matches in found if most and len(matches) == most))
