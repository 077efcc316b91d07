"""What each EvalSet holds. Each content is read once; a summary stays in memory, and the rest on disk."""

import hashlib
import shutil
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from pydantic_core import to_json

from tiergate.api.base import format_duration
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.controller.cache.store import Store
from tiergate.controller.isolation import tasks
from tiergate.controller.isolation.pool import OverBudget, WorkFailed
from tiergate.controller.isolation.workshop import Desk, Workshop
from tiergate.evals.evalset.policy import EvalSetSummary
from tiergate.gate.facts import Edited, EvalSetState, EvalSetVersion, Loading
from tiergate.kube import clock
from tiergate.kube.background import Background
from tiergate.kube.client import NotFound

_PATIENCE = timedelta(minutes=10)  # Or endless edits would keep old evidence from ever being called stale.
_DISK_BYTES = 2 << 30  # Past it, the sets that were used longest ago must be read again when they are needed.


@dataclass(frozen=True)
class _Versions:
    """The objects that an EvalSet is read from, as the store has them."""

    uid: str
    generation: int
    version: str | None
    config_maps: dict[str, tuple[str, int] | None]


@dataclass(eq=False)
class _Content:
    """The result of one reading. EvalSets with the same content share it."""

    summary: EvalSetSummary | Problem
    file: Path | None = None
    size: int = 0


@dataclass(frozen=True)
class _Read:
    versions: _Versions
    content: _Content
    edited: Edited | None


@dataclass
class _Unread:
    """An EvalSet whose reading has begun, and may have been started again by edits."""

    since: datetime
    versions: _Versions
    note: str = ""
    restless: bool = False


