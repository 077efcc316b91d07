"""From a fleet on the top tier to a savings page and its patches, with one command each."""

import json

from dev.testbed.graded_fleet import graded_agent, skilled
from dev.testbed.plugin import Plugin
from dev.testbed.wait import wait_for

TIERS = {"premium": (100, 10), "value": (80, 2), "budget": (50, 1)}  # Skill and price.
HARDEST = {"budget": 40, "value": 70, None: 90}  # By the tier that should be recommended.


def test_forty_agents_get_a_trial_and_a_page_while_a_gated_change_overtakes(team, installed, tmp_path):
    kube, label = team.kube, f"fleet={team.ns}"
    for tier, (skill, _) in TIERS.items():
        team.answer(tier, skilled(skill, words=9))
    prices = {tier: {"price": {"input": price, "output": price}} for tier, (_, price) in TIERS.items()}
    team.catalog(list(TIERS), remap=prices, allowTrials=True, maxConcurrentRuns=2)
    namespaces = [team.ns, *(installed.team().ns for _ in range(7))]
    wanted = {(ns, f"agent-{n}"): "budget" for ns in namespaces for n in range(5)}
    wanted |= {(namespaces[1], "agent-0"): "value", (namespaces[2], "agent-0"): None}
    for (ns, name), tier in wanted.items():
        eval_set, agent = graded_agent(ns, name, hardest=HARDEST[tier], cases=3, catalog=team.ns)
        kube.apply(eval_set)
        kube.apply(agent | {"metadata": agent["metadata"] | {"labels": {"fleet": team.ns}}})
    team.want("premium", "no-cases")
    kube.patch("AgentTier", "no-cases", team.ns, {"metadata": {"labels": {"fleet": team.ns}}})
    for ns, name in (*wanted, (team.ns, "no-cases")):
        wait_for(lambda ns=ns, name=name: kube.get("ConfigMap", f"{name}-model", ns), f"{name}'s model")
    plugin = Plugin(installed.cluster.kubeconfig)

    def trials():
        return [trial for ns in namespaces for trial in kube.list("TierTrial", ns)]

    preview = plugin("trial", "-A", "-l", label, "--dry-run")
    assert "40 trials to start, with about 240 to 360 model calls" in preview.stderr
    assert f"Not tried: {team.ns}/no-cases: there is no EvalSet no-cases." in preview.stdout
    assert trials() == []

    with team.paused("budget"):
        plugin("trial", "-A", "-l", label, "--timeout=0", code=1)
        team.asked("budget")
        kube.patch("AgentTier", "agent-4", team.ns, {"spec": {"tier": "value"}})
        team.until("DowngradeBlocked", "True", name="agent-4")
    team.applied("value", name="agent-4")
    assert sum(trial["status"]["phase"] == "Finished" for trial in trials()) < 15

    found = plugin.json("trial", "-A", "-l", label, "--timeout=900")
    assert {(item["namespace"], item["agent"]): item["recommended"] for item in found["items"]} == wanted
    assert (found["calls"]["most"], len(trials())) == (0, 40)
    assert team.published("agent-0")["MODEL_TIER"] == "premium"

    usage = tmp_path / "usage.csv"
    usage.write_text("namespace,agent,requests\n" + "".join(f"{ns},{name},1000000\n" for ns, name in wanted))
    outputs = ["--html", tmp_path / "page.html", "--patches", tmp_path / "edits"]
    savings = plugin.json("savings", "-A", "--usage", usage, *outputs)
    tokens = 400 + 5 + 10  # The scripted server counts words: the system prompt, the task and the reply.
    assert savings["possibleSaving"] == tokens * (37 * (10 - 1) + (10 - 2) + (2 - 1))
    assert savings["saved"] == tokens * (10 - 2)
    assert (tmp_path / "page.html").read_text().count("<svg") >= 40

    patch = tmp_path / "edits" / f"{team.ns}.agent-0.yaml"
    (planned,) = json.loads(plugin("plan", "-f", patch, "-o", "json").stdout)["agents"]
    assert planned["outcome"] == "Gated"
    installed.cluster.kubectl("patch", "-f", str(patch), "--type=merge", f"--patch-file={patch}")
    team.applied("budget", name="agent-0")
