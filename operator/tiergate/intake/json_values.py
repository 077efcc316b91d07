"""The JSON objects in a file, whether on a line each, in a list, or indented among a server's other lines.

A list's brackets are mere punctuation here. So a list over many lines is streamed, and damage ends with the
object that it is in.
"""

import json
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from tiergate.api.problem import Place
from tiergate.evals.casefiles.faults import invalid_at
from tiergate.intake.source import MAX_RECORD_MIB, Source

MAX_RECORD_VALUES = 10_000_000  # A tiny value takes 20 times its bytes in memory.
_DEEPEST = 64  # Of an object over several lines that are not indented. It bounds what is read twice.
_LEAST_LINE = 32  # The bytes that a line counts for, since it takes memory of its own.
_PLAIN = json.JSONDecoder()
_PUNCTUATION = re.compile(r"[\s,\[\]]*")
_STRING = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"?')
_MEMBER = re.compile(rb'[ \t]+"[^"]*": ')

Line = tuple[int, bytes]


@dataclass(frozen=True)
class Unreadable:
    """Stands where there should have been a JSON object."""

    fault: str


_NOT_JSON = Unreadable("a line that is not JSON")
_CUT_SHORT = Unreadable("JSON that is cut short or not valid")
_NO_OBJECT = Unreadable("a value that is not a JSON object")


@dataclass
class _Unfinished:
    """An object whose end is on a later line."""

    lines: list[Line]
    margin: int  # How far its first line is indented.
    is_indented: bool = False
    size: int = 0
    _depth: int = field(default=0, init=False)
    _counted: int = field(default=0, init=False)

    def depth(self) -> int:
        signs = _STRING.sub(b"", b"".join(line for _, line in self.lines[self._counted :]))
        self._depth += signs.count(b"{") + signs.count(b"[") - signs.count(b"}") - signs.count(b"]")
        self._counted = len(self.lines)
        return self._depth


def _margin(line: bytes) -> int:
    return len(line) - len(line.lstrip())


