"""Shell completion: names from the cluster."""

import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from tiergate.cli.ui.cluster_options import ClusterOptions


def names(what: str, params: Mapping[str, Any]) -> list[str]:
    where = ClusterOptions(
        **{field.name: params[field.name] for field in fields(ClusterOptions) if field.name in params}
    )
    try:
        return sorted(set(_contexts(where) if what == "contexts" else _in_cluster(what, where, params)))
    except Exception:
        return []  # An error would land in the middle of the user's command line.


def _contexts(where: ClusterOptions) -> list[str]:
    import yaml

    paths = (where.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    files = [file for path in paths if (file := Path(path).expanduser()).is_file()]
    return [context["name"] for file in files for context in yaml.safe_load(file.read_bytes())["contexts"]]


def _in_cluster(what: str, where: ClusterOptions, params: Mapping[str, Any]) -> list[str]:
    from tiergate.cli.live.cluster import connect
    from tiergate.kube.client import AGENT_TIER, Kind

    with connect(where) as cluster:
        if what == "runs":
            records = cluster.history(cluster.find(params["agent"], or_deleted=True)).specs
            return [record.result.run.name for record in records if record.result]
        if what == "agents":
            found = cluster.every(AGENT_TIER, cluster.scope)
        else:
            found = cluster.every(Kind("v1", "Namespace", "namespaces"), None)
        return [body["metadata"]["name"] for body in found]
