"""Why something cannot go ahead, and where the fault is."""

from dataclasses import dataclass
from typing import Any, Self

from tiergate.api.reasons import Reason

FieldPath = tuple[str | int, ...]


@dataclass(frozen=True, kw_only=True)
class Place:
    """Where a fault is, as far as that is known. Its text is how a message names that place."""

    file: str | None = None  # A path, or a key of the ConfigMap.
    config_map: str | None = None
    line: int | None = None  # In the file.
    case: str | None = None  # Its id.
    field: FieldPath = ()  # From the top of the resource, such as ("spec", "checks", 0).

    def __str__(self) -> str:
        if self.file is None:
            return dotted(self.field) if self.case is None else f"case {self.case}"
        name = f"{self.config_map}/{self.file}" if self.config_map else self.file
        return f"{name} line {self.line}" if self.line else name


NOWHERE = Place()


def dotted(path: FieldPath) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")


class Problem(Exception):
    """A fault with a reason for programs and a message for people.

    The message reaches status and Events, so it never quotes a prompt or a reply.
    """

    def __init__(self, reason: Reason, message: str, place: Place = NOWHERE) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.place = place

    def detached(self) -> Self:
        """A copy to keep. It has no traceback, which would hold on to the files that were being read."""
        return type(self)(self.reason, self.message, self.place)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reason, self.message, self.place)
