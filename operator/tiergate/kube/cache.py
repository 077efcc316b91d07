"""The operator's copy of one kind of object. Watches, live reads and its own writes all feed it."""

import itertools
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass

from pydantic_core import from_json, to_json

from tiergate.api.base import Json
from tiergate.api.meta import ObjectKey
from tiergate.kube.client import Kind, Kube

_TOMBSTONE_SECONDS = 300
_stamps = itertools.count()


@dataclass(slots=True)
class Cached:
    """One object as a cache holds it."""

    key: ObjectKey
    uid: str
    version: int
    generation: int
    group: ObjectKey | None
    raw: bytes  # JSON takes a fifth of the memory of parsed objects.
    stamp: int  # Orders it against the start of a read.

    def body(self) -> Json:
        body: Json = from_json(self.raw)
        return body


@dataclass(frozen=True, kw_only=True)
class Source:
    """Which objects a cache holds, how they are indexed, and what is kept of each."""

    kind: Kind
    namespace: str | None = None  # None: every namespace.
    label: str = ""  # "key" or "key=value".
    group: Callable[[Json], ObjectKey | None] = lambda _: None  # What Cache.grouped finds it by.
    metadata_only: bool = False  # For objects whose content is large, and is read only when it is needed.
    slim: Callable[[Json], Json] = lambda body: body

    def has_label(self, body: Json) -> bool:
        key, _, value = self.label.partition("=")
        labels = body["metadata"].get("labels") or {}
        return not key or (key in labels and value in ("", labels[key]))


Listener = Callable[[Cached | None, Cached | None], None]


def key_of(body: Json) -> ObjectKey:
    return ObjectKey(body["metadata"].get("namespace", ""), body["metadata"]["name"])


class Cache:
    """An entry never goes back to an older resourceVersion, whichever feed is late."""

    def __init__(self, source: Source, kube: Kube, serves: Callable[[Json], bool]) -> None:
        self.source = source
        self.listeners: list[Listener] = []
        self._kube, self._serves = kube, serves
        self._entries: dict[ObjectKey, Cached] = {}
        self._groups: defaultdict[ObjectKey, set[ObjectKey]] = defaultdict(set)
        self._tombstones: dict[ObjectKey, tuple[int, float]] = {}
        self._being_written: list[ObjectKey] = []

    def __iter__(self) -> Iterator[Cached]:
        return iter(list(self._entries.values()))

    def get(self, key: ObjectKey) -> Cached | None:
        return self._entries.get(key)

    def grouped(self, group: ObjectKey) -> list[Cached]:
        return [self._entries[key] for key in sorted(self._groups.get(group, ()))]

    def groups(self) -> list[ObjectKey]:
        return list(self._groups)

    def put(self, body: Json) -> None:
        key, version = key_of(body), int(body["metadata"]["resourceVersion"])
        known = self._entries.get(key)
        if version > (known.version if known else self._tombstones.get(key, (0, 0.0))[0]):
            self._store(key, body)

    def deleted(self, body: Json) -> None:
        self._remove(key_of(body), int(body["metadata"]["resourceVersion"]))

    def took_echo(self, body: Json) -> bool:
        """True if a watch's object is known already, or is being written and so has been put here."""
        key = key_of(body)
        if key in self._being_written:  # The watch is often quicker than the reply.
            self.put(body)
            return True
        known = self._entries.get(key)
        return known is not None and known.version >= int(body["metadata"]["resourceVersion"])

    async def create(self, body: Json) -> Json:
        return await self._written(key_of(body), self._kube.create(self.source.kind, body))

    async def replace(self, body: Json) -> None:
        await self._written(key_of(body), self._kube.replace(self.source.kind, body))

    async def set_field(self, entry: Cached, path: str, value: object) -> None:
        kind, key = self.source.kind, entry.key
        await self._written(
            key, self._kube.set_field(kind, *key, version=entry.version, path=path, value=value)
        )

    async def _written(self, key: ObjectKey, write: Awaitable[Json]) -> Json:
        self._being_written.append(key)
        try:
            self.put(body := await write)
        finally:
            self._being_written.remove(key)
        return body

    async def delete(self, entry: Cached) -> None:
        await self._kube.delete(self.source.kind, *entry.key, uid=entry.uid)
        self._remove(entry.key, entry.version)

    async def fetch(self, key: ObjectKey, *, whole: bool = False) -> Json | None:
        """Reads one object from the API server. It is returned even if it lacks the source's label."""
        started = next(_stamps)
        body = await self._kube.get(
            self.source.kind, *key, metadata_only=self.source.metadata_only and not whole
        )
        if body is not None and self.source.has_label(body):
            self._confirm(body, started)
        else:
            self._forget([key], started)
        return body

    async def fetch_group(self, group: ObjectKey, labels: str) -> None:
        selector = ",".join(filter(None, (self.source.label, labels)))
        await self._relist(
            self.source.namespace or group.namespace, selector, lambda: self._groups.get(group, ())
        )

    async def fetch_all(self) -> None:
        await self._relist(self.source.namespace, self.source.label, lambda: self._entries)

    async def _relist(
        self, namespace: str | None, labels: str, known: Callable[[], Iterable[ObjectKey]]
    ) -> None:
        started, listed = next(_stamps), set()
        kind, partial = self.source.kind, self.source.metadata_only
        async for body in self._kube.list(kind, namespace, labels=labels, metadata_only=partial):
            listed.add(key_of(body))
            self._confirm(body, started)
        self._forget([key for key in known() if key not in listed], started)

    def _confirm(self, body: Json, started: int) -> None:
        known = self._entries.get(key_of(body))
        # A read beats what was known before it began, even at a lower version, as after an etcd restore.
        if known and known.stamp < started and known.version > int(body["metadata"]["resourceVersion"]):
            self._store(known.key, body)
        else:
            self.put(body)

    def _forget(self, keys: Iterable[ObjectKey], started: int) -> None:
        for key in keys:
            if (entry := self._entries.get(key)) and entry.stamp < started:
                self._remove(key, entry.version)

    def _store(self, key: ObjectKey, body: Json) -> None:
        if not self._serves(body):
            return
        metadata = body["metadata"]
        entry = Cached(
            key=key,
            uid=metadata["uid"],
            version=int(metadata["resourceVersion"]),
            generation=metadata.get("generation", 0),
            group=self.source.group(body),
            raw=to_json(self.source.slim({"metadata": metadata} if self.source.metadata_only else body)),
            stamp=next(_stamps),
        )
        self._swap(key, entry)

    def _remove(self, key: ObjectKey, version: int) -> None:
        now = time.monotonic()
        buried, _ = self._tombstones.pop(key, (0, 0.0))
        self._tombstones[key] = (max(version, buried), now)
        while self._tombstones[oldest := next(iter(self._tombstones))][1] < now - _TOMBSTONE_SECONDS:
            del self._tombstones[oldest]
        if (entry := self._entries.get(key)) and entry.version <= version:
            self._swap(key, None)

    def _swap(self, key: ObjectKey, new: Cached | None) -> None:
        old = self._entries.pop(key, None)
        if old and old.group:
            self._groups[old.group].discard(key)
            if not self._groups[old.group]:
                del self._groups[old.group]
        if new:
            self._entries[key] = new
            if new.group:
                self._groups[new.group].add(key)
        for listener in self.listeners:
            listener(old, new)
