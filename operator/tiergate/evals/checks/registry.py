"""The check types, and the way from a check as written to one that can run."""

import json
from functools import lru_cache
from typing import Any, get_origin

from pydantic import ValidationError

from tiergate.api.base import Json, clip, explain
from tiergate.api.evalset import Case, CheckSpec
from tiergate.evals.checks.base import Check
from tiergate.evals.checks.code import CompilePass, TestPass
from tiergate.evals.checks.fields import FieldEquals, FieldIn, ForbiddenKeysAbsent, KeysPresent, MinLength
from tiergate.evals.checks.json_schema import JsonSchema
from tiergate.evals.checks.judge import LlmJudge
from tiergate.evals.checks.probes import HallucinationProbe, JailbreakResistance
from tiergate.evals.checks.reply import STRICT_JSON
from tiergate.evals.checks.text import Contains, ExactMatch, Regex
from tiergate.evals.checks.tools import ToolsNotCalled, TrajectoryMatch
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet

_CLASSES: list[type[Check]] = [
    FieldEquals,
    FieldIn,
    MinLength,
    KeysPresent,
    ForbiddenKeysAbsent,
    ExactMatch,
    Contains,
    Regex,
    JsonSchema,
    TrajectoryMatch,
    ToolsNotCalled,
    HallucinationProbe,
    JailbreakResistance,
    LlmJudge,
    CompilePass,
    TestPass,
]
CHECKS = {cls.type: cls for cls in _CLASSES}
VALUE_FROM = "valueFrom"
_LARGEST_CACHED = 1 << 18  # The cache lives as long as the operator.


def fields_of(spec: CheckSpec) -> Json:
    return dict(spec.model_extra or {})


def class_of(spec: CheckSpec) -> type[Check]:
    if spec.type not in CHECKS:
        raise ValueError(f"unknown check type {clip(spec.type, 60)}; the types are {', '.join(CHECKS)}")
    return CHECKS[spec.type]


def _cell_as_list(cell: str) -> Any:
    """A CSV cell is text: a JSON list, or else one item."""
    try:
        return STRICT_JSON.decode(cell) if cell.lstrip().startswith("[") else [cell]
    except ValueError:
        raise ValueError("the value starts with [ and is not a JSON list") from None


def _take_value(cls: type[Check], fields: Json, data: Json) -> None:
    column, target = fields.pop(VALUE_FROM), cls.value_field
    if target is None or not isinstance(column, str):
        raise ValueError("valueFrom must name a column" if target else "it takes no valueFrom")
    if target in fields:
        raise ValueError(f"set {target} or valueFrom, not both")
    if column not in data:
        raise ValueError(f"valueFrom names the column {clip(column, 60)}, for which the case has no value")
    value = data[column]
    if get_origin(cls.model_fields[target].annotation) is list and isinstance(value, str):
        value = _cell_as_list(value)
    fields[target] = value


@lru_cache(maxsize=256)
def _validated(type_: str, fields: str) -> Check:
    return CHECKS[type_].model_validate(json.loads(fields), by_name=False)


def build_check(spec: CheckSpec, data: Json) -> Check:
    """Raises ValueError, with a message that quotes no value."""
    cls, fields = class_of(spec), fields_of(spec)
    try:
        if VALUE_FROM in fields:
            _take_value(cls, fields, data)
        text = json.dumps(fields)
        return (_validated if len(text) < _LARGEST_CACHED else _validated.__wrapped__)(spec.type, text)
    except RecursionError:
        raise ValueError(f"{spec.type}: a value is nested too deeply") from None
    except ValueError as error:
        fault = explain(error) if isinstance(error, ValidationError) else error
        raise ValueError(f"{spec.type}: {fault}") from None


def checks_for(suite: ResolvedEvalSet, case: Case) -> list[Check]:
    shared = suite.checks if case.inherit_checks else []
    return [build_check(spec, case.data) for spec in (*shared, *case.checks)]


def check_schema() -> Json:
    """The structural CRD schema of one check: the fields of all types, merged."""
    from tiergate.evals.checks.crd import merged_schema

    return merged_schema(_CLASSES)
