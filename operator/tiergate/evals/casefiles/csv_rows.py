"""Rows from CSV, as spreadsheets save it. Every cell stays text."""

import csv
import io
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from tiergate.api.base import clip
from tiergate.evals.casefiles.faults import BadLine
from tiergate.evals.casefiles.limits import MAX_BYTES, Budget, Row

_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 10
_HEAD = 1 << 16  # The header is looked for in this many characters.

csv.field_size_limit(MAX_BYTES)


def column_key(name: str) -> str:
    """Tool Results, tool_results and toolResults name the same column."""
    return "".join(name.casefold().replace("_", "").replace("-", "").split())


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise BadLine(line, 'a quoted cell is not closed before the next one; write " in it as ""') from None


def _find_header(text: str, known: Collection[str]) -> tuple[str, int]:
    """The separator and the header's line. Only narrower rows above a known column count as a title."""
    candidates = []
    for separator in _SEPARATORS:
        widest = 0
        with suppress(BadLine):
            for line, cells in islice(_records(text[:_HEAD], separator), _MAX_TITLE_ROWS + 1):
                width = sum(map(bool, cells))
                matches = sum(column_key(cell) in known for cell in cells)
                if not widest or (matches and width > widest):
                    candidates.append(((matches, -line, width), separator, line))
                widest = max(widest, width)
    _, separator, line = max(candidates, key=lambda candidate: candidate[0], default=(None, ",", 1))
    return separator, line


def csv_rows(text: str, known: Collection[str], budget: Budget) -> Iterator[Row]:
    """`known` has the column_key of names that the header is likely to have."""
    separator, header_line = _find_header(text, known)
    budget.spend(values=text.count(separator))
    records = (record for record in _records(text, separator) if record[0] >= header_line)
    _, header = next(records, (1, []))
    names: set[str] = set()
    for name in filter(None, header):
        if column_key(name) in names:
            raise BadLine(header_line, f"the header has the column {clip(name, 40)} twice")
        names.add(column_key(name))
    width = max((number for number, name in enumerate(header, start=1) if name), default=0)
    for line, cells in records:
        if len(cells) < width or any(cells[width:]):
            raise BadLine(
                line,
                f"the row has {len(cells)} cells and the header on line {header_line} has {width}; "
                f"put a cell that has {separator!r} or a line break in quotes",
            )
        if cells[:width] == header[:width]:
            raise BadLine(line, "the header is repeated; remove this row")
        pairs = list(zip(header[:width], cells, strict=False))
        if any(cell and not name for name, cell in pairs):
            raise BadLine(line, f"a cell is in a column that has no name in the header on line {header_line}")
        blank = tuple(name for name, cell in pairs if not cell)
        yield Row(line, {name: cell for name, cell in pairs if cell}, blank)
