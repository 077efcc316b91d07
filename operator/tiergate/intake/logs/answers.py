"""A call's whole answer, out of whatever a log has wrapped it in. What is not plainly that is refused."""

import json
import re
from typing import Any

from tiergate.api.base import Json, clip
from tiergate.evals.casefiles.messages import chat_messages, first_of, is_content
from tiergate.evals.checks.reply import Reply
from tiergate.evals.endings import FINISHED, LAPSES_BY_WORD, PASSING_FAULTS, PAUSED, word_of
from tiergate.intake.logs.call import BROKEN_OFF, FAILED, Exchange
from tiergate.intake.logs.values import count_in, object_in, objects_in, unquoted

_CUT_OFF = "answers that were cut off"
_REFUSED = "answers that the model refused"
_STOPPED = "answers that a filter or a fault ended"
_CHUNKS = "answers that were logged as a stream's chunks"
_WRAPPED = "answers in a wrapping that is not known"
EMPTY = "answers that are empty or were not logged"
LAPSES = (_CUT_OFF, _REFUSED, _STOPPED)  # Causes that are the model's own doing.
_BY_LAPSE = {"CutOff": _CUT_OFF, "TooLong": _CUT_OFF, "Refused": _REFUSED}
_BY_WORD = {
    **{word: _BY_LAPSE.get(lapse, _STOPPED) for word, lapse in LAPSES_BY_WORD.items()},
    **dict.fromkeys([*PASSING_FAULTS, "failed"], _STOPPED),
    **dict.fromkeys(["cancelled", "canceled", "abort", "in_progress", "queued"], BROKEN_OFF),
    "incomplete": _CUT_OFF,
    PAUSED: "answers that were paused before their end",
}
_SPEAKERS = ("assistant", "model", "ai")
_THOUGHTS = ("reasoning", "thinking")
_ITEMS = ("message", "reasoning", "function_call")
_ENDING_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
# No task asks for these in its answer, so they mark an SDK's or a provider's object.
_OF_A_MESSAGE = {"reasoning_content", "tool_calls", "function_call", "additional_kwargs", "response_metadata"}
_OF_A_WRAPPING = {
    *_OF_A_MESSAGE,
    *_ENDING_KEYS,
    *("toolCalls", "generations", "llm_output", "lc", "usage_metadata", "usageMetadata", "call_id"),
}
_TEXT_ALONE = {"content", "text", "completion", "output_text", "reasoning", "thinking", "refusal", "role"}
_EVENT = re.compile(r"response\.|(message|content_block)_(start|delta|stop)$")
_EVENT_STREAM = re.compile(r"\s*(event: \S+\s+)?data: ?\{")
_PYTHON_OBJECT = re.compile(
    r"\[?(<[\w. ]+ object .{0,200}at 0x|\{'(role|id|choices|content|type)': |content=.*additional_kwargs=\{"
    r"|(Model\w*Response\w*|\w*ChatCompletion\w*|\w*Response\w*|\w*Message\w*)\((id|content|role)=)",
    re.DOTALL,
)
_START_OF_A_BODY = re.compile(r'\[?\{.{0,400}?"(choices": ?\[\{|role": ?"assistant"|object": ?"response")')


def ending_of(body: Json) -> Any:
    choice = next(iter(objects_in(first_of(body, "choices", "candidates"))), body)
    return first_of(choice, *_ENDING_KEYS)


def _check_ending(reason: Any) -> None:
    word = word_of(reason).removeprefix("finishreason.").replace("-", "_")
    if word not in FINISHED and word not in ("", "none"):
        raise ValueError(_BY_WORD.get(word, f"answers that ended for the unknown reason {clip(word, 30)!r}"))


def _is_a_chunk(value: Json) -> bool:
    choices = objects_in(value.get("choices"))
    return bool(
        (choices and "delta" in choices[0] and not choices[0].get("message"))
        or _EVENT.match(str(value.get("type")))
        or value.get("done") is False  # Ollama's.
    )


