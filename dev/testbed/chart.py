"""The Helm chart, rendered without a cluster."""

import json
import tempfile
from pathlib import Path

import yaml

from dev.testbed.cluster import private_env
from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.processes import run
from dev.testbed.tools import KUBERNETES_VERSION, tool

CHART = Path(__file__).parents[2] / "charts" / "tiergate"
RELEASE = "tiergate"
CLUSTER_NAME = f"{RELEASE}.{RUNS_NAMESPACE}"  # Of the release's admission policy, ClusterRole and Lease.
RESTORE_GROUP = "system:masters"  # The tests' own client, so that it can set up faults.


def render(values=None, *, release=RELEASE, namespace=RUNS_NAMESPACE) -> list[dict]:
    options = [f"--namespace={namespace}", f"--kube-version={KUBERNETES_VERSION}", "--values=-"]
    with tempfile.TemporaryDirectory() as home:
        argv = [tool("helm"), "template", release, CHART, *options]
        text = run(argv, input=json.dumps(values or {}), env=private_env(Path(home))).stdout
    return list(filter(None, yaml.safe_load_all(text)))


def operator_args(chart: list[dict]) -> list[str]:
    """What follows `tiergate operator` in the Deployment."""
    deployment = next(obj for obj in chart if obj["kind"] == "Deployment")
    return deployment["spec"]["template"]["spec"]["containers"][0]["args"][1:]


def runs_namespace() -> dict:
    metadata = {"name": RUNS_NAMESPACE, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}


def merged(base: dict, changes: dict) -> dict:
    """Values, merged as Helm merges them."""
    nested = {
        key: merged(base[key], value)
        for key, value in changes.items()
        if isinstance(value, dict) and isinstance(base.get(key), dict)
    }
    return base | changes | nested
