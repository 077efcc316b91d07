"""What a scan writes is applied as it is, and the gate moves the agents that it recommended."""

import json
from pathlib import Path

import yaml

from dev.testbed.plugin import Plugin, shell
from dev.testbed.scripted_models import ScriptedModels
from dev.testbed.shop import MODELS, Shop, ShopAgent
from dev.testbed.wait import wait_for

SCAN = ("scan", "log.jsonl", "--format=litellm", "-f", "catalog.yaml", "--out=agents", "--yes", "-o", "json")


def test_from_a_log_through_the_gate_to_a_check_up(team, cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = {"router": "budget", "writer": "value", "fraud": "premium"}
    agents = [
        ShopAgent("router"),
        ShopAgent("writer", {"budget": 0.4}, writes_prose=True),
        ShopAgent("fraud", {"budget": 0.4, "value": 0.3}),
    ]
    shop, local = Shop(agents, team.ns), Plugin(None)
    shop.write_log(Path("log.jsonl"))
    with ScriptedModels() as models:
        shop.serve_on(models)
        Path("catalog.yaml").write_text(yaml.safe_dump(shop.catalog(models.url, name=team.ns)))
        first = json.loads(local(*SCAN).stdout)
        assert {item["agent"]: item["recommended"] or item["tier"] for item in first["items"]} == truth

        shell("kubectl apply --server-side -f .tiergate/cases/", cluster.env)
        shell("kubectl apply -f catalog.yaml -f agents/", cluster.env)
        for name, tier in truth.items():
            wait_for(lambda n=name, t=tier: (team.published(n) or {}).get("MODEL") == MODELS[t], name, 180)
        wait_for(lambda: list(map(team.phases, truth)) == [["Passed"], ["Passed"], []], "one pass for each")

        for agent in agents:
            agent.serving = {truth[agent.name]: 1}
        shop.write_log(Path("log.jsonl"), day=1)
        inside = Plugin(cluster.kubeconfig, "-n", team.ns)
        after = inside.json("savings", "--usage=log.jsonl", "--format=litellm")
        assert abs(after["monthlyCost"] / sum(shop.true_cost(name, day=1) for name in truth) - 1) < 0.01
        assert abs(after["saved"] / first["possibleSaving"] - 1) < 0.03

        shop.agents["router"].errs = {"budget": 0.3}
        shop.write_log(Path("log.jsonl"), day=2)
        assert f"Worse since moving down: {team.ns}/router." in local(*SCAN, code=1).stderr
        shell("kubectl apply --server-side -f .tiergate/cases/ && kubectl apply -f agents/", cluster.env)
        wait_for(lambda: team.published("router")["MODEL"] != MODELS["budget"], "the move back up")
