"""A real Prometheus scrapes a leader and a standby, and runs the chart's dashboard queries and alerts."""

import math
import re
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import pytest

from dev.generate.files import PROJECT
from dev.testbed.chart import CLUSTER_NAME
from dev.testbed.live_traffic import canary_policy
from dev.testbed.monitoring import Monitoring, prometheus
from dev.testbed.scripted_models import Response
from dev.testbed.team import AGENT, API, right, wrong
from dev.testbed.wait import wait_for
from tiergate.api.names import ROLLBACK_ANNOTATION as ROLLBACK

PRICES = {"premium": (10, 40), "mid": (5, 20), "value": (2, 8), "budget": (1, 3)}
PRICED = {tier: {"price": {"input": price[0], "output": price[1]}} for tier, price in PRICES.items()}
VARIABLES = {"$installation": CLUSTER_NAME, "$__range": "1h", "$__rate_interval": "10m"}


def from_now(**span):
    return (datetime.now(UTC) + timedelta(**span)).strftime("%Y-%m-%dT%H:%M:%SZ")


def set_catalog(team, **policy):
    exemptions = [
        {
            "namespaces": [team.ns],
            "agents": [agent],
            "reason": reason,
            "until": from_now(hours=hours),
        }
        for agent, reason, hours in (
            ("exempt", "ended", -1),
            ("exempt", 'say "why"\n', 24),
            ("nobody", "unused", 1),
        )
    ]
    team.catalog(remap=PRICED, exemptions=exemptions, maxConcurrentRuns=1, **policy)


def fill(team):
    """Leaves `passed` and `exempt` on value, and `refused` and `reverted` held on premium."""
    team.eval_set()
    team.eval_set(["a", "b", "c", "d"], "refused", gate={"rule": "NonInferiority", "minPassRate": 0.9})
    team.eval_set(name="reverted")
    team.answer(
        "budget", lambda request: (right if request["messages"][-1]["content"] == "a" else wrong)(request)
    )
    for name, tier in {"passed": "value", "exempt": "value", "refused": "budget", "reverted": "mid"}.items():
        team.want(tier, name, evalSet=name if name.startswith("re") else AGENT)
    team.applied("value", name="passed")
    team.held("EvalFailed", name="refused")
    team.applied("mid", name="reverted")
    team.answer("mid", wrong)
    team.eval_set(["c"], "reverted")
    team.held("EvalFailed", name="reverted")
    team.answer("mid", right)


def cause_incidents(team):
    """Leaves one agent in each state that its name says, and a finished trial of `tried`."""
    exemption = {"namespaces": [team.ns], "agents": ["diverted"], "reason": "a", "until": from_now(days=90)}
    policy = {
        "maxErrorRetries": 0,
        "allowTrials": True,
        "onWeakenedEvalSet": "Hold",
        "exemptions": [exemption],
    }
    spec = team.catalog(remap=PRICED, **policy)["spec"]
    spec["endpoints"].append({"name": "down", "url": team.models.url})
    spec["tiers"][-1] |= {"endpoint": "down", "fallback": "value"}
    spec["retirements"] = [{"model": team.model("budget"), "at": from_now(days=10)}]
    team.kube.patch("TierCatalog", team.ns, None, {"spec": spec | {"litellm": {"enabled": True}}})
    team.answer("mid", lambda request: (wrong if "hard" in str(request["messages"]) else right)(request))
    wishes = {"blocked": "mid", "weakened": "mid", "dead": "value", "diverted": "budget", "tried": "premium"}
    for name, tier in wishes.items():
        team.eval_set(["a", "hard" if name == "weakened" else "b"], name)
        team.want(tier, name)
    for name in ("blocked", "dead", "diverted", "tried"):
        team.applied(wishes[name], name=name)
    team.held("EvalFailed", name="weakened")

    stepwise = {"spec": {"litellm": {"enabled": True}, "policy": canary_policy((5, 60))}}
    team.catalog(name=f"{team.ns}-steps")
    team.kube.patch("TierCatalog", f"{team.ns}-steps", None, stepwise)
    team.want("budget", "canary", catalog=f"{team.ns}-steps", evalSet="tried")
    team.kube.create(team.manifest("TierTrial", "tried", spec={"agent": "tried", "candidates": ["mid"]}))
    team.kube.patch("AgentTier", "blocked", team.ns, {"metadata": {"annotations": {ROLLBACK: "worse"}}})
    team.eval_set(["a"], "weakened")
    team.eval_set(["a", "b", "c"], "dead")
    team.answer("value", lambda _: Response(404, {"error": {"message": "no such model"}}))
    team.rerun("1", "dead")
    team.want("value", "erring", evalSet="tried")
    failover = {"catalog": team.ns, "endpoint": "down", "until": from_now(minutes=20), "reason": "an outage"}
    team.kube.create({"apiVersion": API, "kind": "Failover", "metadata": {"name": team.ns}, "spec": failover})
    team.held("ModelBlocked", name="blocked")
    team.held("EvalSetWeakened", name="weakened")
    team.held("EvalError", name="erring")
    team.held("CanaryWaiting", name="canary")  # This operator knows no proxy.
    team.until("Reachable", "False", name="dead")
    team.until("Verified", "False", "FailedOver", "diverted")
    wait_for(lambda: team.kube.get("TierTrial", "tried", team.ns)["status"]["recommended"], "the trial", 90)


