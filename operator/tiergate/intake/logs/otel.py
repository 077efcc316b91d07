"""OTLP JSON: OpenTelemetry's GenAI attributes, current and older, and OpenInference's."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from tiergate.api.base import Json
from tiergate.api.problem import Place
from tiergate.evals.casefiles.messages import first_of
from tiergate.intake.logs.call import (
    FAILED,
    NO_CONTENT,
    REDACTED,
    TRUNCATED,
    Call,
    Entry,
    Exchange,
    agent_names,
    no_call,
)
from tiergate.intake.logs.tokens import tokens_in_span
from tiergate.intake.logs.values import list_in, name_in, names, object_in, objects_in, parsed, time_in

_CHATS = ("chat", "generate_content", "text_completion", "completion")
_LONGEST_CHAIN = 64


def _value(value: Any) -> Any:
    value = object_in(value)
    if "arrayValue" in value:
        return [_value(item) for item in list_in(object_in(value["arrayValue"]).get("values"))]
    if "kvlistValue" in value:
        return _attributes(object_in(value["kvlistValue"]).get("values"))
    if "intValue" in value:
        return parsed(value["intValue"])
    return next(iter(value.values()), None)


def _attributes(pairs: Any) -> Json:
    return {str(pair.get("key")): _value(pair.get("value")) for pair in objects_in(pairs)}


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
    request = object_in(attributes.get("llm.invocation_parameters")) | {
        key.removeprefix("gen_ai.request."): value
        for key, value in attributes.items()
        if key.startswith("gen_ai.request.")
    }
    if system := attributes.get("gen_ai.system_instructions"):
        request["system"] = objects_in(system) or system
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


def _own_attributes(span: Json) -> Json:
    attributes = _attributes(span.get("attributes"))
    for event in objects_in(span.get("events")):
        attributes = _attributes(event.get("attributes")) | attributes
    return attributes


def _agents(span: Json, spans: dict[str, Json]) -> Iterator[Any]:
    for _ in range(_LONGEST_CHAIN):
        attributes = _attributes(span.get("attributes"))
        yield first_of(attributes, "gen_ai.agent.name", "agent.name")
        if (parent := spans.get(str(span.get("parentSpanId")).lower())) is None:
            return
        span = parent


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
    return Exchange(
        request=request | {"messages": messages},
        response=answers,
        finish_reasons=names(*(list_in(ended) or [ended])),
        tool_names=tool_names,
    )


def _calls(span: Json, resource: Json, spans: dict[str, Json]) -> list[Call]:
    attributes = _own_attributes(span)
    if not _is_a_call(attributes):
        raise ValueError("spans that are no call to a chat model")
    has_failed = object_in(span.get("status")).get("code") in (2, "STATUS_CODE_ERROR")
    models = ("gen_ai.response.model", "llm.response.model_name", "llm.model_name", "gen_ai.request.model")
    agents = names(*_agents(span, spans))
    call = Call(
        exchange=partial(_exchange, attributes, span.get("droppedAttributesCount")),
        id=name_in(span.get("spanId"), attributes.get("gen_ai.response.id")),
        time=time_in(span.get("startTimeUnixNano"), span.get("timeUnixNano")),
        tokens=tokens_in_span(attributes),
        models=names(*map(attributes.get, models)),
        named=agent_names(
            agent=name_in(*agents), service=_attributes(resource.get("attributes")).get("service.name")
        ),
        other_names=agents,
        session=name_in(attributes.get("gen_ai.conversation.id"), attributes.get("session.id")),
        fault=FAILED if has_failed or attributes.get("error.type") else None,
    )
    return [call]


def entries(records: Iterable[tuple[Place, Json]]) -> Iterator[Entry]:
    for place, record in records:
        batches = first_of(
            object_in(record.get("trace")) or record, "resourceSpans", "batches", "resourceLogs"
        )
        found = [
            (span, object_in(batch.get("resource")))
            for batch in objects_in(batches)
            for scope in objects_in(first_of(batch, "scopeSpans", "instrumentationLibrarySpans", "scopeLogs"))
            for span in objects_in(first_of(scope, "spans", "logRecords"))
        ]
        spans = {str(span["spanId"]).lower(): span for span, _ in found if span.get("spanId")}
        yield from ((place, partial(_calls, span, resource, spans)) for span, resource in found)
        if batches is None:
            yield place, partial(no_call, "records that are no OTLP batch of spans or events")
