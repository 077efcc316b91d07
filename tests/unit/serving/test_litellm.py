from dataclasses import replace
from datetime import UTC, datetime

import pytest
import yaml

from tiergate.api.base import canonical_json
from tiergate.api.catalog import TierCatalog
from tiergate.api.conditions import Claim
from tiergate.api.meta import Status
from tiergate.api.problem import Problem
from tiergate.api.published import Published, Served, arm_id
from tiergate.controller.serving.litellm.status import LiteLLMStatus
from tiergate.controller.settings import Settings
from tiergate.serving.litellm.model_list import VANISHED_GRACE, AgentState, model_list, with_no_more_share
from tiergate.serving.litellm.replicas import must_roll
from tiergate.serving.litellm.routes import route
from tiergate.serving.litellm.text import followed_text, plain_text, read_entries
from tiergate.serving.workloads import Workload

NOW = datetime(2030, 1, 1, tzinfo=UTC)
KEYED = {"apiKeys": [{"endpoint": "gateway", "env": "KEY"}]}


def catalog(endpoint=None, litellm=None, **tier):
    spec = {
        "endpoints": [{"name": "gateway", "url": "https://llm.example.com/v1/", **(endpoint or {})}],
        "tiers": [
            {"name": "premium", "endpoint": "gateway", "model": "large", **tier},
            {"name": "value", "endpoint": "gateway", "model": "small"},
        ],
        "litellm": {"enabled": True, **(litellm or {})},
    }
    return TierCatalog.model_validate({"metadata": {"name": "default"}, "spec": spec})


def agent(tier="premium", source=None, revision="r", **changes):
    placement = (source or catalog()).placement(tier)
    data = {
        "MODEL": placement.model,
        "MODEL_TIER": tier,
        "MODEL_PARAMETERS": canonical_json(placement.parameters),
    }
    published = Published(2, data, "uid", revision)
    state = AgentState(wanted_catalog="default", published=published, applied=placement, sequence=2)
    state = replace(state, **changes)
    return state if state.recorded or not state.applied else replace(state, recorded=Served(state.applied))


def listing(agents, source=None, written="", doubted=None, now=NOW, followed=False, has_callback=False):
    proxy = {"followed": followed, "has_callback": has_callback}
    catalogs = {"default": source or catalog()}
    result = model_list(agents, catalogs, written=written, doubted=doubted or {}, now=now, **proxy)
    result.text = followed_text(result.entries, "r") if followed else plain_text(result.entries)
    return result


def params(source):
    return yaml.safe_load(route(source.placement("premium"), source))


def models(result):
    return {m["model_name"]: m["litellm_params"]["model"] for m in yaml.safe_load(result.text)["model_list"]}


WRITTEN = listing({"a.one": agent()}).text


def test_an_endpoint_without_a_key_gets_none_of_the_proxys():
    assert params(catalog()) == {
        "model": "openai/large",
        "api_base": "https://llm.example.com/v1",
        "api_key": "none",
    }


def test_keys_are_references():
    endpoint = {"apiKeyHeader": "Api-Key", "headers": [{"name": "X-Team", "value": "a"}]}
    found = params(catalog(endpoint, KEYED))
    assert found["api_key"] == "os.environ/KEY"
    assert found["extra_headers"] == {"api-key": "os.environ/KEY", "x-team": "a"}


def test_parameters_cannot_choose_who_answers():
    parameters = {"model": "tiny", "api_base": "elsewhere", "seed": None}
    assert params(catalog(parameters=parameters))["extra_body"] == {"api_base": "elsewhere"}
    found = params(catalog({"api": "Anthropic"}, parameters=parameters))
    assert (found["model"], found["api_base"]) == ("anthropic/large", "https://llm.example.com")
    assert found["additional_drop_params"] == ["seed"]


@pytest.mark.parametrize(
    ("api", "parameters", "model", "enforced", "dropped"),
    [
        (
            "OpenAI",
            {"top_p": None, "max_tokens": 9},
            "openai/large",
            {"max_tokens": 9},
            ["max_completion_tokens", "top_p"],
        ),
        (
            "OpenAIResponses",
            {"top_p": None, "store": False},
            "openai/responses/large",
            {"store": False},
            ["top_p"],
        ),
        ("Anthropic", {"top_k": 5, "top_p": None}, "anthropic/large", {"top_k": 5}, ["top_p"]),
    ],
)
def test_a_tiers_parameters_override_an_agents(api, parameters, model, enforced, dropped):
    found = params(catalog({"api": api}, parameters=parameters))
    assert (found["model"], found["extra_body"], found["additional_drop_params"]) == (
        model,
        enforced,
        dropped,
    )


