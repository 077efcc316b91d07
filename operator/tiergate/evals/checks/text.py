"""Checks on the answer's text, or on the text of one field."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any, ClassVar

from pydantic import Field, field_validator

from tiergate.evals.checks.base import Check, CheckFailed, Reply, contrast
from tiergate.evals.checks.numerals import last_number, written
from tiergate.evals.checks.patterns import Pattern, finds, last_match
from tiergate.evals.checks.phrases import has_phrase, is_same_text, plain, states_phrase, token_f1, tokens
from tiergate.evals.checks.prompt import as_text
from tiergate.evals.checks.values import FIELD, Path, awaits_filling, select_text, subject

NEGATE = "Passes only if it is not found, in any turn."
_MOST_VALUES = 1000


class _TextCheck(Check):
    """Looks for something in a text, which `field` and then `extract` choose."""

    missed: ClassVar[str]  # What a reason says of a text in which it is not found,
    forbidden: ClassVar[str] = ""  # and of one in which it must not be.

    field: Path | None = Field(None, description=FIELD)
    extract: Pattern | None = Field(
        None,
        description="An RE2 expression. Its last match, or that match's first group, is what is checked.",
    )

    @property
    def forbids(self) -> bool:
        return False

    @abstractmethod
    def is_in(self, text: str) -> bool: ...

    @abstractmethod
    def detail(self, text: str) -> str: ...

    def _texts(self, reply: Reply) -> Iterator[list[str]]:
        """Each text to check, in its readings."""
        for text in select_text(reply, self.field):
            if not (found := last_match(self.extract, text) if self.extract else [text]):
                raise CheckFailed(
                    f"{subject(self.field)} has no match of extract", f"looked for {self.extract}"
                )
            yield found

    def verify(self, reply: Reply) -> None:
        texts = list(self._texts(reply))
        for turn in reply.earlier_turns if self.forbids else ():
            with suppress(CheckFailed):  # Only the answer must have the field, or a match.
                texts.extend(self._texts(turn))
        for forms in texts:
            if any(map(self.is_in, forms)) == self.forbids:
                fault = self.forbidden if self.forbids else self.missed
                raise CheckFailed(f"{subject(self.field)} {fault}", self.detail(forms[-1]))


class _TextValue(_TextCheck):
    """Compares with an expected text, or with any of several."""

    value_field = "value"
    value_is_text = True

    value: Any = Field(description="The expected text, or a list of which any will do.")

    @field_validator("value")
    @classmethod
    def _as_text(cls, value: Any) -> str | list[str]:
        if isinstance(value, str) and plain(value):
            return value
        items = value if isinstance(value, list) else [value]
        if not items or not all(
            isinstance(item, str | int | float) and plain(as_text(item)) for item in items
        ):
            raise ValueError("expected text that is not empty, or a list of such texts")
        if len(items) > _MOST_VALUES:
            raise ValueError(f"a list may have {_MOST_VALUES} texts")
        return list(map(as_text, items)) if isinstance(value, list) else as_text(value)

    @property
    def values(self) -> list[str]:
        if isinstance(self.value, list):
            return self.value
        # A CSV cell may hold a JSON list. Taken as one text, it would forbid nothing that it names.
        listed = Reply(self.value).document if self.forbids and self.value.startswith("[") else None
        return [self.value, *(text for text in map(as_text, listed or ()) if plain(text))]

    @property
    def scored_alike_since(self) -> int | None:
        return 3 if not self.forbids and any(map(str.isnumeric, "".join(self.values))) else None

    @property
    def wanted(self) -> str:
        return " or ".join(map(repr, self.values))


class ExactMatch(_TextValue):
    """The text is the expected one, in any letter case."""

    type = "exact_match"
    missed, forbidden = "is not the expected text", "is a forbidden text"

    negate: bool = Field(False, description=NEGATE)

    @property
    def forbids(self) -> bool:
        return self.negate

    def is_in(self, text: str) -> bool:
        return any(is_same_text(value, text, rendered=self.negate or not self.field) for value in self.values)

    def detail(self, text: str) -> str:
        return contrast("anything but " * self.negate + self.wanted, repr(text))


class Contains(_TextValue):
    """The text has, or lacks, a phrase."""

    type = "contains"
    missed, forbidden = "lacks the expected text", "contains forbidden text"

    negate: bool = Field(False, description=NEGATE)
    whole_word: bool = Field(False, description="The start of a longer word does not count either.")

    @property
    def forbids(self) -> bool:
        return self.negate

    @property
    def scored_alike_since(self) -> int | None:
        return super().scored_alike_since if self.negate or self.whole_word else 3

    def _found(self, text: str) -> Iterator[str]:
        finder = has_phrase if self.negate else states_phrase
        return (value for value in self.values if finder(value, text, whole_word=self.whole_word))

    def is_in(self, text: str) -> bool:
        return any(self._found(text))

    def detail(self, text: str) -> str:
        found = list(self._found(text))
        return f"looked for {repr(found[0]) if found else self.wanted}"


class Regex(_TextCheck):
    """The text matches, or does not match, a pattern."""

    type = "regex"
    value_field = "pattern"
    value_is_text = True
    missed, forbidden = "does not match the pattern", "matches a forbidden pattern"

    pattern: Pattern = Field(description="An RE2 expression, searched for anywhere in the text.")
    negate: bool = Field(False, description=NEGATE)

    @property
    def forbids(self) -> bool:
        return self.negate

    def is_in(self, text: str) -> bool:
        return finds(self.pattern, text, forbidden=self.negate)

    def detail(self, text: str) -> str:
        return f"looked for {self.pattern}"


class TextSimilarity(_TextValue):
    """The text shares enough of its words with the expected one."""

    type = "text_similarity"
    missed = "is too unlike the expected text"

    threshold: float = Field(0.8, gt=0, le=1, description="The lowest token F1 that passes. Default: 0.8.")

    @field_validator("value")
    @classmethod
    def _has_words(cls, value: str | list[str]) -> str | list[str]:
        if not all(map(tokens, value if isinstance(value, list) else [value])):
            raise ValueError("expected text with at least one word")
        return value

    def _score(self, text: str) -> float:
        return max(token_f1(value, text) for value in self.values)

    def is_in(self, text: str) -> bool:
        return self._score(text) >= self.threshold

    def detail(self, text: str) -> str:
        return (
            f"token F1 {self._score(text):.2f}, under {self.threshold:g}; {contrast(self.wanted, repr(text))}"
        )


class NumberEquals(_TextCheck):
    """The last number in the text is the last one in the expected value."""

    type = "number_equals"
    value_field = "value"
    missed = "does not end with the expected number"

    value: Any = Field(description="A number, or a text whose last number is expected.")
    tolerance: float = Field(0, ge=0, description="How far the numbers may differ. Default: 0.")

    @field_validator("value")
    @classmethod
    def _has_a_number(cls, value: Any) -> Any:
        if not isinstance(value, str | int | float) or not (
            awaits_filling(value) or any(map(str.isnumeric, as_text(value)))
        ):
            raise ValueError("expected a number, or a text that has one")
        return value

    def ensure_scorable(self) -> None:
        if last_number(as_text(self.value)) is None:
            raise ValueError("the value ends with what is no plain number, such as a time; use exact_match")

    @property
    def scored_alike_since(self) -> int:
        return 3

    def is_in(self, text: str) -> bool:
        got, expected = last_number(text), last_number(as_text(self.value))
        return (
            got is not None and expected is not None and abs(got - expected) <= Fraction(str(self.tolerance))
        )

    def detail(self, text: str) -> str:
        numbers = (last_number(as_text(self.value)), last_number(text))
        return contrast(*("no number" if number is None else written(number) for number in numbers))
