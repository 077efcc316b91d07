"""What an EvalSet may hold. The operator reads files that any team wrote, so all of it is bounded."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from tiergate.api.base import Json
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason

MAX_CASES = 10_000
MAX_BYTES = 64 << 20
MAX_VALUES = 2_000_000  # A tiny value takes 20 times its bytes in memory.
MAX_DEPTH = 64
TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep"


class Row(NamedTuple):
    """One case as its file has it, by column."""

    line: int
    cells: Json
    blank: tuple[str, ...] = ()  # The CSV columns that are empty in this row.


@dataclass
class ReadBudget:
    """What is left for all files of one EvalSet."""

    cases: int = MAX_CASES
    size: int = MAX_BYTES
    values: int = MAX_VALUES

    def __post_init__(self) -> None:
        self._mib = self.size >> 20

    def spend(self, *, cases: int = 0, size: int = 0, values: int = 0) -> None:
        self.cases -= cases
        self.size -= size
        self.values -= values
        if self.cases < 0:
            limit = f"{MAX_CASES:,} cases"
        elif self.size < 0:
            limit = f"{self._mib} MiB of unpacked files"
        elif self.values < 0:
            limit = f"{MAX_VALUES:,} values"
        else:
            return
        raise Problem(Reason.CASES_TOO_LARGE, f"the EvalSet is over the limit of {limit}")


def plain_json(value: Any, depth: int = 0, *, sort: bool = True) -> Any:
    """The value as the API server would hand it back: sorted keys, and 1 for 1.0. Raises ValueError."""
    if depth > MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    if isinstance(value, str):
        try:
            value.isascii() or value.encode()
        except UnicodeEncodeError:
            raise ValueError("a text has half of a surrogate pair, which is no character") from None
    elif isinstance(value, dict):
        try:
            plain_json("".join(value))
        except TypeError:
            raise ValueError("a key is not text; put it in quotes") from None
        return {
            key: plain_json(value[key], depth + 1, sort=sort) for key in (sorted(value) if sort else value)
        }
    elif isinstance(value, list):
        return [plain_json(item, depth + 1, sort=sort) for item in value]
    elif isinstance(value, int | float):
        if not -1e308 < value < 1e308:
            raise ValueError("a number is too large, or not a number")
        if isinstance(value, float):
            return int(value) if value.is_integer() else float(value)
    elif value is not None:
        raise ValueError(f"a value of type {type(value).__name__} is not JSON; put it in quotes")
    return value
