"""The plugin, called in this process or as a program. It sees only the kubeconfig that it is given."""

import json
import os
import sys
from pathlib import Path

import yaml
from click.testing import CliRunner

from tiergate.cli.main import main

BIN = Path(sys.executable).parent


def with_plugin(env):
    """kubectl finds a plugin on the PATH."""
    return {**env, "PATH": f"{BIN}{os.pathsep}{env['PATH']}"}


class Plugin:
    def __init__(self, kubeconfig, *flags):
        self.flags = ["--kubeconfig", str(kubeconfig), *flags]

    def __call__(self, *args, code=0, manifests=None, **options):
        if manifests is not None:
            args, options["input"] = (*args, "-f", "-"), yaml.safe_dump_all(manifests)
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


def member_of(team, cluster, *, catalogs):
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
    kinds = ["agenttiers", "evalsets", "evalruns", "tierdecisions", "configmaps"]
    if catalogs:
        grant("ClusterRole", {"name": team.ns}, [{**reading, "resources": ["tiercatalogs"]}])
    patching = {"apiGroups": ["tiergate.dev"], "resources": ["agenttiers"], "verbs": ["patch"]}
    grant("Role", metadata, [{**reading, "resources": kinds}, patching])
    return Plugin(cluster.service_account_kubeconfig(team.ns, name))
