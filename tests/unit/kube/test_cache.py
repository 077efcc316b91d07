"""Watches, reads and writes feed one cache in any order, and it never goes back."""

import asyncio

import pytest

from dev.testbed.memory_api import MemoryApi
from tiergate.api.meta import ObjectKey
from tiergate.kube.cache import Cache, Source
from tiergate.kube.client import CONFIG_MAP

A, B = ObjectKey("ns", "a"), ObjectKey("ns", "b")


@pytest.fixture
def api():
    return MemoryApi()


def cache_of(api, serves=lambda _: True, **source):
    return Cache(Source(kind=CONFIG_MAP, **source), api, serves)


async def held_back(api, read):
    api.answering.clear()
    task = asyncio.create_task(read)
    await asyncio.sleep(0)
    return task


def test_a_late_event_does_not_undo_a_newer_one(api):
    cache, old, new = cache_of(api), api.write("a", data=1), api.write("a", data=2)
    cache.put(new)
    cache.put(old)
    cache.deleted(old)
    assert cache.get(A).body()["data"] == 2


def test_a_late_event_does_not_bring_back_what_was_deleted(api):
    cache, created, deleted = cache_of(api), api.write("a"), api.write("a")
    cache.deleted(deleted)
    cache.put(created)
    assert cache.get(A) is None
    cache.put(api.write("a"))
    assert cache.get(A) is not None


async def test_a_list_reveals_a_deletion_that_no_watch_reported(api):
    cache = cache_of(api)
    cache.put(api.write("a"))
    cache.put(api.write("b"))
    del api.objects[A]
    await cache.fetch_all()
    assert [entry.key for entry in cache] == [B]


@pytest.mark.parametrize("read", [Cache.fetch_all, lambda cache: cache.fetch(A)], ids=["list", "get"])
@pytest.mark.parametrize("existed", [True, False])
async def test_a_slow_read_does_not_undo_what_came_after_it_began(api, read, existed):
    cache = cache_of(api)
    if existed:
        cache.put(api.write("a", data=1))
    reading = await held_back(api, read(cache))
    cache.put(api.write("a", data=2))
    api.answering.set()
    await reading
    assert cache.get(A).body()["data"] == 2


async def test_a_read_wins_over_a_higher_version_from_before_an_etcd_restore(api):
    cache, backup = cache_of(api), api.write("a", data=1)
    cache.put(api.write("a", data=2))
    api.objects[A] = backup
    await cache.fetch(A)
    assert cache.get(A).body()["data"] == 1


async def test_an_object_that_lost_its_label_is_returned_and_not_kept(api):
    cache = cache_of(api, label="role=model")
    cache.put(api.write("a", labels={"role": "model"}))
    api.write("a", labels={"role": "other"})
    assert await cache.fetch(A) is not None
    assert cache.get(A) is None


def test_the_index_and_the_listeners_follow_each_change(api):
    cache, changes = cache_of(api, group=lambda body: ObjectKey("ns", body["data"])), []
    cache.listeners.append(lambda old, new: changes.append((old and old.group, new and new.group)))
    cache.put(api.write("x", data="a"))
    cache.put(api.write("x", data="b"))
    assert (cache.grouped(A), cache.groups()) == ([], [B])
    cache.deleted(api.write("x"))
    assert changes == [(None, A), (A, B), (B, None)]
    assert cache.groups() == []


def test_a_namespace_that_is_not_served_is_not_kept(api):
    cache = cache_of(api, serves=lambda body: body["metadata"]["namespace"] == "ns")
    cache.put(api.write("a"))
    cache.put(api.write("a", namespace="other"))
    assert [entry.key for entry in cache] == [A]
