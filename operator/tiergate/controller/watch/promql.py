"""Fills an agent's names into a PromQL query, so that they stay text."""

import json
import re
from collections.abc import Mapping

_PLACEHOLDER = re.compile(r"\$(\{)?(?P<name>namespace|agent|alias|model|arm)(?(1)\}|\b)")
_PIECE = re.compile(
    r"""(?P<matches>[=!]~\s*)?(?P<text>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`[^`]*+`)"""
    r"|(?P<comment>#.*)"
    r"|(?P<bare_matches>[=!]~\s*)?(?P<bare>\$\{?\w+\}?)"
)
_REGEX_SYNTAX = re.compile(r"[\\.+*?()|\[\]{}^$]")


def fill(query: str, values: Mapping[str, str]) -> str:
    """After =~ and !~ a value is escaped as a regular expression too. Outside quotes it gets its own."""

    def filled(piece: re.Match[str]) -> str:
        if piece["comment"] or not _PLACEHOLDER.search(piece[0]):
            return piece[0]
        operator, text = (
            piece["matches"] or piece["bare_matches"] or "",
            piece["text"] or f'"{piece["bare"]}"',
        )
        if text.startswith("`"):  # A raw string has no way to escape.
            text = json.dumps(text[1:-1], ensure_ascii=False)

        def escaped(placeholder: re.Match[str]) -> str:
            value = values[placeholder["name"]]
            value = _REGEX_SYNTAX.sub(r"\\\g<0>", value) if operator else value
            return value.replace("\\", "\\\\").replace(text[0], "\\" + text[0])

        return operator + _PLACEHOLDER.sub(escaped, text)

    return _PIECE.sub(filled, query)
