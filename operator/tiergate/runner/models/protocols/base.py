"""What each chat API must supply, and the parts of a reply that they all have."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic_core import PydanticSerializationError, to_json

from tiergate.api.base import Json
from tiergate.api.parts.endpoint import Endpoint
from tiergate.evals.checks.base import ToolCall
from tiergate.evals.checks.prompt import Prompt, as_text
from tiergate.evals.checks.reply import json_object
from tiergate.runner.faults import lapsed

UNNAMED_FILE = "file.pdf"  # OpenAI takes no file without a name.
_NO_ARGUMENTS = ("", "null", "[]", '""', '"{}"', "{}{}")


@dataclass(frozen=True)
class Turn:
    """One reply of a model."""

    text: str
    calls: list[ToolCall]
    call_ids: list[Any]
    echo: list[Json]  # What goes back to the endpoint as this turn, in a tool loop.
    asides: Sequence[str] = ()  # Text that the user sees before the answer.


class Malformed(Exception):
    """The body is not a reply of this protocol."""


class ChatProtocol(ABC):
    """Writes the requests and reads the replies of one API."""

    path: ClassVar[str]  # After the base URL.
    conversation_field: ClassVar[str] = "messages"
    defaults: ClassVar[Json] = {}  # Parameters that a request, a tier and the endpoint may each override.

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    @property
    def url(self) -> str:
        return self.endpoint.base_url + self.path

    def headers(self, key: str | None) -> dict[str, str]:
        """With lower-case names."""
        return {"authorization": f"Bearer {key}"} if key else {}

    @abstractmethod
    def limit(self, tokens: int | None, parameters: Json) -> Json:
        """The parameters, with a limit on the reply unless they have their own."""

    @abstractmethod
    def body(self, prompt: Prompt, parameters: Json) -> Json:
        """All but the model. A parameter that is None is dropped later."""

    @abstractmethod
    def tokens(self, usage: Json) -> tuple[int, int]:
        """In and out; 0 where it is not reported."""

    @abstractmethod
    def read(self, reply: Json) -> Turn:
        """Raises Malformed or a RequestError."""

    @abstractmethod
    def tool_results(self, turn: Turn, results: list[str]) -> list[Json]: ...


def count(usage: Json, *names: str) -> int:
    return sum(value for name in names if isinstance(value := usage.get(name), int) and value > 0)


def cached_tokens(usage: Json) -> int:
    """The input tokens that came from the provider's cache. A gateway may give them under several names."""
    details = (usage.get(name) for name in ("prompt_tokens_details", "input_tokens_details"))
    nested = (count(each, "cached_tokens") for each in details if isinstance(each, dict))
    return max(count(usage, "cache_read_input_tokens"), count(usage, "prompt_cache_hit_tokens"), *nested)


def of_type(blocks: Any, *types: str) -> list[Json]:
    blocks = blocks if isinstance(blocks, list) else []
    return [block for block in blocks if isinstance(block, dict) and block.get("type") in types]


def text_of(blocks: Any) -> str:
    """Thoughts are blocks too, so these are chosen by type."""
    texts = (block.get("text") for block in of_type(blocks, "text", "output_text"))
    return "".join(text for text in texts if isinstance(text, str))


def refusal_in(blocks: Any) -> str:
    return "".join(str(block.get("refusal") or " ") for block in of_type(blocks, "refusal"))


def tool_call(name: Any, arguments: Any) -> ToolCall:
    """Raises UnusableReply for a call that no agent could carry out, and many servers would not take back."""
    if not isinstance(name, str):
        raise Malformed
    if arguments in (None, []) or (isinstance(arguments, str) and arguments.strip() in _NO_ARGUMENTS):
        arguments = {}
    parsed = json_object(arguments) if isinstance(arguments, str) else arguments
    if not name or not isinstance(parsed, dict) or not is_unicode(parsed):
        raise lapsed("Malformed", f"{name}({as_text(arguments)})")
    return ToolCall(name, parsed)


def arguments_to_echo(written: Any, call: ToolCall) -> str:
    """As the model wrote them, where that is a JSON object in text."""
    return written if call.arguments and isinstance(written, str) else to_json(call.arguments).decode()


def is_unicode(value: Any) -> bool:
    """False if some text in it has half of a surrogate pair."""
    try:
        to_json(value)
    except PydanticSerializationError:
        return False
    return True
