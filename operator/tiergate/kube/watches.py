"""kopf's watches, feeding the store. They are started again whenever kopf gives up."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import aiohttp
import kopf

from tiergate.kube import kopf_shims
from tiergate.kube.cache import Cache
from tiergate.kube.client import ApiError
from tiergate.kube.credentials import Credentials

log = logging.getLogger(__name__)

_RESTART_SECONDS = 2
_RECONNECT_GRACE_SECONDS = 5


@dataclass
class ResourceWatch:
    """The state of the watch that feeds one cache."""

    table: Cache
    synced: bool = False
    relisted: bool = False  # kopf has listed, and has yet to open the watch that follows.
    resync: asyncio.Event = field(default_factory=asyncio.Event)
    stream: aiohttp.ClientResponse | None = None
    seen_open_at: float = field(default_factory=time.monotonic)

    @property
    def name(self) -> str:
        source = self.table.source
        return f"{source.kind.plural}[{source.label}]" if source.label else source.kind.plural

    def down_for(self) -> float:
        if self.stream is not None and not self.stream.closed:
            self.seen_open_at = time.monotonic()
        return time.monotonic() - self.seen_open_at

    @property
    def is_up(self) -> bool:
        return self.synced and self.down_for() < _RECONNECT_GRACE_SECONDS

    def middleware(self) -> aiohttp.ClientMiddlewareType:
        source = self.table.source
        path = source.kind.path(source.namespace)
        return kopf_shims.middleware(
            path,
            metadata_only=source.metadata_only,
            on_list=self._listed,
            on_watch=self._opened,
            took_echo=self.table.took_echo,
        )

    def _listed(self) -> None:
        self.relisted = True

    def _opened(self, stream: aiohttp.ClientResponse) -> None:
        self.stream = stream
        if self.relisted:
            self.relisted = False
            self.resync.set()


class Watches:
    """Runs a watch for each cache, and says when all of them have listed."""

    def __init__(
        self,
        credentials: Credentials,
        tables: Sequence[Cache],
        *,
        timeout: timedelta,
        after_start: Callable[[], None],
    ) -> None:
        self.all = [ResourceWatch(table) for table in tables]
        self.synced = asyncio.Event()
        self._credentials, self._timeout = credentials, timeout
        self._after_start = after_start

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for watch in self.all:
                tasks.create_task(self._resync(watch))
            for group in _groups(self.all):
                tasks.create_task(self._supervise(group))
            while True:
                await asyncio.sleep(1)
                for watch in self.all:
                    watch.down_for()

    async def _resync(self, watch: ResourceWatch) -> None:
        """kopf's lists report no deletions and do not say when they end, so each is followed by our own."""
        while True:
            await watch.resync.wait()
            watch.resync.clear()
            try:
                await watch.table.fetch_all()
            except ApiError as error:
                log.warning("Cannot list %s: %s", watch.name, error)
                await asyncio.sleep(_RESTART_SECONDS)
                watch.resync.set()
                continue
            watch.synced = True
            if all(each.synced for each in self.all):
                self.synced.set()

    async def _supervise(self, group: list[ResourceWatch]) -> None:
        while True:
            try:
                async with self._credentials.session([watch.middleware() for watch in group]) as session:
                    await self._run_kopf(group, session)
            except Exception as error:
                log.warning("The watches stopped, and start again: %s", error or type(error).__name__)
            await asyncio.sleep(_RESTART_SECONDS)

    async def _run_kopf(self, group: list[ResourceWatch], session: aiohttp.ClientSession) -> None:
        namespace = group[0].table.source.namespace
        registry, settings = _kopf_setup(group)
        settings.watching.inactivity_timeout = self._timeout.total_seconds()
        login = kopf.AiohttpSession(server=self._credentials.server, aiohttp_session=session)
        logins = [login]

        @kopf.on.login(registry=registry)
        async def log_in(**_: Any) -> kopf.AiohttpSession | None:
            return logins.pop() if logins else None  # kopf closes a session that got a 401, so start afresh.

        # Not kopf.operator(): on exit, it cancels every task that was created after it started.
        tasks = await kopf.spawn_tasks(
            registry=registry,
            settings=settings,
            standalone=True,
            clusterwide=namespace is None,
            namespaces=[namespace] if namespace else [],
        )
        self._after_start()
        guard = asyncio.create_task(_until_stuck(group))
        try:
            done, _ = await asyncio.wait([*tasks, guard], return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in (*tasks, guard):
                task.cancel()
            await asyncio.gather(*tasks, guard, return_exceptions=True)
        for task in done:
            if not task.cancelled():
                task.result()


async def _until_stuck(group: list[ResourceWatch]) -> None:
    """kopf never looks again for a kind that was missing when it started."""
    for watch in group:
        watch.stream, watch.relisted = None, False
    while True:
        await asyncio.sleep(10)
        if missing := [watch.name for watch in group if watch.stream is None and not watch.relisted]:
            raise RuntimeError(f"no watch on {', '.join(missing)}; are the CRDs installed?")


def _groups(watches: list[ResourceWatch]) -> list[list[ResourceWatch]]:
    """One kopf instance has one namespace scope, and one label selector for each kind."""
    groups: list[list[ResourceWatch]] = []
    for watch in watches:
        source = watch.table.source
        for group in groups:
            sources = [member.table.source for member in group]
            if all(other.namespace == source.namespace and other.kind != source.kind for other in sources):
                group.append(watch)
                break
        else:
            groups.append([watch])
    return groups


def _kopf_setup(group: list[ResourceWatch]) -> tuple[kopf.OperatorRegistry, kopf.OperatorSettings]:
    registry, settings = kopf.OperatorRegistry(), kopf.OperatorSettings()
    settings.scanning.disabled = True
    settings.posting.enabled = False
    settings.persistence.diffbase_storage = kopf_shims.NoDiffs()
    settings.process.ultimate_exiting_timeout = None
    settings.networking.error_backoffs = (0.5, 1, 1, 2)
    settings.networking.connect_timeout = 10
    settings.networking.request_timeout = 60  # A list that hangs is a watch that never opens.
    settings.watching.chunk_size = 1
    settings.queueing.idle_timeout = 0.5
    settings.queueing.exit_timeout = 0.5
    for watch in group:
        source = watch.table.source
        selector = (source.kind.api_version, source.kind.plural)
        if source.label:
            settings.watching.label_selectors[selector] = source.label
        kopf.on.event(*selector, registry=registry, id=watch.name, param=watch.table)(_feed)
    return registry, settings


async def _feed(event: kopf.RawEvent, param: Any = None, **_: Any) -> None:
    if event["type"] == "DELETED":
        param.deleted(dict(event["object"]))
    else:
        param.put(dict(event["object"]))
