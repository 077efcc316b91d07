"""Spans with OpenTelemetry's GenAI attributes, current and older, and OpenInference's."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

from tiergate.api.base import Json
from tiergate.api.problem import Place
from tiergate.evals.casefiles.messages import first_of
from tiergate.intake.logs.answers import ending_of
from tiergate.intake.logs.call import (
    FAILED,
    NO_CONTENT,
    REDACTED,
    TRUNCATED,
    Call,
    Entry,
    Exchange,
    no_call,
)
from tiergate.intake.logs.lineage import Lineage, Span
from tiergate.intake.logs.spans import Logged, spans_in
from tiergate.intake.logs.strangers import stranger
from tiergate.intake.logs.tokens import tokens_in_span
from tiergate.intake.logs.values import list_in, name_in, names, object_in, objects_in, parsed, time_in

_CHATS = ("chat", "generate_content", "text_completion", "completion")


def _listed(attributes: Json, prefix: str) -> list[Json]:
    """The items of a list that was flattened into keys such as PREFIX.0.role."""
    items: dict[int, Json] = {}
    for key, value in attributes.items():
        if key.startswith(f"{prefix}."):
            index, _, rest = key[len(prefix) + 1 :].partition(".")
            if index.isascii() and index.isdigit():
                items.setdefault(int(index[:9]), {})[rest] = value
    if items and max(items) >= len(items):
        raise ValueError(TRUNCATED)
    return [items[index] for index in sorted(items)]


def _json(value: Any) -> Any:
    if isinstance(result := parsed(value), str) and result:
        raise ValueError(REDACTED if "REDACTED" in result.upper() else TRUNCATED)
    return result


def _older_message(flat: Json, role: str) -> Json:
    """A list of parts is logged as JSON text."""
    parts = objects_in(flat.get("content"))
    has_parts = parts and all(
        part.get("type") in ("text", "image_url", "tool_use", "tool_result") for part in parts
    )
    calls = [
        {key.removeprefix("function."): v for key, v in call.items()} for call in _listed(flat, "tool_calls")
    ]
    if "function_call.name" in flat:
        calls.append({"name": flat["function_call.name"], "arguments": flat.get("function_call.arguments")})
    kept = {key: flat.get(key) for key in ("tool_call_id", "finish_reason", "name")}
    content = parts if has_parts else flat.get("content")
    if isinstance(content, str) and content.startswith('[{"type": "text"'):
        raise ValueError(TRUNCATED)
    return kept | {"role": flat.get("role", role), "content": content, "tool_calls": calls}


def _open_inference_call(flat: Json) -> Json:
    keys = {"id": "id", "name": "function.name", "arguments": "function.arguments"}
    return {name: flat.get(f"tool_call.{key}") for name, key in keys.items()}


def _open_inference_part(flat: Json) -> Json:
    if "tool_call.function.name" in flat:
        return {"type": "tool_use", **_open_inference_call(flat)}
    if url := flat.get("message_content.image.image.url"):
        return {"type": "image_url", "image_url": url}
    return {"type": flat.get("message_content.type", "text"), "text": flat.get("message_content.text")}


def _open_inference_message(flat: Json) -> Json:
    parts = [_open_inference_part(part) for part in _listed(flat, "message.contents")]
    calls = [_open_inference_call(call) for call in _listed(flat, "message.tool_calls")]
    kept = {key: flat.get(f"message.{key}") for key in ("role", "name", "tool_call_id")}
    return kept | {"content": parts or flat.get("message.content"), "tool_calls": calls}


def _turns(attributes: Json, current: str, older: str, open_inference: str, role: str) -> Any:
    return (
        _json(attributes.get(current))
        or [_older_message(flat, role) for flat in _listed(attributes, older)]
        or [_open_inference_message(flat) for flat in _listed(attributes, open_inference)]
        or list_in(attributes.get(older))
    )


def request_in(attributes: Json) -> tuple[Json, list[str]]:
    """All of a request but its messages, and the tools that are logged by name alone."""
    request = object_in(_json(attributes.get("llm.invocation_parameters"))) | {
        key.removeprefix("gen_ai.request."): value
        for key, value in attributes.items()
        if key.startswith("gen_ai.request.")
    }
    for key in ("llm.request.reasoning_effort", "gen_ai.openai.request.reasoning_effort"):
        if key in attributes:
            request.setdefault("reasoning_effort", attributes[key])
    if system := attributes.get("gen_ai.system_instructions"):
        is_json = isinstance(system, str) and system.startswith('[{"')
        request["system"] = objects_in(_json(system) if is_json else system) or system
    defined = objects_in(_json(attributes.get("gen_ai.tool.definitions")))
    if defined and not any(tool.keys() & {"parameters", "function", "input_schema"} for tool in defined):
        return request, names(*(tool.get("name") for tool in defined))
    older = [
        tool | {"parameters": _json(first_of(tool, "parameters", "input_schema"))}
        for tool in _listed(attributes, "llm.request.functions")
    ]
    schemas = [_json(tool.get("tool.json_schema")) for tool in _listed(attributes, "llm.tools")]
    return request | ({"tools": tools} if (tools := defined or older or schemas) else {}), []


def _is_a_call(attributes: Json) -> bool:
    if kind := attributes.get("openinference.span.kind"):
        return bool(kind == "LLM")
    if kind := first_of(attributes, "gen_ai.operation.name", "llm.request.type"):
        return kind in _CHATS
    return any(key.startswith(("gen_ai.prompt", "gen_ai.input.messages")) for key in attributes)


def _exchange(attributes: Json, dropped: Any) -> Exchange:
    if parsed(dropped):
        raise ValueError(TRUNCATED)
    messages = _turns(attributes, "gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "user")
    if not messages:
        raise ValueError(NO_CONTENT)
    request, tool_names = request_in(attributes)
    answers = _turns(
        attributes, "gen_ai.output.messages", "gen_ai.completion", "llm.output_messages", "assistant"
    )
    ended = first_of(attributes, "gen_ai.response.finish_reasons", "llm.finish_reason")
    # OpenInference has the bodies too, which say what its messages do not.
    sent, body = object_in(attributes.get("input.value")), object_in(attributes.get("output.value"))
    request |= {key: sent[key] for key in ("previous_response_id", "conversation") if sent.get(key)}
    is_flattened = any(key.startswith("llm.output_messages.") for key in attributes)
    return Exchange(
        request=request | {"messages": messages},
        response=body if is_flattened and body.get("object") == "response" else answers,
        finish_reasons=names(*(list_in(ended) or [ended]), ending_of(body) if "usage" in body else None),
        tool_names=tool_names,
        cuts_unmarked=True,
        lists="choices" if "gen_ai.output.messages" in attributes else "parts" if is_flattened else "either",
    )


def _key(span: Logged, field: str) -> str | None:
    """With its service, since the agent that called a service is not that service's."""
    own = span.fields.get(field)
    return f"{span.service} {span.fields.get('traceId')} {own}".lower() if own else None


