"""Canaries on a real kubelet: two replicas of the example's LiteLLM, a real Prometheus and steady load.

Four canaries start together, since each takes a minute. The tests then look at how each one goes.
"""

import itertools
import json
import math
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from dev.testbed.followed_proxy import KEY
from dev.testbed.images import uses_docker
from dev.testbed.installation import OPERATOR_USER
from dev.testbed.kube import ApiError
from dev.testbed.monitoring import NODE_PROMETHEUS, prometheus
from dev.testbed.plugin import Plugin
from dev.testbed.proxy_pods import LIVE, NAMESPACE, PORT, ProxyPods, Traffic
from dev.testbed.scripted_models import Response
from dev.testbed.team import AGENT, Team, condition, right
from dev.testbed.wait import wait_for

pytestmark = pytest.mark.skipif(uses_docker(), reason="LiteLLM's pods mount a venv of this machine")

EXAMPLE = yaml.safe_load((Path(__file__).parents[2] / "examples" / "canary" / "catalog.yaml").read_text())
STEP_SECONDS = 12
# Each team's weights, and its calls a second. A larger first share needs less load for the same data.
PLANS = {
    "good": ((5, 25), 16),
    "erring": ((50,), 3),
    "slow": ((50,), 3),
    "outage": ((50,), 2),
    "unwatched": ((50, 75), 3),
}


def in_seconds(weights):
    """The example's policy, for a test that cannot wait for hours."""
    checks = json.loads(json.dumps(EXAMPLE["spec"]["policy"]["watch"]["checks"]).replace("[5m]", "[20s]"))
    return {
        "watch": {"checks": [each | {"for": "8s", "minRequests": 3} for each in checks]},
        "canary": {"steps": [{"weight": weight, "for": f"{STEP_SECONDS}s"} for weight in weights]},
    }


def when_live(answer):
    """A model that passes its eval, and is otherwise in production."""
    return lambda body: answer(body) if body["messages"][-1]["content"] == LIVE else right(body)


def down(_body):
    return Response(500, {"error": {"message": "The model is down."}})


def slowly(body):
    time.sleep(6)
    return right(body)


@pytest.fixture(scope="module")
def world(cluster, kube, models, image, installed_release, tmp_path_factory):
    proxy = ProxyPods(cluster, image)
    proxy.deploy()
    installed_release.upgrade(
        {"litellm": {"namespace": NAMESPACE}, "prometheus": {"url": f"http://{NODE_PROMETHEUS}"}}
    )
    teams = {name: Team(kube, models) for name in PLANS}
    for name, team in teams.items():
        spec = {"litellm": {"enabled": True}, "policy": in_seconds(PLANS[name][0])}
        kube.patch("TierCatalog", team.start().ns, None, {"spec": spec})
    proxy.wait_until_ready()
    for team in teams.values():
        wait_for(lambda team=team: "Every replica" in loaded(team), "the replicas to load the list")
    teams["erring"].answer("value", when_live(down))
    teams["slow"].answer("value", when_live(slowly))
    for tier in ("premium", "value"):
        teams["outage"].answer(tier, when_live(down))

    scrape = {
        "job_name": "litellm",
        "metrics_path": "/metrics/",
        "authorization": {"credentials": KEY},
        "static_configs": [{"targets": [f"{address}:{PORT}" for address in proxy.addresses()]}],
    }
    urls, traffic = proxy.replica_urls(), {}
    with ExitStack() as stack:
        monitoring = stack.enter_context(ExitStack())
        monitoring.enter_context(
            prometheus(tmp_path_factory.mktemp("prometheus"), [scrape], {"groups": []}, cluster)
        )
        stack.callback(proxy.remove)

        def start(name):
            traffic[name] = stack.enter_context(Traffic(urls, teams[name], PLANS[name][1]))
            stack.callback(kube.delete, "AgentTier", AGENT, teams[name].ns)
            teams[name].want("value")

        lives = proxy.lives()
        for name in ("good", "erring", "slow", "outage"):
            start(name)
        yield SimpleNamespace(
            teams=teams,
            traffic=traffic,
            start=start,
            proxy=proxy,
            lives=lives,
            stop_prometheus=monitoring.close,
        )


def loaded(team):
    return condition(team.kube.get("TierCatalog", team.ns), "LiteLLM")["message"]


def weight_of(team):
    return team.agent()["status"].get("canary", {}).get("weight", 0)


def by_canary(call):
    return "_value-of-" in call.arm


def more_calls(traffic, count):
    """Waits for calls that start from now on, and returns them."""
    now = time.time()

    def later():
        calls = [call for call in list(traffic.calls) if call.started > now]
        return len(calls) >= count and calls

    return wait_for(later, f"{count} more calls", 180)


def failures(traffic):
    return [call for call in traffic.calls if call.status != 200]


def assert_no_share_is_left(team, traffic):
    def withdrawn():
        listed = team.kube.get("ConfigMap", "tiergate-models", NAMESPACE)
        assert team.model("value") not in listed["data"]["models.yaml"]
        return listed["metadata"]["annotations"]["tiergate.dev/model-revision"] in loaded(
            team
        ) and "Every" in loaded(team)

    wait_for(withdrawn, "every replica to drop the canary")
    calls = more_calls(traffic, 12)
    asked = len(team.calls("value"))
    assert not any(map(by_canary, calls + more_calls(traffic, 12))) and len(team.calls("value")) == asked


