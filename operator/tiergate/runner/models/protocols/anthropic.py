"""Anthropic's Messages API."""

import json
from itertools import groupby

from tiergate.api.base import Json
from tiergate.api.evalset import ChatMessage, FilePart, ImagePart, TextPart, Tool
from tiergate.evals.anthropic_schema import for_anthropic
from tiergate.evals.checks.prompt import Prompt
from tiergate.runner.models.protocols.base import (
    ChatProtocol,
    Malformed,
    Turn,
    count,
    of_type,
    text_of,
    tool_call,
)
from tiergate.runner.models.protocols.endings import check_ending
from tiergate.runner.models.tool_names import with_fit_call_ids

_VERSION = "2023-06-01"
_DEFAULT_MAX_TOKENS = 4096


class Anthropic(ChatProtocol):
    """Anthropic's Messages, into whose blocks a case's turns are translated."""

    path = "/v1/messages"

    def headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": _VERSION} | ({"x-api-key": key} if key else {})

    def limit(self, tokens: int | None, parameters: Json) -> Json:
        return parameters | {"max_tokens": parameters.get("max_tokens") or tokens or _DEFAULT_MAX_TOKENS}

    def body(self, prompt: Prompt, parameters: Json) -> Json:
        # Not every model takes a system turn within a conversation, and every model takes it here.
        system = [prompt.system, *(turn.text for turn in prompt.messages if turn.instructs)]
        body: Json = {"system": "\n\n".join(filter(None, system)) or None}
        if prompt.tools:
            body["tools"] = [_tool(tool) for tool in prompt.tools]
        body |= parameters
        config = body.get("output_config", {})  # A tier may set its effort here.
        if prompt.response_schema is not None and isinstance(config, dict):
            schema = {"type": "json_schema", "schema": for_anthropic(prompt.response_schema)}
            body["output_config"] = {"format": schema} | config
        return body | {"messages": _messages(with_fit_call_ids(prompt.messages))}

    def tokens(self, usage: Json) -> tuple[int, int]:
        asked = count(usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        return asked, count(usage, "output_tokens")

    def read(self, reply: Json) -> Turn:
        blocks, stop = reply.get("content"), reply.get("stop_reason")
        if not isinstance(blocks, list) or not isinstance(stop, str):
            raise Malformed
        check_ending(stop, text := text_of(blocks))
        uses = of_type(blocks, "tool_use")
        calls = [tool_call(use.get("name"), use.get("input")) for use in uses]
        for use, call in zip(uses, calls, strict=True):
            use["input"] = call.arguments
        # Thinking blocks must go back untouched, and a blank text block is refused.
        echo = [block for block in blocks if not of_type([block], "text") or text_of([block]).strip()]
        return Turn(text, calls, [use.get("id") for use in uses], [{"role": "assistant", "content": echo}])

    def tool_results(self, turn: Turn, results: list[str]) -> list[Json]:
        blocks = [
            {"type": "tool_result", "tool_use_id": call_id, "content": result}
            for call_id, result in zip(turn.call_ids, results, strict=True)
        ]
        return [{"role": "user", "content": blocks}]


def _tool(tool: Tool) -> Json:
    schema = tool.parameters if "type" in tool.parameters else {"type": "object"} | tool.parameters
    declared = {"name": tool.name, "description": tool.description, "input_schema": schema}
    return declared | {"input_schema": for_anthropic(schema), "strict": True} if tool.strict else declared


def _messages(turns: list[ChatMessage]) -> list[Json]:
    """The results of parallel calls, and what the user adds to them, are one turn here."""
    spoken = [turn for turn in turns if not turn.instructs and _blocks(turn)]
    messages = []
    for is_assistant, group in groupby(spoken, lambda turn: turn.role == "assistant"):
        first, *rest = group
        is_plain = (
            not rest and first.role != "tool" and not first.tool_calls and isinstance(first.content, str)
        )
        content = first.content if is_plain else [block for turn in (first, *rest) for block in _blocks(turn)]
        messages.append({"role": "assistant" if is_assistant else "user", "content": content})
    return messages


def _blocks(turn: ChatMessage) -> list[Json]:
    blocks = [_block(part) for part in turn.parts if not isinstance(part, TextPart) or part.text.strip()]
    if turn.role == "tool":
        content = turn.content if isinstance(turn.content, str) else blocks
        return [{"type": "tool_result", "tool_use_id": turn.tool_call_id, "content": content}]
    for call in turn.tool_calls or ():
        arguments = json.loads(call.function.arguments)
        blocks.append({"type": "tool_use", "id": call.id, "name": call.function.name, "input": arguments})
    return blocks


def _block(part: TextPart | ImagePart | FilePart) -> Json:
    if isinstance(part, TextPart):
        return {"type": "text", "text": part.text}
    source = {"type": "base64", "media_type": part.media_type, "data": part.data}
    return {"type": "image" if isinstance(part, ImagePart) else "document", "source": source}
