"""YAML as kubectl reads it: unlike in PyYAML, `n` is false, `1e3` a number, and `1:30` and dates text."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from tiergate.evals.casefiles.faults import BadLine

MAX_ALIASED_VALUES = 1_000_000  # In one file.
MAX_ALIASED_MIB = 8

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(["y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"], True),
    **dict.fromkeys(["n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"], False),
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
}
_OCTAL = re.compile(r"[-+]?0[0-7]+")
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,18}|0[xX][0-9a-fA-F]{1,16}|0[oO][0-7]{1,22}|0[bB][01]{1,64})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("bool", "int", "float", "null")}


def whole_as_int(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def _plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _INTEGER.fullmatch(digits):
        return int(digits, 0)
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return whole_as_int(number)
    return text


def stays_text(text: str) -> bool:
    """Whether it needs no quotes to be read as text."""
    return isinstance(_plain(text), str)


def _fault(event: Any, problem: str) -> BadLine:
    return BadLine(event.start_mark.line + 1, problem)


class WrittenMapping(dict[str, Any]):
    """A mapping that knows under which keys a value will not reach the cluster as it was typed."""

    altered: frozenset[str] = frozenset()


class _Tally(NamedTuple):
    values: int = 0
    size: int = 0
    altered: int = 0  # Scalars such as 3.10, 0742 and no.

    def plus(self, other: "_Tally", sign: int = 1) -> "_Tally":
        return _Tally(*(mine + sign * theirs for mine, theirs in zip(self, other, strict=True)))


class _Builder:
    """Builds values from parser events, which still tell a quoted scalar from a plain one."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Any, _Tally]] = {}
        self._values = self._size = self._altered = 0
        self._aliased = _Tally()

    def _tally(self) -> _Tally:
        return _Tally(self._values, self._size, self._altered)

    def document(self) -> Any:
        self._anchors.clear()
        return self.value(next(self._events))

    def value(self, event: Any) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        start = self._tally() if event.anchor else None
        self._values += 1
        self._size += len(getattr(event, "value", ""))
        value: Any
        if isinstance(event, yaml.MappingStartEvent):
            value = self._mapping()
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item) for item in self._members()]
        elif event.tag in _TYPED_TAGS or (event.tag is None and not event.style):
            if _NOT_FINITE.fullmatch(event.value):
                raise _fault(event, f"{event.value} is no JSON number; put it in quotes")
            value = _plain(event.value)
            self._altered += isinstance(value, int | float) and str(value).lower() != event.value.lower()
        elif event.tag == "tag:yaml.org,2002:binary":
            raise _fault(event, "!!binary is not read; write the value as text")
        else:
            value = event.value
        if start is not None:
            self._anchors[event.anchor] = value, self._tally().plus(start, -1)
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _fault(event, f"the alias *{event.anchor} has no anchor before it")
        value, tally = self._anchors[event.anchor]
        self._values, self._size, self._altered = self._tally().plus(tally)
        self._aliased = self._aliased.plus(tally)
        if self._aliased.values > MAX_ALIASED_VALUES:
            raise _fault(event, f"aliases expand to more than {MAX_ALIASED_VALUES} values")
        if self._aliased.size > MAX_ALIASED_MIB << 20:
            raise _fault(event, f"aliases expand to more than {MAX_ALIASED_MIB} MiB")
        return value

    def _mapping(self) -> dict[str, Any]:
        mapping = WrittenMapping()
        written = set()
        for event in self._members():
            key, altered = self.value(event), self._altered
            value = self.value(next(self._events))
            if key == "<<" and not getattr(event, "style", None):
                sources = value if isinstance(value, list) else [value]
                if not all(isinstance(source, dict) for source in sources):
                    raise _fault(event, "<< takes a mapping or a list of mappings")
                # Unlike the YAML specification, kubectl lets a merge override the keys above it.
                for source in reversed(sources):
                    mapping.update(source)
                    mapping.altered = (mapping.altered - source.keys()) | source.altered
                continue
            if key is None or isinstance(key, dict | list):
                raise _fault(event, "a key must be text; put it in quotes")
            name = key if isinstance(key, str) else json.dumps(key)
            if name in written:
                raise _fault(event, f"the key {name} is there twice")
            written.add(name)
            mapping[name] = value
            if self._altered > altered or name in mapping.altered:
                mapping.altered = (mapping.altered - {name}) | ({name} if self._altered > altered else set())
        return mapping


def yaml_documents(data: bytes) -> list[Any]:
    """Raises ValueError, which is a BadLine where the line is known."""
    events = yaml.parse(data, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    builder = _Builder(events)
    try:
        return [builder.document() for event in events if isinstance(event, yaml.DocumentStartEvent)]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadLine(line, f"not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise ValueError("not UTF-8 text, or it holds a control character") from None
