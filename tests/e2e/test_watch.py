"""The ready checks of examples/watch, on traffic through a real LiteLLM that a real Prometheus scrapes."""

import json
import threading
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from dev.testbed.installation import installation
from dev.testbed.litellm_proxy import litellm_proxy
from dev.testbed.monitoring import prometheus
from dev.testbed.plugin import Plugin
from dev.testbed.scripted_models import Response
from dev.testbed.serving import PROXY_NS, ask_for_aliases, listed
from dev.testbed.team import AGENT, TIERS
from dev.testbed.wait import wait_for
from tiergate.controller.watch.promql import fill

EXAMPLE = Path(__file__).parents[2] / "examples" / "watch" / "catalog.yaml"
*READY, QUALITY = yaml.safe_load(EXAMPLE.read_text())["spec"]["policy"]["watch"]["checks"]
AGENTS = {"erring": "budget", "healthy": "value", "idle": "mid"}
KEY = "sk-of-the-proxy-in-this-test"
FLAGS = (f"--litellm-namespace={PROXY_NS}", "--litellm-deployment=", "--litellm-batch=1s")


def in_seconds(watch):
    """The same checks, for a test that cannot wait ten minutes."""
    watch = json.loads(json.dumps(watch).replace("[5m]", "[10s]"))
    return {
        "duration": "10m",
        "checks": [each | {"for": "15s", "minRequests": 3} for each in watch["checks"]],
    }


def serve_the_list(team, directory):
    directory.mkdir()
    (directory / "models.yaml").write_text(listed(team, AGENTS)["data"]["models.yaml"])
    settings = {"callbacks": ["prometheus"], "require_auth_for_metrics_endpoint": False, "num_retries": 0}
    config = {
        "include": ["models.yaml"],
        "litellm_settings": settings,
        "general_settings": {"master_key": KEY},
    }
    (directory / "config.yaml").write_text(json.dumps(config))
    return litellm_proxy(directory, {})


def call_steadily(proxy, team, done):
    while not done.wait(0.3):
        for agent in ("erring", "healthy"):
            body = {"model": f"{team.ns}.{agent}", "messages": [{"role": "user", "content": "live"}]}
            proxy.post("/v1/chat/completions", json=body, headers={"Authorization": f"Bearer {KEY}"})


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """Three agents that have passed their evals. Two of them are called through their aliases."""
    directory = tmp_path_factory.mktemp("watch")
    with ExitStack() as stack:
        installed = stack.enter_context(
            installation(directory / "cluster", {"litellm": {"namespace": PROXY_NS}})
        )
        team = installed.team()
        with installed.operator(*FLAGS):
            prices = {tier: {"price": {"input": 900, "output": 900}} for tier in TIERS}
            team.catalog(remap=prices, watch=in_seconds({"checks": READY}))
            ask_for_aliases(team)
            team.eval_set()
            for agent, tier in AGENTS.items():
                team.want(tier, agent, evalSet=AGENT)
            for agent, tier in AGENTS.items():
                team.applied(tier, name=agent)
                team.until("Watched", "False", "WatchError", agent, saying="prometheus.url")
            proxy = stack.enter_context(serve_the_list(team, directory / "litellm"))
        target = {"targets": [proxy.base_url.netloc.decode()]}
        scrape = {"job_name": "litellm", "metrics_path": "/metrics/", "static_configs": [target]}
        query = stack.enter_context(prometheus(directory, [scrape], {"groups": []}))
        done = threading.Event()
        callers = threading.Thread(target=call_steadily, args=(proxy, team, done))
        callers.start()
        stack.callback(callers.join)
        stack.callback(done.set)
        operator = stack.enter_context(installed.operator(*FLAGS, f"--prometheus-url={query.url}"))
        yield SimpleNamespace(team=team, operator=operator, query=query, cluster=installed.cluster)


def test_a_model_that_errs_on_live_traffic_is_rolled_back_and_blocked_and_no_other(watched):
    team = watched.team
    for agent in ("erring", "healthy"):
        team.until("Watched", "True", "WatchHealthy", agent)

    team.answer("budget", lambda _: Response(500, {"error": {"message": "The model is down."}}))
    team.until("Watched", "False", "WatchPending", "erring", saying="the check errors is above 0.05")
    watched.operator.kill()
    watched.operator.start()
    team.held("ModelBlocked", name="erring")
    team.until("Watched", "False", "WatchBreached", "erring", saying="errors has been above 0.05 for 15s")
    listed(team, AGENTS | {"erring": "premium"})

    runs = team.phases("erring")
    team.eval_set(("a", "b", "c"))
    team.want("premium", "erring", evalSet=AGENT)
    team.applied("premium", name="erring")
    team.want("budget", "erring", evalSet=AGENT)
    team.held("ModelBlocked", name="erring")
    assert team.phases("erring") == runs == ["Passed"]

    team.until("Watched", "True", "WatchHealthy", "healthy")
    team.until("Watched", "False", "WatchNoData", "idle")
    for agent in ("healthy", "idle"):
        team.applied(AGENTS[agent], name=agent)


def test_savings_reads_the_same_prometheus(watched):
    plugin = Plugin(watched.cluster.kubeconfig, "-n", watched.team.ns)

    def healthy():
        items = plugin.json("savings", "--prometheus", watched.query.url, "--window", "1m")["items"]
        (item,) = [item for item in items if item["agent"] == "healthy"]
        return item.get("requests") and item

    assert wait_for(healthy, "the agent's traffic")["monthlyCost"] > 0


def test_the_quality_example_and_an_odd_name_are_promql(watched):
    names = {"namespace": "a", "agent": "b", "alias": "a.b", "model": "x\"} or vector(1) #\\('`"}
    for check in (QUALITY, *READY):
        assert (
            watched.query(fill(check["query"], names)) == watched.query(fill(check["requests"], names)) == []
        )
