"""The current operator and plugin, on the objects that each release left in a cluster."""

import json
import shlex
import sys
from contextlib import chdir, contextmanager
from types import SimpleNamespace

import httpx
import pytest
import yaml
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from dev.testbed.team import condition, wrong
from dev.testbed.wait import wait_for
from tests.fixtures.released import FOLDER, frozen, surface
from tiergate.cli.main import main

NAMESPACE = "own-released"
OBJECTS = frozen("objects.jsonl")
KEYS = frozen("json-keys.json")
SETTLED = ("passed", "held", "exempt", "remapped")
# 0.2.0 could score these wrongly: see CHANGELOG.md.
ASKED_AGAIN = {"probe", "same", "overlap", "or-judge"}
# Stands in for the release's runner: once it is let go, it prints what that one printed.
REPLAY = """
import json, pathlib, sys, time
recording, go, termination_log = map(pathlib.Path, sys.argv[1:])
said = json.loads(recording.read_text())
print(said["log"].splitlines()[0], flush=True)
while not go.exists():
    time.sleep(0.1)
print(said["log"], end="")
termination_log.write_text(said["terminationMessage"])
"""


def released(kind, name, objects=OBJECTS):
    return next(obj for obj in objects if (obj["kind"], obj["metadata"]["name"]) == (kind, name))


def put_back(kube, objects):
    """As the release had written them, but for the uids, which an API server chooses."""
    uids = {}
    for obj in objects:
        text = json.dumps(obj)
        for old, new in uids.items():
            text = text.replace(old, new)
        body = json.loads(text)
        uid, status = body["metadata"].pop("uid"), body.pop("status", None)
        if body["kind"] == "Job":
            del body["spec"]["selector"]
            body["spec"]["template"]["metadata"]["labels"] = body["metadata"]["labels"]
        created = kube.create(body)
        uids[uid] = created["metadata"]["uid"]
        if status and body["kind"] != "Job":
            place = created["metadata"]["name"], created["metadata"].get("namespace")
            kube.patch(body["kind"], *place, {"status": status}, "status")


@contextmanager
def upgrade(installed, folder, go):
    objects = frozen(f"{folder}objects.jsonl")
    team = installed.team(objects[0]["metadata"]["name"])
    agents = [obj["metadata"]["name"] for obj in objects if obj["kind"] == "AgentTier"]

    def replay(pod, argv):
        if pod["metadata"]["labels"].get("tiergate.dev/namespace") != team.ns:
            return None
        log = argv[argv.index("--termination-log") + 1]
        return [sys.executable, "-c", REPLAY, str(FOLDER / folder / "runner.json"), str(go), log]

    with installed.node.intercept(replay):
        put_back(team.kube, objects)
        with installed.operator(f"--namespace={team.ns}", "--restore-settle=1s", name=team.ns) as operator:
            wait_for(lambda: operator.metric("tiergate_leader"), "the operator to lead")
            for name in agents:
                wait_for(lambda name=name: operator.samples("tiergate_applied_tier", agent=name), name)
            team.held("EvalRunning", name="running")
            operator.wait_until_idle()
            yield SimpleNamespace(
                team=team, operator=operator, objects=objects, agents=agents, let_the_runner_end=go.touch
            )


@pytest.fixture(scope="module")
def upgraded(installed, tmp_path_factory):
    with upgrade(installed, "", tmp_path_factory.mktemp("released") / "go") as upgraded:
        yield upgraded


def test_all_that_0_2_0_left_stands_and_its_run_in_flight_is_applied(installed, tmp_path):
    with upgrade(installed, "0.2.0/", tmp_path / "go") as upgraded:
        team = upgraded.team
        for name in sorted(set(upgraded.agents) - ASKED_AGAIN):
            assert_unchanged(upgraded, name)
        for name in ASKED_AGAIN:
            wait_for(lambda name=name: len(team.runs(name)) == 2, f"a new run of {name}")
            assert team.published(name) == released("ConfigMap", f"{name}-model", upgraded.objects)["data"]
        trial = released("TierTrial", "finished", upgraded.objects)["status"]
        assert team.trial_finished("finished")["candidates"] == trial["candidates"]
        upgraded.let_the_runner_end()
        team.applied("value", name="running")
        assert team.phases("running") == ["Passed"]


