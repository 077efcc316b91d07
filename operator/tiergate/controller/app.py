"""Puts the operator together, and runs it until it is told to stop."""

import asyncio
import logging
import signal
from collections.abc import Coroutine
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from tiergate.api.meta import ObjectKey
from tiergate.controller.agent.cleanup import Cleanup
from tiergate.controller.agent.events import EventPoster
from tiergate.controller.agent.gather import Gatherer
from tiergate.controller.agent.reconcile import AgentReconciler
from tiergate.controller.cache.catalogs import ParsedCatalogs
from tiergate.controller.cache.evalsets import EvalSetCache
from tiergate.controller.cache.store import Store
from tiergate.controller.isolation import tasks as worker_tasks
from tiergate.controller.isolation.budget import WorkerBudget
from tiergate.controller.isolation.pool import WorkerPool
from tiergate.controller.isolation.workshop import Workshop
from tiergate.controller.reserved_names import keep_names_reserved
from tiergate.controller.resource_status import reconcile_catalog, reconcile_eval_set
from tiergate.controller.routing import route_changes, wake_all, wake_eval_set, wake_owner
from tiergate.controller.runs.driver import RunDriver
from tiergate.controller.serving.litellm.status import LiteLLMStatus
from tiergate.controller.serving.litellm.sync import LiteLLMSync
from tiergate.controller.serving.rollouts import Rollouts
from tiergate.controller.settings import Settings
from tiergate.controller.telemetry.admission_probe import watch_admission_policy
from tiergate.controller.telemetry.health import serving
from tiergate.controller.telemetry.metrics import Metrics
from tiergate.controller.telemetry.run_series import RunsAndExemptions
from tiergate.controller.telemetry.status_series import TrialsAndAliases
from tiergate.controller.trial.reconcile import TrialReconciler
from tiergate.controller.watch.watcher import Watcher
from tiergate.controller.workers import work
from tiergate.kube import clock
from tiergate.kube.client import ApiError, Kube
from tiergate.kube.credentials import Credentials
from tiergate.kube.lease import Lease
from tiergate.kube.queue import Item, WorkQueue
from tiergate.kube.watches import Watches
from tiergate.stored.reports import Reports

log = logging.getLogger(__name__)

_RESYNC_SECONDS = 3600
_HEARTBEAT = timedelta(seconds=30)


async def run(settings: Settings) -> None:
    credentials = await Credentials.load(settings.kubeconfig, settings.context)
    async with credentials.session() as session:
        await Operator(settings, credentials, Kube(session, credentials.server)).run()


