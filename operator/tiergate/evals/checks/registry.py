"""The check types, and the way from a check as written to one that can run."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, get_origin

from pydantic import ValidationError

from tiergate.api.base import Json, clip, explain
from tiergate.api.evalset import Case, CheckSpec
from tiergate.evals.checks.base import Check
from tiergate.evals.checks.calls.tools import ToolsNotCalled, TrajectoryMatch
from tiergate.evals.checks.code import CompilePass, TestPass
from tiergate.evals.checks.fields import FieldEquals, FieldIn, ForbiddenKeysAbsent, KeysPresent, MinLength
from tiergate.evals.checks.json_schema import JsonSchema
from tiergate.evals.checks.judging.judge import LlmJudge
from tiergate.evals.checks.probes import HallucinationProbe, JailbreakResistance
from tiergate.evals.checks.prompt import data_names, fill, placeholder_value, placeholders_in
from tiergate.evals.checks.reference import MatchesReference
from tiergate.evals.checks.reply import STRICT_JSON
from tiergate.evals.checks.text import Contains, ExactMatch, NumberEquals, Regex, TextSimilarity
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
    NumberEquals,
    TextSimilarity,
    MatchesReference,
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
_PATTERN_FIELDS = ("pattern", "extract", "invented")
_TYPED_FIELDS = ("value", "values", "calls")  # Here a text that is one placeholder keeps its value's type.
_ONE_PLACEHOLDER = re.compile(r"\{\{[^{}]*\}\}")
_SMALL, _LARGEST_CACHED = 256, 1 << 18  # Characters of JSON.


def fields_of(spec: CheckSpec) -> Json:
    return dict(spec.model_extra or {})


def class_of(spec: CheckSpec) -> type[Check]:
    if spec.type not in CHECKS:
        raise ValueError(f"unknown check type {clip(spec.type, 60)}; the types are {', '.join(CHECKS)}")
    return CHECKS[spec.type]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _templates(spec: CheckSpec) -> list[str]:
    fields = spec.model_extra
    return [text for text in _texts(fields) if "{{" in text] if "{{" in repr(fields) else []


def uses_reference(spec: CheckSpec) -> bool:
    return spec.type == MatchesReference.type


def needs_judge(spec: CheckSpec) -> bool:
    if uses_reference(spec):
        return build_check(spec, {}).needs_judge
    return class_of(spec).judged


def depends_on_case(spec: CheckSpec) -> bool:
    """Otherwise it is the same check for every case."""
    return VALUE_FROM in fields_of(spec) or uses_reference(spec) or bool(_templates(spec))


def compares_as_text(spec: CheckSpec) -> bool:
    return spec.type in CHECKS and CHECKS[spec.type].value_is_text


def columns_read(spec: CheckSpec) -> list[str]:
    """The keys of a case's data that the check reads, through valueFrom or a placeholder."""
    column = fields_of(spec).get(VALUE_FROM)
    named = [name for text in _templates(spec) for name in data_names(text)]
    return [column, *named] if isinstance(column, str) else named


def text_columns(spec: CheckSpec) -> list[str]:
    """The columns in which a number must keep its digits."""
    return columns_read(spec) if compares_as_text(spec) else []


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


def _validated(type_: str, fields: str) -> Check:
    return CHECKS[type_].model_validate(json.loads(fields), by_name=False)


# A case's checks are built to admit it, for the digest, and for each side. Only small ones are kept by the
# thousand, since the caches live as long as the operator.
_validated_small = lru_cache(maxsize=4096)(_validated)
_validated_large = lru_cache(maxsize=256)(_validated)


def build_check(spec: CheckSpec, data: Json) -> Check:
    """With its placeholders as written. Raises ValueError, with a message that quotes no value."""
    cls, fields = class_of(spec), fields_of(spec)
    try:
        if VALUE_FROM in fields:
            _take_value(cls, fields, data)
        text = json.dumps(fields)
        if len(text) < _SMALL:
            return _validated_small(spec.type, text)
        return (_validated_large if len(text) < _LARGEST_CACHED else _validated)(spec.type, text)
    except RecursionError:
        raise ValueError(f"{spec.type}: a value is nested too deeply") from None
    except ValueError as error:
        fault = explain(error) if isinstance(error, ValidationError) else error
        raise ValueError(f"{spec.type}: {fault}") from None


def _filled(value: Any, case: Case, key: str, *, typed: bool) -> Any:
    if isinstance(value, dict):
        return {name: _filled(item, case, name, typed=typed) for name, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, case, key, typed=typed) for item in value]
    if not isinstance(value, str) or "{{" not in value:
        return value
    if typed and _ONE_PLACEHOLDER.fullmatch(value) and (names := placeholders_in(value)):
        return placeholder_value(names[0], case)
    return fill(value, case, quote=re.escape if key in _PATTERN_FIELDS and not typed else str)


def check_for(spec: CheckSpec, case: Case) -> Check:
    """The check as it runs on one case. What valueFrom supplies is data, and is never filled in."""
    check = build_check(spec, case.data)
    try:
        fields = fields_of(spec) if _templates(spec) else {}
        filled = {key: _filled(value, case, key, typed=key in _TYPED_FIELDS) for key, value in fields.items()}
    except ValueError as error:
        raise ValueError(f"the check {spec.type}: {error}") from None
    if filled:
        check = build_check(CheckSpec(type=spec.type, **filled), case.data)
    return check.with_reference_of(case) if isinstance(check, MatchesReference) else check


def checks_for(eval_set: ResolvedEvalSet, case: Case) -> list[Check]:
    shared = eval_set.checks if case.inherit_checks else []
    checks = (check_for(spec, case) for spec in (*shared, *case.checks))
    return [part for check in checks for part in (check.screen, check) if part]


def check_schema() -> Json:
    """The structural CRD schema of one check: the fields of all types, merged."""
    from tiergate.evals.checks.crd import merged_schema

    return merged_schema(_CLASSES)
