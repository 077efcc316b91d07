"""A whole reply as the events of a stream. The runner must see all of a reply before a harness sees any."""

import json
from collections.abc import Iterator

from tiergate.api.base import Json
from tiergate.runner.models.protocols.base import of_type


def as_events(api: str, reply: Json) -> bytes:
    if api == "OpenAI":
        return "".join(f"data: {data}\n\n" for data in (*map(json.dumps, _chunks(reply)), "[DONE]")).encode()
    events = _message_events(reply) if api == "Anthropic" else _response_events(reply)
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()


def _chunks(reply: Json) -> Iterator[Json]:
    (choice, *_), head = reply["choices"], reply | {"object": "chat.completion.chunk", "usage": None}
    delta = dict(choice.get("message") or {})
    if delta.get("tool_calls"):
        delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(delta["tool_calls"])]
    yield head | {"choices": [{"index": 0, "delta": delta, "logprobs": choice.get("logprobs")}]}
    end: Json = {"index": 0, "delta": {}, "finish_reason": choice.get("finish_reason") or "stop"}
    yield head | {"choices": [end], "usage": reply.get("usage")}


def _message_events(reply: Json) -> Iterator[Json]:
    ending = {name: value for name, value in reply.items() if name.startswith("stop_")}
    usage = reply.get("usage") or {"input_tokens": 0, "output_tokens": 0}
    yield {
        "type": "message_start",
        "message": reply | dict.fromkeys(ending) | {"content": [], "usage": usage},
    }
    for index, block in enumerate(reply["content"]):
        emptied, deltas = _block_in_parts(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | emptied}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}


def _block_in_parts(block: Json) -> tuple[Json, list[Json]]:
    """The fields that start empty, and the deltas that fill them."""
    if "input" in block:
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    names = [name for name in ("text", "thinking", "signature") if name in block]
    return dict.fromkeys(names, ""), [{"type": f"{name}_delta", name: block[name]} for name in names]


def _response_events(reply: Json) -> Iterator[Json]:
    events: list[Json] = [
        {"type": "response.created", "response": reply | {"status": "in_progress", "output": []}}
    ]
    for index, item in enumerate(reply["output"]):
        at = {"output_index": index, "item_id": item.get("id")}
        emptied = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(item.get("type"), {})
        events.append({"type": "response.output_item.added", "output_index": index, "item": item | emptied})
        if item.get("type") == "function_call":
            events.append(
                {"type": "response.function_call_arguments.delta", "delta": item.get("arguments")} | at
            )
        for number, part in enumerate(of_type(item.get("content"), "output_text")):
            place = at | {"content_index": number}
            events.append({"type": "response.content_part.added", "part": part | {"text": ""}} | place)
            events.append(
                {"type": "response.output_text.delta", "delta": part.get("text"), "logprobs": []} | place
            )
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    ending = "incomplete" if reply.get("status") == "incomplete" else "completed"
    events.append({"type": f"response.{ending}", "response": reply})
    return (event | {"sequence_number": number} for number, event in enumerate(events))
