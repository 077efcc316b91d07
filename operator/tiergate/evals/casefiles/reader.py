"""From the bytes of a case file to cases."""

import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from tiergate.api.base import Json, clip, digest_of, explain
from tiergate.api.evalset import Case
from tiergate.api.problem import Place, Problem
from tiergate.api.reasons import Reason
from tiergate.evals.casefiles.csv_rows import column_key, csv_rows
from tiergate.evals.casefiles.faults import BadLine, OnFault, invalid, invalid_at, refuse
from tiergate.evals.casefiles.json_rows import json_rows, jsonl_rows
from tiergate.evals.casefiles.limits import Budget, Row, plain_json
from tiergate.evals.casefiles.yaml_rows import yaml_rows
from tiergate.evals.checks.reply import STRICT_JSON

CASE_FIELDS = {column_key(name): field.alias or name for name, field in Case.model_fields.items()}
_STRUCTURED = ("messages", "checks", "data", "toolResults")


def read_text(file: Place, content: bytes, budget: Budget) -> str:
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


def _parse(file: Place, text: str, known: Collection[str], budget: Budget) -> Iterator[Row]:
    suffix = str(file.file).lower().removesuffix(".gz").rpartition(".")[2]
    if (nul := text.find("\0")) >= 0:
        raise BadLine(text.count("\n", 0, nul) + 1, "the file has a NUL byte; save it as UTF-8 text")
    if text.startswith("```"):
        raise BadLine(1, "remove the Markdown fence around the file")
    if not text or text.isspace():
        return iter(())
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if suffix in ("csv", "tsv"):
        return csv_rows(text, known, budget)
    if suffix in ("yaml", "yml"):
        return yaml_rows(text, budget)
    if suffix in ("json", "jsonl", "ndjson"):
        budget.spend(values=sum(map(text.count, ",[{")))  # An upper bound, known before memory is spent.
        return json_rows(text) if suffix == "json" else jsonl_rows(text)
    raise invalid_at(file, "the name must end in .jsonl, .json, .yaml or .csv, with or without .gz")


def read_rows(file: Place, content: bytes, names: Collection[str], budget: Budget) -> list[Row]:
    """`names` are columns that the file is expected to have, beside a case's own fields."""
    text, rows = read_text(file, content, budget), []
    try:
        for row in _parse(file, text, {*CASE_FIELDS, *map(column_key, names)}, budget):
            budget.spend(cases=1)
            rows.append(row)
    except BadLine as error:
        raise error.in_file(file) from None
    if not rows:
        raise Problem(Reason.NO_CASES, clip(f"{file} has no cases"), file)
    return rows


def _field_value(field: str, value: Any) -> Any:
    """A cell of text stands for the list or object that the field takes."""
    if field == "id" and type(value) in (int, float):
        return str(value)
    if not isinstance(value, str):
        return value
    if field == "tags" and not value.startswith("["):
        return [tag.strip() for tag in re.split("[,;|]", value) if tag.strip()]
    if field == "tags" or field in _STRUCTURED:
        try:
            return plain_json(STRICT_JSON.decode(value))
        except (ValueError, RecursionError):
            raise ValueError(f"{field} must be JSON; to use such a column as data, rename it") from None
    return value


@lru_cache(maxsize=256)
def _misspelt_field(key: str) -> str | None:
    """As data, such a column would weaken the gate and nobody would notice."""
    return next(iter(get_close_matches(key, ("critical", "checks"), cutoff=0.85)), None)


class Layout:
    """Turns a file's rows into cases. `wanted` are the data names that the checks and template read."""

    def __init__(self, columns: Mapping[str, str], wanted: Collection[str] = ()) -> None:
        self.columns = {CASE_FIELDS.get(column_key(name), name): column for name, column in columns.items()}
        self.names = [*columns.values(), *wanted]
        self._wanted = {column_key(name): name for name in wanted}
        self._targets: dict[str, list[str]] = {}
        for name, column in self.columns.items():
            self._targets.setdefault(column_key(column), []).append(name)

    def absent_from(self, rows: list[Row]) -> list[str]:
        """Columns mapped to a case's own fields that no row has."""
        seen = set(map(column_key, {name for row in rows for name in (*row.cells, *row.blank)}))
        mapped = [column for name, column in self.columns.items() if name in CASE_FIELDS.values()]
        return [column for column in mapped if column_key(column) not in seen]

    def _names_for(self, column: str) -> list[str]:
        key = column_key(column)
        if key in self._targets:
            also = [self._wanted[key]] if key in self._wanted and key not in CASE_FIELDS else []
            return [*self._targets[key], *(name for name in also if name not in self.columns)]
        name = CASE_FIELDS.get(key) or self._wanted.get(key, column)
        if name in self.columns:
            return []  # Another column was chosen for this name.
        if key not in CASE_FIELDS and key not in self._wanted and (meant := _misspelt_field(key[:20])):
            raise ValueError(f"is the column {clip(column, 40)} meant to be {meant}? Rename it either way")
        return [name]

    def case(self, row: Row) -> tuple[Case, bool]:
        """The case, and whether its id was made from its content. Raises ValueError."""
        values: Json = {}
        for column, value in plain_json(row.cells).items():
            for name in self._names_for(column):
                if name in values:
                    raise ValueError(f"two columns stand for {clip(name, 40)}")
                values[name] = value
        fields = {name: values.pop(name) for name in CASE_FIELDS.values() if name in values}
        fields = {name: _field_value(name, value) for name, value in fields.items() if value is not None}
        data = fields.pop("data", {})
        if not isinstance(data, dict) or data.keys() & values.keys():
            raise ValueError("data must be an object whose keys are not also columns")
        try:
            case = Case.model_validate({"id": "-", **fields, "data": dict(sorted((data | values).items()))})
        except ValidationError as error:
            raise ValueError(explain(error)) from None
        if "id" in fields:
            return case, False
        asked = case.model_dump(include={"input", "messages", "data"}, exclude_defaults=True)
        return case.model_copy(update={"id": "case-" + digest_of(asked)[7:19]}), True


def cases_in(
    file: Place, rows: list[Row], layout: Layout, on_fault: OnFault = refuse
) -> Iterator[tuple[Place, Case, bool]]:
    """Each case with its place in the file, and whether its id was made up."""
    if absent := layout.absent_from(rows):
        on_fault(invalid(f"{file} has no column {absent[0]}, which columns names", file))
        return
    for row in rows:
        place = replace(file, line=row.line)
        try:
            yield place, *layout.case(row)
        except ValueError as error:
            on_fault(invalid_at(place, error))
