"""One logged call to a model. What a bill needs is read at once, and what was said only on demand."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from tiergate.api.base import Json
from tiergate.api.problem import NOWHERE, Place
from tiergate.evals.model_names import without_vendor
from tiergate.intake.logs.values import name_in, names

FAILED = "failed calls"
BROKEN_OFF = "answers that were broken off"
CACHED = "answers from a cache"
NO_CONTENT = "calls whose messages were not logged"
TRUNCATED = "calls that the log has cut short"
REDACTED = "calls that the log has redacted"
AGENT_KINDS = ("alias", "key", "agent", "service")


class Tokens(NamedTuple):
    """What a call is billed for."""

    input: int  # With those that are cached.
    cached: int
    output: int  # With reasoning.


@dataclass(kw_only=True)
class Exchange:
    """What was said in a call."""

    request: Json  # The body that was sent, in any API's shape.
    response: Any  # The body that came back, its messages, or its text.
    finish_reasons: list[str] = field(default_factory=list)
    tool_names: list[str] = field(default_factory=list)  # Offered, with no schema in the log.
    logs_tools: bool = False  # Whether a request with no tools in the log had none.
    parses_answers: bool = False  # Whether the log holds an answer that is JSON as a value.
    cuts_unmarked: bool = False  # Whether its stores cut a text, and leave no mark.
    lists: Literal["choices", "parts", "either"] = "either"  # What several messages in a response are.


@dataclass(kw_only=True, slots=True)
class Call:
    """It holds nothing of other records, and can be pickled, so that it may wait on disk."""

    exchange: Callable[[], Exchange]  # Raises ValueError, with why the call cannot be a case.
    place: Place = NOWHERE
    id: str | None = None
    time: float | None = None  # In seconds since 1970.
    tokens: Tokens | None = None
    models: list[str] = field(default_factory=list)  # Its names, the most exact first.
    model_id: str | None = None  # LiteLLM's deployment.
    named: dict[str, str] = field(default_factory=dict)  # By AGENT_KINDS, in their order.
    other_names: Iterable[Any] = ()  # That --agent may match too, such as tags.
    session: str | None = None
    fault: str | None = None  # Why it is no case, where that is plain without reading it.

    @property
    def agents(self) -> list[str]:
        """The likeliest first."""
        return names(*self.named.values(), *self.other_names)

    @property
    def model(self) -> str:
        return without_vendor(self.models[0]) if self.models else ""


# A reader yields these. The function gives the record's calls, or raises ValueError with why it has none.
Entry = tuple[Place, Callable[[], list[Call]]]


def no_call(cause: str) -> list[Call]:
    raise ValueError(cause)


def agent_names(**by_kind: Any) -> dict[str, str]:
    return {kind: name for kind, value in by_kind.items() if value and (name := name_in(value))}
