"""Moves a run's frozen input between a file and its ConfigMaps in the runs namespace, a part at a time."""

import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

from tiergate.api.base import Json
from tiergate.api.evalrun import Run
from tiergate.api.meta import ObjectKey
from tiergate.api.tierdecision import EndedRun
from tiergate.controller.cache.store import Store
from tiergate.controller.isolation.workshop import Workshop
from tiergate.controller.runs.jobs import input_config_map, of_run
from tiergate.controller.settings import Settings
from tiergate.kube.cache import key_of
from tiergate.kube.client import Conflict, NotFound, Rejected
from tiergate.stored.inputs import bytes_of, evidence_config_map, parts_of
from tiergate.stored.labels import runs_selector

log = logging.getLogger(__name__)


class FrozenInputs:
    """Uploads, downloads and copies frozen inputs. The store holds only their metadata."""

    def __init__(self, store: Store, settings: Settings, workshop: Workshop) -> None:
        self._store, self._settings, self._transfer = store, settings, workshop.transfer

    async def upload(self, owner: ObjectKey, run: Run, file: Path) -> list[str]:
        """Returns the names of the ConfigMaps."""
        created = []
        for number, data in enumerate(parts_of(file)):
            config_map = input_config_map(owner, run, number, data, self._settings)
            async with self._transfer:
                await self._store.inputs.create(config_map)
            created.append(config_map["metadata"]["name"])
        return created

    async def download(self, owner: ObjectKey, run: Run, file: Path) -> None:
        await self._store.inputs.fetch_group(owner, runs_selector(owner))
        with file.open("wb") as packed:
            async for part in self._parts(owner, run):
                packed.write(bytes_of(part))

    async def keep_as_evidence(self, agent: ObjectKey, result: EndedRun, owners: list[Json]) -> None:
        try:
            async for part in self._parts(agent, result.run):
                with suppress(Conflict):
                    await self._store.evidence.create(evidence_config_map(agent, result, part, owners))
        except (Rejected, NotFound) as error:
            log.warning("The cases of %s cannot be kept: %s", result.run.name, error, extra={"agent": agent})

    async def _parts(self, owner: ObjectKey, run: Run) -> AsyncIterator[Json]:
        for known in of_run(self._store.inputs.grouped(owner), run.id):
            async with self._transfer:
                part = await self._store.inputs.fetch(key_of(known), whole=True)
            if part:
                yield part
