"""How the readers of files report what is wrong."""

from collections.abc import Callable
from dataclasses import replace

from tiergate.api.base import clip
from tiergate.api.problem import NOWHERE, Place, Problem
from tiergate.api.reasons import Reason

OnFault = Callable[[Problem], None]  # If it returns, the reader passes over the fault and goes on.


def refuse(problem: Problem) -> None:
    raise problem from None


def invalid(message: str, place: Place = NOWHERE) -> Problem:
    return Problem(Reason.EVAL_SET_INVALID, clip(message), place)


def invalid_at(place: Place, fault: object) -> Problem:
    """The message starts with the place."""
    return invalid(f"{place}: {fault}", place)


class BadLine(ValueError):
    """A fault on one line, raised by a parser that does not know its file's name."""

    def __init__(self, line: int, fault: str) -> None:
        super().__init__(f"line {line}: {fault}")
        self.line = line
        self.fault = fault

    def in_file(self, file: Place) -> Problem:
        return invalid_at(replace(file, line=self.line), self.fault)
