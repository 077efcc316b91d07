"""An Excel workbook, read as the CSV file that it would be saved as."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from tiergate.api.base import Json, clip
from tiergate.api.problem import Place, Problem
from tiergate.evals.casefiles.faults import BadLine, invalid
from tiergate.evals.casefiles.layout import FIELDS_UNLESS_READ, Layout
from tiergate.evals.casefiles.limits import ReadBudget
from tiergate.evals.casefiles.reader import cases_in, read_rows
from tiergate.intake.source import MAX_RECORD_MIB, Source
from tiergate.intake.suites.options import SuiteOptions
from tiergate.intake.tally import ImportCounts

_FIXED = re.compile(r"(0+)(?:\.(0{1,20}))?(%?)")
_TOTALS = re.compile(r"((grand |sub)?totals?|sum):?( +-?[0-9.]+%?)+", re.IGNORECASE)
_WIDE = Context(prec=400, rounding=ROUND_HALF_UP)  # The largest number in a cell has 309 digits.
_LINE_BREAK = "\ue000"  # Stands in for one while the sheet is CSV, so that a line's number is its row's.


def _shown(cell: Any) -> str:
    """A number keeps the zeros that its format shows, as in 0742 and 3.10."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        number = Decimal(f"{value:.15g}")
        if not (fixed := _FIXED.fullmatch(cell.number_format or "")):
            return f"{number:f}"
        step = Decimal(1).scaleb(-len(fixed[2] or ""))
        whole, point, rest = (
            f"{(number * (100 if fixed[3] else 1)).quantize(step, context=_WIDE):f}".partition(".")
        )
        return whole.zfill(len(fixed[1]) + whole.startswith("-")) + point + rest + fixed[3]
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return value.isoformat() if isinstance(value, date | time) else "" if value is None else str(value)


def _cells(source: Source, content: bytes, options: SuiteOptions, tally: ImportCounts) -> Iterator[list[str]]:
    from openpyxl import load_workbook

    if (
        sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).infolist())
        > MAX_RECORD_MIB << 20
    ):
        raise invalid(f"{source.name} unpacks to more than the limit of {MAX_RECORD_MIB} MiB")
    books = [load_workbook(io.BytesIO(content), read_only=True, data_only=saved) for saved in (True, False)]
    visible = [sheet.title for sheet in books[0].worksheets if sheet.sheet_state == "visible"]
    listed = clip(", ".join(visible), 200)
    if (title := options.sheet or visible[0]) not in books[0].sheetnames:
        raise invalid(f"{source.name} has no sheet {title}; it has {listed}")
    if len(visible) > 1:
        tally.note(f"Of the sheets {listed}, only {title} was read; --sheet chooses one.")
    sheets: list[Any] = [book[title] for book in books]
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs write a wrong size, which would hide rows.
    budget, widest = ReadBudget(), 0
    for number, (saved, written) in enumerate(zip(*(sheet.iter_rows() for sheet in sheets), strict=True), 1):
        # An empty cell with a format widens its row, though it is no value.
        width = max((cell.column for cell in written if cell.value not in (None, "")), default=0)
        budget.spend(values=width + 1 + len(saved) // 100)
        for cell, formula in zip(saved[:width], written[:width], strict=True):
            is_unsaved = formula.data_type == "f" and cell.value is None and cell.data_type == "n"
            if cell.data_type == "e" or is_unsaved:
                fault = "a formula has an error, or no saved result; open the workbook, mend it and save it"
                raise BadLine(number, fault).in_file(source.at())
        yield [re.sub(r"\r\n|[\r\n]", _LINE_BREAK, _shown(cell)) for cell in saved[:width]]
        widest = max(widest, width)
    if widest < 2 and len(visible) > 1 and not options.sheet:
        raise invalid(
            f"the sheet {title} of {source.name} may be a cover; choose one of {listed} with --sheet"
        )


def _as_csv(source: Source, options: SuiteOptions, tally: ImportCounts) -> bytes:
    content = source.content()
    try:
        with warnings.catch_warnings(action="ignore"):  # Of styles and extensions that it does not read.
            table = list(_cells(source, content, options, tally))
    except Problem:
        raise
    except Exception:  # The library raises whatever its parsers do.
        raise invalid(f"{source.name} is not an .xlsx workbook, or it is damaged or has a password") from None
    while table and not table[-1]:
        table.pop()
    if len(table) > 2 and _TOTALS.fullmatch(" ".join(table[-1]).strip()):
        tally.leave_out("a last row of totals", source.at(len(table)))
        table.pop()
    width, text = max(map(len, table), default=0), io.StringIO()
    ReadBudget().spend(values=width * sum(map(bool, table)))
    padded = (row and row + [""] * (width - len(row)) for row in table)
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(padded)
    return text.getvalue().encode(errors="replace")


def rows(
    sources: Iterable[Source], options: SuiteOptions, tally: ImportCounts
) -> Iterator[tuple[Place, Json]]:
    layout = Layout(options.columns, FIELDS_UNLESS_READ)
    for source in sources:
        file = Place(file=f"{source.name} as .csv")
        table = read_rows(
            file, _as_csv(source, options, tally), options.columns.values(), ReadBudget(), layout.positions
        )
        table = [
            row._replace(
                cells={
                    k.replace(_LINE_BREAK, " "): v.replace(_LINE_BREAK, "\n").strip()
                    for k, v in row.cells.items()
                }
            )
            for row in table
        ]
        for place, case, made_up in cases_in(source.at(), table, layout):
            row = case.model_dump(exclude_defaults=True, exclude={"id"} if made_up else None)
            data = row.pop("data", {})
            yield place, row | data
