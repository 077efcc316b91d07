"""A real Prometheus scrapes a leader and a standby, and runs the chart's dashboard queries and alerts."""

import math
import re
import secrets
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import pytest

from dev.generate.files import PROJECT
from dev.testbed.chart import CLUSTER_NAME
from dev.testbed.monitoring import Monitoring, prometheus
from dev.testbed.team import AGENT, right, wrong
from dev.testbed.wait import wait_for

PRICES = {"premium": (10, 40), "mid": (5, 20), "value": (2, 8), "budget": (1, 3)}
VARIABLES = {"$installation": CLUSTER_NAME, "$namespace": ".*", "$__range": "1h", "$__rate_interval": "10m"}


def set_catalog(team, **policy):
    prices = {tier: {"price": {"input": price[0], "output": price[1]}} for tier, price in PRICES.items()}
    exemptions = [
        {
            "namespaces": [team.ns],
            "agents": [agent],
            "reason": reason,
            "until": (datetime.now(UTC) + timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
        for agent, reason, hours in (
            ("exempt", "ended", -1),
            ("exempt", 'say "why"\n', 24),
            ("nobody", "unused", 1),
        )
    ]
    team.catalog(remap=prices, exemptions=exemptions, maxConcurrentRuns=1, **policy)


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


@pytest.fixture(scope="module")
def scene(installed, tmp_path_factory):
    team = installed.team(f"own-{secrets.token_hex(3)}")
    leader, standby = (
        installed.operator(f"--namespace={team.ns}", f"--lease={team.ns}", name=f"{team.ns}-{n}")
        for n in "ab"
    )
    ours = Monitoring({"prometheusRule": {"heldFor": "1s", "runningFor": "1s"}})
    # Another release in the same Prometheus, which has agents of the same names.
    scrapes = [ours.scrape_config([leader, standby]), Monitoring(release="other").scrape_config([leader])]
    with leader, prometheus(tmp_path_factory.mktemp("prometheus"), scrapes, ours.rule["spec"]) as query:
        set_catalog(team, reverify={"onFailure": "Revert"})
        leader.wait_until_idle()
        with standby:
            wait_for(lambda: len(query(f'tiergate_eval_cost_total{{catalog="{team.ns}"}}')) == 2, "a scrape")
            fill(team)
            with team.paused("mid"):
                team.want("mid", "running", evalSet=AGENT)
                team.held("EvalRunning", name="running")
                team.want("mid", "queued", evalSet=AGENT)
                team.held("EvalPending", name="queued", saying="maxConcurrentRuns")
                wait_for(lambda: sum(n for _, n in query("tiergate_eval_runs_waiting")) == 2, "a scrape")
                yield SimpleNamespace(team=team, leader=leader, standby=standby, query=query, monitoring=ours)
                for agent in team.kube.list("AgentTier", team.ns):
                    team.kube.delete("AgentTier", agent["metadata"]["name"], team.ns)
                wait_for(lambda: not team.jobs(), "the Job to go")


def panel(scene, title, ref=0, **variables):
    [found] = [
        each for each in scene.monitoring.dashboard["panels"] if each["title"] == title and "targets" in each
    ]
    expr = found["targets"][ref]["expr"]
    for name, value in (VARIABLES | {f"${name}": value for name, value in variables.items()}).items():
        expr = expr.replace(name, value)
    return scene.query(expr)


def by(label, rows, **only):
    return {labels[label]: value for labels, value in rows if only.items() <= labels.items()}


def test_every_dashboard_query_returns_data(scene):
    dashboard = scene.monitoring.dashboard
    targets = [
        (each["title"], ref) for each in dashboard["panels"] for ref in range(len(each.get("targets", [])))
    ]
    assert len(targets) > 25
    for title, ref in targets:
        rows = panel(scene, title, ref)
        assert rows and not any(math.isnan(value) for _, value in rows), (title, ref)

    choices = {}
    for variable in dashboard["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        choices[variable["name"]] = set(
            by(label, scene.query(selector.replace("$installation", CLUSTER_NAME)))
        )
    assert choices == {
        "installation": {CLUSTER_NAME, "other-tiergate.tiergate-system"},
        "namespace": {scene.team.ns},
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
    assert by("direction", panel(scene, "Saved per million tokens")) == {"input": 2 * 8, "output": 2 * 32}
    held_back = {"input": 9 + 3 * 5, "output": 37 + 3 * 20}
    assert by("direction", panel(scene, "Held back per million tokens")) == held_back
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
        alerts = [
            labels for labels, _ in scene.query("ALERTS") if labels.get("catalog") in (None, scene.team.ns)
        ]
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


def test_only_the_leader_beats_and_exports_the_fleet(scene):
    now = time.time()
    wait_for(lambda: scene.leader.metric("tiergate_heartbeat_timestamp_seconds") > now, "the next heartbeat")
    assert scene.standby.metric("tiergate_heartbeat_timestamp_seconds") == 0
    assert scene.query('{pod="pod-1", agent!=""} or {pod="pod-1", catalog!=""}') == []
    assert len(scene.query(f'{{installation="{CLUSTER_NAME}", agent="passed"}}')) == 2


def test_the_docs_list_exactly_the_exported_metrics(scene):
    text = httpx.get(f"{scene.leader.url}/metrics", trust_env=False).text
    exported = {
        name: (
            type_,
            {label for labels, _ in scene.query(f'{{__name__=~"{name}(_count)?"}}') for label in labels},
        )
        for name, type_ in re.findall(r"^# TYPE (\w+) (\w+)$", text, re.MULTILINE)
    }
    rows = re.findall(
        r"^\| `(\w+)` \| (gauge|counter|histogram) \|([^|]*)\|",
        (PROJECT / "docs/monitoring.md").read_text(),
        re.MULTILINE,
    )
    added = {"__name__", "installation", "instance", "job", "namespace", "pod"}
    documented = {name: (type_, added | set(re.findall(r"`(\w+)`", labels))) for name, type_, labels in rows}
    assert documented == exported