class EvalSetCache:
    """`load` starts reading an EvalSet beside the reconciles, and `content` only looks."""

    def __init__(self, store: Store, workshop: Workshop, on_change: Callable[[ObjectKey], None]) -> None:
        self._store, self._workshop, self._on_change = store, workshop, on_change
        self._read: dict[ObjectKey, _Read] = {}
        self._unread: dict[ObjectKey, _Unread] = {}
        self._contents = weakref.WeakValueDictionary[str, _Content]()  # By digest.
        self._on_disk = weakref.WeakKeyDictionary[_Content, None]()  # The least recently used is first.
        self.background = Background("Reading an EvalSet", on_change)

    def forget(self, key: ObjectKey) -> None:
        self.background.cancel(key)
        self._read.pop(key, None)
        self._unread.pop(key, None)

    def config_maps(self, key: ObjectKey) -> list[str]:
        """The names of the ConfigMaps that an EvalSet refers to."""
        entry = self._store.eval_sets.get(key)
        return list(entry.body()["spec"]["configMaps"]) if entry else []

    def content(self, key: ObjectKey) -> EvalSetState:
        versions, read = self._versions(key), self._read.get(key)
        if versions is None:
            return Problem(Reason.EVAL_SET_NOT_FOUND, f"there is no EvalSet {key.name}")
        if read is None or read.versions != versions:
            unread = self._unread.get(key)
            if unread and unread.restless:
                cause = (
                    f"the EvalSet has been edited faster than it can be read for {format_duration(_PATIENCE)}"
                )
                return Problem(Reason.EVAL_SET_INVALID, cause)
            return Loading(unread.note if unread else "")
        if isinstance(summary := read.content.summary, Problem):
            return summary
        return EvalSetVersion(key.name, versions.generation, versions.version, summary, read.edited)

    def load(self, key: ObjectKey) -> None:
        """An edit kills the worker that was reading the content before it."""
        versions, read = self._versions(key), self._read.get(key)
        if versions is None or (read and read.versions == versions):
            self.background.cancel(key)
            self._unread.pop(key, None)
            return
        unread = self._unread.setdefault(key, _Unread(clock.now(), versions))
        if unread.versions != versions and not unread.restless and clock.now() >= unread.since + _PATIENCE:
            unread.restless = True
            self._on_change(key)
        unread.versions = versions
        self.background.ensure(key, versions, lambda: self._load(key, versions, unread))

    def stop(self) -> None:
        """For a replica that has lost the Lease."""
        self.background.cancel_all()
        self._unread.clear()

    def copy_resolved(self, key: ObjectKey, target: Path) -> EvalSetSummary | None:
        """Puts the set, with its files read in, at `target`. None if it is invalid or yet to be read."""
        if not isinstance(current := self.content(key), EvalSetVersion):
            return None
        content = self._read[key].content
        if content.file is None or not content.file.exists():
            content.file = None
            del self._read[key]
            self._on_change(key)
            return None
        target.hardlink_to(content.file)
        self._on_disk[content] = self._on_disk.pop(content, None)
        return current.suite

    def _versions(self, key: ObjectKey) -> _Versions | None:
        if (entry := self._store.eval_sets.get(key)) is None:
            return None
        spec = entry.body()["spec"]
        files = {
            name: self._store.case_files.get(ObjectKey(key.namespace, name)) for name in spec["configMaps"]
        }
        versions = {name: (file.uid, file.version) if file else None for name, file in files.items()}
        return _Versions(entry.uid, entry.generation, spec["version"], versions)

    async def _load(self, key: ObjectKey, versions: _Versions, unread: _Unread) -> None:
        def note(text: str) -> None:
            unread.note = text
            self._on_change(key)

        async with self._workshop.desk(key.namespace, note) as desk:
            digest = await self._download(key, versions, desk.folder)
            if self._versions(key) != versions:
                return
            content = self._contents.get(digest)
            if content is None or not (content.file or isinstance(content.summary, Problem)):
                content = self._contents[digest] = await self._read_on(desk, versions)
        self._read[key] = _Read(versions, content, self._edited(key, versions, content))
        self._unread.pop(key, None)

    def _edited(self, key: ObjectKey, versions: _Versions, content: _Content) -> Edited | None:
        """The object whose edit led to this content: a file if only files changed, or else the EvalSet."""
        before, kind, entry = self._read.get(key), "EvalSet", self._store.eval_sets.get(key)
        if before and before.content is content:
            return before.edited
        if before and (before.versions.uid, before.versions.generation) == (
            versions.uid,
            versions.generation,
        ):
            changed = (
                n for n, now in versions.config_maps.items() if now != before.versions.config_maps.get(n)
            )
            if file := self._store.case_files.get(ObjectKey(key.namespace, next(changed, ""))):
                kind, entry = "ConfigMap", file
        return Edited(kind, entry.key.name, entry.body()["metadata"]["annotations"]) if entry else None

    async def _download(self, key: ObjectKey, versions: _Versions, folder: Path) -> str:
        """One object at a time. Returns the digest of all that the reading depends on."""
        digest = hashlib.sha256()

        def keep(file: Path, document: object) -> None:
            file.write_bytes(text := to_json(document))
            digest.update(text)

        async with self._workshop.transfer:
            entry = self._store.eval_sets.get(key)
            small = entry.body()["wholeSpec"] if entry else None
            body = await self._store.eval_sets.fetch(key) if small is None else {"spec": small}
            if body is None:
                raise NotFound(404, f"the EvalSet {key} is gone")
            keep(folder / tasks.SPEC, {**body.pop("spec"), "version": None})
        for number, (name, version) in enumerate(versions.config_maps.items()):
            if version is None:
                continue
            async with self._workshop.transfer:
                found = await self._store.case_files.fetch(ObjectKey(key.namespace, name), whole=True) or {}
                metadata = {"name": name, "labels": {self._store.case_files.source.label: ""}}
                data = {field: found.pop(field, None) for field in ("data", "binaryData")}
                keep(tasks.config_map_file(folder, number), {"metadata": metadata, **data})
                del data
        return digest.hexdigest()

    async def _read_on(self, desk: Desk, versions: _Versions) -> _Content:
        try:
            summary = await desk.run(tasks.read_eval_set, list(versions.config_maps))
        except Problem as problem:
            return _Content(problem.detached())
        except WorkFailed as failure:
            cure = "; use fewer or simpler cases and checks" if isinstance(failure, OverBudget) else ""
            return _Content(Problem(Reason.EVAL_SET_INVALID, f"the EvalSet cannot be read: {failure}{cure}"))
        folder = self._workshop.new_folder()
        file = (desk.folder / tasks.RESOLVED).rename(folder / tasks.RESOLVED)
        content = _Content(summary, file, file.stat().st_size)
        weakref.finalize(content, shutil.rmtree, folder, ignore_errors=True)
        self._make_room(content.size)
        self._on_disk[content] = None
        return content

    def _make_room(self, size: int) -> None:
        excess = size + sum(content.size for content in self._on_disk) - _DISK_BYTES
        for content in list(self._on_disk) if excess > 0 else ():
            if content.file:
                content.file.unlink(missing_ok=True)
            content.file = None
            del self._on_disk[content]
            if (excess := excess - content.size) <= 0:
                return
