"""A set's parameters under each API's own names, and what is said when a model refuses one."""

import pytest

from dev.testbed.runner_stub import completion, error, run_against
from tests.unit.intake.samples import assistant, imported, pair, user

CHOICE = {"type": "function", "function": {"name": "get"}}
LOGGED = {
    "OpenAIResponses": {
        "reasoning": {"effort": "low"},
        "text": {"verbosity": "low", "format": {"type": "json_object"}},
        "tool_choice": {"type": "function", "name": "get"},
        "parallel_tool_calls": False,
    },
    "Anthropic": {
        "stop_sequences": ["END"],
        "output_config": {"effort": "low"},
        "thinking": {"type": "adaptive"},
        "tool_choice": {"type": "any", "disable_parallel_tool_use": True},
    },
    "OpenAI": {"stop": ["END"], "reasoning_effort": "low", "tool_choice": CHOICE},
}


async def sent_to(api, **options):
    _, seen = await run_against(error(400, "no"), endpoint={"api": api}, **options)
    return seen[0].body


@pytest.mark.parametrize("api", LOGGED)
async def test_a_logged_calls_parameters_are_sent_as_production_sent_them(api):
    (row,) = imported("openai", [pair(**LOGGED[api])]).rows
    body = await sent_to(api, request={"parameters": row["loggedParameters"]})
    usual = {"model", "messages", "input", "max_tokens", "store"}
    assert {name: value for name, value in body.items() if name not in usual} == LOGGED[api]


@pytest.mark.parametrize(
    ("of_the_tier", "sent"),
    [
        ({"reasoning_effort": None}, None),
        ({"reasoning": None}, None),
        ({"reasoning": {"effort": "high"}}, {"effort": "high"}),
        ({"reasoning": {"summary": "auto"}}, {"effort": "low", "summary": "auto"}),
    ],
)
async def test_a_tier_overrides_a_parameter_under_either_name(of_the_tier, sent):
    request = {"parameters": {"reasoning_effort": "low"}}
    assert (await sent_to("OpenAIResponses", request=request, parameters=of_the_tier)).get(
        "reasoning"
    ) == sent


@pytest.mark.parametrize(
    ("api", "phase"), [("OpenAIResponses", "commentary"), ("OpenAI", None), ("Anthropic", None)]
)
async def test_a_logged_turns_phase_goes_to_the_api_that_has_it(api, phase):
    (row,) = imported("openai", [pair(messages=[*user(), assistant(phase="commentary"), *user()])]).rows
    body = await sent_to(api, cases=[{"id": "a", "messages": row["messages"]}])
    assert (body.get("input") or body["messages"])[1].get("phase") == phase


SET = {"parameters": {"temperature": 0, "reasoning_effort": "low", "stop": ["END"]}}


@pytest.mark.parametrize(
    ("api", "said", "name"),
    [
        ("OpenAI", "Unsupported value: 'temperature' does not support 0 with this model.", "temperature"),
        ("OpenAI", "litellm.UnsupportedParamsError: x does not support parameters: ['stop']", "stop"),
        (
            "OpenAIResponses",
            "Unsupported parameter: 'reasoning.effort' is not supported.",
            "reasoning_effort",
        ),
        ("OpenAIResponses", "temperature is not supported by reasoning models", "temperature"),
        ("Anthropic", "`temperature` is deprecated for this model.", "temperature"),
    ],
)
async def test_a_refused_parameter_is_named_with_the_setting_that_removes_it(api, said, name):
    report, _ = await run_against(error(400, said), request=SET, endpoint={"api": api})
    assert f"refuses {name}; parameters: {{{name}: null}} on the tier" in report.stop_reason


async def test_that_setting_removes_it():
    report, [seen] = await run_against(completion("yes"), request=SET, parameters={"temperature": None})
    assert "temperature" not in seen.body and report.candidate.outcomes[0].result == "Pass"


@pytest.mark.parametrize("said", ["Unsupported image, so we stop here", "The temperature tool has no schema"])
async def test_another_fault_is_not_blamed_on_a_parameter(said):
    report, _ = await run_against(error(400, said), request=SET)
    assert report.candidate.outcomes[0].reason == "the endpoint answered 400"
