"""What the chart renders. The integration and end-to-end tests show that it works."""

import json
import subprocess
import tomllib
from datetime import timedelta
from ipaddress import ip_address, ip_network
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from dev.record_harnesses import DOCUMENTED
from dev.testbed.chart import CHART, operator_args, render
from dev.testbed.runner_stub import plan_for
from tiergate.api.meta import ObjectKey
from tiergate.cli.commands.crds import definitions
from tiergate.cli.commands.operator import command
from tiergate.controller.runs.jobs import job
from tiergate.controller.settings import RunnerPod, Settings

VALUES = yaml.safe_load((CHART / "values.yaml").read_text())
PROMETHEUS = {
    "url": "https://prometheus.example.com/",
    "tenant": "a|b",
    "tokenSecret": {"name": "reader"},
    "caConfigMap": {"name": "authorities", "key": "bundle.pem"},
}


@pytest.fixture(scope="module")
def default():
    return render()


def of_kind(chart, kind):
    return [obj for obj in chart if obj["kind"] == kind]


def parsed(args):
    return command.make_context("operator", list(args)).params


def test_the_chart_has_the_packages_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    project = tomllib.loads((CHART.parents[1] / "pyproject.toml").read_text())["project"]
    assert chart["version"] == chart["appVersion"] == project["version"]


def test_the_crds_are_the_models_and_are_kept(default):
    crds = of_kind(default, "CustomResourceDefinition")
    assert {c["metadata"]["name"]: c["spec"] for c in crds} == {
        c["metadata"]["name"]: c["spec"] for c in definitions()
    }
    assert {crd["metadata"]["annotations"]["helm.sh/resource-policy"] for crd in crds} == {"keep"}


def test_every_flag_is_reachable_from_values():
    values = {
        "namespaces": {"exclude": ["a"]},
        "rollout": {"enabled": True},
        "litellm": {"namespace": "b"},
        "prometheus": PROMETHEUS,
    }
    used = {arg.partition("=")[0] for arg in operator_args(render(values))}
    assert {option.opts[0] for option in command.params} - used == {"--kubeconfig", "--context"}
    assert set(VALUES["runner"]) - {"image"} == set(RunnerPod.model_json_schema()["properties"])


def test_the_defaults_are_the_operators_own(default):
    given, own = parsed(operator_args(default)), parsed(["--runs-namespace=a", "--runner-image=b"])
    different = {name for name in own if given[name] != own[name]}
    assert different == {"runs_namespace", "runner_image", "listen", "lease", "admission_policy"}


def test_values_reach_the_operator():
    values = {
        "image": {"repository": "registry.example.com/tiergate", "tag": "7", "pullPolicy": "Always"},
        "imagePullSecrets": [{"name": "pull"}],
        "namespaces": {"include": ["a-*", "b"], "exclude": ["a-?"]},
        "operator": {"keepRecords": 1_000_000, "runDeadline": "90m"},
        "runner": {"env": [{"name": "A", "value": 'it\'s "$(B)": #1'}]},
    }
    given = parsed(operator_args(render(values, namespace="platform")))
    assert (given["runs_namespace"], given["runner_image"]) == ("platform", "registry.example.com/tiergate:7")
    assert (given["namespaces"], given["excluded_namespaces"]) == (("a-*", "b"), ("a-?",))
    assert (given["keep_records"], given["run_deadline"]) == (1_000_000, timedelta(minutes=90))
    pod = given["runner_pod"]
    assert (pod.image_pull_policy, pod.image_pull_secrets) == ("Always", [{"name": "pull"}])
    assert pod.env == [{"name": "A", "value": 'it\'s "$$(B)": #1'}]  # The kubelet turns $$ into $.


def test_the_token_and_the_authorities_for_prometheus_are_mounted_where_the_flags_point():
    chart = render({"prometheus": PROMETHEUS})
    given, pod = parsed(operator_args(chart)), of_kind(chart, "Deployment")[0]["spec"]["template"]["spec"]
    folders = {mount["name"]: Path(mount["mountPath"]) for mount in pod["containers"][0]["volumeMounts"]}
    files = {
        folders[volume["name"]] / item["path"]: (kind, source["name"], item["key"])
        for volume in pod["volumes"]
        for entry in volume.get("projected", {}).get("sources", [])
        for kind, source in entry.items()
        for item in source["items"]
    }
    assert (given["prometheus_url"], given["prometheus_tenant"]) == ("https://prometheus.example.com", "a|b")
    assert files == {
        given["prometheus_token_file"]: ("secret", "reader", "token"),
        given["prometheus_ca_file"]: ("configMap", "authorities", "bundle.pem"),
    }


def test_jobs_and_their_network_policy_follow_the_runs_namespace():
    chart = render({"runsNamespace": "runs", "networkPolicy": {"enabled": True}})
    (policy,) = of_kind(chart, "NetworkPolicy")
    with_jobs = [obj for obj in chart if any("jobs" in rule["resources"] for rule in obj.get("rules", []))]
    assert [(obj["kind"], obj["metadata"]["namespace"]) for obj in with_jobs] == [("Role", "runs")]
    assert policy["metadata"]["namespace"] == parsed(operator_args(chart))["runs_namespace"] == "runs"
    assert policy["spec"]["podSelector"] == {"matchLabels": {"tiergate.dev/role": "runner"}}
    assert (policy["spec"]["policyTypes"], policy["spec"].get("ingress")) == (["Ingress", "Egress"], None)


