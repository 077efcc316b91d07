"""The commands of docs/incidents.md, run as they are written, and the options around them."""

import json
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.plugin import Plugin, fenced, member_of, shell
from dev.testbed.team import AGENT, right, wrong


@pytest.fixture
def plugin(team, cluster):
    return Plugin(cluster.kubeconfig, "-n", team.ns)


def steps(heading):
    return fenced("incidents.md", heading, "sh")


def env_of(team, cluster, **more):
    return (
        cluster.env
        | {"NS": team.ns, "AGENT": AGENT, "MODEL": team.model("value"), "ENDPOINT": team.ns}
        | more
    )


def results(answers):
    return {each["name"]: each["result"] for each in answers}


def on_value(team, *names):
    for name in names:
        team.want("value", name, evalSet=AGENT)
    for name in names:
        team.applied("value", name=name)


def test_undo_a_bad_model(team, cluster, plugin):
    one, every, unblock = steps("Undo a bad model")
    team.catalog()
    team.eval_set()
    on_value(team, AGENT, "other")
    foreseen = plugin("rollback", AGENT, "--reason", "test", "--dry-run").stdout
    assert f"Dry run: Applied premium ({team.model('premium')})" in foreseen
    assert "annotations" not in team.agent()["metadata"]

    assert "To lift the block: kubectl tiergate unblock agent" in shell(one, env_of(team, cluster))
    team.held("ModelBlocked")
    shown = plugin("status", "--state", "Held,waiting").stdout
    assert "wrong refunds since" in shown and shown.count(f"unblock agent -n {team.ns}") == 1
    assert "1 agent: 1 held." in shown
    assert [each["name"] for each in plugin.json("status", "--model", "val*")["items"]] == ["other"]

    assert f"{team.ns}/other  RolledBack" in shell(every, env_of(team, cluster))
    team.held("ModelBlocked", name="other")
    assert "nothing was rolled back" in plugin.error(
        "rollback", "-A", "--model", team.model("value"), "--reason", "x"
    )
    assert plugin.json("rollback", AGENT, "--reason", "again", code=1)["result"] == "Refused"

    team.want("premium", "other", evalSet=AGENT)
    team.applied("premium", name="other")
    assert (
        f"other:  {team.model('value')} is blocked. A request rolled it back: the provider"
        in plugin("status").stdout
    )

    assert "needs a new pass" in shell(unblock, env_of(team, cluster))
    team.applied("value")
    assert team.phases() == ["Passed", "Passed"]
    assert plugin("unblock", AGENT, code=1).stdout == "No model is blocked.\n"
    assert team.published("other")["MODEL_TIER"] == "premium"


def test_a_team_member_acts_on_agents_by_label(team, cluster):
    team.catalog()
    team.eval_set()
    on_value(team, "a", "b", "c")
    for name in "ab":
        team.kube.patch("AgentTier", name, team.ns, {"metadata": {"labels": {"flow": "refunds"}}})
    member, labels = member_of(team, cluster, catalogs=False), ("-l", "flow=refunds", "--timeout", 90)

    answers = member.json("rollback", *labels, "--reason", "worse")["items"]
    assert results(answers) == {"a": "RolledBack", "b": "RolledBack"}
    assert [team.records(name)[-1]["applied"]["placement"]["tier"] for name in "bc"] == ["premium", "value"]
    team.answer("value", wrong)
    assert results(member.json("unblock", *labels)["items"]) == {"a": "Unblocked", "b": "Unblocked"}
    for name in "ab":
        team.held("EvalFailed", name=name)
    assert member("status").stdout.count("See: kubectl tiergate report") == 1
    team.answer("value", right)
    assert results(member.json("rerun", *labels)["items"]) == {"a": "Started", "b": "Started"}
    assert "no agents with these labels" in member.error("rerun", "-l", "flow=other")