@pytest.mark.parametrize(("name", "check"), [("erring", "errors"), ("slow", "latency")])
def test_a_bad_canary_is_rolled_back_and_blocked_and_callers_see_no_error(world, name, check):
    team, traffic = world.teams[name], world.traffic[name]
    team.held("ModelBlocked", timeout=240)
    (rollback,) = [record for record in team.records() if record["action"] == "RolledBack"]
    assert check in rollback["message"]
    assert sum(LIVE in str(call.body) for call in team.calls("value")) >= 3
    assert_no_share_is_left(team, traffic)
    assert failures(traffic) == []


def test_an_outage_of_both_arms_blocks_nothing(world):
    team, traffic = world.teams["outage"], world.traffic["outage"]

    def has_lasted():
        """Longer than it took to find the canary that erred alone, and than its own step."""
        began = next(moment(record) for record in team.records() if record["action"] == "CanaryLoaded")
        return traffic.calls and traffic.calls[-1].started > began + 3 * STEP_SECONDS

    wait_for(lambda: weight_of(team), "the canary to start", 240)
    wait_for(lambda: any(record["action"] == "CanaryLoaded" for record in team.records()), "it to be loaded")
    wait_for(has_lasted, "the outage to last", 120)
    assert failures(traffic)[:20] == traffic.calls[:20]
    assert (weight_of(team), team.records()[-1].get("blocks", [])) == (50, [])
    for tier in ("premium", "value"):
        team.answer(tier, right)


def moment(record):
    return datetime.fromisoformat(record["at"]).timestamp()


def test_a_good_model_gets_5_25_and_100_percent_with_no_restart_and_no_failed_call(world):
    team, traffic = world.teams["good"], world.traffic["good"]
    team.applied("value", timeout=240)
    wait_for(lambda: all(map(by_canary, more_calls(traffic, 40))), "the new model to answer every call")
    assert (failures(traffic), world.proxy.lives()) == ([], world.lives)

    calls, weights = list(traffic.calls), []
    for record, following in itertools.pairwise(team.records()):
        if record["action"] == "CanaryLoaded":
            weights.append(weight := record["canary"]["weight"])
            during = [
                call for call in calls if moment(record) + 1 < call.started and call.ended < moment(following)
            ]
            arms = {call.session: by_canary(call) for call in during}
            expected, spread = len(arms) * weight / 100, math.sqrt(len(arms) * weight * (100 - weight)) / 100
            print(f"At {weight}%, the canary had {sum(arms.values())} of {len(arms)} conversations.")
            assert len(arms) >= 100 and abs(sum(arms.values()) - expected) <= 4.5 * spread
    assert weights == [5, 25]

    for session in {call.session for call in calls}:
        turns = [by_canary(call) for call in sorted(calls) if call.session == session]
        assert turns == sorted(turns), f"the conversation {session} left the canary"
    print(f"{len(calls)} calls, and none failed.")


def test_after_the_outage_that_canary_goes_on(world):
    world.teams["outage"].applied("value", timeout=180)


def test_with_prometheus_gone_the_weight_never_rises_and_a_rollback_still_works(world, cluster):
    team = world.teams["unwatched"]
    world.start("unwatched")
    traffic = world.traffic["unwatched"]
    wait_for(lambda: any(map(by_canary, list(traffic.calls))), "the canary to answer", 180)
    world.stop_prometheus()
    more_calls(traffic, 2 * STEP_SECONDS * PLANS["unwatched"][1])
    team.until("DowngradeBlocked", "True", "CanaryWaiting", saying="Prometheus cannot be reached")
    assert {record["canary"]["weight"] for record in team.records() if "canary" in record} == {50}

    Plugin(cluster.kubeconfig, "-n", team.ns)("rollback", AGENT, "--reason", "a test")
    assert_no_share_is_left(team, traffic)
    assert (failures(traffic), world.proxy.lives()) == ([], world.lives)


def test_the_operator_may_change_one_annotation_of_the_proxys_pods(world, kube):
    operator, pod = kube.as_user(OPERATOR_USER), world.proxy.pods()[0]["metadata"]["name"]
    other = {
        "metadata": {"name": "other", "namespace": NAMESPACE},
        "spec": {"schedulingGates": [{"name": "never"}]},
    }
    other["spec"]["containers"] = [{"name": "main", "image": "localhost/none"}]
    kube.apply({"apiVersion": "v1", "kind": "Pod", **other})
    ours = {"metadata": {"annotations": {"litellm.tiergate.dev/tiergate-models": "1"}}}
    operator.patch("Pod", pod, NAMESPACE, ours, "status")
    for name, patch in (
        ("other", ours),
        (pod, {"metadata": {"annotations": {"theirs": "1"}}}),
        (pod, {"metadata": {"labels": {"app": "other"}}}),
        (pod, {"status": {"message": "changed"}}),
    ):
        with pytest.raises(ApiError, match="only its own annotation"):
            operator.patch("Pod", name, NAMESPACE, patch, "status")
    with pytest.raises(ApiError, match="cannot patch"):
        operator.patch("Pod", pod, NAMESPACE, ours)
