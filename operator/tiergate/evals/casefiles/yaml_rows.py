"""Rows from YAML, built from parser events.

A stock loader reads 0742 as 482 and NO as false, lets the last of two equal keys win, expands aliases
without limit, and in its C form overflows the stack on deep nesting.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml

from tiergate.api.base import Json
from tiergate.evals.casefiles.faults import BadLine
from tiergate.evals.casefiles.limits import MAX_DEPTH, TOO_DEEP, ReadBudget, Row
from tiergate.evals.casefiles.numbers import remembering

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,300})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_EXPECTED = "expected a list of cases, by itself or under the one key cases"


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _scalar(event: Any) -> Any:
    if event.tag not in (None, "tag:yaml.org,2002:str"):
        raise BadLine(_line(event), "YAML tags are not supported")
    if event.style or event.tag:
        return event.value
    if _NUMBER.fullmatch(event.value):
        is_decimal = not event.value.lstrip("-").isdigit()
        return remembering(float(event.value), event.value) if is_decimal else int(event.value)
    return _WORDS.get(event.value.lower(), event.value)


class _Reader:
    def __init__(self, text: str, budget: ReadBudget) -> None:
        self._events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._budget = budget
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # The value, its size and its count of values.
        self._size = 0  # Of all text so far, with aliases expanded.

    def _until(self, end: type[yaml.Event]) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _value(self, event: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise BadLine(_line(event), TOO_DEEP)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise BadLine(_line(event), "an alias names no finished anchor")
            value, size, values = self._anchors[event.anchor]
            self._budget.spend(size=size, values=values)
            self._size += size
            return value
        size, values = self._size, self._budget.values
        self._budget.spend(values=1)
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._until(yaml.SequenceEndEvent)]
        else:
            value = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size, values - self._budget.values
        return value

    def _mapping(self, depth: int) -> Json:
        own: Json = {}
        merged: Json = {}
        for key in self._until(yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise BadLine(_line(key), "a key is not text; put text that starts with { in quotes")
            if key.value in own:
                raise BadLine(_line(key), "a mapping has the same key twice; does a case lack its dash?")
            self._size += len(key.value)
            value = self._value(next(self._events), depth + 1)
            if key.value != "<<" or key.style:
                own[key.value] = value
                continue
            for source in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise BadLine(_line(key), "<< merges only mappings")
                merged |= source
        return merged | own

    def _list(self, start: Any) -> Iterator[Row]:
        if not isinstance(start, yaml.SequenceStartEvent):
            raise BadLine(_line(start), _EXPECTED)
        for event in self._until(yaml.SequenceEndEvent):
            if not isinstance(cells := self._value(event, 0), dict):
                raise BadLine(_line(event), "a case must be a mapping, with a plain space after each colon")
            yield Row(_line(event), cells)

    def document(self) -> Any:
        nodes = (event for event in self._events if isinstance(event, yaml.NodeEvent))
        values = [value for event in nodes if (value := self._value(event, 0)) is not None]
        if len(values) > 1:
            raise BadLine(1, "expected one YAML document")
        return values[0] if values else None

    def rows(self) -> Iterator[Row]:
        for event in self._events:
            if isinstance(event, yaml.MappingStartEvent):
                for key in self._until(yaml.MappingEndEvent):
                    if getattr(key, "value", None) != "cases":
                        raise BadLine(_line(key), _EXPECTED)
                    yield from self._list(next(self._events))
            elif isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
                yield from self._list(event)


def yaml_rows(text: str, budget: ReadBudget) -> Iterator[Row]:
    with _faults_by_line(text):
        yield from _Reader(text, budget).rows()


def yaml_value(text: str, budget: ReadBudget) -> Any:
    with _faults_by_line(text):
        return _Reader(text, budget).document()


@contextmanager
def _faults_by_line(text: str) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadLine(line, f"not valid YAML ({error.problem})") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        raise BadLine(line, "not valid YAML (a control character)") from None
