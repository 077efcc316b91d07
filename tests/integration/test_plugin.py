"""status, report, history, rerun and init, against the real operator."""

import json
import os
import pty
import signal
import subprocess
from datetime import UTC, datetime

import pytest
import yaml

from dev.testbed.plugin import BIN, Plugin, member_of, with_plugin
from dev.testbed.processes import free_port, kill, run, spawn
from dev.testbed.scripted_models import Response
from dev.testbed.team import AGENT, case, right, wrong
from dev.testbed.tools import tool
from dev.testbed.wait import wait_for
from tiergate.cli.live.cluster import Cluster

NASTY = "\x1b[2J\u202e<b>|@all"


@pytest.fixture(scope="module")
def held(installed, operator):
    """An agent that passed on mid, and then failed on value."""
    team = installed.team()
    team.catalog(remap={"value": {"price": {"input": 1000, "output": 1000}}})
    cases = [case(id, tags=["odd" if int(id) % 2 else "even"], critical=id == "7") for id in "12345678"]
    team.eval_set(cases, gate={"rule": "NonInferiority", "margin": 0.5})

    def failing(*ids):
        return lambda body: NASTY if asked(body) in ids else right(body)

    def asked(body):
        return body["messages"][-1]["content"]

    team.answer("premium", failing("1", "2"))
    team.answer("value", failing("2", "4", "7"))
    team.want("mid")
    team.applied("mid")
    team.want("value")
    team.held("EvalFailed", on="mid")
    return team


@pytest.fixture(scope="module")
def member(held, cluster):
    return member_of(held, cluster, catalogs=False)


@pytest.fixture
def plugin(team, cluster):
    return Plugin(cluster.kubeconfig, "-n", team.ns)


def test_status_shows_the_hold_in_the_contexts_namespace(held, member):
    header, row, *rest = member("status").stdout.splitlines()
    assert header.split()[:5] == ["AGENT", "WANTED", "APPLIED", "MODEL", "STATE"]
    assert row.split()[:5] == [AGENT, "value", "mid", held.model("mid"), "Held"]
    assert row.split()[6:] == ["Failed", "5/8", "on", held.model("value"), "Passed"]
    assert "Downgrade mid -> value is held: 1 critical case failed" in "".join(rest)
    one = member.json("status", AGENT)
    assert [(each["to"], each["phase"]) for each in one["runs"]] == [("value", "Failed"), ("mid", "Passed")]
    assert yaml.safe_load(member("status", AGENT, "-o", "yaml").stdout) == one
    assert "mid -> value" in member("status", AGENT).stdout
    assert "no agents with these labels" in member("status", "-l", "team=other").stderr


def test_status_is_never_ready_for_a_spec_that_the_operator_has_not_seen(own_team, cluster):
    own_team.want("premium")
    items = Plugin(cluster.kubeconfig, "-A").json("status")["items"]
    assert [item["state"] for item in items if item["namespace"] == own_team.ns] == ["Unobserved"]


def test_real_kubectl_runs_and_completes_the_plugin(held, member, cluster):
    def kubectl(*args):
        return run([tool("kubectl"), *args], env=with_plugin(cluster.env)).stdout

    shown = kubectl("tiergate", "status", "-n", held.ns, "--context", "test")
    assert "Held" in shown and "\x1b" not in shown
    assert kubectl("tiergate", "report", "--help").startswith("Usage: kubectl tiergate report")
    assert kubectl("__complete", "tiergate", "hi").startswith("history\t")
    assert kubectl("__complete", "tiergate", "status", "-n", held.ns, "").split() == [AGENT, ":4"]
    runs = kubectl("__complete", "tiergate", *member.flags, "report", AGENT, "--run", "").split()
    assert runs[:-1] == [each["metadata"]["name"] for each in held.runs()]


def test_colour_is_for_terminals_and_a_closed_pipe_is_quiet(held, cluster):
    argv = [BIN / "tiergate", "status", "-n", held.ns]

    def on_terminal(**env):
        ours, theirs = pty.openpty()
        with os.fdopen(ours, "rb", buffering=0) as screen, os.fdopen(theirs, "wb") as terminal:
            subprocess.run(argv, stdout=terminal, env=cluster.env | env, check=True)
            return screen.read(4096)

    assert b"\x1b[31mHeld" in on_terminal()
    assert b" Held " in on_terminal(NO_COLOR="1")
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        assert subprocess.run(argv, stdout=pipe, stderr=subprocess.PIPE, env=cluster.env).stderr == b""


