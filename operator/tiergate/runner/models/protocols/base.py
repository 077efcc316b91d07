from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from tiergate.api.base import Json
from tiergate.api.endpoint import Endpoint
from tiergate.api.evalset import Request
from tiergate.evals.checks.base import ToolCall


@dataclass(frozen=True)
class Turn:
    text: str
    calls: list[ToolCall]
    call_ids: list[Any]
    message: Json  # What goes back to the endpoint as this turn, in a tool loop.


class Malformed(Exception):
    """The body is not a reply of this protocol."""


class ChatProtocol(ABC):
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    @property
    @abstractmethod
    def url(self) -> str: ...

    @abstractmethod
    def headers(self, key: str | None) -> dict[str, str]:
        """With lower-case names."""

    @abstractmethod
    def body(self, request: Request, parameters: Json) -> Json:
        """All but the model and the conversation. A parameter that is None is dropped later."""

    @abstractmethod
    def opening(self, request: Request) -> list[Json]:
        """The messages that come before the conversation."""

    @abstractmethod
    def tokens(self, usage: Json) -> tuple[int, int]:
        """In and out; 0 where it is not reported."""

    @abstractmethod
    def read(self, reply: Json) -> Turn:
        """Raises Malformed or a Fault."""

    @abstractmethod
    def tool_results(self, turn: Turn, results: list[str]) -> list[Json]: ...


def count(usage: Json, *names: str) -> int:
    return sum(value for name in names if isinstance(value := usage.get(name), int) and value > 0)


def text_of(blocks: list[Any]) -> str:
    """Thinking blocks come first, so blocks are chosen by type."""
    texts = [block.get("text") for block in blocks if isinstance(block, dict) and block.get("type") == "text"]
    return "".join(text for text in texts if isinstance(text, str))
