"""Keeps the LiteLLM proxy on the current model_list, and tells the catalogs and the gate how far it is."""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import httpx

from tiergate.api.base import clip
from tiergate.api.conditions import Claim
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.published import AliasState
from tiergate.api.reasons import Reason
from tiergate.controller.cache.catalogs import ParsedCatalogs
from tiergate.controller.cache.restores import Restores
from tiergate.controller.cache.store import Store
from tiergate.controller.serving.litellm.proxy import Proxy
from tiergate.controller.serving.litellm.status import LiteLLMStatus
from tiergate.controller.serving.litellm.writer import ListWriter
from tiergate.controller.settings import Settings
from tiergate.kube.client import ApiError, Conflict, Kube, NotFound, Rejected
from tiergate.serving.litellm.model_list import AgentState, asks_for_aliases
from tiergate.serving.litellm.routes import reads_any
from tiergate.serving.litellm.text import Entry

log = logging.getLogger(__name__)

_IDLE_BATCHES = 2  # The proxy's namespace is polled, so that losing it cannot stop the gate's watches.
_SHORTEST_PAUSE = 0.2
_REST = 3  # A pause lasts this many times the processor time of the pass before it.


class LiteLLMSync:
    """The loop. A roll is dear, so changes wait for a batch unless the proxy follows them by itself."""

    def __init__(
        self, kube: Kube, store: Store, settings: Settings, catalogs: ParsedCatalogs, status: LiteLLMStatus
    ) -> None:
        self._kube, self._store, self._settings = kube, store, settings
        self._catalogs, self._status = catalogs, status
        self._restores = Restores(store, settings.restore_settle)
        self._changed = asyncio.Event()
        for table in (store.models, store.records, store.catalogs):
            table.listeners.append(lambda _old, _new: self._changed.set())

    async def run(self) -> None:
        batch = max(self._settings.litellm_batch.total_seconds(), 1)
        writer = ListWriter(self._kube, self._store, self._settings, self._catalogs, self._restores)
        self._status.forget_aliases()
        async with httpx.AsyncClient(trust_env=False, verify=False) as http:  # It speaks no TLS.
            proxy = Proxy(self._kube, self._settings, http)
            passes = _Passes(writer, proxy, self._settings, self._catalogs, self._status)
            with suppress(ApiError):
                passes.followed = proxy.mounts_callback(await proxy.read())
            spent = 0.0
            while True:
                rolls = not passes.followed or proxy.replicas.need_a_roll
                await asyncio.sleep(batch if rolls else min(max(_REST * spent, _SHORTEST_PAUSE), batch))
                self._changed.clear()
                started = time.thread_time()
                settled = await passes.run_one()
                spent = time.thread_time() - started
                if settled:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._changed.wait(), _IDLE_BATCHES * batch)


class _Passes:
    """One leader's passes: write the list, get it into the proxy, and report."""

    def __init__(
        self,
        writer: ListWriter,
        proxy: Proxy,
        settings: Settings,
        catalogs: ParsedCatalogs,
        status: LiteLLMStatus,
    ) -> None:
        self._writer, self._proxy, self._settings = writer, proxy, settings
        self._catalogs, self._status = catalogs, status
        self._loaded: Mapping[str, Entry] = {}  # The entries that every replica has.
        self.followed = False

    async def run_one(self) -> bool:
        """Returns whether the next pass can wait for a change."""
        catalogs, had_callback = self._catalogs.valid, self._proxy.replicas.has_callback
        try:
            usage = await self._sync()
        except Conflict:
            return False
        except Problem as problem:
            usage = _not_written(problem)
        except (Rejected, NotFound) as error:
            usage = Claim(False, Reason.WRITE_REFUSED, f"The API server refuses: {clip(str(error), 800)}")
        except ApiError as error:
            log.warning("Cannot update LiteLLM, and tries again: %s", error)
            return await self._after_a_fault()
        except Exception:
            log.exception("Cannot update LiteLLM, and tries again.")  # The gate must go on.
            return True
        replicas = self._proxy.replicas
        if replicas.has_callback and not had_callback:  # The list may have lacked aliases that need it.
            return False
        self._status.show(catalogs, usage, self._writer.wanted.faults)
        self._show_aliases(usage)
        return usage.reason != Reason.ROLLING_OUT or not self.followed or replicas.need_a_roll

    async def _after_a_fault(self) -> bool:
        """A rollback may be waiting, and the API server may be struggling."""
        await asyncio.sleep(1)
        return not self.followed

    async def _sync(self) -> Claim:
        settings, proxy = self._settings, self._proxy
        before, self._loaded = self._loaded, {}
        current = await self._writer.read()
        if current is None and not any(map(asks_for_aliases, self._catalogs.valid.values())):
            return Claim(False, Reason.NOT_ASKED, "No catalog asks for aliases.")
        deployment = await proxy.read()
        self.followed = proxy.mounts_callback(deployment)
        has_callback = self.followed and proxy.replicas.has_callback
        written = await self._writer.write(current, followed=self.followed, has_callback=has_callback)
        namespace, name = settings.litellm_namespace, settings.litellm_deployment
        if not name:
            message = f"The ConfigMap {namespace}/{settings.litellm_config_map} is up to date."
            return Claim(True, Reason.WRITTEN, message)
        if deployment is None:
            return Claim(False, Reason.NO_WORKLOAD, f"There is no Deployment {namespace}/{name} to roll.")
        usage = await (proxy.deliver if self.followed else proxy.roll)(deployment, written.revision)
        if usage.holds or proxy.replicas.have_loaded:
            self._loaded = written.entries
        elif usage.reason == Reason.ROLLING_OUT and not proxy.replicas.need_a_roll:
            # A change of one alias that is on its way takes nothing from what is known of the others.
            self._loaded = {
                alias: each for alias, each in before.items() if written.entries.get(alias) == each
            }
        return _not_written(written.held) if written.held and not proxy.replicas.behind else usage

    def _show_aliases(self, usage: Claim) -> None:
        if not self._settings.litellm_deployment:
            return
        replicas = self._proxy.replicas
        message = usage.message if self.followed else "The proxy does not mount the chart's callback."
        unknown, unset = AliasState(self.followed and replicas.has_callback, {}, message, 0), replicas.unset
        states = {
            ObjectKey(*alias.split(".", 1)): self._state_of(alias, agent, unknown, unset)
            for alias, agent in self._writer.agents.items()
            if agent.awaits_proxy or alias in self._loaded
        }
        self._status.show_aliases(unknown, states)

    def _state_of(self, alias: str, agent: AgentState, unknown: AliasState, unset: set[str]) -> AliasState:
        wanted, entry = self._writer.wanted, self._loaded.get(alias)
        if refusal := wanted.refused.get(alias):
            return replace(unknown, message=f"The model list is incomplete: {refusal}.")
        if entry is None or entry != wanted.entries.get(alias) or alias in wanted.doubted:
            return unknown
        if unset and any(reads_any(arm.route, unset) for arm in entry.arms):
            return unknown
        return AliasState(unknown.has_callback, entry.weights, "", agent.in_force)


def _not_written(problem: Problem) -> Claim:
    return Claim(False, problem.reason, f"The model list is not written: {problem.message}.")
