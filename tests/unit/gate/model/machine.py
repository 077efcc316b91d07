"""All that can happen to one agent, as the rules of a Hypothesis state machine."""

import asyncio
import itertools
import sys
from dataclasses import replace
from datetime import timedelta
from random import Random
from unittest import mock

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from tests.unit.gate.model.cluster import SimulatedCluster
from tests.unit.gate.model.objects import (
    DEFAULT_MAX_ATTEMPTS,
    MAX_ATTEMPTS,
    TIERS,
    Agent,
    Catalog,
    EvalSet,
    summary_of,
)
from tests.unit.gate.model.operator import SETTLE, TABLES, SimulatedOperator
from tests.unit.gate.model.oracle import Oracle, Unearned, Unsettled
from tiergate.api.agenttier import unblock_value
from tiergate.api.catalog import TierCatalog
from tiergate.api.evalrun import EvalSetRef, Run
from tiergate.api.names import record_name
from tiergate.api.parts.watch import Finding
from tiergate.gate.failed_cases import CaseResults, failed_set
from tiergate.kube import clock

tiers = st.sampled_from(TIERS[::-1])
writers = st.sampled_from("AB")
answers = st.sampled_from(["Passed", "Passed", "Passed", "Failed", "Failed", "Inconclusive", "Error"])
parts = st.sampled_from(["version", "file", "inline", "recreate", "delete"])
findings = st.sampled_from(["Breached", "Breached", "Healthy", "Pending", "NoData", "Error"])
lags = st.dictionaries(st.sampled_from(TABLES), st.integers(1, 12), max_size=3)
# What follows an edit. Without it, few stories would get as far as a verdict.
sequels = st.sampled_from(["reconcile", "reconcile", "pass", "pass", "fail", "nothing", "stall A", "stall B"])


