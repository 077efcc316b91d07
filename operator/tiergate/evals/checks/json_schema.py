"""The json_schema check."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

from pydantic import Field, field_validator

from tiergate.api.base import Json
from tiergate.evals.checks.base import Check, CheckFailed, Reply
from tiergate.evals.checks.patterns import compile_pattern, search
from tiergate.evals.checks.values import FIELD, Path, document_of, select, subject

_ABOUT_LISTS = {"type", "items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"}


def _check_subschemas(resource: Any, resolver: Any) -> None:
    """Finds now what would otherwise fail a case, and be blamed on the model."""
    from referencing.exceptions import Unresolvable

    keywords = resource.contents if isinstance(resource.contents, dict) else {}
    if "pattern" in keywords:
        compile_pattern(keywords["pattern"])
    for pattern in keywords.get("patternProperties", ()):
        re.compile(pattern)
    for reference in [keywords[key] for key in ("$ref", "$dynamicRef") if key in keywords]:
        try:
            if not isinstance(resolver.lookup(reference).contents, dict | bool):
                raise Unresolvable(ref=reference)
        except Unresolvable:
            raise ValueError("a $ref names no part of this schema; remote references are refused") from None
    for child in resource.subresources():
        _check_subschemas(child, resolver.in_subresource(child))


@cache
def _amended(dialect: Any) -> Any:
    """The dialect's validator class, with `pattern` on RE2 and `multipleOf` in decimals."""
    from jsonschema import ValidationError, validators

    def linear_pattern(_: Any, pattern: str, instance: Any, __: Any) -> Iterator[ValidationError]:
        if isinstance(instance, str) and not search(pattern, instance):
            yield ValidationError(f"{instance!r} does not match {pattern!r}")

    def exact_multiple(validator: Any, step: float, instance: Any, _: Any) -> Iterator[ValidationError]:
        if validator.is_type(instance, "number") and Fraction(str(instance)) % Fraction(str(step)):
            yield ValidationError(f"{instance!r} is not a multiple of {step}")

    keywords = {"pattern": linear_pattern, "multipleOf": exact_multiple}
    amended = validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]
    stock_evolve = amended.evolve

    def evolve(self: Any, **changes: Any) -> Any:
        """At a subschema that has its own $schema, the library switches to that dialect's stock class."""
        made = stock_evolve(self, **changes)
        if type(made) is amended:
            return made
        settings = {each.alias: getattr(made, each.name) for each in made.__attrs_attrs__ if each.init}
        stock: Any = type(made)
        return _amended(stock)(**settings)

    amended.evolve = evolve
    return amended


def validator_for(schema: Json) -> Any:
    """Raises ValueError. The registry is empty, so nothing is ever fetched."""
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012

    try:
        dialect: Any = validators.validator_for(schema, default=Draft202012Validator)
        dialect.check_schema(schema, format_checker=None)
        root = DRAFT202012.detect(schema).create_resource(schema)
        _check_subschemas(root, Registry().resolver_with_root(root))
    except SchemaError as error:
        raise ValueError(f"not a valid JSON Schema at {error.json_path}") from None
    except (TypeError, AttributeError, OverflowError, re.error):
        raise ValueError("not a valid JSON Schema") from None
    return _amended(dialect)(schema, registry=Registry())


class JsonSchema(Check):
    """The reply, or one field, is valid under a JSON Schema."""

    type = "json_schema"

    field: Path | None = Field(None, description=FIELD)
    definition: Json = Field(alias="schema", description="A JSON Schema without remote references.")

    @field_validator("definition")
    @classmethod
    def _usable(cls, schema: Json) -> Json:
        if not schema:
            raise ValueError("an empty schema accepts everything")
        validator_for(schema)
        return schema

    @cached_property
    def validator(self) -> Any:
        return validator_for(self.definition)

    def _first_error(self, value: Any) -> Any:
        try:
            return next(self.validator.iter_errors(value), None)
        except Exception as fault:  # Such as a $ref that loops, or that leads to what is no schema.
            raise CheckFailed("the schema cannot be applied to the reply", str(fault)) from None

    def _ignores_lists(self) -> bool:
        """`required` and `properties` say nothing of other types, so without `type` any list would pass."""
        return not self.definition.keys() & _ABOUT_LISTS and not any(map(self._first_error, (None, 0, "")))

    def verify(self, reply: Reply) -> None:
        if not self.field and isinstance(reply.document, list) and self._ignores_lists():
            raise CheckFailed("the reply is a list, and the schema does not ask for one")
        for found in select(reply, self.field) if self.field else [document_of(reply)]:
            if error := self._first_error(found):
                raise CheckFailed(
                    f"{subject(self.field)} breaks the schema's {error.validator or 'false'} rule",
                    f"{error.json_path}: {error.message}",
                )
