"""httpx over aiohttp's connection pool, because the cost of httpx's own grows with the square of its size."""

import re
import socket
import ssl
import time
from dataclasses import dataclass

import aiohttp
import httpx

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


async def exchange(
    transport: httpx.AsyncBaseTransport, url: httpx.URL, headers: httpx.Headers, body: bytes
) -> HttpReply:
    """With no client around it: cookies, auth and redirects would cost time, and are never used."""
    began = time.monotonic()
    request = httpx.Request("POST", url, headers=headers, stream=httpx.ByteStream(body))
    response = await transport.handle_async_request(request)
    assert isinstance(response.stream, httpx.ByteStream)
    kept = {name.lower().decode("latin-1"): value.decode("latin-1") for name, value in response.headers.raw}
    return HttpReply(response.status_code, kept, b"".join(response.stream), time.monotonic() - began)


class AiohttpTransport(httpx.AsyncBaseTransport):
    """Sends with aiohttp. It raises in words of its own: aiohttp's may quote the request's headers."""

    def __init__(self, who: str, *, timeout: float, tls: ssl.SSLContext | None, proxy: str | None) -> None:
        self._who = who
        self._timeout = timeout
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls or True),
            timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy,
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        try:
            return await self._exchange(request)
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

    async def _exchange(self, request: httpx.Request) -> httpx.Response:
        assert isinstance(request.stream, httpx.ByteStream)
        async with self._session.request(
            request.method,
            str(request.url),
            headers=request.headers.multi_items(),
            data=b"".join(request.stream),
            allow_redirects=False,
        ) as response:
            body = bytearray()
            while chunk := await response.content.readany():
                body += chunk
                if len(body) > REPLY_LIMIT:
                    raise RequestError(f"{self._who} sent a reply of more than {REPLY_LIMIT // 2**20} MiB")
            headers = [pair for pair in response.raw_headers if _KEPT_HEADERS.match(pair[0])]
            return httpx.Response(response.status, headers=headers, stream=httpx.ByteStream(bytes(body)))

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
