"""The matches_reference check: whether a reply agrees with what production answered."""

from functools import partial
from typing import Any, Self

from pydantic import Field, PrivateAttr

from tiergate.api.evalset import Case, Request
from tiergate.evals.checks.base import Check, CheckFailed, Question, Reply, ToolCall, contrast
from tiergate.evals.checks.calls.tools import calls_text
from tiergate.evals.checks.calls.written_calls import writes_any_call
from tiergate.evals.checks.judging.judge import comparison, read_comparison
from tiergate.evals.checks.markdown import without_emphasis
from tiergate.evals.checks.phrases import is_same_text, token_f1
from tiergate.evals.checks.reply import json_object
from tiergate.evals.checks.values import Path, document_of, json_text, matches_in, same, subject
from tiergate.evals.exchange.report import CheckOutcome


def _reference_of(case: Case) -> Reply:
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


def _same_calls(expected: list[ToolCall], made: list[ToolCall]) -> bool:
    """In any order, since the calls of one turn are parallel."""
    left = list(made)
    for call in expected:
        twins = (
            at
            for at, each in enumerate(left)
            if each.name == call.name and same(each.arguments, call.arguments)
        )
        if (at := next(twins, None)) is None:
            return False
        del left[at]
    return not left


class MatchesReference(Check):
    """The reply agrees with the case's reference, in its tool calls, its JSON or its text."""

    type = "matches_reference"

    fields: list[Path] = Field(
        default_factory=list,
        max_length=32,
        description="For a reference that is JSON: the JSONPaths that must agree. Default: all of it.",
    )
    threshold: float | None = Field(
        None,
        gt=0,
        le=1,
        description="For a text: the lowest token F1 that agrees. Default: it must be the same.",
    )
    or_judge: bool = Field(
        False, description="A reply that differs passes if the judge finds it no worse, in both orders."
    )
    _reference: Reply | None = PrivateAttr(None)

    @property
    def needs_judge(self) -> bool:
        return self.or_judge

    def with_reference_of(self, case: Case) -> Self:
        """Raises ValueError."""
        bound = self.model_copy()
        bound._reference = _reference_of(case)
        return bound

    def verify(self, reply: Reply) -> None:
        reference = self._reference
        if reference is None:
            raise CheckFailed("the case has no reference")
        if reference.calls or reply.calls:
            if not _same_calls(reference.calls, reply.calls):
                detail = contrast(calls_text(reference.calls), calls_text(reply.calls))
                raise CheckFailed("the tool calls differ from the reference's", detail)
        elif writes_any_call(reply) and not writes_any_call(reference):
            raise CheckFailed("the reply has a tool call written as text, and the reference has none")
        elif reference.document is not None:
            self._compare_json(reference.document, document_of(reply))
        elif not is_same_text(reference.answer, reply.answer):
            self._compare_text(reference.answer, reply.answer)

    def _compare_json(self, expected: Any, found: Any) -> None:
        wanted = {path: matches_in(expected, path) for path in self.fields}
        # Where the reference has none of the fields, comparing them alone would pass almost anything.
        if not any(wanted.values()):
            if not same(expected, found):
                detail = contrast(json_text(expected), json_text(found))
                raise CheckFailed("the JSON differs from the reference's", detail)
            return
        for path, values in wanted.items():
            if not same(values, got := matches_in(found, path)):
                detail = contrast(*(", ".join(map(json_text, each)) or "nothing" for each in (values, got)))
                raise CheckFailed(f"{subject(path)} differs from the reference's", detail)

    def _compare_text(self, expected: str, text: str) -> None:
        if is_same_text(without_emphasis(expected), text):
            return
        detail = contrast(repr(expected), repr(text))
        if self.threshold is None:
            raise CheckFailed("the text differs from the reference's", detail)
        if (score := token_f1(expected, text)) < self.threshold:
            raise CheckFailed("the text is too unlike the reference's", f"token F1 {score:.2f}; {detail}")

    def questions(self, request: Request, case: Case, reply: Reply) -> list[Question]:
        if self._reference is None:
            raise ValueError("the case has no reference")
        if self.evaluate(reply).passed:
            return []
        # Judges tend to prefer one position, so the reply must hold its own in each.
        return [
            Question(comparison(request, case, reply, self._reference), partial(self._read, "B")),
            Question(comparison(request, case, self._reference, reply), partial(self._read, "A")),
        ]

    def _read(self, reference_is: str, judge_text: str) -> CheckOutcome:
        better, why = read_comparison(judge_text)
        detail = f"with the reference as {reference_is}, the judge said: {why}"
        if better == reference_is:
            return self.outcome(
                False, "the reply differs from the reference, and the judge finds it worse", detail
            )
        return self.outcome(True, detail=detail)