@pytest.fixture(scope="module")
def scene(installed, tmp_path_factory):
    team = installed.team(f"own-{secrets.token_hex(3)}")
    troubled = installed.team(f"{team.ns}-troubled")
    leader, standby = (
        installed.operator(f"--namespace={team.ns}*", f"--lease={team.ns}", name=f"{team.ns}-{n}")
        for n in "ab"
    )
    ours = Monitoring({"prometheusRule": {"heldFor": "1s", "runningFor": "1s", "staleFor": "1s"}})
    # Another release in the same Prometheus, which has agents of the same names.
    scrapes = [ours.scrape_config([leader, standby]), Monitoring(release="other").scrape_config([leader])]
    with leader, prometheus(tmp_path_factory.mktemp("prometheus"), scrapes, ours.rule["spec"]) as query:
        set_catalog(team, reverify={"onFailure": "Revert"})
        leader.wait_until_idle()
        with standby:
            wait_for(lambda: len(query(f'tiergate_eval_cost_total{{catalog="{team.ns}"}}')) == 2, "a scrape")
            with ThreadPoolExecutor() as pool:
                incidents = pool.submit(cause_incidents, troubled)
                fill(team)
                incidents.result()
            with team.paused("mid"):
                team.want("mid", "running", evalSet=AGENT)
                team.held("EvalRunning", name="running")
                team.want("mid", "queued", evalSet=AGENT)
                team.held("EvalPending", name="queued", saying="maxConcurrentRuns")
                wait_for(lambda: sum(n for _, n in query("tiergate_eval_runs_waiting")) == 2, "a scrape")
                yield SimpleNamespace(
                    team=team, troubled=troubled, leader=leader, standby=standby, query=query, monitoring=ours
                )
                team.kube.delete("Failover", troubled.ns)
                for agent in team.kube.list("AgentTier", team.ns):
                    team.kube.delete("AgentTier", agent["metadata"]["name"], team.ns)
                wait_for(lambda: not team.jobs(), "the Job to go")


def panel(scene, title, ref=0, **variables):
    [found] = [
        each for each in scene.monitoring.dashboard["panels"] if each["title"] == title and "targets" in each
    ]
    expr = found["targets"][ref]["expr"]
    variables.setdefault("namespace", scene.team.ns)
    for name, value in (VARIABLES | {f"${name}": value for name, value in variables.items()}).items():
        expr = expr.replace(name, value)
    return scene.query(expr)


def by(label, rows, /, **only):
    return {labels[label]: value for labels, value in rows if only.items() <= labels.items()}


