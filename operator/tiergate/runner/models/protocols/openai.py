"""Chat completions: OpenAI, Azure, vLLM, Ollama, llama.cpp, LiteLLM and OpenRouter."""

import re
from typing import Any

from tiergate.api.base import Json
from tiergate.api.evalset import Request
from tiergate.evals.checks.base import ToolCall
from tiergate.evals.checks.reply import json_object
from tiergate.runner.faults import (
    CUT_OFF,
    FILTERED,
    REFUSED,
    RequestError,
    Transient,
    UnusableReply,
    fault_inside,
)
from tiergate.runner.models.protocols.base import ChatProtocol, Malformed, Turn, count, text_of

_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
_FIRST_PARTY = re.compile(
    r"https://[^/]*\.(openai|(openai|cognitiveservices|services\.ai)\.azure)\.com(:|/|$)"
)
_FINISHED = (None, "", "stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence")
_UNUSABLE = {"length": CUT_OFF, "model_length": CUT_OFF, "content_filter": FILTERED, "refusal": REFUSED}
_ECHOED = ("content", "tool_calls", "function_call", "reasoning", "reasoning_content", "reasoning_details")


class OpenAI(ChatProtocol):
    @property
    def url(self) -> str:
        return self.endpoint.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"

    def headers(self, key: str | None) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def body(self, request: Request, parameters: Json) -> Json:
        body: Json = {}
        if not any(parameters.get(name) for name in _LIMIT_FIELDS):  # OpenAI refuses both at once.
            usual = "max_completion_tokens" if _FIRST_PARTY.match(self.endpoint.url) else "max_tokens"
            body[self.endpoint.max_tokens_field or usual] = request.max_output_tokens
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool.to_json()} for tool in request.tools]
        if request.response_schema is not None:
            schema = {"name": "reply", "schema": request.response_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body | parameters

    def opening(self, request: Request) -> list[Json]:
        return [{"role": "system", "content": request.system}] if request.system else []

    def tokens(self, usage: Json) -> tuple[int, int]:
        asked = count(usage, "prompt_tokens")
        # Some servers count reasoning in the total alone.
        rest = count(usage, "total_tokens") - asked if asked else 0
        return asked, max(count(usage, "completion_tokens"), rest)

    def read(self, reply: Json) -> Turn:
        match reply.get("choices"):
            case [dict(choice), *_]:
                finish, message = choice.get("finish_reason"), choice.get("message")
            case _:
                raise Malformed
        if choice.get("error"):
            raise fault_inside("the endpoint", choice["error"])
        if finish == "error":
            raise Transient("the endpoint failed while it wrote the reply")
        if isinstance(finish, str) and finish in _UNUSABLE:
            raise UnusableReply(_UNUSABLE[finish], _text(message) if isinstance(message, dict) else "")
        if finish not in _FINISHED:
            raise RequestError("the reply ended for a reason that is not known", str(finish))
        if not isinstance(message, dict):
            raise Malformed
        if message.get("refusal"):
            raise UnusableReply(REFUSED, str(message["refusal"]))
        legacy = [{"function": message["function_call"]}] if message.get("function_call") else []
        calls = message.get("tool_calls") or legacy
        if not isinstance(calls, list):
            raise Malformed
        return Turn(
            text=_text(message),
            calls=[_tool_call(call) for call in calls],
            call_ids=[call.get("id") for call in calls],
            message={"role": "assistant"} | {key: message[key] for key in _ECHOED if message.get(key)},
        )

    def tool_results(self, turn: Turn, results: list[str]) -> list[Json]:
        if "tool_calls" not in turn.message:
            return [{"role": "function", "name": turn.calls[0].name, "content": results[0]}]
        return [
            {"role": "tool", "tool_call_id": call_id, "content": result}
            for call_id, result in zip(turn.call_ids, results, strict=True)
        ]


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
        case {"function": {"name": str(name)} as function}:
            arguments = function.get("arguments") or {}
            parsed = json_object(arguments) if isinstance(arguments, str) else None
            return ToolCall(name, arguments if parsed is None else parsed)
    raise Malformed
