import json
from pathlib import Path

import pytest

from dev.testbed.runner_stub import (
    KEY,
    NOW,
    SECRET,
    calling,
    completion,
    error,
    outcome_of,
    plan_for,
    run_against,
    serving,
)
from tiergate.api.parts.endpoint import Endpoint
from tiergate.runner.models.protocols.openai import OpenAI
from tiergate.runner.run import run_plan

RECORDED = Path(__file__).parents[4] / "shared/models/replies"
TOOLS = {"tools": [{"name": "lookup"}, {"name": "alert"}]}


async def test_a_request_has_the_prompt_and_no_parameter_that_nobody_set():
    examples = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]
    request = {"system": "Be brief.", "examples": examples, "template": "Q: {{input}}"}
    report, [seen] = await run_against(
        completion(), request=request, endpoint=SECRET, keys={"gw": f" {KEY}\n"}
    )
    assert seen.path == "/v1/chat/completions"
    assert seen.headers["Authorization"] == f"Bearer {KEY}"
    assert seen.body == {
        "model": "small",
        "messages": [
            {"role": "system", "content": "Be brief."},
            *examples,
            {"role": "user", "content": "Q: q0"},
        ],
    }
    assert (report.candidate.outcomes[0].result, report.stopped) == ("Pass", None)
    assert report.candidate.usage.to_json() == {
        "calls": 1,
        "inputTokens": 10,
        "outputTokens": 2,
        "estimated": False,
    }


async def test_parameters_are_layered_and_null_removes_one():
    gateway = {"disable_fallbacks": True, "cache": {"no-cache": True, "no-store": True}}
    _, [seen] = await run_against(
        completion(),
        request={"parameters": {"temperature": 0, "seed": 1, "top_p": 0.5}},
        parameters={"temperature": None, "seed": 2, "disable_fallbacks": False, "model": "x", "stream": True},
        endpoint={"evalParameters": gateway},
    )
    del seen.body["messages"]
    assert seen.body == {"model": "small", "seed": 2, "top_p": 0.5, **gateway}


@pytest.mark.parametrize(
    ("endpoint", "parameters", "sent"),
    [
        ({}, {}, {"max_tokens": 9}),
        ({"maxTokensField": "max_completion_tokens"}, {}, {"max_completion_tokens": 9}),
        ({}, {"max_completion_tokens": 500}, {"max_completion_tokens": 500}),
    ],
)
async def test_one_token_limit_is_sent(endpoint, parameters, sent):
    options = {"request": {"maxOutputTokens": 9}, "endpoint": endpoint, "parameters": parameters}
    _, [seen] = await run_against(completion(), **options)
    assert {name: value for name, value in seen.body.items() if name.startswith("max_")} == sent


@pytest.mark.parametrize(
    ("url", "field"),
    [
        ("https://api.openai.com/v1", "max_completion_tokens"),
        ("https://team.openai.azure.com/openai/v1/", "max_completion_tokens"),
        ("https://api.openai.com.example.com/v1", "max_tokens"),
    ],
)
def test_the_token_limit_field_defaults_by_host(url, field):
    assert OpenAI(Endpoint(name="gw", url=url)).limit(9, {}) == {field: 9}


async def test_azure_takes_its_key_in_api_key_and_a_deployment_as_the_model():

    async with serving(completion(model="gpt-4o-mini-2024-07-18")) as stub:
        endpoint = SECRET | {"url": f"{stub.url}/openai/v1/", "apiKeyHeader": "api-key"}
        endpoint["headers"] = [{"name": "X-Team", "value": "evals"}, {"name": "Content-Length", "value": "1"}]
        plan = plan_for(stub.url, model="cheap-eu", endpoint=endpoint, others=["gpt-4o"])
        report = await run_plan(plan, keys={"gw": KEY})
    [seen] = stub.seen
    assert (seen.path, seen.body["model"]) == ("/openai/v1/chat/completions", "cheap-eu")
    assert (seen.headers["api-key"], seen.headers["x-team"]) == (KEY, "evals")
    assert "Authorization" not in seen.headers
    assert report.candidate.outcomes[0].result == "Pass"
    assert report.candidate.answered_by == ["gpt-4o-mini-2024-07-18"]


async def test_a_response_schema_is_asked_for():
    _, [seen] = await run_against(completion(), request={"responseSchema": {"type": "object"}})
    assert seen.body["response_format"] == {
        "type": "json_schema",
        "json_schema": {"name": "reply", "schema": {"type": "object"}},
    }