def test_a_watch_follows_a_run_and_ends_quietly(team, cluster, tmp_path):
    team.start()
    out, err = tmp_path / "out", tmp_path / "err"
    with out.open("wb") as stdout, err.open("wb") as stderr:
        argv = [BIN / "tiergate", "status", AGENT, "--watch", "-n", team.ns]
        watch = spawn(argv, stdout=stdout, stderr=stderr, env=cluster.env)
    try:
        wait_for(lambda: "Ready" in out.read_text(), "the first status")
        with team.paused("value"):
            team.want("value")
            wait_for(lambda: "0 of 2 answers" in out.read_text(), "the run's progress")
        wait_for(lambda: "is in service on value" in out.read_text(), "the pass")
        watch.send_signal(signal.SIGINT)
        assert (watch.wait(30), err.read_text()) == (130, "")
    finally:
        kill(watch)


def test_an_error_is_one_line(held, member, cluster, installed, tmp_path):
    assert member.error("report", "agnet").endswith(f"namespace {held.ns}; did you mean agent?")
    assert "forbidden" in member.error("status", "-A")
    assert "name absent" in member.error("status", "--context", "absent")
    assert "there is no kubeconfig" in Plugin(tmp_path / "absent").error("status")
    (tmp_path / "broken").write_text("token: secret: [")
    assert Plugin(tmp_path / "broken").error("status").endswith("broken is not a valid kubeconfig")

    def error(cluster_changes=None, user=None):
        config = yaml.safe_load(cluster.kubeconfig.read_text())
        config["clusters"][0]["cluster"] |= cluster_changes or {}
        config["users"][0]["user"] = user or config["users"][0]["user"]
        (tmp_path / "config").write_text(yaml.safe_dump(config))
        return Plugin(tmp_path / "config").error("status")

    assert "no answer from the API server" in error({"server": f"https://127.0.0.1:{free_port()}"})
    assert "log in again" in error(user={"token": "expired"})
    login = {"apiVersion": "client.authentication.k8s.io/v1", "command": "false"}
    assert "credential plugin failed" in error(user={"exec": login})
    # Under this prefix the server answers as it does for a group that it lacks.
    server = yaml.safe_load(cluster.kubeconfig.read_text())["clusters"][0]["cluster"]["server"]
    assert "CRDs are not installed" in error({"server": f"{server}/apis/absent.tiergate.dev"})


def test_of_several_kubeconfigs_the_first_names_the_context(held, member, cluster, tmp_path):
    other = {"contexts": [{"name": "other", "context": {"cluster": "none"}}], "current-context": "other"}
    (tmp_path / "other").write_text(yaml.safe_dump(other))
    env = cluster.env | {"KUBECONFIG": f"{member.flags[1]}{os.pathsep}{tmp_path / 'other'}"}
    assert held.model("mid") in run([BIN / "tiergate", "status"], env=env).stdout


def test_a_report_puts_regressions_first(held, member, tmp_path):
    report = member.json("report", AGENT)
    assert [(each["id"], each["change"]) for each in report["cases"][:5]] == [
        ("7", "Regressed"),
        ("4", "Regressed"),
        ("2", "Failed"),
        ("1", "Improved"),
        ("3", "Passed"),
    ]
    tags = {tag["name"]: (tag["baseline"]["passed"], tag["candidate"]["passed"]) for tag in report["tags"]}
    assert tags == {"even": (3, 2), "odd": (3, 3)}
    assert report["candidate"]["interval"] == pytest.approx({"lower": 0.3057, "upper": 0.8632}, abs=1e-4)
    assert report["cost"] == held.records()[-1]["result"]["verdict"]["cost"] > 0
    assert (report["cases"][0]["input"], report["margin"], report["baseline"]["reused"]) == ("7", 0.5, True)

    text = member("report", AGENT).stdout
    assert "✖ field_equals" in text and "\\x1b[2J\\u202e<b>" in text and text.replace("\n", "").isprintable()
    assert "And 6 more cases" in member("report", AGENT, "--limit", 2, "-o", "markdown").stdout
    member("report", AGENT, "--html", tmp_path / "r.html")
    assert report["run"] in (tmp_path / "r.html").read_text()
    assert "No such file" in member.error("report", AGENT, "--html", tmp_path / "absent" / "r.html")

    newest, earlier = (each["name"] for each in member.json("report", AGENT, "--list")["items"])
    assert newest == report["run"]
    assert member.json("report", AGENT, "--run", earlier)["counts"] == {"Improved": 2, "Passed": 6}
    assert "no run other on record" in member.error("report", AGENT, "--run", "other")


