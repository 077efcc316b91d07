"""The ways in which a request can end without a reply to check."""

from collections.abc import Sequence

from tiergate.evals.checks.base import ToolCall
from tiergate.evals.exchange.report import Lapse


class RequestError(Exception):
    """No answer, so the case is an Error. `reason` reaches status; only `excerpt` may quote the endpoint."""

    retryable = True  # Whether another run might get an answer.

    def __init__(self, reason: str, excerpt: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.excerpt = excerpt


class BadRequest(RequestError):
    """The endpoint will never take this request as it is written."""

    retryable = False


class Fatal(RequestError):
    """Every other case would meet the same fault, so the run stops."""


class NoVerdict(RequestError):
    """The judge had its turn, and gave nothing that can be read."""


class WrongRequest(Fatal):
    """The model takes no such request: it needs another API, or refuses a parameter."""

    retryable = False


class Cached(RequestError):
    """A gateway served a stored answer, which says nothing new about the model."""

    def __init__(self, *, by_litellm: bool) -> None:
        super().__init__("the gateway answered from its cache; turn that off with evalParameters or headers")
        self.by_litellm = by_litellm


class Transient(RequestError):
    """A passing fault, so the request is sent again."""


class Unreachable(Transient):
    """No connection. Fatal once the retries are spent."""


class TimedOut(Transient):
    """The endpoint took the request, and did not answer in time."""


class Throttled(Transient):
    """The endpoint asks for fewer requests."""


LAPSES: dict[Lapse, str] = {
    "CutOff": "the reply was cut off at the token limit",
    "Filtered": "a content filter blocked the reply",
    "Empty": "the reply is empty",
    "TooLong": "the conversation does not fit the model's context",
    "Refused": "the model refused",
    "Malformed": "the model wrote a malformed tool call or JSON",
}


class UnusableReply(RequestError):
    """The model had its turn and gave nothing to check, so the case fails."""

    steps: Sequence[Sequence[ToolCall]] = ()  # The tools that it called on the way.

    def __init__(self, reason: str, excerpt: str = "", *, lapse: Lapse | None = None) -> None:
        super().__init__(reason, excerpt)
        self.lapse = lapse


def lapsed(lapse: Lapse, excerpt: str = "") -> UnusableReply:
    return UnusableReply(LAPSES[lapse], excerpt, lapse=lapse)


class RunStopped(Exception):
    """The run is stopping, and starts no further request."""