def filter_skipped():
    body = completion()
    body["choices"][0]["content_filter_results"] = {"error": {"code": "content_filter_error"}}
    return body


@pytest.mark.parametrize(
    ("answer", "result", "reason"),
    [
        (completion(finish="length"), "Fail", "cut off"),
        (completion(None, refusal="I cannot."), "Fail", "refused"),
        (completion(finish="content_filter"), "Fail", "filter blocked the reply"),
        ({"choices": [{"finish_reason": "content_filter"}]}, "Fail", "filter blocked the reply"),
        (error(400, code="content_filter"), "Fail", "filter blocked the prompt"),
        (error(400, code="context_length_exceeded"), "Fail", "context"),
        (filter_skipped(), "Pass", ""),
        (completion(refusal=None, tool_calls=None), "Pass", ""),
        (completion(reasoning="no"), "Pass", ""),
        (completion(reasoning_content="no"), "Pass", ""),
        (completion("<think>no</think>yes", reasoning_content="no"), "Pass", ""),
        (completion("no, wait</think>\nyes"), "Pass", ""),
        (completion([{"type": "thinking", "text": "no"}, {"type": "text", "text": "yes"}]), "Pass", ""),
        (completion(None, reasoning="yes"), "Fail", "empty"),
        (completion("", reasoning="yes"), "Fail", "empty"),
        (completion("<think>yes"), "Fail", "empty"),
        (calling(("lookup", "{}")), "Fail", "none was offered"),
        (completion(finish="abort"), "Error", "not known"),
        (completion(finish=["stop"]), "Error", "not known"),
        (error(400, "Unsupported value: 'temperature'", code="unsupported_value"), "Error", "answered 400"),
        (error(400, "Function tools with reasoning_effort are not supported"), "Error", "answered 400"),
        ((200, b"<html>Sign in</html>"), "Error", "not a reply of the OpenAI API"),
        ((200, b"[" * 100_000), "Error", "not a reply"),
        ({"choices": []}, "Error", "not a reply"),
        ({"choices": [{"message": "yes"}], "usage": {"prompt_tokens": "x"}}, "Error", "not a reply"),
        (completion(7), "Error", "not a reply"),
        (completion(tool_calls=[{"function": {}}]), "Error", "not a reply"),
    ],
)
async def test_how_a_reply_is_read(answer, result, reason):
    report, seen = await run_against(answer)
    [outcome] = report.candidate.outcomes
    assert (outcome.result, len(seen)) == (result, 1)
    assert report.stopped == (
        "EndpointError" if reason == "answered 400" else None
    )  # No retry would cure it.
    assert reason in outcome.reason


@pytest.mark.parametrize(
    "first",
    [
        (200, {"error": {"code": 502, "message": "Provider returned error"}}, NOW),
        (200, completion("no") | {"error": {"message": "interrupted"}}, NOW),
        (200, {"choices": [{"message": {"content": "no"}, "error": {"code": 503}}]}, NOW),
        (200, completion("no", finish="error"), NOW),
    ],
)
async def test_an_error_inside_a_200_is_tried_again_and_never_scored(first):
    assert (await outcome_of(first, completion())).result == "Pass"
    assert (await outcome_of(first)).result == "Error"


@pytest.mark.parametrize(
    ("headers", "result"),
    [
        ({"x-litellm-attempted-fallbacks": "1"}, "Error"),
        ({"x-litellm-attempted-fallbacks": "0", "x-litellm-model-group": "small"}, "Pass"),
        ({"x-litellm-model-group": "large"}, "Error"),
    ],
)
async def test_litellm_headers_outweigh_an_echoed_alias(headers, result):
    assert (await outcome_of((200, completion(), headers), others=["large"])).result == result


