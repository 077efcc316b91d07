"""`make compat`: the tests under the oldest and the newest versions that tiergate supports.

PARTS names the parts to run. ARGS goes to pytest, in place of a part's own tests if it names some.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from dev.testbed.images import PROJECT
from dev.testbed.processes import run
from dev.testbed.tools import conda_prefix


class Part(NamedTuple):
    tests: str
    env: dict[str, str]
    python: str | None = None


PARTS = {
    "kubernetes-1.30": Part("tests/integration", {"TIERGATE_KUBERNETES": "1.30.3"}),
    "kubernetes-1.34": Part("tests/integration", {"TIERGATE_KUBERNETES": "1.34.3"}),
    "helm-3": Part("tests/compat", {"TIERGATE_HELM": "3.19.0"}),
    "helm-4": Part("tests/compat", {"TIERGATE_HELM": "4.2.0"}),
    "python-3.11": Part("tests/unit", {}, "3.11.17"),
    "python-3.13": Part("tests/unit", {}, "3.13.16"),
}


def _interpreter(version: str) -> Path:
    """That of a virtual environment with this checkout and its test dependencies."""
    uv, venv = Path(sys.executable).with_name("uv"), PROJECT / ".cache" / f"python-{version}"
    base = conda_prefix((f"python =={version}",)) / "bin" / "python"
    pins = ["--constraint=constraints.txt", "--build-constraint=constraints.txt"]
    run([uv, "venv", "--allow-existing", "--python", base, venv])
    run([uv, "pip", "install", "--python", venv, *pins, "--editable", ".[test]", "uv"], cwd=PROJECT)
    return venv / "bin" / "python"


def _passes(part: Part, args: list[str]) -> bool:
    python = _interpreter(part.python) if part.python else sys.executable
    tests = [] if any(arg.startswith("tests/") for arg in args) else [part.tests]
    argv = [python, "-m", "pytest", *tests, *args]
    return not subprocess.call(argv, cwd=PROJECT, env=os.environ | part.env)


def main(names: list[str], args: list[str]):
    if unknown := set(names) - set(PARTS):
        sys.exit(f"No part is named {', '.join(sorted(unknown))}. Choose from: {', '.join(PARTS)}.")
    results = {}
    for name in names or PARTS:
        print(f"\n{name}", flush=True)
        results[name] = _passes(PARTS[name], args)
    print("", *(f"{name}: {'passed' if passed else 'FAILED'}" for name, passed in results.items()), sep="\n")
    sys.exit(not all(results.values()))


if __name__ == "__main__":
    main(os.environ.get("PARTS", "").split(), sys.argv[1:])
