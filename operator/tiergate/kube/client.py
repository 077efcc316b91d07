"""The API server, on plain dicts. This is the one place that converts its errors."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp
from pydantic_core import from_json, to_json

from tiergate.api.base import Json
from tiergate.api.names import API_VERSION, FIELD_MANAGER
from tiergate.kube.deep_json import parse

_TIMEOUT = aiohttp.ClientTimeout(total=20)
_STREAM_TIMEOUT = aiohttp.ClientTimeout(connect=20, sock_read=120)
_THROTTLED_TRIES = 4
_JSON = "application/json"
METADATA_ONLY = f"{_JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
METADATA_ONLY_LIST = f"{_JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


@dataclass(frozen=True)
class Kind:
    """A kind of object, and its place in the API."""

    api_version: str
    name: str
    plural: str
    page: int = 100  # How many are listed at a time.

    def path(self, namespace: str | None = None, *more: str) -> str:
        root = "api" if self.api_version == "v1" else "apis"
        scope = ("namespaces", namespace) if namespace else ()
        return "/" + "/".join((root, self.api_version, *scope, self.plural, *more))

    def new(self, metadata: Json, **fields: Any) -> Json:
        return {"apiVersion": self.api_version, "kind": self.name, "metadata": metadata, **fields}

    def owner(self, name: str, uid: str) -> list[Json]:
        return [
            {"apiVersion": self.api_version, "kind": self.name, "name": name, "uid": uid, "controller": True}
        ]


TIER_CATALOG = Kind(API_VERSION, "TierCatalog", "tiercatalogs")
AGENT_TIER = Kind(API_VERSION, "AgentTier", "agenttiers")
EVAL_SET = Kind(API_VERSION, "EvalSet", "evalsets", page=10)  # Each may have 1.5 MiB.
EVAL_RUN = Kind(API_VERSION, "EvalRun", "evalruns")
TIER_DECISION = Kind(API_VERSION, "TierDecision", "tierdecisions")
TIER_TRIAL = Kind(API_VERSION, "TierTrial", "tiertrials")
FAILOVER = Kind(API_VERSION, "Failover", "failovers")
CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
EVENT = Kind("v1", "Event", "events")
POD = Kind("v1", "Pod", "pods")
SERVICE = Kind("v1", "Service", "services")
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments")
STATEFUL_SET = Kind("apps/v1", "StatefulSet", "statefulsets")
JOB = Kind("batch/v1", "Job", "jobs")
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases")


class ApiError(Exception):
    """A fault that may pass. The status is 0 when no answer came."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class NotFound(ApiError):
    """The object, or its namespace, does not exist."""


class Conflict(ApiError):
    """Another writer came first, so the facts must be read again."""


class Rejected(ApiError):
    """RBAC, admission, a quota or validation said no."""


_ERRORS = {404: NotFound, 409: Conflict, 400: Rejected, 403: Rejected, 413: Rejected, 422: Rejected}


def _error(status: int, body: bytes) -> ApiError:
    try:
        message = from_json(body)["message"]
    except (ValueError, LookupError, TypeError):
        # A server that is starting answers a bare 404 for kinds that it has yet to load.
        return ApiError(status, f"the API server answered {status}")
    return _ERRORS.get(status, ApiError)(status, message)


def _no_answer(error: Exception) -> ApiError:
    return ApiError(0, f"no answer from the API server: {str(error) or type(error).__name__}")


