"""Only a fresh answer of the model that was asked counts."""

import pytest

from dev.testbed.runner_stub import APIS, completion, outcome_of, run_against, turn
from tiergate.api.catalog import TierCatalog
from tiergate.gate.targets import target_for
from tiergate.runner.faults import RequestError
from tiergate.runner.models.identity import check_who_answered, is_name_of

LOW = {"parameters": {"reasoning_effort": "low"}}


def target(value, premium="large", *, standby=None, replacing=None):
    """Each is a model's name, or a tier's fields."""

    def entry(name, fields):
        return {"name": name, "endpoint": "e"} | ({"model": fields} if isinstance(fields, str) else fields)

    spec = {
        "endpoints": [{"name": "e", "url": "https://llm.example.com"}],
        "tiers": [entry("premium", premium), entry("value", value)],
        "standbys": [entry("spare", standby)] if standby else [],
    }
    catalog = TierCatalog.model_validate({"metadata": {"name": "c"}, "spec": spec})
    placement = catalog.placement("value")
    outgoing = placement.model_copy(update={"model": replacing}) if replacing else None
    return target_for(placement, {"c": catalog}, replacing=outgoing)


def counts(asked, answered):
    try:
        check_who_answered(asked, answered, {})
    except RequestError:
        return False
    return True


@pytest.mark.parametrize(
    ("value", "premium", "own", "others"),
    [
        ("gpt-4.1-mini", "openai/gpt-4.1:nitro", "gpt-4.1-mini-2025-04-14", "gpt-4.1-2025-04-14"),
        ("gpt-41-mini", "azure-gpt-4.1-eu", "gpt-4.1-mini", "GPT-4.1"),
        (
            "claude-haiku-4-5",
            "claude-sonnet-4-5[1m]",
            "claude-4.5-haiku",
            "anthropic/claude-4.5-sonnet-20250929",
        ),
        (
            "claude-haiku-4-5",
            "us-gov.anthropic.claude-opus-4-6-v1",
            "claude-haiku-4-5@20251001",
            "claude-opus-4-6",
        ),
        (
            "claude-sonnet-4",
            "claude-sonnet-4-5",
            "claude-sonnet-4-20250514",
            "eu.anthropic.claude-sonnet-4-5-20250929-v1:0",
        ),
        (
            "gemini-2.5-flash-lite",
            "gemini-2.5-flash",
            "models/gemini-2.5-flash-lite",
            "gemini-2.5-flash-preview-05-20",
        ),
        ("llama3.1:8b", "llama3.1:70b", "Meta-Llama-3.1-8B-Instruct", "meta.llama3-1-70b-instruct-v1:0"),
        ("Qwen/Qwen3-8B", "Qwen/Qwen3-32B", "qwen3:8b-q4_K_M", "Qwen3-32B-FP8"),
        ("deepseek-v2", "deepseek-v3", "deepseek-ai/DeepSeek-V2", "deepseek-ai/DeepSeek-V3-0324"),
        ("mistral-small", "mistral-medium-latest", "mistral-small-2506", "mistral-medium-2505"),
        ("o4-mini-medium", "o3", "o4-mini-2025-04-16", "o3-2025-04-16"),
        ("gpt-5-minimal", "gpt-5", "gpt-5-2025-08-07", None),
        ("x/oss-120b:free", "x/oss-120b", "x/oss-120b", None),
        ("x/sonnet", "x/sonnet:thinking", "x/sonnet", "x/sonnet:thinking"),
        ("groq/llama-70b", "together/llama-70b", "llama-70b", "together/llama-70b"),
        ("openrouter/openai/gpt-4o", "openai/gpt-4o", "openai/gpt-4o", None),
        ({"model": "gpt-5"} | LOW, "gpt-5-2025-08-07", "gpt-5-2025-08-07", None),
        ("gpt-5", "gpt-5-2025-08-07", "gpt-5-2025-11-01", "gpt-5-2025-08-07"),
        ({"model": "quick", "answersAs": ["gpt-5"]}, "gpt-5", "gpt-5-2025-08-07", None),
        ("cheap", {"model": "best", "answersAs": ["gpt-5"]}, "gpt-5-mini", "gpt-5-2025-08-07"),
    ],
)
def test_a_model_is_recognised_however_it_is_spelt(value, premium, own, others):
    asked = target(value, premium)
    assert counts(asked, own)
    assert others is None or not counts(asked, others)


@pytest.mark.parametrize(
    ("old", "new", "answered", "is_own"),
    [
        ("o3", "o3-mini", "o3-2025-04-16", False),
        ("o3", "o3-mini", "o3-mini-2025-01-31", True),
        ("o3-mini", "o3", "o3-mini", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", "gpt-4o-2024-05-13", False),
        ("gpt-4o-2024-08-06", "gpt-4o", "gpt-4o-2024-08-06", True),
        ("gpt-4o", "azure/gpt-4o", "gpt-4o-2024-08-06", True),
        ("gpt-4o", "prod-gpt-4o", "gpt-4o", True),
    ],
)
def test_in_a_remap_the_outgoing_model_does_not_count(old, new, answered, is_own):
    assert counts(target(new, replacing=old), answered) == is_own


def test_a_standby_is_another_model_unless_it_pins_this_one():
    assert not counts(target("small-2", standby="small-3"), "small-3")
    assert counts(target("small-2", standby="small-2-0613"), "small-2-0613")


@pytest.mark.parametrize(
    ("name", "is_own"),
    [("openai/gpt-4o-mini-2024-07-18", True), ("quick", True), ("gpt-4o", False), ("", False)],
)
def test_a_name_in_a_log(name, is_own):
    assert is_name_of(target({"model": "quick", "answersAs": ["gpt-4o-mini"]}, "gpt-4o"), name) == is_own


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("served_by", "result"), [("azure/small", "Pass"), ("openai/responses/large", "Error")]
)
async def test_litellm_names_the_real_model_in_a_header(api, served_by, result):
    answer = (200, turn(api), {"x-litellm-model-name": served_by})
    report, _ = await run_against(answer, others=["large"], endpoint={"api": api})
    assert report.candidate.outcomes[0].result == result
    assert served_by in report.candidate.answered_by


@pytest.mark.parametrize(
    ("api", "sign"),
    [("OpenAI", {"x-litellm-cache-key": "k"}), ("Anthropic", {"x-litellm-model-group": "small"})],
)
async def test_an_answer_from_litellms_cache_is_asked_for_afresh(api, sign):
    def stale_unless_told(seen):
        return turn(api, "no") if seen.body.get("cache", {}).get("no-cache") else (200, turn(api), sign)

    report, seen = await run_against(stale_unless_told, cases=3, endpoint={"api": api, "maxConcurrency": 1})
    assert ([outcome.result for outcome in report.candidate.outcomes], len(seen)) == (["Fail"] * 3, 4)
    assert len({outcome.input_tokens for outcome in report.candidate.outcomes}) == 1


@pytest.mark.parametrize(
    ("headers", "result"),
    [
        ({"x-litellm-cache-key": "k"}, "Error"),
        ({"cf-aig-cache-status": "HIT"}, "Error"),
        ({"x-portkey-cache-status": "SEMANTIC HIT"}, "Error"),
        ({"Helicone-Cache": "HIT"}, "Error"),
        ({"cf-cache-status": "DYNAMIC", "x-portkey-cache-status": "MISS", "x-litellm-cache-key": ""}, "Pass"),
    ],
)
async def test_a_cache_that_stays_on_gives_no_answer(headers, result):
    assert (await outcome_of((200, completion(), headers))).result == result
