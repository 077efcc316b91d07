"""The json_schema check."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, cached_property, partial
from typing import Any

from pydantic import Field, field_validator

from tiergate.api.base import Json, clip
from tiergate.evals.checks.base import Check, CheckFailed, Reply
from tiergate.evals.checks.patterns import compile_pattern, search
from tiergate.evals.checks.values import FIELD, Path, document_of, select, subject

_ABOUT_LISTS = {"type", "items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"}
# Rules in some drafts, which the others pass over in silence.
_OF_SOME_DRAFTS = {
    *("dependencies", "dependentRequired", "dependentSchemas", "prefixItems", "unevaluatedProperties"),
    *("unevaluatedItems", "const", "contains", "if", "propertyNames"),
}
# OpenAPI's hints for code generators, which say nothing that makes an answer wrong.
_FORMAT_HINTS = ("int32", "int64", "float", "double", "binary", "password")
# Listed, since the library would otherwise check whatever the installed packages happen to allow.
_LIBRARY_FORMATS = ("date", "date-time", "time", "ipv4", "ipv6", "uuid", "uri", "uri-reference")
_LABEL = r"(?!-)[A-Za-z0-9-]{1,63}+(?<!-)"
_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]++"
_FORMAT_PATTERNS = {
    "hostname": rf"(?=.{{1,253}}$){_LABEL}(?:\.{_LABEL})*+",
    "email": rf"{_ATOM}(?:\.{_ATOM})*+@{_LABEL}(?:\.{_LABEL})*+",  # The library asks only for an @.
    "duration": r"(?a)P(?:\d++W|(?=.)(?:\d++Y)?(?:\d++M)?(?:\d++D)?"
    r"(?:T(?=.)(?:\d++H)?(?:\d++M)?(?:\d++S)?)?)",
}


def _fits(pattern: str, value: object) -> bool:
    return not isinstance(value, str) or re.fullmatch(pattern, value) is not None


@cache
def _format_checker() -> Any:
    """The same for every draft."""
    from jsonschema import Draft202012Validator, FormatChecker

    checker = FormatChecker(())
    for name in _LIBRARY_FORMATS:
        conforms, raises = Draft202012Validator.FORMAT_CHECKER.checkers[name]
        checker.checks(name, raises)(conforms)
    for name, pattern in _FORMAT_PATTERNS.items():
        checker.checks(name)(partial(_fits, pattern))
    return checker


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


def _subschemas(schema: Json) -> Iterator[tuple[Json, Any]]:
    """Each with the validator class of its draft."""
    from jsonschema import Draft202012Validator, validators
    from referencing.jsonschema import DRAFT202012

    pending: list[Any] = [(DRAFT202012.detect(schema).create_resource(schema), Draft202012Validator)]
    while pending:
        resource, outer = pending.pop()
        if isinstance(resource.contents, dict):
            dialect = validators.validator_for(resource.contents, default=outer)
            yield resource.contents, dialect
            pending += [(child, dialect) for child in resource.subresources()]


def _unchecked_rules(schema: Json) -> Iterator[str]:
    for keywords, dialect in _subschemas(schema):
        spelt = {name.lower(): name for name in dialect.VALIDATORS}
        for name in sorted(keywords.keys() - dialect.VALIDATORS.keys()):
            if name in _OF_SOME_DRAFTS:
                yield f"{name} is no rule in this schema's draft; name its draft in $schema"
            elif meant := spelt.get(name.lower().replace("_", "").replace("-", "")):
                yield f"{name} is no rule; write {meant}"
        if "format" in keywords and keywords["format"] not in (*_format_checker().checkers, *_FORMAT_HINTS):
            known = ", ".join(sorted(_format_checker().checkers))
            name = clip(str(keywords["format"]), 40)
            yield f"the format {name} cannot be checked; use pattern, or one of {known}"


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
    return _amended(dialect)(schema, registry=Registry(), format_checker=_format_checker())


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

    @cached_property
    def _unchecked_rule(self) -> str | None:
        return next(_unchecked_rules(self.definition), None)

    def ensure_scorable(self) -> None:
        if self._unchecked_rule:
            raise ValueError(self._unchecked_rule)

    @cached_property
    def _has_formats(self) -> bool:
        return any(
            keywords.get("format") in _format_checker().checkers
            for keywords, _ in _subschemas(self.definition)
        )

    @property
    def scored_alike_since(self) -> int | None:
        return 3 if self._has_formats else None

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
