"""A control plane with tiergate installed: the operator is a local process, and so are its Jobs.

The operator runs as the chart's ServiceAccount, under its RBAC, its admission policy and restricted Pod
Security. The tests' own client is a restore identity, so it can set up faults; `kube.as_user` is not.
"""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from dev.testbed.chart import CLUSTER_NAME, RELEASE, RESTORE_GROUP, merged, render, runs_namespace
from dev.testbed.control_plane import ControlPlane
from dev.testbed.kube import ApiError
from dev.testbed.operator_process import RUNS_NAMESPACE, OperatorProcess
from dev.testbed.process_node import ProcessNode
from dev.testbed.scripted_models import ScriptedModels
from dev.testbed.team import Team
from dev.testbed.wait import wait_for

OPERATOR_USER = f"system:serviceaccount:{RUNS_NAMESPACE}:{RELEASE}"


@dataclass
class Installation:
    cluster: ControlPlane
    node: ProcessNode
    models: ScriptedModels
    kubeconfig: Path  # The operator's.

    def operator(self, *args, **options):
        policy = f"--admission-policy={CLUSTER_NAME}"
        return OperatorProcess(self.cluster, self.kubeconfig, policy, *args, **options)

    def team(self, namespace=None):
        return Team(self.cluster.kube, self.models, namespace)


@contextmanager
def installation(directory, values=None):
    """`values` are the chart's."""
    chart = render(merged({"admissionPolicy": {"restoreGroups": [RESTORE_GROUP]}}, values or {}))
    objects = [runs_namespace(), *(obj for obj in chart if obj["kind"] != "Deployment")]
    _allow_any_lease(chart)
    with (
        ControlPlane(directory, manifests=yaml.safe_dump_all(objects)) as cluster,
        ProcessNode(cluster) as node,
        ScriptedModels() as models,
    ):
        if any(obj["kind"] == "ValidatingAdmissionPolicy" for obj in chart):
            wait_for(lambda: _is_confined(cluster.kube), "the admission policy to take effect")
        yield Installation(cluster, node, models, cluster.service_account_kubeconfig(RUNS_NAMESPACE, RELEASE))


def _allow_any_lease(chart):
    """The one right that is added: tests that share a cluster each hold an election of their own."""
    for rule in (rule for obj in chart if obj["kind"] == "Role" for rule in obj["rules"]):
        if rule["resources"] == ["leases"] and "update" in rule["verbs"]:
            rule.pop("resourceNames", None)


def _is_confined(kube):
    path = "/api/v1/namespaces/default/configmaps?dryRun=All"
    try:
        kube.as_user(OPERATOR_USER).request("POST", path, json={"metadata": {"name": "probe"}})
    except ApiError as error:
        return "only its own objects" in error.message
    return False
