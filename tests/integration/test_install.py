"""Installed outside the checkout, the package does the main job."""

import shutil
import sys
from pathlib import Path

import pytest
import yaml

from dev.testbed.processes import run
from dev.testbed.team import right, wrong
from tiergate.cli.commands.crds import definitions

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def wheel(source, folder):
    run([UV, "build", "--wheel", "--build-constraint", ROOT / "constraints.txt", "--out-dir", folder, source])
    return next(folder.glob("*.whl"))


def git_url(source, _folder):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--message", "The source"]):
        run(["git", *command], cwd=source)
    return f"git+file://{source}"


@pytest.mark.parametrize(
    "package",
    [wheel, pytest.param(git_url, marks=pytest.mark.skipif(not shutil.which("git"), reason="it needs git"))],
)
def test_crds_and_operator(installed, own_team, tmp_path, package):
    team, source, venv = own_team, tmp_path / "source", tmp_path / "venv"
    shutil.copytree(ROOT / "operator", source / "operator")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    run([UV, "venv", "--python", sys.executable, venv])
    pins = ["--constraint", ROOT / "constraints.txt", "--build-constraint", ROOT / "constraints.txt"]
    run([UV, "pip", "install", "--python", venv, *pins, package(source, tmp_path / "dist")])
    shutil.rmtree(source)

    printed = run([venv / "bin/tiergate", "crds"], cwd=tmp_path).stdout
    assert list(yaml.safe_load_all(printed)) == definitions()
    installed.cluster.kubectl("apply", "--server-side", "--dry-run=server", "-f", "-", input=printed)

    def its_own_runner(pod, argv):
        ours = pod["metadata"]["labels"]["tiergate.dev/namespace"] == team.ns
        return [venv / "bin" / argv[0], *argv[1:]] if ours else None

    operator = installed.operator(f"--namespace={team.ns}", program=venv / "bin/tiergate", name=team.ns)
    with operator, installed.node.intercept(its_own_runner):
        team.start().answer("value", wrong)
        team.want("value")
        team.held("EvalFailed")
        team.answer("value", right)
        team.rerun("1")
        team.applied("value")
