"""Range queries to Prometheus, or to anything that has its HTTP API."""

import asyncio
import json
import ssl
from functools import lru_cache
from pathlib import Path

import aiohttp

from tiergate.api.base import clip
from tiergate.controller.settings import Settings

Series = dict[int, float]  # By Unix time.

_QUERIES_AT_A_TIME = 8
_ANSWER_LIMIT = 1 << 20


class QueryError(Exception):
    """There is no answer to trust. The message is a clause, and reaches the agent's status."""


class Prometheus:
    """The server that the settings name. Its token and CA are read for each query, since Secrets change."""

    def __init__(self, settings: Settings, session: aiohttp.ClientSession) -> None:
        self._settings, self._session = settings, session
        self._slots = asyncio.Semaphore(_QUERIES_AT_A_TIME)

    async def series(self, query: str, times: range) -> list[Series]:
        """Raises QueryError."""
        if not self._settings.prometheus_url:
            raise QueryError("the operator knows no Prometheus; set prometheus.url in its chart")
        form = {"query": query, "start": times[0], "end": times[-1], "step": times.step}
        try:
            async with self._slots:
                status, content = await self._post({name: str(value) for name, value in form.items()})
        except (aiohttp.ClientSSLError, ssl.SSLError):
            raise QueryError(
                "the certificate of Prometheus is not trusted; check prometheus.caConfigMap"
            ) from None
        except (aiohttp.ClientError, OSError, ValueError):  # Their own words may hold the URL's password.
            raise QueryError("Prometheus cannot be reached") from None
        return _series_in(status, content)

    async def _post(self, form: dict[str, str]) -> tuple[int, bytes]:
        token = _mounted(self._settings.prometheus_token_file, "token")
        authorities = _mounted(self._settings.prometheus_ca_file, "CA")
        async with self._session.post(
            self._settings.prometheus_url.rstrip("/") + "/api/v1/query_range",
            data=form,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            ssl=_trusting(authorities) if authorities else True,
            allow_redirects=False,
        ) as response:
            content = bytearray()
            async for chunk in response.content.iter_any():
                content += chunk
                if len(content) > _ANSWER_LIMIT:
                    raise QueryError("the query gives too many series; aggregate it")
            return response.status, bytes(content)


def _mounted(path: Path | None, what: str) -> str | None:
    try:
        return path.read_text().strip() if path else None
    except OSError:
        raise QueryError(f"the {what} for Prometheus is not mounted") from None


@lru_cache(maxsize=1)
def _trusting(authorities: str) -> ssl.SSLContext:
    return ssl.create_default_context(cadata=authorities)


def _series_in(status: int, content: bytes) -> list[Series]:
    try:
        answer = json.loads(content)
        # Other errors may quote the labels of series that the agent's team may not see.
        if answer.get("errorType") == "bad_data":
            raise QueryError(f"Prometheus refuses the query: {clip(str(answer.get('error')), 300)}")
        if status == 200:
            if not all(warning.startswith("PromQL info") for warning in answer.get("warnings") or ()):
                raise QueryError("Prometheus warns that its answer may be wrong or partial")
            found = answer["data"]["result"]
            return [{round(at): float(value) for at, value in series["values"]} for series in found]
    except (ValueError, LookupError, TypeError, AttributeError):
        if status == 200:
            raise QueryError("the answer is not a range of numbers from Prometheus") from None
    raise QueryError(f"Prometheus answered {status}")
