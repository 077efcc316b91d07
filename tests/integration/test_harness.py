"""The other tests are only as good as the control plane and the node under them."""

import base64
import threading
import uuid
from pathlib import Path

import pytest

from dev.testbed.control_plane import ControlPlane
from dev.testbed.kube import ApiError, Kube
from dev.testbed.process_node import ProcessNode
from dev.testbed.wait import wait_for

WIDGETS = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
"""


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("plane"), manifests=WIDGETS) as plane:
        yield plane


@pytest.fixture(scope="module")
def node(plane):
    with ProcessNode(plane) as node:
        yield node


def core(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def start_job(kube, script, volumes=(), **container):
    name = f"job-{uuid.uuid4().hex[:8]}"
    container = {"name": "main", "image": "unused", "command": ["sh", "-c", script], **container}
    pod = {"restartPolicy": "Never", "containers": [container], "volumes": list(volumes)}
    spec = {"backoffLimit": 0, "template": {"spec": pod}}
    kube.create({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec})
    return name


def container_state(kube, job, state):
    def find():
        pod = kube.list("Pod", "default", {"job-name": job})[0]
        return pod["metadata"]["name"], pod["status"]["containerStatuses"][0]["state"][state]

    return wait_for(find, f"the container of {job} to be {state}")


def test_a_job_reads_its_volume_and_reports_through_the_api_server(plane, node):
    kube = plane.kube
    kube.apply(core("ConfigMap", "input", binaryData={"lines": base64.b64encode(b"one\ntwo\n").decode()}))
    job = start_job(
        kube,
        "cat /input/lines; printf done >/dev/termination-log; exit 3",
        volumes=[{"name": "input", "projected": {"sources": [{"configMap": {"name": "input"}}]}}],
        volumeMounts=[{"name": "input", "mountPath": "/input"}],
    )
    pod, ended = container_state(kube, job, "terminated")
    assert (ended["exitCode"], ended["message"]) == (3, "done")
    assert plane.kubectl("logs", pod).stdout == "one\ntwo\n"
    assert kube.logs(pod, "default", tailLines=1, limitBytes=2) == "tw"
    assert wait_for(lambda: kube.get("Job", job)["status"]["failed"], "the Job to fail") == 1


def test_a_missing_secret_holds_the_container_until_it_exists(plane, node):
    env = [{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "late", "key": "key"}}}]
    job = start_job(plane.kube, "echo $KEY", env=env)
    _, waiting = container_state(plane.kube, job, "waiting")
    assert waiting == {"reason": "CreateContainerConfigError", "message": 'secret "late" not found'}
    plane.kube.create(core("Secret", "late", stringData={"key": "sesame"}))
    pod, _ = container_state(plane.kube, job, "terminated")
    assert plane.kube.logs(pod, "default") == "sesame\n"


def test_deleting_a_job_ends_its_process_and_its_pod(plane, node):
    with node.intercept(lambda pod, argv: ["sh", "-c", "echo $$; exec sleep 600"]):
        job = start_job(plane.kube, "exit 1")
        pod, _ = container_state(plane.kube, job, "running")
    process = Path("/proc", wait_for(lambda: plane.kube.logs(pod, "default").strip(), "the process id"))
    assert process.exists()
    plane.kube.delete("Job", job)
    wait_for(lambda: plane.kube.get("Pod", pod) is None, "the pod to go")
    assert not process.exists()


def test_the_garbage_collector_knows_the_crds_in_the_manifests(plane):
    widget = plane.kube.create({**core("Widget", "owner"), "apiVersion": "example.com/v1"})
    owned = core("ConfigMap", "owned")
    owned["metadata"]["ownerReferences"] = [
        {"apiVersion": "example.com/v1", "kind": "Widget", "name": "owner", "uid": widget["metadata"]["uid"]}
    ]
    plane.kube.create(owned)
    plane.kube.delete("Widget", "owner")
    wait_for(lambda: plane.kube.get("ConfigMap", "owned") is None, "the ConfigMap to be collected")


def test_rbac_refuses_and_the_audit_log_shows_only_the_watched_users(plane):
    with pytest.raises(ApiError, match='User "team" cannot list') as refused:
        plane.kube.as_user("team").list("Secret")
    assert refused.value.status == 403
    with pytest.raises(ApiError):
        Kube(plane.service_account_kubeconfig("default", "default")).list("Secret")
    Kube(plane.operator_kubeconfig).list("Secret")

    def users():
        return {event["user"]["username"] for event in plane.audit_events()}

    wait_for(lambda: "operator" in users(), "the audit log")
    assert users() == {"operator", "system:serviceaccount:default:default"}


def test_a_watch_and_the_node_outlast_an_api_server_restart(plane, node):
    kube = plane.kube
    kube.create({**core("Widget", "before"), "apiVersion": "example.com/v1"})
    stop = threading.Event()
    give_up = threading.Timer(120, stop.set)
    give_up.daemon = True
    give_up.start()
    changes = ((change, obj["metadata"]["name"]) for change, obj in kube.watch("Widget", stop=stop))
    assert next(changes) == ("ADDED", "before")
    plane.restart_api_server()
    kube.delete("Widget", "before")
    assert next(changes) == ("DELETED", "before")
    assert container_state(kube, start_job(kube, "true"), "terminated")[1]["exitCode"] == 0
