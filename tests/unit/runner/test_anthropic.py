import pytest

from dev.testbed.runner_stub import KEY, NOW, SECRET, THINKING, error, message, outcome_of, run_against

ANTHROPIC = {"api": "Anthropic"}
YES = {"type": "text", "text": "yes"}


async def test_a_request_has_a_top_level_system_a_token_limit_and_no_sampling():
    options = {"request": {"system": "Be brief."}, "endpoint": ANTHROPIC | SECRET, "keys": {"gw": KEY}}
    report, [seen] = await run_against(message(THINKING, YES), **options)
    assert seen.path == "/v1/messages"
    assert (seen.headers["x-api-key"], seen.headers["anthropic-version"]) == (KEY, "2023-06-01")
    assert "Authorization" not in seen.headers
    assert seen.body == {
        "model": "small",
        "system": "Be brief.",
        "max_tokens": 4096,
        "messages": [{"role": "user", "content": "q0"}],
    }
    assert report.candidate.outcomes[0].result == "Pass"
    assert (report.candidate.usage.input_tokens, report.candidate.usage.output_tokens) == (25, 3)


async def test_the_version_the_limit_and_the_schema_can_be_set():
    _, [seen] = await run_against(
        message(YES),
        request={"maxOutputTokens": 9, "responseSchema": {"type": "object"}},
        parameters={"output_config": {"effort": "low"}},
        endpoint=ANTHROPIC | {"headers": [{"name": "Anthropic-Version", "value": "2026-10-21"}]},
    )
    assert seen.headers.getall("anthropic-version") == ["2026-10-21"]
    assert seen.body["max_tokens"] == 9
    schema = {"type": "json_schema", "schema": {"type": "object", "additionalProperties": False}}
    assert seen.body["output_config"] == {"effort": "low", "format": schema}


@pytest.mark.parametrize(
    ("stop", "result", "reason"),
    [
        ("stop_sequence", "Pass", ""),
        ("max_tokens", "Fail", "cut off"),
        ("schema_enforcement_failed", "Fail", "malformed"),
        ("END_TURN", "Pass", ""),
        ("refusal", "Fail", "refused"),
        ("model_context_window_exceeded", "Fail", "context"),
        ("pause_turn", "Error", "paused"),
        ("something_new", "Error", "not known"),
        (None, "Error", "not a reply of the Anthropic API"),
    ],
)
async def test_stop_reasons(stop, result, reason):
    outcome = await outcome_of(message(YES, stop=stop), endpoint=ANTHROPIC)
    assert outcome.result == result
    assert reason in outcome.reason


async def test_overloaded_is_tried_again():
    overloaded = error(529, "Overloaded", NOW, type="overloaded_error")
    assert (await outcome_of(overloaded, message(YES), endpoint=ANTHROPIC)).result == "Pass"


async def test_the_tool_loop_returns_thinking_untouched():
    use = {"type": "tool_use", "id": "toolu_1", "name": "lookup", "input": {"id": 7}}
    report, seen = await run_against(
        message(THINKING, use, stop="tool_use"),
        message(YES),
        request={"tools": [{"name": "lookup", "description": "Finds.", "parameters": {"type": "object"}}]},
        cases=[{"id": "a", "input": "q", "toolResults": {"lookup": "Anna"}}],
        endpoint=ANTHROPIC,
    )
    assert seen[0].body["tools"] == [
        {"name": "lookup", "description": "Finds.", "input_schema": {"type": "object"}}
    ]
    assert seen[1].body["messages"][1:] == [
        {"role": "assistant", "content": [THINKING, use]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "Anna"}]},
    ]
    [outcome] = report.candidate.outcomes
    assert (outcome.result, outcome.trajectory) == ("Pass", ["lookup"])
