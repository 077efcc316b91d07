"""Gives each piece of slow work a folder and the use of the workers. Large content stays on disk."""

import asyncio
import fcntl
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from tiergate.controller.isolation.pool import WorkerPool

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

WAITING = "it waits for a worker, which namespaces take in turn"
WORKING = "a worker is busy with it"
_PREFIX = "tiergate-operator-"
_QUIET_SECONDS = 3  # Quicker work is not worth a write to a status.
_DESKS_PER_NAMESPACE = 2  # Bounds the disk that one team's queue can take.
_TRANSFERS = 4  # Bounds the memory that objects take on their way to and from disk.


class Desk:
    """One piece of work. Once it has proved slow, `on_note` is told what it is doing."""

    def __init__(self, pool: WorkerPool, namespace: str, on_note: Callable[[str], None]) -> None:
        self._pool, self._namespace, self._on_note = pool, namespace, on_note
        self._note, self._slow = WAITING, False
        self.folder = Path()

    async def run(
        self,
        task: Callable[Concatenate[Path, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Calls `task(folder, ...)` in a worker. Raises the task's Problem, or WorkFailed."""
        return await self._pool.run(self._namespace, partial(task, self.folder, *args, **kwargs), self._turn)

    def proved_slow(self) -> None:
        self._slow = True
        self._on_note(self._note)

    def _turn(self, has_worker: bool) -> None:
        before, self._note = self._note, WORKING if has_worker else WAITING
        if self._slow and self._note != before:
            self._on_note(self._note)


def _claim_folder() -> tuple[Path, int]:
    """A folder is locked while its operator lives. Others are removed, since /tmp outlasts a container."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*.claimed"):
        with suppress(OSError), (folder / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    held = os.open(folder / "lock", os.O_CREAT | os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    return folder.rename(f"{folder}.claimed"), held


class Workshop:
    """The workers, and the operator's temporary folder."""

    def __init__(self, pool: WorkerPool) -> None:
        self._pool = pool
        self._folder, self._lock = _claim_folder()
        self._desks: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self.transfer = asyncio.Semaphore(_TRANSFERS)

    def close(self) -> None:
        self._pool.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        os.close(self._lock)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder))

    @asynccontextmanager
    async def desk(
        self, namespace: str, on_note: Callable[[str], None] = lambda _: None
    ) -> AsyncIterator[Desk]:
        desk = Desk(self._pool, namespace, on_note)
        timer = asyncio.get_running_loop().call_later(_QUIET_SECONDS, desk.proved_slow)
        try:
            async with self._desks.setdefault(namespace, asyncio.Semaphore(_DESKS_PER_NAMESPACE)):
                desk.folder = self.new_folder()
                try:
                    yield desk
                finally:
                    shutil.rmtree(desk.folder, ignore_errors=True)
        finally:
            timer.cancel()
