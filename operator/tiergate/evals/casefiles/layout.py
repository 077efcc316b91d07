"""Which column of a case file is which field of a case."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from tiergate.api.base import Json, clip, digest_of, explain
from tiergate.api.evalset import Case, CheckSpec
from tiergate.evals.casefiles.csv_rows import column_key
from tiergate.evals.casefiles.limits import TOO_DEEP, Row, plain_json
from tiergate.evals.casefiles.messages import is_conversation, sendable_messages
from tiergate.evals.casefiles.numbers import FILE_JSON, json_text, with_digits
from tiergate.evals.casefiles.schemas import flat_tools
from tiergate.evals.checks.registry import columns_read, compares_as_text, text_columns, uses_reference

# A column with one of these names is only data where the EvalSet reads it as data.
FIELDS_UNLESS_READ = {
    column_key(name): name
    for name in ("system", "tools", "toolResponses", "reference", "answeredBy", "promptDigest", "topUp")
}
CASE_FIELDS = {
    column_key(name): field.alias or name
    for name, field in Case.model_fields.items()
    if column_key(name) not in FIELDS_UNLESS_READ
}
_OF_A_REFERENCE = ("reference", "answeredBy", "promptDigest")
_LISTS_OF_WORDS = ("tags", "answeredBy")
_STRUCTURED = ("messages", "checks", "data", "toolResults", "tools", "toolResponses", *_LISTS_OF_WORDS)
_PATH_STEP = re.compile(r"[^.\[\]]+")


def _reference(value: Any) -> Json:
    turn = value
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError, RecursionError):
            turn = FILE_JSON.decode(value)
    if isinstance(turn, dict) and turn.get("role") == "assistant":
        turns = sendable_messages([turn])
        if len(turns) == 1:
            return turns[0]
    if is_conversation(turn) or (isinstance(turn, dict) and is_conversation([turn])):
        raise ValueError("reference must be text, JSON, or one assistant's turn")
    return {"role": "assistant", "content": value if isinstance(value, str) else json_text(value)}


def _field_value(field: str, value: Any) -> Any:
    """A cell of text stands for the list or object that the field takes."""
    if field == "id" and isinstance(value, int | float) and not isinstance(value, bool):
        return str(plain_json(value))
    if field == "reference":
        return _reference(value)
    if isinstance(value, str) and field in _LISTS_OF_WORDS and not value.startswith("["):
        return [word.strip() for word in re.split("[,;|]", value) if word.strip()]
    if isinstance(value, str) and field in _STRUCTURED:
        try:
            value = FILE_JSON.decode(value)
        except (ValueError, RecursionError):
            raise ValueError(f"{field} must be JSON; to use such a column as data, rename it") from None
    if field == "messages":
        return sendable_messages(value)
    return flat_tools(value) if field == "tools" else value


@lru_cache(maxsize=256)
def _misspelt_field(key: str) -> str | None:
    """As data, such a column would weaken the gate and nobody would notice."""
    return next(iter(get_close_matches(key, ("critical", "checks"), cutoff=0.85)), None)


def _step(value: Any, step: str) -> Any:
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = FILE_JSON.decode(value)
    if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", step):
        return value[int(step)] if -len(value) <= int(step) < len(value) else None
    if not isinstance(value, dict):
        return None
    alike = (item for key, item in value.items() if column_key(key) == column_key(step))
    return value[step] if step in value else next(alike, None)


def _own_checks(written: Any) -> list[CheckSpec]:
    """As far as they can be told. The case's validation names what is wrong with the rest."""
    checks = written if isinstance(written, list) else []
    sound = (check for check in checks if isinstance(check, dict) and isinstance(check.get("type"), str))
    return [CheckSpec.model_validate(check) for check in sound]


