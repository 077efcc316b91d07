"""The runner, and an agent's alias, through a real LiteLLM proxy on each of the three APIs."""

import json
from types import SimpleNamespace

import pytest
import yaml

from dev.testbed.litellm_proxy import litellm_proxy
from dev.testbed.runner_stub import APIS, KEY, SECRET, error, plan_for, turn
from dev.testbed.scripted_models import Response, ScriptedModels
from tiergate.api.catalog import TierCatalog
from tiergate.runner.run import run_plan
from tiergate.serving.litellm.routes import route

MODELS = {"OpenAI": "chatty", "Anthropic": "claude-haiku-4-5", "OpenAIResponses": "gpt-5.4-mini"}
PATHS = {"OpenAI": "/v1/chat/completions", "Anthropic": "/v1/messages", "OpenAIResponses": "/v1/responses"}
TIERS = {
    "OpenAI": {"temperature": 0.3, "top_p": None, "max_completion_tokens": 8000},
    "Anthropic": {"temperature": 0.3, "top_p": None, "max_tokens": 8000},
    "OpenAIResponses": {
        "reasoning": {"effort": "low"},
        "temperature": None,
        "top_p": None,
        "max_output_tokens": 8000,
    },
}
AGENTS_OWN = {"temperature": 0.9, "top_p": 0.5}
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,aW1n"}}


def litellm_params(api, url, parameters):
    tier = {"name": "t", "endpoint": "e", "model": MODELS[api], "parameters": parameters}
    spec = {"endpoints": [{"name": "e", "url": url, "api": api}], "tiers": [tier]}
    catalog = TierCatalog.model_validate({"metadata": {"name": "c"}, "spec": spec})
    return yaml.safe_load(route(catalog.placement("t"), catalog))


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    """For each API it has a plain model, `plain-API`, and an alias with a tier's parameters."""
    directory = tmp_path_factory.mktemp("litellm")
    with ScriptedModels() as models:
        routes = [
            {"model_name": f"{kind}-{api}", "litellm_params": litellm_params(api, models.url, parameters)}
            for api in APIS
            for kind, parameters in (("plain", {}), ("alias", TIERS[api]))
        ]
        settings = {"cache": True, "cache_params": {"type": "local"}, "num_retries": 0}
        config = {"model_list": routes, "litellm_settings": settings, "general_settings": {"master_key": KEY}}
        (directory / "config.yaml").write_text(json.dumps(config))
        with litellm_proxy(directory, {}) as client:
            client.headers["Authorization"] = f"Bearer {KEY}"
            yield SimpleNamespace(client=client, models=models)


def script(gateway, api, *answers):
    """The provider gives these in turn, and then the last again. Returns the bodies that reach it."""
    bodies = []

    def answer(body):
        bodies.append(body)
        given = answers[min(len(bodies), len(answers)) - 1]
        return (
            Response(*given) if isinstance(given, tuple) else Response(200, given | {"model": body["model"]})
        )

    gateway.models.script(MODELS[api], answer)
    return bodies


async def outcome_through(gateway, api, upstream, question, **options):
    options.setdefault("cases", [{"id": "a", "input": f"{question} {api} {upstream}"}])
    endpoint = SECRET | {"api": api, "maxRetries": 0} | options.pop("endpoint", {})
    plan = plan_for(str(gateway.client.base_url), model=f"plain-{upstream}", endpoint=endpoint, **options)
    report = await run_plan(plan, keys={"gw": KEY}, deadline=120)
    return report.candidate.outcomes[0]


@pytest.mark.parametrize(("api", "upstream"), [*((api, api) for api in APIS), ("OpenAI", "Anthropic")])
async def test_a_tool_loop_with_an_image_and_the_models_reasoning(gateway, api, upstream):
    bodies = script(
        gateway, upstream, turn(upstream, "Looking.", [("orders_get", {"id": 7})]), turn(upstream)
    )
    content = [{"type": "text", "text": f"Where is it? {api}"}, PICTURE]
    case = {
        "id": "a",
        "messages": [{"role": "user", "content": content}],
        "toolResults": {"orders.get": "lost"},
    }
    request = {"system": "Be brief.", "tools": [{"name": "orders.get"}]}
    afresh = {"evalParameters": {"cache": {"no-cache": True}}}
    outcome = await outcome_through(
        gateway, api, upstream, "", cases=[case], request=request, endpoint=afresh
    )
    assert (outcome.result, outcome.trajectory) == ("Pass", ["orders.get"]), outcome
    thought = {"OpenAI": "Looking.", "Anthropic": "c2ln", "OpenAIResponses": "c2VhbGVk"}[upstream]
    assert [
        part for part in ("Be brief.", "aW1n", "lost", thought) if part not in json.dumps(bodies[1])
    ] == []
    assert gateway.models.requests[-1].path == PATHS[upstream]


@pytest.mark.parametrize("api", APIS)
async def test_another_tiers_model_behind_a_group_is_found(gateway, api):
    script(gateway, api, turn(api))
    outcome = await outcome_through(gateway, api, api, "who", others=[MODELS[api]])
    assert outcome.result == "Error" and "another tier's model" in outcome.reason


@pytest.mark.parametrize("api", APIS)
async def test_repeats_are_fresh_with_the_cache_left_on(gateway, api):
    bodies = script(gateway, api, turn(api))
    assert (await outcome_through(gateway, api, api, "cached", gate={"repeats": 3})).result == "Pass"
    assert len(bodies) >= 3
    script(gateway, api, turn(api, "no"))
    assert (await outcome_through(gateway, api, api, "cached")).result == "Fail"


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("answer", "lapse"),
    [
        (error(400, "prompt is too long: the maximum context length is 8 tokens"), "TooLong"),
        (error(400, "Blocked by content filtering policy", code="content_policy_violation"), "Filtered"),
    ],
)
async def test_a_providers_refusal_fails_only_its_case(gateway, api, answer, lapse):
    script(gateway, api, answer)
    outcome = await outcome_through(gateway, api, api, lapse)
    assert (outcome.result, outcome.lapse) == ("Fail", lapse), outcome


async def test_a_failure_that_litellm_calls_stop_is_an_error(gateway):
    broken = turn("OpenAI")
    broken["choices"][0]["finish_reason"] = "error"
    script(gateway, "OpenAI", broken)
    assert (await outcome_through(gateway, "OpenAI", "OpenAI", "broken")).result == "Error"


@pytest.mark.parametrize(
    ("api", "called_as"),
    [("OpenAI",) * 2, ("OpenAIResponses",) * 2, ("OpenAIResponses", "OpenAI")],
)
async def test_without_the_callback_an_alias_sends_the_parameters_that_the_eval_sent(gateway, api, called_as):
    bodies = script(gateway, api, turn(api))
    request = {"parameters": AGENTS_OWN, "maxOutputTokens": 200}
    direct = {"api": api, "url": gateway.models.url}
    await run_plan(
        plan_for("", model=MODELS[api], request=request, parameters=TIERS[api], endpoint=direct), keys={}
    )
    chat = {"messages": [{"role": "user", "content": f"alias {api}"}], "max_tokens": 200}
    own = chat if called_as == "OpenAI" else {"input": "alias", "max_output_tokens": 200}
    reply = gateway.client.post(PATHS[called_as], json={"model": f"alias-{api}", **AGENTS_OWN, **own})
    assert reply.is_success, reply.text
    in_eval, served = (
        {k: v for k, v in body.items() if k not in ("messages", "input", "stream")} for body in bodies
    )
    if api == "OpenAIResponses":  # Only the eval asks the provider to keep nothing.
        assert in_eval.pop("store") is False
    assert served == in_eval
