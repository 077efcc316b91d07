"""Conversations as SDKs and logs write them, turned into OpenAI's chat shape.

It reads Chat Completions with its older function calls, Responses items, Anthropic's blocks, Gemini's
contents, LangChain's messages and OpenTelemetry's parts. Reasoning is dropped. Whatever else cannot be
sent again raises ValueError, with a message that quotes no content.
"""

import json
from typing import Any

from tiergate.api.base import Json, clip
from tiergate.api.evalset import ChatMessage
from tiergate.evals.checks.reply import json_object

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}
_ROLES |= {role: role for role in ("system", "developer", "user", "assistant", "tool")}
_TEXT = ("text", "input_text", "output_text")
_THOUGHT = ("reasoning", "thinking", "redacted_thinking")
_ATTACHED = ("image_url", "input_image", "image", "file", "input_file", "document", "blob", "input_audio")
_PAYLOADS = {"image_url", "source", "file_data", "file_id", "input_audio"}
_KNOWN_KEYS = {
    *("role", "content", "parts", "name", "tool_calls", "tool_call_id", "function_call", "weight", "type"),
    *("id", "status", "index", "finish_reason", "refusal", "annotations", "cache_control", "reasoning"),
    *("reasoning_content", "reasoning_details", "thinking_blocks", "provider_specific_fields"),
    *("additional_kwargs", "response_metadata", "usage_metadata", "phase"),
}


def _objects(value: Any) -> list[Json]:
    return value if isinstance(value, list) and all(isinstance(item, dict) for item in value) else []


def is_conversation(value: Any) -> bool:
    turns = _objects(value)
    speaks = (str(t.get("role")).lower() in _ROLES and t.keys() & {"content", "parts"} for t in turns)
    return any(speaks) and all("role" in turn or "type" in turn for turn in turns)


def is_content(value: Any) -> bool:
    """Whether it is a list of content parts, and no other list of objects that have a type."""
    parts = _objects(value)
    attached = (
        part.get("type") in _ATTACHED and (part.keys() & _PAYLOADS or isinstance(part.get("file"), dict))
        for part in parts
    )
    texts = (p.get("type") in _TEXT and p.keys() - {"cache_control"} == {"type", "text"} for p in parts)
    return bool(parts) and (any(attached) or all(texts))


def _json_or_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _object(value: Any, what: str) -> Json:
    if not isinstance(value, dict):
        raise ValueError(f"{what} is not an object")
    return value


def first_of(source: Json, *keys: str) -> Any:
    return next((source[key] for key in keys if source.get(key) is not None), None)


def _call(call: Any) -> Json:
    call = _object(call, "a tool call")
    function = _object(call.get("function") or call, "a tool call")
    arguments = first_of(function, "arguments", "args", "input")
    text = "{}" if arguments in (None, "") else _json_or_text(arguments)
    made = {"name": function.get("name"), "arguments": text}
    return {"id": first_of(call, "call_id", "id"), "type": "function", "function": made}


def _result(part: Json) -> Json:
    value = first_of(part, "content", "output", "response", "result")
    content = _content([_part(item) for item in value]) if is_content(value) else None
    answers = first_of(part, "tool_call_id", "tool_use_id", "call_id")
    if answers is None and "role" not in part:
        answers = part.get("id")
    turn = {"role": "tool", "tool_call_id": answers, "name": part.get("name") or None}
    return turn | {"content": content or ("" if value is None else _json_or_text(value))}


def _inline(media_type: Any, data: Any, name: Any = None) -> Json:
    url = f"data:{media_type};base64,{data}"
    if media_type == "application/pdf":
        return {"type": "file", "file": {"file_data": url} | ({"filename": name} if name else {})}
    return {"type": "image_url", "image_url": {"url": url}}


def _part(part: Json) -> Json:
    kind = part.get("type")
    if kind in _TEXT or kind == "refusal" or (kind is None and "text" in part):
        text = first_of(part, "text", "content", "refusal")
        return {"type": "text", "text": "" if text is None else _json_or_text(text)}
    if kind in ("image_url", "input_image") and (image := part.get("image_url")):
        image = image if isinstance(image, dict) else {"url": image, "detail": part.get("detail")}
        return {"type": "image_url", "image_url": {k: image[k] for k in ("url", "detail") if image.get(k)}}
    file = part["file"] if isinstance(part.get("file"), dict) else part
    if kind in ("file", "input_file") and file.get("file_data"):
        return {"type": "file", "file": {k: file[k] for k in ("file_data", "filename") if file.get(k)}}
    source = first_of(part, "source", "inline_data", "inlineData") or part
    if isinstance(source, dict) and (media_type := first_of(source, "media_type", "mime_type", "mimeType")):
        if source.get("type") == "text":
            return {"type": "text", "text": source.get("data")}
        if data := first_of(source, "data", "content"):
            return _inline(media_type, data, part.get("title"))
    if kind in (*_ATTACHED, "uri") or part.keys() & {"file_data", "fileData"}:
        raise ValueError(
            "a part is a link, a stored file or audio; only text, images and PDFs as data are sent"
        )
    raise ValueError(f"a part of the type {clip(str(kind), 40)} cannot be sent")


