"""LiteLLM's standard logging payloads, and the rows of its spend logs."""

from collections.abc import Iterable, Iterator
from functools import partial

from tiergate.api.base import Json
from tiergate.api.problem import Place
from tiergate.intake.logs.call import BROKEN_OFF, CACHED, FAILED, Call, Entry, Exchange, Tokens, agent_names
from tiergate.intake.logs.strangers import stranger
from tiergate.intake.logs.tokens import cached_in, tokens_in_body, tokens_of
from tiergate.intake.logs.values import count_in, list_in, name_in, names, object_in, objects_in, time_in

_CHATS = ("completion", "responses", "messages", "generate_content")
_LOST_SYSTEM = (
    "Messages calls with no system prompt, which LiteLLM's payload may have dropped; its spend logs keep it"
)


def _exchange(record: Json) -> Exchange:
    sent = object_in(record.get("proxy_server_request"))
    request = object_in(sent.get("body")) or sent
    if not request:
        messages = list_in(record.get("messages")) or record.get("messages")
        request = object_in(record.get("model_parameters")) | {"messages": messages}
        request.setdefault("stream", record.get("stream"))
        has_system = request.get("system") or any(t.get("role") == "system" for t in objects_in(messages))
        if "messages" in str(record.get("call_type")) and messages and not has_system:
            raise ValueError(_LOST_SYSTEM)
    return Exchange(request=request, response=record.get("response"), logs_tools=True)


def _fault(record: Json, metadata: Json) -> str | None:
    if "failure" in (record.get("status"), metadata.get("status")):
        return FAILED
    if record.get("cache_hit") in (True, "True", "true"):
        return CACHED
    # A stream that its client left is a success with an error.
    error = object_in(record.get("error_information") or metadata.get("error_information"))
    if record.get("error_str") or error.get("error_code") or error.get("error_class"):
        return BROKEN_OFF
    return None


def _tokens(record: Json, metadata: Json) -> Tokens | None:
    asked, written = count_in(record.get("prompt_tokens")), count_in(record.get("completion_tokens"))
    if not asked:
        return tokens_in_body(object_in(record.get("response"))) or tokens_of(asked, 0, written)
    usage = object_in(metadata.get("usage_object") or metadata.get("additional_usage_values"))
    cached = cached_in(usage) or cached_in(object_in(object_in(record.get("response")).get("usage")))
    return tokens_of(asked, cached, written)


def _calls(record: Json) -> list[Call]:
    if record.keys().isdisjoint(("call_type", "model_group", "proxy_server_request", "response")):
        raise ValueError(stranger(record, "litellm", "LiteLLM payload"))
    call_type = str(record.get("call_type") or "completion")
    if not any(map(call_type.__contains__, _CHATS)):
        raise ValueError("calls that are no chat, such as embeddings")
    metadata, hidden = object_in(record.get("metadata")), object_in(record.get("hidden_params"))
    fault, alias = _fault(record, metadata), record.get("model_group")
    call = Call(
        exchange=partial(_exchange, record),
        id=name_in(record.get("id"), record.get("request_id")),
        time=time_in(record.get("startTime"), record.get("endTime")),
        tokens=Tokens(0, 0, 0) if fault == CACHED else _tokens(record, metadata),
        models=names(record.get("model"), hidden.get("litellm_model_name"), alias),
        model_id=name_in(record.get("model_id"), hidden.get("model_id")),
        named=agent_names(alias=alias, key=metadata.get("user_api_key_alias")),
        other_names=list_in(record.get("request_tags")),
        session=name_in(record.get("session_id")),
        fault=fault,
    )
    return [call]


def entries(records: Iterable[tuple[Place, Json]]) -> Iterator[Entry]:
    for place, record in records:
        is_a_page = isinstance(record.get("data"), list) and record["data"]
        for row in record["data"] if is_a_page else [record]:
            yield place, partial(_calls, object_in(row))
