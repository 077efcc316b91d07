"""The writes that carry an agent's state: its record, its ConfigMap and its status."""

import logging

from tiergate.api import names
from tiergate.api.agenttier import AgentTierStatus
from tiergate.api.base import format_time
from tiergate.api.meta import ObjectKey
from tiergate.api.published import Published
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.controller.agent.gather import Snapshot
from tiergate.controller.cache.store import Store
from tiergate.kube import clock
from tiergate.kube.client import AGENT_TIER, CONFIG_MAP, TIER_DECISION
from tiergate.stored.labels import labels_for

audit = logging.getLogger("tiergate.audit")


async def commit(store: Store, key: ObjectKey, record: TierDecisionSpec) -> None:
    """Creating the next number is the commit, so two writers cannot both win. It has no owner."""
    name = names.record_name(key.name, record.sequence)
    metadata = {"name": name, "namespace": key.namespace, "labels": labels_for(key, "record")}
    spec = record.to_json()
    await store.records.create(TIER_DECISION.new(metadata, spec=spec))
    audit.info("%s", record.message, extra={"namespace": key.namespace, "agent": key.name, "record": spec})


async def publish(store: Store, snapshot: Snapshot, wanted: Published) -> None:
    key, current = snapshot.key, snapshot.model_entry
    # What others added, such as a reloader's annotation, stays. The resourceVersion is the precondition.
    metadata = current.body()["metadata"] if current else {}
    metadata |= {
        "name": names.model_config_map(key.name),
        "namespace": key.namespace,
        "labels": metadata.get("labels", {}) | labels_for(key, "model"),
        "annotations": metadata.get("annotations", {}) | {names.SEQUENCE_ANNOTATION: str(wanted.sequence)},
        "ownerReferences": AGENT_TIER.owner(key.name, wanted.owner_uid or ""),
    }
    if metadata["annotations"].get(names.REVISION_ANNOTATION) != wanted.revision:
        metadata["annotations"] |= {
            names.REVISION_ANNOTATION: wanted.revision,
            names.PUBLISHED_AT_ANNOTATION: format_time(clock.now()),
        }
    body = CONFIG_MAP.new(metadata, data=dict(wanted.data))
    await (store.models.replace(body) if current else store.models.create(body))


async def show(store: Store, snapshot: Snapshot, status: AgentTierStatus) -> None:
    assert snapshot.agent_entry is not None
    await store.agents.set_field(snapshot.agent_entry, "/status", status.to_json())
