"""The chart's callback in a real LiteLLM proxy with two workers."""

import itertools
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from dev.testbed.followed_proxy import arm, arm_counts, followed_proxy
from dev.testbed.runner_stub import APIS, plan_for
from dev.testbed.scripted_models import Response, ScriptedModels
from dev.testbed.streams import answer
from dev.testbed.wait import wait_for
from tiergate.runner.run import run_plan
from tiergate.serving.litellm.text import Entry, plain_text

PATHS = {"OpenAI": "/v1/chat/completions", "Anthropic": "/v1/messages", "OpenAIResponses": "/v1/responses"}
TIERS = {
    "OpenAI": {"temperature": 0.3, "top_p": None, "max_completion_tokens": 8000, "novel": {"a": 1}},
    "Anthropic": {"temperature": 0.3, "top_p": None, "max_tokens": 8000, "novel": {"a": 1}},
    "OpenAIResponses": {
        "reasoning": {"effort": "low"},
        "temperature": None,
        "top_p": None,
        "max_output_tokens": 8000,
        "store": False,
        "novel": {"a": 1},
    },
}
LIMITS = {
    "OpenAI": "max_completion_tokens",
    "Anthropic": "max_tokens",
    "OpenAIResponses": "max_output_tokens",
}
NUMBERS = itertools.count()
each_route = pytest.mark.parametrize("called_as", APIS)
whole_and_streamed = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


class Agent:
    """An alias that the proxy did not start with, and two models, which each answer with their name."""

    def __init__(self, proxy, api="OpenAI", parameters=None, any_worker=False):
        self.client, self.list, self.models = proxy
        self.api, number = api, next(NUMBERS)
        self._headers = {"Connection": "close"} if any_worker else {}
        self.alias = f"team.agent-{number}"
        self.names = {each: f"{each}-{number}" for each in ("old", "new")}  # LiteLLM knows neither.
        self.old, self.new = (self.arm(each, parameters=parameters) for each in self.names)
        for each in self.names:
            self.script(each, lambda body, each=each: answer(body, api, f"from-{each}"))
        self.split(0)

    def arm(self, which, **options):
        return arm(self.alias, self.models.url, self.names[which], self.api, **options)

    def script(self, which, reply):
        self.models.script(self.names[which], reply)

    def split(self, weight):
        self.list.update({self.alias: Entry(self.old, self.new, weight) if weight else Entry(self.old)})

    def post(self, called_as="OpenAI", session=None, **fields):
        text = f"question {next(NUMBERS)}"  # The proxy has a cache.
        said = {"input": text} if called_as == "OpenAIResponses" else {"messages": [user(text)]}
        body = {"model": self.alias, LIMITS[called_as]: 200, **said, **fields}
        headers = self._headers | ({"x-litellm-session-id": session} if session else {})
        return self.client.post(PATHS[called_as], json=body, headers=headers)

    def who(self, *args, **fields):
        reply = self.post(*args, **fields)
        assert reply.is_success, reply.text
        found = [each for each in self.names if f"from-{each}" in reply.text]
        assert len(found) == 1, reply.text
        which = found[0]
        assert reply.headers["x-litellm-model-id"] == getattr(self, which).id
        return which

    def received(self, which):
        return [request for request in self.models.requests if request.model == self.names[which]]

    def counted(self, which, **wanted):
        def matches():
            found = arm_counts(self.client, getattr(self, which))
            assert {name: found[name] for name in wanted} == wanted
            return True

        wait_for(matches, f"the counters of the {which} model", 20)

    def loaded(self):
        return self.client.get("/tiergate/loaded", headers={"Authorization": ""}).json()


def user(text):
    return {"role": "user", "content": text}


def failing(status):
    return lambda _: Response(status, {"error": {"message": "No."}})


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    settings = {"cache": True, "cache_params": {"type": "local"}, "num_retries": 1}
    env = {"SET_KEY": "k-1", "OPENAI_API_KEY": "another-providers"}
    directory = tmp_path_factory.mktemp("litellm")
    with ScriptedModels() as models:
        params = {"model": "openai/its-own", "api_base": models.url, "api_key": "none"}
        settings["own_models"] = [{"model_name": "gpt-4.1", "litellm_params": params}]
        first = {"team.first": Entry(arm("team.first", models.url, "at-the-start"))}
        with followed_proxy(directory, first, env, workers=2, plain=True, **settings) as running:
            yield *running, models


def test_an_alias_that_the_proxy_started_with_is_replaced_and_its_own_model_is_not(proxy):
    agent = Agent(proxy, any_worker=True)
    agent.models.script("its-own", lambda body: answer(body, "OpenAI", "the proxy's own"))
    moved = {
        alias: Entry(arm(alias, agent.models.url, agent.names["new"])) for alias in ("team.first", "gpt-4.1")
    }
    agent.list.update(moved)
    for _ in range(4):
        assert "from-new" in agent.post(model="team.first").text
        assert "the proxy's own" in agent.post(model="gpt-4.1").text
    agent.list.update(dict.fromkeys(moved))
    for _ in range(4):
        assert (agent.post(model="team.first").status_code, agent.post(model="gpt-4.1").status_code) == (
            400,
            200,
        )