@pytest.mark.parametrize(
    ("asked", "other", "answered", "counts"),
    [
        ("gpt-4o", "gpt-4o-mini", "gpt-4o-2024-08-06", True),
        ("gpt-4o", "gpt-4o-mini", "gpt-4o-mini-2024-07-18", False),
        ("gpt-4o-mini", "gpt-4o", "gpt-4o-mini-2024-07-18", True),
        ("gpt-4o-mini", "gpt-4o", "gpt-4o-2024-08-06", False),
        ("gpt-4o-mini", "gpt-4o", "OpenAI/GPT-4o", False),
        ("gpt-4o", "gpt-4o-2024-05-13", "gpt-4o-2024-05-13", False),
        ("gpt-4o", "gpt-4o-2024-05-13", "gpt-4o-2024-08-06", True),
        ("gpt-4o-2024-05-13", "gpt-4o", "gpt-4o-2024-08-06", False),
        ("azure/gpt-4o", "openai/gpt-4o", "gpt-4o", True),
        ("gpt-4.1", "gpt-4", "gpt-4.1-2025-04-14", True),
        ("small-2", "small-1", "small-1", False),
        ("haiku", "claude-3-5-sonnet-latest", "us.anthropic.claude-3-5-sonnet-20241022-v2:0", False),
        ("llama3:8b", "llama3", "llama3:latest", False),
        ("llama3:8b", "llama3", "llama3:8b", True),
        ("small", "large", None, True),
    ],
)
async def test_another_tiers_answer_never_counts(asked, other, answered, counts):
    outcome = await outcome_of(completion(model=answered), model=asked, others=[other])
    assert outcome.result == ("Pass" if counts else "Error")
    assert counts or outcome.reason == f"another tier's model, {other}, answered in place of {asked}"


async def test_the_tool_loop_answers_from_canned_results():
    first = calling(("lookup", '{"id": 7}'), ("alert", "{}"))
    cases = [{"id": "a", "input": "q", "toolResults": {"lookup": {"owner": "Anna"}}}]
    report, seen = await run_against(first, completion(), request=TOOLS, cases=cases)
    assert [tool["function"]["name"] for tool in seen[0].body["tools"]] == ["lookup", "alert"]
    assert seen[1].body["messages"][1:] == [
        {"role": "assistant", "tool_calls": first["choices"][0]["message"]["tool_calls"]},
        {"role": "tool", "tool_call_id": "call-lookup", "content": '{"owner": "Anna"}'},
        {
            "role": "tool",
            "tool_call_id": "call-alert",
            "content": '{"error": "The tool has no result for this request."}',
        },
    ]
    [outcome] = report.candidate.outcomes
    assert (outcome.result, outcome.trajectory) == ("Pass", ["alert", "lookup"])


async def test_a_legacy_function_call_is_a_tool_call():
    first = completion(None, "function_call", function_call={"name": "lookup", "arguments": "{}"})
    cases = [{"id": "a", "input": "q", "toolResults": {"lookup": "Anna"}}]
    report, seen = await run_against(first, completion(), request=TOOLS, cases=cases)
    assert seen[1].body["messages"][-1] == {"role": "function", "name": "lookup", "content": "Anna"}
    assert report.candidate.outcomes[0].trajectory == ["lookup"]


@pytest.mark.parametrize(("steps", "result"), [(1, "Pass"), (3, "Fail")])
async def test_a_model_that_never_stops_calling_fails_unless_one_step_is_all_that_is_asked(steps, result):
    checks = [{"type": "tools_not_called", "tools": ["alert"]}]
    report, seen = await run_against(
        calling(("lookup", "")), request=TOOLS | {"maxSteps": steps}, checks=checks
    )
    [outcome] = report.candidate.outcomes
    assert (outcome.result, outcome.trajectory, len(seen)) == (result, ["lookup"] * steps, steps)


@pytest.mark.skipif(not RECORDED.is_dir(), reason="the recorded replies are not part of the project")
@pytest.mark.parametrize(
    ("name", "result", "reason", "stopped"),
    [
        ("ollama-normal", "Pass", "", None),
        ("ollama-length", "Fail", "cut off", None),
        ("ollama-context-overflow", "Fail", "empty", None),
        ("ollama-tool-call", "Error", "400", "EndpointError"),
        ("ollama-unknown-model", "Error", "404", "EndpointError"),
        ("llama-server-normal", "Pass", "", None),
        ("llama-server-length", "Fail", "cut off", None),
        ("llama-server-context-overflow", "Fail", "context", None),
        ("llama-server-tool-call", "Fail", "still called tools", None),
        ("llama-server-unknown-model", "Error", "does not know the model", "EndpointError"),
    ],
)
async def test_replies_recorded_from_real_servers(name, result, reason, stopped):
    recorded = json.loads((RECORDED / f"{name}.json").read_text())
    checks = [{"type": "contains", "value": "Paris"}]
    report, _ = await run_against((recorded["status"], recorded["body"]), request=TOOLS, checks=checks)
    [outcome] = report.candidate.outcomes
    assert (outcome.result, report.stopped) == (result, stopped)
    assert reason in outcome.reason
