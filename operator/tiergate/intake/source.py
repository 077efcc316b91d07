"""An input file, read as a stream."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

from tiergate.api.problem import Place
from tiergate.evals.casefiles.faults import invalid, invalid_at

# Of a line, a JSON object or a file that is read whole. No provider takes a request of half this size.
MAX_RECORD_MIB = 128
_LIMIT = MAX_RECORD_MIB << 20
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
            raise invalid(f"{self.name} is over the limit of {MAX_RECORD_MIB} MiB", self.at())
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
                    fault = f"the line is over the limit of {MAX_RECORD_MIB} MiB; put each record on its own"
                    raise invalid_at(self.at(number), fault)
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