def test_a_growing_share_keeps_its_conversations_and_a_rollback_keeps_none(proxy):
    agent, sessions, on_canary = (
        Agent(proxy, any_worker=True),
        [f"session-{number}" for number in range(120)],
        {},
    )
    for weight in (5, 25, 100, 0):
        agent.split(weight)
        on_canary[weight] = {each for each in sessions if agent.who(session=each) == "new"}
        assert agent.loaded() == {"revisions": [agent.list.revision], "unset": [], "faults": []}
    assert set() == on_canary[0] < on_canary[5] < on_canary[25] < on_canary[100] == set(sessions)
    assert len(on_canary[5]) <= 17 and 12 <= len(on_canary[25]) <= 50


def test_a_conversation_has_one_arm_on_every_route_and_a_lone_call_has_either(proxy):
    agent = Agent(proxy)
    agent.split(50)
    arms = [{agent.who(api, f"session-{number}") for api in APIS} for number in range(20)]
    assert {frozenset(each) for each in arms} == {frozenset(["old"]), frozenset(["new"])}
    assert len({agent.who(metadata={"session_id": "in the body"}) for _ in range(12)}) == 1
    assert {agent.who() for _ in range(25)} == {"old", "new"}


def test_a_stored_response_is_continued_by_its_author(proxy):
    agent, earlier = Agent(proxy, "OpenAIResponses"), {}
    for which, weight in (("old", 0), ("new", 100)):
        agent.split(weight)
        earlier[which] = agent.post("OpenAIResponses").json()["id"]
    agent.split(50)
    for which, previous in earlier.items():
        assert {agent.who("OpenAIResponses", previous_response_id=previous) for _ in range(8)} == {which}
        assert agent.received(which)[-1].body["previous_response_id"] == "resp_1"


@each_route
@whole_and_streamed
@pytest.mark.parametrize("api", APIS)
async def test_an_alias_sends_what_the_eval_sent(proxy, api, called_as, stream):
    agent, own = Agent(proxy, api, TIERS[api]), {"temperature": 0.9, "top_p": 0.5}
    request, direct = {"parameters": own, "maxOutputTokens": 200}, {"api": api, "url": agent.models.url}
    for which, weight in (("old", 0), ("new", 100)):
        plan = plan_for("", model=agent.names[which], request=request, parameters=TIERS[api], endpoint=direct)
        await run_plan(plan, keys={})
        agent.split(weight)
        assert agent.who(called_as, stream=stream, extra_body={"Temperature": 1}, **own) == which
        in_eval, served = (
            (
                each.path,
                {
                    k: v
                    for k, v in each.body.items()
                    if not k.startswith(("messages", "input", "stream", "include"))
                },
            )
            for each in agent.received(which)
        )
        assert served == in_eval
        assert agent.received(which)[-1].body.get("stream", False) is stream


@pytest.mark.parametrize(
    ("api", "name", "tiers"),
    [("Anthropic", "output_config", {"effort": "low"}), ("OpenAIResponses", "text", {"verbosity": "low"})],
)
def test_a_tiers_setting_leaves_the_agents_schema_beside_it(proxy, api, name, tiers):
    agent = Agent(proxy, api, {name: tiers, "metadata": {"user_id": "u"}})
    schema = {"type": "json_schema", "name": "reply", "schema": {"type": "object"}}
    agent.who(api, **{name: {"format": schema}})
    sent = agent.received("old")[0].body
    assert (sent[name], sent["metadata"]) == ({"format": schema} | tiers, {"user_id": "u"})


@each_route
@whole_and_streamed
def test_callers_see_no_error_of_a_canary_and_its_metrics_show_each(proxy, called_as, stream):
    agent, statuses = Agent(proxy, called_as), (400, 401, 404, 429, 500)
    agent.split(100)
    for status in statuses:
        agent.script("new", failing(status))
        assert agent.who(called_as, stream=stream, num_retries=0) == "old"
    assert len(agent.received("new")) == len(statuses)
    agent.counted("new", requests=5, errors=5, latency_seconds=0)
    agent.counted("old", requests=5, errors=0, latency_seconds=5)


def test_a_retry_never_goes_to_the_canary(proxy):
    agent = Agent(proxy)
    agent.split(50)
    arms = {session: agent.who(session=session) for session in map("session-{}".format, range(16))}
    before = len(agent.received("new"))
    agent.script("old", lambda _: Response(500, {"error": {"message": "No."}}, {"Retry-After": "0"}))
    with ThreadPoolExecutor(16) as callers:
        answered = dict(
            zip(arms, callers.map(lambda each: agent.post(session=each).is_success, arms), strict=True)
        )
    assert answered == {session: which == "new" for session, which in arms.items()}
    assert len(agent.received("new")) == 2 * before
    agent.counted("old", errors=2 * Counter(arms.values())["old"])


