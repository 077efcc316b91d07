"""What real clusters have: policy engines, OpenShift's uid ranges, autoscalers and tenants."""

import secrets
import time
from contextlib import contextmanager

import pytest
import yaml

from dev.generate.files import PROJECT
from dev.testbed.kube import ApiError
from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.processes import run
from dev.testbed.serving import deploy, in_use
from dev.testbed.team import AGENT
from dev.testbed.tools import tool
from dev.testbed.wait import wait_for
from dev.testbed.webhooks import mutating_webhook
from dev.testbed.workloads import restarts

ADMISSION = "admissionregistration.k8s.io/v1"


def dry_run(kube, path, body):
    """Why the API server would refuse to create it, or nothing."""
    try:
        kube.request("POST", f"{path}?dryRun=All", json=body)
    except ApiError as error:
        return error.message
    return ""


def test_a_slow_webhook_does_not_make_a_record_look_restored(installed, own_team, own_operator):
    team = own_team
    own_operator("--restore-settle=1h").start()
    team.start(safeTier="mid")
    rule = {"apiGroups": ["tiergate.dev"], "operations": ["CREATE"], "resources": ["tierdecisions"]}
    with mutating_webhook(installed.cluster, team.ns, rule, lambda _: time.sleep(3.5)):
        team.want("mid")
        team.applied("mid")
    team.want("premium")
    team.applied("premium")
    team.want("mid", "new")
    team.applied("mid", name="new")


def test_a_policy_engine_that_labels_workloads_stops_no_rollout_and_one_that_changes_pods_is_named(spare):
    def adding(path):
        rule = {"apiGroups": ["apps"], "operations": ["UPDATE"], "resources": ["deployments"]}
        patch = [{"op": "add", "path": f"{path}/metadata/labels/cost-center", "value": "7"}]
        return mutating_webhook(spare.cluster, team.ns, rule, lambda _: patch)

    team = spare.team(f"own-{secrets.token_hex(3)}")
    with spare.operator(f"--namespace={team.ns}", "--rollout", name=team.ns) as operator:
        deploy(team.start("value", safeTier="value"))
        in_use(team, "value")
        with adding(""):
            team.want("mid")
            in_use(team, "mid")
        assert restarts(team.kube, "app", team.ns) == 1

        with adding("/spec/template"):
            team.want("premium")
            refused = team.until("InUse", "False", "WriteRefused")["message"]
            assert "mutating webhook or policy" in refused and "kubectl rollout restart" in refused
            wait_for(
                lambda: operator.metric("tiergate_rollout_incomplete", reason="WriteRefused"), "a series"
            )
            spare.cluster.kubectl("-n", team.ns, "rollout", "restart", "deployment/app")
            in_use(team, "premium")


@contextmanager
def uid_range(kube, team):
    """Stands in for restricted-v2's MustRunAsRange, on this team's eval pods."""
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    labels = {"tiergate.dev/namespace": team.ns}
    contexts = "[dyn(object.spec)] + dyn(object.spec.containers)"
    check = f"({contexts}).all(c, c.?securityContext.?runAsUser.orValue(1000660000) >= 1000660000)"
    specs = {
        "ValidatingAdmissionPolicy": {
            "matchConstraints": {"resourceRules": [rule], "objectSelector": {"matchLabels": labels}},
            "validations": [{"expression": check, "message": "outside the namespace's range"}],
        },
        "ValidatingAdmissionPolicyBinding": {"policyName": team.ns, "validationActions": ["Deny"]},
    }
    for kind, spec in specs.items():
        kube.apply({"apiVersion": ADMISSION, "kind": kind, "metadata": {"name": team.ns}, "spec": spec})
    pod = {"securityContext": {"runAsUser": 65532}, "containers": [{"name": "a", "image": "a"}]}
    body, path = {"metadata": {"name": "a", "labels": labels}, "spec": pod}, "/api/v1/namespaces/default/pods"
    wait_for(
        lambda: "outside the namespace's range" in dry_run(kube, path, body), "the policy to take effect"
    )
    yield
    for kind in specs:
        kube.delete(kind, team.ns)


