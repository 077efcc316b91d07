"""Chat completions: OpenAI, Azure, vLLM, Ollama, llama.cpp, LiteLLM and OpenRouter."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from tiergate.api.base import Json
from tiergate.api.evalset import ChatMessage
from tiergate.evals.checks.base import ToolCall
from tiergate.evals.checks.prompt import Prompt
from tiergate.runner.faults import lapsed
from tiergate.runner.http.errors import fault_inside
from tiergate.runner.models.protocols.base import (
    UNNAMED_FILE,
    ChatProtocol,
    Malformed,
    Turn,
    arguments_to_echo,
    count,
    of_type,
    refusal_in,
    text_of,
    tool_call,
)
from tiergate.runner.models.protocols.endings import check_ending
from tiergate.runner.models.tool_names import with_fit_call_ids

LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
_FIRST_PARTY = re.compile(
    r"https://[^/]*\.(openai|(openai|cognitiveservices|services\.ai)\.azure)\.com(:|/|$)"
)
# DeepSeek, vLLM, OpenRouter, LiteLLM and Gemini each want their own back in a tool loop, even when empty.
_REASONING = (
    "reasoning_content",
    "reasoning",
    "reasoning_details",
    "thinking_blocks",
    "reasoning_items",
    "extra_content",
)


class OpenAI(ChatProtocol):
    """OpenAI's chat completions, as they and compatible servers speak it."""

    path = "/chat/completions"

    def limit(self, tokens: int | None, parameters: Json) -> Json:
        if any(parameters.get(name) for name in LIMIT_FIELDS):  # OpenAI refuses both at once.
            return parameters
        usual = "max_completion_tokens" if _FIRST_PARTY.match(self.endpoint.url) else "max_tokens"
        return {self.endpoint.max_tokens_field or usual: tokens} | parameters

    def body(self, prompt: Prompt, parameters: Json) -> Json:
        body: Json = {}
        if prompt.tools:
            body["tools"] = [{"type": "function", "function": tool.to_json()} for tool in prompt.tools]
        if prompt.response_schema is not None:
            schema = {"name": "reply", "schema": prompt.response_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        # Other servers get the ids as they were logged, since some keep a model's thoughts in them.
        turns = (
            with_fit_call_ids(prompt.messages) if _FIRST_PARTY.match(self.endpoint.url) else prompt.messages
        )
        system = [{"role": "system", "content": prompt.system}] if prompt.system else []
        return body | parameters | {"messages": [*system, *_messages(turns)]}

    def tokens(self, usage: Json) -> tuple[int, int]:
        asked = count(usage, "prompt_tokens")
        # Some servers count reasoning in the total alone.
        rest = count(usage, "total_tokens") - asked if asked else 0
        return asked, max(count(usage, "completion_tokens"), rest)

    def read(self, reply: Json) -> Turn:
        match reply.get("choices"):
            case [dict(choice), *_]:
                message = choice.get("message")
            case _:
                raise Malformed
        if choice.get("error"):
            raise fault_inside("the endpoint", choice["error"])
        text = _text(message) if isinstance(message, dict) else ""
        _check_finish(choice, text)
        if not isinstance(message, dict):
            raise Malformed
        if refusal := message.get("refusal") or refusal_in(message.get("content")):
            raise lapsed("Refused", str(refusal))
        legacy = [{"function": message["function_call"]}] if message.get("function_call") else []
        written = message.get("tool_calls") or legacy
        if not isinstance(written, list):
            raise Malformed
        calls = [_tool_call(call) for call in written]
        echoed = [_echo(*each) for each in enumerate(zip(written, calls, strict=True))]
        echo = {"role": "assistant"} | {
            key: message[key] for key in _REASONING if message.get(key) is not None
        }
        echo |= {"content": message["content"]} if message.get("content") else {}
        echo |= (
            {"function_call": echoed[0]["function"]}
            if legacy and written is legacy
            else {"tool_calls": echoed}
        )
        return Turn(text, calls, [call["id"] for call in echoed], [echo])

    def tool_results(self, turn: Turn, results: list[str]) -> list[Json]:
        if "function_call" in turn.echo[0]:
            return [{"role": "function", "name": turn.calls[0].name, "content": results[0]}]
        return [
            {"role": "tool", "tool_call_id": call_id, "content": result}
            for call_id, result in zip(turn.call_ids, results, strict=True)
        ]


def _messages(turns: list[ChatMessage]) -> Iterator[Json]:
    """A tool's turn holds only text here, so its images and files follow in a turn of the user's."""
    for is_result, group in groupby(turns, lambda turn: turn.role == "tool"):
        attached: list[Json] = []
        for turn in group:
            message = turn.to_json()
            message.pop("phase", None)
            for file in of_type(message.get("content"), "file"):
                file["file"].setdefault("filename", UNNAMED_FILE)
            if is_result and (parts := of_type(message["content"], "image_url", "file")):
                attached += parts
                message["content"] = turn.text
            yield message
        if attached:
            yield {"role": "user", "content": attached}


def _check_finish(choice: Json, text: str) -> None:
    """Gateways keep the provider's own word apart. LiteLLM turns any that it does not know into stop."""
    finish, fields = choice.get("finish_reason"), choice.get("provider_specific_fields")
    check_ending(choice.get("native_finish_reason"), text, if_known=True)
    if isinstance(fields, dict):
        check_ending(fields.get("native_finish_reason"), text, if_known=finish != "stop")
    check_ending(finish, text)


def _text(message: Json) -> str:
    match message.get("content"):
        case None:
            return ""
        case str(text):
            return text
        case list(blocks):
            return text_of(blocks)
    raise Malformed


def _tool_call(call: Any) -> ToolCall:
    match call:
        case {"function": dict(function)}:
            return tool_call(function.get("name"), function.get("arguments"))
        case {"custom": dict(custom)}:  # Only a harness offers such a tool.
            return tool_call(custom.get("name"), {"input": custom.get("input")})
    raise Malformed


def _echo(number: int, pair: tuple[Json, ToolCall]) -> Json:
    """Servers write calls that they refuse to take back: with no id, or with arguments that are no JSON."""
    written, call = pair
    arguments = arguments_to_echo((written.get("function") or {}).get("arguments"), call)
    return written | {
        "id": written.get("id") or f"call{number:05d}",
        "type": "function",
        "function": {"name": call.name, "arguments": arguments},
    }
