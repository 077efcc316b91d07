"""Rows from CSV, as spreadsheets save it. Every cell stays text."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from tiergate.api.base import clip
from tiergate.evals.casefiles.faults import BadLine
from tiergate.evals.casefiles.limits import MAX_BYTES, ReadBudget, Row

_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 10
_HEAD = 1 << 16  # The header is looked for in this many characters.
_SWALLOWED = (
    "a cell starts with a quote, which seems to take in the rows below it; "
    'put the whole cell in quotes and write " in it as "", or save the file as CSV'
)

csv.field_size_limit(MAX_BYTES)


def column_key(name: str) -> str:
    """Tool Results, tool_results and toolResults name the same column."""
    return _short_key(name) if len(name) < 100 else _short_key.__wrapped__(name)


@lru_cache(maxsize=1024)
def _short_key(name: str) -> str:
    return "".join(name.casefold().replace("_", "").replace("-", "").split())


def _holds_rows(cell: str, width: int) -> bool:
    """Many programs write TSV with no quoting, so a quote may be part of the text."""
    if "\n" not in cell or "\t" not in cell:
        return False
    lines = cell.split("\n")
    return any("\t" in line.lstrip("\t") for line in lines) or cell.count("\t") == (width - 1) * (
        len(lines) - 1
    )


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for record in reader:
            if separator == "\t" and any(_holds_rows(cell, len(record)) for cell in record):
                raise BadLine(line, _SWALLOWED)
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


def _first_records(text: str, separator: str) -> list[list[str]]:
    records = []
    with suppress(BadLine):
        for _, cells in islice(_records(text[:_HEAD], separator), _MAX_TITLE_ROWS + 1):
            records.append(cells)
    return records


def _without_header(text: str, known: Collection[str], positions: Sequence[int]) -> tuple[str, int] | None:
    """The separator and the width. None where the numbers are the names in a header after all."""

    def fit(separator: str) -> tuple[int, int]:
        widths = [len(cells) for cells in _first_records(text, separator)] or [0]
        return widths.count(widths[0]) * (widths[0] >= max(*positions, 2)), separator != ","

    separator = max(_SEPARATORS, key=fit) if any(fit(each)[0] for each in _SEPARATORS) else ","
    records = _first_records(text, separator)
    first = records[0] if records else []
    has_names = any(column_key(cell) in known and not cell.isdigit() for cell in first)
    if set(map(str, positions)) <= set(first) and (has_names or "".join(first).isdigit()):
        return None
    if has_names:
        raise BadLine(1, "this row looks like a header, so give columns its names and not positions")
    if sum(map(bool, first)) == 1 and any(all(cells[:2]) for cells in records if cells[1:]):
        raise BadLine(1, "this row looks like a title, which a file with no header cannot have; remove it")
    return separator, len(first)


def csv_rows(
    text: str, known: Collection[str], budget: ReadBudget, positions: Sequence[int] = ()
) -> Iterator[Row]:
    """`known` has the column_key of likely names. With `positions` there is no header."""
    if positions and (bare := _without_header(text, known, positions)):
        separator, width = bare
        budget.spend(values=text.count(separator))
        header = [str(position + 1) for position in range(width)]
        return table_rows(header, 1, _records(text, separator), separator)
    separator, header_line = _find_header(text, known)
    budget.spend(values=text.count(separator))
    records = (record for record in _records(text, separator) if record[0] >= header_line)
    return table_rows(next(records, (1, []))[1], header_line, records, separator)


def table_rows(
    header: list[str], header_line: int, records: Iterable[tuple[int, list[str]]], separator: str = ","
) -> Iterator[Row]:
    names: set[str] = set()
    for name in filter(None, header):
        key = "_" * name.startswith("__") + column_key(name)  # promptfoo has __expected beside expected.
        if key in names:
            raise BadLine(header_line, f"the header has the column {clip(name, 40)} twice")
        names.add(key)
    width = max((number for number, name in enumerate(header, start=1) if name), default=0)
    for line, cells in records:
        if len(cells) < width or any(cells[width:]):
            raise BadLine(
                line,
                f"the row has {len(cells)} cells and line {header_line} has {width}; "
                f"put a cell that has {separator!r} or a line break in quotes",
            )
        if cells[:width] == header[:width]:
            raise BadLine(line, "the header is repeated; remove this row")
        pairs = list(zip(header[:width], cells, strict=False))
        if any(cell and not name for name, cell in pairs):
            raise BadLine(line, f"a cell is in a column that has no name in the header on line {header_line}")
        blank = tuple(name for name, cell in pairs if not cell)
        yield Row(line, {name: cell for name, cell in pairs if cell}, blank)
