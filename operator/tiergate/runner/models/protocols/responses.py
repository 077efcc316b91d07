"""OpenAI's Responses API. Each request carries the whole conversation."""

from typing import ClassVar

from tiergate.api.base import Json
from tiergate.api.evalset import ChatMessage, FilePart, ImagePart, TextPart
from tiergate.evals.checks.prompt import Prompt
from tiergate.runner.faults import RequestError, Transient, lapsed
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


class OpenAIResponses(ChatProtocol):
    """OpenAI's Responses, into whose items a case's turns are translated."""

    path = "/responses"
    conversation_field = "input"
    defaults: ClassVar[Json] = {"store": False}  # Or the provider keeps every case and reply.

    def limit(self, tokens: int | None, parameters: Json) -> Json:
        return {"max_output_tokens": tokens} | parameters

    def body(self, prompt: Prompt, parameters: Json) -> Json:
        body: Json = {"instructions": prompt.system or None}
        if prompt.tools:
            # This API is strict unless it is told otherwise, and then refuses most schemas.
            body["tools"] = [{"type": "function", "strict": False} | tool.to_json() for tool in prompt.tools]
            if parameters.get("store") is False and prompt.max_steps > 1:  # No id can stand for it then.
                body["include"] = ["reasoning.encrypted_content"]
        body |= parameters
        config = body.get("text", {})  # A tier may set its verbosity here.
        if prompt.response_schema is not None and isinstance(config, dict):
            schema = {
                "type": "json_schema",
                "name": "reply",
                "schema": prompt.response_schema,
                "strict": False,
            }
            body["text"] = {"format": schema} | config
        return body | {
            "input": [item for turn in with_fit_call_ids(prompt.messages) for item in _items(turn)]
        }

    def tokens(self, usage: Json) -> tuple[int, int]:
        return count(usage, "input_tokens"), count(usage, "output_tokens")

    def read(self, reply: Json) -> Turn:
        output = reply.get("output")
        if not isinstance(output, list):
            raise Malformed
        messages = of_type(output, "message")
        asides = [text_of(each.get("content")) for each in messages if each.get("phase") == "commentary"]
        answers = [text_of(each.get("content")) for each in messages if each.get("phase") != "commentary"]
        text = "\n".join(answers)
        _check_status(reply, text)
        if refusal := "".join(refusal_in(each.get("content")) for each in messages):
            raise lapsed("Refused", refusal)
        written = of_type(output, "function_call")
        if any(each.get("status") == "incomplete" for each in (*messages, *written)):
            raise lapsed("CutOff", text)
        calls = [tool_call(each.get("name"), each.get("arguments")) for each in written]
        for each, call in zip(written, calls, strict=True):
            each["arguments"] = arguments_to_echo(each.get("arguments"), call)
        if calls:  # What comes with calls is no answer, whatever its phase.
            text, asides = "\n".join([*asides, *answers]), []
        # Every item goes back, reasoning included. Some servers write nulls that they do not take.
        items = [item for item in output if isinstance(item, dict)]
        echo = [{key: value for key, value in item.items() if value is not None} for item in items]
        return Turn(text, calls, [each.get("call_id") for each in written], echo, asides)

    def tool_results(self, turn: Turn, results: list[str]) -> list[Json]:
        return [
            {"type": "function_call_output", "call_id": call_id, "output": result}
            for call_id, result in zip(turn.call_ids, results, strict=True)
        ]


def _check_status(reply: Json, text: str) -> None:
    details = reply.get("incomplete_details")
    check_ending(details.get("reason") if isinstance(details, dict) else None, text)
    match str(reply.get("status") or "completed").casefold():
        case "completed":
            return
        case "incomplete":
            raise lapsed("CutOff", text)
        case "failed" | "cancelled":
            raise Transient("the endpoint failed while it wrote the reply")
        case status:
            raise RequestError("the endpoint has not finished the reply", status)


def _items(turn: ChatMessage) -> list[Json]:
    is_text = turn.role == "assistant" or not isinstance(turn.content, list)
    content = turn.text if is_text else [_part(part) for part in turn.parts]
    if turn.role == "tool":
        return [{"type": "function_call_output", "call_id": turn.tool_call_id, "output": content}]
    calls = [
        {"type": "function_call", "call_id": call.id} | call.function.to_json()
        for call in turn.tool_calls or ()
    ]
    message = {"role": turn.role, "content": content} | ({"phase": turn.phase} if turn.phase else {})
    return calls if calls and not content else [message, *calls]


def _part(part: TextPart | ImagePart | FilePart) -> Json:
    if isinstance(part, TextPart):
        return {"type": "input_text", "text": part.text}
    if isinstance(part, ImagePart):
        return {
            "type": "input_image",
            "image_url": part.image_url.url,
            "detail": part.image_url.detail or "auto",
        }
    return {
        "type": "input_file",
        "file_data": part.file.file_data,
        "filename": part.file.filename or UNNAMED_FILE,
    }
