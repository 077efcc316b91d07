"""The case that a logged call becomes."""

import json
import re
from typing import Any

from pydantic import ValidationError

from tiergate.api.base import Json
from tiergate.api.evalset import Case
from tiergate.evals.casefiles.limits import plain_json
from tiergate.evals.casefiles.messages import chat_messages, first_of, is_content
from tiergate.evals.casefiles.schemas import flat_tools, json_schema
from tiergate.evals.checks.reply import Reply
from tiergate.evals.evalset.validation import LOGGED_TOOLS, with_reference_apart
from tiergate.evals.evalset.warnings import LOGGED_PARAMETERS
from tiergate.intake.logs.call import FAILED, NO_CONTENT, TRUNCATED, Call, Exchange
from tiergate.intake.logs.values import names, object_in, objects_in, parsed

_MARKS = {
    "calls that the log has redacted": ("redacted-by-litellm", "__REDACTED__", "redacted by litellm"),
    TRUNCATED: ("litellm_truncated", "[base64_data truncated", "<truncated due to size exceeding limit>"),
}
_UNFINISHED = {"length", "max_tokens", "max_output_tokens", "incomplete", "model_context_window_exceeded"}
_FILTERED = {"content_filter", "safety", "recitation", "prohibited_content", "error", "failed"}
# Each parameter's names, and the values that mean the same as leaving it out.
_PARAMETERS: dict[tuple[str, ...], tuple[object, ...]] = {
    ("temperature",): (),
    ("top_p", "topP"): (1,),
    ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"): ("inf", "Infinity"),
    ("stop", "stop_sequences", "stopSequences"): ([],),
    ("frequency_penalty",): (0,),
    ("presence_penalty",): (0,),
    ("reasoning_effort",): ([],),
    ("parallel_tool_calls",): (True,),
    ("tool_choice",): ("auto", {"type": "auto"}),
    ("response_format",): ({"type": "text"},),
}


def _settings(request: Json) -> Json:
    return request | object_in(first_of(request, "config", "generation_config", "generationConfig"))


def _messages(request: Json) -> list[Json]:
    if first_of(request, "previous_response_id", "conversation"):
        raise ValueError("calls whose history the provider kept")
    turns = first_of(request, "messages", "input", "contents")
    if not turns:
        raise ValueError(NO_CONTENT)
    is_one_turn = isinstance(turns, str) or is_content(turns)
    messages = chat_messages([{"role": "user", "content": turns}] if is_one_turn else turns)
    system = first_of(_settings(request), "system", "instructions", "system_instruction", "systemInstruction")
    if system:
        content = system.get("parts") if isinstance(system, dict) else system
        opening = chat_messages([{"role": "system", "content": content}])
        messages = [*(turn for turn in opening if turn not in messages[:1]), *messages]
    return [{key: value for key, value in turn.items() if key != "weight"} for turn in messages]


def _answer(response: Any) -> tuple[list[Any], Any]:
    """The messages of the first choice, and why it ended."""
    if isinstance(response, list) and (turns := objects_in(response)):
        if "role" in turns[0] and "type" not in turns[0]:
            return turns[:1], turns[0].get("finish_reason")
        if turns[0].get("type") in ("message", "reasoning", "function_call"):
            return turns, None
        if is_content(turns) or turns[-1].get("type") in ("text", "tool_use"):
            return [{"role": "assistant", "content": turns}], None
    if isinstance(response, dict):
        if choices := objects_in(first_of(response, "choices", "candidates")):
            response = choices[0]
        ended = first_of(response, "finish_reason", "finishReason", "stop_reason", "status")
        if response.get("object") == "response":
            return objects_in(response.get("output")), ended
        for turn in (response.get("message"), response.get("content"), response):
            if isinstance(turn, dict) and turn.get("role") in ("assistant", "model", "ai"):
                return [turn], ended
        if choices:
            return [{"role": "assistant", "content": response.get("text")}], ended
    text = response if isinstance(response, str) or not response else json.dumps(response, ensure_ascii=False)
    return [{"role": "assistant", "content": text or None}], None


