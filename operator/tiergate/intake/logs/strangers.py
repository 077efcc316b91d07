"""Names the records that a format's reader does not know."""

from tiergate.api.base import Json
from tiergate.intake.logs.values import objects_in

_FORMATS = {
    "otel": {"resourceSpans", "resourceLogs", "batches", "attributes"},
    "litellm": {"call_type", "model_group", "proxy_server_request"},
    "langfuse": {"observations", "parentObservationId", "parent_observation_id"},
    "openai": {"custom_id", "request", "messages"},
}


def stranger(record: Json, log_format: str, expected: str) -> str:
    """The cause under which it is left out."""
    keys = next(iter(objects_in(record.get("data"))), record).keys()
    if keys & {"traceID", "spanID"} and keys & {"spans", "tags"}:
        return "Jaeger's own JSON, which is not read; its API gives OTLP at /api/v3/traces, for --format otel"
    other = next((name for name, marks in _FORMATS.items() if keys & marks), log_format)
    return f"records that are no {expected}" + (f"; try --format {other}" if other != log_format else "")
