"""A case asks what production asked, and each call is found under its agent and its model."""

import json
import pickle

import pytest

from tests.unit.intake.samples import (
    RECORDS,
    assistant,
    calls,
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
from tiergate.intake import logs
from tiergate.intake.logs.case import case_of

NOON = 1_790_000_000
ISO = "2026-09-21T14:13:20Z"


@pytest.mark.parametrize(
    ("log_format", "record"),
    [
        ("otel", otlp(gen_ai(**{"gen_ai.request.previous_response.id": "r"}))),
        ("otel", otlp(inference() | {"input.value": '{"previous_response_id": "r"}'})),
        ("openai", pair(conversation={"id": "c"})),
        ("openai", pair(cachedContent="c")),
        ("openai", pair(prompt={"id": "p"})),
        ("openai", pair(messages=[{"type": "item_reference", "id": "m"}, *user()])),
    ],
)
def test_a_call_that_points_to_what_the_provider_kept_is_left_out(log_format, record):
    assert "the provider kept" in imported(log_format, [record]).cause


def test_a_messages_call_needs_its_system_prompt_or_its_whole_request():
    system, call_type = {"role": "system", "content": "Be brief."}, "anthropic_messages"
    result = imported(
        "litellm",
        [
            payload("lost", call_type=call_type),
            payload("there", call_type=call_type, messages=[system, *user()]),
            payload("none", call_type=call_type, proxy_server_request={"messages": user()}),
        ],
    )
    assert result.ids == ["there", "none"] and "no system prompt" in str(result.tally.left_out)


@pytest.mark.parametrize(
    ("log_format", "record"),
    [
        ("otel", otlp(gen_ai(**{"gen_ai.request.reasoning.level": "low"}))),
        ("otel", otlp(gen_ai(**{"llm.request.reasoning_effort": "low"}))),
        ("openai", pair(reasoning={"effort": "low"}, reasoning_effort=None)),
        ("openai", pair(reasoning_effort={"effort": "low", "summary": "auto"})),
        ("openai", pair(output_config={"effort": "low"})),
        ("openai", pair(generationConfig={"thinkingConfig": {"thinkingLevel": "LOW"}})),
    ],
)
def test_the_reasoning_level_is_kept(log_format, record):
    assert imported(log_format, [record]).rows[0]["loggedParameters"] == {"reasoning_effort": "low"}


@pytest.mark.parametrize(
    ("names", "kept"),
    [
        (["azure/large", "large", "large"], 3),
        (["gpt-4o", "gpt-4o-2024-08-06", "openai/gpt-4o"], 3),
        (["us.anthropic.claude-opus-4-6-v1", "claude-opus-4-6"], 2),
        (["gpt-4o", "gpt-4o-2024-08-06", "gpt-4o-2024-05-13"], 1),
        (["gpt-4o", "gpt-4o-mini"], 1),
        (["qwen:7b-q4_0", "qwen:7b"], 1),
    ],
)
def test_one_model_is_one_under_any_of_its_names(names, kept):
    result = imported("litellm", [payload(str(at), model=name) for at, name in enumerate(names)])
    assert (len(result.rows), result.tally.left_out.total()) == (kept, len(names) - kept)


@pytest.mark.parametrize("model", ["large", "azure/large"])
def test_either_name_chooses_the_model(model):
    assert imported("litellm", [payload("a", model="azure/large"), payload("b")], model=model).ids == [
        "a",
        "b",
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_the_agent_above_a_call_may_be_anywhere_in_the_log(order):
    instructed = {"attributes": {"gen_ai.system_instructions": "Be brief."}}
    blob = [
        {"id": "top", "type": "AGENT", "name": "router", "metadata": instructed},
        {"id": "step", "type": "SPAN", "parent_observation_id": "top"},
        generation("a", parent_observation_id="step"),
        generation("b", parent_observation_id="lost"),
    ]
    result = imported("langfuse", blob[::order], agent="router")
    assert (result.ids, result.tally.left_out.total()) == (["a"], 3)
    assert result.rows[0]["messages"][0] == {"role": "system", "content": "Be brief."}
    batches = [
        otlp({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "router"}, "top"),
        otlp(inference("a"), "a", parentSpanId="TOP"),
        otlp(inference("b"), "b", service="search", parentSpanId="top"),
    ]
    result = imported("otel", batches[::order], agent="router")
    assert (result.ids, result.tally.left_out.total()) == (["a"], 2)


def test_an_import_of_several_agents_names_those_in_its_cases():
    records = [payload(str(at), model_group=f"agent-{at % 10}") for at in range(11)]
    records += [payload("k", model_group="large", metadata={"user_api_key_alias": "a-key"})]
    records += [payload("x", model_group="a-failure", status="failure")]
    notes = " ".join(imported("litellm", records).tally.notes)
    assert "mix 11 agents: agent-0 (2), a-key (1), agent-1 (1)" in notes and "and 3 more" in notes
    assert "mix" not in " ".join(imported("litellm", records, agent="agent-0").tally.notes)


NESTED = {
    "openinference": {"span": {"kind": "LLM"}},
    "llm": {
        "model_name": "large",
        "input_messages": [{"message": user()[0]}],
        "output_messages": [{"message.role": "assistant", "message.content": "Tuesday."}],
    },
}
IDS = {"context": {"span_id": "a"}}
PHOENIX = {key: value for key, value in inference().items() if key.startswith("llm.")}


@pytest.mark.parametrize(
    "record",
    [
        IDS | {"attributes": inference()},
        IDS | {"attributes": NESTED},
        {"data": [IDS | {"span_kind": "LLM", "attributes": PHOENIX}]},
        {"context.span_id": "a", "span_kind": "LLM"}
        | {f"attributes.llm.{k}": v for k, v in NESTED["llm"].items()},
        otlp(inference())["resourceSpans"][0]["scopeSpans"][0]["spans"][0],
        {"result": otlp(inference())},
    ],
)
def test_a_bare_span_gives_the_same_case(record):
    expected = {"id": "a", "messages": user(), "reference": assistant(), "answeredBy": ["large"]}
    assert imported("otel", [record]).rows == [expected]


@pytest.mark.parametrize("status", [{"status_code": "ERROR"}, {"status": {"status_code": "ERROR"}}])
def test_a_bare_span_may_have_failed(status):
    assert imported("otel", [{"attributes": inference()} | status]).cause == "failed calls"


@pytest.mark.parametrize("log_format", RECORDS)
def test_a_log_of_another_format_is_named(log_format):
    jaeger = {"data": [{"traceID": "t", "spans": [{"spanID": "a", "tags": []}], "processes": {}}]}
    assert "Jaeger's own JSON" in imported(log_format, [jaeger]).cause
    if log_format != "otel":
        assert "try --format otel" in imported(log_format, [otlp(inference())]).cause


def test_long_conversations_share_one_cause():
    records = [payload(messages=user() * (1001 + more)) for more in range(3)]
    assert imported("litellm", records).tally.left_out == {"conversations of over 1,000 messages": 3}


def test_one_turn_of_a_long_example_is_converted(monkeypatch):
    converted = []
    monkeypatch.setattr(logs, "case_of", lambda call: converted.append(call) or case_of(call))
    result = imported("openai", [{"messages": [*user(), assistant()] * 400}])
    assert (len(converted), len(result.rows), result.tally.left_out.total()) == (1, 1, 399)


@pytest.mark.parametrize("depth", [100, 480, 900])
def test_a_deep_value_costs_at_most_its_record(depth):
    deep = "[" * depth + "]" * depth
    agent = {
        "id": "top",
        "type": "AGENT",
        "name": "a",
        "metadata": {"attributes": {"gen_ai.system_instructions": 0}},
    }
    records = [agent, generation("a", parent_observation_id="top", metadata=0), generation("b")]
    result = imported("langfuse", "\n".join(map(json.dumps, records)).replace(": 0", f": {deep}").encode())
    assert "b" in result.ids and len(result.rows) + result.tally.left_out.total() == 3


CHAT_USAGE = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 80}}
USAGES = [
    CHAT_USAGE,
    {"input_tokens": 100, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 80}},
    {"input_tokens": 5, "cache_creation_input_tokens": 15, "cache_read_input_tokens": 80, "output_tokens": 7},
]
COUNTED = {"prompt_tokens": 100, "completion_tokens": 7}
SPAN_USAGE = {"input_tokens": "100", "cache_read.input_tokens": "80", "output_tokens": "7"}
BUCKETS = {"input": 20, "input_cached_tokens": 80, "output": 3, "output_reasoning_tokens": 4, "total": 107}