def _reference(call: Exchange) -> Json:
    written, ended = _answer(call.response)
    endings = {str(reason).lower() for reason in (ended, *call.finish_reasons[:1])}
    if endings & _UNFINISHED:
        raise ValueError("answers that were cut off")
    if endings & _FILTERED:
        raise ValueError("answers that a filter or a fault ended")
    turns = [turn for turn in chat_messages(written) if turn["role"] == "assistant"]
    contents = [turn["content"] for turn in turns if "content" in turn]
    parts = (part for c in contents for part in (c if isinstance(c, list) else [{"text": c}]))
    text = "\n".join(str(part.get("text") or "") for part in parts)
    calls = [each for turn in turns for each in turn.get("tool_calls", ())]
    if not calls and not Reply(text).answer:
        raise ValueError("answers that are empty or were not logged")
    return (
        {"role": "assistant"} | ({"content": text} if text else {}) | ({"tool_calls": calls} if calls else {})
    )


def _parameters(request: Json) -> Json:
    """Under Chat Completions' names."""
    settings = _settings(request)
    settings.setdefault("reasoning_effort", object_in(settings.get("reasoning")).get("effort"))
    wanted = object_in(object_in(first_of(settings, "text", "output_config")).get("format"))
    if schema := wanted.get("schema") or json_schema(first_of(settings, "response_schema", "responseSchema")):
        wanted = {"type": "json_schema", "json_schema": {"schema": schema}}
    settings.setdefault("response_format", wanted or None)
    if name := object_in(settings.get("tool_choice")).get("name"):
        settings["tool_choice"] = {"type": "function", "function": {"name": name}}
    elif object_in(settings.get("tool_choice")).get("type") == "any":
        settings["tool_choice"] = "required"
    found = {keys: first_of(settings, *keys) for keys in _PARAMETERS}
    found = {keys: value if keys[0] == "stop" else parsed(value) for keys, value in found.items()}
    kept = {k[0]: value for k, value in found.items() if value is not None and value not in _PARAMETERS[k]}
    if object_in(kept.get("response_format")).get("type") == "json_schema":
        # As text, since a case's data is sorted and a schema's order counts.
        kept["response_format"] = json.dumps(kept["response_format"], ensure_ascii=False)
    return kept


def _called(turns: list[Json]) -> list[str]:
    return names(*(call["function"]["name"] for turn in turns for call in turn.get("tool_calls", ())))


def _check(row: Json) -> None:
    """Causes are counted by their text, so these leave out where in the call the fault is."""
    text = json.dumps(plain_json(row, sort=False))
    for cause, marks in _MARKS.items():
        if any(mark in text for mark in marks):
            raise ValueError(cause)
    try:
        case = Case.model_validate({"id": "-", **{k: row.get(k) for k in ("messages", "tools", "reference")}})
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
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
    call.response = object_in(call.response) or call.response
    response = call.response if isinstance(call.response, dict) else {}
    echo = response if response.get("object") == "response" else {}  # It repeats what was asked.
    if response.get("error") and response.keys() & {"object", "type", "id"}:
        raise ValueError(FAILED)
    request = {key: echo.get(key) for key in ("instructions", "tools", "previous_response_id")} | call.request
    row: Json = {"id": logged.id, "messages": _messages(request), "reference": _reference(call)}
    settings = _settings(request)
    if tools := parsed(first_of(settings, "tools", "functions")):
        row["tools"] = flat_tools(tools)
    elif used := names(*call.tool_names, *_called([*row["messages"], row["reference"]])):
        had_none = call.logs_tools and "tool_calls" not in row["reference"]
        row |= {"tools": []} if had_none else {LOGGED_TOOLS: used}
    is_a_body = response.keys() & {"choices", "usage", "object"}
    row["answeredBy"] = names(
        *logged.models, response.get("model") if is_a_body else None, request.get("model")
    )[:8]
    row[LOGGED_PARAMETERS] = _parameters(request)
    row = {key: value for key, value in row.items() if value or key == "tools"}
    _check(row)
    return row
