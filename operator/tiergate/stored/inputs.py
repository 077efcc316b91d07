"""A run's frozen input in ConfigMaps. That of the applied placement is kept in the team's namespace."""

import base64
from collections.abc import Iterator
from pathlib import Path

from tiergate.api import names
from tiergate.api.base import Json, digest_bytes
from tiergate.api.meta import ObjectKey
from tiergate.api.tierdecision import EndedRun
from tiergate.kube.client import CONFIG_MAP, Kube
from tiergate.stored.labels import agent_selector, labels_for, role

EVIDENCE_ROLE = "evidence"
_PART_BYTES = 900 * 1024


def parts_of(file: Path) -> Iterator[Json]:
    """The binaryData of each ConfigMap, one at a time."""
    with file.open("rb") as packed:
        for number, part in enumerate(iter(lambda: packed.read(_PART_BYTES), b"")):
            yield {f"plan.{number:03d}": base64.b64encode(part).decode()}


def bytes_of(config_map: Json) -> bytes:
    return b"".join(base64.b64decode(part) for part in config_map.get("binaryData", {}).values())


def evidence_config_map(agent: ObjectKey, result: EndedRun, part: Json, owners: list[Json]) -> Json:
    """A copy of one ConfigMap of the run's input."""
    metadata = {
        "name": f"{result.run.name}-input-{part['metadata']['name'].rpartition('-')[2]}",
        "namespace": agent.namespace,
        "labels": {**labels_for(agent, EVIDENCE_ROLE), names.RUN_LABEL: result.run.id},
        "ownerReferences": owners,
    }
    return CONFIG_MAP.new(metadata, immutable=True, binaryData=part["binaryData"])


class Inputs:
    """Reads the frozen inputs that are kept as evidence."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube

    async def load(self, agent: ObjectKey, result: EndedRun) -> bytes | None:
        """The packed RunInput, if the very one that the record cites is still kept."""
        labels = f"{role(EVIDENCE_ROLE)},{agent_selector(agent)},{names.RUN_LABEL}={result.run.id}"
        found = self._kube.list(CONFIG_MAP, agent.namespace, labels=labels)
        parts = sorted([(part["metadata"]["name"], bytes_of(part)) async for part in found])
        packed = b"".join(content for _, content in parts)
        return packed if digest_bytes(packed) == result.input_digest else None
