"""One logged call to a model. What a bill needs is read at once, and what was said only on demand."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from tiergate.api.base import Json
from tiergate.api.problem import NOWHERE, Place
from tiergate.intake.logs.values import name_in, names

FAILED = "failed calls"
CACHED = "answers from a cache"
NO_CONTENT = "calls whose messages were not logged"
TRUNCATED = "calls that the log has cut short"
REDACTED = "calls that the log has redacted"
AGENT_KINDS = ("alias", "key", "agent", "service")

_PROVIDER = re.compile(r"^.*/|^((us|eu|apac|jp|au|global|us-gov)\.)?(anthropic|amazon|meta|mistral|openai)\.")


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
        return model_key(self.models[0]) if self.models else ""


# A reader yields these. The function gives the record's calls, or raises ValueError with why it has none.
Entry = tuple[Place, Callable[[], list[Call]]]


def no_call(cause: str) -> list[Call]:
    raise ValueError(cause)


def agent_names(**by_kind: Any) -> dict[str, str]:
    return {kind: name for kind, value in by_kind.items() if value and (name := name_in(value))}


@lru_cache(maxsize=1024)
def model_key(name: str) -> str:
    """A log names one model with its provider on some calls, and without on others."""
    return _PROVIDER.sub("", _PROVIDER.sub("", name)) or name
