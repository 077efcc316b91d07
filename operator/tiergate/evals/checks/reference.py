"""The matches_reference check: whether a reply agrees with what production answered."""

from typing import Any, Self

from pydantic import Field, PrivateAttr

from tiergate.api.evalset import Case
from tiergate.evals.checks.base import Check, CheckFailed, Reply, ToolCall, contrast
from tiergate.evals.checks.calls.tools import calls_text
from tiergate.evals.checks.calls.written_calls import writes_any_call
from tiergate.evals.checks.markdown import without_emphasis
from tiergate.evals.checks.phrases import is_same_text
from tiergate.evals.checks.reply import json_object
from tiergate.evals.checks.values import Path, document_of, json_text, matches_in, same, subject
from tiergate.evals.exchange.report import CheckOutcome


class _Differs(CheckFailed):
    """A usable reply that is not the reference. It may be no worse."""


def reference_of(case: Case) -> Reply:
    """Raises ValueError."""
    if case.reference is None:
        raise ValueError("the case has no reference")
    calls = []
    for call in case.reference.tool_calls or ():
        if (arguments := json_object(call.function.arguments.strip() or "{}")) is None:
            raise ValueError("the arguments of a call in the reference are not a JSON object")
        calls.append(ToolCall(call.function.name, arguments))
    reference = Reply(case.reference.text, [calls] if calls else [])
    if not calls and not reference.answer:
        raise ValueError("the reference is empty")
    return reference


def as_shown(reply: Reply) -> str:
    """What is compared of a reply, for people."""
    return "\n".join(filter(None, [reply.answer, calls_text(reply.calls) if reply.calls else ""]))


class MatchesReference(Check):
    """The reply agrees with the case's reference, in its tool calls, its JSON or its text."""

    type = "matches_reference"

    fields: list[Path] = Field(
        default_factory=list,
        max_length=32,
        description="The JSONPaths that must agree, in JSON or a tool's arguments. Default: all of it.",
    )
    threshold: float | None = Field(None, gt=0, le=1, description="Any value means orJudge.")
    or_judge: bool = Field(False, description="A reply that differs goes to the judge, in both orders.")
    _reference: Reply | None = PrivateAttr(None)

    @property
    def needs_judge(self) -> bool:
        return self.or_judge or self.threshold is not None

    @property
    def scored_alike_since(self) -> int:
        return 3  # Shared words, an untested judge and a varying baseline could each pass a wrong answer.

    @property
    def reference(self) -> Reply:
        if self._reference is None:
            raise CheckFailed("the case has no reference")
        return self._reference

    def against(self, reference: Reply) -> Self:
        bound = self.model_copy()
        bound._reference = reference
        return bound

    def with_reference_of(self, case: Case) -> Self:
        """Raises ValueError."""
        return self.against(reference_of(case))

    def compare(self, reply: Reply) -> tuple[CheckOutcome, bool]:
        """The outcome without a judge, and whether a judge could find the reply no worse after all."""
        try:
            self.verify(reply)
        except _Differs as difference:
            return self.outcome(False, difference.reason, difference.detail), True
        except (CheckFailed, RecursionError):
            return self.evaluate(reply), False
        return self.outcome(True), False

    def verify(self, reply: Reply) -> None:
        reference = self.reference
        if not reply.calls and writes_any_call(reply) and not writes_any_call(reference):
            raise CheckFailed("the reply has a tool call written as text, and the reference has none")
        if any(not isinstance(call.arguments, dict) for call in reply.calls):
            raise CheckFailed("the arguments of a tool call are not a JSON object")
        if reference.calls or reply.calls:
            if not self._same_calls(reference.calls, reply.calls):
                detail = contrast(calls_text(reference.calls), calls_text(reply.calls))
                raise _Differs("the tool calls differ from the reference's", detail)
        elif reference.document is not None:
            if difference := self._difference(reference.document, document_of(reply)):
                raise difference
        elif not (
            is_same_text(reference.answer, reply.answer)
            or is_same_text(without_emphasis(reference.answer), reply.answer)
        ):
            detail = contrast(repr(reference.answer), repr(reply.answer))
            raise _Differs("the text differs from the reference's", detail)

    def _same_calls(self, expected: list[ToolCall], made: list[ToolCall]) -> bool:
        """In any order, since the calls of one turn are parallel."""
        left = list(made)
        for call in expected:
            twins = (
                at
                for at, each in enumerate(left)
                if each.name == call.name and not self._difference(call.arguments, each.arguments)
            )
            if (at := next(twins, None)) is None:
                return False
            del left[at]
        return not left

    def _difference(self, expected: Any, found: Any) -> _Differs | None:
        wanted = {path: matches_in(expected, path) for path in self.fields}
        # Where the reference has none of the fields, comparing them alone would pass almost anything.
        if not any(wanted.values()):
            if same(expected, found):
                return None
            detail = contrast(json_text(expected), json_text(found))
            return _Differs("the JSON differs from the reference's", detail)
        for path, values in wanted.items():
            if not same(values, got := matches_in(found, path)):
                detail = contrast(*(", ".join(map(json_text, each)) or "nothing" for each in (values, got)))
                return _Differs(f"{subject(path)} differs from the reference's", detail)
        return None
