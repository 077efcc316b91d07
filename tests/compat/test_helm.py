"""Installs, upgrades and uninstalls with the Helm that TIERGATE_HELM names, on a real control plane."""

import re

import pytest
import yaml

from dev.testbed import last_release
from dev.testbed.chart import CHART, CLUSTER_NAME, RELEASE, operator_args
from dev.testbed.control_plane import ControlPlane
from dev.testbed.installation import Installation
from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.process_node import ProcessNode
from dev.testbed.processes import run
from dev.testbed.scripted_models import ScriptedModels
from dev.testbed.team import AGENT, wrong
from dev.testbed.tools import HELM_VERSION, tool
from tiergate.cli.commands.crds import definitions

OPTIONAL_PARTS = "rollout.enabled=true,networkPolicy.enabled=true,litellm.namespace=default"


@pytest.fixture
def cluster(tmp_path):
    with ControlPlane(tmp_path / "cluster") as cluster:
        assert cluster.helm("version", "--short").stdout.startswith(f"v{HELM_VERSION}")
        yield cluster


def helm(cluster, *args):
    return cluster.helm(*args, f"--namespace={RUNS_NAMESPACE}")


def install(cluster, chart):
    values = f"--set=replicas=0,operator.workers=8,{OPTIONAL_PARTS}"  # The operator runs as a process here.
    helm(cluster, "install", RELEASE, chart, "--create-namespace", "--wait", values)


def installed_crds(cluster):
    return {
        crd["metadata"]["name"]: crd["spec"]["versions"]
        for crd in cluster.kube.list("CustomResourceDefinition")
    }


@pytest.mark.skipif(not last_release.is_in_history(), reason=last_release.NOT_IN_HISTORY)
@pytest.mark.parametrize("version", last_release.COMMITS)
def test_an_upgrade_from_a_release_keeps_its_values_and_an_uninstall_keeps_the_crds(cluster, version):
    install(cluster, last_release.released_chart(version))
    helm(cluster, "upgrade", RELEASE, CHART, "--reset-then-reuse-values", "--wait")
    current = {crd["metadata"]["name"]: crd["spec"]["versions"] for crd in definitions()}
    assert installed_crds(cluster) == current
    args = operator_args([cluster.kube.get("Deployment", RELEASE, RUNS_NAMESPACE)])
    assert {"--workers=8", "--rollout", "--content-workers=2"} <= set(args)
    names = cluster.kube.get("ValidatingAdmissionPolicy", f"{CLUSTER_NAME}.names")
    assert names["spec"]["paramKind"]["kind"] == "NameReservation"

    helm(cluster, "uninstall", RELEASE, "--wait")
    assert installed_crds(cluster) == current
    assert cluster.kube.list("ValidatingAdmissionPolicy") == []


def test_the_guides_commands_fail_on_a_refused_downgrade_though_helm_3_does_not(cluster, tmp_path):
    guide = (CHART.parents[1] / "docs" / "gitops.md").read_text()
    upgrade, wait = re.search(r"```sh\n(helm upgrade .*)\n(kubectl .*)\n", guide).groups()
    install(cluster, CHART)
    with ProcessNode(cluster) as node, ScriptedModels() as models:
        account = cluster.service_account_kubeconfig(RUNS_NAMESPACE, RELEASE)
        installed = Installation(cluster, node, models, account)
        with installed.operator():
            team = installed.team("support").start()
            team.answer("value", wrong)
            spec = {"tier": "value", "catalog": team.ns, "evalSet": AGENT}
            (tmp_path / "chart" / "templates").mkdir(parents=True)
            (tmp_path / "chart" / "Chart.yaml").write_text("apiVersion: v2\nname: agent\nversion: 1.0.0\n")
            agent = yaml.safe_dump(team.manifest("AgentTier", "ticket-router", spec=spec))
            (tmp_path / "chart" / "templates" / "tier.yaml").write_text(agent)

            def succeeds(line):
                program, *args = line.split()
                return not run([tool(program), *args], env=cluster.env, cwd=tmp_path, check=False).returncode

            assert succeeds(upgrade) == HELM_VERSION.startswith("3.")
            team.held("EvalFailed", name="ticket-router")
            assert not succeeds(f"{wait} --timeout=1s")
            team.want("premium", "ticket-router", evalSet=AGENT)
            assert succeeds(wait)
