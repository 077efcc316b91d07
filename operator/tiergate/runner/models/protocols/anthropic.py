"""Anthropic's Messages API."""

from tiergate.api.base import Json
from tiergate.api.evalset import Request
from tiergate.evals.checks.base import ToolCall
from tiergate.runner.faults import CUT_OFF, OVERFLOW, REFUSED, RequestError, UnusableReply
from tiergate.runner.models.protocols.base import ChatProtocol, Malformed, Turn, count, text_of

_VERSION = "2023-06-01"
_DEFAULT_MAX_TOKENS = 4096
_FINISHED = ("end_turn", "stop_sequence", "tool_use")
_UNUSABLE = {"max_tokens": CUT_OFF, "model_context_window_exceeded": OVERFLOW, "refusal": REFUSED}


class Anthropic(ChatProtocol):
    @property
    def url(self) -> str:
        return self.endpoint.url.rstrip("/").removesuffix("/messages").removesuffix("/v1") + "/v1/messages"

    def headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": _VERSION} | ({"x-api-key": key} if key else {})

    def body(self, request: Request, parameters: Json) -> Json:
        body: Json = {"system": request.system or None}
        if request.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in request.tools
            ]
        body |= parameters
        body["max_tokens"] = body.get("max_tokens") or request.max_output_tokens or _DEFAULT_MAX_TOKENS
        config = body.get("output_config", {})  # A tier may set its effort here.
        if request.response_schema is not None and isinstance(config, dict):
            schema = {"type": "json_schema", "schema": request.response_schema}
            body["output_config"] = {"format": schema} | config
        return body

    def opening(self, request: Request) -> list[Json]:
        return []

    def tokens(self, usage: Json) -> tuple[int, int]:
        asked = count(usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        return asked, count(usage, "output_tokens")

    def read(self, reply: Json) -> Turn:
        blocks, stop = reply.get("content"), reply.get("stop_reason")
        if not isinstance(blocks, list) or not isinstance(stop, str):
            raise Malformed
        if stop in _UNUSABLE:
            raise UnusableReply(_UNUSABLE[stop], text_of(blocks))
        if stop == "pause_turn":
            raise RequestError("the endpoint paused the reply before its end", text_of(blocks))
        if stop not in _FINISHED:
            raise RequestError("the reply ended for a reason that is not known", stop)
        uses = [block for block in blocks if isinstance(block, dict) and block.get("type") == "tool_use"]
        if not all(isinstance(use.get("name"), str) for use in uses):
            raise Malformed
        return Turn(
            text=text_of(blocks),
            calls=[ToolCall(use["name"], use.get("input", {})) for use in uses],
            call_ids=[use.get("id") for use in uses],
            message={"role": "assistant", "content": blocks},  # Thinking blocks must go back untouched.
        )

    def tool_results(self, turn: Turn, results: list[str]) -> list[Json]:
        blocks = [
            {"type": "tool_result", "tool_use_id": call_id, "content": result}
            for call_id, result in zip(turn.call_ids, results, strict=True)
        ]
        return [{"role": "user", "content": blocks}]
