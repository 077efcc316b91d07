"""A simulated API server with one agent in it, the log that its watches deliver, and the eval Jobs."""

import itertools
from dataclasses import replace

from tests.unit.gate.model.jobs import Jobs
from tests.unit.gate.model.objects import State
from tiergate.api.base import format_time
from tiergate.api.published import AliasState


class SimulatedCluster:
    def __init__(self, oracle, now=State.now, hand_overs=()):
        self.oracle = oracle
        self.timeline = [State(now=now)]
        self.bodies = {}  # By (table, name).
        self.log = []  # (index in the timeline, table, body, whether it was deleted)
        self.delivered = 0  # No watch is further behind than this index in the timeline.
        self.jobs = Jobs(oracle, hand_overs)
        self.finding = None  # What the watch has found on live traffic.
        self.canary_finding = None
        self.alias = AliasState()  # What the proxy reports.
        self.trial_failures = []
        self.refuses_records = False  # As under a quota.
        self.slow_reader = False
        self.slow_judge = False
        self._versions = itertools.count(1)

    @property
    def state(self):
        return self.timeline[-1]

    def set(self, **changes):
        state = replace(self.state, **changes)
        owner = state.config_map and state.config_map.owner
        if owner and not (state.agent and state.agent.uid == owner):  # The garbage collector.
            state = replace(state, config_map=None)
        before, after = self.state.objects(), state.objects()
        self.timeline.append(state)
        for key in before.keys() - after.keys():
            self._record(key, self.bodies.pop(key), deleted=True)
        for key, (value, body) in after.items():
            if key not in before or before[key][0] is not value:
                self.bodies[key] = self._record(key, body(), deleted=False)

    def _record(self, key, body, *, deleted):
        version = next(self._versions)
        old = self.bodies.get(key, {}).get("metadata", {})
        metadata = {
            "uid": old.get("uid", f"uid-{version}"),
            "generation": version,
            "creationTimestamp": old.get("creationTimestamp") or format_time(self.state.now),
            **body["metadata"],
            "resourceVersion": str(version),
        }
        body = {**body, "metadata": metadata}
        self.log.append((len(self.timeline) - 1, key[0], body, deleted))
        return body
