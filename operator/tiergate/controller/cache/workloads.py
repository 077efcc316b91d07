"""The Deployments and StatefulSets that carry an agent's label. With --no-rollout, none is watched."""

from dataclasses import asdict, replace

from tiergate.api import names
from tiergate.api.base import Json
from tiergate.api.meta import ObjectKey
from tiergate.controller.settings import Settings
from tiergate.kube.cache import Cache, Cached, Source
from tiergate.kube.client import DEPLOYMENT, STATEFUL_SET, Kind, Kube
from tiergate.serving.workloads import Workload, read_workload


def agent_of(body: Json) -> ObjectKey:
    metadata = body["metadata"]
    return ObjectKey(metadata["namespace"], (metadata.get("labels") or {}).get(names.AGENT_LABEL, ""))


def _source(kind: Kind) -> Source:
    def slim(body: Json) -> Json:
        return asdict(read_workload(kind.name, body, names.model_config_map(agent_of(body).name)))

    return Source(kind=kind, label=names.AGENT_LABEL, group=agent_of, slim=slim)


class Workloads:
    """The caches of workloads, and the writes to them that the API server rejected."""

    def __init__(self, kube: Kube, settings: Settings) -> None:
        self.tables = [
            Cache(_source(kind), kube, lambda body: settings.serves(body["metadata"]["namespace"]))
            for kind in (DEPLOYMENT, STATEFUL_SET)
        ]
        self.refusals: dict[ObjectKey, dict[str, str]] = {}  # By agent, then by the workload's uid.

    def entries(self, agent: ObjectKey) -> list[tuple[Cache, Cached]]:
        return [(table, entry) for table in self.tables for entry in table.grouped(agent)]

    def of(self, agent: ObjectKey) -> list[Workload]:
        refusals = self.refusals.get(agent, {})
        return [
            replace(Workload(**entry.body()), refusal=refusals.get(entry.uid))
            for _, entry in self.entries(agent)
        ]
