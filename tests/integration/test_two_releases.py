"""Two releases divide one cluster, each run with the arguments that the chart gives its pods."""

import pytest

from dev.testbed.chart import CLUSTER_NAME, RESTORE_GROUP, operator_args, render
from dev.testbed.installation import OPERATOR_USER, installation
from dev.testbed.kube import ApiError
from dev.testbed.operator_process import OperatorProcess
from dev.testbed.wait import wait_for

FIRST = {"namespaces": {"exclude": ["b-*"]}}
SECOND = {
    "namespaces": {"include": ["b-*"]},
    "crds": {"install": False},
    "networkPolicy": {"enabled": True},
    "rbac": {"catalogReaderGroups": ["teams"]},
    "admissionPolicy": {"restoreGroups": [RESTORE_GROUP]},
}


@pytest.fixture(scope="module")
def divided(tmp_path_factory):
    with installation(tmp_path_factory.mktemp("divided"), FIRST) as installed:
        yield installed


def operator(cluster, kubeconfig, chart, name):
    args = [arg for arg in operator_args(chart) if not arg.startswith("--listen")]
    return OperatorProcess(cluster, kubeconfig, *args, name=name)


def test_each_release_serves_and_guards_its_own_namespaces(divided):
    cluster, kube = divided.cluster, divided.cluster.kube
    chart = render(SECOND, namespace="second")  # The same release name, in a namespace that the first guards.
    kube.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "second"}})
    for obj in chart:
        if obj["kind"] != "Deployment":
            kube.create(obj)  # A name that clashes would be refused.
    with (
        operator(cluster, divided.kubeconfig, render(FIRST), "first") as first,
        operator(
            cluster, cluster.service_account_kubeconfig("second", "tiergate"), chart, "second"
        ) as second,
    ):
        a, b = divided.team("a-1").start("value"), divided.team("b-1").start("value")
        assert [line for each in (first, second) for line in each.log() if line["level"] != "INFO"] == []
        assert [each.metric("tiergate_admission_policy_present") for each in (first, second)] == [1, 1]
    assert len(kube.as_user("member", ["teams"]).list("TierCatalog")) == 2
    for user, team in ((OPERATOR_USER, b), ("system:serviceaccount:second:tiergate", a)):
        with pytest.raises(ApiError, match="ValidatingAdmissionPolicy"):
            kube.as_user(user).delete("TierDecision", "agent-000001", team.ns)


def test_an_absent_policy_shows_in_a_metric_and_the_log(divided):
    divided.cluster.kube.delete("ValidatingAdmissionPolicyBinding", CLUSTER_NAME)
    with divided.operator(name="absent") as running:
        warnings = wait_for(
            lambda: [line for line in running.log() if line["level"] == "WARNING"], "a warning"
        )
        assert f"The admission policy {CLUSTER_NAME} is absent" in warnings[0]["message"]
        assert [sample.value for sample in running.samples("tiergate_admission_policy_present")] == [0]
