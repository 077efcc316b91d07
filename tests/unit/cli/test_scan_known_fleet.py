"""On the fleet with known truth, `scan` finds what import, init and eval find. ALL=1 takes every agent."""

import json
import os
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from dev.testbed import known_fleet
from dev.testbed.scripted_models import ScriptedModels
from dev.testbed.team import jsonl
from tiergate.cli.main import main

AGENTS = [a for a in known_fleet.AGENTS if os.environ.get("ALL") or a.name in ("triage", "orders", "refunds")]
CALLS = 1200 if os.environ.get("ALL") else 500
CACHED, DISCOUNT = 0.8, 0.1


def tiergate(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False).stdout


def log_of(agent, tier="premium"):
    for record in known_fleet.records(agent, range(CALLS), tier):
        usage = record["response"]["usage"]
        usage["prompt_tokens_details"] = {"cached_tokens": round(CACHED * usage["prompt_tokens"])}
        yield record


def true_cost(agent, tier):
    """The calls are a minute apart."""
    used = [record["response"]["usage"] for record in log_of(agent, tier)]
    sent, received = (sum(each[f"{kind}_tokens"] for each in used) for kind in ("prompt", "completion"))
    price_in, price_out = known_fleet.PRICES[tier]
    return (
        (sent * (1 - CACHED + CACHED * DISCOUNT) * price_in + received * price_out)
        / 1e6
        * 30
        * 24
        * 60
        / CALLS
    )


def by_three_commands(agent):
    Path("own.jsonl").write_text(jsonl(log_of(agent)))
    Path("cases.jsonl").write_text(tiergate("cases", "import", "own.jsonl", "--format=litellm"))
    Path("set.yaml").write_text(tiergate("init", agent.name, "-n", "shop", "--cases=cases.jsonl"))
    found = tiergate(
        "eval", agent.name, "-f", "catalog.yaml", "set.yaml", "--from=premium", "--cheapest", "-ojson"
    )
    return json.loads(found)["recommended"], next(yaml.safe_load_all(Path("set.yaml").read_text()))


def test_scan_gives_the_sets_and_tiers_of_the_three_commands_and_the_true_amounts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log.jsonl").write_text(jsonl(record for agent in AGENTS for record in log_of(agent)))
    with ScriptedModels() as server:
        known_fleet.serve(server)
        catalog = known_fleet.catalog(server.url)
        for price in (tier["price"] for tier in catalog["spec"]["tiers"]):
            price["cachedInput"] = DISCOUNT * price["input"]
        Path("catalog.yaml").write_text(yaml.safe_dump(catalog))
        options = ("--format=litellm", "-f", "catalog.yaml", "--out=agents", "--yes", "-ojson")
        scanned = json.loads(tiergate("scan", "log.jsonl", *options))
        tiers = {item["agent"]: item["recommended"] for item in scanned["items"]}
        for agent in AGENTS:
            eval_set = next(yaml.safe_load_all(Path(f"agents/shop.{agent.name}.yaml").read_text()))
            assert (tiers[agent.name], eval_set) == by_three_commands(agent)
            assert (tiers[agent.name] or "premium") in ("premium", *agent.safe_tiers)
            server.requests.clear()
    bill = sum(true_cost(agent, "premium") for agent in AGENTS)
    saving = bill - sum(true_cost(agent, tiers[agent.name] or "premium") for agent in AGENTS)
    print(tiers, scanned["monthlyCost"], bill, scanned["possibleSaving"], saving)
    assert saving > bill / 3
    assert [scanned["monthlyCost"], scanned["possibleSaving"]] == pytest.approx([bill, saving], rel=0.03)
