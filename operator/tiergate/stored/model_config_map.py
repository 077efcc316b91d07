"""Reads the ConfigMap <agent>-model as a cluster holds it."""

from tiergate.api import names
from tiergate.api.base import Json
from tiergate.api.published import Published


def published_of(config_map: Json) -> Published:
    metadata = config_map["metadata"]
    sequence = metadata.get("annotations", {}).get(names.SEQUENCE_ANNOTATION, "")
    owners = [owner["uid"] for owner in metadata.get("ownerReferences", ()) if owner["kind"] == "AgentTier"]
    return Published(
        sequence=int(sequence) if sequence.isdecimal() and len(sequence) < 19 else 0,
        data=config_map.get("data", {}),
        owner_uid=owners[0] if owners else None,
        revision=metadata.get("annotations", {}).get(names.REVISION_ANNOTATION, ""),
    )