def _link(span: Logged) -> Span:
    is_an_agent = span.attributes.get("openinference.span.kind") == "AGENT"
    agent = first_of(span.attributes, "gen_ai.agent.name", "agent.name")
    return Span(_key(span, "parentSpanId"), name_in(agent, span.fields.get("name") if is_an_agent else None))


def _calls(span: Logged, lineage: Lineage) -> list[Call]:
    fields, attributes, service = span
    if not _is_a_call(attributes):
        raise ValueError("spans that are no call to a chat model")
    has_failed = object_in(fields.get("status")).get("code") in (2, "STATUS_CODE_ERROR", "ERROR")
    models = ("gen_ai.response.model", "llm.response.model_name", "llm.model_name", "gen_ai.request.model")
    call = Call(
        exchange=partial(_exchange, attributes, fields.get("droppedAttributesCount")),
        id=name_in(fields.get("spanId"), attributes.get("gen_ai.response.id")),
        time=time_in(fields.get("startTimeUnixNano"), fields.get("timeUnixNano")),
        tokens=tokens_in_span(attributes),
        models=names(*map(attributes.get, models)),
        named={"service": service} if service else {},
        session=name_in(attributes.get("gen_ai.conversation.id"), attributes.get("session.id")),
        fault=FAILED if has_failed or attributes.get("error.type") else None,
    )
    return lineage.placed(call, _link(span))


def entries(records: Iterable[tuple[Place, Json]]) -> Iterator[Entry]:
    with closing(Lineage()) as lineage:
        for place, record in records:
            if not (spans := spans_in(record)):
                yield place, partial(no_call, stranger(record, "otel", "OTLP batch of spans or events"))
            lineage.enter(place, {key: _link(span) for span in spans if (key := _key(span, "spanId"))})
            yield from ((place, partial(_calls, span, lineage)) for span in spans)
        yield from lineage.rest()
