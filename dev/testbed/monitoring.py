"""The chart's monitoring objects, and a real Prometheus that is set up from them."""

import json
from contextlib import contextmanager

import httpx
import yaml

from dev.testbed.chart import merged, render
from dev.testbed.node_cluster import NODE_ADDRESS
from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.processes import Daemons, free_port
from dev.testbed.tools import tool

_PORT = 9090
NODE_PROMETHEUS = f"{NODE_ADDRESS}:{_PORT}"


class Monitoring:
    """`values` are those under `monitoring`."""

    def __init__(self, values=None, **release):
        enabled = {part: {"enabled": True} for part in ("serviceMonitor", "prometheusRule", "dashboard")}
        self.chart = render({"monitoring": merged(enabled, values or {})}, **release)
        self.service_monitor, self.rule = self.one("ServiceMonitor"), self.one("PrometheusRule")
        self.config_map = next(obj for obj in self.chart if "tiergate.json" in obj.get("data", {}))
        self.dashboard = json.loads(self.config_map["data"]["tiergate.json"])
        self.alerts = {rule["alert"]: rule for rule in self.rule["spec"]["groups"][0]["rules"]}

    def one(self, kind):
        [obj] = [obj for obj in self.chart if obj["kind"] == kind]
        return obj

    def scrape_config(self, operators):
        """What the Prometheus Operator makes of the ServiceMonitor, with these processes for pods."""
        [endpoint] = self.service_monitor["spec"]["endpoints"]
        return {
            "job_name": self.service_monitor["metadata"]["name"],
            "metrics_path": endpoint["path"],
            "honor_labels": endpoint.get("honorLabels", False),
            "relabel_configs": [
                {
                    "action": each["action"],
                    "target_label": each["targetLabel"],
                    "replacement": each["replacement"],
                }
                for each in endpoint["relabelings"]
            ],
            "static_configs": [
                {
                    "targets": [operator.url.removeprefix("http://")],
                    "labels": {"namespace": RUNS_NAMESPACE, "pod": f"pod-{index}"},
                }
                for index, operator in enumerate(operators)
            ],
        }


@contextmanager
def prometheus(directory, scrape_configs, rules, node=None):
    """Yields a function that runs an instant query. Its `url` is the server's.

    On a NodeCluster `node` it is at NODE_PROMETHEUS too, where it and the pods reach each other.
    """
    address = NODE_PROMETHEUS if node else f"127.0.0.1:{free_port()}"
    argv = [tool("prometheus"), f"--web.listen-address={address}"]
    if node:
        argv = node.on_node(argv, directory)
        address = node.forward(NODE_ADDRESS, _PORT).removeprefix("http://")
    config = {
        "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
        "scrape_configs": scrape_configs,
        "rule_files": ["rules.yaml"],
    }
    (directory / "rules.yaml").write_text(yaml.safe_dump(rules))
    (directory / "prometheus.yml").write_text(yaml.safe_dump(config))

    def query(expr):
        answer = httpx.post(
            f"http://{address}/api/v1/query", data={"query": expr}, trust_env=False, timeout=30
        )
        answer.raise_for_status()
        return [(each["metric"], float(each["value"][1])) for each in answer.json()["data"]["result"]]

    def is_ready():
        try:
            return httpx.get(f"http://{address}/-/ready", trust_env=False).is_success
        except httpx.TransportError:
            return False

    query.url = f"http://{address}"
    daemons = Daemons(directory, {})
    try:
        daemons.start("prometheus", argv)
        daemons.wait_for(is_ready, "Prometheus to be ready")
        yield query
    finally:
        daemons.stop_all()
