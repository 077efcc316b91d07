"""Logged cases reach the cluster apart from the manifests, and a downgrade waits for them."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest

from dev.testbed.plugin import Plugin, shell
from dev.testbed.team import AGENT, TIERS, jsonl

NAME = "Margarethe Lindqvist"
PLAN = ("plan", "-f", "agent.yaml")


def logged_call(number):
    # Long enough to be packed into several ConfigMaps.
    question = f"I am {NAME}, number {number}. x{random.Random(number).randbytes(6000).hex()}"
    return {
        "call_type": "acompletion",
        "model": "large",
        "messages": [{"role": "user", "content": question}],
        "response": {"choices": [{"message": {"role": "assistant", "content": f"Dear {NAME}"}}]},
    }


@pytest.fixture
def plugin(team, cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shell("git init", cluster.env)
    team.start()
    for tier in TIERS:
        team.answer(tier, lambda _: f"Dear {NAME}")
    return Plugin(cluster.kubeconfig, "-n", team.ns)


def initialise(team, calls):
    local = Plugin(None)
    Path("log.jsonl").write_text(jsonl(map(logged_call, range(calls))))
    Path("cases.jsonl").write_text(local("cases", "import", "log.jsonl", "--format", "litellm").stdout)
    options = ("--cases", "cases.jsonl", "--catalog", team.ns, "--tier", "value")
    Path("agent.yaml").write_text(local("init", AGENT, "-n", team.ns, *options).stdout)


def test_a_downgrade_is_held_until_the_command_in_its_message_has_run(team, plugin, cluster):
    initialise(team, 60)
    team.kube.delete("EvalSet", AGENT, team.ns)
    plan = plugin.json(*PLAN)
    assert plan["agents"][0]["outcome"] == "Gated"
    assert plan["warnings"] and all("The cluster lacks the logged cases" in w for w in plan["warnings"])

    cluster.kubectl("apply", "-f", "agent.yaml")
    message = team.held("CasesNotFound")
    (command,) = re.findall("`(.*?)`", message)
    assert command == "kubectl apply --server-side -f .tiergate/cases/" and not team.calls("value")

    shell(command, cluster.env)
    team.applied("value")
    assert NAME in json.dumps(team.calls("value")[0].body)
    stored = [each for each in team.kube.list("ConfigMap", team.ns) if "-logged-" in each["metadata"]["name"]]
    assert len(stored) > 1 and all(each["immutable"] for each in stored)
    shell(command, cluster.env)

    shell("rm -r .tiergate", cluster.env)
    plan = plugin.json(*PLAN)
    assert (plan["agents"][0]["outcome"], plan["warnings"]) == ("NoChange", [])
    plugin("report", AGENT, "--html", "report.html")
    plugin("report", AGENT, "--export", "evidence.json")
    assert shell("git add -A; git ls-files", cluster.env).split() == [".gitignore", "agent.yaml"]


def test_a_plan_without_the_cases_says_what_it_could_not_see(team, plugin):
    initialise(team, 3)
    shutil.rmtree(".tiergate")
    plan = plugin.json(*PLAN)
    assert plan["agents"][0]["held"]["reason"] == "CasesNotFound"
    (warning,) = plan["warnings"]
    assert "could not see how the set changes" in warning and "kubectl apply --server-side" in warning
    assert plan["findings"]["weakened"] == [f"{team.ns}/{AGENT}"]
