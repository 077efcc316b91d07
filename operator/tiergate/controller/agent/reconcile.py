"""One agent: gather, decide, act."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial

from tiergate.api.agenttier import AgentTier
from tiergate.api.meta import ObjectKey
from tiergate.api.reasons import AWAITING_DELIVERY
from tiergate.api.tierdecision import Action
from tiergate.controller.agent import writes
from tiergate.controller.agent.cleanup import Cleanup
from tiergate.controller.agent.events import EventPoster
from tiergate.controller.agent.gather import Gatherer, Snapshot
from tiergate.controller.cache.store import Store
from tiergate.controller.runs.book import RunBook
from tiergate.controller.runs.driver import RunDriver
from tiergate.controller.telemetry.metrics import Metrics
from tiergate.gate.decide import Writes, decide, refused_status
from tiergate.gate.status.events import due_events
from tiergate.kube import clock
from tiergate.kube.client import AGENT_TIER, TIER_DECISION, Conflict, NotFound, Rejected
from tiergate.stored.history import History, read_history
from tiergate.stored.model_config_map import model_key, published_of

_FOREIGN_CONFIG_MAP_POLL = timedelta(seconds=10)  # It lacks our label, so no watch reports its deletion.


@dataclass(kw_only=True)
class AgentReconciler:
    """Brings one agent's objects in line with what `decide` says."""

    store: Store
    gatherer: Gatherer
    runs: RunDriver
    cleanup: Cleanup
    events: EventPoster
    metrics: Metrics
    _doubted: set[ObjectKey] = field(default_factory=set)

    async def reconcile(self, key: ObjectKey) -> datetime | None:
        """Returns when to come back if nothing changes."""
        if (decision := await decided(self.gatherer, key, doubted=key in self._doubted)) is None:
            return clock.now()
        self._doubted.discard(key)
        try:
            return await self._carry_out(*decision)
        except (Conflict, NotFound):
            self._doubted.add(key)
            raise

    async def _carry_out(self, snapshot: Snapshot, plan: Writes) -> datetime | None:
        key, facts, agent = snapshot.key, snapshot.facts, snapshot.facts.agent
        if plan.frozen or plan.loading or agent is None:
            self.runs.step_back(key)
        await self._put_in_force(snapshot, plan)
        history = read_history(self.store.records, key) if plan.record else snapshot.history
        book = self._book(key, agent, history)
        self.runs.attend(key, book.in_flight)
        try:
            if not plan.frozen:  # First, so that the report is there once the status points to it.
                await self.runs.wind_up(book)
        finally:
            if plan.status:
                await writes.show(self.store, snapshot, plan.status)
        if agent is None:
            self.metrics.fleet.forget(key)
        else:
            status = plan.status or agent.status
            self.metrics.fleet.update(facts, agent, status, history)
            if plan.status or not plan.loading:
                await self.events.post(agent, due_events(agent, status, history.specs, facts.now))
        if plan.frozen or plan.loading:
            return plan.wake_at
        return clock.earliest(
            plan.wake_at,
            await self.runs.launch(book, facts.catalogs),
            snapshot.look_again_at,
            # A wind-up needs the record that ended the run.
            await self.cleanup.prune(key, agent, history, facts.now) if self.runs.is_wound_up(book) else None,
            facts.now + _FOREIGN_CONFIG_MAP_POLL if facts.foreign_config_map else None,
        )

    def _book(self, key: ObjectKey, agent: AgentTier | None, history: History) -> RunBook:
        async def reread() -> RunBook:
            await self.gatherer.fetch_records(key)
            latest = read_history(self.store.records, key)
            if latest.unreadable:
                raise Conflict(409, "a later record has been written, which cannot be read")
            return self._book(key, agent, latest)

        newest = history.newest
        backed = (newest.applied, newest.before_remap, newest.canary) if newest else ()
        return RunBook(
            owner=key,
            references=AGENT_TIER.owner(key.name, agent.metadata.uid) if agent else [],
            sequence=newest.sequence if newest else 0,
            in_flight=newest.run if newest else None,
            ended={result.run.id: result for result in history.results},
            keepers={
                record.spec.result.run.id: TIER_DECISION.owner(record.entry.key.name, record.entry.uid)
                for record in history.records
                if record.spec.result
            },
            evidence=frozenset(each.evidence.run.id for each in backed if each and each.evidence),
            reread=reread,
        )

    async def _put_in_force(self, snapshot: Snapshot, plan: Writes) -> None:
        facts = snapshot.facts
        try:
            await writes.put_in_force(self.store, snapshot, plan, partial(self.metrics.count, facts.record))
        except Rejected as error:
            if agent := facts.agent:
                if model := self.store.models.get(model_key(snapshot.key)):  # It may just have moved.
                    facts = replace(facts, published=published_of(model.body()))
                if (status := refused_status(facts, agent, str(error))) != agent.status:
                    await writes.show(self.store, snapshot, status)
            raise


async def decided(gatherer: Gatherer, key: ObjectKey, *, doubted: bool) -> tuple[Snapshot, Writes] | None:
    """Decides on facts that are fresh enough for the decision. None if they moved while they were read."""
    snapshot = gatherer.cached(key)
    plan = decide(snapshot.facts)
    if not doubted and not _needs_live_facts(plan):
        return snapshot, plan
    published = snapshot.facts.published
    if not doubted and _only_fails_over(plan) and not (published and published.unrecorded):
        fresh = await gatherer.with_live_failovers(key)
        if fresh and _is_unchanged(snapshot, fresh):
            return snapshot, plan
        if fresh and _only_fails_over(again := decide(fresh.facts)):
            return fresh, again
    moving = plan.record is not None and plan.record.action.changes_service
    live = await gatherer.live(key, snapshot, doubted=doubted, moving=moving)
    return (live, decide(live.facts)) if live else None


def _is_unchanged(earlier: Snapshot, later: Snapshot) -> bool:
    """The same facts and versions, read within a second of each other."""
    facts = earlier.facts
    is_recent = later.facts.now - facts.now < timedelta(seconds=1)
    return (
        is_recent and replace(later, facts=replace(later.facts, now=facts.now, nonce=facts.nonce)) == earlier
    )


def _only_fails_over(plan: Writes) -> bool:
    """Such a record changes no placement, and its number and the ConfigMap's version guard its writes."""
    return plan.record is not None and plan.record.action in (Action.FAILOVER_STARTED, Action.FAILOVER_ENDED)


def _needs_live_facts(plan: Writes) -> bool:
    """A cache may be stale, so it settles only that there is nothing to decide, or a new agent's start."""
    if plan.record and plan.record.action == Action.ADMITTED:
        return plan.record.applied.basis != "NotGated"
    # One kind's watch may lag another's, so nothing is called missing on the cache's word.
    missing = plan.status and plan.status.hold and plan.status.hold.reason in AWAITING_DELIVERY
    return bool(plan.record or plan.publish or missing or (plan.frozen and plan.status))