def _is_an_item(value: Json) -> bool:
    kind = str(value.get("type"))
    has_a_body = value.keys() & {"role", "content", "summary", "arguments", "action"}
    return bool(
        (kind in _ITEMS and has_a_body) or (kind.endswith("_call") and {"id", "status"} <= value.keys())
    )


def _is_a_turn(value: Json) -> bool:
    speaks = value.get("role") in _SPEAKERS or value.get("type") == "ai"
    return speaks and bool(value.keys() & {"content", "parts", "tool_calls", "function_call", "refusal"})


def _is_a_body(value: Json) -> bool:
    choices = objects_in(first_of(value, "choices", "candidates"))
    is_a_choice = choices and choices[0].keys() & {"message", "delta", *_ENDING_KEYS}
    items = objects_in(value.get("output"))
    return bool(
        is_a_choice
        or (choices and _is_a_turn(object_in(choices[0].get("content"))))
        or value.get("object") in ("response", "chat.completion", "text_completion")
        or (items and all(map(_is_an_item, items)))
    )


def _has_said_something(turn: Json) -> bool:
    return turn.get("role") not in _THOUGHTS and any(
        each.keys() & {"content", "tool_calls"} for each in chat_messages([turn])
    )


class _Unwrapping:
    """Each method gives the answer's messages, or None for a value that is the answer itself."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange

    def of(self, value: Any) -> list[Json] | None:
        if isinstance(value, dict):
            return self._of_object(value)
        if not isinstance(value, list) or not value or not all(isinstance(each, dict) for each in value):
            return None
        if _is_a_chunk(value[-1]) and "response" in value[-1]:
            return self._of_object(value[-1])
        if all("role" in each and "type" not in each for each in value) and any(map(_is_a_turn, value)):
            return self._of_turns(value)
        if any(map(_is_an_item, value)):
            return value
        if is_content(value) or all(each.get("type") in ("text", "tool_use", *_THOUGHTS) for each in value):
            return [{"role": "assistant", "content": value}]
        if len(value) == 1:
            return self._of_object(value[0])
        if any(_is_a_chunk(each) or _is_a_body(each) for each in value):
            raise ValueError(_CHUNKS)
        if any(each.keys() & _OF_A_WRAPPING or _is_a_turn(each) or "function" in each for each in value):
            raise ValueError(_WRAPPED)
        return None

    def _of_turns(self, turns: list[Json]) -> list[Json]:
        """They are the choices of a reply, or the parts of one."""
        if any(turn["role"] not in (*_SPEAKERS, *_THOUGHTS) for turn in turns):
            raise ValueError("answers that were logged with other speakers' turns")
        said, request = list(filter(_has_said_something, turns)), self._exchange.request
        if (count_in(first_of(request, "n", "choice.count", "candidate_count")) or 1) > 1:
            return said[:1]
        if len(said) < 2 or self._exchange.lists == "parts":
            return [turn for turn in turns if turn["role"] not in _THOUGHTS]
        if not any("tool_calls" in turn for turn in chat_messages(said)):
            if self._exchange.lists == "choices":
                return said[:1]
        elif sum(ending_of(turn) is not None for turn in said) < 2:
            return said
        raise ValueError("answers of several messages, which may be choices or parts of one")

    def _of_body(self, body: Json) -> list[Json]:
        if body.get("error"):
            raise ValueError(FAILED)
        if not (choices := objects_in(first_of(body, "choices", "candidates"))):
            _check_ending(body.get("status"))
            _check_ending(object_in(body.get("incomplete_details")).get("reason"))
            return objects_in(body.get("output"))
        choice = choices[0]
        for holder in (choice, object_in(choice.get("provider_specific_fields"))):
            # A gateway turns a word that it does not know into stop, and keeps the provider's apart.
            if cause := _BY_WORD.get(word_of(holder.get("native_finish_reason"))):
                raise ValueError(cause)
        _check_ending(ending := ending_of(choice))
        if ending is None and "finish_reason" in choice and self._exchange.request.get("stream"):
            raise ValueError(BROKEN_OFF)
        turn = choice.get("message") or choice.get("content")
        return [{"role": "assistant"} | (turn if isinstance(turn, dict) else {"content": choice.get("text")})]

    def _of_object(self, value: Json) -> list[Json] | None:
        if _is_a_chunk(value):
            if value.get("type") not in ("response.completed", "response.incomplete", "response.failed"):
                raise ValueError(_CHUNKS)
            return self._of_body(object_in(value.get("response")))
        if _is_a_body(value):
            return self._of_body(value)
        if value.get("error") and value.keys() & {"object", "type", "id"}:
            raise ValueError(FAILED)
        if _is_a_turn(value) or _is_an_item(value):
            if "usage" in value and value.get("stop_reason", "") is None:  # The start of Anthropic's stream.
                raise ValueError(BROKEN_OFF)
            return [value]
        for turn in (
            value.get("message"),
            value.get("content"),
            object_in(value.get("output")).get("message"),
        ):
            if isinstance(turn, dict) and _is_a_turn(turn):
                _check_ending(ending_of(value))
                return [turn]
        if value.keys() & _OF_A_MESSAGE and value.keys() & {"content", "tool_calls", "function_call"}:
            return [value | {"role": "assistant"}]
        if value.keys() & _OF_A_WRAPPING or _holds_a_reply(value):
            raise ValueError(_WRAPPED)
        return None


def _holds_a_reply(value: Json) -> bool:
    inner = (each for member in value.values() for each in (member if isinstance(member, list) else [member]))
    has_usage = object_in(value.get("usage")).keys() & {"total_tokens", "output_tokens", "outputTokens"}
    return bool(has_usage) or any(isinstance(v, dict) and (_is_a_turn(v) or _is_a_body(v)) for v in inner)


def _written(exchange: Exchange, *, wants_json: bool) -> list[Json]:
    response = exchange.response
    if (turns := _Unwrapping(exchange).of(value := unquoted(response))) is not None:
        return turns
    if isinstance(value, str):
        if _EVENT_STREAM.match(value):
            raise ValueError(_CHUNKS)
        if _PYTHON_OBJECT.match(value) or _START_OF_A_BODY.match(value):
            raise ValueError(_WRAPPED)
    if response and not isinstance(response, str):
        may_be_a_message = isinstance(response, dict) and response.keys() <= _TEXT_ALONE and not wants_json
        if may_be_a_message or not exchange.parses_answers:
            raise ValueError(_WRAPPED)
        response = json.dumps(response, ensure_ascii=False)
    return [{"role": "assistant", "content": response or None}]


def _check_whole(message: Json) -> None:
    for holder in (message, object_in(message.get("response_metadata"))):
        _check_ending(ending_of(holder))
    _check_ending(message.get("status"))
    parts = objects_in(content) if isinstance(content := message.get("content"), list) else []
    if message.get("refusal") or any(part.get("type") == "refusal" for part in parts):
        raise ValueError(_REFUSED)
    if _is_an_item(message) and message["type"] not in _ITEMS:
        raise ValueError("answers that use a tool which the provider runs")


def reference_of(exchange: Exchange, *, wants_json: bool) -> Json:
    """Raises ValueError, with why the call has none."""
    for reason in exchange.finish_reasons[: 1 if exchange.lists == "choices" else None]:
        _check_ending(reason)
    written = _written(exchange, wants_json=wants_json)
    for message in written:
        _check_whole(message)
    turns = [turn for turn in chat_messages(written) if turn["role"] == "assistant"]
    calls = [each for turn in turns for each in turn.get("tool_calls", ())]
    # As in a run, a remark on the way is no part of a final answer.
    contents = [t["content"] for t in turns if "content" in t and (calls or t.get("phase") != "commentary")]
    parts = [part for c in contents for part in (c if isinstance(c, list) else [{"text": c}])]
    if any("text" not in part for part in parts):
        raise ValueError("answers with an image or a file")
    # A provider splits one text into blocks, as at each citation.
    text = "\n".join(
        c if isinstance(c, str) else "".join(str(p["text"] or "") for p in c) for c in filter(None, contents)
    )
    if not calls and not Reply(text).answer:
        raise ValueError(EMPTY)
    return (
        {"role": "assistant"} | ({"content": text} if text else {}) | ({"tool_calls": calls} if calls else {})
    )
