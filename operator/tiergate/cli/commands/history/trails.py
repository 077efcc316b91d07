"""Collects agents' records, from the cluster or from files."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from tiergate.api.meta import ObjectKey
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.cli.audit.record_files import read_records
from tiergate.cli.commands.history.in_force import InForce, in_force, in_force_by_files
from tiergate.cli.live.cluster import connect, readable
from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.terminal import CommandError, note
from tiergate.kube.cache import key_of
from tiergate.kube.client import AGENT_TIER
from tiergate.stored.history import History


@dataclass(frozen=True)
class Trail:
    """One agent's records, oldest first."""

    key: ObjectKey
    records: list[TierDecisionSpec]
    reached: int = 0  # The number that the agent's status shows.
    from_files: bool = False

    def at(self, time: datetime) -> InForce:
        if self.from_files:
            return in_force_by_files(self.records, time)
        return in_force(self.records, time, reached=self.reached)


def cluster_trails(where: ClusterOptions, name: str | None) -> list[Trail]:
    with connect(where) as cluster:
        namespace = cluster.find(name, or_deleted=True).namespace if name else cluster.scope
        # The agents come first. Read last, they could be ahead of the records.
        agents = cluster.every(AGENT_TIER, namespace, fields=f"metadata.name={name}" if name else "")
        reached = {key_of(body): body.get("status", {}).get("sequence", 0) for body in agents}
        histories = {key: History([]) for key in reached} | cluster.histories(namespace, name)
        if not histories:
            note(f"There are no records in {cluster.place}.")
    return [Trail(key, readable(histories[key]), reached.get(key, 0)) for key in sorted(histories)]


def file_trails(paths: Sequence[str], namespace: str | None, name: str | None) -> list[Trail]:
    trails = [
        Trail(key, records, from_files=True)
        for key, records in read_records(paths).items()
        if namespace in (None, key.namespace) and name in (None, key.name)
    ]
    if not trails:
        raise CommandError(
            "the files have no record" + f" of {name}" * bool(name) + f" in {namespace}" * bool(namespace)
        )
    if name and len(trails) > 1:
        namespaces = ", ".join(trail.key.namespace for trail in trails)
        raise CommandError(f"{name} is in the namespaces {namespaces}; choose one with -n")
    return trails
