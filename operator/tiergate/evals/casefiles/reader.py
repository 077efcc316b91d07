"""From the bytes of a case file to cases."""

import gzip
import io
import zlib
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from tiergate.api.base import clip
from tiergate.api.evalset import Case
from tiergate.api.problem import Place, Problem
from tiergate.api.reasons import Reason
from tiergate.evals.casefiles.csv_rows import column_key, csv_rows
from tiergate.evals.casefiles.faults import BadLine, OnFault, invalid, invalid_at, refuse
from tiergate.evals.casefiles.json_rows import json_rows, json_value, jsonl_rows, values_in
from tiergate.evals.casefiles.layout import CASE_FIELDS, Layout
from tiergate.evals.casefiles.limits import ReadBudget, Row, plain_json
from tiergate.evals.casefiles.yaml_rows import yaml_rows, yaml_value


def suffix_of(name: str | None) -> str:
    return str(name).lower().removesuffix(".gz").rpartition(".")[2]


def read_text(file: Place, content: bytes, budget: ReadBudget) -> str:
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(budget.size + 1)
        except (OSError, EOFError, zlib.error):
            raise invalid(f"{file} is a damaged or incomplete gzip file", file) from None
    budget.spend(size=len(content))
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadLine(line, "the file is not UTF-8; save it as UTF-8").in_file(file) from None


def _tidy(text: str) -> str:
    if (nul := text.find("\0")) >= 0:
        raise BadLine(text.count("\n", 0, nul) + 1, "the file has a NUL byte; save it as UTF-8 text")
    if text.startswith("```"):
        raise BadLine(1, "remove the Markdown fence around the file")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _parse(
    file: Place, text: str, known: Collection[str], budget: ReadBudget, positions: Sequence[int]
) -> Iterator[Row]:
    suffix = suffix_of(file.file)
    if not text or text.isspace():
        return iter(())
    if suffix in ("csv", "tsv"):
        return csv_rows(text, known, budget, positions)
    if suffix in ("yaml", "yml"):
        return yaml_rows(text, budget)
    if suffix in ("json", "jsonl", "ndjson"):
        budget.spend(values=values_in(text))
        return json_rows(text) if suffix == "json" else jsonl_rows(text)
    raise invalid_at(file, "the name must end in .jsonl, .json, .yaml or .csv, with or without .gz")


def read_rows(
    file: Place, content: bytes, names: Collection[str], budget: ReadBudget, positions: Sequence[int] = ()
) -> list[Row]:
    """`names` are columns that the file is expected to have, and `positions` those of one with no header."""
    if suffix_of(file.file) in ("xlsx", "xlsm", "xls", "ods", "parquet"):
        advice = "export it as CSV, or convert an .xlsx file with `tiergate cases import --format xlsx`"
        raise invalid(f"{file} is not a text file; {advice}", file)
    known, rows = {*CASE_FIELDS, *map(column_key, names)}, []
    try:
        for row in _parse(file, _tidy(read_text(file, content, budget)), known, budget, positions):
            budget.spend(cases=1)
            rows.append(row)
    except BadLine as error:
        raise error.in_file(file) from None
    if not rows:
        raise Problem(Reason.NO_CASES, clip(f"{file} has no cases"), file)
    return rows


def read_document(file: Place, content: bytes, budget: ReadBudget) -> Any:
    """One JSON or YAML value, with its keys in the file's order."""
    try:
        text = _tidy(read_text(file, content, budget))
        if suffix_of(file.file) in ("yaml", "yml"):
            value = yaml_value(text, budget)
        else:
            budget.spend(values=values_in(text))
            value = json_value(text)
        plain_json(value)
    except BadLine as error:
        raise error.in_file(file) from None
    except ValueError as error:
        raise invalid_at(file, error) from None
    return value


def cases_in(
    file: Place, rows: list[Row], layout: Layout, on_fault: OnFault = refuse
) -> Iterator[tuple[Place, Case, bool]]:
    """Each case with its place in the file, and whether its id was made up."""
    if absent := layout.absent_from(rows):
        on_fault(invalid(f"{file} has no column {absent[0]}, which columns names", file))
        return
    for row in rows:
        place = Place(file=file.file, config_map=file.config_map, line=row.line)
        try:
            yield place, *layout.case(row)
        except ValueError as error:
            on_fault(invalid_at(place, error))
