"""`promtool test rules` on the chart's alerts. It needs no cluster, only promtool on the PATH."""

import shutil

import pytest
import yaml

from dev.testbed.monitoring import Monitoring
from dev.testbed.processes import run

DAY = 86_400
AGENT = {"namespace": "payments", "agent": "mcc"}
EXEMPTION = {"catalog": "default", "index": "0", "reason": "adoption"}

MODEL = {**AGENT, "model": "small-2"}
FAILOVER = {"failover": "default-a", "catalog": "default", "endpoint": "a"}


def series(name, values, **labels):
    labels = {"installation": "ours", "namespace": "tiergate-system", "pod": "a", **labels}
    pairs = ",".join(f'{key}="{value}"' for key, value in labels.items())
    return {"series": f"tiergate_{name}{{{pairs}}}", "values": values}


def steady(value):
    """A sample each minute, for two days."""
    return f"{value}x2880"


# By alert: its input, and at each time the labels of the alerts that fire.
CASES = {
    "TiergateChangeHeld": (
        [
            series("change_held_since_timestamp_seconds", "0x1500 stale", **AGENT),
            series("change_held_since_timestamp_seconds", "_x1499 0x100 stale", **AGENT, pod="b"),
            series("change_held_since_timestamp_seconds", steady(0), agent="theirs", installation="theirs"),
        ],
        {"23h": [], "24h5m": [AGENT], "25h": [AGENT], "26h": [AGENT], "27h": []},
    ),
    "TiergateRunStuck": (
        [series("eval_run_started_timestamp_seconds", "0x59 3600x60", **AGENT)],
        {"44m": [], "47m": [AGENT], "70m": []},
    ),
    "TiergateReverificationFailed": (
        [
            series("unverified", steady(1), agent="stale", reason="EvidenceStale"),
            series("unverified", steady(1), agent="adopted", reason="Exempt"),
            series("unverified", "_x10 1x9 stale", **AGENT, reason="ReverifyFailed"),
            series("unverified", "_x30 1x9 stale", **AGENT, reason="ReverifyInconclusive"),
            series("reverted", "_x50 1x9 stale", **AGENT),
        ],
        {"5m": [], "15m": [AGENT], "25m": [], "35m": [AGENT], "55m": [AGENT], "65m": []},
    ),
    "TiergateModelUnreachable": (
        [series("unreachable", "1x4 stale _x14 1x20 stale", **MODEL)],
        {"4m": [], "25m": [], "35m": [MODEL], "45m": []},
    ),
    "TiergateEvalsErring": (
        [
            series("eval_errors", "1x9 2x9 3x9 stale", **AGENT, reason="PodLost", retried="true"),
            series("eval_errors", "_x30 4x19 stale", **AGENT, reason="EndpointError", retried="true"),
            series("eval_errors", "_x60 1x30", **AGENT, reason="NoSamples", retried="false"),
            series("eval_errors", steady(2), agent="unlucky", retried="true"),
        ],
        {"30m": [], "40m": [AGENT], "55m": [], "80m": [AGENT]},
    ),
    "TiergateEvidenceStale": (
        [series("evidence_stale_since_timestamp_seconds", f"{-2 * DAY}x1500 stale", **AGENT)],
        {"23h": [], "24h5m": [AGENT], "26h": []},
    ),
    "TiergateRolloutStuck": (
        [
            series("rollout_incomplete", "1x9 stale _x9 1x19 stale", **AGENT, reason="RollingOut"),
            series("rollout_incomplete", "_x40 1x19 stale", **AGENT, reason="ProgressDeadlineExceeded"),
        ],
        {"9m": [], "45m": [], "55m": [AGENT], "65m": []},
    ),
    "TiergateLiteLLMStuck": (
        [series("litellm_list_incomplete", "1x4 stale _x4 1x40 stale", catalog="default", reason="TooLarge")],
        {"35m": [], "45m": [{"catalog": "default"}], "55m": []},
    ),
    "TiergateRolledBack": (
        [
            series("blocked_since_timestamp_seconds", "_x10 600x2000", **MODEL, by="Watch"),
            series("blocked_since_timestamp_seconds", steady(0), agent="by-hand", by="Request"),
        ],
        {"5m": [], "11m": [MODEL], "23h": [MODEL], "25h": []},
    ),
    "TiergateWatchBlind": (
        [
            series("watched", "1x9 stale", **AGENT, reason="WatchNoData"),
            series("watched", "_x10 1x29 stale", **AGENT, reason="WatchError"),
            series("watched", steady(1), agent="well", reason="WatchHealthy"),
            series("watched", steady(1), agent="quiet-canary", reason="WatchNoData"),
            series("canary_weight", steady(5), agent="quiet-canary", model="small-2"),
        ],
        {"10m": [], "20m": [AGENT], "45m": []},
    ),
    "TiergateCanaryWaiting": (
        [
            series("canary_step_due_timestamp_seconds", "1800x99 9600x60 stale", **MODEL)
        ],  # A second step follows.
        {"85m": [], "95m": [MODEL], "105m": [], "170m": []},
    ),
    "TiergateFailoverEnding": (
        [series("failover_end_timestamp_seconds", "3600x44 7200x74 stale", **FAILOVER)],  # It is extended.
        {"25m": [], "35m": [FAILOVER], "50m": [], "100m": [FAILOVER], "125m": []},
    ),
    "TiergateModelRetiring": (
        [
            series("retirement_timestamp_seconds", f"{31 * DAY}x1560 stale", **MODEL),
            series("retirement_timestamp_seconds", "_x1700 0x60", **MODEL, pod="b"),  # It is past.
        ],
        {"23h": [], "25h": [MODEL], "27h": [], "29h": [MODEL]},
    ),
    "TiergateExemptionEnding": (
        [
            series("exemption_end_timestamp_seconds", steady(4 * DAY), **EXEMPTION),
            series("exemption_agents", "2x1560 0x100", **EXEMPTION),
        ],
        {"23h": [], "25h": [EXEMPTION], "27h": []},
    ),
    "TiergateAdmissionPolicyMissing": (
        [
            series("admission_policy_present", "0x2 1x17 0x20"),
            series("admission_policy_present", steady(1), installation="theirs"),
        ],
        {"2m": [], "15m": [], "24m": [], "28m": [{}]},
    ),
    "TiergateNotReconciling": (
        [
            series("heartbeat_timestamp_seconds", "0+60x20 1200x60"),
            series(
                "heartbeat_timestamp_seconds", "0x39 2400+60x40", pod="b"
            ),  # It stands by, and then leads.
            series("heartbeat_timestamp_seconds", "0+60x80", installation="theirs"),
        ],
        {"15m": [], "25m": [], "30m": [{}], "45m": []},
    ),
    "TiergateOperatorAbsent": (
        [series("leader", "1x10 stale"), series("leader", steady(1), installation="theirs")],
        {"5m": [], "14m": [], "18m": [{}]},
    ),
    "TiergateReconcileErrors": (
        [
            series("reconcile_errors_total", "0+2x30 60x30", kind="AgentTier"),
            series("reconcile_errors_total", "0 1x60", kind="EvalSet"),
        ],
        {"10m": [], "20m": [{"kind": "AgentTier"}], "40m": []},
    ),
}