class _Reader:
    def __init__(self, source: Source, decoder: json.JSONDecoder) -> None:
        self._source, self._decoder = source, decoder
        self._open: _Unfinished | None = None
        self._again: deque[Line] = deque()  # Lines that were taken for the rest of a damaged object.
        self._lists, self._list_line = 0, 0  # How many are open, and since when.

    def values(self) -> Iterator[tuple[int, Any]]:
        is_plain = self._decoder is _PLAIN
        for number, line in self._source.lines():
            if is_plain and not self._open and len(line) < MAX_RECORD_VALUES:
                try:
                    value = msgspec.json.decode(line)
                except (ValueError, RecursionError):
                    value = None  # The slower parser takes NaN, and tells faults apart.
                if type(value) is dict:
                    yield number, value
                    continue
            self._again.append((number, line))
            yield from self._drain()
        while self._open:
            yield from self._close(self._open)
            yield from self._drain()
        if self._lists:
            yield self._list_line, Unreadable("a JSON list that does not end")

    def _drain(self) -> Iterator[tuple[int, Any]]:
        while self._again:
            number, line = self._again.popleft()
            if not (text := line.strip()):
                continue
            if self._open:
                yield from self._continue(self._open, number, line, text)
            elif _MEMBER.match(line):  # The rest of an indented object that has lost its start.
                self._open = _Unfinished([(number, line)], _margin(line) - 1, is_indented=True)
            else:
                yield from self._split(number, line, _margin(line), may_go_on=True)

    def _continue(self, so_far: _Unfinished, number: int, line: bytes, text: bytes) -> Iterator[Any]:
        is_inside = _margin(line) > so_far.margin
        if len(so_far.lines) == 1 and is_inside and so_far.lines[0][1].strip() == b"{":
            so_far.is_indented = True
        may_end = so_far.is_indented and not is_inside
        if so_far.is_indented:
            is_past = text.startswith(b"{") or (text.startswith(b"]") and _margin(line) < so_far.margin)
        else:
            is_past = text.startswith(b"{") and not so_far.lines[-1][1].rstrip().endswith((b"[", b",", b":"))
        if may_end and text.startswith(b"}") and text.endswith(b"{"):  # One ends, and the next begins.
            so_far.lines.append((number, b"}"))
            line, is_past = line[: _margin(line)] + text[1:].lstrip(), True
        if is_past and (may_end or not so_far.is_indented):
            self._again.appendleft((number, line))
            yield from self._close(so_far)
            return
        so_far.lines.append((number, line))
        so_far.size += max(len(line), _LEAST_LINE)
        if so_far.size > MAX_RECORD_MIB << 20:
            raise self._too_large(so_far.lines[0][0], f"{MAX_RECORD_MIB} MiB")
        if not so_far.is_indented:
            if not 0 < so_far.depth() <= _DEEPEST:
                yield from self._close(so_far)
        elif may_end and text.startswith(b"}") and so_far.depth() <= 0:
            yield from self._close(so_far)

    def _close(self, so_far: _Unfinished) -> Iterator[tuple[int, Any]]:
        self._open = None
        whole = b"".join(line for _, line in so_far.lines)
        values = self._split(so_far.lines[0][0], whole, so_far.margin, may_go_on=False)
        for index, (number, value) in enumerate(values):
            if not index and isinstance(value, Unreadable) and not so_far.is_indented:
                self._again.extendleft(reversed(so_far.lines[1:]))
            yield number, value

    def _too_large(self, number: int, limit: str) -> Exception:
        fault = f"one JSON value is over the limit of {limit}; export it as JSONL"
        return invalid_at(self._source.at(number), fault)

    def _split(self, number: int, raw: bytes, margin: int, *, may_go_on: bool) -> Iterator[tuple[int, Any]]:
        """The values in a text that starts on line `number`."""
        if len(raw) > MAX_RECORD_VALUES and sum(map(raw.count, b",[{")) > MAX_RECORD_VALUES:
            raise self._too_large(number, f"{MAX_RECORD_VALUES:,} values")
        try:
            text, end, counted, is_first = raw.decode().rstrip(), 0, 0, True
        except UnicodeDecodeError:
            yield number, Unreadable("text that is not UTF-8")
            return
        while gap := _PUNCTUATION.match(text, end):
            start = gap.end()
            number, counted = number + text.count("\n", counted, start), start
            if is_first and start < len(text) and text[start] != "{" and not _is_a_list(text):
                yield number, _NOT_JSON
                return
            lists = self._lists
            self._lists = max(0, lists + gap[0].count("[") - gap[0].count("]"))
            self._list_line = self._list_line if lists else number
            if start == len(text):
                if is_first and "[" not in text and not lists:
                    yield number, _NOT_JSON
                return
            try:
                value, end = self._decoder.raw_decode(text, start)
            except (ValueError, RecursionError) as error:
                if may_go_on and isinstance(error, json.JSONDecodeError) and error.pos >= len(text):
                    self._open = _Unfinished([(number, text[start:].encode() + b"\n")], margin)
                else:
                    self._lists = 0 if self._list_line == number else self._lists
                    yield number, _fault(error)
                return
            yield number, value if isinstance(value, dict) else _NO_OBJECT
            is_first = False


def _is_a_list(text: str) -> bool:
    """A server's lines may start and end with brackets too."""
    return text.lstrip().startswith("[") and text.removesuffix("]").rstrip().endswith("}")


def _fault(error: Exception) -> Unreadable:
    if isinstance(error, RecursionError):
        return Unreadable("JSON that is nested too deeply")
    return _CUT_SHORT if isinstance(error, json.JSONDecodeError) else Unreadable(str(error))


def values_in(source: Source, decoder: json.JSONDecoder = _PLAIN) -> Iterator[tuple[Place, Any]]:
    """Each object or Unreadable."""
    for line, value in _Reader(source, decoder).values():
        yield source.at(line), value