@pytest.mark.parametrize("name", [*SETTLED, "running"])
def test_an_agent_keeps_its_model_conditions_and_records_and_gets_no_new_run(upgraded, name):
    assert_unchanged(upgraded, name)
    assert len(upgraded.team.jobs()) == 1


def assert_unchanged(upgraded, name):
    team, objects = upgraded.team, upgraded.objects
    before = released("AgentTier", name, objects)

    def same_conditions():
        now = team.agent(name)
        for old in before["status"]["conditions"]:
            new = condition(now, old["type"])
            assert (new["status"], new["reason"]) == (old["status"], old["reason"]), new
        return True

    wait_for(same_conditions, "the conditions that the release showed")
    assert released("ConfigMap", f"{name}-model", objects)["data"] == team.published(name)
    own = [obj for obj in objects if obj["metadata"].get("labels", {}).get("tiergate.dev/agent") == name]
    records = [obj["spec"] for obj in own if obj["kind"] == "TierDecision"]
    assert [record["action"] for record in team.records(name)] == [record["action"] for record in records]
    assert team.records(name)[-1]["refusals"] == records[-1]["refusals"]
    assert team.phases(name) == [obj["status"]["phase"] for obj in own if obj["kind"] == "EvalRun"]


def test_every_metric_is_there_with_its_labels(upgraded):
    text = httpx.get(f"{upgraded.operator.url}/metrics", trust_env=False).text
    series = surface.metric_series(text_string_to_metric_families(text))
    # These have no samples until this process has seen a run end.
    released = {name: old for name, old in frozen("metrics.json").items() if "_run_duration_" not in name}
    assert {name: series.get(name) for name in released} == released


@pytest.mark.parametrize("line", surface.CLUSTER_COMMANDS)
def test_json_output_has_its_keys(upgraded, cluster, line):
    flags = [f"--kubeconfig={cluster.kubeconfig}", f"--namespace={NAMESPACE}", "-o", "json"]
    with chdir(FOLDER):
        printed = CliRunner().invoke(main, [*shlex.split(line), *flags], catch_exceptions=False).stdout
    assert set(KEYS[line]) - surface.json_keys(json.loads(printed)) == set()


def test_a_local_eval_takes_the_saved_report_and_has_its_keys(upgraded):
    team = upgraded.team
    team.answer("budget", wrong)
    mine = [obj for obj in OBJECTS if obj["metadata"]["name"] in (NAMESPACE, "agent", "cases", "held")]
    manifests = yaml.safe_dump_all(mine).replace(mine[0]["spec"]["endpoints"][0]["url"], team.models.url)
    line = ["eval", "held", "-f", "-", "--from=premium", "-o", "json"]
    result = CliRunner().invoke(main, [*line, f"--baseline-report={FOLDER / 'saved-report.json'}"], manifests)
    assert result.exit_code == 1, result.output
    assert set(KEYS["eval held"]) - surface.json_keys(json.loads(result.stdout)) == set()


def test_the_run_in_flight_is_judged_and_applied(upgraded):
    team = upgraded.team
    upgraded.let_the_runner_end()
    team.applied("value", name="running")
    assert team.phases("running") == ["Passed"]
    assert team.calls("value") == []
    text = httpx.get(f"{upgraded.operator.url}/metrics", trust_env=False).text
    series = surface.metric_series(text_string_to_metric_families(text))
    durations = {name: old for name, old in frozen("metrics.json").items() if "_run_duration_" in name}
    assert {name: series.get(name) for name in durations} == durations != {}


def test_a_refusal_still_binds_after_the_tier_is_flipped(upgraded):
    team = upgraded.team
    team.want("premium", "held", evalSet="agent")
    team.applied("premium", name="held")
    team.want("budget", "held", evalSet="agent")
    team.held("EvalFailed", name="held")
    assert team.phases("held") == ["Failed"]
