"""One case on each of the three APIs. The official SDKs' types say what a request and a reply look like."""

import json
from collections.abc import Iterator
from functools import cache

import pytest
from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses import Response
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import TypeAdapter, ValidationError

from dev.testbed.runner_stub import APIS, REASONING, THINKING, completion, response, run_against, said, turn

PNG, PDF = "data:image/png;base64,aW1n", "data:application/pdf;base64,cGRm"
SCHEMA = {"type": "object", "properties": {"why": {"type": "string"}, "code": {"type": "integer"}}}
RESPONSES = {"api": "OpenAIResponses"}
LOOKUP = {"tools": [{"name": "lookup"}]}
REQUESTS = {
    "OpenAI": CompletionCreateParamsNonStreaming,
    "Anthropic": MessageCreateParamsNonStreaming,
    "OpenAIResponses": ResponseCreateParamsNonStreaming,
}


def called(id_, order):
    function = {"name": "orders.get", "arguments": json.dumps({"id": order})}
    return {"id": id_, "type": "function", "function": function}


ATTACHED = [
    {"type": "text", "text": "Refund these."},
    {"type": "image_url", "image_url": {"url": PNG}},
    {"type": "file", "file": {"file_data": PDF, "filename": "bill.pdf"}},
]
HISTORY = [
    {"role": "user", "content": ATTACHED},
    {"role": "assistant", "content": "Looking.", "tool_calls": [called("get:0", 7), called("get:1", 8)]},
    {"role": "tool", "tool_call_id": "get:1", "content": "lost"},
    {"role": "tool", "tool_call_id": "get:0", "content": "shipped"},
    {"role": "developer", "content": "Be kind."},
    {"role": "user", "content": "And 9?"},
    {"role": "assistant", "content": "", "tool_calls": [called("get:0", 9)]},
    {"role": "tool", "tool_call_id": "get:0", "content": ""},
]
CASE = {
    "id": "a",
    "system": "Own prompt.",
    "tools": [{"name": "orders.get", "parameters": SCHEMA}, {"name": "orders_get", "strict": True}],
    "messages": HISTORY,
    "toolResults": {"orders.get": "unknown"},
    "toolResponses": [{"tool": "orders.get", "when": {"id": 10}, "result": {"state": "packed"}}],
    "checks": [{"type": "trajectory_match", "calls": [{"name": "orders.get", "arguments": {"id": 10}}]}],
}
REQUEST = {"system": "Shared prompt.", "responseSchema": SCHEMA, "maxOutputTokens": 99, **LOOKUP}


@cache
def adapter(api):
    return TypeAdapter(REQUESTS[api])


def validate(api, body):
    def consume(value):  # pydantic checks an Iterable only as it is read.
        for each in (
            value.values() if isinstance(value, dict) else value if isinstance(value, list | Iterator) else ()
        ):
            consume(each)

    consume(adapter(api).validate_python(body))
    assert body.keys() <= REQUESTS[api].__annotations__.keys()


async def converse(api):
    first = turn(api, "One moment.", [("orders_get_2", {"id": 10})])
    report, seen = await run_against(first, turn(api), cases=[CASE], request=REQUEST, endpoint={"api": api})
    return report.candidate.outcomes[0], [each.body for each in seen]


@pytest.mark.parametrize("api", APIS)
async def test_a_whole_conversation_is_a_request_that_the_sdk_would_send(api):
    outcome, bodies = await converse(api)
    assert (outcome.result, outcome.trajectory) == ("Pass", ["orders.get"])
    for body in bodies:
        validate(api, body)
    text = json.dumps(bodies[1])
    assert "orders.get" not in text and "lookup" not in text and "Shared prompt." not in text
    assert "Own prompt." in text and "packed" in text
    assert text.index('"why"') < text.index('"code"') and text.rindex('"why"') < text.rindex('"code"')


@pytest.mark.parametrize("api", APIS)
def test_the_sdks_types_refuse_a_turn_of_another_shape(api):
    turns = [{"role": "user", "content": [{"type": "picture"}]}]
    with pytest.raises(ValidationError):
        validate(api, {"model": "m", "max_tokens": 1, "messages": turns, "input": turns})


def test_the_scripted_replies_are_the_sdks():
    Response.model_validate(turn("OpenAIResponses", "a", [("b", {})]))
    Message.model_validate(turn("Anthropic", "a", [("b", {})]))