def test_an_eval_pod_takes_the_namespaces_uid_and_opts_out_of_scale_down(team, kube):
    team.start()
    with uid_range(kube, team), team.paused("value"):
        team.want("value")
        team.asked("value")
        pod = kube.get("Pod", team.eval_pods()[0], RUNS_NAMESPACE)
    team.applied("value")
    assert pod["spec"]["securityContext"]["runAsNonRoot"]
    opt_outs = {
        "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
        "karpenter.sh/do-not-disrupt": "true",
    }
    assert opt_outs.items() <= pod["metadata"]["annotations"].items()


def test_names_are_reserved_by_one_object_that_follows_the_records(own_team, own_operator):
    def reserved():
        return [each["spec"]["agents"] for each in team.kube.list("NameReservation", team.ns)]

    def refusal(name):
        return dry_run(member, f"/api/v1/namespaces/{team.ns}/configmaps", {"metadata": {"name": name}})

    team, member = own_team, own_team.kube.as_user("member", ["tiergate-members"])
    group = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Group", "name": "tiergate-members"}
    role = {"apiGroup": group["apiGroup"], "kind": "ClusterRole", "name": "cluster-admin"}
    binding = team.manifest("RoleBinding", "members", roleRef=role, subjects=[group])
    team.kube.apply(binding | {"apiVersion": "rbac.authorization.k8s.io/v1"})
    own_operator().start()
    team.start().want("premium", "a-1-b")
    wait_for(lambda: reserved() == [["a-1-b", AGENT]], "both agents to be listed")
    for name in ("agent-model", "a-1-b-12-0f3ab-report", "agent-3-0f3ab-input-000"):
        wait_for(lambda name=name: "this name is reserved" in refusal(name), f"{name} to be reserved")
    assert [refusal(name) for name in ("other-model", "agent-report", "a-model", "agent")] == [""] * 4
    with pytest.raises(ApiError, match="only the tiergate operator may write this"):
        member.delete("NameReservation", "tiergate", team.ns)

    for name in ("a-1-b", AGENT):
        team.kube.delete("AgentTier", name, team.ns)
    for record in team.kube.list("TierDecision", team.ns):  # As the operator does after keepDeleted.
        team.kube.delete("TierDecision", record["metadata"]["name"], team.ns)
    wait_for(lambda: reserved() == [], "the list to go with the last record")


def test_fluxs_tenant_account_applies_the_example_and_nothing_of_the_platforms(spare):
    kube = spare.cluster.kube
    objects = list(yaml.safe_load_all((PROJECT / "gitops/flux/agents.yaml").read_text()))
    for obj in objects:
        if "fluxcd.io" not in obj["apiVersion"]:
            kube.apply(obj)
    [sync] = [obj for obj in objects if obj["kind"] == "Kustomization"]
    ns = sync["metadata"]["namespace"]
    tenant = kube.as_user(f"system:serviceaccount:{ns}:{sync['spec']['serviceAccountName']}")

    def may(verb, resource, namespace="", group="tiergate.dev"):
        asked = {"verb": verb, "resource": resource, "namespace": namespace, "group": group}
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        return tenant.request("POST", path, json={"spec": {"resourceAttributes": asked}}).json()["status"][
            "allowed"
        ]

    wait_for(lambda: may("patch", "agenttiers", ns), "the binding to take effect")
    for obj in yaml.safe_load_all(run([tool("kustomize"), "build", PROJECT / sync["spec"]["path"]]).stdout):
        tenant.apply(obj)
    assert may("create", "tiertrials", ns)
    for verb in ("create", "patch", "delete"):
        assert not may(verb, "tiercatalogs") and not may(verb, "failovers")
        assert not may(verb, "tierdecisions", ns) and not may(verb, "agenttiers", "default")
        assert not may(verb, "validatingadmissionpolicybindings", group="admissionregistration.k8s.io")
    assert not may("get", "secrets", RUNS_NAMESPACE, group="")
