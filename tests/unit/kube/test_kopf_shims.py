"""What kopf_shims.py and watches.py assume of kopf, checked on the real kopf against a small API server."""

import asyncio
import json
import logging
from contextlib import asynccontextmanager
from datetime import timedelta
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tiergate.api.meta import ObjectKey
from tiergate.controller.telemetry import logs
from tiergate.kube import kopf_shims
from tiergate.kube.cache import Cache, Source
from tiergate.kube.client import CONFIG_MAP, Conflict, Kube
from tiergate.kube.deep_json import is_too_deep
from tiergate.kube.watches import Watches

RESOURCES = [
    {
        "name": plural,
        "singularName": "",
        "kind": kind,
        "namespaced": namespaced,
        "verbs": ["list", "watch", "patch"],
    }
    for plural, kind, namespaced in (("configmaps", "ConfigMap", True), ("namespaces", "Namespace", False))
]
DISCOVERY = {
    "/api": {"versions": ["v1"]},
    "/apis": {"groups": []},
    "/api/v1": {"resources": RESOURCES},
}


def config_map(name, version):
    metadata = {"name": name, "namespace": "ns", "uid": name, "resourceVersion": str(version)}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": "DATA"}


class Server:
    def __init__(self):
        self.throttles = []
        self.requests, self.events, self.refuse = [], asyncio.Queue(), asyncio.Event()

    def send(self, body, type_="ADDED", data="{}"):
        self.events.put_nowait(json.dumps({"type": type_, "object": body}).replace('"DATA"', data) + "\n")

    def lists(self, limit):
        return [r for r in self.requests if r.query.get("limit") == str(limit)]

    def watches(self):
        return [r for r in self.requests if "watch" in r.query and "configmaps" in r.path]

    async def handle(self, request):
        self.requests.append(request)
        if request.method == "PUT":
            await self.refuse.wait()
            return web.json_response({"message": "it has changed"}, status=409)
        if request.path != "/api/v1/configmaps":
            return web.json_response(DISCOVERY.get(request.path, {"items": [], "metadata": {}}))
        if "watch" in request.query and self.throttles:
            return web.json_response({"kind": "Status", "code": self.throttles.pop()}, status=429)
        if "watch" in request.query:
            response = web.StreamResponse()
            await response.prepare(request)
            while event := await self.events.get():
                await response.write(event.encode())
            return response
        kopfs = request.query["limit"] == "1"
        metadata = {"resourceVersion": "7", "continue": "more" if kopfs else ""}
        return web.json_response(
            {"metadata": metadata, "items": [config_map("kopfs" if kopfs else "ours", 5)]}
        )


async def until(holds):
    async with asyncio.timeout(30):
        while not holds():  # noqa: ASYNC110 - there is no event to wait for
            await asyncio.sleep(0.01)


@asynccontextmanager
async def watching(**source):
    server, app = Server(), web.Application()
    app.router.add_route("*", "/{path:.*}", server.handle)
    async with TestServer(app) as http, aiohttp.ClientSession() as session:
        url = str(http.make_url("")).rstrip("/")
        credentials = SimpleNamespace(server=url, session=lambda m: aiohttp.ClientSession(middlewares=m))
        cache = Cache(Source(kind=CONFIG_MAP, **source), Kube(session, url), lambda _: True)
        watches = Watches(credentials, [cache], timeout=timedelta(seconds=60), after_start=lambda: None)
        running = asyncio.create_task(watches.run())
        try:
            await until(watches.synced.is_set)
            yield server, cache, watches.all[0]
        finally:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)


async def test_kopf_reads_a_list_with_json_and_needs_only_its_version():
    async with watching() as (server, cache, _):
        assert [r.query["resourceVersion"] for r in server.requests if "watch" in r.query] == ["7"]
        assert len(server.lists(1)) == 1, "it followed the continue token"
        assert [entry.key.name for entry in cache] == ["ours"]


async def test_kopf_sends_its_requests_through_our_session_with_the_label_selector():
    async with watching(label="role=x") as (server, _, watch):
        assert watch.is_up
        assert {r.query["labelSelector"] for r in server.requests if "configmaps" in r.path} == {"role=x"}


async def test_kopf_reads_a_watch_with_iter_chunked():
    async with watching() as (server, cache, _):
        server.send(config_map("deep", 8), data="[" * 9000 + "]" * 9000)
        await until(lambda: cache.get(ObjectKey("ns", "deep")))
        assert is_too_deep(cache.get(ObjectKey("ns", "deep")).body())


async def test_kopf_diffs_through_the_storage_and_writes_nothing(monkeypatch):
    built = []
    monkeypatch.setattr(kopf_shims.NoDiffs, "build", lambda self, **_: built.append(1) or {})
    async with watching() as (server, cache, _):
        server.send(config_map("ours", 8), "DELETED")
        await until(lambda: not list(cache))
    assert built
    assert {request.method for request in server.requests} == {"GET"}


async def test_kopf_lists_again_after_a_watch_has_expired():
    async with watching() as (server, _, _):
        server.send({"kind": "Status", "code": 410}, "ERROR")
        await until(lambda: len([r for r in server.requests if "limit" in r.query]) == 4)
        assert len(server.lists(1)) == 2


async def test_kopf_lets_us_ask_for_metadata_alone():
    async with watching(metadata_only=True) as (server, cache, _):
        server.send({**config_map("new", 8), "apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata"})
        await until(lambda: cache.get(ObjectKey("ns", "new")))
    accepted = [request.headers["Accept"] for request in server.requests if "configmaps" in request.path]
    assert len(accepted) == 3 and all("as=PartialObjectMetadata" in accept for accept in accepted)


async def test_kopf_is_spared_an_echo_and_resumes_after_it(monkeypatch):
    fed = []
    monkeypatch.setattr(kopf_shims.NoDiffs, "build", lambda self, body, **_: fed.append(body.meta.name) or {})
    async with watching() as (server, cache, _):
        cache.put(config_map("written", 9))
        server.send(config_map("anothers", 8))
        server.send(config_map("written", 9))
        server.events.put_nowait(None)
        await until(lambda: len(server.watches()) == 2 and cache.get(ObjectKey("ns", "anothers")))
        assert server.watches()[1].query["resourceVersion"] == "9"
    assert set(fed) == {"anothers"}


async def test_an_edit_that_comes_during_a_write_which_then_fails_is_not_lost():
    async with watching() as (server, cache, _):
        writing = asyncio.create_task(cache.replace(config_map("ours", 5)))
        await until(lambda: server.requests[-1].method == "PUT")
        server.send(config_map("ours", 8), "MODIFIED")
        await until(lambda: cache.get(ObjectKey("ns", "ours")).version == 8)
        server.refuse.set()
        with pytest.raises(Conflict):
            await writing
        assert cache.get(ObjectKey("ns", "ours")).version == 8


async def test_a_watch_that_is_asked_to_wait_logs_a_warning_and_no_error(monkeypatch, capsys):
    monkeypatch.setattr(logging.root, "handlers", [])
    logs.configure("info")
    async with watching() as (server, _, _):
        server.throttles.append(429)
        server.events.put_nowait(None)
        await until(lambda: len(server.watches()) == 3)
    lines = map(json.loads, capsys.readouterr().err.splitlines())
    assert [line["level"] for line in lines if "will retry" in line["message"]] == ["WARNING"]