@pytest.mark.parametrize(
    ("log_format", "record"),
    [
        *(("openai", pair(response=completion(usage=usage, created=NOON))) for usage in USAGES),
        ("litellm", payload(startTime=float(NOON), response=completion(usage=CHAT_USAGE), **COUNTED)),
        ("litellm", payload(startTime=ISO, metadata={"usage_object": CHAT_USAGE}, **COUNTED)),
        ("langfuse", generation(start_time="2026-09-21 14:13:20.000000", usage_details=BUCKETS)),
        ("langfuse", generation(startTime=ISO, usageDetails=BUCKETS | {"input": 100, "output": 7})),
        (
            "otel",
            otlp(
                gen_ai(**{f"gen_ai.usage.{k}": v for k, v in SPAN_USAGE.items()}),
                startTimeUnixNano=f"{NOON}000000000",
            ),
        ),
    ],
)
def test_a_call_has_its_time_and_its_tokens_and_can_wait_on_disk(log_format, record):
    (call,) = calls(log_format, [record])
    assert (call.time, call.tokens) == (NOON, (100, 80, 7))
    assert case_of(pickle.loads(pickle.dumps(call))) == case_of(call)


def test_a_call_that_is_no_case_is_still_billed_unless_the_gateway_answered():
    fields = COUNTED | {"model_id": "d1", "model_group": "router", "metadata": {"user_api_key_alias": "k"}}
    broken, hit = calls("litellm", [payload(error_str="gone", **fields), payload(cache_hit=True, **fields)])
    assert (broken.tokens, hit.tokens) == ((100, 0, 7), (0, 0, 0))
    assert (broken.model_id, broken.named) == ("d1", {"alias": "router", "key": "k"})