def test_text_stays_text_and_survives_a_second_pass():
    texts = ["a\n- b: *c", '"}\u2028\x85', "\N{GRINNING FACE}", "no", "x " * 500]
    parameters = {"stop": texts, "top_p": 1e-05, "k" * 200: {"<<": 1}}
    source = catalog(model="os.environ/X*", parameters=parameters)
    first = listing({"1.10": agent(source=source)}, source)
    (entry,) = yaml.safe_load(first.text)["model_list"]
    assert (entry["model_name"], entry["litellm_params"]["extra_body"]) == ("1.10", parameters)
    assert entry["litellm_params"]["model"] == "openai/os.environ/X*"
    assert listing({}, written=first.text).text == first.text


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (catalog(parameters={"a": [{"b": "os.environ/KEY"}]}), "ValueRefused"),
        (catalog({"headers": [{"name": "a", "value": "os.environ/KEY"}]}), "ValueRefused"),
        (catalog({"api": "Anthropic", "apiKeyHeader": "Authorization"}, KEYED), "ValueRefused"),
        (catalog({"apiKeySecretRef": {"name": "llm", "key": "k"}}), "KeyNotNamed"),
    ],
)
def test_an_alias_that_cannot_be_written_stays_and_is_reported(source, reason):
    result = listing({"a.one": agent(source=source), "a.new": agent(source=source)}, source, WRITTEN)
    assert (result.text, result.faults["default"].reason) == (WRITTEN, reason)


@pytest.mark.parametrize(
    "state",
    [
        agent("value", published=None),
        agent("value", applied=None, sequence=0),
        agent("value", sequence=1),  # The record behind the ConfigMap is missing.
        agent("value", applied=catalog().placement("premium"), sequence=3),  # The ConfigMap is behind.
        agent("premium", applied=catalog().placement("value"), sequence=3),  # It is not published yet.
        agent("value", applied=catalog().placement("value").model_copy(update={"catalog": "missing"})),
        AgentState(wanted_catalog="default"),
    ],
)
def test_an_alias_in_doubt_stays_however_long(state):
    later = listing({"a.one": state}, written=WRITTEN, doubted={"a.one": NOW}, now=NOW + 9 * VANISHED_GRACE)
    assert (later.text, later.doubted) == (WRITTEN, {"a.one": NOW})


def test_an_alias_follows_what_is_published():
    result = listing({"a.one": agent("value"), "b.two": agent()}, written=WRITTEN)
    assert models(result) == {"a.one": "openai/small", "b.two": "openai/large"}


def test_a_full_list_takes_no_new_alias_and_the_others_still_move():
    flood = dict.fromkeys((f"a.{number}" for number in range(9000)), agent())
    result = listing({**flood, "z.one": agent()}, written=listing({"z.one": agent("value")}).text)
    assert 890_000 < len(result.text) <= 900_000
    assert result.faults["default"].reason == "TooLarge"
    assert "openai/large" in result.entries["z.one"].main.route


def test_when_an_alias_goes():
    assert models(listing({"a.one": agent(deleted=True, wanted_catalog=None)}, written=WRITTEN)) == {}
    assert models(listing({"a.one": agent()}, catalog(litellm={"enabled": False}), WRITTEN)) == {}
    vanished = listing({}, written=WRITTEN)
    assert vanished.text == WRITTEN
    assert models(listing({}, written=WRITTEN, doubted=vanished.doubted, now=NOW + VANISHED_GRACE)) == {}


def test_a_change_and_its_undoing_fence_off_a_late_write():
    first, again = listing({"a.one": agent()}), listing({"a.one": agent(revision="later")})
    assert first.text == again.text and first.sources != again.sources


@pytest.mark.parametrize(
    ("restarted_for", "replaced", "obstacle", "rolls"),
    [
        ("new", True, None, False),
        ("old", True, None, True),
        (None, False, None, True),
        ("old", False, None, False),
        ("old", False, "ProgressDeadlineExceeded", True),
    ],
)
def test_when_the_proxy_rolls(restarted_for, replaced, obstacle, rolls):
    state = {"restarted_for": restarted_for, "replaced": replaced, "obstacle": obstacle}
    proxy = Workload(
        kind="Deployment", name="litellm", confirmed=None, loads=True, replicas=1, ready=1, **state
    )
    assert must_roll(proxy, "new") is rolls


def test_installations_that_share_a_catalog_each_keep_their_own_condition():
    def installation(name, faults):
        settings = Settings(
            runs_namespace=name,
            runner_image="",
            namespaces=[name],
            admission_policy=name,
            litellm_namespace="proxy",
        )
        status = LiteLLMStatus(settings, lambda _: None, lambda _: None)
        status.show({"default": catalog()}, Claim(True, "RolledOut", ""), faults)
        return status

    b, a = installation("b", {"default": Problem("KeyNotNamed", "")}), installation("a", {})
    both = a.conditions(catalog(), Status(conditions=b.conditions(catalog(), Status())))
    assert [(each.type, each.reason) for each in both] == [
        ("a/LiteLLM", "RolledOut"),
        ("b/LiteLLM", "KeyNotNamed"),
    ]
    for each in (a, b):
        assert each.conditions(catalog(), Status(conditions=both)) == both