class Kube:
    """A client for one API server."""

    def __init__(self, session: aiohttp.ClientSession, server: str) -> None:
        self._session, self._server = session, server.rstrip("/")

    async def get(
        self, kind: Kind, namespace: str | None, name: str, *, metadata_only: bool = False
    ) -> Json | None:
        accept = METADATA_ONLY if metadata_only else _JSON
        try:
            return await self._json("GET", kind.path(namespace, name), accept=accept)
        except NotFound:
            return None

    async def list(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
    ) -> AsyncIterator[Json]:
        query = {"labelSelector": labels, "fieldSelector": fields, "limit": str(kind.page)}
        accept = METADATA_ONLY_LIST if metadata_only else _JSON
        while True:
            page = await self._json("GET", kind.path(namespace), query=query, accept=accept)
            for item in page["items"] or ():  # An empty list of metadata is null.
                yield item
            if not (token := page["metadata"].get("continue")):
                return
            query["continue"] = token

    async def create(self, kind: Kind, body: Json) -> Json:
        return await self._json("POST", kind.path(body["metadata"].get("namespace")), body=body)

    async def replace(self, kind: Kind, body: Json) -> Json:
        """The body's resourceVersion is the precondition."""
        metadata = body["metadata"]
        return await self._json("PUT", kind.path(metadata.get("namespace"), metadata["name"]), body=body)

    async def set_field(
        self, kind: Kind, namespace: str | None, name: str, *, version: int, path: str, value: Any
    ) -> Json:
        """Replaces one field, such as /status, if the object is still at that resourceVersion."""
        patch = [
            {"op": "replace", "path": "/metadata/resourceVersion", "value": str(version)},
            {"op": "add", "path": path, "value": value},
        ]
        url = kind.path(namespace, name, "status") if path == "/status" else kind.path(namespace, name)
        return await self._json("PATCH", url, body=patch, content_type="application/json-patch+json")

    async def merge(self, kind: Kind, read: Json, patch: Json) -> Json:
        """A merge patch, if the object is still as it was read."""
        metadata = read["metadata"]
        guarded = patch.get("metadata", {}) | {"resourceVersion": metadata["resourceVersion"]}
        where = metadata["namespace"], metadata["name"]
        return await self.merge_as(FIELD_MANAGER, kind, *where, patch | {"metadata": guarded})

    async def merge_as(self, manager: str, kind: Kind, namespace: str | None, name: str, patch: Json) -> Json:
        options = {"query": {"fieldManager": manager}, "content_type": "application/merge-patch+json"}
        return await self._json("PATCH", kind.path(namespace, name), body=patch, **options)

    async def delete(self, kind: Kind, namespace: str, name: str, *, uid: str) -> None:
        # Without a propagation policy, a Job's pods are orphaned and go on running.
        options = {"propagationPolicy": "Background", "preconditions": {"uid": uid}}
        try:
            await self._send("DELETE", kind.path(namespace, name), body=options)
        except (NotFound, Conflict):
            return

    async def log(
        self,
        namespace: str,
        pod: str,
        container: str,
        *,
        tail: int | None = None,
        since_seconds: int | None = None,
        follow: bool = False,
    ) -> AsyncGenerator[bytes, None]:
        """A container's log, in chunks as they come."""
        options = {"tailLines": tail, "sinceSeconds": since_seconds, "follow": follow and "true"}
        query = {"container": container, **{key: str(value) for key, value in options.items() if value}}
        url = self._server + POD.path(namespace, pod, "log")
        try:
            async with self._session.get(url, params=query, timeout=_STREAM_TIMEOUT) as response:
                if response.status >= 300:
                    raise _error(response.status, await response.read())
                async for chunk in response.content.iter_any():
                    yield chunk
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _no_answer(error) from error

    async def _json(self, method: str, path: str, **options: Any) -> Json:
        document: Json = parse(await self._send(method, path, **options))
        return document

    async def _send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str] | None = None,
        body: object = None,
        content_type: str = _JSON,
        accept: str = _JSON,
    ) -> bytes:
        params = {key: value for key, value in (query or {}).items() if value}
        if method in ("POST", "PUT", "PATCH"):
            params.setdefault("fieldManager", FIELD_MANAGER)
        data, headers = (None, {}) if body is None else (to_json(body), {"Content-Type": content_type})
        tries = 0
        while True:
            try:
                async with self._session.request(
                    method,
                    self._server + path,
                    params=params,
                    data=data,
                    headers={"Accept": accept, **headers},
                    timeout=_TIMEOUT,
                ) as response:
                    content = await response.read()
            except (aiohttp.ClientError, TimeoutError) as error:
                raise _no_answer(error) from error
            if response.status < 300:
                return content
            tries += 1
            # Neither request was carried out, so even a write can be sent again.
            if response.status == 429 and tries < _THROTTLED_TRIES:
                wait = response.headers.get("Retry-After", "")
                await asyncio.sleep(min(int(wait), 5) if wait.isdecimal() else 1)
            elif response.status != 401 or tries > 1:
                raise _error(response.status, content)
