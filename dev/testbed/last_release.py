"""Each earlier release's source and image, from the repository's history."""

import shutil
import sys
from pathlib import Path

from dev.testbed.images import PROJECT, Image, build_image
from dev.testbed.processes import run
from dev.testbed.tools import cached

COMMITS = {"0.1.0": "6e421a6", "0.2.0": "d2ecd91"}
NOT_IN_HISTORY = "it needs the commits of the releases: git fetch --unshallow"

# Over the current image, so that the two share their dependencies and this adds one small layer.
_DOCKERFILE = """
ARG BASE_IMAGE
FROM ${BASE_IMAGE}
USER 0
COPY *.whl /opt/released/
RUN pip install --no-deps --no-index --force-reinstall /opt/released/*.whl
USER 65532:65532
"""


def is_in_history() -> bool:
    argv = ["git", "rev-parse", *(f"{commit}^{{commit}}" for commit in COMMITS.values())]
    return bool(shutil.which("git")) and not run(argv, cwd=PROJECT, check=False).returncode


def released_source(version: str) -> Path:
    def unpack(folder):
        run(["git", "archive", f"--output={folder}/source.tar", COMMITS[version]], cwd=PROJECT)
        run(["tar", "--extract", "--file=source.tar"], cwd=folder)

    return cached("release", COMMITS[version], unpack)


def released_chart(version: str) -> Path:
    return released_source(version) / "charts" / "tiergate"


def released_image(version: str, current: Image) -> Image:
    def prepare(folder):
        uv, pins = Path(sys.executable).with_name("uv"), source / "constraints.txt"
        run([uv, "build", "--wheel", "--build-constraint", pins, "--out-dir", folder, source])
        (folder / "Dockerfile").write_text(_DOCKERFILE)

    source = released_source(version)
    return build_image(cached("release-image", (COMMITS[version], _DOCKERFILE), prepare), base=current)