@pytest.mark.parametrize(
    ("values", "closed"),
    [
        ({}, ["harness", "code"]),
        ({"forCode": None}, ["harness", "code"]),  # As after an upgrade with --reuse-values.
        ({"forCode": False}, []),
        ({"enabled": True}, ["plain", "harness", "code"]),
    ],
)
def test_a_pod_that_runs_code_has_a_network_policy_by_default(values, closed):
    def labels(**extra):
        plan = plan_for("http://a", plan=extra)
        run = SimpleNamespace(id="1", agent="a", sequence=1, candidate=SimpleNamespace(catalog="default"))
        settings = Settings(runs_namespace="runs", runner_image="runner")
        return job(ObjectKey("team", "a"), run, plan, [], settings)["spec"]["template"]["metadata"]["labels"]

    language = {
        "name": "sh",
        "image": "sh",
        "file": "main.sh",
        "template": "{{code}} {{tests}} {{proof}}",
        "test": ["true"],
    }
    pods = {
        "plain": labels(),
        "harness": labels(harness=DOCUMENTED["inspect"]),
        "code": labels(languages=[language]),
    }
    policies = of_kind(render({"networkPolicy": values}), "NetworkPolicy")
    selectors = [policy["spec"]["podSelector"]["matchLabels"].items() for policy in policies]
    assert [name for name, has in pods.items() if any(each <= has.items() for each in selectors)] == closed


def lets_out(rules, port, *, namespace=None, address=None):
    def covers(peer):
        if "ipBlock" not in peer:
            return peer["namespaceSelector"]["matchLabels"] == {"kubernetes.io/metadata.name": namespace}
        block = peer["ipBlock"]
        inside = [
            address and ip_address(address) in ip_network(c)
            for c in (block["cidr"], *block.get("except", ()))
        ]
        return inside[0] and not any(inside[1:])

    open_ports = [each for rule in rules if any(map(covers, rule["to"])) for each in rule["ports"]]
    return {each["protocol"] for each in open_ports if each["port"] == port}


def test_the_network_policy_leaves_dns_open_on_the_usual_clusters_and_nothing_more():
    def rules(**values):
        chart = render({"networkPolicy": {"enabled": True, **values}})
        return of_kind(chart, "NetworkPolicy")[0]["spec"]["egress"]

    default, both = rules(), {"UDP", "TCP"}
    assert lets_out(default, 53, namespace="kube-system") == both
    assert lets_out(default, 5353, namespace="openshift-dns") == both
    for resolver in ("169.254.20.10", "169.254.169.254", "10.96.0.10", "172.20.0.10", "34.118.224.10"):
        assert lets_out(default, 53, address=resolver) == both
        assert not lets_out(default, 80, address=resolver)
    assert not lets_out(default, 53, address="203.0.113.1")
    assert rules(dns=[], egress=[]) == []


def test_no_role_has_secrets_or_a_wildcard(default):
    rules = json.dumps([obj["rules"] for obj in default if "rules" in obj])
    assert "configmaps" in rules
    assert "secrets" not in rules and "*" not in rules


def test_parts_can_be_switched_off(default):
    values = {"crds": {"install": False}, "admissionPolicy": {"enabled": False}, "replicas": 1}
    assert {obj["kind"] for obj in default} - {obj["kind"] for obj in render(values)} == {
        "CustomResourceDefinition",
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
        "PodDisruptionBudget",
    }


def test_releases_share_no_object():
    values = {
        "crds": {"install": False},
        "runsNamespace": "runs",
        "networkPolicy": {"enabled": True},
        "rbac": {"catalogReaderGroups": ["teams"]},
    }
    keys = [
        (obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"])
        for release, namespace in (("tiergate", "a-b"), ("tiergate", "b"), ("tiergate-a", "b"))
        for obj in render(values, release=release, namespace=namespace)
    ]
    assert len(keys) == len(set(keys))


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"replicaCount": 2}, "replicaCount"),
        ({"runner": {"nodeselector": {}}}, "nodeselector"),
        ({"operator": {"runDeadline": 3600}}, "runDeadline"),
        ({"operator": {"keepRecords": 1}}, "keepRecords"),
        ({"prometheus": {"url": "https://user:secret@prometheus.example.com"}}, "url"),
        ({"image": {"tag": 1.10}}, "tag"),
        ({"namespaces": {"include": []}}, "include"),
        ({"namespaces": {"exclude": ["a|.*"]}}, "exclude"),
        ({"admissionPolicy": {"enabled": None}}, "enabled"),
    ],
)
def test_a_bad_value_is_refused_by_name(values, named):
    with pytest.raises(subprocess.CalledProcessError) as raised:
        render(values)
    assert "schema" in raised.value.stderr and named in raised.value.stderr


def test_rollouts_are_on_by_default_and_take_their_rights_with_them_when_off(default):
    def rolls(chart):
        rules = [rule for obj in chart if obj["kind"] == "ClusterRole" for rule in obj["rules"]]
        return parsed(operator_args(chart))["rollout"], any("apps" in rule["apiGroups"] for rule in rules)

    assert rolls(default) == (True, True)
    assert rolls(render({"rollout": {"enabled": False}})) == (False, False)
