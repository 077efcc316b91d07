"""`helm --wait`, which reads status as Flux does, `kubectl wait`, and Kustomize's generated ConfigMaps."""

import csv
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from dev.testbed.processes import run
from dev.testbed.team import AGENT, API, case, wrong
from dev.testbed.tools import tool
from dev.testbed.wait import wait_for

KUSTOMIZATION = Path(__file__).parents[2] / "gitops" / "kustomize"


@pytest.fixture
def helm_wait(cluster, tmp_path):
    """Installs or upgrades a chart that holds these objects."""
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("apiVersion: v2\nname: agent\nversion: 1.0.0\n")

    def upgrade(team, *objects, timeout="120s"):
        (tmp_path / "templates" / "objects.yaml").write_text(yaml.safe_dump_all(objects))
        options = ["-n", team.ns, "--wait", f"--timeout={timeout}"]
        return cluster.helm("upgrade", "--install", "agent", tmp_path, *options, check=False)

    return upgrade


def catalog(team):
    tiers = [
        {"name": tier, "endpoint": "a", "model": team.model(tier)} for tier in ("premium", "value", "budget")
    ]
    spec = {"endpoints": [{"name": "a", "url": team.models.url}], "tiers": tiers}
    return {"apiVersion": API, "kind": "TierCatalog", "metadata": {"name": team.ns}, "spec": spec}


def eval_set(team, cases=None):
    return team.manifest("EvalSet", AGENT, spec={"cases": cases or [case("a")]})


def agent(team, tier):
    return team.manifest("AgentTier", AGENT, spec={"tier": tier, "catalog": team.ns})


def test_helm_waits_for_a_good_downgrade_and_fails_on_a_refused_one(team, helm_wait):
    base = (catalog(team), eval_set(team))
    assert helm_wait(team, *base, agent(team, "premium")).returncode == 0
    with ThreadPoolExecutor() as pool:
        with team.paused("value"):
            upgrade = pool.submit(helm_wait, team, *base, agent(team, "value"))
            team.held("EvalRunning")
            team.asked("value")
            assert not upgrade.done()
        assert upgrade.result().returncode == 0
    assert team.published()["MODEL_TIER"] == "value"

    team.answer("budget", wrong)
    refused = helm_wait(team, *base, agent(team, "budget"))
    assert refused.returncode and "status: Failed, message: Downgrade value -> budget" in refused.stderr
    team.held("EvalFailed", on="value")


def test_helm_fails_on_an_eval_set_that_cannot_run(team, helm_wait):
    done = helm_wait(team, eval_set(team, [{"id": "unchecked", "input": "a"}]))
    assert done.returncode and "status: Failed, message: It cannot be run" in done.stderr


def test_what_no_operator_has_seen_is_not_done(cluster, own_team, helm_wait):
    done = helm_wait(own_team, eval_set(own_team), agent(own_team, "premium"), timeout="3s")
    assert done.returncode and all(kind in done.stderr for kind in ("EvalSet", "AgentTier")), done.stderr
    assert own_team.agent()["status"] == own_team.catalog()["status"] == {"observedGeneration": -1}


def test_kubectl_waits_for_the_current_generation(cluster, own_team, own_operator):
    def wait(condition, *objects, timeout="120s"):
        options = ["-n", team.ns, f"--for=condition={condition}", f"--timeout={timeout}"]
        return cluster.kubectl("wait", *options, *objects, check=False).returncode == 0

    team, operator, name = own_team, own_operator().start(), f"agenttier/{AGENT}"
    team.start().answer("budget", wrong)
    assert wait("Ready", f"tiercatalog/{team.ns}", f"evalset/{AGENT}", name)
    operator.kill()
    team.want("value")
    assert not wait("Ready", name, timeout="2s"), "Ready is still true, and is about the generation before"
    operator.start()
    assert wait("Ready", name)
    assert team.published()["MODEL_TIER"] == "value"
    team.want("budget")
    assert wait("Stalled", name)
    assert not wait("Ready", name, timeout="1s")


def test_kustomize_generates_the_case_files_and_an_edit_reaches_the_operator(cluster, team, tmp_path):
    def sync():
        built = run([tool("kustomize"), "build", tmp_path]).stdout
        cluster.kubectl("apply", "--server-side", "-f", "-", input=built)

    name, example = "ticket-router", shutil.copytree(KUSTOMIZATION, tmp_path / "example")
    use_catalog = {"op": "add", "path": "/spec/catalog", "value": team.ns}
    patch = {"target": {"kind": "AgentTier"}, "patch": yaml.safe_dump([use_catalog])}
    overlay = {"resources": ["example"], "namespace": team.ns, "patches": [patch]}
    (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
    queues = {
        row["input"]: row["queue"] for row in csv.DictReader((example / "cases.csv").read_text().splitlines())
    }
    team.answer("value", lambda request: queues.get(request["messages"][-1]["content"], "unknown"))
    team.catalog(reverify={})
    sync()
    team.applied("value", name=name)
    prompts = [call.body["messages"][0]["content"] for call in team.calls("value")]
    assert prompts == [(example / "system.txt").read_text()] * 3

    with (example / "cases.csv").open("a") as cases:
        cases.write("new,Where is my order?,shipping\n")
    sync()
    team.until("Verified", "False", "ReverifyFailed", name, saying="1 of 4")
    wait_for(lambda: len(team.kube.list("ConfigMap", team.ns, "tiergate.dev/cases")) == 3, "a new hash")


def test_an_eval_sets_warnings_are_in_its_status_until_they_are_mended(team):
    def shows(count):
        status = team.kube.get("EvalSet", AGENT, team.ns).get("status", {})
        return status.get("digest") and len(status.get("warnings", ())) == count and status

    team.catalog()
    team.eval_set([case("a", data={"context": "A secret."})], gate={"rule": "Wilson"})
    status = wait_for(lambda: shows(2), "two warnings")
    assert "Wilson cannot pass" in status["warnings"][0] and "context is not sent" in status["warnings"][1]
    assert "status.warnings" in status["conditions"][0]["message"] and "secret" not in str(status)
    team.eval_set()
    wait_for(lambda: shows(0), "no warning")
    generation = team.eval_set(request={"responseSchema": {"type": "object"}})["metadata"]["generation"]
    wait_for(
        lambda: team.kube.get("EvalSet", AGENT, team.ns)["status"]["observedGeneration"] == generation,
        "the edit",
    )
    team.catalog(endpoint={"api": "Anthropic"})
    assert "Anthropic would refuse" in wait_for(lambda: shows(1), "Anthropic's warning")["warnings"][0]
