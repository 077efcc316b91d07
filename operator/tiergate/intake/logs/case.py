"""The case that a logged call becomes."""

import re

from pydantic import ValidationError

from tiergate.api.base import Json
from tiergate.api.evalset import Case
from tiergate.evals.casefiles.limits import plain_json
from tiergate.evals.casefiles.messages import chat_messages, first_of, is_content
from tiergate.evals.casefiles.schemas import flat_tools
from tiergate.evals.evalset.validation import LOGGED_TOKENS, LOGGED_TOOLS, with_reference_apart
from tiergate.evals.evalset.warnings import LOGGED_PARAMETERS
from tiergate.intake.logs.answers import reference_of
from tiergate.intake.logs.call import NO_CONTENT, Call
from tiergate.intake.logs.losses import check_nothing_lost
from tiergate.intake.logs.parameters import parameters_of, settings_of
from tiergate.intake.logs.values import names, object_in, objects_in, parsed

_MOST_MESSAGES = 1000  # As in a case.
_TOO_MANY = f"conversations of over {_MOST_MESSAGES:,} messages"
# With one of these, a request points to text that is not in it.
_KEPT_BY_THE_PROVIDER = (
    *("previous_response_id", "previous_response.id", "previous_interaction_id", "conversation"),
    *("cached_content", "cachedContent"),
)
_ECHOED = ("instructions", "tools", "previous_response_id", "conversation", "prompt")


def _joined(turns: list[Json]) -> list[Json]:
    """Some logs have a message for each item of a reply: for a thought, and for each of parallel calls."""
    joined: list[Json] = []
    for turn in turns:
        if turn["role"] == "assistant" and "content" not in turn:
            if "tool_calls" not in turn:
                continue
            if joined and joined[-1]["role"] == "assistant":
                joined[-1]["tool_calls"] = [*joined[-1].get("tool_calls", ()), *turn["tool_calls"]]
                continue
        joined.append({key: value for key, value in turn.items() if key != "weight"})
    return joined


def _messages(request: Json) -> list[Json]:
    settings, turns = settings_of(request), first_of(request, "messages", "input", "contents")
    is_referred_to = isinstance(turns, list) and any(
        t.get("type") == "item_reference" for t in objects_in(turns)
    )
    if is_referred_to or any(map(settings.get, _KEPT_BY_THE_PROVIDER)):
        raise ValueError("calls whose history the provider kept")
    if "id" in object_in(request.get("prompt")):
        raise ValueError("calls whose prompt the provider kept")
    if not turns:
        raise ValueError(NO_CONTENT)
    is_one_turn = isinstance(turns, str) or is_content(turns)
    messages = chat_messages([{"role": "user", "content": turns}] if is_one_turn else turns)
    if system := first_of(settings, "system", "instructions", "system_instruction", "systemInstruction"):
        content = system.get("parts") if isinstance(system, dict) else system
        opening = chat_messages([{"role": "system", "content": content}])
        messages = [*(turn for turn in opening if turn not in messages[:1]), *messages]
    if all(turn["role"] == "user" and not turn.get("content") for turn in messages[-1:]):
        raise ValueError(NO_CONTENT)
    if len(messages := _joined(messages)) > _MOST_MESSAGES:
        raise ValueError(_TOO_MANY)
    return messages


def _called(turns: list[Json]) -> list[str]:
    return names(*(call["function"]["name"] for turn in turns for call in turn.get("tool_calls", ())))


def _cause(error: ValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "too_long":
        field = next(step for step in reversed(first["loc"]) if str(step).isidentifier())
        return f"calls with more than {first['ctx']['max_length']:,} {field}"
    return first["msg"].removeprefix("Value error, ")


def _check(row: Json) -> None:
    """Causes are counted by their text, so these leave out where in the call the fault is."""
    try:
        case = Case.model_validate({"id": "-", **{k: row.get(k) for k in ("messages", "tools", "reference")}})
    except ValidationError as error:
        raise ValueError(_cause(error)) from None
    try:
        if not case.messages or case.messages[-1].role == "assistant":
            raise ValueError("the messages end with the start of the answer")
        with_reference_apart(case)
    except ValueError as error:
        raise ValueError(
            "conversations that cannot be sent again: " + re.sub(r"\[\d+\]", "[n]", str(error))
        ) from None
    offered = [tool.name for tool in case.tools or ()]
    if case.tools is not None and (
        len(set(offered)) < len(offered) or set(_called([row["reference"]])) - set(offered)
    ):
        raise ValueError("answers that call a tool which was not offered, or was offered twice")


def case_of(logged: Call) -> Json:
    """Raises ValueError, with why the call cannot be a case."""
    if logged.fault:
        raise ValueError(logged.fault)
    call = logged.exchange()
    response = object_in(call.response)
    response = object_in(response.get("response")) or response  # A stream's last event holds the body.
    echo = response if response.get("object") == "response" else {}  # It repeats what was asked.
    request = {key: echo.get(key) for key in _ECHOED} | call.request
    settings, parameters = settings_of(request), parameters_of(request)
    row: Json = {"id": logged.id, "messages": _messages(request)}
    row["reference"] = reference_of(call, wants_json="response_format" in parameters)
    if tools := parsed(first_of(settings, "tools", "functions")):
        row["tools"] = flat_tools(tools)
    elif used := names(*call.tool_names, *_called([*row["messages"], row["reference"]])):
        had_none = call.logs_tools and "tool_calls" not in row["reference"]
        row |= {"tools": []} if had_none else {LOGGED_TOOLS: used}
    is_a_body = response.keys() & {"choices", "usage", "object"}
    row["answeredBy"] = names(
        *logged.models, response.get("model") if is_a_body else None, request.get("model")
    )[:8]
    row[LOGGED_PARAMETERS] = parameters
    if (tokens := logged.tokens) and tokens.input:
        row[LOGGED_TOKENS] = {"input": tokens.input, "output": tokens.output}
    row = {key: value for key, value in row.items() if value or key in ("messages", "tools")}
    check_nothing_lost(plain_json(row, sort=False), cuts_unmarked=call.cuts_unmarked)
    _check(row)
    return row