def test_every_dashboard_query_returns_data(scene):
    dashboard = scene.monitoring.dashboard
    targets = [
        (each["title"], ref) for each in dashboard["panels"] for ref in range(len(each.get("targets", [])))
    ]
    assert len(targets) > 25
    for title, ref in targets:
        rows = panel(scene, title, ref, namespace=".*")
        assert rows and not any(math.isnan(value) for _, value in rows), (title, ref)

    choices = {}
    for variable in dashboard["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        choices[variable["name"]] = set(
            by(label, scene.query(selector.replace("$installation", CLUSTER_NAME)))
        )
    assert choices == {
        "installation": {CLUSTER_NAME, "other-tiergate.tiergate-system"},
        "namespace": {scene.team.ns, scene.troubled.ns},
    }


def test_the_dashboard_shows_the_fleet_once(scene):
    counts = {"Agents": 6, "Held": 4, "Unverified": 1, "Failed re-verification": 1, "Admission policy": 1}
    assert {title: panel(scene, title)[0][1] for title in counts} == counts
    assert panel(scene, "Held", namespace="another") == [({}, 0)]
    assert panel(scene, "Held", installation="absent") == []
    assert by("tier", panel(scene, "Agents by tier")) == {"premium": 4, "value": 2}
    assert by("reason", panel(scene, "Holds by reason")) == {
        "EvalFailed": 2,
        "EvalRunning": 1,
        "EvalPending": 1,
    }
    rates = [by("agent", panel(scene, "Pass rate against baseline", ref)) for ref in range(3)]
    assert rates == [{"passed": 1, "refused": 0.25, "reverted": 0}, {"refused": 1}, {"refused": -0.75}]
    assert [panel(scene, "Runs", ref)[0][1] for ref in range(2)] == [1, 1]
    assert set(by("agent", panel(scene, "Live runs"))) == {"running"}
    assert by("agent", panel(scene, "Unverified agents"), reason="Exempt") == {"exempt": 1}
    assert by("reason", panel(scene, "Exemptions", 1), catalog=scene.team.ns) == {
        'say "why"\n': 1,
        "unused": 0,
    }


def test_spend_and_savings_add_up(scene):
    team = scene.team
    # Both `passed` and `exempt` are on value, but the second was adopted there.
    saved = by("direction", panel(scene, "Saved per million tokens"), catalog=team.ns)
    assert saved == {"input": 8, "output": 32}
    held_back = {"input": 9 + 3 * 5, "output": 37 + 3 * 20}
    assert by("direction", panel(scene, "Held back per million tokens"), catalog=team.ns) == held_back
    verdicts = [
        run["status"]["verdict"] for run in team.kube.list("EvalRun", team.ns) if "verdict" in run["status"]
    ]
    for field in ("tokens", "cost"):
        spent = sum(verdict[field] for verdict in verdicts)
        assert scene.leader.metric(f"tiergate_eval_{field}_total", catalog=team.ns) == pytest.approx(spent)
        # increase() extrapolates to the ends of its window, which shows on so short a series.
        assert 0.99 * spent < by("catalog", panel(scene, f"Eval {field}"))[team.ns] < 1.9 * spent


def test_alerts_fire_on_the_operators_own_series(scene):
    def firing():
        alerts = [labels for labels, _ in scene.query("ALERTS") if scene.team.ns in labels.values()]
        assert sorted((each["alertname"], each.get("agent") or each.get("index")) for each in alerts) == [
            *(("TiergateChangeHeld", agent) for agent in ("queued", "refused", "reverted", "running")),
            ("TiergateExemptionEnding", "1"),
            ("TiergateReverificationFailed", "reverted"),
            ("TiergateRunStuck", "running"),
        ]
        return alerts

    assert {each["namespace"] for each in wait_for(firing, "the alerts") if "agent" in each} == {
        scene.team.ns
    }


