"""An input file, and the JSON values in it, read as a stream."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

import msgspec

from tiergate.api.problem import Place
from tiergate.evals.casefiles.faults import invalid, invalid_at

MAX_VALUE_MIB = 256  # Of one line, or of a file that is one JSON value.
_LIMIT = MAX_VALUE_MIB << 20
_PLAIN = json.JSONDecoder()
_STEP = 1 << 20
_BOM = b"\xef\xbb\xbf"
_NOT_TEXT = {b"PAR1": "Parquet", b"PK\x03\x04": "a zip archive", b"\x28\xb5\x2f\xfd": "compressed with zstd"}


@dataclass(frozen=True)
class Source:
    """A file that is open. `on_read` is told of each step, for a progress bar."""

    name: str
    stream: io.BufferedReader
    on_read: Callable[[], None] = lambda: None

    def at(self, line: int | None = None) -> Place:
        return Place(file=self.name, line=line)

    def content(self) -> bytes:
        if len(content := self.stream.read(_LIMIT + 1)) > _LIMIT:
            raise invalid(f"{self.name} is over the limit of {MAX_VALUE_MIB} MiB", self.at())
        return content

    def lines(self) -> Iterator[tuple[int, bytes]]:
        head = self.stream.peek(4)[:4]
        if head in _NOT_TEXT:
            raise invalid(f"{self.name} is {_NOT_TEXT[head]}; export it as JSONL", self.at())
        if b"\0" in head and not head.startswith(b"\x1f\x8b"):
            raise invalid(f"{self.name} is not UTF-8; save it as UTF-8", self.at())
        stream = gzip.GzipFile(fileobj=self.stream) if head.startswith(b"\x1f\x8b") else self.stream
        unshown = 0
        try:
            for number, line in enumerate(iter(lambda: stream.readline(_LIMIT + 1), b""), 1):
                if len(line) > _LIMIT:
                    raise invalid_at(self.at(number), f"the line is over the limit of {MAX_VALUE_MIB} MiB")
                yield number, line.removeprefix(_BOM)
                if (unshown := unshown + len(line)) >= _STEP:
                    unshown = 0
                    self.on_read()
            self.on_read()
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise invalid(f"{self.name} is a damaged or incomplete gzip file", self.at()) from None


def sources_of(files: Sequence[str], show: Callable[[int, int], None]) -> Iterator[Source]:
    """Each is open until the next is asked for, and - is stdin. `show` gets the MiB read, and their total."""
    sizes = [0 if name == "-" else Path(name).stat().st_size for name in files]

    def advance(before: int, stream: io.BufferedReader) -> None:
        show((before + stream.tell()) >> 20, sum(sizes) >> 20)

    for index, name in enumerate(files):
        with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb", buffering=0) as opened:
            stream = io.BufferedReader(cast(Any, opened), _STEP)
            source = Source("stdin" if name == "-" else name, stream)
            is_long = sizes[index] and sum(sizes) >> 20
            yield Source(name, stream, partial(advance, sum(sizes[:index]), stream)) if is_long else source
            stream.detach()


@dataclass(frozen=True)
class Unreadable:
    """Stands where a line should have held JSON."""

    fault: str
    is_unfinished: bool = False


NOT_JSON = Unreadable("a line that is not JSON")


def _decoded(raw: bytes | bytearray, decoder: json.JSONDecoder) -> Any:
    if decoder is _PLAIN and raw.startswith(b"{"):
        with suppress(ValueError, RecursionError):  # The slower parser takes NaN, and tells faults apart.
            return msgspec.json.decode(raw)
    try:
        text = raw.decode().strip()
        return decoder.decode(text) if text.startswith(("{", "[")) else NOT_JSON
    except UnicodeDecodeError:
        return Unreadable("text that is not UTF-8")
    except json.JSONDecodeError as error:
        return Unreadable("JSON that is cut short or not valid", is_unfinished=error.pos >= len(text))
    except RecursionError:
        return Unreadable("JSON that is nested too deeply")
    except ValueError as error:
        return Unreadable(str(error))


def _top_values(source: Source, decoder: json.JSONDecoder) -> Iterator[tuple[int, Any]]:
    """A value is on one line, or is indented over several, as where a server prints it among other lines."""
    start, pending = 0, bytearray()
    for number, line in source.lines():
        if pending.startswith(b"{") and line.startswith(b"{"):
            yield start, _decoded(pending, decoder)
            pending.clear()
        if pending:
            pending += line
            if len(pending) > _LIMIT:
                fault = f"one JSON value is over the limit of {MAX_VALUE_MIB} MiB; export it as JSONL"
                raise invalid_at(source.at(start), fault)
            if line.rstrip() not in (b"}", b"]"):
                continue
            value = _decoded(pending, decoder)
        elif line.strip():
            start, value = number, _decoded(line, decoder)
        else:
            continue
        if isinstance(value, Unreadable) and value.is_unfinished:
            pending = pending or bytearray(line.lstrip())
        else:
            pending.clear()
            yield start, value
    if pending:
        yield start, _decoded(pending, decoder)


def values_in(source: Source, decoder: json.JSONDecoder = _PLAIN) -> Iterator[tuple[Place, Any]]:
    """Each object or Unreadable. A list at the top stands for its items."""
    for line, value in _top_values(source, decoder):
        for item in value if isinstance(value, list) else [value]:
            is_object = isinstance(item, dict | Unreadable)
            yield source.at(line), item if is_object else Unreadable("a value that is not a JSON object")
