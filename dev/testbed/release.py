"""The chart, installed by Helm on a cluster with a kubelet, under restricted Pod Security."""

import json

from dev.testbed.chart import CHART, CLUSTER_NAME, RELEASE, RESTORE_GROUP, merged, runs_namespace
from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.wait import wait_for


class Release:
    def __init__(self, cluster, image, chart=CHART):
        self.cluster, self.kube, self.ns = cluster, cluster.kube, RUNS_NAMESPACE
        self.changes = None  # The values of the last upgrade; None while it is not installed.
        self._chart = chart
        self._values = {
            "image": {"repository": image.repository, "tag": image.tag},
            # The second is kind's administrator.
            "admissionPolicy": {"restoreGroups": [RESTORE_GROUP, "kubeadm:cluster-admins"]},
        }
        self.kube.apply(runs_namespace())

    def upgrade(self, values=None):
        """Installs or upgrades with these values alone, and returns when a pod that has them leads."""
        self.changes = None
        text = json.dumps(merged(self._values, values or {}))
        self._helm("upgrade", "--install", RELEASE, self._chart, "--values=-", input=text)
        wait_for(self._is_rolled_out, "the operator's pods to be replaced and ready", 300)
        self.leader()
        self.changes = values or {}

    def move_to(self, image):
        """Upgrades to this checkout's chart, by the command in docs/install.md."""
        self._chart, self._values["image"] = CHART, {"repository": image.repository, "tag": image.tag}
        options = ["--reset-then-reuse-values", "--wait", f"--set-string=image.tag={image.tag}"]
        self._helm("upgrade", RELEASE, CHART, *options)
        wait_for(self._is_rolled_out, "the operator's pods to be replaced and ready", 300)
        self.leader()

    def uninstall(self):
        self.changes = None
        self._helm("uninstall", RELEASE, "--wait", "--timeout=3m")
        wait_for(lambda: not self.pods(), "the operator's pods to go", 120)

    def pods(self):
        labels = {"app.kubernetes.io/name": "tiergate", "app.kubernetes.io/instance": RELEASE}
        return self.kube.list("Pod", self.ns, labels)

    def leader(self):
        """The name of the live pod that holds the Lease."""

        def holder():
            lease = self.kube.get("Lease", CLUSTER_NAME, self.ns)
            assert lease, "there is no Lease"
            name = lease["spec"]["holderIdentity"].partition("_")[0]
            live = [p["metadata"]["name"] for p in self.pods() if "deletionTimestamp" not in p["metadata"]]
            return name in live and name

        return wait_for(holder, "a pod to take the Lease", 120)

    def _is_rolled_out(self):
        deployment = self.kube.get("Deployment", RELEASE, self.ns)
        status, wanted = deployment["status"], deployment["spec"]["replicas"]
        assert status["observedGeneration"] == deployment["metadata"]["generation"]
        counts = [status.get("updatedReplicas"), status.get("readyReplicas"), len(self.pods())]
        assert counts == [wanted] * 3, [pod["status"].get("containerStatuses") for pod in self.pods()]
        return True

    def _helm(self, *args, input=None):
        return self.cluster.helm(*args, f"--namespace={self.ns}", input=input)
