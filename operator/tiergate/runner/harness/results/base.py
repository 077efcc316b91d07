"""What the readers of a harness's results share."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple, TypeVar, cast, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from tiergate.api.base import Json, clip, explain
from tiergate.evals.exchange.report import Lapse

Result = Literal["Pass", "Fail", "Error"]

_LAPSE_MARK = re.compile(rf"\(lapse: ({'|'.join(get_args(Lapse))})\)")


class Unreadable(Exception):
    """The results cannot be used. The message reaches status, so it quotes no prompt or reply."""


class Unfinished(Unreadable):
    """The harness gave up part of the way, which another run may not."""


class ForeignModel(BaseModel):
    """A part of another tool's file. Its other fields are ignored, and "false" is not a boolean."""

    model_config = ConfigDict(strict=True, defer_build=True)


class Sample(NamedTuple):
    """One row of a harness's results."""

    id: str
    result: Result
    reason: str = ""  # As CheckOutcome.reason.
    said: str = ""
    critical: bool = False
    repeat: object = None  # Tells apart the rows of one sample, all of which must pass.


def lapse_mark(lapse: Lapse) -> str:
    """The proxy puts it into an error that is the model's own lapse, and harnesses quote errors."""
    return f"(lapse: {lapse})"


def lapse_in(said: str) -> Lapse | None:
    return cast(Lapse, found[1]) if (found := _LAPSE_MARK.search(said)) else None


R = TypeVar("R", bound=BaseModel)


def parse(model: type[R], content: bytes, place: str = "") -> R:
    try:
        return model.model_validate_json(content)
    except ValidationError as error:
        raise Unreadable(place + clip(explain(error), 200)) from None


def parse_lines(model: type[R], content: bytes) -> Iterator[R]:
    for number, line in enumerate(content.splitlines(), 1):
        if line.strip():
            yield parse(model, line, f"line {number}: ")


def is_critical(fields: Json | None) -> bool:
    """A CSV cell holds the word."""
    return str((fields or {}).get("critical")).lower() in ("true", "1")


def scored(scores: Iterable[tuple[str, Any]]) -> tuple[Result, str]:
    """Every score must be 1. A rule counts passes, so a score that is neither 0 nor 1 decides nothing."""
    scores = list(scores)
    if not scores or any(value is None or value != value for _, value in scores):  # A grader's NaN.
        return "Error", "the sample has no score"
    for name, value in scores:
        if value not in (0, 1):
            raise Unreadable(
                f"the score {clip(name, 60)} is neither 0 nor 1; choose another with harness.metric"
            )
    failed = [name for name, value in scores if value == 0]
    return ("Fail", f"{clip(failed[0], 60)} did not pass") if failed else ("Pass", "")
