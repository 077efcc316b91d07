"""Pinned programs from conda-forge, installed into a cache folder on first use.

`python -m dev.testbed.tools NAME` prints a program's path.
"""

import asyncio
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

# `make compat` sets others.
KUBERNETES_VERSION = os.environ.get("TIERGATE_KUBERNETES", "1.34.3")
HELM_VERSION = os.environ.get("TIERGATE_HELM", "4.2.0")

_KUBERNETES = (
    "etcd ==3.4.16",  # the newest that conda-forge has
    f"kubernetes-server =={KUBERNETES_VERSION}",
    f"kubernetes-client =={KUBERNETES_VERSION}",
)
_PACKAGES = {
    "actionlint": ("actionlint ==1.7.12",),
    "etcd": _KUBERNETES,
    "kube-apiserver": _KUBERNETES,
    "kube-controller-manager": _KUBERNETES,
    "kube-proxy": _KUBERNETES,
    "kube-scheduler": _KUBERNETES,
    "kubectl": _KUBERNETES,
    "kubelet": _KUBERNETES,
    "helm": (f"kubernetes-helm =={HELM_VERSION}",),
    "jq": ("jq ==1.8.1",),
    "kind": ("kubernetes-kind ==0.30.0",),  # its default node is Kubernetes 1.34
    "kustomize": ("kustomize ==5.8.1",),
    "ollama": ("ollama ==0.24.0 cpu*",),
    "prometheus": ("prometheus ==2.34.0",),  # the newest that conda-forge has; it lacks promtool
}


def cache_dir() -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("TIERGATE_CACHE") or user_cache / "tiergate").resolve()


def cached(name: str, recipe, build) -> Path:
    """The folder that `build(folder)` fills, once for each recipe, however many processes ask."""
    folder = cache_dir() / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"
    complete = folder / ".complete"
    with locked(folder.name):
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            complete.touch()
    return folder


@contextmanager
def locked(name: str):
    locks = cache_dir() / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    with (locks / name).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def tool(name: str) -> Path:
    return conda_prefix(_PACKAGES[name]) / "bin" / name


def conda_prefix(specs: tuple[str, ...]) -> Path:
    def install(prefix):
        print(f"Installing {', '.join(specs)} into {prefix}", file=sys.stderr)
        # Its own process keeps rattler's event loop and native threads out of the caller.
        with locked("conda"):
            subprocess.run([sys.executable, "-P", __file__, "--install", prefix, *specs], check=True)

    return cached("programs", specs, install)


async def _install(prefix, *specs):
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache_dir() / "conda" / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache_dir() / "conda" / "packages", show_progress=False)


if __name__ == "__main__":
    if sys.argv[1] == "--install":
        asyncio.run(_install(*sys.argv[2:]))
        os._exit(0)  # rattler's threads can crash the interpreter while it shuts down
    print(tool(sys.argv[1]))