def _content(parts: list[Json]) -> Any:
    """One text needs no list, and not every provider takes one in every role."""
    return parts[0]["text"] if [part["type"] for part in parts] == ["text"] else parts or None


def _turns(message: Json) -> list[Json]:
    kind = message.get("type")
    if kind in _THOUGHT or message.get("role") in _THOUGHT:
        return []
    if kind == "function_call":
        return [{"role": "assistant", "content": None, "tool_calls": [_call(message)], "joins": True}]
    if kind == "function_call_output":
        return [_result(message)]
    role = _ROLES.get(str(message.get("role") or kind).lower())
    if role is None:
        raise ValueError("a message has no role, or not one of system, developer, user, assistant and tool")
    if role == "tool" and "parts" not in message:
        return [_result({"role": role} | message)]
    extra = _object(message.get("additional_kwargs") or {}, "additional_kwargs")
    written = message.get("tool_calls") or extra.get("tool_calls") or []
    older = message.get("function_call") or extra.get("function_call")
    calls = [_call(call) for call in (*(written if isinstance(written, list) else [written]), older) if call]
    body = first_of(message, "content", "parts", "refusal")
    parts, results = [], []
    for part in body if isinstance(body, list) else [] if body is None else [body]:
        part = _object({"text": part} if isinstance(part, str) else part, "a message's content")
        if part.get("type") in _THOUGHT or part.get("thought"):
            continue
        if call := first_of(part, "function_call", "functionCall"):
            calls.append(_call(call))
        elif result := first_of(part, "function_response", "functionResponse"):
            results.append(_result(_object(result, "a tool's result")))
        elif part.get("type") in ("tool_use", "tool_call"):
            if not any(known["id"] and known["id"] == part.get("id") for known in calls):
                calls.append(_call(part))
        elif part.get("type") in ("tool_result", "tool_call_response"):
            results.append(_result(part))
        else:
            parts.append(_part(part))
    if results and not (parts or calls):
        return results
    turn = {
        "role": role,
        "content": _content(parts),
        "tool_calls": calls or None,
        "name": message.get("name"),
        "phase": message.get("phase") if message.get("phase") in ("commentary", "final_answer") else None,
    }
    return [*results, turn | ({"weight": 0} if message.get("weight") == 0 else {})]


def _link(turns: list[Json]) -> None:
    """Where a log has no call ids, a result answers the first open call of its name."""
    waiting: list[Json] = []
    for number, turn in enumerate(turns):
        if turn["role"] != "tool":
            waiting = list(turn.get("tool_calls") or ())
            for index, call in enumerate(waiting):
                call["id"] = call["id"] or f"call_{number}_{index}"
            continue
        if not turn["tool_call_id"]:
            named = (call["id"] for call in waiting if turn["name"] in (None, call["function"]["name"]))
            turn["tool_call_id"] = next(named, "unknown")
        waiting = [call for call in waiting if call["id"] != turn["tool_call_id"]]


def chat_messages(messages: Any, *, strict: bool = False) -> list[Json]:
    """With `strict`, an unknown key is a fault, as a typing error would be. A turn of weight 0 says so."""
    if not isinstance(messages, list):
        raise ValueError("the messages are not a list")
    turns: list[Json] = []
    for message in messages:
        message = _object(message, "a message")
        if strict and "role" in message and (keys := {k for k, v in message.items() if v} - _KNOWN_KEYS):
            raise ValueError(f"a message has the unknown key {clip(min(keys), 40)}")
        for turn in _turns(message):
            if turn.pop("joins", False) and turns and turns[-1]["role"] == "assistant":
                turns[-1]["tool_calls"] = [*(turns[-1]["tool_calls"] or ()), *turn["tool_calls"]]
            else:
                turns.append(turn)
    _link(turns)
    return [{key: value for key, value in turn.items() if value is not None} for turn in turns]


def sendable_messages(messages: Any) -> list[Json]:
    """Those of a case file, where a last assistant turn becomes the reference."""
    turns = chat_messages(messages, strict=True)
    if turns and "weight" in turns[-1]:
        raise ValueError("the last turn has the weight 0, so it is no answer to compare with")
    return [{key: value for key, value in turn.items() if key != "weight"} for turn in turns]


def check_history(turns: list[ChatMessage], *, field: str = "messages") -> None:
    """Providers refuse a call with no result, and a result with no call. Raises ValueError."""
    waiting: list[str] = []
    for number, turn in enumerate(turns):
        if turn.role == "tool":
            if turn.tool_call_id not in waiting:
                raise ValueError(f"{field}[{number}] is the result of no call in the turn before it")
            waiting.remove(turn.tool_call_id)
        elif waiting:
            raise ValueError(f"{field}[{number}] follows a tool call that has no result")
        else:
            waiting = [call.id for call in turn.tool_calls or ()]
            check_arguments(turn, field=f"{field}[{number}]")
    if waiting:
        raise ValueError(f"{field} ends with a tool call that has no result")


def check_arguments(turn: ChatMessage, *, field: str) -> None:
    if any(json_object(call.function.arguments) is None for call in turn.tool_calls or ()):
        raise ValueError(f"{field} has a tool call whose arguments are not a JSON object")
