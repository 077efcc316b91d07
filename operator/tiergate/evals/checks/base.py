"""What every check type shares."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from typing import ClassVar, NamedTuple

from tiergate.api.base import Model, clip
from tiergate.api.evalset import Case, ChatMessage, Request
from tiergate.evals.checks.reply import Reply, ToolCall
from tiergate.evals.excerpts import abridge
from tiergate.evals.exchange.report import CheckOutcome

__all__ = ["Check", "CheckFailed", "JudgeError", "Question", "Reply", "ToolCall", "contrast"]

_QUOTE_LENGTH = 450  # Two of them fit a detail.


class CheckFailed(Exception):
    """A check did not pass. The reason reaches status, so only the detail may quote a reply or a case."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail


class JudgeError(Exception):
    """The judge's answer is unusable. The message quotes none of it."""


class Question(NamedTuple):
    """What the judge is asked, and how its answer becomes an outcome. `read` raises JudgeError."""

    messages: list[ChatMessage]
    read: Callable[[str], CheckOutcome]


def contrast(expected: str, got: str) -> str:
    """A detail in which neither side crowds the other out."""
    length = (
        _QUOTE_LENGTH if (expected + got).isascii() else _QUOTE_LENGTH // 3
    )  # A detail's limit is in bytes.
    return f"expected {abridge(expected, length)}, got {abridge(got, length)}"


@cache
def _plain_pass(type_: str) -> CheckOutcome:
    """Shared by every case, so that a run keeps no object for each check that passed."""
    return CheckOutcome(type=type_, passed=True)


class Check(Model):
    """One test of a reply. A subclass has the fields of its type, as an EvalSet writes them."""

    type: ClassVar[str]
    value_field: ClassVar[str | None] = None  # The field that valueFrom fills.
    judged: ClassVar[bool] = False  # Every check of the type may ask a judge.
    value_is_text: ClassVar[bool] = False  # Then 3.10 and 3.1 are different values.

    @abstractmethod
    def verify(self, reply: Reply) -> None:
        """Raises CheckFailed."""

    def ensure_scorable(self) -> None:
        """Raises ValueError. It is no validator, since stored evidence with such a check must still open."""

    @property
    def scored_alike_since(self) -> int | None:
        """The SCORING_RULES before which it could pass a wrong answer. An older pass is asked for again."""
        return None

    def evaluate(self, reply: Reply) -> CheckOutcome:
        try:
            self.verify(reply)
        except CheckFailed as failure:
            return self.outcome(False, failure.reason, failure.detail)
        except RecursionError:
            return self.outcome(False, "the reply is nested too deeply to check")
        return self.outcome(True)

    def outcome(self, passed: bool, reason: str = "", detail: str = "") -> CheckOutcome:
        if passed and not reason and not detail:
            return _plain_pass(self.type)
        return CheckOutcome(type=self.type, passed=passed, reason=clip(reason, 200), detail=clip(detail))

    @property
    def tools_named(self) -> list[str] | None:
        """The tools that the request must offer. None for a check that ignores tool calls."""
        return None

    @property
    def makes_case_critical(self) -> bool:
        return False

    @property
    def needs_judge(self) -> bool:
        """Then `questions` decides, in place of `evaluate`."""
        return self.judged

    @property
    def screen(self) -> "Check | None":
        """The part of a judged check that can fail a reply with no judge. It runs first, as its own check."""
        return None

    def questions(self, request: Request, case: Case, reply: Reply) -> list[Question]:
        """The check passes if the judge's answer to each of these does."""
        raise JudgeError(f"{self.type} has no question for a judge")
