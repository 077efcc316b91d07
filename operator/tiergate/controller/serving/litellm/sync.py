"""Keeps the LiteLLM proxy's model_list, and rolls the proxy. One pass covers the fleet, so bursts merge."""

import asyncio
import logging
from contextlib import suppress
from datetime import datetime

from tiergate.api import names
from tiergate.api.base import Json, clip
from tiergate.api.conditions import Claim
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.controller.cache.catalogs import ParsedCatalogs
from tiergate.controller.cache.restores import Restores
from tiergate.controller.cache.store import Store
from tiergate.controller.serving.litellm.facts import agent_states
from tiergate.controller.serving.litellm.status import LiteLLMStatus
from tiergate.controller.settings import Settings
from tiergate.kube import clock
from tiergate.kube.client import CONFIG_MAP, DEPLOYMENT, ApiError, Conflict, Kube, NotFound, Rejected
from tiergate.serving.litellm.model_list import (
    SIZE_LIMIT,
    ModelList,
    asks_for_aliases,
    model_list,
    must_roll,
    proxy_usage,
)
from tiergate.serving.rollout import short_digest
from tiergate.serving.workloads import read_workload

log = logging.getLogger(__name__)

_KEY = "models.yaml"
_ROLE = "litellm"
_OWNER = f"{names.GROUP}/installation"
_SOURCES = f"{names.GROUP}/sources"
_IDLE_BATCHES = 2  # The proxy's namespace is polled, so that losing it cannot stop the gate's watches.


class LiteLLMSync:
    """The loop that writes the list in batches, and restarts the proxy when it has changed."""

    def __init__(
        self, kube: Kube, store: Store, settings: Settings, catalogs: ParsedCatalogs, status: LiteLLMStatus
    ) -> None:
        self._kube, self._store, self._settings = kube, store, settings
        self._catalogs, self._status = catalogs, status
        self._namespace, self._name = settings.litellm_namespace, settings.litellm_config_map
        self._restores = Restores(store, settings.restore_settle)
        self._list = ModelList()
        self._changed = asyncio.Event()
        for table in (store.models, store.records, store.catalogs):
            table.listeners.append(lambda _old, _new: self._changed.set())

    async def run(self) -> None:
        batch = max(self._settings.litellm_batch.total_seconds(), 1)
        self._list = ModelList()
        while True:
            await asyncio.sleep(batch)
            self._changed.clear()
            await self._report()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _IDLE_BATCHES * batch)

    async def _report(self) -> None:
        catalogs = self._catalogs.valid
        try:
            usage = await self._sync()
        except Conflict:
            self._changed.set()
            return
        except Problem as problem:
            usage = Claim(False, problem.reason, f"The model list is not written: {problem.message}.")
        except (Rejected, NotFound) as error:
            usage = Claim(False, Reason.WRITE_REFUSED, f"The API server refuses: {clip(str(error), 800)}")
        except ApiError as error:
            log.warning("Cannot update LiteLLM, and tries again: %s", error)
            return
        except Exception:
            log.exception("Cannot update LiteLLM, and tries again.")  # The gate must go on.
            return
        self._status.show(catalogs, usage, self._list.faults)

    async def _sync(self) -> Claim:
        # The list is read before the models that it derives from, and is the precondition of its write.
        # So a leader that has been replaced cannot write an older state over a newer one.
        name = self._settings.litellm_deployment
        asked = any(map(asks_for_aliases, self._catalogs.valid.values()))
        current = await self._kube.get(CONFIG_MAP, self._namespace, self._name)
        if current is None and not asked:
            return Claim(False, Reason.NOT_ASKED, "No catalog asks for aliases.")
        if current is not None and not self._is_ours(current):
            raise Problem(
                Reason.CONFIG_MAP_NOT_OURS,
                f"the ConfigMap {self._namespace}/{self._name} is not this installation's. "
                "Delete it, or choose another litellm.configMap in the chart",
            )
        if self._wanted(current) != current:
            await asyncio.gather(self._store.models.fetch_all(), self._store.catalogs.fetch_all())
            if (wanted := self._wanted(current)) != current:
                write = self._kube.replace if current else self._kube.create
                current = await write(CONFIG_MAP, wanted)
        assert current is not None
        if not name:
            return Claim(True, Reason.WRITTEN, f"The ConfigMap {self._namespace}/{self._name} is up to date.")
        return await self._roll(name, current["metadata"]["annotations"][names.REVISION_ANNOTATION])

    def _is_ours(self, config_map: Json) -> bool:
        metadata = config_map["metadata"]
        found = metadata.get("labels", {}).get(names.ROLE_LABEL), metadata.get("annotations", {}).get(_OWNER)
        return found == (_ROLE, self._settings.installation)

    def _wanted(self, current: Json | None) -> Json:
        now, written = clock.now(), current.get("data", {}).get(_KEY, "") if current else ""
        agents = agent_states(self._store)
        self._list = model_list(
            agents, self._catalogs.valid, written=written, doubted=self._list.doubted, now=now
        )
        if current is None:
            self._await_the_whole_fleet(now)
        text = self._list.text
        if len(text) > SIZE_LIMIT:
            raise Problem(
                Reason.TOO_LARGE,
                f"its {len(self._list.routes)} aliases take {len(text)} bytes, and the limit is {SIZE_LIMIT}",
            )
        body = current or CONFIG_MAP.new({"name": self._name, "namespace": self._namespace})
        metadata = body["metadata"]
        annotations = metadata.get("annotations", {})
        revision = annotations.get(names.REVISION_ANNOTATION)
        if text != written or revision is None:
            revision = short_digest(text, revision)
        ours = {
            _OWNER: self._settings.installation,
            _SOURCES: self._list.sources,
            names.REVISION_ANNOTATION: revision,
        }
        labels = metadata.get("labels", {}) | {names.ROLE_LABEL: _ROLE}
        metadata = metadata | {"labels": labels, "annotations": annotations | ours}
        wanted = body | {"metadata": metadata, "data": {_KEY: text}}
        if wanted != current and self._restores.under_way(now):
            raise Problem(Reason.RESTORE_IN_PROGRESS, "records are still being restored")
        return wanted

    def _await_the_whole_fleet(self, now: datetime) -> None:
        """A first list has no earlier aliases to keep. An agent that stays in doubt is left out."""
        settle = self._settings.restore_settle
        if alias := next(
            (alias for alias, since in self._list.doubted.items() if now < since + settle), None
        ):
            raise Problem(Reason.AGENTS_PENDING, f"{alias} has yet to publish its model")

    async def _roll(self, name: str, revision: str) -> Claim:
        body = await self._kube.get(DEPLOYMENT, self._namespace, name)
        if body is None:
            return Claim(
                False, Reason.NO_WORKLOAD, f"There is no Deployment {self._namespace}/{name} to roll."
            )
        annotation = names.litellm_annotation(self._name)
        proxy = read_workload(DEPLOYMENT.name, body, self._name, annotation)
        if must_roll(proxy, revision):
            patch = {"spec": {"template": {"metadata": {"annotations": {annotation: revision}}}}}
            body = await self._kube.merge(DEPLOYMENT, body, patch)
            proxy = read_workload(DEPLOYMENT.name, body, self._name, annotation)
            log.info("Restarted the LiteLLM proxy for %d aliases.", len(self._list.routes))
        return proxy_usage(proxy, revision, self._name)
