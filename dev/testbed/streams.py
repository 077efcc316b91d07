"""A model's answer on any of the three APIs, whole or streamed as the request asks."""

import json

from dev.testbed.runner_stub import completion, message, response
from dev.testbed.scripted_models import Response

_EVENTS = {"Content-Type": "text/event-stream"}


def answer(body, api, text="yes", *, cut_off=False, breaks=False):
    """A stream that `breaks` has an error in place of its end."""
    whole, events = _BUILDERS[api](body["model"], text, cut_off)
    if not body.get("stream"):
        return Response(200, whole)
    if breaks:
        fault = {"type": "overloaded_error", "code": "server_error", "message": "It broke off."}
        texts = [number for number, event in enumerate(events) if text in json.dumps(event)]
        events = [*events[: texts[0] + 1], {"type": "error", "error": fault}]
    names = ["" if api == "OpenAI" else f"event: {event['type']}\n" for event in events]
    lines = [f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True)]
    return Response(200, "".join(lines) + ("data: [DONE]\n\n" if api == "OpenAI" else ""), _EVENTS)


def _chat(model, text, cut_off):
    finish, head = "length" if cut_off else "stop", {"id": "chatcmpl-1", "created": 1, "model": model}
    choices = [{"delta": {"role": "assistant", "content": text}}, {"delta": {}, "finish_reason": finish}]
    chunks = [
        head | {"object": "chat.completion.chunk", "choices": [{"index": 0, **each}]} for each in choices
    ]
    return head | {"object": "chat.completion"} | completion(text, finish, model), chunks


def _messages(model, text, cut_off):
    whole = message(text, stop="max_tokens" if cut_off else "end_turn", model=model)
    return whole, [
        {"type": "message_start", "message": whole | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": whole["usage"]},
        {"type": "message_stop"},
    ]


def _responses(model, text, cut_off):
    ending = (
        {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}} if cut_off else {}
    )
    whole = response(text, model=model, **ending)
    item = whole["output"][0]
    place = {"item_id": item.get("id", "msg_1"), "output_index": 0, "content_index": 0}
    events = [
        {"type": "response.created", "response": whole | {"output": [], "status": "in_progress"}},
        {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}},
        {"type": "response.output_text.delta", "delta": text, **place},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": f"response.{whole['status']}", "response": whole},
    ]
    return whole, [event | {"sequence_number": number} for number, event in enumerate(events)]


_BUILDERS = {"OpenAI": _chat, "Anthropic": _messages, "OpenAIResponses": _responses}
