"""A one-node cluster with a real kubelet and containerd, in private namespaces. Needs root, not Docker.

It has no uplink, no image registry and no cluster DNS.
"""

import json
import os
import shutil

from dev.testbed.control_plane import ControlPlane
from dev.testbed.images import PAUSE_IMAGE, export_image, pause_archive
from dev.testbed.namespaces import Namespaces, Tunnel
from dev.testbed.processes import free_port, run
from dev.testbed.scripted_models import ScriptedModels
from dev.testbed.tools import tool

NODE_NAME = "tiergate-node"
NODE_ADDRESS = "10.99.0.1"

_POD_NETWORK = "10.244.0.0/24"
_CNI_PLUGINS = "/usr/lib/cni"
_DEBIAN_PACKAGES = {
    "buildah": "buildah",
    "busybox": "busybox-static",
    "containerd": "containerd",
    f"{_CNI_PLUGINS}/bridge": "containernetworking-plugins",
    "ip": "iproute2",
    "iptables": "iptables",
    "mmdebstrap": "mmdebstrap",
    "runc": "runc",
}
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "address": NODE_ADDRESS,
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "cgroupDriver": "cgroupfs",
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failSwapOn": False,
    "resolvConf": "",
    "volumePluginDir": "/run/volume-plugins",
    # The disk is the host's, and a collected image could not be pulled again.
    "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
    "imageGCHighThresholdPercent": 100,
}


class NodeCluster(ControlPlane):
    _bind_address = "0.0.0.0"  # of the private network
    _advertise_address = NODE_ADDRESS
    _endpoint_reconciler = "lease"
    _controllers = "*"

    def load_image(self, image):
        archive = self.directory / "image.tar"
        export_image(image, archive)
        self._ctr("images", "import", archive)
        archive.unlink()

    def scripted_models(self) -> ScriptedModels:
        """A server, to be entered with `with`, whose `.url` works in pods and only there."""
        listener = self._namespaces.socket()
        listener.bind((NODE_ADDRESS, 0))
        listener.listen(1024)
        return ScriptedModels(listener=listener)

    def forward(self, host, port) -> str:
        """A URL that leads from this process to a pod, a Service or the node."""
        local = free_port()
        self._cleanup.callback(Tunnel(self._namespaces, local, (host, port)).close)
        return f"http://127.0.0.1:{local}"

    def on_node(self, argv, cwd):
        """The command that runs a program in the node's network."""
        return self._namespaces.command(argv, cwd=cwd)

    def _start(self):
        _check_machine()
        self._cleanup.callback(shutil.rmtree, self.directory / "containerd", ignore_errors=True)
        self._cleanup.callback(self._daemons.stop_all)
        self._namespaces = Namespaces(self._daemons, NODE_NAME, NODE_ADDRESS)
        self._cleanup.callback(Tunnel(self._namespaces, self._port).close)
        self._write_node_config()
        self._daemons.start("containerd", self._inside(["containerd", "--config=containerd.toml"]))
        super()._start()
        self._ctr("images", "import", pause_archive())
        self._start_node()

    def _start_node(self):
        admin = f"--kubeconfig={self.kubeconfig}"
        self._launch("kube-scheduler", admin, "--leader-elect=false", "--secure-port=0")
        self._launch(
            "kube-proxy",
            admin,
            f"--cluster-cidr={_POD_NETWORK}",
            # Zero leaves the machine's connection tracking settings alone.
            "--conntrack-max-per-core=0",
            "--conntrack-tcp-timeout-established=0",
            "--conntrack-tcp-timeout-close-wait=0",
        )
        self._launch("kubelet", admin, "--config=kubelet.json", f"--node-ip={NODE_ADDRESS}")
        self._cleanup.callback(self._remove_containers)
        self._daemons.wait_for(self._node_is_schedulable, "the node to be Ready")

    def _node_is_schedulable(self):
        node = self.kube.list("Node")[0]
        conditions = {condition["type"]: condition["status"] for condition in node["status"]["conditions"]}
        return conditions["Ready"] == "True" and not node["spec"].get("taints")

    def _remove_containers(self):
        """Their processes would end with the namespaces, but their cgroups would stay on the host."""
        self._daemons.stop("kubelet")
        if tasks := self._ctr("tasks", "list", "--quiet", check=False).stdout.split():
            self._ctr("tasks", "delete", "--force", *tasks, check=False)

    def _launch(self, program, *args):
        self._daemons.start(program, self._inside([tool(program), *args]))

    def _ctr(self, *args, check=True):
        return run(self._inside(["ctr", "--namespace=k8s.io", *args]), env=self.env, check=check)

    def _inside(self, argv):
        return self._namespaces.command(argv, cwd=self.directory)

    def _write_node_config(self):
        addresses = {"type": "host-local", "subnet": _POD_NETWORK}
        bridge = {"type": "bridge", "isDefaultGateway": True, "hairpinMode": True, "ipam": addresses}
        network = {"cniVersion": "0.4.0", "name": "pods", "plugins": [bridge]}
        (self.directory / "cni").mkdir(exist_ok=True)
        (self.directory / "cni" / "pods.conflist").write_text(json.dumps(network))
        (self.directory / "kubelet.json").write_text(json.dumps(_KUBELET))
        (self.directory / "containerd.toml").write_text(f"""
            version = 2
            root = "{self.directory}/containerd"
            disabled_plugins = ["io.containerd.internal.v1.opt"]
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{PAUSE_IMAGE}"
            disable_apparmor = true
            restrict_oom_score_adj = true
            cni = {{bin_dir = "{_CNI_PLUGINS}", conf_dir = "{self.directory}/cni"}}
        """)


def _check_machine():
    missing = [package for program, package in _DEBIAN_PACKAGES.items() if not shutil.which(program)]
    if os.geteuid() != 0:
        raise RuntimeError("A real kubelet needs a running Docker engine, or root. This user has neither.")
    if missing:
        raise RuntimeError(
            f"With no Docker engine, a real kubelet needs: apt-get install {' '.join(missing)}"
        )
