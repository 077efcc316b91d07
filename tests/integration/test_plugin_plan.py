"""A plan says what the operator then does."""

import pytest

from dev.testbed.plugin import Plugin, member_of
from dev.testbed.team import AGENT, case, jsonl, wrong


@pytest.fixture
def plugin(team, cluster):
    return Plugin(cluster.kubeconfig, "-n", team.ns)


def wanting(team, tier, name=AGENT):
    return team.manifest("AgentTier", name, spec={"tier": tier, "catalog": team.ns})


def catalog_of(team):
    return team.kube.get("TierCatalog", team.ns)


def outcomes(plan):
    return {agent["name"]: agent["outcome"] for agent in plan["agents"]}


def test_a_plan_writes_nothing_and_foretells_the_moves_and_the_calls(team, cluster):
    team.start("mid", safeTier="mid")
    gate = {"rule": "NonInferiority", "margin": 0.5, "repeats": 2}
    cases = {"cases": [case(id) for id in "abcde"], "gate": gate}
    manifests = [
        team.manifest("EvalSet", "new", spec=cases),
        wanting(team, "value", "new"),
        wanting(team, "premium"),
        wanting(team, "budget", "bare"),
    ]

    def versions():
        kinds = ("AgentTier", "EvalSet", "EvalRun", "TierDecision", "ConfigMap")
        return {
            (kind, o["metadata"]["name"], o["metadata"].get("generation"))
            for kind in kinds
            for o in team.kube.list(kind, team.ns)
        }

    before, reader = versions(), member_of(team, cluster, catalogs=True)
    plan = reader.json("plan", manifests=manifests)
    assert outcomes(plan) == {AGENT: "Immediate", "bare": "Held", "new": "Gated"}
    markdown = reader("plan", "--fail-on-hold", "-o", "markdown", manifests=manifests, code=1).stdout
    assert markdown.startswith("### Plan: 1 held, 1 gated, 1 at once. About 20 model calls.")
    assert f"| {team.ns}/new | - | value | Gated | 20 |" in markdown
    assert versions() == before

    for manifest in manifests:
        team.kube.apply(manifest)
    team.applied("premium")
    team.applied("value", name="new")
    agent, bare, new = plan["agents"]
    team.held(bare["held"]["reason"], on="mid", name="bare")
    assert agent["moves"][0]["message"] == team.records()[-1]["message"]
    assert new["moves"][0]["message"] == team.records("new")[0]["message"]
    assert len(team.calls("mid")) + len(team.calls("value")) == plan["calls"] == 20

    assert set(outcomes(reader.json("plan", manifests=manifests[:3])).values()) == {"NoChange"}
    assert reader.json("plan", manifests=[wanting(team, "budget", "new")])["calls"] == 10  # Baseline reused.


def test_a_refusal_holds_until_a_case_file_changes(team, plugin):
    team.start()
    team.eval_set([], casesFrom=team.case_file(jsonl([case("a")])))
    team.answer("value", wrong)
    team.want("value")
    team.held("EvalFailed")
    assert "Already held (EvalFailed)" in plugin("plan", manifests=[wanting(team, "value")]).stdout

    file = team.kube.get("ConfigMap", "cases", team.ns)
    file["data"]["cases.jsonl"] = jsonl([case("a"), case("b")])
    plan = plugin.json("plan", manifests=[file])
    assert (outcomes(plan), plan["calls"]) == ({AGENT: "Gated"}, 3)  # The failed case is asked twice.
    file["data"]["cases.jsonl"] = "{"
    assert plugin.json("plan", manifests=[file])["agents"][0]["held"]["reason"] == "EvalSetInvalid"


def test_a_catalog_edit_names_the_agents_that_it_touches(team, plugin, cluster):
    team.start("mid", safeTier="mid")
    others = [f"top-{number}" for number in range(11)]
    for name in others:
        team.want("premium", name)
    for name in others:
        team.applied("premium", name=name)
    assert plugin("plan", manifests=[catalog_of(team)]).stdout == "Plan: no agent changes.\n"

    remapped = catalog_of(team)
    remapped["spec"]["tiers"][1]["model"] = "another"
    plan = plugin.json("plan", manifests=[remapped])
    assert plan["catalogs"] == [{"name": team.ns, "agents": 12, "touched": [f"{team.ns}/{AGENT}"]}]
    assert (outcomes(plan), plan["warnings"]) == ({AGENT: "Gated"}, [])

    moved = catalog_of(team)
    moved["spec"]["endpoints"][0]["url"] = "https://llm.example.com/v1"
    agents = plugin.json("plan", manifests=[moved])["agents"]
    assert [agent["republished"] for agent in agents] == [["MODEL_BASE_URL"]] * 12

    limited = member_of(team, cluster, catalogs=True).json("plan", manifests=[remapped])
    assert outcomes(limited) == {AGENT: "Gated"} and "are not shown" in limited["warnings"][0]
    member = member_of(team, cluster, catalogs=False)
    assert "add its file with -f" in member.error("plan", manifests=[wanting(team, "value")])
    assumed = member.json("plan", manifests=[catalog_of(team), wanting(team, "value")])
    assert outcomes(assumed) == {AGENT: "Gated"} and "may not read" in assumed["warnings"][0]
