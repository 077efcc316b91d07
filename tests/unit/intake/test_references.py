"""A reference is the whole answer and nothing else, or the call is left out with its cause."""

import json

import pytest

from tests.unit.intake.samples import (
    assistant,
    completion,
    gen_ai,
    generation,
    imported,
    inference,
    otlp,
    pair,
    payload,
    user,
)

TEXT = [{"type": "text", "text": "Tuesday."}]
ITEM = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Tuesday."}]}
RESPONSE = {
    "object": "response",
    "status": "completed",
    "output": [{"type": "reasoning", "summary": []}, ITEM],
}
CHUNK = {"object": "chat.completion.chunk", "choices": [{"delta": {"content": "Tues"}}]}
GEMINI = {"candidates": [{"content": {"role": "model", "parts": [{"text": "Tuesday."}]}}]}
REMARK = ITEM | {"phase": "commentary", "content": [{"type": "output_text", "text": "Let me look."}]}


def anthropic(stop_reason, content=TEXT):
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": stop_reason,
        "usage": {},
    }


def references(log_format, record):
    return [row["reference"] for row in imported(log_format, [record]).rows]


@pytest.mark.parametrize("encode", [lambda value: value, json.dumps, lambda v: json.dumps(json.dumps(v))])
@pytest.mark.parametrize(
    "output",
    [
        RESPONSE,
        {"type": "response.completed", "response": RESPONSE},
        [{"type": "response.created"}, {"type": "response.completed", "response": RESPONSE}],
        {"output": [ITEM]},
        ITEM,
        [REMARK, ITEM | {"phase": "final_answer"}],
        [completion()],
        GEMINI,
        anthropic("end_turn", [{"type": "text", "text": "Tues"}, {"type": "text", "text": "day."}]),
        [{"type": "thinking", "thinking": "Hm."}, *TEXT],
        [{"role": "thinking", "content": "Hm."}, assistant()],
        {"content": "Tuesday.", "reasoning_content": "Hm."},
        {
            "output": {"message": {"role": "assistant", "content": [{"text": "Tuesday."}]}},
            "stopReason": "end_turn",
        },
        {"type": "ai", "content": "Tuesday.", "response_metadata": {"finish_reason": "stop"}},
    ],
)
def test_an_answer_is_taken_out_of_its_wrapping(output, encode):
    assert references("langfuse", generation(output=encode(output), input=encode(user()))) == [assistant()]
    assert references("litellm", payload(response=encode(output))) == [assistant()]


@pytest.mark.parametrize(
    "answer",
    [
        {"status": "incomplete"},
        {"type": "message", "to": "a"},
        {"choices": [{"text": "a"}]},
        [{"role": "chef"}],
        [1],
    ],
)
def test_an_answer_that_is_json_stays_as_it_is(answer):
    text = json.dumps(answer)
    assert references("langfuse", generation(output=text)) == [assistant(text)]
    assert references("litellm", payload(response=text)) == [assistant(text)]


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (anthropic("refusal"), "refused"),
        (anthropic("pause_turn"), "paused"),
        (anthropic("max_tokens"), "cut off"),
        (anthropic(None), "broken off"),
        (completion(assistant(None, refusal="No.")), "refused"),
        (completion(finish_reason="guardrail_intervened"), "filter"),
        ({"choices": [completion()["choices"][0] | {"native_finish_reason": "pause_turn"}]}, "paused"),
        (completion(finish_reason="odd"), "unknown reason 'odd'"),
        (RESPONSE | {"status": "in_progress"}, "broken off"),
        ({"type": "response.incomplete", "response": RESPONSE | {"status": "incomplete"}}, "cut off"),
        ([ITEM | {"status": "incomplete"}], "cut off"),
        ([{"type": "web_search_call", "id": "w", "status": "completed"}, ITEM], "provider runs"),
        ([REMARK], "empty"),
        (CHUNK, "chunks"),
        ([CHUNK, CHUNK], "chunks"),
        ([GEMINI, GEMINI], "chunks"),
        ([{"type": "message_start"}, {"type": "content_block_delta"}], "chunks"),
        (f"data: {json.dumps(CHUNK)}\n\ndata: [DONE]", "chunks"),
        ({"generations": [[{"text": "Tuesday."}]]}, "wrapping"),
        ({"result": completion()}, "wrapping"),
        ({"content": "Tuesday."}, "wrapping"),
        (json.dumps(completion())[:50], "wrapping"),
        ("ModelResponse(id='a', choices=[])", "wrapping"),
        ("<openai.Stream object at 0x7f00>", "wrapping"),
        ([*user(), assistant()], "other speakers"),
        ([assistant(), assistant("Friday.")], "several messages"),
        ("<fully masked due to failed mask function>", "redacted"),
        ("[REDACTED]", "redacted"),
        ("It is on Tue...[truncated]", "cut short"),
    ],
)
def test_what_is_no_whole_answer_is_left_out(output, cause):
    assert cause in imported("langfuse", [generation(output=output)]).cause


