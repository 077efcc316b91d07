"""The Markdown in a reply: its fenced blocks, and its text without emphasis."""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# The usual reply is one plain fence, which needs no parser, whose import takes time.
_ONLY_A_FENCE = re.compile(r"```([\w+-]*+)\n([^`\r\0]*+)(?<=\n)```")
_ASTERISKS = re.compile(
    r"(?!(?<=[\d)])\*++[\d(])(?!(?<=[\d)]\*)\*?[\d(])(\*{1,3})(?=[^\s*])([^*]++)(?<=\S)\1"
)
_UNDERSCORES = re.compile(
    r"(?<![^\W_])(_{1,3})(?=[^\s_])((?:[^_]|(?<=[^\W_])_(?=[^\W_]))++)(?<=\S)\1(?![^\W_])"
)
_CODE_SPAN = re.compile(r"(?<!`)(`{1,2})([^`\n]++)\1(?!`)")
_DEEPEST_EMPHASIS = 3


class Fence(NamedTuple):
    """A fenced block of code."""

    language: str  # In lower case, or empty.
    body: str


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Without HTML blocks, a fence right after a line such as <answer> is still a fence.
    return MarkdownIt("commonmark", {"html": False}).disable(["inline", "text_join"])


def fences(text: str) -> list[Fence]:
    """Every fence that CommonMark finds, in lists and quotes too."""
    if "```" not in text and "~~~" not in text:
        return []
    if only := _ONLY_A_FENCE.fullmatch(text):
        return [Fence(only[1].lower(), only[2])]
    return [
        Fence("".join(token.info.lower().split()[:1]), token.content)
        for token in _parser().parse(text)
        if token.type == "fence"
    ]


def without_emphasis(text: str) -> str:
    """Paired marks go. A lone one stays, as do those of 2*3*4 and of snake_case."""
    for mark, pair in (("`", _CODE_SPAN), ("*", _ASTERISKS), ("_", _UNDERSCORES)):
        for _ in range(_DEEPEST_EMPHASIS if mark in text else 0):
            text, pairs = pair.subn(r"\2", text)
            if not pairs:
                break
    return text
