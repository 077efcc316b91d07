"""The spans in a record: a batch of OTLP, or bare ones as OpenInference, Phoenix and SDKs write them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tiergate.api.base import Json
from tiergate.evals.casefiles.messages import first_of
from tiergate.intake.logs.values import list_in, name_in, object_in, objects_in, parsed

# A bare span may nest its attributes. These hold JSON of their own.
_WHOLE = (".invocation_parameters", ".json_schema", ".arguments", ".parameters", ".value", ".content")
_DEEPEST = 32


class Logged(NamedTuple):
    """A span or an event, with its attributes under flat keys."""

    fields: Json  # Under OTLP's names.
    attributes: Json
    service: str | None


def _value(value: Any, depth: int) -> Any:
    if not isinstance(value, dict) or depth > _DEEPEST:
        return None
    if "arrayValue" in value:
        return [_value(item, depth + 1) for item in list_in(object_in(value["arrayValue"]).get("values"))]
    if "kvlistValue" in value:
        return _pairs(object_in(value["kvlistValue"]).get("values"), depth + 1)
    if "intValue" in value:
        return parsed(value["intValue"])
    return next(iter(value.values()), None)


def _pairs(pairs: Any, depth: int = 0) -> Json:
    attributes = {}
    for pair in objects_in(pairs):
        value = pair.get("value")
        is_text = type(value) is dict and "stringValue" in value
        attributes[str(pair.get("key"))] = value["stringValue"] if is_text else _value(value, depth)  # type: ignore[index]
    return attributes


def _flat(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    is_nested = isinstance(value, dict) or (
        key.startswith("llm.") and isinstance(value, list) and objects_in(value)
    )
    if not is_nested or key.endswith(_WHOLE) or key.count(".") > _DEEPEST:
        yield key, value
        return
    for name, member in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _flat(f"{key}.{name}", member)


def _attributes(holder: Json) -> Json:
    written = holder.get("attributes")
    if isinstance(written, list):
        return _pairs(written)
    columns = {key[11:]: value for key, value in holder.items() if key.startswith("attributes.")}
    members = (columns | object_in(written)).items()
    return {key: value for name, each in members for key, value in _flat(name, each) if value is not None}


def _logged(span: Json, fields: Json, service: str | None) -> Logged:
    attributes = _attributes(span)
    for event in objects_in(span.get("events")):
        attributes = _attributes(event) | attributes
    return Logged(fields, attributes, service)


def _service(holder: Json) -> str | None:
    return name_in(_attributes(object_in(holder.get("resource"))).get("service.name"))


def _is_bare(span: Json) -> bool:
    return bool(span.keys() & {"attributes", "context.span_id", "span_kind"})


def _bare(span: Json) -> Logged:
    context, status = object_in(span.get("context")), object_in(span.get("status"))
    fields = {
        "traceId": context.get("trace_id") or first_of(span, "context.trace_id", "trace_id"),
        "spanId": context.get("span_id") or first_of(span, "context.span_id", "span_id"),
        "parentSpanId": first_of(span, "parent_id", "parent_span_id"),
        "startTimeUnixNano": span.get("start_time"),
    }
    code = span.get("status_code") or first_of(status, "status_code", "code")
    logged = _logged(span, fields | span | {"status": {"code": code}}, _service(span))
    if span.get("span_kind") in ("LLM", "AGENT"):  # Phoenix moves it out of the attributes.
        logged.attributes.setdefault("openinference.span.kind", span["span_kind"])
    return logged


def spans_in(record: Json) -> list[Logged]:
    inner = object_in(first_of(record, "trace", "result")) or record
    found = []
    for batch in objects_in(first_of(inner, "resourceSpans", "batches", "resourceLogs")):
        service = _service(batch)
        for scope in objects_in(first_of(batch, "scopeSpans", "instrumentationLibrarySpans", "scopeLogs")):
            spans = map(object_in, list_in(first_of(scope, "spans", "logRecords")))
            found += [_logged(span, span, service) for span in spans]
    bare = objects_in(record.get("data")) or [record]
    return found or (list(map(_bare, bare)) if any(map(_is_bare, bare)) else [])
