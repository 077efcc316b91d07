"""Queries to Prometheus, or to anything that has its HTTP API, and which of its answers can be trusted."""

import asyncio
import json
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import httpx

from tiergate.api.base import Json, clip
from tiergate.api.parts.watch import Series

T = TypeVar("T")
Sample = tuple[dict[str, str], float]  # Labels, and a value.

_QUERIES_AT_A_TIME = 8
_ANSWER_LIMIT = 8 << 20
# Thanos and VictoriaMetrics otherwise answer from the stores that are up, and a proxy may drop the warning.
_WHOLE_ANSWERS_ONLY = {"partial_response": "false", "deny_partial_response": "1"}


class QueryError(Exception):
    """There is no answer to trust. The message is a clause that any agent's team may read.

    `detail` is only for whoever holds the credentials: it may quote the labels of other teams' series.
    """

    def __init__(self, message: str, detail: object = "") -> None:
        super().__init__(message)
        self.detail = clip(str(detail), 300)


def tenant_header(tenant: str | None) -> dict[str, str]:
    """The header by which Mimir and Cortex know whose series to read."""
    return {"X-Scope-OrgID": tenant} if tenant else {}


@dataclass(frozen=True)
class Prometheus:
    """One server. A token or CA that is a file is read for each query, since Secrets change.

    Whoever has many queries holds one of the `slots` while asking. The wait for it has no time limit.
    """

    url: str
    token: str | Path | None = field(default=None, repr=False)
    ca: Path | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    answer_seconds: float = 20
    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_QUERIES_AT_A_TIME))

    async def series(self, query: str, times: range) -> list[Series]:
        """The query's values at `times`, which some servers round to multiples of the step."""

        def read(series: Json) -> Series:
            values = {round(at): float(value) for at, value in series["values"]}
            if any((at - times.start) % times.step for at in values):
                raise QueryError("Prometheus answered for other times than it was asked for")
            return values

        form = {"query": query, "start": str(times[0]), "end": str(times[-1]), "step": str(times.step)}
        return _results(await self._ask("query_range", form), read, "a range of numbers")

    async def samples(self, query: str) -> list[Sample]:
        """The query's values now."""

        def read(series: Json) -> Sample:
            return dict(series["metric"]), float(series["value"][1])

        return _results(await self._ask("query", {"query": query}), read, "an instant vector")

    async def _ask(self, path: str, form: Mapping[str, str]) -> tuple[int, bytes]:
        try:
            async with asyncio.timeout(self.answer_seconds):
                return await self._post(path, form)
        except TimeoutError:
            raise QueryError(f"Prometheus did not answer within {self.answer_seconds:g} s") from None
        except (httpx.LocalProtocolError, UnicodeError):  # Their own words quote the token.
            raise QueryError(
                "the token or tenant for Prometheus has a character that no header may"
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            if _is_about_trust(error):
                raise QueryError("the certificate of Prometheus is not trusted; give its CA", error) from None
            raise QueryError("Prometheus cannot be reached", error) from None

    async def _post(self, path: str, form: Mapping[str, str]) -> tuple[int, bytes]:
        token = (_mounted(self.token, "token") if isinstance(self.token, Path) else self.token or "").strip()
        headers = {**self.headers, **({"Authorization": f"Bearer {token}"} if token else {})}
        trust = _trusting(_mounted(self.ca, "CA").strip() if self.ca else "")
        url = f"{self.url.rstrip('/')}/api/v1/{path}"
        async with (
            httpx.AsyncClient(verify=trust, headers=headers, timeout=None) as client,
            client.stream("POST", url, data={**form, **_WHOLE_ANSWERS_ONLY}) as response,
        ):
            content = bytearray()
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > _ANSWER_LIMIT:
                    raise QueryError("the query gives too many series; aggregate it")
            return response.status_code, bytes(content)


def _mounted(path: Path, what: str) -> str:
    try:
        return path.read_text()
    except OSError:
        raise QueryError(f"the {what} for Prometheus is not mounted") from None


@lru_cache(maxsize=1)
def _trusting(authorities: str) -> ssl.SSLContext:
    """Trusts only these authorities, or with none the public ones and the system's."""
    if authorities:
        return ssl.create_default_context(cadata=authorities)
    context = httpx.create_ssl_context()
    context.load_default_certs()
    return context


def _is_about_trust(error: BaseException | None) -> bool:
    if error is None:
        return False
    return isinstance(error, ssl.SSLError) or _is_about_trust(error.__cause__ or error.__context__)


def _results(reply: tuple[int, bytes], read: Callable[[Json], T], shape: str) -> list[T]:
    status, content = reply
    try:
        answer = json.loads(content)
        # Other errors may quote the labels of series.
        if answer.get("errorType") == "bad_data":
            raise QueryError(f"Prometheus refuses the query: {clip(str(answer.get('error')), 300)}")
        if status == 200:
            warnings = [each for each in answer.get("warnings") or () if not each.startswith("PromQL info")]
            if warnings or answer.get("isPartial"):
                raise QueryError("Prometheus warns that its answer may be wrong or partial", *warnings[:1])
            return [read(series) for series in answer["data"]["result"]]
    except (ValueError, LookupError, TypeError, AttributeError):
        if status == 200:
            raise QueryError(f"the answer is not {shape} from Prometheus; check the URL") from None
    advice = "; check the token and the tenant" if status in (401, 403) else ""
    raise QueryError(f"Prometheus answered {status}{advice}", content[:2000].decode(errors="replace").strip())
