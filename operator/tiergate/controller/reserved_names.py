"""Keeps one NameReservation in each namespace that has agents or records.

The API server runs an admission policy once for each of its parameters, at every ConfigMap that anyone
creates. So the parameter is this one list, and not the records themselves. It has an agent before
its first record, so a new fleet costs one write for each namespace.
"""

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress

from tiergate.api.base import Json
from tiergate.api.meta import ObjectKey
from tiergate.api.names import API_VERSION
from tiergate.api.reservation import RESERVATION_NAME
from tiergate.controller.cache.store import Store
from tiergate.controller.settings import Settings
from tiergate.kube.cache import Cached
from tiergate.kube.client import ApiError, Kind, Kube

log = logging.getLogger(__name__)

NAME_RESERVATION = Kind(API_VERSION, "NameReservation", "namereservations")
_BATCH_SECONDS = 0.2
_RETRY_SECONDS = 15


async def keep_names_reserved(kube: Kube, store: Store, settings: Settings) -> None:
    """Runs until it is cancelled. No reconcile waits for it."""
    changed = asyncio.Event()
    written: dict[str, Json] | None = None  # By namespace. None until it has been read, or after a fault.

    def is_listed(agent: ObjectKey) -> bool:
        return agent.name in (written or {}).get(agent.namespace, {}).get("spec", {}).get("agents", ())

    def record_changed(_: Cached | None, new: Cached | None) -> None:
        if new is None or (new.group and not is_listed(new.group)):
            changed.set()

    def agent_changed(_: Cached | None, new: Cached | None) -> None:
        if new is None or not is_listed(new.key):
            changed.set()

    store.records.listeners.append(record_changed)
    store.agents.listeners.append(agent_changed)
    try:
        while True:
            changed.clear()
            try:
                written = await _read(kube, settings) if written is None else written
                await _write_differences(kube, _agents_by_namespace(store), written)
            except ApiError as error:
                log.warning("Cannot reserve the names of agents' ConfigMaps: %s", error)
                written = None
            with suppress(TimeoutError):
                async with asyncio.timeout(_RETRY_SECONDS if written is None else None):
                    await changed.wait()
            await asyncio.sleep(_BATCH_SECONDS)
    finally:
        store.records.listeners.remove(record_changed)
        store.agents.listeners.remove(agent_changed)


async def _read(kube: Kube, settings: Settings) -> dict[str, Json]:
    return {
        body["metadata"]["namespace"]: body
        async for body in kube.list(NAME_RESERVATION, fields=f"metadata.name={RESERVATION_NAME}")
        if settings.serves(body["metadata"]["namespace"])
    }


def _agents_by_namespace(store: Store) -> dict[str, list[str]]:
    agents = defaultdict(list)
    for agent in sorted({*store.records.groups(), *(entry.key for entry in store.agents)}):
        agents[agent.namespace].append(agent.name)
    return agents


async def _write_differences(kube: Kube, wanted: dict[str, list[str]], written: dict[str, Json]) -> None:
    """A namespace that refuses the write, as under a quota, does not stop the others."""
    fault = None
    for namespace in sorted(wanted.keys() | written.keys()):
        current, spec = written.get(namespace), {"agents": wanted.get(namespace)}
        try:
            if current is None:
                body = NAME_RESERVATION.new({"name": RESERVATION_NAME, "namespace": namespace}, spec=spec)
                written[namespace] = await kube.create(NAME_RESERVATION, body)
            elif not spec["agents"]:
                await kube.delete(
                    NAME_RESERVATION, namespace, RESERVATION_NAME, uid=current["metadata"]["uid"]
                )
                del written[namespace]
            elif current["spec"] != spec:
                body = NAME_RESERVATION.new(current["metadata"], spec=spec)
                written[namespace] = await kube.replace(NAME_RESERVATION, body)
        except ApiError as error:
            fault = error
    if fault:
        raise fault
