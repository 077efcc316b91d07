"""One agent's objects as plain values, and writers that take the controller's steps one at a time."""

import itertools
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cache

from tiergate.api import names
from tiergate.api.agenttier import AgentTier, AgentTierSpec, AgentTierStatus
from tiergate.api.catalog import TierCatalog
from tiergate.api.evalset import Gate
from tiergate.api.meta import Metadata
from tiergate.api.problem import Problem
from tiergate.api.published import Published
from tiergate.api.verdict import Verdict
from tiergate.controller.agent import reconcile as controller
from tiergate.evals.evalset.policy import EvalSetSummary
from tiergate.gate.decide import decide
from tiergate.gate.facts import EvalSetVersion, Facts, RunState
from tiergate.gate.retention import Retention, forget_at, kept_sequences

TIERS = ("premium", "mid", "value")
MAX_ATTEMPTS = 2
RETENTION = Retention(records=2, changes=1)  # So that short stories are pruned too.
SETTLE = timedelta(seconds=30)


@dataclass(frozen=True)
class Catalog:
    tiers: tuple[tuple[str, str], ...] = tuple((tier, f"{tier}-1") for tier in TIERS)  # (tier, model)
    safe: int = 0
    exempt_until: datetime | None = None
    on_failure: str | None = None


@dataclass(frozen=True)
class EvalSet:
    generation: int = 1
    inline: int = 0
    file: int = 0  # An edit of a referenced file leaves the generation as it is.

    @property
    def content(self):
        return f"{self.inline}/{self.file}"


@dataclass(frozen=True)
class Agent:
    uid: str
    tier: str
    generation: int = 1
    rerun: str = ""
    status: AgentTierStatus = field(default_factory=AgentTierStatus)


@dataclass(frozen=True)
class State:
    """An object is replaced on each write, so its identity serves as its resourceVersion."""

    now: datetime = datetime(2030, 1, 1, tzinfo=UTC)
    catalog: Catalog | None = None
    eval_set: EvalSet | None = None
    agent: Agent | None = None
    config_map: Published | None = None
    records: dict = field(default_factory=dict)  # By name.

    @property
    def history(self):
        return sorted(self.records.values(), key=lambda record: record.sequence)

    @property
    def newest(self):
        return self.history[-1] if self.records else None


