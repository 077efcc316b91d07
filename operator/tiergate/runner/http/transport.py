"""One HTTP exchange. It uses aiohttp, because the cost of httpx's pool grows with the square of its size."""

import asyncio
import re
import socket
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass

import aiohttp
from yarl import URL

from tiergate.runner.faults import Fatal, RequestError, TimedOut, Transient, Unreachable

REPLY_LIMIT = 2 * 1024 * 1024
_CONNECT_SECONDS = 5
# The only response headers that are acted on.
_KEPT_HEADERS = re.compile(
    rb"retry-after|x-should-retry|x-litellm-|helicone-cache|.*cache-status", re.IGNORECASE
)


@dataclass(frozen=True)
class HttpReply:
    """A whole response, and how long the exchange took."""

    status: int
    headers: dict[str, str]  # With lower-case names.
    content: bytes
    seconds: float = 0.0


class Transport:
    """Follows no redirect. It raises in words of its own: aiohttp's may quote the request's headers."""

    def __init__(self, who: str, *, timeout: float, tls: ssl.SSLContext | None, proxy: str | None) -> None:
        self._who = who
        self._timeout = timeout
        self._turn = asyncio.Lock()
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls or True),
            timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy,
        )

    async def post(self, url: URL, headers: Mapping[str, str], body: bytes) -> HttpReply:
        try:
            reply = await self._exchange(url, headers, body)
        except aiohttp.ClientConnectorCertificateError:
            raise Fatal(f"{self._who} has a certificate that is not trusted for its name") from None
        except aiohttp.ClientConnectorError as error:
            raise Unreachable(f"{self._who} cannot be reached: {_cause(error.os_error)}") from None
        except aiohttp.ConnectionTimeoutError:
            raise Unreachable(f"{self._who} cannot be reached: connecting timed out") from None
        except aiohttp.ClientHttpProxyError as error:
            raise Unreachable(f"{self._who} cannot be reached: the proxy answered {error.status}") from None
        except TimeoutError:
            raise TimedOut(f"{self._who} did not answer within {self._timeout:g} s") from None
        except aiohttp.InvalidURL:
            raise Fatal(f"{self._who} or its proxy has an invalid URL") from None
        except (aiohttp.ClientError, OSError):
            raise Transient(f"{self._who} broke off its reply") from None
        # Replies that came together go on one by one. Else no next request leaves until all are scored.
        async with self._turn:
            await asyncio.sleep(0)
        return reply

    async def _exchange(self, url: URL, headers: Mapping[str, str], sent: bytes) -> HttpReply:
        began = time.monotonic()
        async with self._session.post(url, headers=headers, data=sent, allow_redirects=False) as response:
            body = bytearray()
            while chunk := await response.content.readany():
                body += chunk
                if len(body) > REPLY_LIMIT:
                    raise RequestError(f"{self._who} sent a reply of more than {REPLY_LIMIT // 2**20} MiB")
            kept = {
                name.lower().decode("latin-1"): value.decode("latin-1")
                for name, value in response.raw_headers
                if _KEPT_HEADERS.match(name)
            }
            return HttpReply(response.status, kept, bytes(body), time.monotonic() - began)

    async def aclose(self) -> None:
        await self._session.close()


def _cause(error: OSError) -> str:
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    if isinstance(error, socket.gaierror):
        return "its name does not resolve"
    if isinstance(error, ssl.SSLError):
        return "the TLS handshake failed"
    return "no connection"
