"""A throwaway kind cluster, with a name and a kubeconfig of its own."""

import ipaddress
import json
import os
import secrets

from dev.testbed.cluster import Cluster
from dev.testbed.images import PROJECT
from dev.testbed.processes import run
from dev.testbed.scripted_models import ScriptedModels
from dev.testbed.tools import tool
from dev.testbed.wait import wait_for


class KindCluster(Cluster):
    def __init__(self, directory, manifests: str = ""):
        super().__init__(directory, manifests)
        self._name = f"tiergate-e2e-{secrets.token_hex(3)}"

    def load_image(self, image):
        self._kind("load", "docker-image", image)

    def scripted_models(self) -> ScriptedModels:
        """A server, to be entered with `with`, on this machine's address in kind's Docker network.

        That needs an engine on this machine, not one in a virtual machine such as Docker Desktop's.
        """
        network = json.loads(run(["docker", "network", "inspect", "kind"]).stdout)[0]
        subnet = next(entry for entry in network["IPAM"]["Config"] if ":" not in entry["Subnet"])
        return ScriptedModels(host=subnet.get("Gateway") or str(ipaddress.ip_network(subnet["Subnet"])[1]))

    def _start(self):
        self._cleanup.callback(self._kind, "delete", "cluster")
        self._kind("create", "cluster", "--config", PROJECT / "kind-config.yaml", "--wait=5m")
        self._connect()
        self._apply_manifests()
        wait_for(lambda: self.kube.get("ServiceAccount", "default"), "the controller manager to start")

    def _kind(self, *args):
        # The user's HOME stays, since Docker finds its engine there.
        env = {**os.environ, "KUBECONFIG": str(self.kubeconfig), "KIND_EXPERIMENTAL_PROVIDER": "docker"}
        run([tool("kind"), *args, f"--name={self._name}"], env=env, timeout=1200)
