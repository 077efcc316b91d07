"""The official SDKs as a harness's clients, and the tools that a harness may offer."""

from contextlib import aclosing, asynccontextmanager

import anthropic
import openai
import pytest

from dev.testbed.runner_stub import error, plan_for, serving, turn
from tiergate.api.evalset import Request
from tiergate.runner.budget import RunBudget
from tiergate.runner.harness.proxy import Proxy
from tiergate.runner.harness.requests import forbidden
from tiergate.runner.harness.results.base import lapse_in
from tiergate.runner.keys import ApiKeys
from tiergate.runner.models.chat import Chat, connect

ASKED = [{"role": "user", "content": "q"}]
CALLS = [("lookup", {"id": 7})]
HAS_A_MODEL = {"type": "object", "properties": {"model": {"type": "string"}}}


@asynccontextmanager
async def client_of(api, answer):
    async with serving(answer) as stub:
        plan, budget = plan_for(stub.url, endpoint={"api": api}), RunBudget(None)
        target, meter = plan.candidate, budget.meter("candidate")
        async with aclosing(connect(target.endpoint, None, budget)) as connection:
            chat = Chat(target, Request(), connection=connection, account=meter, keys=ApiKeys(plan, {}))
            async with Proxy(target, chat, budget).serving() as env:
                kind, name = (
                    (anthropic.AsyncAnthropic, "ANTHROPIC")
                    if api == "Anthropic"
                    else (openai.AsyncOpenAI, "OPENAI")
                )
                async with kind(base_url=env[f"{name}_BASE_URL"], api_key=env[f"{name}_API_KEY"]) as client:
                    yield client, meter
        assert budget.stopped is None
        assert not any("stream" in name for seen in stub.seen for name in seen.body)


async def test_chat_completions_stream():
    async with client_of("OpenAI", turn("OpenAI", "yes", CALLS)) as (client, _):
        options = {"stream_options": {"include_usage": True}}
        async with client.chat.completions.stream(model="small", messages=ASKED, **options) as stream:
            reply = await stream.get_final_completion()
    message = reply.choices[0].message
    assert (message.content, message.tool_calls[0].function.arguments) == ("yes", '{"id": 7}')
    assert (reply.choices[0].finish_reason, reply.usage.prompt_tokens) == ("tool_calls", 10)


async def test_messages_stream():
    whole = turn("Anthropic", "yes", CALLS)
    async with (
        client_of("Anthropic", whole) as (client, _),
        client.messages.stream(model="small", messages=ASKED, max_tokens=9) as stream,
    ):
        reply = await stream.get_final_message()
    assert reply.model_dump(exclude_none=True) == whole


async def test_responses_whole_and_as_a_stream():
    async with client_of("OpenAIResponses", turn("OpenAIResponses", "yes", CALLS)) as (client, meter):
        whole = await client.responses.create(model="small", input="q")
        async with client.responses.stream(model="small", input="q") as stream:
            deltas = [event.delta async for event in stream if event.type.endswith(".delta")]
            streamed = await stream.get_final_response()
    assert whole.output_text == streamed.output_text == "yes"
    assert (deltas, meter.calls, meter.input_tokens) == (["yes", '{"id": 7}'], 2, 20)


async def test_a_lapse_reaches_the_harness_as_a_providers_error_and_is_counted():
    async with client_of("OpenAI", error(400, "Input is too long: private words")) as (client, meter):
        with pytest.raises(openai.BadRequestError) as caught:
            await client.chat.completions.create(model="small", messages=ASKED)
    assert (caught.value.code, lapse_in(str(caught.value))) == ("context_length_exceeded", "TooLong")
    assert "private" not in str(caught.value) and meter.lapses == {"TooLong": 1}


@pytest.mark.parametrize(
    ("tool", "is_allowed"),
    [
        ({"type": "function", "function": {"name": "car", "parameters": HAS_A_MODEL}}, True),
        ({"type": "function", "name": "car", "parameters": HAS_A_MODEL}, True),
        ({"name": "car", "input_schema": HAS_A_MODEL}, True),
        ({"type": "bash_20250124", "name": "bash"}, True),
        ({"type": "web_search_20250305", "name": "web_search"}, True),
        ({"type": "openrouter:subagent"}, False),
        ({"Type": "openrouter:fusion"}, False),
        ({"type": "image_generation"}, False),
        ({"type": "mcp", "server_url": "litellm_proxy"}, False),
        ({"type": "web_search", "parameters": {"rerank": [{"Model": "large"}]}}, False),
        ({"name": "advisor", "model": "large"}, False),
        ({"type": "namespace", "name": "n", "tools": [{"type": "advisor_20260301"}]}, False),
    ],
)
def test_no_tool_leads_to_another_model(tool, is_allowed):
    for fields in ({"tools": [tool]}, {"Tools": [tool]}, {"input": [{"tools": [tool]}]}):
        assert (forbidden({"model": "small", **fields}, "small") is None) == is_allowed
