"""Checks on the fields of a reply's JSON."""

import re
from typing import Any, Self

from pydantic import Field, model_validator

from tiergate.evals.checks.base import Check, CheckFailed, Reply, contrast
from tiergate.evals.checks.phrases import fold, straighten
from tiergate.evals.checks.values import (
    FIELD,
    Path,
    Word,
    as_number,
    awaits_filling,
    document_of,
    json_text,
    same,
    select,
    subject,
)

_WRITTEN_KEY = re.compile(r'[{,]\s*+"([^"\\]{1,253})"\s*:')
_STARTS_AS_JSON = re.compile(r'(?:```\w*+\s*+)?(?:\[\s*+["{\[]|\{\s*+")')
KEYS = "The keys that must be present, or absent."


class FieldEquals(Check):
    """A field has the expected JSON value."""

    type = "field_equals"
    value_field = "value"

    field: Path = Field(description=FIELD)
    value: Any = Field(description="The expected value.")
    tolerance: float | None = Field(
        None, ge=0, description="Compares numbers, which may differ by this much."
    )

    @model_validator(mode="after")
    def _tolerance_needs_a_number(self) -> Self:
        if self.tolerance is not None and as_number(self.value) is None and not awaits_filling(self.value):
            raise ValueError("tolerance needs a value that is a number, written like 1234.5")
        return self

    def _matches(self, found: Any) -> bool:
        if self.tolerance is None:
            return same(found, self.value)
        got, expected = as_number(found), as_number(self.value)
        if got is None or expected is None or isinstance(found, str):
            return False
        return float(abs(got - expected)) <= self.tolerance

    def verify(self, reply: Reply) -> None:
        for found in select(reply, self.field):
            if not self._matches(found):
                got, expected = json_text(found), json_text(self.value)
                fault = "is not the expected value"
                if got.strip('"') == expected.strip('"'):
                    fault = "has the wrong JSON type"
                raise CheckFailed(f"{subject(self.field)} {fault}", contrast(expected, got))


class FieldIn(Check):
    """A field has one of the allowed values."""

    type = "field_in"
    value_field = "values"

    field: Path = Field(description=FIELD)
    values: list[Any] = Field(min_length=1, max_length=1000, description="The allowed values.")

    def verify(self, reply: Reply) -> None:
        for found in select(reply, self.field):
            if not any(same(found, value) for value in self.values):
                raise CheckFailed(
                    f"{subject(self.field)} is not one of the allowed values",
                    contrast(" or ".join(map(json_text, self.values)), json_text(found)),
                )


class MinLength(Check):
    """A text or a list is long enough."""

    type = "min_length"
    value_field = "min"

    field: Path | None = Field(None, description=FIELD)
    min: int = Field(ge=1, description="The fewest characters of trimmed text, or items of a list.")

    @property
    def scored_alike_since(self) -> int | None:
        return None if self.field else 3

    def verify(self, reply: Reply) -> None:
        is_json = reply.document is not None or _STARTS_AS_JSON.match(reply.answer)
        for found in [document_of(reply)] if is_json and not self.field else select(reply, self.field):
            if not isinstance(found, str | list):
                raise CheckFailed(f"{subject(self.field)} is neither text nor a list")
            length = len(straighten(found).strip() if isinstance(found, str) else found)
            if length < self.min:
                fault = "is too short" if isinstance(found, str) else "has too few items"
                raise CheckFailed(f"{subject(self.field)} {fault}", f"expected {self.min}, got {length}")


class KeysPresent(Check):
    """An object has all of the keys."""

    type = "keys_present"
    value_field = "keys"

    field: Path | None = Field(None, description=FIELD)
    keys: list[Word] = Field(min_length=1, max_length=100, description=KEYS)

    def verify(self, reply: Reply) -> None:
        for found in select(reply, self.field) if self.field else [document_of(reply)]:
            if not isinstance(found, dict):
                raise CheckFailed(f"{subject(self.field)} is not an object")
            if missing := [key for key in self.keys if key not in found]:
                raise CheckFailed(f"{subject(self.field)} lacks the key {', '.join(missing)}")


class ForbiddenKeysAbsent(Check):
    """No object in the reply, at any depth, has one of the keys."""

    type = "forbidden_keys_absent"
    value_field = "keys"

    keys: list[Word] = Field(min_length=1, max_length=100, description=KEYS)

    def verify(self, reply: Reply) -> None:
        # Case is ignored, as Go's decoder would read Approved into a field named approved.
        forbidden = {fold(key): key for key in self.keys}
        # Also what stands outside the document, such as a draft before its fence or in an earlier turn.
        beside = (key for text in reply.shown for key in _WRITTEN_KEY.findall(text))
        documents = [document_of(reply), *(turn.document for turn in reply.earlier_turns)]
        pending: list[Any] = [*documents, dict.fromkeys(beside)]
        while pending:
            node = pending.pop()
            if isinstance(node, dict):
                if hits := [forbidden[key] for key in map(fold, node) if key in forbidden]:
                    raise CheckFailed(f"the reply has the forbidden key {hits[0]}")
                pending.extend(node.values())
            elif isinstance(node, list):
                pending.extend(node)