def test_a_field_called_content_is_the_answer_where_json_was_asked_for():
    asked = {"response_format": {"type": "json_object"}}
    record = generation(output={"content": "a"}, modelParameters=asked)
    assert references("langfuse", record) == [assistant('{"content": "a"}')]


def test_a_body_that_is_not_known_is_no_answer():
    assert "wrapping" in imported("openai", [pair(response={"outputText": "Tuesday."})]).cause


@pytest.mark.parametrize(
    "fields",
    [
        {"error_str": "Client disconnected the request"},
        {"metadata": json.dumps({"error_information": {"error_code": "499"}})},
        {"stream": True, "response": completion(finish_reason=None)},
    ],
)
def test_a_stream_that_broke_off_is_left_out(fields):
    whole = payload("b", stream=True, error_str=None, error_information={"error_code": "", "error_class": ""})
    result = imported("litellm", [payload(**fields), whole])
    assert (result.ids, result.tally.left_out) == (["b"], {"answers that were broken off": 1})


def parallel_calls(prefix, start):
    attributes = {}
    for at, item in enumerate(["nails", "glue"], start):
        call = f"{prefix}.{at}.message.tool_calls.0.tool_call"
        attributes |= {f"{prefix}.{at}.message.role": "assistant", f"{call}.id": item}
        attributes |= {f"{call}.function.name": "stock", f"{call}.function.arguments": "{}"}
    return attributes


def test_a_replys_items_are_one_answer_and_its_choices_are_not():
    span = inference() | parallel_calls("llm.output_messages", 1)
    (reference,) = references("otel", otlp(span))
    assert [call["id"] for call in reference["tool_calls"]] == ["nails", "glue"]
    assert references("otel", otlp(span | {"llm.invocation_parameters": '{"n": 3}'})) == [assistant()]


def test_a_replys_items_are_one_turn_of_a_history():
    span = inference() | parallel_calls("llm.input_messages", 1)
    for at, item in enumerate(["nails", "glue"], 3):
        result = {"role": "tool", "tool_call_id": item, "content": "3"}
        span |= {f"llm.input_messages.{at}.message.{key}": value for key, value in result.items()}
    (row,) = imported("otel", [otlp(span)]).rows
    assert [turn["role"] for turn in row["messages"]] == ["user", "assistant", "tool", "tool"]


def test_a_thought_before_the_answer_is_dropped():
    span = {"llm.request.type": "chat", "gen_ai.prompt.0.content": "Bin day?"}
    span |= {"gen_ai.completion.0.role": "thinking", "gen_ai.completion.0.content": "Hm."}
    assert references("otel", otlp(span | {"gen_ai.completion.1.content": "Tuesday."})) == [assistant()]


@pytest.mark.parametrize("body", [RESPONSE | {"status": "incomplete"}, completion(None, "length", usage={})])
def test_a_spans_body_tells_how_its_answer_ended(body):
    assert "cut off" in imported("otel", [otlp(inference() | {"output.value": json.dumps(body)})]).cause


@pytest.mark.parametrize("text", ["a" * 2048, "é" * 2048, "語" * 682, "a" * 2047 + "\ufffd", "a" * 4095])
def test_a_text_that_ends_at_a_stores_limit_is_left_out(text):
    for span in (inference(question=text), inference(answer=text)):
        assert "where a store cuts" in imported("otel", [otlp(span)]).cause
    assert imported("otel", [otlp(inference(question=text + "Which day is it?"))]).rows
    assert imported("litellm", [payload(messages=user(text))]).rows


@pytest.mark.parametrize("key", ["gen_ai.system_instructions", "llm.invocation_parameters"])
def test_json_that_a_store_has_cut_is_left_out(key):
    assert "cut short" in imported("otel", [otlp(gen_ai(**{key: '[{"type": "text", "content": "Be'}))]).cause
