"""One trial: gather, decide, act. Its runs take the same path as an agent's."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from tiergate.api.base import Json
from tiergate.api.conditions import conditions, readiness
from tiergate.api.meta import ObjectKey
from tiergate.api.reasons import Reason
from tiergate.api.tiertrial import TierTrialStatus
from tiergate.controller.agent.gather import Gatherer
from tiergate.controller.cache.store import Store
from tiergate.controller.cache.trials import StoredTrial, read_trial
from tiergate.controller.runs.book import RunBook
from tiergate.controller.runs.driver import RunDriver
from tiergate.controller.telemetry.metrics import Metrics
from tiergate.gate.facts import RunState
from tiergate.gate.trial.decide import decide_trial
from tiergate.gate.trial.state import TrialFacts, TrialState
from tiergate.kube import clock
from tiergate.kube.client import TIER_TRIAL, Conflict, NotFound, Rejected
from tiergate.stored.labels import trial_owner
from tiergate.stored.reports import Reports
from tiergate.stored.trial_config_map import config_map_of, state_key

_POLL = timedelta(seconds=10)


@dataclass(kw_only=True)
class TrialReconciler:
    """Brings one trial's objects in line with what `decide_trial` says. It writes none of its agent's."""

    store: Store
    gatherer: Gatherer
    runs: RunDriver
    reports: Reports
    metrics: Metrics

    async def reconcile(self, key: ObjectKey) -> datetime | None:
        """Returns when to come back if nothing changes."""
        try:
            if (stored := read_trial(self.store, key)) is None:
                return await self._clean_up(key)
            if stored.unreadable:
                cause = f"The ConfigMap {state_key(key).name} cannot be read. Create the trial again."
                await self._stall(stored, Reason.RECORD_UNREADABLE, cause)
                return None
            return await self._advance(key, stored)
        except (Conflict, NotFound):
            await self._read_book(key)
            raise

    async def _advance(self, key: ObjectKey, stored: StoredTrial) -> datetime | None:
        owner, state = trial_owner(key), stored.state
        run, look_again_at = (
            self.runs.observer.state(owner, state.run) if state and state.run else (RunState(), None)
        )
        facts = TrialFacts(
            agent=self.gatherer.cached(ObjectKey(key.namespace, stored.trial.spec.agent)).facts,
            trial=stored.trial,
            state=state,
            run=run,
            wound_up=self.runs.is_wound_up(self._book(key)),
        )
        plan = decide_trial(facts)
        if new := plan.state or (state if stored.restored else None):
            if not await self._commit(key, stored, new):
                return clock.now() + _POLL
            facts = replace(facts, state=new)
        book = self._book(key)
        self.runs.attend(owner, book.in_flight)
        try:
            if not facts.awaits_record and not (plan.paused and facts.state is None):
                await self.runs.wind_up(book)
        finally:
            if plan.status:
                await self.store.trials.set_field(stored.entry, "/status", plan.status.to_json())
        if plan.paused:
            self.runs.step_back(owner)
            return plan.wake_at
        return clock.earliest(plan.wake_at, look_again_at, await self.runs.launch(book, facts.agent.catalogs))

    async def _commit(self, key: ObjectKey, stored: StoredTrial, state: TrialState) -> bool:
        states, references = self.store.trial_states, _references(stored)
        before = stored.state.ended if stored.state else []
        for result in before if stored.restored else ():
            await self.reports.adopt(key, result.run, references)
        current = stored.state_entry.body() if stored.state_entry else None
        body = config_map_of(key, state, references, current)
        try:
            await (states.replace(body) if current else states.create(body))
        except Rejected as error:
            await self._stall(stored, Reason.WRITE_REFUSED, f"The API server refused the operator: {error}")
            return False
        except Conflict:
            found = await states.fetch(state_key(key))
            if found is None or states.source.has_label(found):
                raise
            cause = (
                f"The ConfigMap {state_key(key).name} exists and is not the operator's. Delete or rename it."
            )
            await self._stall(stored, Reason.CONFIG_MAP_CONFLICT, cause)
            return False
        for result in state.ended:
            if result not in before:
                self.metrics.spend(
                    result.run.candidate.catalog, result.verdict.tokens or 0, result.verdict.cost or 0
                )
        for result in before:
            if result.report_digest and result not in state.ended:
                await self.reports.delete(key, result.run)
        return True

    async def _stall(self, stored: StoredTrial, reason: Reason, message: str) -> None:
        before, generation = stored.trial.status, stored.entry.generation
        shown = conditions(readiness(reason, message, stalled=True), before, generation, clock.now())
        if (status := TierTrialStatus(observed_generation=generation, conditions=shown)) != before:
            await self.store.trials.set_field(stored.entry, "/status", status.to_json())

    async def _clean_up(self, key: ObjectKey) -> datetime | None:
        """The garbage collector takes what is in the team's namespace. A Job has no owner there."""
        self.runs.attend(trial_owner(key), None)
        if self.gatherer.restores.under_way(clock.now()):
            return clock.now() + _POLL  # The trial may be yet to arrive.
        await self.runs.wind_up(self._book(key))
        return None

    def _book(self, key: ObjectKey) -> RunBook:
        stored = read_trial(self.store, key)
        state, references = stored and stored.state, _references(stored) if stored else []
        ended = {result.run.id: result for result in state.ended} if state else {}
        return RunBook(
            owner=trial_owner(key),
            references=references,
            sequence=state.sequence if state else 0,
            in_flight=state.run if state else None,
            ended=ended,
            keepers=dict.fromkeys(ended, references),
            reread=lambda: self._read_book(key),
        )

    async def _read_book(self, key: ObjectKey) -> RunBook:
        await self.store.trials.fetch(key)
        await self.store.trial_states.fetch(state_key(key))
        return self._book(key)


def _references(stored: StoredTrial) -> list[Json]:
    return TIER_TRIAL.owner(stored.entry.key.name, stored.entry.uid)