class Operator:
    """One replica: its watches, its Lease and, while it leads, its reconcilers."""

    def __init__(self, settings: Settings, credentials: Credentials, kube: Kube) -> None:
        self._settings, self._kube = settings, kube
        self._stop = asyncio.Event()
        metrics = self._metrics = Metrics()
        queue = self._queue = WorkQueue()
        store = self._store = Store(kube, settings)
        catalogs = self._catalogs = ParsedCatalogs(store.catalogs)
        budget = WorkerBudget(settings.worker_cpu, settings.worker_memory_mib)
        pool = WorkerPool(settings.content_workers, budget, preload=[worker_tasks.__name__])
        workshop = self._workshop = Workshop(pool)
        suites = self._suites = EvalSetCache(store, workshop, partial(wake_eval_set, store, queue))
        runs = self._runs = RunDriver(
            kube,
            store,
            settings,
            catalogs=catalogs,
            eval_sets=suites,
            workshop=workshop,
            wake=partial(wake_owner, queue),
        )
        watcher = self._watcher = Watcher(store, catalogs, settings, partial(wake_owner, queue))
        self._aliases = LiteLLMStatus(
            settings,
            lambda name: queue.add(Item("TierCatalog", ObjectKey("", name))),
            partial(wake_owner, queue),
        )
        gatherer = Gatherer(
            store,
            settings,
            catalogs,
            suites,
            runs.observer,
            spending=runs.spending,
            findings=watcher.findings,
            alias=self._aliases.state_of,
        )
        self._agents = AgentReconciler(
            store=store,
            gatherer=gatherer,
            runs=runs,
            cleanup=Cleanup(kube, store, settings.retention),
            events=EventPoster(kube),
            metrics=metrics,
        )
        self._trials = TrialReconciler(
            store=store, gatherer=gatherer, runs=runs, reports=Reports(kube), metrics=metrics
        )
        route_changes(store, queue, suites)
        self._rollouts = Rollouts(kube, store, store.workloads, queue) if store.workloads else None
        self._litellm = (
            LiteLLMSync(kube, store, settings, catalogs, self._aliases)
            if settings.litellm_namespace
            else None
        )
        # kopf installs signal handlers of its own each time that it starts.
        self._watches = Watches(
            credentials, store.tables, timeout=settings.watch_timeout, after_start=self._handle_signals
        )
        metrics.registry.register(
            RunsAndExemptions(
                fleet=metrics.fleet,
                jobs=store.jobs,
                slots=runs.slots,
                catalogs=catalogs,
                leads=lambda: self._leading,
            )
        )
        metrics.registry.register(
            TrialsAndAliases(
                trials=store.trials,
                catalogs=store.catalogs,
                installation=settings.installation,
                leads=lambda: self._leading,
            )
        )
        metrics.queue_depth.set_function(lambda: len(queue) + len(suites.background) if self._leading else 0)
        metrics.leader.set_function(lambda: self._leading)
        for watch in self._watches.all:
            metrics.watch_up.labels(watch.name).set_function(lambda watch=watch: watch.is_up)  # type: ignore[misc]
        self._leading = False

    async def run(self) -> None:
        self._handle_signals()
        settings = self._settings
        try:
            async with serving(settings.listen, self._metrics, self._watches):
                await _first_of(
                    self._stop.wait(),
                    self._watches.run(),
                    self._lead(),
                    watch_admission_policy(self._kube, settings.admission_policy, self._metrics),
                )
        finally:
            self._workshop.close()
        log.info("Stopped.")

    def _handle_signals(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self._stop.set)

    async def _lead(self) -> None:
        await self._watches.synced.wait()
        if self._settings.lease is None:
            await self._reconcile_all()
            return
        lease = Lease(self._kube, self._settings.runs_namespace, self._settings.lease)
        log.info("Waiting for the Lease.")
        try:
            while True:
                await lease.acquire()
                await _first_of(lease.keep(), self._reconcile_all())
                log.warning("Lost the Lease.")
        finally:
            await lease.release()

    async def _reconcile_all(self) -> None:
        """A worker may be cancelled between any two writes. That is mended like a crash."""
        try:
            await self._agents.events.recall()
        except ApiError as error:
            log.warning("Cannot list Events: %s", error)
        log.info("Reconciling.")
        self._leading = True
        self._queue.add(Item("Heartbeat", ObjectKey("", "")))
        try:
            async with asyncio.TaskGroup() as tasks:
                for _ in range(self._settings.workers):
                    tasks.create_task(work(self._queue, self._reconcile, self._metrics))
                tasks.create_task(keep_names_reserved(self._kube, self._store, self._settings))
                tasks.create_task(self._watcher.run())
                if self._litellm:
                    tasks.create_task(self._litellm.run())
                while True:
                    wake_all(self._store, self._queue)
                    await asyncio.sleep(_RESYNC_SECONDS)
        finally:
            self._leading = False
            self._runs.stop()
            self._suites.stop()
            self._metrics.fleet.clear()

    async def _reconcile(self, item: Item) -> datetime | None:
        match item.kind:
            case "AgentTier":
                return await self._agents.reconcile(item.key)
            case "TierTrial":
                return await self._trials.reconcile(item.key)
            case "EvalSet":
                return await reconcile_eval_set(self._store, self._catalogs, self._suites, item.key)
            case "Rollout":
                return await self._rollouts.reconcile(item.key) if self._rollouts else None
            case "Heartbeat":  # It shows that the queue and the workers turn, even on an idle fleet.
                if all(watch.is_up for watch in self._watches.all):
                    self._metrics.heartbeat.set_to_current_time()
                return clock.now() + _HEARTBEAT
            case "TierCatalog":
                if item.key.name in self._catalogs.valid:
                    self._metrics.spend(item.key.name, 0, 0)  # increase() misses a counter's first value.
                await reconcile_catalog(self._store, self._catalogs, self._aliases, item.key)
                return None


async def _first_of(*work: Coroutine[Any, Any, object]) -> None:
    """Runs until one of them ends, stops the others, and raises what the one raised."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()
