"""A failover of 200 agents and its end, against a bare loop that makes the same writes."""

import itertools
import json
import time

from dev.bench.bulk import create_agents, decisions, in_parallel, without_server_fields
from dev.bench.figures import paired
from dev.testbed.failovers import SPARE, end_failover, start_failover, with_fallbacks
from dev.testbed.installation import installation
from dev.testbed.team import API
from dev.testbed.wait import wait_for

COUNTS = {f"team-{number}": 10 for number in range(20)}
AGENTS, ROUNDS = sum(COUNTS.values()), 5


def measure(folder):
    """The loop has a cluster of its own, so that the two can take turns."""
    with installation(folder / "bare") as bare, installation(folder / "ours") as ours:
        copied, fleet = _Fleet(bare), _Fleet(ours)
        with bare.operator() as operator:
            copied.admit(operator)
            copied.start(operator)
            copied.end(operator)
        loop = _bare_rounds(bare, copied.agents, copied.read_the_watch)
        with ours.operator() as operator:
            fleet.admit(operator)
            rounds = [(fleet.start(operator), next(loop), fleet.end(operator)) for _ in range(ROUNDS)]
    starts, loops, ends = zip(*rounds, strict=True)
    yield paired(f"a failover of {AGENTS} agents, against a bare loop", starts, loops, at_most=1.5)
    yield paired("its end", ends, loops, at_most=1.5)


class _Fleet:
    def __init__(self, installed):
        self._platform = installed.team("platform")
        with_fallbacks(self._platform, "premium")
        self.agents = create_agents(installed.cluster, COUNTS, tier="premium", catalog=self._platform.ns)

    def admit(self, operator):
        admitted = decisions(operator, "Admitted")
        wait_for(lambda: admitted() == AGENTS, "the agents to be admitted")
        self._changes = self._platform.kube.watch("ConfigMap", labels={"tiergate.dev/role": "model"})
        self.read_the_watch()
        operator.wait_until_idle()

    def read_the_watch(self):
        for _ in self.agents:
            next(self._changes)

    def start(self, operator):
        return self._until_published(operator, f"{SPARE}-premium", start_failover)

    def end(self, operator):
        return self._until_published(operator, "premium", end_failover)

    def _until_published(self, operator, tier, act):
        started, seen = time.monotonic(), set()
        act(self._platform)
        while len(seen) < AGENTS:
            _, config_map = next(self._changes)
            if config_map["data"]["MODEL_TIER"] == tier:
                seen.add(config_map["metadata"]["uid"])
        seconds = time.monotonic() - started
        operator.wait_until_idle()
        return seconds


def _bare_rounds(installed, agents, read_the_watch):
    """Copies what the operator wrote for one agent: its record, ConfigMap, status and Event."""
    kube, last = installed.cluster.kube, 3  # Admitted, failed over, and back.
    model = kube.get("AgentTier", "agent-0", "team-0")
    record = kube.get("TierDecision", f"agent-0-{last - 1:06d}", "team-0")
    config_map = kube.get("ConfigMap", "agent-0-model", "team-0")
    event = next(e for e in kube.list("Event", "team-0") if e["involvedObject"]["name"] == "agent-0")
    template = json.dumps([*map(without_server_fields, (record, config_map, event)), model["status"]])

    async def write(send, job):
        agent, sequence = job
        ns, name, uid = (agent["metadata"][key] for key in ("namespace", "name", "uid"))
        text = template.replace("team-0", ns).replace("agent-0", name).replace(model["metadata"]["uid"], uid)
        record, config_map, event, status = json.loads(text)
        record["metadata"]["name"] = event["metadata"]["name"] = f"{name}-{sequence:06d}"
        record["spec"]["sequence"] = status["sequence"] = sequence
        config_map["metadata"]["annotations"]["tiergate.dev/sequence"] = str(sequence)
        await send("POST", f"/apis/{API}/namespaces/{ns}/tierdecisions", record)
        await send("PUT", f"/api/v1/namespaces/{ns}/configmaps/{name}-model", config_map)
        patch = [{"op": "add", "path": "/status", "value": status}]
        await send("PATCH", f"/apis/{API}/namespaces/{ns}/agenttiers/{name}/status", patch)
        await send("POST", f"/api/v1/namespaces/{ns}/events", event)

    for sequence in itertools.count(last + 1):
        started = time.monotonic()
        in_parallel(installed.kubeconfig, list(itertools.product(agents, [sequence])), write)
        read_the_watch()
        yield time.monotonic() - started
