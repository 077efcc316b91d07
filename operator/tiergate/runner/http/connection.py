"""Posts JSON to one URL, with retries."""

import asyncio
import ssl
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic_core import from_json
from yarl import URL

from tiergate.api.parts.endpoint import Endpoint
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.runner.budget import RunBudget, UsageMeter
from tiergate.runner.faults import Fatal, Throttled, TimedOut, Transient, Unreachable
from tiergate.runner.http.errors import fault_for
from tiergate.runner.http.pacing import Lane, backoff, retry_after
from tiergate.runner.http.proxies import proxy_for
from tiergate.runner.http.transport import HttpReply, Transport

T = TypeVar("T")

_LONGEST_WAIT = 300
_FIRST_CONNECTION_PAUSE = 10
_FIXED_HEADERS = {"content-type": "application/json", "accept-encoding": "identity"}
_FRAMING_HEADERS = ("content-length", "transfer-encoding")


def json_or_text(content: bytes) -> Any:
    try:
        return from_json(content, allow_inf_nan=False)
    except ValueError:
        return content.decode(errors="replace")


class Connection:
    """One endpoint's client. `who` is the subject of its messages, and `limits` has its retries and pace."""

    def __init__(
        self,
        who: str,
        url: str,
        *,
        limits: Endpoint,
        ledger: RunBudget,
        headers: Mapping[str, str],
        ca_bundle: str | None = None,
        direct: bool = False,
        lane: Lane | None = None,
    ) -> None:
        try:
            self._url = URL(url)
            proxy = None if direct else proxy_for(self._url)
        except ValueError:
            raise Problem(Reason.ENDPOINT_INVALID, f"{who} has an invalid URL") from None
        try:
            tls = ssl.create_default_context(cadata=ca_bundle) if ca_bundle else None
        except (ssl.SSLError, TypeError):
            raise Problem(
                Reason.ENDPOINT_INVALID, f"{who} has a caBundle that is not PEM certificates"
            ) from None
        self.who = who
        self._retries = limits.max_retries
        self._ledger = ledger
        lane = lane or Lane(limits.max_concurrency)
        self._slots, self._pacer = lane.slots, lane.pacer
        self._has_connected = False
        allowed = {name: value for name, value in headers.items() if name not in _FRAMING_HEADERS}
        self._headers = {"user-agent": "tiergate"} | allowed | _FIXED_HEADERS
        self._transport = Transport(who, timeout=limits.timeout_seconds, tls=tls, proxy=proxy)

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def post(self, body: bytes, read: Callable[[HttpReply], T], account: UsageMeter | None = None) -> T:
        """`read` gets a 2xx response, and may raise Transient to have the request sent again.

        `account` is charged for a request that was sent and never answered.
        """
        failures = throttles = timeouts = refusals = 0
        while True:
            response = None
            try:
                async with self._slots:
                    sent_in = await self._pacer.admit()
                    self._ledger.permit_request()
                    response = await self._exchange(body, account)
                if not 200 <= response.status < 300:
                    raise fault_for(
                        self.who,
                        response.status,
                        json_or_text(response.content),
                        should_retry=response.headers.get("x-should-retry"),
                    )
                result = read(response)
            except Transient as fault:
                wait = retry_after(response.headers) if response else None
                if wait and wait > _LONGEST_WAIT:
                    raise Fatal(
                        f"{fault.reason} and asked for a wait of {wait:.0f} s", fault.excerpt
                    ) from None
                if isinstance(fault, Throttled):
                    throttles += 1
                    self._slow_down(fault, sent_in, wait, throttles)
                    continue
                # A mesh's sidecar may start well after the runner, and until then nothing connects.
                if (
                    isinstance(fault, Unreachable)
                    and not self._has_connected
                    and refusals < 2 * self._retries
                ):
                    refusals += 1
                    await asyncio.sleep(min(backoff(refusals), _FIRST_CONNECTION_PAUSE))
                    continue
                failures += 1
                timeouts += isinstance(fault, TimedOut)
                # Each time-out is a long wait, and the provider may charge for the lost reply.
                if failures > self._retries or timeouts > 1:
                    raise (Fatal(fault.reason) if isinstance(fault, Unreachable) else fault) from None
                await asyncio.sleep(backoff(failures) if wait is None else wait)
            else:
                self._pacer.answered()
                return result

    async def _exchange(self, body: bytes, account: UsageMeter | None) -> HttpReply:
        began = time.monotonic()
        try:
            response = await self._transport.post(self._url, self._headers, body)
        except (TimedOut, asyncio.CancelledError):
            if account:  # The provider may bill it all the same.
                account.charge(sent=body, received=b"", seconds=time.monotonic() - began)
            raise
        self._has_connected = True
        return response

    def _slow_down(self, fault: Throttled, sent_in: int, wait: float | None, throttles: int) -> None:
        """A 429 spends no retry. It has looser bounds, for a closed endpoint and for a request too large."""
        self._pacer.throttled(sent_in, wait)
        if self._pacer.fruitless_rounds > 3 * self._retries:
            raise Fatal(f"{fault.reason}, and waiting did not help", fault.excerpt) from None
        if throttles > 5 * self._retries:
            raise fault
