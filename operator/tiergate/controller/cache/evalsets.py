"""EvalSets with their files read in. Each version is read once, off the event loop."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from pydantic import ValidationError

from tiergate.api.base import explain
from tiergate.api.catalog import Policy
from tiergate.api.evalset import EvalSetSpec
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.controller.cache.store import Store
from tiergate.evals.evalset.files import config_map_names
from tiergate.evals.evalset.resolve import resolve, summarize
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.gate.facts import EvalSetState, EvalSetVersion, Loading
from tiergate.kube.cache import Cached
from tiergate.kube.deep_json import TOO_DEEP, is_too_deep

log = logging.getLogger(__name__)


@dataclass
class _Known:
    identity: tuple[str, int]
    config_maps: list[str]
    versions: list[tuple[str, int] | None] | None = None
    content: EvalSetState = field(default_factory=Loading)
    reading: asyncio.Future[EvalSetVersion | Problem] | None = None


class EvalSetCache:
    """What each EvalSet holds. `load` starts reading one, and `content` only looks."""

    def __init__(self, store: Store, on_loaded: Callable[[ObjectKey], None]) -> None:
        self._store, self._on_loaded = store, on_loaded
        self._known: dict[ObjectKey, _Known] = {}
        self._reader = ThreadPoolExecutor(max_workers=1, thread_name_prefix="suites")
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def close(self) -> None:
        self._reader.shutdown(wait=False, cancel_futures=True)

    def forget(self, key: ObjectKey) -> None:
        known = self._known.pop(key, None)
        if known and known.reading:
            known.reading.cancel()

    def config_maps(self, key: ObjectKey) -> list[str]:
        """The names of the ConfigMaps that an EvalSet refers to."""
        entry = self._store.eval_sets.get(key)
        return self._look_up(entry).config_maps if entry else []

    def content(self, key: ObjectKey) -> EvalSetState:
        entry, known = self._store.eval_sets.get(key), self._known.get(key)
        if entry is None:
            return Problem(Reason.EVAL_SET_NOT_FOUND, f"there is no EvalSet {key.name}")
        if known is None or known.identity != (entry.uid, entry.generation):
            return Loading()
        return known.content if known.versions == _versions(self._files(key)) else Loading()

    def load(self, key: ObjectKey) -> None:
        """Starts reading the EvalSet if it has changed, and calls on_loaded later."""
        if (entry := self._store.eval_sets.get(key)) is None:
            return
        known, files = self._look_up(entry), self._files(key)
        if (versions := _versions(files)) == known.versions:
            return
        if known.reading:
            known.reading.cancel()
        known.versions, known.content = versions, Loading()
        known.reading = asyncio.create_task(self._read(entry, files))
        known.reading.add_done_callback(lambda reading: self._finish(key, known, versions, reading))

    async def suite(self, key: ObjectKey, digest: str, policy: Policy) -> ResolvedEvalSet | None:
        """The full content, if it still has this digest."""
        entry, files = self._store.eval_sets.get(key), self._files(key)

        def read() -> ResolvedEvalSet | None:
            try:
                suite = _suite(entry, files)[1] if entry else None
            except Problem:
                return None
            return suite if suite and summarize(suite).digest_under(policy) == digest else None

        return await asyncio.to_thread(read)

    async def _read(self, entry: Cached, files: dict[str, Cached | None]) -> EvalSetVersion | Problem:
        """Even a small set can be slow, as with a regex in each row. So namespaces take turns."""
        turn = self._turns.setdefault(entry.key.namespace, asyncio.Lock())
        async with turn:
            return await asyncio.get_running_loop().run_in_executor(self._reader, _content, entry, files)

    def _finish(
        self,
        key: ObjectKey,
        known: _Known,
        versions: object,
        reading: asyncio.Future[EvalSetVersion | Problem],
    ) -> None:
        if not reading.cancelled() and known.versions is versions:
            known.content = reading.result()
            self._on_loaded(key)

    def _files(self, key: ObjectKey) -> dict[str, Cached | None]:
        return {
            name: self._store.case_files.get(ObjectKey(key.namespace, name)) for name in self.config_maps(key)
        }

    def _look_up(self, entry: Cached) -> _Known:
        known = self._known.get(entry.key)
        if known is None or known.identity != (entry.uid, entry.generation):
            self.forget(entry.key)
            known = self._known[entry.key] = _Known((entry.uid, entry.generation), _config_maps(entry))
        return known


def _versions(files: dict[str, Cached | None]) -> list[tuple[str, int] | None]:
    return [(file.uid, file.version) if file else None for file in files.values()]


def _config_maps(entry: Cached) -> list[str]:
    try:
        spec = EvalSetSpec.model_validate({**entry.body()["spec"], "cases": []})
    except ValueError:
        return []  # _suite reports the fault.
    return config_map_names(spec)


def _suite(entry: Cached, config_maps: dict[str, Cached | None]) -> tuple[EvalSetSpec, ResolvedEvalSet]:
    written = entry.body()["spec"]
    if is_too_deep(written):
        raise Problem(Reason.EVAL_SET_INVALID, f"the EvalSet is invalid: {TOO_DEEP}")
    try:
        spec = EvalSetSpec.model_validate(written)
    except ValidationError as error:
        raise Problem(Reason.EVAL_SET_INVALID, f"the EvalSet is invalid: {explain(error)}") from None
    return spec, resolve(spec, lambda name: found.body() if (found := config_maps.get(name)) else None)


def _content(entry: Cached, config_maps: dict[str, Cached | None]) -> EvalSetVersion | Problem:
    try:
        spec, suite = _suite(entry, config_maps)
        return EvalSetVersion(entry.key.name, entry.generation, spec.version, summarize(suite))
    except Problem as problem:
        return problem.detached()  # Without the traceback, which holds the files.
    except Exception as error:
        # Only the type is logged, since the text may quote a prompt. Upgrades must go on regardless.
        log.error("Cannot read an EvalSet: %s", type(error).__name__, extra=entry.key._asdict())
        return Problem(Reason.EVAL_SET_INVALID, f"the EvalSet cannot be read ({type(error).__name__})")