class SimulatedCluster:
    def __init__(self, oracle):
        self.oracle = oracle
        self.timeline = [State()]
        self.jobs: dict[str, Verdict | None] = {}
        self.ids = (f"{number:05d}" for number in itertools.count())
        self.settles_at = None
        self.absent_since = None
        self.wake_at = None

    @property
    def state(self):
        return self.timeline[-1]

    def set(self, **changes):
        state = replace(self.state, **changes)
        self.absent_since = None if state.agent else self.absent_since or state.now
        owner = state.config_map and state.config_map.owner_uid
        if owner and not (state.agent and state.agent.uid == owner):  # The garbage collector.
            state = replace(state, config_map=None)
        self.timeline.append(state)

    def cache(self, lags):
        """Each kind has its own watch, so each is late by its own number of changes."""
        late = {kind: getattr(self.timeline[-1 - lag :][0], kind) for kind, lag in lags.items()}
        return replace(self.state, **late)

    def reconcile(self, lags):
        """Yields between any two requests. Dropping it there is a crash."""
        began = len(self.timeline) - 1
        seen = self.cache(lags)
        facts = self._facts(seen)
        plan = decide(facts)
        if controller._needs_live_facts(plan):
            seen = replace(seen, records=self.state.records)
            in_flight = seen.newest and seen.newest.run
            for kinds in (["agent", "catalog"], ["config_map", *(["eval_set"] if in_flight else [])]):
                yield
                seen = replace(seen, now=self.state.now, **{k: getattr(self.state, k) for k in kinds})
            facts = self._facts(seen)
            plan = decide(facts)
        elif not seen.records:  # A new agent starts on what the cache shows.
            began = max(0, began - max(lags.values(), default=0))
        self.wake_at = plan.wake_at
        yield from self._carry_out(seen, facts, plan, began)

    def _carry_out(self, seen, facts, plan, began):
        if plan.record:
            yield
            name = names.record_name("agent", plan.record.sequence)
            if name in self.state.records:
                return
            self.set(records={**self.state.records, name: plan.record})
            self.oracle.committed(plan.record, self.timeline[began:], seen)
            seen = replace(seen, records={**seen.records, name: plan.record})
        if plan.publish:
            yield
            if self.state.config_map is not seen.config_map:
                return
            self.set(config_map=plan.publish)
            if self.state.config_map:
                self.oracle.published(plan.publish.data, plan.record or facts.record)
        if plan.status:
            yield
            if self.state.agent is not seen.agent:
                return
            self.set(agent=replace(seen.agent, status=plan.status))
        if plan.frozen or seen.newest is None:
            return
        if seen.agent and (run := seen.newest.run) and run.id not in self.jobs:
            yield
            self._launch(run)
        yield from self._prune(seen)

    def _launch(self, run):
        eval_set = self.state.eval_set
        current = self.state.newest and self.state.newest.run == run
        if current and eval_set and eval_set.content == run.eval_set.digest and run.id not in self.jobs:
            self.jobs[run.id] = None
            self.oracle.asked(run.id, run.candidate.model, eval_set.content)

    def _prune(self, seen):
        due = forget_at(seen.newest, RETENTION) if seen.agent is None else None
        kept = set() if due and due <= seen.now else kept_sequences(seen.history, RETENTION)
        if not kept and self.state.config_map and not self.state.agent:
            self.set(config_map=None)
        for record in seen.history:
            if record.sequence not in kept:
                yield
                self.set(records={n: r for n, r in self.state.records.items() if r is not record})
                self.oracle.pruned(record, self.timeline)

    def _facts(self, seen):
        record = seen.newest
        verdict = self.jobs.get(record.run.id) if record and record.run else None
        return Facts(
            now=seen.now,
            nonce=next(self.ids),
            namespace="team",
            name="agent",
            agent=_agent(seen.agent) if seen.agent else None,
            catalogs={"default": _catalog(seen.catalog)} if seen.catalog else {},
            eval_set=_content(seen.eval_set),
            record=record,
            published=seen.config_map,
            run=RunState(verdict=verdict),
            restore_settles_at=self.settles_at,
            absent_since=self.absent_since,
        )


def _agent(agent):
    annotations = {names.RERUN_ANNOTATION: agent.rerun}
    metadata = Metadata(name="agent", uid=agent.uid, generation=agent.generation, annotations=annotations)
    return AgentTier(metadata=metadata, spec=AgentTierSpec(tier=agent.tier), status=agent.status)


@cache
def _content(eval_set):
    if eval_set is None:
        return Problem("EvalSetNotFound", "there is no EvalSet")
    return EvalSetVersion("agent", eval_set.generation, None, EvalSetSummary(eval_set.content, 1, Gate()))


@cache
def _catalog(catalog):
    policy = {"safeTier": catalog.tiers[catalog.safe][0], "maxAttempts": MAX_ATTEMPTS, "maxErrorRetries": 50}
    if catalog.exempt_until:
        policy["exemptions"] = [{"namespaces": ["team"], "reason": "outage", "until": catalog.exempt_until}]
    if catalog.on_failure:
        policy["reverify"] = {"onFailure": catalog.on_failure, "maxAge": "7d"}
    spec = {
        "endpoints": [{"name": "gateway", "url": "http://models.invalid/v1"}],
        "tiers": [{"name": tier, "endpoint": "gateway", "model": model} for tier, model in catalog.tiers],
        "policy": policy,
    }
    return TierCatalog.model_validate({"metadata": {"name": "default"}, "spec": spec})
