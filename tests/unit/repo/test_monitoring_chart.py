"""The chart's ServiceMonitor, alerts and dashboard, as they render."""

import re
import subprocess

import pytest

from dev.generate.files import PROJECT
from dev.testbed.chart import render
from dev.testbed.monitoring import Monitoring


@pytest.fixture(scope="module")
def monitoring():
    return Monitoring({"prometheusRule": {"runbookUrl": "https://wiki.example.com/runbook"}})


def test_they_are_off_by_default(monitoring):
    default = render()
    added = [obj["kind"] for obj in monitoring.chart if obj not in default]
    assert sorted(added) == ["ConfigMap", "PrometheusRule", "ServiceMonitor"]


def test_the_service_monitor_selects_the_metrics_port(monitoring):
    service, spec = monitoring.one("Service"), monitoring.service_monitor["spec"]
    assert spec["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert spec["namespaceSelector"]["matchNames"] == [service["metadata"]["namespace"]]
    assert [each["port"] for each in spec["endpoints"]] == [port["name"] for port in service["spec"]["ports"]]


def test_each_alert_links_to_its_runbook_section(monitoring):
    sections = re.findall(r"^### (Tiergate\w+)$", (PROJECT / "docs/incidents.md").read_text(), re.MULTILINE)
    links = {name: alert["annotations"]["runbook_url"] for name, alert in monitoring.alerts.items()}
    assert links == {name: f"https://wiki.example.com/runbook#{name.lower()}" for name in sections}


def test_values_reach_the_objects():
    rule = {
        "labels": {"release": "prometheus"},
        "heldFor": "20d08h1m5s",
        "alertLabels": {"team": "platform", "severity": "page"},
        "disabled": ["TiergateRunStuck"],
    }
    made = Monitoring({"installation": "eu-1", "prometheusRule": rule, "dashboard": {"namespace": "grafana"}})
    held = made.alerts["TiergateChangeHeld"]
    assert held["expr"].endswith('{installation="eu-1"}) > 1756865')
    assert held["labels"] == rule["alertLabels"]
    assert "TiergateRunStuck" not in made.alerts
    assert not [alert for alert in made.alerts.values() if "$" in alert["expr"]]
    assert made.rule["metadata"]["labels"]["release"] == "prometheus"
    assert made.service_monitor["spec"]["endpoints"][0]["relabelings"][0]["replacement"] == "eu-1"
    metadata = made.config_map["metadata"]
    assert (metadata["namespace"], metadata["labels"]["grafana_dashboard"]) == ("grafana", "1")


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"prometheusRule": {"disabled": ["TiergateRunStuk"]}}, "there is no alert TiergateRunStuk"),
        ({"prometheusRule": {"heldFor": "1 day"}}, "heldFor"),
        ({"installation": 'a"}'}, "installation"),
    ],
)
def test_a_bad_value_is_refused_by_name(values, named):
    with pytest.raises(subprocess.CalledProcessError) as raised:
        Monitoring(values)
    assert named in raised.value.stderr


def test_every_selector_keeps_to_one_installation(monitoring):
    queries = [
        target["expr"] for panel in monitoring.dashboard["panels"] for target in panel.get("targets", [])
    ]
    queries += [alert["expr"] for alert in monitoring.alerts.values()]
    assert not [
        query for query in queries if re.search(r"\b(tiergate|process)_\w+\b(?!\{installation=)", query)
    ]


def test_panels_fill_the_grid_and_do_not_overlap(monitoring):
    places = [panel["gridPos"] for panel in monitoring.dashboard["panels"]]
    cells = [(at["y"] + y, at["x"] + x) for at in places for y in range(at["h"]) for x in range(at["w"])]
    assert sorted(cells) == [divmod(index, 24) for index in range(len(cells))]
