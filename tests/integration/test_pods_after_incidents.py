"""`rollback` and `failover` succeed only once no pod has the old model."""

import pytest

from dev.testbed.failovers import SPARE, with_fallbacks
from dev.testbed.plugin import Plugin, member_of, shell
from dev.testbed.team import AGENT
from dev.testbed.wait import wait_for
from dev.testbed.workloads import manifest, pods_become_ready, roll_out

ROLLBACK = ("rollback", AGENT, "--reason", "wrong answers", "--timeout", 90)


@pytest.fixture
def plugin(team, cluster):
    return Plugin(cluster.kubeconfig, "-n", team.ns)


def on_value(team, *workloads):
    """Returns the uids of the workloads' pods."""
    with_fallbacks(team, "premium", "value")
    team.eval_set()
    team.want("value")
    team.applied("value")
    for workload in workloads:
        team.kube.apply(workload)
    with pods_become_ready(team.kube, team.ns):
        if any(workload["metadata"]["labels"] for workload in workloads):
            team.until("InUse", "True")
        for workload in workloads:
            roll_out(team.kube, workload["kind"], workload["metadata"]["name"], team.ns)
    return pods(team)


def pods(team):
    return {pod["metadata"]["uid"] for pod in team.kube.list("Pod", team.ns)}


def test_a_rollback_returns_when_the_labelled_pods_are_replaced(team, plugin):
    before = on_value(team, manifest("Deployment", "app", team.ns), manifest("StatefulSet", "set", team.ns))
    with pods_become_ready(team.kube, team.ns):
        done = plugin(*ROLLBACK)
    assert len(pods(team) - before) == len(pods(team)) == 2
    assert f"{team.model('premium')} now serves in 2 workloads." in done.stdout


def test_new_pods_that_never_get_ready_fail_the_rollback(team, plugin):
    on_value(team, manifest("Deployment", "app", team.ns))
    answer = plugin.json(*ROLLBACK, "--rollout-timeout", 1, code=1)
    assert answer["result"] == "RolledBack"
    assert [(each["name"], each["state"]) for each in answer["serving"]["workloads"]] == [
        ("app", "RollingOut")
    ]


def test_each_workload_that_stays_is_named_with_a_command_that_replaces_its_pods(team, cluster, plugin):
    ns, kube = team.ns, team.kube
    on_value(
        team,
        manifest("Deployment", "plain", ns, agent=None),
        manifest("Deployment", "paused", ns),
        manifest("StatefulSet", "parted", ns, agent=None, updateStrategy={"rollingUpdate": {"partition": 1}}),
    )
    kube.patch("Deployment", "paused", ns, {"spec": {"paused": True}})
    kube.apply(manifest("StatefulSet", "on-delete", ns, updateStrategy={"type": "OnDelete"}))
    wait_for(lambda: kube.get("Pod", "on-delete-0", ns), "its pod")
    before = pods(team)
    kube.apply(manifest("Deployment", "rereads", ns, agent=None, mounts=f"{AGENT}-model"))

    shown = plugin(*ROLLBACK, code=1).stdout
    assert "now serves" not in shown and "rereads" not in shown
    assert f"{ns}/plain loads the model at start and will not be restarted: it lacks the label" in shown
    commands = [line.partition(" Run: ")[2] for line in shown.splitlines() if " Run: " in line]
    assert len(commands) == 4 and before <= pods(team)
    with pods_become_ready(kube, ns):
        shell("\n".join(commands), cluster.env)
        wait_for(lambda: not pods(team) & before, "the old pods to go")


def test_with_rollouts_off_a_labelled_workload_is_named_too(own_team, own_operator, cluster):
    own_operator("--no-rollout").start()
    on_value(own_team)
    own_team.kube.apply(manifest("Deployment", "app", own_team.ns))
    roll_out(own_team.kube, "Deployment", "app", own_team.ns)
    shown = Plugin(cluster.kubeconfig, "-n", own_team.ns)(*ROLLBACK, code=1).stdout
    assert f"rollouts are off. Run: kubectl rollout restart deployment/app -n {own_team.ns}" in shown


def test_a_user_who_cannot_see_pods_rolls_back_and_is_told_so(team, cluster):
    on_value(team)
    shown = member_of(team, cluster, catalogs=False, workloads=False)(*ROLLBACK, code=1).stdout
    assert "may still have the old model" in shown and "forbidden" in shown
    assert team.published()["MODEL_TIER"] == "premium"


def test_a_failover_and_its_end_wait_for_the_pods_and_name_the_others(team, cluster):
    before, platform = on_value(team, manifest("Deployment", "app", team.ns)), Plugin(cluster.kubeconfig)
    failover = ("failover", "gateway", "--catalog", team.ns, "--timeout", 90)
    with pods_become_ready(team.kube, team.ns):
        shown = platform(*failover, "--for", "1h", "--reason", "down").stdout
        assert f"{team.model(f'{SPARE}-value')} now serves in 1 workload." in shown
        assert not pods(team) & before

        team.kube.apply(manifest("Deployment", "plain", team.ns, agent=None))
        roll_out(team.kube, "Deployment", "plain", team.ns)
        [agent] = platform.json(*failover, "--end", code=1)["agents"]
    states = {each["name"]: each["state"] for each in agent["serving"]["workloads"]}
    assert states == {"app": "RolledOut", "plain": "NotRestarted"}
    assert agent["serving"]["model"] == team.model("value")


def test_both_see_what_is_in_force_while_a_quota_refuses_the_records(team, cluster, plugin):
    on_value(team)
    quota = {"hard": {"count/tierdecisions.tiergate.dev": "1"}}
    team.kube.create({**team.manifest("ResourceQuota", "records", spec=quota), "apiVersion": "v1"})
    wait_for(lambda: team.kube.get("ResourceQuota", "records", team.ns)["status"]["used"], "the quota")
    stored = team.records()
    failover = ("failover", "gateway", "--catalog", team.ns, "--timeout", 90)
    [agent] = Plugin(cluster.kubeconfig).json(*failover, "--for", "1h", "--reason", "down")["agents"]
    assert agent["serving"]["model"] == team.model(f"{SPARE}-value")
    assert plugin.json(*ROLLBACK)["serving"]["model"] == team.model(f"{SPARE}-premium")
    assert team.records() == stored
