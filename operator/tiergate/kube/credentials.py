"""The way in to the API server: from a pod's service account, or from a kubeconfig."""

import asyncio
import logging
import os
import ssl
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import aiohttp
import yaml
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError
from kubernetes.aio import config
from kubernetes.aio.client import Configuration

from tiergate.api.names import FIELD_MANAGER
from tiergate.kube.exec_plugin import Issued, needs_plugin, run_plugin
from tiergate.kube.kubeconfig import NoCredentials, read_context

__all__ = ["Credentials", "NoCredentials"]

log = logging.getLogger(__name__)

_RELOAD_SECONDS = 60
_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class _Tls(ssl.SSLContext):
    """It can check another name than the URL's, which the SOCKS connector has no option for."""

    server_name: str | None = None

    def wrap_bio(self, *args: Any, server_hostname: Any = None, **options: Any) -> ssl.SSLObject:
        options["server_hostname"] = self.server_name or server_hostname
        return super().wrap_bio(*args, **options)


class Credentials:
    """Makes HTTP sessions for one cluster. Tokens are read again each minute and after a 401."""

    def __init__(self, kubeconfig: str | None, context: str | None) -> None:
        self._kubeconfig, self._context = kubeconfig, context
        self.namespace = "default"  # The context's, or the pod's.
        self._configuration = Configuration()
        self._authorization: str | None = None
        self._impersonation: list[tuple[str, str]] = []
        self._issued: Issued | None = None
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
        tls, proxy = self._tls(), self._configuration.proxy
        connector: aiohttp.TCPConnector
        if proxy and proxy.startswith("socks5:"):
            tls.server_name = self._configuration.tls_server_name
            connector, proxy = ProxyConnector.from_url(proxy, rdns=True, ssl=tls, limit=0), None
        else:
            connector = aiohttp.TCPConnector(ssl=tls, limit=0)
        return aiohttp.ClientSession(
            connector=connector,
            headers={"User-Agent": FIELD_MANAGER, "Accept-Encoding": "identity"},
            middlewares=(*middlewares, self._authorize),
            proxy=proxy,
        )

    def _tls(self) -> _Tls:
        # Not create_default_context: from Python 3.13 it is stricter than Go, and refuses older EKS clusters.
        tls, given = _Tls(ssl.PROTOCOL_TLS_CLIENT), self._configuration
        tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Go trusts a listed intermediate too.
        if not given.verify_ssl:
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        elif given.ssl_ca_cert:
            tls.load_verify_locations(given.ssl_ca_cert)
        else:
            tls.load_default_certs()
        if given.cert_file:
            tls.load_cert_chain(given.cert_file, given.key_file)
        return tls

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
        request.headers.update(self._impersonation)
        request.server_hostname = self._configuration.tls_server_name
        try:
            response = await send(request)
        except (ProxyError, ProxyConnectionError, ProxyTimeoutError) as error:
            raise aiohttp.ClientConnectionError(f"the SOCKS proxy failed: {error}") from error
        if response.status == 401:
            self._issued, self._loaded_at = None, float("-inf")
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
                    await self._load_kubeconfig(kubeconfig, fresh)
            except (yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError) as error:
                # The error's text may quote a token.
                raise NoCredentials(f"{kubeconfig} is not a valid kubeconfig") from error
            except (config.ConfigException, OSError) as error:
                raise NoCredentials(f"cannot load the cluster's credentials: {error}") from error
            self._configuration = fresh
            self._authorization = await fresh.get_api_key_with_prefix("BearerToken", "authorization")
            self._loaded_at = time.monotonic()

    async def _load_kubeconfig(self, kubeconfig: str, into: Configuration) -> None:
        context = read_context(kubeconfig, self._context)
        self._context = context.name  # So that a reload cannot pair this server with another context's token.
        impersonation, proxy = context.impersonation, context.proxy
        user = {key: value for key, value in context.user.items() if key != "exec"}
        if needs_plugin(context):
            if not (self._issued and self._issued.is_good_for(context)):
                self._issued = await run_plugin(context)
            user |= self._issued.fields
        chosen = {
            "clusters": [{"name": "chosen", "cluster": context.cluster}],
            "users": [{"name": "chosen", "user": user}],
            "contexts": [{"name": "chosen", "context": {"cluster": "chosen", "user": "chosen"}}],
        }
        await config.load_kube_config_from_dict(chosen, "chosen", into)  # type: ignore[no-untyped-call]
        into.proxy = proxy
        self.namespace, self._impersonation = context.namespace, impersonation


def _pod_namespace() -> str:
    return _POD_NAMESPACE.read_text().strip() if _POD_NAMESPACE.exists() else "default"