def test_an_alias_follows_a_failover_there_and_back_whether_or_not_its_end_is_recorded():
    applied, stand_in = catalog().placement("value"), catalog().placement("premium")
    diverted = listing({"a.one": agent("premium", applied=applied, recorded=Served(stand_in))})
    assert models(diverted) == {"a.one": "openai/large"}
    back = listing({"a.one": agent("value", recorded=Served(stand_in))}, written=diverted.text)
    assert models(back) == {"a.one": "openai/small"}


PREMIUM, VALUE = catalog().placement("premium"), catalog().placement("value")
OLD, NEW = arm_id("a.one", PREMIUM), arm_id("a.one", VALUE)


def with_canary(weight=5, canary=VALUE, **changes):
    return agent(recorded=Served(PREMIUM, canary, weight), **changes)


def weights(result):
    return read_entries(result.text)["a.one"].weights


SPLIT = listing({"a.one": with_canary()}, followed=True).text


def test_without_the_callback_the_list_is_as_released_and_has_no_canary():
    assert listing({"a.one": with_canary()}, written=SPLIT).text == (
        "# Written by tiergate. Edits are overwritten.\nmodel_list:\n"
        '- {"model_name": "a.one", "litellm_params": '
        '{"api_base": "https://llm.example.com/v1", "api_key": "none", "model": "openai/large"}}\n'
    )


def test_a_canary_is_outside_what_litellm_itself_reads():
    result = listing({"a.one": with_canary(25)}, written=SPLIT, followed=True)
    (entry,) = yaml.safe_load(result.text)["model_list"]
    assert entry == {"model_name": "a.one", "litellm_params": params(catalog()), "model_info": {"id": OLD}}
    assert weights(result) == {OLD: 75, NEW: 25}


@pytest.mark.parametrize(
    ("agents", "source"),
    [
        ({"a.one": agent()}, None),
        ({}, None),
        ({"a.one": with_canary(published=None)}, None),
        ({"a.one": with_canary(sequence=1)}, None),  # A restore has yet to bring the newest record.
        ({"a.one": agent(applied=None)}, None),
        ({"a.one": with_canary(canary=VALUE.model_copy(update={"endpoint": "gone"}))}, None),
        ({"a.one": with_canary(canary=VALUE.model_copy(update={"catalog": "gone"}))}, None),
        ({"a.one": with_canary()}, catalog({"apiKeySecretRef": {"name": "llm", "key": "k"}})),
        ({"a.one": agent(applied=VALUE, sequence=1)}, None),
    ],
)
def test_a_canary_that_has_ended_or_is_in_doubt_keeps_no_share(agents, source):
    assert weights(listing(agents, source, SPLIT, followed=True)) == {OLD: 100}


def test_a_promotion_sends_no_conversation_back_while_its_config_map_is_behind():
    recorded = listing({"a.one": agent(applied=VALUE, sequence=3)}, written=SPLIT, followed=True)
    assert recorded.text == SPLIT
    assert weights(listing({"a.one": agent("value")}, written=SPLIT, followed=True)) == {NEW: 100}


@pytest.mark.parametrize(
    ("wanted", "left"),
    [
        ({"a.one": with_canary(25)}, {OLD: 95, NEW: 5}),
        ({"a.one": with_canary(2)}, {OLD: 98, NEW: 2}),
        ({"a.one": agent("value")}, {OLD: 95, NEW: 5}),
        ({"a.one": agent()}, {OLD: 100}),
        ({}, {OLD: 100}),
    ],
)
def test_a_list_that_must_not_move_still_loses_a_share(wanted, left):
    entries = with_no_more_share(read_entries(SPLIT), listing(wanted, followed=True).entries)
    assert entries["a.one"].weights == left


def test_a_list_in_doubt_keeps_its_aliases_in_either_form():
    followed = listing({}, written=WRITTEN, followed=True)
    assert models(followed) == {"a.one": "openai/large"}
    assert listing({}, written=followed.text).text == WRITTEN


def test_the_callbacks_list_has_room_for_5000_aliases_of_any_endpoint():
    source = catalog({"headers": [{"name": "x-long", "value": "x" * 2000}]}, model="claude-sonnet-4-5")
    fleet = {f"team-{number // 10}.classifier-{number % 10}": agent(source=source) for number in range(5000)}
    result = listing(fleet, source, followed=True)
    assert (len(read_entries(result.text)), result.faults) == (5000, {})
    assert len(result.text) <= 900_000


@pytest.mark.parametrize(
    ("parameters", "proxy", "refused"),
    [
        ({"max_tokens": 9}, {}, True),
        ({"max_tokens": 9}, {"followed": True}, True),
        ({"max_tokens": 9}, {"followed": True, "has_callback": True}, False),
        ({"top_p": None}, {}, False),
    ],
)
def test_an_anthropic_tiers_parameters_need_the_callback(parameters, proxy, refused):
    source = catalog({"api": "Anthropic"}, parameters=parameters)
    result = listing({"a.one": agent(source=source)}, source, WRITTEN, **proxy)
    assert models(result) == {"a.one": "openai/large" if refused else "anthropic/large"}
    assert ("callback" in result.refused.get("a.one", "")) is refused
