"""Deployments and StatefulSets on a control plane without a kubelet. Their controllers are the real ones."""

import threading
from contextlib import contextmanager, suppress

from dev.testbed.kube import ApiError
from dev.testbed.team import AGENT
from dev.testbed.wait import wait_for

REVISION = "tiergate.dev/model-revision"


def manifest(kind, name, ns, *, agent=AGENT, mounts=None, **spec):
    """It loads the agent's model with envFrom, or else mounts the ConfigMap `mounts`."""
    container, pod = {"name": "main", "image": "localhost/none"}, {}
    if mounts:
        container["volumeMounts"] = [{"name": "models", "mountPath": "/models"}]
        pod["volumes"] = [{"name": "models", "configMap": {"name": mounts}}]
    else:
        container["envFrom"] = [{"configMapRef": {"name": f"{AGENT}-model"}}]
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container], **pod}}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": ns, "labels": {"tiergate.dev/agent": agent} if agent else {}},
        "spec": {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template, **spec},
    }


def make_pods_ready(kube, ns):
    """What a kubelet would report."""
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    for pod in kube.list("Pod", ns, "app"):
        if pod["status"]["phase"] == "Pending":
            with suppress(ApiError):  # It may be gone by now.
                kube.patch("Pod", pod["metadata"]["name"], ns, {"status": status}, "status")


@contextmanager
def pods_become_ready(kube, ns):
    """For as long as the block runs."""

    def report():
        while not done.wait(0.2):
            make_pods_ready(kube, ns)

    done, thread = threading.Event(), threading.Thread(target=report)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def roll_out(kube, kind, name, ns):
    def complete():
        make_pods_ready(kube, ns)
        workload = kube.get(kind, name, ns)
        status = workload["status"]
        assert status["observedGeneration"] == workload["metadata"]["generation"]
        counts = {status[field] for field in ("replicas", "updatedReplicas", "availableReplicas")}
        return counts == {workload["spec"]["replicas"]}

    wait_for(complete, f"the {kind} {name} to roll out")


def restarts(kube, name, ns):
    """Of a Deployment: each template has a ReplicaSet."""
    return len(kube.list("ReplicaSet", ns, {"app": name})) - 1