def test_a_provider_is_down(team, cluster):
    dry_run, start, end = steps("A provider is down")
    catalog, platform = team.catalog(["premium", "mid", "value"]), Plugin(cluster.kubeconfig)
    spec = catalog["spec"]
    spec["endpoints"] = [{"name": name, "url": team.models.url} for name in (team.ns, "spare")]
    spec["tiers"] = [tier | {"endpoint": team.ns} for tier in spec["tiers"]]
    spec["tiers"][2]["fallback"] = "value-b"
    spec["standbys"] = [{"name": "value-b", "endpoint": "spare", "model": team.model("b")}]
    team.kube.patch("TierCatalog", team.ns, None, {"spec": spec})
    team.eval_set()
    team.want("premium", "top")
    on_value(team, AGENT)
    team.applied("premium", name="top")
    before = team.published()

    rows = [line.split() for line in shell(dry_run, env_of(team, cluster)).splitlines()[1:3]]
    assert [(row[3], row[-1]) for row in rows] == [("value-b", "FailedOver"), ("premium", "NoFallback")]
    assert (team.kube.get("Failover", f"{team.ns}.{team.ns}"), team.published()) == (None, before)
    assert "forbidden" in member_of(team, cluster, catalogs=True).error(
        "failover", team.ns, "--for", "1h", "--reason", "cheaper"
    )

    shown = shell(start, env_of(team, cluster))
    assert team.published()["MODEL"] == team.model("b")
    assert f"{team.model('b')} (failover)" in shown and "there is no fallback" in shown
    during = platform.json("history", AGENT, "-n", team.ns, "--at", "0s")
    assert during["failover"]["placement"]["model"] == team.model("b")
    member = member_of(team, cluster, catalogs=True)
    assert member.json("plan", manifests=[team.agent()])["agents"][0]["outcome"] == "NoChange"
    extended = platform.json("failover", team.ns, "--for", "2d", "--reason", "still down")
    assert team.kube.get("Failover", f"{team.ns}.{team.ns}")["spec"]["until"] == extended["until"]
    assert results(extended["agents"]) == {AGENT: "FailedOver", "top": "NoFallback"}

    assert "has ended. 2 agents: 2 back." in shell(end, env_of(team, cluster))
    assert team.published() == before
    assert "there is no Failover" in platform.error("failover", team.ns, "--end")
    assert "choose one of" in platform.error("failover", "absent", "--dry-run")


def test_a_model_is_being_retired(team, cluster, plugin, tmp_path):
    heading = "A model is being retired"
    (edit,), (trial, report, plan, held) = fenced("incidents.md", heading, "yaml"), steps(heading)
    env, new = env_of(team, cluster), team.model("new")
    team.catalog()
    team.eval_set()
    team.eval_set(["a", "hard"], name="picky")
    team.want("value", "picky")
    on_value(team, AGENT)
    team.applied("value", name="picky")
    team.answer("new", lambda body: wrong(body) if "hard" in json.dumps(body["messages"]) else right(body))

    date = (datetime.now(UTC) + timedelta(days=20, hours=1)).strftime("%Y-%m-%d")
    edit = edit.replace("small-2", env["MODEL"]).replace("small-3", new).replace("2027-06-01", date)
    team.kube.patch("TierCatalog", team.ns, None, yaml.safe_load(edit))
    for name in (AGENT, "picky"):
        team.until("Retiring", "True", name=name)
    assert "No trial:  agent, picky" in plugin("status").stdout

    shown = shell(trial, env)
    assert f"Passed on successor ({new}):  {team.ns}/agent\n" in shown
    assert f"Failed on successor ({new}):  {team.ns}/picky\n" in shown
    cases = shell(report, env | {"AGENT": "picky"})
    assert "It authorises nothing" in cases and "Input:      hard" in cases
    assert "there are results for successor" in plugin.error("report", AGENT, "--trial", "budget")

    catalog = team.kube.get("TierCatalog", team.ns)
    catalog["spec"]["tiers"][2]["model"] = new
    (tmp_path / "catalog.yaml").write_text(yaml.safe_dump(catalog))
    assert f"Remap:  value: {env['MODEL']} -> {new}" in shell(plan, env, cwd=tmp_path)
    team.kube.patch("TierCatalog", team.ns, None, {"spec": catalog["spec"]})
    team.applied("value", "new")
    team.held("EvalFailed", on="value", name="picky")
    left = shell(held, env)
    assert f"Failed 1/2 on {new}" in left and f"{team.ns}/agent" not in left


def test_status_and_a_rollback_say_when_no_operator_is_running(own_team, own_operator, cluster):
    lease = f"{own_team.ns}.lease"
    plugin, env = (
        Plugin(cluster.kubeconfig, "-n", own_team.ns),
        {"TIERGATE_LEASE": f"{RUNS_NAMESPACE}/{lease}"},
    )
    with own_operator(f"--lease={lease}") as operator:
        own_team.start("mid", safeTier="mid")
        assert plugin.json("status", env=env)["warnings"] == []
        operator.terminate()
    assert "Warning: No operator is running" in plugin("status", env=env).stdout
    asked = plugin("rollback", AGENT, "--reason", "worse", "--timeout", 1, env=env, code=1)
    assert "has not carried it out" in asked.stdout and "No operator is running" in asked.stderr