class GateMachine(RuleBasedStateMachine):
    first_eval_set = EvalSet()

    def __init__(self, seen, has_policy=True):
        super().__init__()
        self.seen = seen  # A Counter of what all the stories came to.
        self.has_policy = has_policy
        self.oracle = Oracle(MAX_ATTEMPTS if has_policy else DEFAULT_MAX_ATTEMPTS)
        self.world = SimulatedCluster(self.oracle)
        self.operators = {}  # By name. "steady" is never late or interrupted; A and B may be.
        self.ids = (f"{number:05d}" for number in itertools.count())
        self.loop = asyncio.new_event_loop()
        self.patched_clock = mock.patch.object(clock, "now", lambda: self.state.now)
        self.patched_clock.start()

    @property
    def state(self):
        return self.world.state

    @initialize(
        tier=tiers,
        safe=st.integers(0, 1),
        on_failure=st.sampled_from([None, "Report", "Revert"]),
        hold=st.booleans(),
    )
    def install(self, tier, safe, on_failure, hold):
        self.world.set(
            catalog=self._catalog(safe=safe, on_failure=on_failure, hold=hold), eval_set=self.first_eval_set
        )
        self.want(tier, "reconcile")

    @rule(tier=tiers, then=sequels)
    def want(self, tier, then):
        if (agent := self.state.agent) is None:
            self._edit(then, agent=Agent(next(self.ids), tier))
        else:
            self._edit(then, agent=replace(agent, tier=tier, generation=agent.generation + 1))

    @rule(first=tiers, second=tiers, between=sequels, then=sequels)
    def change_mind(self, first, second, between, then):
        self.want(first, between)
        self.want(second, then)

    @rule(value=st.sampled_from(["a", "b", "c", ""]), then=sequels)
    def rerun(self, value, then):
        if self.state.agent:
            self._edit(then, agent=replace(self.state.agent, rerun=value))

    @rule(again=st.none() | tiers, then=sequels)
    def delete_agent(self, again, then):
        self._edit(then, agent=None)
        if again:
            self.want(again, then)

    @rule(part=parts, answer=answers)
    def edit_eval_set_during_a_run(self, part, answer):
        self._head_for_the_last_tier()
        self.edit_eval_set(part, "reconcile")
        self.finish_jobs(answer)
        self._reconcile()

    @rule(requests=st.sampled_from([6, 2, 4, 5, 7, 8]), then=sequels)
    def overtake(self, requests, then):
        """One writer stalls with a pass in hand, and goes on after another has seen a move up."""
        best = self._head_for_the_last_tier()
        self.finish_jobs("Passed")
        self.work("A", requests, {}, crash=False)
        self.want(best, then)
        self.resume_and_read_stale("A", {})

    @rule(lag=st.integers(2, 6))
    def move_up_behind_a_late_watch(self, lag):
        """One writer learns of the pass, and not of the edit that came before it."""
        best = self._head_for_the_last_tier()
        self.resume_and_read_stale("B", {})
        self.want(best, "nothing")
        self.finish_jobs("Passed")
        self.work("B", 12, {"agents": lag}, crash=False)

    @rule(part=parts, then=sequels)
    def edit_eval_set(self, part, then):
        old = self.state.eval_set or self.first_eval_set
        edited = {
            "inline": replace(old, inline=1 - old.inline, generation=old.generation + 1),
            "file": replace(old, file=1 - old.file),
            "version": replace(old, generation=old.generation + 1),
            "delete": None,
            "recreate": replace(old, inline=1 - old.inline, generation=1),
        }
        self._edit(then, eval_set=edited[part])

    @rule(tier=tiers, model=st.sampled_from(["{}-1", "{}-2", "value-1"]), then=sequels)
    def remap(self, tier, model, then):
        pairs = (self.state.catalog or Catalog()).tiers
        self._edit_catalog(then, tiers=tuple((t, model.format(t) if t == tier else m) for t, m in pairs))

    @rule(order=st.permutations(TIERS), size=st.sampled_from([3, 2, 0]), safe=st.integers(0, 1), then=sequels)
    def reorder(self, order, size, safe, then):
        models = dict(Catalog().tiers) | dict((self.state.catalog or Catalog()).tiers)
        if size:
            self._edit_catalog(then, tiers=tuple((tier, models[tier]) for tier in order[:size]), safe=safe)
        else:
            self._edit(then, catalog=None)

    @rule(tier=tiers, seconds=st.sampled_from([0, 0, 600, None]), then=sequels)
    def retire(self, tier, seconds, then):
        """None takes the retirement back."""
        catalog = self._catalog()
        model, dates = dict(catalog.tiers).get(tier, "value-2"), dict(catalog.retirements)
        dates.pop(model, None)
        if seconds is not None:
            dates[model] = self.state.now + timedelta(seconds=seconds)
        self._edit_catalog(then, retirements=tuple(dates.items()))

    @rule(second=st.sampled_from(["fail", "fail", "pass", "wait", "edit", "delete"]), then=sequels)
    def fail_in_service(self, second, then):
        self._reach_the_last_tier()
        self.edit_eval_set("inline", "fail")
        if second == "wait":
            self.wait(7 * 3600, "reconcile")
        elif second in ("edit", "delete"):
            self.edit_eval_set("inline" if second == "edit" else "delete", "fail")
        else:
            self._follow(second)
        self._follow(then)

    @rule(seconds=st.sampled_from([0, 20, 3000]), then=sequels)
    def exempt(self, seconds, then):
        self._edit_catalog(then, exempt_until=self.state.now + timedelta(seconds=seconds))

    @rule(seconds=st.sampled_from([6, 40, 700, 25 * 3600, 31 * 86400]), then=sequels)
    def wait(self, seconds, then):
        self._pass_time(self.state.now + timedelta(seconds=seconds))
        self._follow(then)

    @rule(answer=answers)
    def finish_jobs(self, answer):
        for job in self.world.jobs.running:
            self.world.jobs.finish(job, answer)

    @rule(right=st.booleans())
    def answer_one_case(self, right):
        for job in self.world.jobs.running:
            for case in job.unanswered[:1]:
                self.world.jobs.answer(job, case, right)

    @rule(right=st.booleans(), by=st.sampled_from(["eviction", "version", "flip", "ageing"]), then=sequels)
    def interrupt_a_run(self, right, by, then):
        best = self._head_for_the_last_tier()
        self.answer_one_case(right)
        if by == "version":
            self.edit_eval_set("version", "reconcile")
        elif by == "flip":
            self.want(best, "reconcile")
            self._head_for_the_last_tier()
        else:
            self.finish_jobs("Error")
            self._reconcile()
            self.wait(700 if by == "eviction" else 25 * 3600, "reconcile")
        self._follow(then)

    @rule(then=sequels)
    def drop_a_failed_case(self, then):
        self._head_for_the_last_tier()
        self._follow("fail")
        self.edit_eval_set("file", then)

    @rule(value=st.sampled_from(["x", "y", "z", ""]), from_below=st.booleans(), then=sequels)
    def roll_back(self, value, from_below, then):
        if from_below:
            self._reach_the_last_tier()
        if self.state.agent:
            self._edit(then, agent=replace(self.state.agent, rollback=value))

    @rule(first=st.sampled_from(["upgrade", "failure", "self-heal"]), then=sequels)
    def roll_back_after(self, first, then):
        best, value = self._head_for_the_last_tier(), next(self.ids)
        if first == "failure":
            self.want(best, "reconcile")
            self.rerun(value, "fail")
            self.want(self.state.catalog.tiers[-1][0], "reconcile")
        self._follow("pass")
        if first == "upgrade":
            self.want(best, "reconcile")
        elif first == "self-heal":
            self.roll_back(value, False, "reconcile")
            self.roll_back(next(self.ids), False, "reconcile")
            self.unblock(0, "pass")
        self.roll_back(value, False, then)

    @rule(tier=tiers, then=sequels)
    def fail_over_after_a_failure_above(self, tier, then):
        self.want(TIERS[0], "reconcile")
        self.rerun(next(self.ids), "fail")
        self.want(tier, "pass")
        self.fail_over("b", 600, then)

    @rule(which=st.sampled_from([0, -1, None]), then=sequels)
    def unblock(self, which, then):
        """None names the next record, in the hope that it will be a rollback."""
        agent, newest = self.state.agent, self.state.newest
        if agent and newest and (which is None or newest.blocks):
            number = newest.sequence + 1 if which is None else newest.blocks[which].sequence
            value = unblock_value([record_name("agent", number)], next(self.ids))
            self._edit(then, agent=replace(agent, unblock=value))

    @rule(state=findings, from_below=st.booleans(), then=sequels)
    def watch(self, state, from_below, then):
        """The finding stays, however the placement changes."""
        if from_below:
            self._reach_the_last_tier()
        if newest := self.state.newest:
            since = max(newest.applied.since, newest.failover_ended_at or newest.applied.since)
            self.world.finding = Finding(since=since, state=state, message="errors is 1")
            self._follow(then)

    @rule(
        endpoint=st.sampled_from("bbac"), seconds=st.sampled_from([30, 600, 3000, 86400, None]), then=sequels
    )
    def fail_over(self, endpoint, seconds, then):
        """None deletes the Failover."""
        failovers = {name: until for name, until in self.state.failovers.items() if name != endpoint}
        if seconds:
            failovers[endpoint] = self.state.now + timedelta(seconds=seconds)
            self.oracle.seen["failovers declared"] += 1
        self._edit(then, failovers=failovers)

    @rule(orphan=st.booleans(), quota=st.booleans(), breach=st.booleans())
    def try_to_keep_the_fallback(self, orphan, quota, breach):
        self._reach_the_last_tier()
        if breach:
            self.watch("Breached", False, "nothing")
        self.fail_over("b", 30, "reconcile")
        if orphan and self.state.config_map:
            self.world.set(config_map=self.state.config_map.without("ownerReferences"), agent=None)
        self.world.refuses_records = quota
        self._pass_time(self.state.now + timedelta(seconds=90))
        self.fail_over("a", None, "reconcile")
        self.oracle.no_fallback_is_kept(self.state)
        self.world.refuses_records = False

    @rule(steps=st.text("urfedw", min_size=1, max_size=4), then=sequels)
    def act_under_a_quota(self, steps, then):
        """Up, rollback, failover, its end, a deletion or the way down. A restart follows each."""
        self._reach_the_last_tier()
        self._stop_operators()
        self.world.refuses_records = True
        actions = {
            "u": lambda: self.want(self.state.catalog.tiers[0][0], "reconcile"),
            "r": lambda: self.roll_back(next(self.ids), False, "reconcile"),
            "f": lambda: self.fail_over("b", 600, "reconcile"),
            "e": lambda: self.fail_over("b", None, "reconcile"),
            "d": lambda: self.delete_agent(None, "reconcile"),
            "w": lambda: self.want(self.state.catalog.tiers[-1][0], "reconcile"),
        }
        for step in steps:
            actions[step]()
            self._stop_operators()
        self.world.refuses_records = False
        self._follow(then)

    @rule(fallbacks=st.booleans(), watch=st.booleans(), hold=st.booleans(), then=sequels)
    def change_policy(self, fallbacks, watch, hold, then):
        self._edit_catalog(then, fallbacks=fallbacks, watch=watch, hold=hold)

    @rule(position=st.sampled_from([-1, 1]), deleted=st.booleans())
    def fail_a_trial(self, position, deleted):
        self._reconcile()
        state, name = self.state, next(self.ids)
        if not (state.catalog and state.eval_set and state.newest):
            return
        catalog = TierCatalog.model_validate(state.catalog.body())
        run = Run(
            name=name,
            id=name,
            agent="agent",
            sequence=0,
            purpose="Trial",
            applied=state.newest.applied.placement,
            candidate=catalog.placement(state.catalog.tiers[position][0]),
            eval_set=EvalSetRef(name="agent", generation=1, digest=state.eval_set.content, rule="AllPass"),
            attempt="",
        )
        failed = failed_set(run, CaseResults(summary_of(state.eval_set), "PF"), state.now)
        self.world.trial_failures.append((failed, state.eval_set.cases[1:]))
        self._reconcile()
        if (self.state.published and self.state.published.data) != (state.published and state.published.data):
            raise Unearned("a trial changed what is published")
        self.oracle.seen["trial"] += 1
        if deleted:
            self.world.trial_failures.clear()

    @rule(reader=st.booleans(), judge=st.booleans(), then=sequels)
    def slow_down(self, reader, judge, then):
        self.world.slow_reader, self.world.slow_judge = reader, judge
        self._follow(then)

    @rule(tier=st.none() | tiers, answer=answers)
    def change_mind_while_a_run_is_judged(self, tier, answer):
        self._head_for_the_last_tier()
        self.finish_jobs(answer)
        self.world.slow_judge = True
        if tier:
            self.want(tier, "reconcile")
        else:
            self.delete_agent(None, "reconcile")
        self.slow_down(False, False, "reconcile")

    @rule(writer=writers, requests=st.integers(1, 12), lags=lags, crash=st.sampled_from([False, False, True]))
    def work(self, writer, requests, lags, crash):
        self._operator(writer).work(lags, requests)
        if crash:
            self.operators.pop(writer).abandon()

    @rule(writer=writers, lags=lags)
    def resume_and_read_stale(self, writer, lags):
        for operator in self.operators.values():
            if operator.busy:
                operator.work({})
        self._operator(writer).work(lags)

    @rule(
        random=st.randoms(use_true_random=True),
        early=st.sampled_from([("catalog", "agent"), ()]),
        pace=st.sampled_from(["running", "slow", "stopped"]),
    )
    def restore(self, random, early, pace):
        """Into a new cluster, with no uid, generation, owner, status or Job."""
        old = self.state
        self._stop_operators()
        self.world = SimulatedCluster(self.oracle, old.now, self.world.jobs.hand_overs)
        own = ("uid", "creationTimestamp", "ownerReferences", "managedFields")
        objects = [
            ("catalog", old.catalog),
            ("eval_set", old.eval_set and replace(old.eval_set, generation=1)),
            ("agent", old.agent and replace(old.agent, uid=next(self.ids), generation=1, status={})),
            ("config_map", old.config_map and old.config_map.without(*own)),
            *(("records", {name: record.without(*own)}) for name, record in old.records.items()),
        ]
        random.shuffle(objects)
        objects.sort(key=lambda pair: pair[0] not in early)
        # An import that pauses for longer than the settle time is safe only behind its ConfigMap.
        slow = pace == "slow" and old.config_map and old.published.sequence == old.newest.sequence
        if slow:
            objects.sort(key=lambda pair: pair[0] != "config_map")
        for kind, value in objects:
            self.world.set(**{kind: self.state.records | value if kind == "records" else value})
            if slow and self.state.newest is not old.newest:
                self._pass_time(self.state.now + SETTLE)
            # An AgentTier that comes before any trace of its past is a new agent: see docs/monitoring.md.
            if pace != "stopped" and (self.state.records or self.state.config_map):
                self._reconcile()
        self._pass_time(self.state.now + SETTLE)
        self.world.delivered = len(self.world.timeline) - 1

    def restore_in_several_orders(self, pace):
        for number in range(8):
            self.restore(Random(number), ("catalog", "agent"), pace)
            self._reconcile()

    def overtake_at_each_request(self):
        """The other writer has committed a move up, and has not published it yet."""
        for first, second in itertools.product(range(4, 9), repeat=2):
            best = self._head_for_the_last_tier()
            self.finish_jobs("Passed")
            self.work("A", first, {}, crash=False)
            self.want(best, "nothing")
            self.work("B", second, {}, crash=False)
            self.resume_and_read_stale("A", {})

    def remove_the_last_tier(self):
        self.reorder(TIERS, 2, 0, "reconcile")

    def teardown(self):
        try:
            if not sys.exception():  # Or else the story has failed already.
                self._settle()
        finally:
            self._stop_operators()
            self.loop.close()
            self.patched_clock.stop()

    def _settle(self):
        """With no more edits or faults, and woken only by its own writes and timers."""
        self.world.slow_reader = self.world.slow_judge = False
        self.resume_and_read_stale("A", {})
        for _ in range(30):
            self._follow("pass")
            wake_at = self.operators["steady"].wake_at
            if not self.world.jobs.running:
                if wake_at is None or wake_at > self.state.now + timedelta(hours=1):
                    self.oracle.quiet(self.state, self.world.finding)
                    self.seen.update(self.oracle.seen)
                    return
                self._pass_time(wake_at)
        raise Unsettled("runs or timers go on for ever")

    def _operator(self, name):
        if name not in self.operators:
            self.operators[name] = SimulatedOperator(self.world, self.loop)
        return self.operators[name]

    def _stop_operators(self):
        while self.operators:
            self.operators.popitem()[1].abandon()

    def _head_for_the_last_tier(self):
        """From the one above it. Returns the best tier."""
        self.world.set(
            catalog=self.state.catalog or self._catalog(), eval_set=self.state.eval_set or self.first_eval_set
        )
        order = [tier for tier, _ in self.state.catalog.tiers]
        self.want(order[-2], "pass")
        self.want(order[-1], "reconcile")
        return order[0]

    def _reach_the_last_tier(self):
        self._head_for_the_last_tier()
        self._follow("pass")

    def _catalog(self, **changes):
        catalog = replace(self.state.catalog or Catalog(), **changes)
        return catalog if self.has_policy else catalog.without_policy()

    def _edit_catalog(self, then, **changes):
        self._edit(then, catalog=self._catalog(**changes))

    def _edit(self, then, **changes):
        self.world.set(**changes)
        self._follow(then)

    def _follow(self, sequel):
        if sequel.startswith("stall"):  # Near its first write.
            self.work(sequel[-1], 6 if sequel[-1] == "A" else 7, {}, crash=False)
        elif sequel != "nothing":
            self._reconcile()
            if sequel != "reconcile":
                self.finish_jobs("Passed" if sequel == "pass" else "Failed")
                self._reconcile()

    def _reconcile(self):
        for _ in range(20):
            before = self.state
            operator = self._operator("steady")
            operator.work({})
            if self.state is before and operator.wake_at != before.now:
                if not (self.world.slow_reader or self.world.refuses_records or operator.frozen):
                    self.oracle.at_rest(self.state)
                return
        raise Unsettled("the operator writes for ever")

    def _pass_time(self, until):
        long = until - self.state.now > timedelta(minutes=2)
        self.world.set(now=until)
        if long:  # A reconcile times out before then, and a silent watch is opened again.
            for operator in self.operators.values():
                operator.abandon()
            self.world.delivered = len(self.world.timeline) - 1