def test_the_dashboard_shows_incidents_and_trials(scene):
    team = scene.troubled

    def shown(title):
        return panel(scene, title, namespace=team.ns)

    served = {
        "blocked": "premium",
        "weakened": "premium",
        "tried": "premium",
        "erring": "premium",
        "canary": "premium",
        "dead": "value",
        "diverted": "value",
    }
    assert sorted((labels["agent"], labels["model"]) for labels, _ in shown("Each agent's model")) == sorted(
        (name, team.model(tier)) for name, tier in served.items()
    )
    assert set(by("agent", shown("Blocked models"), model=team.model("mid"), by="Request")) == {"blocked"}
    assert by("agent", shown("Canaries"), model=team.model("budget")) == {"canary": 0}
    assert 0 < by("agent", shown("Canary steps"))["canary"] < 3600
    assert 0 < by("failover", shown("Failovers"), endpoint="down")[team.ns] <= 20 * 60
    assert by("agent", shown("Retirements")) == {"diverted": pytest.approx(10 * 86_400, rel=0.01)}
    assert by("agent", shown("Weakened EvalSets"), effect="Held") == {"weakened": 1}
    assert by("agent", shown("Evals that end as Error"), reason="EndpointError") == {"dead": 1, "erring": 1}
    assert by("phase", shown("Trials")) == {"Pending": 0, "Running": 0, "Finished": 1}
    trial = team.kube.get("TierTrial", "tried", team.ns)["status"]
    before, after = (side["profile"]["costPerThousand"] for side in (trial["baseline"], *trial["candidates"]))
    assert by("agent", shown("Recommended tiers"), tier="mid") == {"tried": pytest.approx(before - after)}


def test_the_alerts_about_incidents_match_the_operators_own_series(scene):
    """Those that wait before they fire are pending by now."""

    def raised():
        alerts = [labels for labels, _ in scene.query("ALERTS") if scene.troubled.ns in labels.values()]
        assert sorted((each["alertname"], each.get("agent")) for each in alerts) == [
            ("TiergateChangeHeld", "blocked"),
            ("TiergateChangeHeld", "erring"),
            ("TiergateChangeHeld", "weakened"),
            ("TiergateEvalsErring", "erring"),
            ("TiergateEvidenceStale", "dead"),
            ("TiergateFailoverEnding", None),
            ("TiergateLiteLLMStuck", None),
            ("TiergateModelRetiring", "diverted"),
            ("TiergateModelUnreachable", "dead"),
        ]
        return True

    wait_for(raised, "the alerts")


def test_only_the_leader_beats_and_exports_the_fleet(scene):
    now = time.time()
    wait_for(lambda: scene.leader.metric("tiergate_heartbeat_timestamp_seconds") > now, "the next heartbeat")
    assert scene.standby.metric("tiergate_heartbeat_timestamp_seconds") == 0
    assert scene.query('{pod="pod-1", agent!=""} or {pod="pod-1", catalog!=""}') == []
    assert len(scene.query(f'{{installation="{CLUSTER_NAME}", agent="passed"}}')) == 2


def documented_type(name):
    return "counter" if name.endswith("_total") else "histogram" if "_duration_" in name else "gauge"


def test_the_docs_list_exactly_the_exported_metrics(scene):
    text = httpx.get(f"{scene.leader.url}/metrics", trust_env=False).text
    exported = {
        name: (
            type_,
            {label for labels, _ in scene.query(f'{{__name__=~"{name}(_count)?"}}') for label in labels},
        )
        for name, type_ in re.findall(r"^# TYPE (tiergate_\w+) (\w+)$", text, re.MULTILINE)
    }
    page = (PROJECT / "docs/monitoring.md").read_text()
    of_agents, others = re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE)
    added = {"__name__", "installation", "instance", "job", "namespace", "pod"}
    documented = {
        name: (documented_type(name), common | set(re.findall(r"\w+", labels)))
        for table, common in ((of_agents, added | {"agent"}), (others, added))
        for name, labels in re.findall(r"`(tiergate_\w+)([^`]*)`", table)
    }
    # These need a workload and a watch, which this fleet lacks, so only their names and types are here.
    for name in ("tiergate_rollout_incomplete", "tiergate_watched"):
        assert exported.pop(name) == (documented.pop(name)[0], set())
    assert documented == exported
