"""Expected texts in a manifest that kubectl would change on their way to the cluster."""

from collections.abc import Iterator

from tiergate.api.base import Json
from tiergate.api.evalset import CheckSpec, EvalSetSpec
from tiergate.api.problem import FieldPath
from tiergate.evals.checks.registry import compares_as_text, text_columns


def _altered(mapping: object) -> frozenset[str]:
    return getattr(mapping, "altered", frozenset())


def _in_checks(checks: list[CheckSpec], written: Json, path: FieldPath) -> Iterator[FieldPath]:
    for index, check in enumerate(checks):
        if compares_as_text(check) and "value" in _altered(written["checks"][index]):
            yield *path, "checks", index, "value"


def altered_expectations(spec: EvalSetSpec, written: Json) -> Iterator[FieldPath]:
    """`written` is the spec as the file has it."""
    yield from _in_checks(spec.checks, written, ("spec",))
    for index, case in enumerate(spec.cases):
        source, path = written["cases"][index], ("spec", "cases", index)
        yield from _in_checks(case.checks, source, path)
        checks = (*case.checks, *(spec.checks if case.inherit_checks else ()))
        for name in _altered(source.get("data")) & {name for c in checks for name in text_columns(c)}:
            yield *path, "data", name
