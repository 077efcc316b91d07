"""The ways in which a request can end without a reply to check."""

import re
from collections.abc import Sequence
from typing import Any

from tiergate.evals.checks.base import ToolCall


class RequestError(Exception):
    """No answer, so the case is an Error. `reason` reaches status; only `excerpt` may quote the endpoint."""

    def __init__(self, reason: str, excerpt: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.excerpt = excerpt


class Fatal(RequestError):
    """Every other case would meet the same fault, so the run stops."""


class Transient(RequestError):
    """Worth another try."""


class Unreachable(Transient):
    """No connection. Fatal once the retries are spent."""


class TimedOut(Transient):
    pass


class Throttled(Transient):
    pass


class UnusableReply(RequestError):
    """The model had its turn and gave nothing to check, so the case fails."""

    steps: Sequence[Sequence[ToolCall]] = ()  # The tools that it called on the way.


class RunStopped(Exception):
    """The run is stopping, and starts no further request."""


FILTERED = "a content filter blocked the reply"
REFUSED = "the model refused"
CUT_OFF = "the reply was cut off at the token limit"
OVERFLOW = "the conversation does not fit the model's context"

_NO_CREDIT = re.compile(
    r"insufficient_quota|budget_exceeded|billing_(error|hard_limit|not_active)|spend(ing)?[ _]limit"
    r"|usage limits|credit balance|budget has been exceeded",
    re.IGNORECASE,
)
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|DeploymentNotFound|invalid model name|not a valid model|unknown model"
    r"|\bmodel \S{1,300} (not found|does not exist)",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|ContextWindowExceeded|maximum context length"
    r"|prompt is too long",
    re.IGNORECASE,
)
_STATUS_HINTS = {
    401: "check its API key",
    402: "the account has no credit",
    403: "the key may not make this request",
    404: "check the URL and the model's name",
    405: "check the URL",
    407: "the proxy wants credentials",
}


def fault_for(who: str, status: int, body: Any, *, should_retry: str | None = None) -> RequestError:
    """`body` is the reply's JSON, or else its text."""
    error = body.get("error", body) if isinstance(body, dict) else body
    code = error.get("code") if isinstance(error, dict) else None
    # A 401 tends to quote a part of the key, which no redaction would find.
    said = "" if status == 401 else _describe(error)
    answered = f"{who} answered {status}"
    if 300 <= status < 400:
        return Fatal(f"{answered}: redirects are not followed")
    if status in _STATUS_HINTS:
        return Fatal(f"{answered}: {_STATUS_HINTS[status]}", said)
    if status in (400, 429) and _NO_CREDIT.search(said):
        return Fatal(f"{answered}: the quota or spend limit is used up", said)
    if status == 400 and code in ("content_filter", "content_policy_violation"):
        return UnusableReply("a content filter blocked the prompt", said)
    if status == 400 and _TOO_LONG.search(said):
        return UnusableReply(OVERFLOW, said)
    if status == 400 and _UNKNOWN_MODEL.search(said):
        return Fatal(f"{answered}: it does not know the model", said)
    retry = status in (408, 409, 429) or status >= 500
    if not {"true": True, "false": False}.get(should_retry or "", retry):
        return RequestError(answered, said)
    return (Throttled if status == 429 else Transient)(answered, said)


def fault_inside(who: str, error: Any) -> RequestError:
    """For an error that came with status 200, as OpenRouter sends those that arise during generation."""
    code = error.get("code") if isinstance(error, dict) else None
    if isinstance(code, int) and 400 <= code < 600:
        return fault_for(who, code, {"error": error})
    return Transient(f"{who} answered 200 with an error", _describe(error))


def _describe(error: Any) -> str:
    if isinstance(error, dict) and "message" in error:
        return ": ".join(str(error[key]) for key in ("type", "code", "message") if error.get(key))
    return str(error or "")
