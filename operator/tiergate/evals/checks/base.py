"""What every check type shares."""

from abc import abstractmethod
from typing import ClassVar

from tiergate.api.base import Model, clip
from tiergate.api.evalset import Case, ChatMessage
from tiergate.evals.checks.reply import Reply, ToolCall
from tiergate.evals.exchange.report import CheckOutcome

__all__ = ["Check", "CheckFailed", "JudgeError", "JudgedCheck", "Reply", "ToolCall"]


class CheckFailed(Exception):
    """A check did not pass. The reason reaches status, so only the detail may quote a reply or a case."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail


class JudgeError(Exception):
    """The judge's answer is unusable. The message quotes none of it."""


class Check(Model):
    """One test of a reply. A subclass has the fields of its type, as an EvalSet writes them."""

    type: ClassVar[str]
    value_field: ClassVar[str | None] = None  # The field that valueFrom fills.

    @abstractmethod
    def verify(self, reply: Reply) -> None:
        """Raises CheckFailed."""

    def evaluate(self, reply: Reply) -> CheckOutcome:
        try:
            self.verify(reply)
        except CheckFailed as failure:
            return self.outcome(False, failure.reason, failure.detail)
        except RecursionError:
            return self.outcome(False, "the reply is nested too deeply to check")
        return self.outcome(True)

    def outcome(self, passed: bool, reason: str = "", detail: str = "") -> CheckOutcome:
        return CheckOutcome(type=self.type, passed=passed, reason=clip(reason, 200), detail=clip(detail))

    @property
    def tools_named(self) -> list[str] | None:
        """The tools that the request must offer. None for a check that ignores tool calls."""
        return None

    @property
    def makes_case_critical(self) -> bool:
        return False


class JudgedCheck(Check):
    """A model decides: the runner sends prompt() to the judge, and hands its answer to read()."""

    @abstractmethod
    def prompt(self, case: Case, reply: Reply) -> list[ChatMessage]: ...

    @abstractmethod
    def read(self, judge_text: str) -> CheckOutcome:
        """Raises JudgeError."""

    def verify(self, reply: Reply) -> None:
        raise JudgeError("no judge was asked")
