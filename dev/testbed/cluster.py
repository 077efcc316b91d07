"""What every test cluster offers, whoever runs its servers."""

import os
from contextlib import ExitStack
from pathlib import Path

import yaml

from dev.testbed.kube import Kube
from dev.testbed.processes import run
from dev.testbed.tools import tool
from dev.testbed.wait import wait_for


def private_env(home: Path) -> dict[str, str]:
    """An environment in which kubectl and helm cannot find the user's settings, caches or clusters."""
    kept = ("PATH", "PYTHONPATH", "LANG", "TMPDIR")
    inherited = {name: os.environ[name] for name in kept if name in os.environ}
    return {**inherited, "HOME": str(home), "KUBECONFIG": str(home / "kubeconfig")}


class Cluster:
    kube: Kube

    def __init__(self, directory, manifests: str = ""):
        self.directory = Path(directory).resolve()
        self.kubeconfig = self.directory / "kubeconfig"
        self.env = private_env(self.directory)
        self._manifests = manifests
        self._cleanup = ExitStack()

    def __enter__(self):
        self.directory.mkdir(parents=True, exist_ok=True)
        try:
            self._start()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def kubectl(self, *args, input=None, check=True):
        return run([tool("kubectl"), *args], input=input, check=check, env=self.env)

    def helm(self, *args, input=None, check=True):
        return run([tool("helm"), *args], input=input, check=check, env=self.env)

    def service_account_kubeconfig(self, ns, name) -> Path:
        """A kubeconfig with a day's token for a service account that exists."""
        path = f"/api/v1/namespaces/{ns}/serviceaccounts/{name}/token"
        granted = self.kube.request("POST", path, json={"spec": {"expirationSeconds": 86400}}).json()
        cluster = yaml.safe_load(self.kubeconfig.read_text())["clusters"][0]["cluster"]
        kubeconfig = self.directory / f"{ns}.{name}.kubeconfig"
        return write_kubeconfig(kubeconfig, cluster, granted["status"]["token"], ns)

    def _start(self):
        raise NotImplementedError

    def _connect(self):
        self.kube = Kube(self.kubeconfig)
        self._cleanup.callback(self.kube.close)

    def _apply_manifests(self):
        for obj in filter(None, yaml.safe_load_all(self._manifests)):
            self.kube.apply(obj)
        wait_for(self._crds_are_served, "the CRDs to be Established")

    def _crds_are_served(self):
        for crd in self.kube.list("CustomResourceDefinition"):
            conditions = {c["type"]: c["status"] for c in crd["status"]["conditions"] or []}
            assert conditions.get("Established") == "True", crd["metadata"]["name"]
            self.kube.list(crd["spec"]["names"]["kind"])
        return True


def write_kubeconfig(path: Path, cluster: dict, token: str, namespace: str = "default") -> Path:
    context = {"cluster": "test", "user": "test", "namespace": namespace}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": context}],
        "current-context": "test",
    }
    path.touch(mode=0o600)
    path.write_text(yaml.safe_dump(config))
    return path
