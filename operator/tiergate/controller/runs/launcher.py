"""Gives the run that the newest record names its EvalRun and, in its turn, exactly one Job."""

import asyncio
from datetime import datetime, timedelta

from tiergate.api import names
from tiergate.api.agenttier import AgentTier
from tiergate.api.evalrun import EvalRunStatus, Run
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.controller.cache.evalsets import EvalSetCache
from tiergate.controller.cache.store import Store
from tiergate.controller.runs import jobs
from tiergate.controller.runs.capacity import RunCapacity
from tiergate.controller.runs.judge import RunJudge
from tiergate.controller.runs.observer import Ending, RunObserver, error_state, run_status
from tiergate.controller.runs.service_target import check_service
from tiergate.controller.settings import Settings
from tiergate.evals.exchange.report_codec import ensure_report_fits
from tiergate.gate.facts import Facts, RunState
from tiergate.gate.run_input import input_of_run
from tiergate.kube import clock
from tiergate.kube.cache import Cached, key_of
from tiergate.kube.client import AGENT_TIER, EVAL_RUN, Kube, Rejected
from tiergate.stored.history import History, read_history
from tiergate.stored.labels import agent_selector, labels_for
from tiergate.stored.reports import Reports

_ASK_FOR_A_SLOT_AGAIN = timedelta(seconds=60)


class Launcher:
    """Creates a run's objects, and keeps its EvalRun's status current."""

    def __init__(
        self,
        kube: Kube,
        store: Store,
        settings: Settings,
        *,
        suites: EvalSetCache,
        slots: RunCapacity,
        observer: RunObserver,
        judge: RunJudge,
    ) -> None:
        self._kube, self._store, self._settings = kube, store, settings
        self._suites, self._slots, self._observer = suites, slots, observer
        self._judge, self._reports = judge, Reports(kube)

    async def advance(
        self, facts: Facts, history: History, agent: AgentTier, run: Run, state: RunState
    ) -> datetime | None:
        """Returns when to come back."""
        key = ObjectKey(facts.namespace, facts.name)
        try:
            entry = await self._eval_run(key, agent, run)
            status = run_status(entry)
            if self._observer.job(key, run) is None and status.started_at is None:
                if not self._slots.request(key, run.candidate.catalog):
                    await self._show(entry, status, message=state.note)
                    return clock.now() + _ASK_FOR_A_SLOT_AGAIN
                try:
                    await self._launch(facts, history, run, entry)
                finally:
                    self._slots.release(key)
                return None
        except Problem as problem:
            self._observer.endings[key] = Ending(run.id, error_state(problem))
            return clock.now()
        except Rejected as error:
            refused = Problem(Reason.LAUNCH_REFUSED, f"the API server refused it: {error}")
            self._observer.endings[key] = Ending(run.id, error_state(refused))
            return clock.now()
        self._slots.release(key)
        if job := self._observer.job(key, run):
            await self._show(
                entry,
                status,
                phase=state.phase,
                message=state.note,
                job=job["metadata"]["name"],
                started_at=status.started_at or clock.now(),
                progress=await self._judge.progress(key, run) or status.progress,
            )
        return None

    async def _eval_run(self, key: ObjectKey, agent: AgentTier, run: Run) -> Cached:
        runs, own = self._store.runs, ObjectKey(key.namespace, run.name)
        if runs.get(own) is None:
            metadata = {
                "name": run.name,
                "namespace": key.namespace,
                "labels": {**labels_for(key, "run"), names.RUN_LABEL: run.id},
                "ownerReferences": AGENT_TIER.owner(key.name, agent.metadata.uid),
            }
            own = key_of(await runs.create(EVAL_RUN.new(metadata, spec=run.to_json())))
        entry = runs.get(own)
        if entry is None:
            raise Problem(Reason.LAUNCH_REFUSED, "the EvalRun was deleted as soon as it was created")
        return entry

    async def _show(self, entry: Cached, status: EvalRunStatus, **changes: object) -> None:
        wanted = EvalRunStatus.model_validate({**dict(status), **changes})
        if wanted != status and status.phase.is_live:
            await self._store.runs.set_field(entry, "/status", wanted.to_json())

    async def _launch(self, facts: Facts, history: History, run: Run, entry: Cached) -> None:
        key, store = ObjectKey(facts.namespace, facts.name), self._store
        policy = facts.catalogs[run.candidate.catalog].policy
        suite = await self._suites.suite(
            ObjectKey(key.namespace, run.eval_set.name), run.eval_set.digest, policy
        )
        if suite is None:
            return  # The EvalSet has moved on, and the next pass supersedes this run.
        await check_service(self._kube, key.namespace, suite)
        plan = input_of_run(run, key.namespace, suite, facts.catalogs)
        max_age = policy.baseline_max_age
        plan = await self._reports.with_baseline(plan, run, history, now=facts.now, max_age=max_age)
        ensure_report_fits(plan)
        inputs = jobs.input_config_maps(key, run, await asyncio.to_thread(plan.pack), self._settings)
        await store.records.fetch_group(key, agent_selector(key))
        latest = read_history(store.records, key)
        if latest.unreadable or latest.newest is None or latest.newest.run != run:
            return
        # The claim. It has a precondition, so of two writers only one goes on, and nobody does so twice.
        await store.runs.set_field(entry, "/status", EvalRunStatus(started_at=clock.now()).to_json())
        for config_map in inputs:
            await store.inputs.create(config_map)
        await store.jobs.create(jobs.job(key, run, plan, inputs, self._settings))