class Layout:
    """Turns a file's rows into cases.

    `wanted` are the data names that the request reads, and `checks` are the EvalSet's own.
    """

    def __init__(
        self, columns: Mapping[str, str], wanted: Collection[str] = (), checks: Collection[CheckSpec] = ()
    ) -> None:
        wanted = [*(name for check in checks for name in columns_read(check)), *wanted]
        self.columns = {CASE_FIELDS.get(column_key(name), name): column for name, column in columns.items()}
        self.names = [*columns.values(), *wanted]
        self.positions = [int(c) for c in columns.values() if re.fullmatch(r"[1-9][0-9]{0,3}", c)]
        if len(self.positions) < len(columns):
            self.positions = []
        self._wanted = {column_key(name): name for name in wanted}
        self._as_text = {name for check in checks for name in text_columns(check)}
        self._uses_reference = any(map(uses_reference, checks))
        self._paths = {c: steps for c in columns.values() if len(steps := _PATH_STEP.findall(c)) > 1}
        self._targets: dict[str, list[str]] = {}
        self._names_for = lru_cache(maxsize=1024)(self._names_of)
        for name, column in self.columns.items():
            self._targets.setdefault(column_key(column), []).append(name)

    def _cells(self, row: Row) -> Json:
        """With a cell for each path. A column that has the path for its name goes first."""
        if not self._paths:
            return row.cells
        cells, written = dict(row.cells), set(map(column_key, row.cells))
        for column, steps in self._paths.items():
            value: Any = None if column_key(column) in written else row.cells
            for step in steps:
                value = _step(value, step)
            if value is not None:
                if column_key(steps[0]) == "messages" and "messages" not in self._targets:
                    cells = {name: cell for name, cell in cells.items() if column_key(name) != "messages"}
                cells[column] = value
        return cells

    def absent_from(self, rows: list[Row]) -> list[str]:
        """Columns mapped to a case's own fields that no row has."""
        seen = set(map(column_key, {name for row in rows for name in (*self._cells(row), *row.blank)}))
        fields = CASE_FIELDS | FIELDS_UNLESS_READ
        mapped = [column for name, column in self.columns.items() if column_key(name) in fields]
        return [column for column in mapped if column_key(column) not in seen]

    def _names_of(self, column: str) -> list[str]:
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

    def _take_unread(self, values: Json, own: list[CheckSpec], tags: Any) -> Json:
        """Takes the columns that are fields only because nothing reads them as data."""
        if FIELDS_UNLESS_READ.keys().isdisjoint(map(column_key, values)):
            return {}
        read = {*self._wanted, *(column_key(name) for check in own for name in columns_read(check))}
        has_reference = self._uses_reference or any(map(uses_reference, own))
        fields: Json = {}
        for name, value in list(values.items()):
            field, is_read = FIELDS_UNLESS_READ.get(column_key(name)), column_key(name) in read
            if field == "topUp" and not (isinstance(tags, list) and value in tags):
                continue  # Such as the amount of a payment.
            if field and value is not None and (has_reference if field in _OF_A_REFERENCE else not is_read):
                if field in fields:
                    raise ValueError(f"two columns stand for {field}")
                fields[field] = _field_value(field, value if is_read else values.pop(name))
        return fields

    def _fields(self, row: Row) -> Json:
        values: Json = {}
        cells = self._cells(row)
        for column, value in cells.items():
            for name in self._names_for(column):
                if name in values:
                    other = next(each for each in cells if name in self._names_for(each))
                    both = f"{clip(other, 40)} and {clip(column, 40)}"
                    raise ValueError(f"two columns stand for {clip(name, 40)}: {both}; rename one")
                values[name] = value
        fields = {name: values.pop(name) for name in CASE_FIELDS.values() if name in values}
        fields = {name: _field_value(name, value) for name, value in fields.items() if value is not None}
        own = _own_checks(fields.get("checks"))
        fields |= self._take_unread(values, own, fields.get("tags"))
        data = fields.get("data", {})
        if not isinstance(data, dict) or data.keys() & values.keys():
            raise ValueError("data must be an object whose keys are not also columns")
        as_text = self._as_text.union(*map(text_columns, own))
        fields["data"] = {k: with_digits(v) if k in as_text else v for k, v in (data | values).items()}
        if own and len(own) == len(fields["checks"]):
            fields["checks"] = [
                check | {"value": with_digits(check["value"])}
                if "value" in check and compares_as_text(spec)
                else check
                for check, spec in zip(fields["checks"], own, strict=True)
            ]
        return fields

    def case(self, row: Row) -> tuple[Case, bool]:
        """The case, and whether its id was made from its content. Raises ValueError."""
        try:
            fields = {
                name: plain_json(value, sort=name != "tools") for name, value in self._fields(row).items()
            }
        except RecursionError:
            raise ValueError(TOO_DEEP) from None
        try:
            case = Case.model_validate({"id": "-", **fields})
        except ValidationError as error:
            raise ValueError(explain(error)) from None
        if "id" in fields:
            return case, False
        asked = case.model_dump(
            include={"input", "messages", "data", "system", "tools"}, exclude_defaults=True
        )
        return case.replace(id="case-" + digest_of(asked)[7:19]), True
