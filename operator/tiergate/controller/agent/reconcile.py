"""One agent: gather, decide, act."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from tiergate.api.meta import ObjectKey
from tiergate.api.reasons import AWAITING_DELIVERY, Reason
from tiergate.api.tierdecision import Action
from tiergate.controller.agent import writes
from tiergate.controller.agent.cleanup import Cleanup
from tiergate.controller.agent.events import EventPoster
from tiergate.controller.agent.gather import Gatherer, Snapshot
from tiergate.controller.cache.store import Store
from tiergate.controller.runs.capacity import RunCapacity
from tiergate.controller.runs.judge import RunJudge
from tiergate.controller.runs.launcher import Launcher
from tiergate.controller.telemetry.metrics import Metrics
from tiergate.gate.decide import Writes, decide
from tiergate.gate.events import due_events
from tiergate.gate.facts import RunState
from tiergate.gate.status import frozen_status
from tiergate.gate.steps import Hold
from tiergate.kube import clock
from tiergate.kube.client import Conflict, NotFound, Rejected
from tiergate.stored.history import read_history

_FOREIGN_CONFIG_MAP_POLL = timedelta(seconds=10)  # It lacks our label, so no watch reports its deletion.


@dataclass(kw_only=True)
class AgentReconciler:
    """Brings one agent's objects in line with what `decide` says."""

    store: Store
    gatherer: Gatherer
    launcher: Launcher
    judge: RunJudge
    cleanup: Cleanup
    slots: RunCapacity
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
        record = plan.record or facts.record
        if plan.frozen or agent is None or record is None or record.run is None:
            self.slots.release(key)
        await self._put_in_force(snapshot, plan)
        if record and record.run:
            self.judge.advance(key, record.run)
        if plan.loading:
            self.slots.release(key)
            return None
        history = read_history(self.store.records, key) if plan.record else snapshot.history
        try:
            if not plan.frozen:  # First, so that the report is there once the status points to it.
                await self.cleanup.finish_ended_runs(key, agent, history)
        finally:
            if plan.status:
                await writes.show(self.store, snapshot, plan.status)
        if agent is None:
            self.metrics.fleet.forget(key)
        else:
            status = plan.status or agent.status
            self.metrics.fleet.update(facts, agent, status, history)
            await self.events.post(agent, due_events(agent, status, history.specs, facts.now))
        if plan.frozen:
            return plan.wake_at
        run_again_at = None
        if agent and record and record.run:
            state = facts.run if facts.record and facts.record.run == record.run else RunState()
            run_again_at = await self.launcher.advance(facts, history, agent, record.run, state)
        return clock.earliest(
            plan.wake_at,
            run_again_at,
            snapshot.look_again_at,
            await self.cleanup.prune(key, agent, history, facts.now),
            facts.now + _FOREIGN_CONFIG_MAP_POLL if facts.foreign_config_map else None,
        )

    async def _put_in_force(self, snapshot: Snapshot, plan: Writes) -> None:
        facts = snapshot.facts
        try:
            if plan.record:
                await writes.commit(self.store, snapshot.key, plan.record)
                self.metrics.count(facts.record, plan.record)
            if plan.publish:
                await writes.publish(self.store, snapshot, plan.publish)
        except Rejected as error:
            if facts.agent:
                hold = Hold(
                    Reason.WRITE_REFUSED, f"the API server refused the operator: {error}", "It keeps trying."
                )
                if (status := frozen_status(facts, facts.agent, hold)) != facts.agent.status:
                    await writes.show(self.store, snapshot, status)
            raise


async def decided(gatherer: Gatherer, key: ObjectKey, *, doubted: bool) -> tuple[Snapshot, Writes] | None:
    """Decides on facts that are fresh enough for the decision. None if they moved while they were read."""
    snapshot = gatherer.cached(key)
    plan = decide(snapshot.facts)
    if not doubted and not _needs_live_facts(plan):
        return snapshot, plan
    moving = plan.record is not None and plan.record.action.changes_placement
    live = await gatherer.live(key, snapshot, doubted=doubted, moving=moving)
    return (live, decide(live.facts)) if live else None


def _needs_live_facts(plan: Writes) -> bool:
    """A cache may be stale, so it settles only that there is nothing to decide, or a new agent's start."""
    if plan.record and plan.record.action == Action.ADMITTED:
        return plan.record.applied.basis != "NotGated"
    # One kind's watch may lag another's, so nothing is called missing on the cache's word.
    missing = plan.status and plan.status.hold and plan.status.hold.reason in AWAITING_DELIVERY
    return bool(plan.record or plan.publish or missing or (plan.frozen and plan.status))
