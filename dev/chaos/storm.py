"""Random edits under kills of the operator, workers and eval pods, API server restarts and two leaders."""

import random
import time
from collections import Counter
from contextlib import closing
from functools import partial
from math import inf

from dev.chaos.canaries import ListWatcher, restore
from dev.chaos.fleet import Fleet, persist
from dev.chaos.invariants import Audit, EndedRuns, Watcher, half_written, rollback_faults, unsettled
from dev.chaos.operators import Operator
from dev.testbed.kube import Kube
from dev.testbed.live_traffic import LiveTraffic
from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.team import TIERS
from dev.testbed.wait import wait_for

_IDLE_SECONDS = 1.0
_PATIENCE = 600
_BETWEEN_FAULTS = 0.22  # On average. At a steady beat, no worker would live to finish a task.
_FAULTS_PER_EDIT = 3
_EVICTIONS_IN_A_ROW = 2  # Each doubles the wait before the next run.


class Storm:
    def __init__(self, installed, *, agents, seed):
        self._installed, self.kube = installed, installed.cluster.kube
        self._random = random.Random(f"{seed} faults")
        self.fleet = Fleet(installed, agents, seed)
        self.audit = Audit(installed.cluster)
        self.watcher = Watcher(self.kube, self.fleet)
        self.watcher.start()
        self.ended_runs = EndedRuns(self.kube, self.watcher.stopped)
        self.ended_runs.start()
        self.live = LiveTraffic(self.kube, self.fleet.live_errors)
        self.lists = ListWatcher(self.kube, self.fleet, self.watcher.stopped)
        self.lists.start()
        self.operators = []
        self.kills = self.torn = self.restarts = 0
        self.records_by_leader = []
        self.small_faults = Counter()
        self._evictions = Counter()

    def kill_once(self, *, restart_api_server, small_faults):
        """The kill follows one of the operator's writes at once, and it has edits to catch up on."""
        for _ in range(2):
            self.fleet.edit()
        with self._operator() as operator:
            for number in range(small_faults):
                if number % _FAULTS_PER_EDIT == 0:
                    self.fleet.edit()
                self._small_fault(operator)
            if restart_api_server:
                self._edit_until_writes(10)
                self._installed.cluster.restart_api_server()
                self.restarts += 1
            self._edit_until_writes(self._random.randint(1, 60))
            if self._random.random() < 0.6:
                self._edit_until_a_record()
        self.kills += 1
        self.torn += persist(lambda: half_written(self.kube))

    def two_leaders(self, rounds):
        """Each is frozen in turn just after a write, and goes on later with what it knew then."""
        with self._operator() as first, self._operator() as second:
            for turn in range(rounds):
                self._edit_until_writes(self._random.randint(20, 60))
                stale = (first, second)[turn % 2]
                stale.freeze(True)
                self._edit_until_writes(self._random.randint(20, 60))
                stale.freeze(False)
        self.records_by_leader = [first.records(), second.records()]

    def restore_a_canary(self):
        """Returns the faults. A restored canary must have its share again with no other eval."""
        fleet = self.fleet
        fleet.calm_down()
        fleet.has_live_data = False  # So that a canary stays at its step.
        with self._operator():
            agent = fleet.with_a_canary()
        before = agent.team.records(agent.name)[-1]["canary"]
        restore(self.kube, agent)
        with self._operator():
            after = wait_for(
                lambda: agent.team.agent(agent.name)["status"].get("canary"), "the canary", _PATIENCE
            )
        fleet.has_live_data = True
        was = (before["evidence"]["run"]["name"], before["step"])
        return [] if (after["run"], after["step"]) == was else [f"{agent.name} did not resume {was}: {after}"]

    def settle(self):
        """Returns what has not converged."""
        self.fleet.calm_down()
        with self._operator() as operator:
            deadline = time.monotonic() + _PATIENCE
            while (
                faults := unsettled(self.kube, self.fleet) or self.lists.left_over()
            ) and time.monotonic() < deadline:
                operator.check()
                time.sleep(2)
        self._let_the_watcher_catch_up()
        return faults

    def checks_that_cannot_fail(self):
        """Breaks each promise on purpose, and returns the checks that do not notice."""
        agent = min(self.fleet.agents.values(), key=lambda each: each.rollbacks)
        faults = len(self.watcher.faults)
        with self._operator(gate_removed=True):
            for tier in (TIERS[0], TIERS[-1]):
                agent.team.want(tier, agent.name)
                wait_for(lambda tier=tier: self.watcher.spells[agent.name].tier == tier, tier, _PATIENCE)
            self.fleet.roll_back(agent)
            blocked = wait_for(
                lambda: rollback_faults(self.kube, self.fleet, self.watcher)[1], "a block", 120
            )
        agent.tier = TIERS[0]
        with closing(Kube(self._installed.kubeconfig)) as as_operator:
            as_operator.create(_suspended_job(next(iter(self.audit.jobs))))
        self.lists.judge(inf, {agent.name: ("never-asked", 5)})
        noticed = {
            "shares without a pass": self.lists.faults,
            "shares that stay": self.lists.left_over(),
            "unearned downgrades": len(self.watcher.faults) > faults,
            "blocks": blocked,
            "convergence": any(f"{agent.name} wants" in fault for fault in unsettled(self.kube, self.fleet)),
            "two Jobs": wait_for(self.audit.runs_with_two_jobs, "the audit log to show a second Job"),
        }
        return [check for check, did in noticed.items() if not did]

    def _small_fault(self, operator):
        """Evicts an eval pod that is being answered, if there is one, or else kills a worker."""
        edited_at = time.monotonic()
        deadline = edited_at + _PATIENCE
        while time.monotonic() < deadline:
            time.sleep(self._random.expovariate(1 / _BETWEEN_FAULTS))
            operator.check()
            if self._evict_a_pod():
                self.small_faults["eval pods"] += 1
                return
            if operator.kill_a_worker(self._random):
                self.small_faults["workers"] += 1
                return
            if time.monotonic() > edited_at + _IDLE_SECONDS:  # A worker starts only for a task.
                self.fleet.edit()
                edited_at = time.monotonic()
        raise TimeoutError("the operator has no worker")

    def _evict_a_pod(self):
        for model, question in reversed(self.fleet.calls[-5:]):
            name, revision, _ = question.split(".")
            if self._evictions[model, name, revision] < _EVICTIONS_IN_A_ROW and (
                pod := self._running_pod(name)
            ):
                self._evictions[model, name, revision] += 1
                persist(partial(self.kube.delete, "Pod", pod, RUNS_NAMESPACE))
                return True
        return False

    def _running_pod(self, agent):
        pods = persist(lambda: self.kube.list("Pod", RUNS_NAMESPACE, {"tiergate.dev/agent": agent}))
        running = (pod["metadata"] for pod in pods if pod["status"]["phase"] == "Running")
        return next((each["name"] for each in running if "deletionTimestamp" not in each), None)

    def _operator(self, **options):
        flags = (*self.live.flags, "--restore-settle=5s")
        self.operators.append(
            Operator(self._installed, f"operator-{len(self.operators):03d}", *flags, **options)
        )
        return self.operators[-1]

    def _edit_until_a_record(self):
        """The ConfigMap and the status have then yet to follow it."""
        records = self.audit.read_on().records
        self.fleet.edit()
        while self.audit.read_on().records == records:
            self._edit_until_writes(1)

    def _edit_until_writes(self, count):
        """Edits only while nothing is written, so that a slow machine is not buried in them."""
        writes, began = self.audit.read_on().writes, time.monotonic()
        goal, busy_at = writes + count, began
        while self.audit.read_on().writes < goal:
            self.operators[-1].check()
            now = time.monotonic()
            if self.audit.writes > writes:
                writes, busy_at = self.audit.writes, now
            if now > began + _PATIENCE:
                raise TimeoutError("the operator has stopped writing")
            if now > busy_at + _IDLE_SECONDS:
                self.fleet.edit()
                busy_at = time.monotonic()
            time.sleep(0.005)

    def _let_the_watcher_catch_up(self):
        def caught_up():
            return all(
                published["MODEL"] == self.watcher.spells[name].model
                for name, agent in self.fleet.agents.items()
                if (published := agent.team.published(name))
            )

        wait_for(caught_up, "the watcher to have seen every ConfigMap")
        assert self.watcher.is_alive()


def _suspended_job(name):
    pod = {"restartPolicy": "Never", "containers": [{"name": "runner", "image": "localhost/tiergate:test"}]}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "namespace": RUNS_NAMESPACE},
        "spec": {"suspend": True, "template": {"spec": pod}},
    }
