"""Leader election. It saves duplicate work; correctness rests on the records, and not on this."""

import asyncio
import logging
import secrets
import socket
import time
from contextlib import suppress
from datetime import UTC, datetime

from tiergate.api.base import Json
from tiergate.kube.client import LEASE, ApiError, Conflict, Kube

log = logging.getLogger(__name__)

_DURATION_SECONDS = 12
_GIVE_UP_SECONDS = 9  # Before another replica may take over.
_RETRY_SECONDS = 2


class Lease:
    """This replica's claim on a Lease."""

    def __init__(self, kube: Kube, namespace: str, name: str) -> None:
        self._kube, self._namespace, self._name = kube, namespace, name
        self._identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self._seen: tuple[Json, float] = ({}, 0.0)

    async def acquire(self) -> None:
        while not await self._try(_GIVE_UP_SECONDS):  # noqa: ASYNC110 - there is no event to wait for
            await asyncio.sleep(_RETRY_SECONDS)

    async def keep(self) -> None:
        """Returns when the lease is lost, even if the API server hangs."""
        renewed = time.monotonic()
        while True:
            await asyncio.sleep(_RETRY_SECONDS)
            started = time.monotonic()
            if await self._try(renewed + _GIVE_UP_SECONDS - started):
                renewed = started
            elif (
                self._seen[0].get("holderIdentity") != self._identity
                or time.monotonic() >= renewed + _GIVE_UP_SECONDS - _RETRY_SECONDS
            ):
                return

    async def release(self) -> None:
        with suppress(ApiError, TimeoutError):
            async with asyncio.timeout(_RETRY_SECONDS):
                lease = await self._kube.get(LEASE, self._namespace, self._name)
                if lease and lease["spec"].get("holderIdentity") == self._identity:
                    await self._kube.replace(
                        LEASE, {**lease, "spec": {**lease["spec"], "holderIdentity": ""}}
                    )

    async def _try(self, seconds: float) -> bool:
        try:
            async with asyncio.timeout(seconds):
                return await self._claim()
        except Conflict:
            return False
        except (ApiError, TimeoutError) as error:
            log.warning("Cannot reach the Lease: %s", error or "no answer")
            return False

    async def _claim(self) -> bool:
        lease = await self._kube.get(LEASE, self._namespace, self._name)
        spec = lease.get("spec", {}) if lease else {}
        if spec != self._seen[0]:
            self._seen = (spec, time.monotonic())
        holder = spec.get("holderIdentity")
        # Expiry is counted on this machine's clock, from when the last renewal was seen.
        if holder and holder != self._identity and time.monotonic() < self._seen[1] + _DURATION_SECONDS:
            return False
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        if holder != self._identity:
            spec = {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        spec = {
            **spec,
            "holderIdentity": self._identity,
            "leaseDurationSeconds": _DURATION_SECONDS,
            "renewTime": now,
        }
        if lease:
            await self._kube.replace(LEASE, {**lease, "spec": spec})
        else:
            await self._kube.create(
                LEASE, LEASE.new({"name": self._name, "namespace": self._namespace}, spec=spec)
            )
        self._seen = (spec, time.monotonic())
        return True
