"""The ConfigMap <agent>-model as a cluster holds it: how it is read, and the body that is written."""

from datetime import datetime

from tiergate.api import names
from tiergate.api.base import Json, format_time
from tiergate.api.meta import ObjectKey
from tiergate.api.published import Published
from tiergate.kube.client import AGENT_TIER, CONFIG_MAP
from tiergate.stored.labels import labels_for


def model_key(agent: ObjectKey) -> ObjectKey:
    return ObjectKey(agent.namespace, names.model_config_map(agent.name))


def published_of(config_map: Json) -> Published:
    metadata = config_map["metadata"]
    sequence = metadata.get("annotations", {}).get(names.SEQUENCE_ANNOTATION, "")
    owners = [owner["uid"] for owner in metadata.get("ownerReferences", ()) if owner["kind"] == "AgentTier"]
    return Published(
        sequence=int(sequence) if sequence.isdecimal() and len(sequence) < 19 else 0,
        data=config_map.get("data", {}),
        owner_uid=owners[0] if owners else None,
        revision=metadata.get("annotations", {}).get(names.REVISION_ANNOTATION, ""),
        unrecorded=metadata.get("annotations", {}).get(names.UNRECORDED_ANNOTATION, ""),
    )


def config_map_for(agent: ObjectKey, wanted: Published, current: Json | None, now: datetime) -> Json:
    """What others added to `current`, such as a reloader's annotation, stays. So does its resourceVersion."""
    metadata = current["metadata"] if current else {}
    annotations = metadata.get("annotations", {}) | {names.SEQUENCE_ANNOTATION: str(wanted.sequence)}
    if annotations.get(names.REVISION_ANNOTATION) != wanted.revision:
        annotations |= {
            names.REVISION_ANNOTATION: wanted.revision,
            names.PUBLISHED_AT_ANNOTATION: format_time(now),
        }
    annotations.pop(names.UNRECORDED_ANNOTATION, None)
    if wanted.unrecorded:
        annotations[names.UNRECORDED_ANNOTATION] = wanted.unrecorded
        metadata = metadata | {"ownerReferences": []}  # It has the only copy, so it must outlive its agent.
    ours = {
        "name": names.model_config_map(agent.name),
        "namespace": agent.namespace,
        "labels": metadata.get("labels", {}) | labels_for(agent, "model"),
        "annotations": annotations,
    }
    if wanted.owner_uid is not None:
        metadata = metadata | {"ownerReferences": AGENT_TIER.owner(agent.name, wanted.owner_uid)}
    return CONFIG_MAP.new(metadata | ours, data=dict(wanted.data))
