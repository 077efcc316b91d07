"""LiteLLM's standard logging payloads, and the rows of its spend logs."""

from collections.abc import Iterable, Iterator
from functools import partial

from tiergate.api.base import Json
from tiergate.api.problem import Place
from tiergate.intake.logs.call import (
    CACHED,
    FAILED,
    Call,
    Entry,
    list_in,
    name_in,
    names,
    object_in,
    objects_in,
)

_CHATS = ("completion", "responses", "messages", "generate_content")


def _calls(record: Json) -> Iterator[Call]:
    if not record.keys() & {"call_type", "model_group", "proxy_server_request", "response"}:
        raise ValueError("records that are no LiteLLM payload")
    if not any(kind in str(record.get("call_type") or "completion") for kind in _CHATS):
        raise ValueError("calls that are no chat, such as embeddings")
    metadata = object_in(record.get("metadata"))
    if "failure" in (record.get("status"), metadata.get("status")):
        raise ValueError(FAILED)
    if str(record.get("cache_hit")).lower() == "true":
        raise ValueError(CACHED)
    sent = object_in(record.get("proxy_server_request"))
    request = object_in(sent.get("body")) or sent
    if not request:
        messages = list_in(record.get("messages")) or record.get("messages")
        request = object_in(record.get("model_parameters")) | {"messages": messages}
    hidden = object_in(record.get("hidden_params"))
    yield Call(
        id=name_in(record.get("id"), record.get("request_id")),
        request=request,
        response=object_in(record.get("response")) or record.get("response"),
        models=names(record.get("model"), hidden.get("litellm_model_name"), record.get("model_group")),
        agents=names(
            record.get("model_group"),
            metadata.get("user_api_key_alias"),
            *list_in(record.get("request_tags")),
        ),
        session=name_in(record.get("session_id")),
        logs_tools=True,
    )


def entries(records: Iterable[tuple[Place, Json]]) -> Iterator[Entry]:
    for place, record in records:
        for row in objects_in(record.get("data")) or [record]:  # A page of the API has a list.
            yield place, partial(_calls, row)
