"""A canary as its team sees it, on a real API server. tests/e2e has the real proxy and Prometheus."""

from types import SimpleNamespace

import pytest

from dev.testbed.argocd import health
from dev.testbed.installation import installation
from dev.testbed.kube import ApiError
from dev.testbed.live_traffic import CHART_VALUES, LiveTraffic, canary_policy
from dev.testbed.plugin import Plugin
from dev.testbed.serving import ask_for_aliases
from dev.testbed.team import AGENT, case
from dev.testbed.wait import wait_for
from tiergate.api.base import format_time
from tiergate.kube import clock


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    errors = {}  # By model.
    with (
        installation(tmp_path_factory.mktemp("canary"), CHART_VALUES) as installed,
        LiveTraffic(installed.cluster.kube, lambda _, model: errors.get(model)) as live,
        installed.operator(*live.flags) as operator,
    ):
        yield SimpleNamespace(installed=installed, live=live, operator=operator, errors=errors)


@pytest.fixture
def team(world):
    """Its agent is on premium, and value waits for data at 5%."""
    team = world.installed.team().start()
    ask_for_aliases(team)
    team.kube.patch("TierCatalog", team.ns, None, {"spec": {"policy": canary_policy((5, 1), (25, 1))}})
    team.want("value")
    wait_for(lambda: team.records()[-1]["action"] == "CanaryLoaded", "the proxy to have the canary")
    team.until("Reconciling", "True", "CanaryWaiting", saying="waits for data: the check errors has no data")
    team.plugin = Plugin(world.installed.cluster.kubeconfig, "-n", team.ns)
    return team


def test_it_waits_through_a_restart_and_then_takes_each_step(world, team):
    old, new = team.model("premium"), team.model("value")
    assert (team.published()["MODEL"], world.live.canaries()[f"{team.ns}.{AGENT}"]) == (old, (new, 5))
    assert f"{old} + 5% {new}" in team.plugin("status").stdout
    assert f"value ({new}) has 5%, at step 1 of 2" in team.plugin("status", AGENT).stdout
    status, message = health(team.agent())
    assert status == "Progressing" and f"{new} has 5% as a canary" in message
    waited = world.installed.cluster.kubectl(
        "wait", "--for=condition=Ready", f"agenttier/{AGENT}", "-n", team.ns, "--timeout=0s", check=False
    )
    assert waited.returncode and "not met" in waited.stderr
    labels = {"namespace": team.ns, "model": new}
    assert world.operator.metric("tiergate_canary_weight", **labels) == 5
    assert world.operator.metric("tiergate_canary_step_due_timestamp_seconds", **labels) > 0
    during, records = clock.now(), team.records()

    world.operator.kill()
    world.operator.start()
    world.operator.wait_until_idle()
    assert team.records() == records
    wait_for(lambda: format_time(clock.now()) > format_time(during), "the next second")
    world.errors |= {old: 0.01, new: 0.01}
    team.applied("value")
    weights = [record["canary"]["weight"] for record in team.records() if "canary" in record]
    assert (weights, team.phases()) == ([5, 5, 25, 25], ["Passed"])
    wait_for(lambda: f"{team.ns}.{AGENT}" not in world.live.canaries(), "the list to have one arm")
    assert team.events("CanaryStarted") and team.events("CanaryStepped")

    then = team.plugin.json("history", AGENT, "--at", format_time(during))
    assert [(each["model"], each["weight"]) for each in then["shares"]] == [(old, 95), (new, 5)]
    assert (
        f"95% {old} (premium), 5% {new} (value)"
        in team.plugin("history", AGENT, "--at", format_time(during)).stdout
    )
    assert not team.plugin.json("history", AGENT, "--at", "0s").get("shares")
    assert f"{old} + 25% {new}" in team.plugin("history", AGENT).stdout
    assert "Passed" in team.plugin("report", AGENT).stdout


def test_a_canary_that_errs_is_rolled_back_and_blocked(world, team):
    world.errors |= {team.model("premium"): 0.01, team.model("value"): 0.2}
    team.held("ModelBlocked")
    assert health(team.agent())[0] == "Degraded"
    team.until("Watched", "False", "WatchBreached", saying="more than 0.02 above the other arm's")
    wait_for(lambda: f"{team.ns}.{AGENT}" not in world.live.canaries(), "the list to have one arm")
    assert team.plugin.json("promote", AGENT, code=1)["result"] == "NoCanary"


def test_promote_skips_the_steps_on_record(team):
    assert "was promoted on request" in team.plugin("promote", AGENT).stdout
    team.applied("value")


def test_rollback_blocks_the_canary_and_never_another_model_than_it_names(team):
    asking = ("rollback", AGENT, "--reason", "complaints", "--model")
    assert "would block its canary" in team.plugin(*asking, team.model("premium"), code=1).stdout
    assert "ended the canary" in team.plugin(*asking, team.model("value")).stdout
    team.held("ModelBlocked")


def test_plan_knows_the_steps_and_what_would_end_them(team):
    agent = team.manifest("AgentTier", AGENT, spec={"tier": "value", "catalog": team.ns})
    [item] = team.plugin.json("plan", "--fail-on-hold", manifests=[agent])["agents"]
    assert (item["outcome"], item["changed"], item["canary"]["weight"]) == ("Gated", False, 5)
    edited = team.manifest("EvalSet", AGENT, spec={"cases": [case(each) for each in "abc"]})
    text = " ".join(team.plugin("plan", manifests=[edited]).stdout.split())
    assert "has changed since it passed" in text and "5% for 1s, 25% for 1s" in text
    catalog = team.kube.get("TierCatalog", team.ns)
    del catalog["spec"]["policy"]["canary"]
    plan = team.plugin.json("plan", manifests=[catalog])
    assert "all traffic at once" in plan["loosenings"][0]["change"] and plan["agents"][0]["moves"]


def test_the_api_server_refuses_a_canary_with_no_alias(world):
    with pytest.raises(ApiError, match=r"needs litellm\.enabled"):
        world.installed.team().catalog(**canary_policy((5, 1)))
