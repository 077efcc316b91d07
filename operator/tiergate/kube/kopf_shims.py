"""Every patch to kopf's behaviour. Each rests on how kopf works inside, which test_kopf_shims.py checks."""

from collections.abc import AsyncIterator, Callable
from typing import Any

import aiohttp
import kopf
from pydantic_core import to_json

from tiergate.api.base import Json
from tiergate.kube.client import METADATA_ONLY, METADATA_ONLY_LIST
from tiergate.kube.deep_json import parse


class NoDiffs(kopf.DiffBaseStorage):
    """Keeps kopf from copying each event's object to diff it, for a kind of handler that is not used here."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


def middleware(
    path: str,
    *,
    metadata_only: bool,
    on_list: Callable[[], None],
    on_watch: Callable[[aiohttp.ClientResponse], None],
    took_echo: Callable[[Json], bool],
) -> aiohttp.ClientMiddlewareType:
    """Reports and patches kopf's requests for one collection. kopf itself says nothing of its watches."""

    async def observe(
        request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if not request.url.path.endswith(path):
            return await send(request)
        is_watch = "watch" in request.url.query
        if metadata_only or not is_watch:
            request.headers["Accept"] = METADATA_ONLY if is_watch else METADATA_ONLY_LIST
        response = await send(request)
        if response.status == 200 and is_watch:
            response.content = _Events(response.content, took_echo)  # type: ignore[assignment]
            on_watch(response)
        elif response.status == 200:
            _keep_only_the_version(response)
            on_list()
        return response

    return observe


def _keep_only_the_version(listing: aiohttp.ClientResponse) -> None:
    """kopf needs a list only for the version to watch from. The objects come from a list of our own."""

    async def json() -> Json:
        return {"metadata": {"resourceVersion": parse(await listing.read())["metadata"]["resourceVersion"]}}

    listing.json = json  # type: ignore[assignment, method-assign]


class _Events:
    """kopf parses a watch by itself, from iter_chunked(), and one object that is too deep would end it.

    It also starts a task for each object, which the echo of the operator's own write is not worth. In its
    place kopf gets a bookmark, from which it takes only the version to resume at.
    """

    def __init__(self, content: aiohttp.StreamReader, took_echo: Callable[[Json], bool]) -> None:
        self._content, self._took_echo = content, took_echo

    def __getattr__(self, name: str) -> Any:
        return getattr(self._content, name)

    async def iter_chunked(self, size: int) -> AsyncIterator[bytes]:
        unfinished = b""
        async for data in self._content.iter_chunked(size):
            *lines, unfinished = (unfinished + data).split(b"\n")
            for event in map(parse, filter(None, lines)):
                yield to_json(self._for_kopf(event)) + b"\n"

    def _for_kopf(self, event: Json) -> Json:
        if event["type"] not in ("ADDED", "MODIFIED") or not self._took_echo(event["object"]):
            return event
        version = event["object"]["metadata"]["resourceVersion"]
        return {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": version}}}