def test_a_report_is_of_the_run_that_holds_and_shows_only_what_its_record_cites(team, plugin):
    team.start()
    assert "no run on record" in plugin.error("report", AGENT)
    team.answer("value", wrong)
    team.want("value")
    team.held("EvalFailed")
    team.want("mid")
    team.applied("mid")
    team.want("value")
    team.held("EvalFailed", on="mid")
    failed, passed = (each["metadata"]["name"] for each in team.runs())
    assert plugin.json("report", AGENT)["run"] == failed

    team.want("mid")
    team.eval_set(["a", "b", "c"])
    assert [each["input"] for each in plugin.json("report", AGENT, "--run", passed)["cases"]] == ["a", "b"]
    report = plugin.json("report", AGENT, "--run", failed)
    assert [each["input"] for each in report["cases"]] == [None, None] and "has changed" in report["notes"][0]

    other = team.kube.get("ConfigMap", f"{passed}-report", team.ns)["binaryData"]
    team.kube.delete("ConfigMap", f"{failed}-report", team.ns)
    team.kube.create(team.manifest("ConfigMap", f"{failed}-report", binaryData=other))
    report = plugin.json("report", AGENT, "--run", failed)
    assert (report["phase"], report["cases"]) == ("Failed", []) and "not the report" in report["notes"][0]


def test_history_exports_the_records_and_says_what_was_in_force(held, member):
    lines = [json.loads(line) for line in member("history", AGENT, "-o", "jsonl").stdout.splitlines()]
    assert lines == [{"namespace": held.ns, **record} for record in held.records()]
    assert "Downgraded" in member("history").stdout

    now = member.json("history", AGENT, "--at", datetime.now(UTC).isoformat())
    assert (now["certainty"], now["applied"]["placement"]["tier"]) == ("Recorded", "mid")
    assert held.runs()[0]["metadata"]["name"] in member("history", AGENT, "--at", "0s").stdout
    assert member.json("history", AGENT, "--at", "2d")["applied"] is None
    assert "no time zone" in member.error("history", AGENT, "--at", "2026-01-01 09:00")


def test_history_outlives_the_agent_and_owns_up_to_missing_records(team, plugin):
    team.start("value")
    team.kube.delete("AgentTier", AGENT, team.ns)
    team.kube.delete("TierDecision", f"{AGENT}-000001", team.ns)
    assert "Record 1 is gone." in plugin("history", AGENT).stdout
    assert plugin.json("history", AGENT, "--at", "1h", code=1)["certainty"] == "Unknown"


def test_rerun_starts_a_run_until_the_attempts_are_used_up(team, plugin, cluster):
    team.start(maxAttempts=2)
    team.answer("value", wrong)
    team.want("value")
    team.held("EvalFailed")
    with team.paused("value"):
        assert "attempt 2 of 2" in plugin("rerun", AGENT, "--timeout", 90).stdout
        assert plugin.json("rerun", AGENT, code=1)["result"] == "InFlight"
    team.held("EvalFailed", saying="All 2 attempts")
    metadata = team.agent()["metadata"]
    writers = [each["manager"] for each in metadata["managedFields"] if "rerun" in json.dumps(each)]
    assert writers == ["flux-client-side-apply"]

    assert "used up" in plugin("rerun", AGENT, code=1).stdout
    assert team.agent()["metadata"]["annotations"] == metadata["annotations"]
    without_catalog = member_of(team, cluster, catalogs=False)
    assert without_catalog.json("rerun", AGENT, "--timeout", 90, code=1)["result"] == "AttemptsUsedUp"
    assert team.phases() == ["Failed", "Failed"]


def test_rerun_follows_an_error_and_refuses_what_it_cannot_cure(team, plugin):
    team.start(maxErrorRetries=0)
    team.answer("value", lambda _: Response(401))
    team.want("value")
    team.held("EvalError")
    assert plugin.json("report", AGENT)["phase"] == "Error"
    assert "Already held (EvalError)" in plugin("plan", manifests=[team.agent()]).stdout
    team.answer("value", right)
    assert plugin.json("rerun", AGENT, "--timeout", 90)["result"] == "Started"
    team.applied("value")
    team.kube.delete("EvalSet", AGENT, team.ns)
    assert "there is no EvalSet" in plugin("rerun", AGENT, code=1).stdout


def test_a_record_written_while_a_command_reads_is_not_called_missing(team, plugin, monkeypatch):
    team.start()
    read = Cluster.history

    def read_and_fall_behind(cluster, key):
        history = read(cluster, key)
        team.want("value")
        team.applied("value")
        return history

    monkeypatch.setattr(Cluster, "history", read_and_fall_behind)
    assert plugin.json("rerun", AGENT, "--timeout", 90)["result"] == "Started"


def test_the_api_server_and_the_operator_accept_the_starter_manifests(team, cluster):
    args = ["init", "007", "-n", team.ns, "--catalog", team.ns, "--with-catalog"]
    cluster.kubectl("apply", "-f", "-", input=run([BIN / "tiergate", *args]).stdout)
    team.until("Ready", "True", name="007")
    wait_for(lambda: team.kube.get("EvalSet", "007", team.ns)["status"]["cases"] == 10, "a valid EvalSet")
