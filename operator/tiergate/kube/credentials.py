"""The way in to the API server: from a pod's service account, or from a kubeconfig."""

import asyncio
import logging
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import aiohttp
import yaml
from kubernetes.aio import config
from kubernetes.aio.client import Configuration
from kubernetes.aio.client.rest import RESTClientObject

from tiergate.api.names import FIELD_MANAGER

log = logging.getLogger(__name__)

_RELOAD_SECONDS = 60
_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class NoCredentials(Exception):
    pass


def _pod_namespace() -> str:
    return _POD_NAMESPACE.read_text().strip() if _POD_NAMESPACE.exists() else "default"


def _current_context(kubeconfig: str) -> str | None:
    """kubectl takes the first file's. The client library takes the last one's: maybe another cluster."""
    paths = (Path(path).expanduser() for path in kubeconfig.split(os.pathsep) if path)
    files = [yaml.safe_load(path.read_bytes()) for path in paths if path.exists()]
    if not files:
        raise NoCredentials(f"no cluster is configured: there is no kubeconfig {kubeconfig}")
    return next(filter(None, (file.get("current-context") for file in files)), None)


class Credentials:
    """Tokens are read again each minute and after a 401, so that they can rotate."""

    def __init__(self, kubeconfig: str | None, context: str | None) -> None:
        self._kubeconfig, self._context = kubeconfig, context
        self.namespace = "default"  # The context's, or the pod's.
        self._configuration = Configuration()
        self._authorization: str | None = None
        self._loaded_at = float("-inf")
        self._loading = asyncio.Lock()

    @classmethod
    async def load(cls, kubeconfig: str | None, context: str | None) -> Self:
        credentials = cls(kubeconfig, context)
        await credentials._reload_if_due()
        return credentials

    @property
    def server(self) -> str:
        return self._configuration.host

    def session(self, middlewares: Sequence[aiohttp.ClientMiddlewareType] = ()) -> aiohttp.ClientSession:
        tls = RESTClientObject(self._configuration).ssl_context
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls, limit=0),
            headers={"User-Agent": FIELD_MANAGER, "Accept-Encoding": "identity"},
            middlewares=(*middlewares, self._authorize),
            proxy=self._configuration.proxy,
        )

    async def _authorize(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        try:
            await self._reload_if_due()
        except NoCredentials as error:  # A file may be empty or missing while it is replaced.
            log.warning("The old token stays in use: %s", error)
            self._loaded_at = time.monotonic()
        if self._authorization:
            request.headers["Authorization"] = self._authorization
        request.server_hostname = self._configuration.tls_server_name
        response = await send(request)
        if response.status == 401:
            self._loaded_at = min(self._loaded_at, time.monotonic() - _RELOAD_SECONDS)
        return response

    async def _reload_if_due(self) -> None:
        async with self._loading:
            if time.monotonic() - self._loaded_at < _RELOAD_SECONDS:
                return
            fresh = Configuration()
            kubeconfig = self._kubeconfig or os.environ.get("KUBECONFIG")
            try:
                if not kubeconfig and not self._context and "KUBERNETES_SERVICE_HOST" in os.environ:
                    config.load_incluster_config(fresh)  # type: ignore[no-untyped-call]
                    self.namespace = _pod_namespace()
                else:
                    kubeconfig = kubeconfig or "~/.kube/config"
                    # Kept, so that a reload cannot pair this server with another context's token.
                    self._context = self._context or _current_context(kubeconfig)
                    loader = await config.load_kube_config(
                        kubeconfig, self._context, fresh, persist_config=False
                    )  # type: ignore[no-untyped-call]
                    self.namespace = loader.current_context["context"].get("namespace") or "default"
            except (yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError) as error:
                # The error's text may quote a token.
                raise NoCredentials(f"{kubeconfig} is not a valid kubeconfig") from error
            except (config.ConfigException, OSError) as error:
                raise NoCredentials(f"cannot load the cluster's credentials: {error}") from error
            self._configuration = fresh
            self._authorization = await fresh.get_api_key_with_prefix("BearerToken", "authorization")
            self._loaded_at = time.monotonic()
