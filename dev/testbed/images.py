"""The tiergate image, built with Docker or, where there is no engine and no registry, with buildah."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from dev.testbed.processes import run
from dev.testbed.tools import cache_dir, cached, locked

PROJECT = Path(__file__).parents[2]
REPOSITORY = "localhost/tiergate"
PAUSE_IMAGE = "localhost/pause:local"

# Wheels such as those of RE2 and NumPy expect libstdc++, which the default base image has.
_PACKAGES = "python3,python3-venv,ca-certificates,libstdc++6"
_BASE_RECIPE = ("--variant=essential", f"--include={_PACKAGES}", "bookworm")


class Image(NamedTuple):
    repository: str
    tag: str

    def __str__(self):
        return f"{self.repository}:{self.tag}"


@cache
def uses_docker() -> bool:
    """Whether a Docker engine answers. TIERGATE_E2E_CLUSTER (`kind` or `node`) decides without asking."""
    if choice := os.environ.get("TIERGATE_E2E_CLUSTER"):
        if choice not in ("kind", "node"):
            raise ValueError(f"TIERGATE_E2E_CLUSTER is {choice!r}. Use kind or node.")
        return choice == "kind"
    try:
        return bool(run(["docker", "version", "--format={{.Server.Version}}"], timeout=20).stdout.strip())
    except (OSError, subprocess.SubprocessError):
        return False


def build_image(source: Path = PROJECT, base: Image | None = None) -> Image:
    """Build the Dockerfile. The tag comes from the image's id, so a node never runs a stale one."""
    with locked("images"):
        return _build_with_docker(source, base) if uses_docker() else _build_with_buildah(source, base)


def export_image(image, archive: Path) -> None:
    """Write an image that buildah holds as an archive that containerd can import."""
    archive.unlink(missing_ok=True)
    _buildah("push", "--quiet", image, f"docker-archive:{archive}:{image}")


def pause_archive() -> Path:
    """The pod sandbox image, which a node would otherwise pull."""

    def build(folder):
        container = _buildah("from", "scratch")
        _buildah("copy", container, shutil.which("busybox"), "/busybox")
        _buildah("config", "--entrypoint", '["/busybox", "sleep", "inf"]', container)
        _buildah("commit", "--quiet", "--rm", container, f"docker-archive:{folder}/image.tar:{PAUSE_IMAGE}")

    return cached("pause", PAUSE_IMAGE, build) / "image.tar"


def _build_with_docker(source, base):
    options = [f"--build-arg=BASE_IMAGE={base}"] if base else []
    image_id = run(["docker", "build", "--quiet", *options, source], timeout=1800).stdout.strip()
    image = Image(REPOSITORY, image_id.removeprefix("sha256:")[:12])
    run(["docker", "tag", image_id, image])
    return image


def _build_with_buildah(source, base):
    image_id = _buildah(
        "build",
        "--quiet",
        "--layers",
        "--pull-never",
        "--isolation=chroot",
        "--volume=/etc/ssl/certs:/etc/ssl/certs:ro",  # pip trusts what this machine trusts
        f"--build-arg=BASE_IMAGE={base or _base_image()}",
        source,
    ).split()[-1]
    image = Image(REPOSITORY, image_id[:12])
    _buildah("tag", image_id, image)
    return image


def _base_image():
    def bootstrap(folder):
        print(f"Making a Debian base image in {folder}", file=sys.stderr)
        run(["mmdebstrap", *_BASE_RECIPE, folder / "root.tar"], timeout=1800)

    folder = cached("debian", _BASE_RECIPE, bootstrap)
    name = f"localhost/{folder.name}:latest"
    if name not in _buildah("images", "--format={{.Name}}:{{.Tag}}").split():
        container = _buildah("from", "scratch")
        _buildah("add", container, folder / "root.tar", "/")
        _buildah("config", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", container)
        _buildah("commit", "--quiet", "--rm", container, name)
    return name


def _buildah(*args) -> str:
    store = cache_dir() / "images"
    storage = ["--root", store / "root", "--runroot", store / "run", "--storage-driver=overlay"]
    return run(["buildah", *storage, *args], timeout=1800).stdout.strip()
