"""All that can happen to an agent under policy.canary: what can to any, the proxy, and the checks."""

from dataclasses import replace

from hypothesis import strategies as st
from hypothesis.stateful import rule

from tests.unit.gate.model.canary_oracle import CanaryOracle
from tests.unit.gate.model.cluster import SimulatedCluster
from tests.unit.gate.model.machine import GateMachine, findings, parts, sequels
from tests.unit.gate.model.objects import MAX_ATTEMPTS, Catalog
from tiergate.api.parts.watch import Finding
from tiergate.api.published import AliasState, arm_id

STEPS = (5, 25)
INCIDENTS = ("rollback", "breach", "up", "edit", "delete", "failover", "retire", "no catalog")


class CanaryMachine(GateMachine):
    def __init__(self, seen, has_policy=True):
        super().__init__(seen, has_policy)
        self.oracle = CanaryOracle(MAX_ATTEMPTS)
        self.world = SimulatedCluster(self.oracle)
        self.world.alias = AliasState(has_callback=True)
        self._goes_well = False  # Whether each pass is followed by healthy steps.

    @rule(steps=st.integers(0, 1), then=sequels)
    def start_a_canary(self, steps, then):
        self._head_for_the_last_tier()
        self.proxy("loads", "pass")
        for _ in range(steps):
            self._take_a_step()
        self._follow(then)

    @rule(state=st.sampled_from(["loads", "loads", "lags", "none"]), then=sequels)
    def proxy(self, state, then):
        """The state "none" is a proxy with no callback."""
        shares = self.state.newest.served.shares if self.state.newest and state == "loads" else ()
        loaded = {arm_id("team.agent", placement): weight for placement, weight in shares}
        self.world.alias = AliasState(state != "none", loaded)
        self._follow(then)

    @rule(state=findings | st.just("Healthy"), enough=st.booleans(), then=sequels)
    def check_the_canary(self, state, enough, then):
        """The finding stays, however the canary changes."""
        if (canary := self.state.newest and self.state.newest.canary) and canary.started_at:
            completes = canary.loaded_in if enough else None
            self.world.canary_finding = Finding(canary.started_at, state, "errors is 1", completes)
            self._follow(then)

    @rule(early=st.booleans(), then=sequels)
    def promote(self, early, then):
        """An early request names the run in flight."""
        agent, newest = self.state.agent, self.state.newest
        run = newest and (newest.run if early else newest.canary and newest.canary.evidence.run)
        if agent and run:
            self._edit(then, agent=replace(agent, promote=run.name))

    @rule(steps=st.sampled_from([STEPS, STEPS, (10,), (1, 5, 50), ()]), then=sequels)
    def change_the_steps(self, steps, then):
        self._edit_catalog(then, canary=steps)

    @rule(incident=st.sampled_from(INCIDENTS), quota=st.booleans(), then=sequels)
    def interrupt_a_canary(self, incident, quota, then):
        self.start_a_canary(1, "reconcile")
        self._stop_operators()
        self.world.refuses_records = quota and incident != "delete"
        tiers = [tier for tier, _ in self.state.catalog.tiers]
        {
            "rollback": lambda: self.roll_back(next(self.ids), False, "reconcile"),
            "breach": lambda: self.check_the_canary("Breached", False, "reconcile"),
            "up": lambda: self.want(tiers[0], "reconcile"),
            "edit": lambda: self.edit_eval_set("inline", "reconcile"),
            "delete": lambda: self.delete_agent(None, "reconcile"),
            "failover": lambda: self.fail_over("b", 600, "reconcile"),
            "retire": lambda: self.retire(tiers[-1], 0, "reconcile"),
            "no catalog": lambda: self._edit("reconcile", catalog=None),
        }[incident]()
        if not (self.world.slow_reader or self._operator("steady").frozen):
            self.oracle.no_share_lingers(self.state)
        self.world.refuses_records = False
        self._follow(then)

    @rule(part=parts, requests=st.integers(1, 12), lag=st.integers(0, 3))
    def edit_as_the_last_step_ends(self, part, requests, lag):
        self.start_a_canary(1, "reconcile")
        self.proxy("loads", "reconcile")
        self.resume_and_read_stale("A", {})
        self.check_the_canary("Healthy", True, "nothing")
        self.edit_eval_set(part, "nothing")
        self.work("A", requests, {"eval_sets": lag, "case_files": lag}, crash=False)

    def restore_a_canary(self, pace):
        self.start_a_canary(1, "reconcile")
        self.restore_in_several_orders(pace)
        assert self.state.newest.canary.step == 2
        self.proxy("loads", "reconcile")
        assert self.state.newest.served.weight == STEPS[1]

    def _take_a_step(self):
        self.proxy("loads", "reconcile")
        self.check_the_canary("Healthy", True, "reconcile")

    def _catalog(self, **changes):
        catalog = replace(self.state.catalog or Catalog(canary=STEPS), **changes)
        return replace(catalog, watch=catalog.watch or bool(catalog.canary))

    def _follow(self, sequel):
        super()._follow(sequel)
        for _ in range(4 * (self._goes_well and sequel == "pass")):
            if self.state.newest and self.state.newest.canary:
                self._take_a_step()

    def _reconcile(self):
        self.oracle.finding = self.world.canary_finding
        super()._reconcile()

    def _reach_the_last_tier(self):
        self._goes_well = True
        super()._reach_the_last_tier()
        self._goes_well = False

    def _settle(self):
        self._goes_well = True
        super()._settle()
