"""The README's three commands, with default settings and no hand edit, on a fleet whose truth is known."""

import json
from pathlib import Path

from click.testing import CliRunner

from dev.testbed import known_fleet
from dev.testbed.known_fleet import AGENTS
from dev.testbed.scripted_models import ScriptedModels
from tiergate.cli.main import main


def tiergate(command):
    done = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert done.exit_code < 2, done.output
    return done.stdout


def tier_for(agent):
    known_fleet.write_log(Path("log.jsonl"), [agent])
    Path("cases.jsonl").write_text(tiergate(f"cases import log.jsonl --format litellm --agent {agent.name}"))
    Path("agent.yaml").write_text(tiergate(f"init {agent.name} --cases cases.jsonl"))
    found = tiergate(f"eval {agent.name} -f agent.yaml -f catalog.json --from premium --cheapest -o json")
    return json.loads(found).get("recommended") or "premium"


def test_no_agent_gets_a_worse_model_and_nine_in_ten_get_their_cheapest_safe_tier(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ScriptedModels() as server:
        known_fleet.serve(server)
        Path("catalog.json").write_text(json.dumps(known_fleet.catalog(server.url)))
        tiers = {agent: tier_for(agent) for agent in AGENTS}
    assert [agent.name for agent, tier in tiers.items() if tier not in agent.safe_tiers] == []
    missed = [agent.name for agent, tier in tiers.items() if tier != agent.cheapest_safe_tier]
    assert len(missed) <= len(AGENTS) // 10, missed