@pytest.mark.parametrize("api", APIS)
async def test_a_tools_result_may_be_an_image_or_a_file_with_no_name(api):
    shown = {
        "role": "tool",
        "tool_call_id": "get:1",
        "content": [ATTACHED[1], {"type": "file", "file": {"file_data": PDF}}],
    }
    case = {"id": "a", "messages": [{"role": "user", "content": "q"}, HISTORY[1], shown, HISTORY[3]]}
    _, [seen] = await run_against(turn(api), cases=[case], endpoint={"api": api})
    validate(api, seen.body)
    text = json.dumps(seen.body)
    assert "aW1n" in text and "cGRm" in text and (api == "Anthropic" or "file.pdf" in text)
    assert api != "OpenAI" or [each["role"] for each in seen.body["messages"][2:]] == ["tool", "tool", "user"]


async def test_chat_completions_get_the_turns_as_they_were_logged():
    _, (body, _) = await converse("OpenAI")
    renamed = json.loads(json.dumps(HISTORY).replace("orders.get", "orders_get_2"))
    assert body["messages"] == [{"role": "system", "content": "Own prompt."}, *renamed]


async def test_messages_get_blocks_in_turns_that_alternate():
    def use(id_, order):
        return {"type": "tool_use", "id": id_, "name": "orders_get_2", "input": {"id": order}}

    def result(id_, text):
        return {"type": "tool_result", "tool_use_id": id_, "content": text}

    _, (_, body) = await converse("Anthropic")
    assert body["system"] == "Own prompt.\n\nBe kind."
    assert [message["role"] for message in body["messages"]] == ["user", "assistant"] * 3 + ["user"]
    attached, calls, results, call, last, own, _ = (message["content"] for message in body["messages"])
    assert attached[1:] == [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "aW1n"}},
        {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "cGRm"}},
    ]
    assert calls == [{"type": "text", "text": "Looking."}, use("get_0", 7), use("get_1", 8)]
    assert results == [
        result("get_1", "lost"),
        result("get_0", "shipped"),
        {"type": "text", "text": "And 9?"},
    ]
    assert (call, last, own[0]) == ([use("get_0_2", 9)], [result("get_0_2", "")], THINKING)


async def test_responses_get_items_and_their_own_reasoning_back():
    _, (first, second) = await converse("OpenAIResponses")
    assert (first["instructions"], first["max_output_tokens"]) == ("Own prompt.", 99)
    assert [tool["strict"] for tool in first["tools"]] == [False, True]
    assert first["text"]["format"] == {
        "type": "json_schema",
        "name": "reply",
        "schema": SCHEMA,
        "strict": False,
    }
    assert first["input"][0]["content"][1:] == [
        {"type": "input_image", "image_url": PNG, "detail": "auto"},
        {"type": "input_file", "file_data": PDF, "filename": "bill.pdf"},
    ]
    kinds = [item.get("call_id") or item["role"] for item in first["input"]]
    assert " ".join(kinds) == "user assistant get_0 get_1 get_1 get_0 developer user get_0_2 get_0_2"
    reasoning, text, call, output = second["input"][len(kinds) :]
    assert (reasoning, text, call["id"]) == (REASONING, said("One moment."), "fc_call_0")
    assert output == {"type": "function_call_output", "call_id": "call_0", "output": '{"state": "packed"}'}


@pytest.mark.parametrize(
    ("options", "sent"),
    [
        ({}, False),
        ({"request": {"parameters": {"store": True}}}, True),
        ({"parameters": {"store": True}}, True),
        ({"parameters": {"store": None}}, "nothing"),
    ],
)
async def test_responses_are_stored_only_on_request(options, sent):
    _, [seen] = await run_against(response("yes"), endpoint=RESPONSES, **options)
    assert seen.body.get("store", "nothing") == sent


async def test_responses_that_are_not_stored_ask_for_their_reasoning():
    options = {"parameters": {"text": {"verbosity": "low"}}, "endpoint": RESPONSES}
    report, [seen] = await run_against(response("yes"), request=REQUEST, **options)
    assert (seen.path, seen.body["include"]) == ("/v1/responses", ["reasoning.encrypted_content"])
    assert seen.body["text"].keys() == {"format", "verbosity"}
    assert (report.candidate.usage.input_tokens, report.candidate.usage.output_tokens) == (10, 7)


