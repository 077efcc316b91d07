"""The plugin, called in this process or as a program. It sees only the kubeconfig that it is given."""

import json
import os
import re
import sys
from pathlib import Path
from textwrap import dedent

import yaml
from click.testing import CliRunner

from dev.testbed.processes import run
from dev.testbed.tools import tool
from tiergate.cli.main import main

BIN = Path(sys.executable).parent
DOCS = Path(__file__).parents[2] / "docs"


def with_plugin(env):
    """kubectl finds a plugin on the PATH."""
    return {**env, "PATH": f"{BIN}{os.pathsep}{env['PATH']}"}


def fenced(page, heading, language):
    """The code blocks of one language under a heading of a page in docs/."""
    section = (DOCS / page).read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return [dedent(block) for block in re.findall(rf"```{language}\n(.*?) *```", section, re.DOTALL)]


def shell(script, env, *, cwd=None, code=0):
    """Runs commands as a reader would, with the real kubectl and the plugin on the PATH."""
    env = with_plugin({**env, "PATH": f"{Path(tool('kubectl')).parent}{os.pathsep}{env['PATH']}"})
    result = run(["bash", "-euo", "pipefail", "-c", script], env=env, cwd=cwd, check=False)
    assert result.returncode == code, result.stdout + result.stderr
    return result.stdout


class Plugin:
    def __init__(self, kubeconfig, *flags):
        """With None, it has no cluster."""
        self.flags = ["--kubeconfig", str(kubeconfig), *flags] if kubeconfig else list(flags)

    def __call__(self, *args, code=0, manifests=None, **options):
        if manifests is not None:
            args, options["input"] = (*args, "-f", "-"), yaml.safe_dump_all(manifests)
        options["env"] = {"KUBECONFIG": "/nonexistent", **options.get("env", {})}
        result = CliRunner().invoke(main, [*self.flags, *map(str, args)], catch_exceptions=False, **options)
        assert result.exit_code == code, result.output
        return result

    def json(self, *args, **options):
        return json.loads(self(*args, "-o", "json", **options).stdout)

    def error(self, *args, **options):
        result = self(*args, code=2, **options)
        assert result.stdout == ""
        (line,) = result.stderr.splitlines()
        return line


def member_of(team, cluster, *, catalogs, workloads=True):
    """The plugin of a user with rights in the team's namespace alone, and on its catalog if `catalogs`."""
    name, group = "reader" if catalogs else "member", "rbac.authorization.k8s.io"
    metadata = {"name": name, "namespace": team.ns}
    team.kube.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})

    def grant(kind, metadata, rules):
        common = {"apiVersion": f"{group}/v1", "metadata": metadata}
        team.kube.apply({**common, "kind": kind, "rules": rules})
        role = {"apiGroup": group, "kind": kind, "name": metadata["name"]}
        subjects = [{"kind": "ServiceAccount", "name": name, "namespace": team.ns}]
        team.kube.apply({**common, "kind": f"{kind}Binding", "roleRef": role, "subjects": subjects})

    reading = {"apiGroups": ["", "tiergate.dev"], "verbs": ["get", "list", "watch"]}
    kinds = ["agenttiers", "evalsets", "evalruns", "tierdecisions", "tiertrials", "configmaps"]
    if catalogs:
        grant("ClusterRole", {"name": team.ns}, [{**reading, "resources": ["tiercatalogs"]}])
    patching = {"apiGroups": ["tiergate.dev"], "resources": ["agenttiers"], "verbs": ["patch"]}
    pods = {
        "apiGroups": ["", "apps"],
        "resources": ["pods", "deployments", "statefulsets"],
        "verbs": ["list"],
    }
    grant("Role", metadata, [{**reading, "resources": kinds}, patching, *([pods] if workloads else [])])
    return Plugin(cluster.service_account_kubeconfig(team.ns, name))