@each_route
@whole_and_streamed
def test_a_cut_off_answer_is_counted(proxy, called_as, stream):
    agent = Agent(proxy, called_as)
    agent.split(100)
    agent.who(called_as, stream=stream)
    agent.script("new", lambda body: answer(body, called_as, "from-new", cut_off=True))
    agent.who(called_as, stream=stream)
    agent.counted("new", requests=2, errors=0, cut_off=1)


@each_route
def test_a_stream_that_breaks_off_is_counted(proxy, called_as):
    agent = Agent(proxy, called_as)
    agent.split(100)
    agent.script("new", lambda body: answer(body, called_as, "from-new", breaks=True))
    agent.post(called_as, stream=True)
    agent.counted("new", requests=1, errors=1)


def test_one_models_cached_answer_is_not_served_as_the_others(proxy):
    agent = Agent(proxy)
    for which, weight in (("new", 100), ("old", 0)):
        agent.split(weight)
        assert {agent.who(messages=[user("the same")]) for _ in range(8)} == {which}
        assert len(agent.received(which)) == 1
    agent.who(messages=[user("the same")], cache={"namespace": "another tenant"})
    assert len(agent.received("old")) == 2


@whole_and_streamed
def test_a_call_in_flight_finishes_when_its_model_and_alias_go(proxy, stream):
    agent = Agent(proxy)
    with ThreadPoolExecutor() as callers:
        with agent.models.paused(agent.names["old"]):
            first = callers.submit(agent.who, stream=stream)
            wait_for(lambda: agent.received("old"), "the call to reach the model")
            agent.list.update({agent.alias: Entry(agent.new)})
            assert {agent.who() for _ in range(6)} == {"new"}
            agent.list.update({agent.alias: None})
            assert {agent.post().status_code for _ in range(6)} == {400}
        assert first.result() == "old"


def test_the_proxy_lists_an_alias_that_nobody_has_called_and_no_canary(proxy):
    agent = Agent(proxy)
    agent.split(50)

    def entries():
        listed = agent.client.get("/model/info").json().get("data", ())
        return [each["model_info"]["id"] for each in listed if each["model_name"] == agent.alias]

    assert wait_for(entries, "the alias to be listed") == [agent.old.id]
    assert agent.post(model=agent.new.id).status_code == 400


BREAKS = {
    "missing": lambda text: None,
    "empty": lambda text: b"",
    "cut short": lambda text: text[: text.rindex("tiergate_canaries")].encode(),
    "not text": lambda text: b"\xff" + text.encode(),
    "not YAML": lambda text: text.replace('{"api_base"', '{["api_base"').encode(),
    "no model": lambda text: text.replace('"model": ', '"other": ').encode(),
    "no such route": lambda text: text.replace(": *", ": *x").encode(),
    "too heavy": lambda text: text.replace('"weight": 100', '"weight": 101').encode(),
    "code": lambda text: text.replace('"api_key": ', '"api_key": !!python/name:os.getcwd ').encode(),
    "plain": lambda text: plain_text({}).encode(),
}


@pytest.mark.parametrize("fault", BREAKS)
def test_a_broken_list_changes_nothing_and_is_reported(proxy, fault):
    agent = Agent(proxy)
    agent.split(100)
    assert agent.who() == "new"
    agent.list.write(BREAKS[fault](agent.list.text))
    assert agent.who() == "new"
    report = agent.loaded()
    assert report["revisions"] == [agent.list.revision] and "models.yaml" in report["faults"][0]
    agent.split(0)
    assert (agent.who(), agent.loaded()["faults"]) == ("old", [])


def test_a_model_whose_key_is_not_set_gets_no_call_and_holds_up_no_other_alias(proxy):
    agent, other = Agent(proxy), Agent(proxy)
    keyed, keyless = agent.arm("old", variable="SET_KEY"), agent.arm("new", variable="UNSET_KEY")
    agent.list.update({agent.alias: Entry(keyed, keyless, 100), other.alias: Entry(other.new)})
    assert (agent.who(), other.who()) == ("old", "new")
    assert agent.received("old")[-1].headers["Authorization"] == "Bearer k-1"
    agent.list.update({agent.alias: Entry(keyless)})
    assert (agent.who(), agent.loaded()["unset"]) == ("old", ["UNSET_KEY"])

    fresh = Agent(proxy)
    fresh.list.update(
        {
            fresh.alias: None,
            "team.fresh": Entry(
                arm("team.fresh", fresh.models.url, fresh.names["new"], variable="UNSET_KEY")
            ),
        }
    )
    assert "UNSET_KEY" in fresh.post(model="team.fresh").text
    assert agent.received("new") == fresh.received("new") == []
    agent.list.update({agent.alias: None, "team.fresh": None})


def test_another_version_of_litellm_does_not_start(tmp_path):
    (tmp_path / "litellm-9.9.9.dist-info").mkdir()
    (tmp_path / "litellm-9.9.9.dist-info" / "METADATA").write_text("Name: litellm\nVersion: 9.9.9\n")
    with pytest.raises(RuntimeError, match=r"was tested with 1\.108\.22\. This is LiteLLM 9\.9\.9"):  # noqa: SIM117
        with followed_proxy(tmp_path, {}, {"PYTHONPATH": str(tmp_path)}):
            pass