@pytest.mark.parametrize("api", APIS)
async def test_a_case_with_a_reference_asks_for_one_turn(api):
    case = {"id": "a", "input": "q", "reference": {"role": "assistant", "content": "never sent"}}
    options = {"request": LOOKUP, "checks": [{"type": "trajectory_match", "calls": ["lookup"]}]}
    report, [seen] = await run_against(
        turn(api, "", [("lookup", {})]), cases=[case], endpoint={"api": api}, **options
    )
    assert report.candidate.outcomes[0].result == "Pass"
    assert "never sent" not in json.dumps(seen.body)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("beside", "last", "result", "lapse"),
    [
        ("Looking.", "Shipped.", "Pass", None),
        ("<think>walrus</think>", "Shipped.", "Pass", None),
        ("It is walrus.", "Shipped.", "Fail", None),
        ("Looking.", "", "Fail", "Empty"),
        ("Looking.", " \u200b\n<thought>Done.</thought>", "Fail", "Empty"),
    ],
)
async def test_each_turns_visible_text_counts(api, beside, last, result, lapse):
    options = {"request": LOOKUP, "checks": [{"type": "contains", "value": "walrus", "negate": True}]}
    answers = turn(api, beside, [("lookup", {})]), turn(api, last)
    [outcome] = (await run_against(*answers, endpoint={"api": api}, **options))[0].candidate.outcomes
    assert (outcome.result, outcome.lapse) == (result, lapse)


@pytest.mark.parametrize(("commentary", "result"), [("Let me see.", "Pass"), ("walrus", "Fail")])
async def test_commentary_is_shown_and_is_not_the_answer(commentary, result):
    checks = [
        {"type": "exact_match", "value": "yes"},
        {"type": "contains", "value": "walrus", "negate": True},
    ]
    answer = response(said(commentary, phase="commentary"), said("yes", phase="final_answer"))
    report, _ = await run_against(answer, checks=checks, endpoint=RESPONSES)
    assert report.candidate.outcomes[0].result == result


@pytest.mark.parametrize(
    "written", [{}, *({"arguments": a} for a in (None, "", " ", "null", "{}", {}, "[]", '""'))]
)
async def test_a_call_with_no_arguments_is_read_and_goes_back_as_json(written):
    first = completion(None, "tool_calls", tool_calls=[{"function": {"name": "lookup", **written}}])
    checks = [{"type": "trajectory_match", "arguments": "Exact", "calls": [{"name": "lookup"}]}]
    report, seen = await run_against(first, completion(), request=LOOKUP, checks=checks)
    _, echoed, result = seen[1].body["messages"]
    assert report.candidate.outcomes[0].result == "Pass"
    function = {"name": "lookup", "arguments": "{}"}
    assert echoed["tool_calls"] == [{"id": result["tool_call_id"], "type": "function", "function": function}]


@pytest.mark.parametrize(
    "thought",
    [
        {"reasoning_content": ""},
        {"reasoning": "hm"},
        {"reasoning_details": [{"type": "reasoning.encrypted", "data": "x"}]},
        {"reasoning_content": "no", "thinking_blocks": [THINKING]},
    ],
)
async def test_reasoning_goes_back_as_it_came(thought):
    first = turn("OpenAI", "", [("lookup", {})])
    message = first["choices"][0]["message"]
    message |= thought
    message["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "c2ln"}}
    _, seen = await run_against(first, completion(), request=LOOKUP)
    assert seen[1].body["messages"][1] == {
        "role": "assistant",
        "tool_calls": message["tool_calls"],
        **thought,
    }


async def test_long_names_stay_apart_and_a_forced_choice_follows_its_tool():
    names = [f"{'n' * 70} {end}" for end in "ab"]
    choice = {"type": "function", "function": {"name": names[1]}}
    request = {
        "tools": [{"name": name} for name in names],
        "maxSteps": 1,
        "parameters": {"tool_choice": choice},
    }

    def as_forced(seen):
        return turn("OpenAI", "", [(seen.body["tool_choice"]["function"]["name"], {})])

    checks = [{"type": "trajectory_match", "calls": [names[1]]}]
    report, [seen] = await run_against(as_forced, request=request, checks=checks)
    assert [tool["function"]["name"] for tool in seen.body["tools"]] == ["n" * 64, "n" * 62 + "_2"]
    assert report.candidate.outcomes[0].result == "Pass"