@pytest.fixture(scope="module")
def monitoring():
    return Monitoring({"installation": "ours"})


def promtool(*args):
    assert shutil.which("promtool"), "promtool is not on the PATH. It comes with Prometheus; see .ci/run."
    return run(["promtool", *args]).stdout


def test_every_alert_has_a_case(monitoring):
    assert list(CASES) == list(monitoring.alerts)


@pytest.mark.parametrize("name", CASES)
def test_an_alert_fires_when_it_should_and_only_then(monitoring, tmp_path, name):
    inputs, expected = CASES[name]
    own = {"installation": "ours", **monitoring.alerts[name]["labels"]}
    checks = [
        {
            "expr": f'sum without (alertname,alertstate) (ALERTS{{alertname="{name}", alertstate="firing"}})',
            "eval_time": at,
            "exp_samples": [
                {"labels": "{" + ",".join(f'{k}="{v}"' for k, v in (own | labels).items()) + "}", "value": 1}
                for labels in firing
            ],
        }
        for at, firing in expected.items()
    ]
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": checks}
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(monitoring.rule["spec"]))
    (tmp_path / "test.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": [test]}))
    assert "SUCCESS" in promtool("test", "rules", tmp_path / "test.yaml")


def test_the_rules_and_their_templates_parse(monitoring, tmp_path):
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(monitoring.rule["spec"]))
    assert f"SUCCESS: {len(CASES)} rules" in promtool("check", "rules", tmp_path / "rules.yaml")
