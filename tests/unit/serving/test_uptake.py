import pytest

from dev.testbed.workloads import manifest
from tiergate.serving.uptake import Namespace, uptake
from tiergate.serving.workloads import loaded_at_start

BEFORE, PUBLISHED, AFTER = (f"2030-01-01T00:0{minute}:00Z" for minute in "012")
CONFIG_MAP = {"metadata": {"creationTimestamp": BEFORE, "managedFields": [{"time": PUBLISHED}]}}
ENV_FROM = {"envFrom": [{"configMapRef": {"name": "agent-model"}}]}
ONE_KEY = {"valueFrom": {"configMapKeyRef": {"name": "agent-model", "key": "MODEL_BASE_URL"}}}
MOUNT = {"name": "model", "mountPath": "/model"}


@pytest.mark.parametrize(
    ("place", "container", "at_start"),
    [
        ("containers", ENV_FROM, True),
        ("containers", {"env": [ONE_KEY, {"value": "x"}]}, True),
        ("containers", {"volumeMounts": [MOUNT | {"subPath": "MODEL"}]}, True),
        ("containers", {"volumeMounts": [MOUNT]}, False),
        ("initContainers", {"volumeMounts": [MOUNT]}, True),
        ("initContainers", {"volumeMounts": [MOUNT], "restartPolicy": "Always"}, False),
        ("containers", {"envFrom": [{"secretRef": {"name": "agent-model"}}]}, False),
    ],
)
def test_what_a_pod_reads_only_once(place, container, at_start):
    volume = {"name": "model", "projected": {"sources": [{"configMap": {"name": "agent-model"}}]}}
    spec = {"containers": [], "volumes": [volume], place: [container]}
    assert loaded_at_start(spec) == ({"agent-model"} if at_start else set())


def pod(kind=None, owner="app", created=BEFORE, phase="Running", **metadata):
    owners = [{"kind": kind, "name": owner, "controller": True}] if kind else []
    metadata |= {"name": "p", "creationTimestamp": created, "ownerReferences": owners}
    return {"metadata": metadata, "spec": {"containers": [ENV_FROM]}, "status": {"phase": phase}}


def seen(*pods, **annotations):
    deployment = manifest("Deployment", "app", "team", agent=None)
    deployment["metadata"] |= {"generation": 1, "annotations": annotations}
    found = uptake("agent", CONFIG_MAP, None, Namespace("team", [("Deployment", deployment)], pods))
    return [(each.kind, each.state, each.command) for each in found]


@pytest.mark.parametrize(
    ("kind", "command"),
    [
        ("DaemonSet", "kubectl rollout restart daemonset/app -n team"),
        ("Job", "kubectl delete pod p -n team"),
        ("ReplicaSet", "kubectl delete pod p -n team"),  # As of an Argo Rollout.
        (None, "kubectl delete pod p -n team"),
    ],
)
def test_an_old_pod_of_any_kind_is_named(kind, command):
    assert seen(pod(kind)) == [(kind or "Pod", "NotRestarted", command)]


def test_a_pod_that_is_young_stopping_or_finished_needs_no_restart():
    assert seen(pod("ReplicaSet", "app-5d8", AFTER)) == [("Deployment", "RolledOut", None)]
    assert seen(pod("ReplicaSet", "app-5d8", deletionTimestamp=AFTER)) == [("Deployment", "RollingOut", None)]
    assert seen(pod("Job", phase="Succeeded")) == []


@pytest.mark.parametrize(("listed", "state"), [("a, agent-model", "RollingOut"), ("a", "NotRestarted")])
def test_reloader_is_waited_for(listed, state):
    [found] = seen(pod("ReplicaSet", "app-5d8"), **{"configmap.reloader.stakater.com/reload": listed})
    assert found == ("Deployment", state, "kubectl rollout restart deployment/app -n team")
