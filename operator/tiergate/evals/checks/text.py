"""Checks on the answer's text, or on the text of one field."""

from typing import Any

from pydantic import Field, field_validator

from tiergate.evals.checks.base import Check, CheckFailed, Reply
from tiergate.evals.checks.prompt import as_text
from tiergate.evals.checks.values import FIELD, Path, Pattern, fold, search, select_text, subject

NEGATE = "Passes only if it is not found."


class _TextValue(Check):
    value_field = "value"

    field: Path | None = Field(None, description=FIELD)
    value: Any = Field(description="The expected value.")

    @field_validator("value")
    @classmethod
    def _scalar_as_text(cls, value: Any) -> str:
        if not isinstance(value, str | int | float) or not fold(as_text(value)):
            raise ValueError("expected text that is not empty")
        return as_text(value)


class ExactMatch(_TextValue):
    """The text is the expected one, in any letter case."""

    type = "exact_match"

    def verify(self, reply: Reply) -> None:
        for text in select_text(reply, self.field):
            if fold(text) != fold(self.value):
                raise CheckFailed(
                    f"{subject(self.field)} is not the expected text",
                    f"expected {self.value!r}, got {text!r}",
                )


class Contains(_TextValue):
    """The text has, or lacks, a phrase."""

    type = "contains"

    negate: bool = Field(False, description=NEGATE)

    def verify(self, reply: Reply) -> None:
        for text in select_text(reply, self.field):
            if (fold(self.value) in fold(text)) == self.negate:
                fault = "contains forbidden text" if self.negate else "lacks the expected text"
                raise CheckFailed(f"{subject(self.field)} {fault}", f"looked for {self.value!r}")


class Regex(Check):
    """The text matches, or does not match, a pattern."""

    type = "regex"
    value_field = "pattern"

    field: Path | None = Field(None, description=FIELD)
    pattern: Pattern = Field(description="An RE2 expression, searched for anywhere in the text.")
    negate: bool = Field(False, description=NEGATE)

    def verify(self, reply: Reply) -> None:
        for text in select_text(reply, self.field):
            if search(self.pattern, text) == self.negate:
                fault = "matches a forbidden pattern" if self.negate else "does not match the pattern"
                raise CheckFailed(f"{subject(self.field)} {fault}", f"looked for {self.pattern}")
