"""What an endpoint's error means: a lapse of the model, a passing fault, or the end of the run."""

import re
from typing import Any

from tiergate.runner.faults import (
    BadRequest,
    Fatal,
    RequestError,
    Throttled,
    Transient,
    UnusableReply,
    WrongRequest,
    lapsed,
)


def _any_of(*patterns: str) -> str:
    """Not compiled: most runs meet no error, and start-up time counts."""
    return "(?i)" + "|".join(patterns)


# Gateways wrap a provider's error in their own, so these look at the type, the code and the message alike.
_NO_CREDIT = _any_of(
    r"insufficient_quota|budget_exceeded|billing_(error|hard_limit|not_active)|spend(ing)?[ _]limit",
    r"usage limits|credit balance|budget has been exceeded",
)
_UNKNOWN_MODEL = _any_of(
    r"model_not_found|DeploymentNotFound|invalid model name|not a valid model|unknown model",
    r"\bmodel \S{1,300} (not found|does not exist)",
)
_TOO_LONG = _any_of(
    r"context_length_exceeded|exceed_context_size|ContextWindowExceeded|request_too_large",
    r"maximum (context|prompt|model) length|(prompt|input) (is )?too long",
    r"too many (input |total text )?(tokens|bytes)",
    r"(exceeds?|exceeded|longer than|larger than)\b.{0,40}\b(context (length|window|size|limit)|token limit)",
    r"input token count.{0,40}exceeds|reduce the length of the messages|range of input length",
    r"`?inputs`? tokens \+ `?max_new_tokens",
)
_FILTERED = _any_of(
    r"content[ _]?(filter|policy|management policy)|ResponsibleAIPolicy|\b(cyber|bio)_policy\b",
    r"_policy_violation|(input|prompt|request|content) (was|has been) flagged|moderation_blocked",
    r"invalid_prompt.{0,200}(usage polic|safety)|data_inspection_failed|content exists risk",
    r"prohibited_content|violated guardrail|content violates usage guidelines",
)
_MALFORMED = _any_of(
    r"tool_use_failed|json_validate_failed|output_parse_failed|malformed_function_call",
    r"(error parsing|failed to parse) tool call|model produced invalid (content|sequence)",
)
_WANTS_RESPONSES = _any_of(r"\bv1/responses\b|\bresponses api\b")
_STATUS_HINTS = {
    401: "check its API key",
    402: "the account has no credit",
    403: "the key may not make this request",
    404: "check the URL and the model's name",
    405: "check the URL",
    407: "the proxy wants credentials",
}
_PASSING_STATUSES = (408, 409, 424, 425, 429, 498, 499)  # And 5xx. 424 is Bedrock's, and 498 Groq's.
_SEARCHED = 4000


def fault_for(who: str, status: int, body: Any, *, should_retry: str | None = None) -> RequestError:
    """`body` is the reply's JSON, or else its text."""
    body = body[0] if isinstance(body, list) and body else body  # Gemini wraps it.
    # A 401 tends to quote a part of the key, which no redaction would find.
    said = "" if status == 401 else _describe(body.get("error", body) if isinstance(body, dict) else body)
    answered, start = f"{who} answered {status}", said[:_SEARCHED]
    if 300 <= status < 400:
        return Fatal(f"{answered}: redirects are not followed")
    if status in (400, 429) and re.search(_NO_CREDIT, start):
        return Fatal(f"{answered}: the quota or spend limit is used up", said)
    if lapse := _lapse(status, said):
        return lapse
    if status in (400, 404) and re.search(_WANTS_RESPONSES, start) and "chat" in start.lower():
        return WrongRequest(f"{answered}: this model needs an endpoint with api: OpenAIResponses", said)
    if status in _STATUS_HINTS:
        return Fatal(f"{answered}: {_STATUS_HINTS[status]}", said)
    if status == 400 and re.search(_UNKNOWN_MODEL, start):
        return Fatal(f"{answered}: it does not know the model", said)
    retry = status in _PASSING_STATUSES or status >= 500
    if not {"true": True, "false": False}.get(should_retry or "", retry):
        return (BadRequest if status in (400, 422) else RequestError)(answered, said)
    return (Throttled if status == 429 else Transient)(answered, said)


def fault_inside(who: str, error: Any) -> RequestError:
    """For an error that came with status 200, as those that arise during generation do."""
    code, said = str(error.get("code")) if isinstance(error, dict) else "", _describe(error)
    if re.fullmatch(r"[45][0-9][0-9]", code):
        return fault_for(who, int(code), {"error": error})
    kind = Throttled if code == "rate_limit_exceeded" else Transient
    return _lapse(400, said) or kind(f"{who} answered 200 with an error", said)


def _lapse(status: int, said: str) -> UnusableReply | None:
    start = said[:_SEARCHED]
    # A firewall's page is also a 403 that may speak of a content filter, and it is about every request.
    is_about_the_prompt = status in (400, 422, 451) or (
        status == 403 and re.search("flagged|violates", start)
    )
    if is_about_the_prompt and re.search(_FILTERED, start):
        return UnusableReply("a content filter blocked the prompt", said, lapse="Filtered")
    if status == 413 or (status in (400, 422, 500) and re.search(_TOO_LONG, start)):
        return lapsed("TooLong", said)
    if status in (400, 422, 424, 500) and re.search(_MALFORMED, start):
        return lapsed("Malformed", said)
    return None


def _describe(error: Any) -> str:
    if not (isinstance(error, dict) and "message" in error):
        return str(error or "")
    metadata = error.get("metadata")
    upstream = metadata.get("raw") if isinstance(metadata, dict) else None  # OpenRouter's provider's words.
    return ": ".join(str(part) for part in (*map(error.get, ("type", "code", "message")), upstream) if part)
