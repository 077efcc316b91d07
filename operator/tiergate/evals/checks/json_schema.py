"""The json_schema check."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pydantic import Field, field_validator

from tiergate.api.base import Json
from tiergate.evals.checks.base import Check, CheckFailed, Reply
from tiergate.evals.checks.values import FIELD, Path, compile_pattern, object_of, search, select, subject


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


def validator_for(schema: Json) -> Any:
    """Raises ValueError. The registry is empty, so nothing is ever fetched."""
    from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012

    def linear_pattern(_: Any, pattern: str, instance: Any, __: Any) -> Iterator[ValidationError]:
        if isinstance(instance, str) and not search(pattern, instance):
            yield ValidationError(f"{instance!r} does not match {pattern!r}")

    try:
        dialect: Any = validators.validator_for(schema, default=Draft202012Validator)
        dialect.check_schema(schema, format_checker=None)
        root = DRAFT202012.detect(schema).create_resource(schema)
        _check_subschemas(root, Registry().resolver_with_root(root))
    except SchemaError as error:
        raise ValueError(f"not a valid JSON Schema at {error.json_path}") from None
    except (TypeError, AttributeError, OverflowError, re.error):
        raise ValueError("not a valid JSON Schema") from None
    # With $schema left in, a reference to the root would switch back to the stock validator.
    body = {key: value for key, value in schema.items() if key != "$schema"}
    extended = validators.extend(dialect, {"pattern": linear_pattern})  # type: ignore[no-untyped-call]
    return extended(body, registry=Registry())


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

    def verify(self, reply: Reply) -> None:
        for found in select(reply, self.field) if self.field else [object_of(reply)]:
            try:
                error = next(self.validator.iter_errors(found), None)
            except Exception as fault:  # Such as a $ref that loops, or that leads to what is no schema.
                raise CheckFailed("the schema cannot be applied to the reply", str(fault)) from None
            if error:
                raise CheckFailed(
                    f"{subject(self.field)} breaks the schema's {error.validator or 'false'} rule",
                    f"{error.json_path}: {error.message}",
                )
