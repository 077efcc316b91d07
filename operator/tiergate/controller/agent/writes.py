"""The writes that carry an agent's state: its record, its ConfigMap and its status."""

import logging
from collections.abc import Callable

from tiergate.api import names
from tiergate.api.agenttier import AgentTierStatus
from tiergate.api.meta import ObjectKey
from tiergate.api.published import MODEL, Published
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.controller.agent.gather import Snapshot
from tiergate.controller.cache.store import Store
from tiergate.gate.decide import Writes
from tiergate.kube import clock
from tiergate.kube.client import TIER_DECISION, Rejected
from tiergate.stored.labels import labels_for
from tiergate.stored.model_config_map import config_map_for

audit = logging.getLogger("tiergate.audit")


async def put_in_force(
    store: Store, snapshot: Snapshot, plan: Writes, committed: Callable[[TierDecisionSpec], None]
) -> None:
    """The record, then the ConfigMap. `committed` is told of the record in between."""
    if plan.record:
        try:
            await commit(store, snapshot.key, plan.record)
        except Rejected:
            if regardless := plan.regardless:
                await publish(store, snapshot, regardless)
                about = {"namespace": snapshot.key.namespace, "agent": snapshot.key.name}
                audit.warning(
                    "%s is published, and a record is refused.", regardless.data[MODEL], extra=about
                )
            raise
        committed(plan.record)
    if plan.publish:
        await publish(store, snapshot, plan.publish)


async def commit(store: Store, key: ObjectKey, record: TierDecisionSpec) -> None:
    """Creating the next number is the commit, so two writers cannot both win. It has no owner."""
    name = names.record_name(key.name, record.sequence)
    metadata = {"name": name, "namespace": key.namespace, "labels": labels_for(key, "record")}
    spec = record.to_json()
    await store.records.create(TIER_DECISION.new(metadata, spec=spec))
    audit.info("%s", record.message, extra={"namespace": key.namespace, "agent": key.name, "record": spec})


async def publish(store: Store, snapshot: Snapshot, wanted: Published) -> None:
    current = snapshot.model_entry  # Its resourceVersion is the precondition.
    body = config_map_for(snapshot.key, wanted, current.body() if current else None, clock.now())
    await (store.models.replace(body) if current else store.models.create(body))


async def show(store: Store, snapshot: Snapshot, status: AgentTierStatus) -> None:
    assert snapshot.agent_entry is not None
    await store.agents.set_field(snapshot.agent_entry, "/status", status.to_json())
