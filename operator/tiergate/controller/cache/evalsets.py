"""EvalSets with their files read in. Each version is read once, off the event loop."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from weakref import WeakValueDictionary

from pydantic import ValidationError

from tiergate.api.base import explain
from tiergate.api.catalog import Policy
from tiergate.api.evalset import EvalSetSpec
from tiergate.api.meta import ObjectKey
from tiergate.api.names import CASES_LABEL
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.controller.cache.store import Store
from tiergate.evals.evalset.resolve import build_suite, files_of, referenced_files, summarize
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.gate.facts import EvalSetVersion
from tiergate.kube.cache import Cached
from tiergate.kube.deep_json import TOO_DEEP, is_too_deep

log = logging.getLogger(__name__)

LOADING = Problem(Reason.EVAL_SET_LOADING, "the EvalSet is still being read")


@dataclass
class _Known:
    identity: tuple[str, int]
    config_maps: list[str]
    versions: list[tuple[str, int] | None] | None = None
    content: EvalSetVersion | Problem = LOADING
    reading: asyncio.Future[EvalSetVersion | Problem] | None = None


class EvalSetCache:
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

    def content(self, key: ObjectKey) -> EvalSetVersion | Problem:
        """Returns LOADING, and calls on_loaded later, rather than make a worker wait."""
        entry = self._store.eval_sets.get(key)
        if entry is None:
            return Problem(Reason.EVAL_SET_NOT_FOUND, f"there is no EvalSet {key.name}")
        known, files = self._look_up(entry), self._files(key)
        versions = [(file.uid, file.version) if file else None for file in files.values()]
        if versions == known.versions:
            return known.content
        known.versions = versions
        if known.reading:
            known.reading.cancel()
        known.content = LOADING
        known.reading = asyncio.create_task(self._read(entry, files))
        known.reading.add_done_callback(lambda reading: self._finish(key, known, versions, reading))
        return LOADING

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


def _config_maps(entry: Cached) -> list[str]:
    try:
        spec = EvalSetSpec.model_validate({**entry.body()["spec"], "cases": []})
    except ValueError:
        return []  # _suite reports the fault.
    return sorted({reference.name for reference in referenced_files(spec)})


def _suite(entry: Cached, config_maps: dict[str, Cached | None]) -> tuple[EvalSetSpec, ResolvedEvalSet]:
    written = entry.body()["spec"]
    if is_too_deep(written):
        raise Problem(Reason.EVAL_SET_INVALID, f"the EvalSet is invalid: {TOO_DEEP}")
    try:
        spec = EvalSetSpec.model_validate(written)
    except ValidationError as error:
        raise Problem(Reason.EVAL_SET_INVALID, f"the EvalSet is invalid: {explain(error)}") from None
    files: dict[tuple[str, str], bytes] = {}
    for name, config_map in config_maps.items():
        if config_map is None:
            raise Problem(
                Reason.CASES_NOT_FOUND, f"there is no ConfigMap {name} with the label {CASES_LABEL}"
            )
        files |= {(name, key): data for key, data in files_of(config_map.body()).items()}
    return spec, build_suite(spec, files)


def _content(entry: Cached, config_maps: dict[str, Cached | None]) -> EvalSetVersion | Problem:
    try:
        spec, suite = _suite(entry, config_maps)
        return EvalSetVersion(entry.key.name, entry.generation, spec.version, summarize(suite))
    except Problem as problem:
        return Problem(problem.reason, problem.message)  # Without the traceback, which holds the files.
    except Exception as error:
        # Only the type is logged, since the text may quote a prompt. Upgrades must go on regardless.
        log.error("Cannot read an EvalSet: %s", type(error).__name__, extra=entry.key._asdict())
        return Problem(Reason.EVAL_SET_INVALID, f"the EvalSet cannot be read ({type(error).__name__})")
