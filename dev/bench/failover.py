"""A failover of 200 agents and its end, against a bare loop that makes the same writes."""

import itertools
import json
import time
from statistics import median

from dev.bench.bulk import create_agents, decisions, in_parallel, without_server_fields
from dev.bench.figures import ratio
from dev.testbed.failovers import SPARE, end_failover, start_failover, with_fallbacks
from dev.testbed.installation import installation
from dev.testbed.team import API
from dev.testbed.wait import wait_for

COUNTS = {f"team-{number}": 10 for number in range(20)}
AGENTS, ROUNDS = sum(COUNTS.values()), 3


def measure(folder):
    with installation(folder) as installed:
        platform, kube = installed.team("platform"), installed.cluster.kube
        with_fallbacks(platform, "premium")
        agents = create_agents(installed.cluster, COUNTS, tier="premium", catalog=platform.ns)
        starts, ends = [], []
        with installed.operator() as operator:
            admitted = decisions(operator, "Admitted")
            wait_for(lambda: admitted() == AGENTS, "the agents to be admitted")
            changes = kube.watch("ConfigMap", labels={"tiergate.dev/role": "model"})
            for _ in agents:
                next(changes)

            def until_published(tier, act):
                operator.wait_until_idle()
                started, seen = time.monotonic(), set()
                act(platform)
                while len(seen) < AGENTS:
                    _, config_map = next(changes)
                    if config_map["data"]["MODEL_TIER"] == tier:
                        seen.add(config_map["metadata"]["uid"])
                return time.monotonic() - started

            for _ in range(ROUNDS):
                starts.append(until_published(f"{SPARE}-premium", start_failover))
                ends.append(until_published("premium", end_failover))
            operator.wait_until_idle()
        bare = median(_bare_rounds(installed, agents, lambda: [next(changes) for _ in agents]))
    yield ratio(f"a failover of {AGENTS} agents, against a bare loop", median(starts), bare, at_most=1.5)
    yield ratio("its end", median(ends), bare, at_most=1.5)


def _bare_rounds(installed, agents, read_the_watch):
    """Copies what the operator wrote for one agent: its record, ConfigMap, status and Event."""
    kube, last = installed.cluster.kube, 2 * ROUNDS + 1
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

    for sequence in range(last + 1, last + 1 + ROUNDS):
        started = time.monotonic()
        in_parallel(installed.kubeconfig, list(itertools.product(agents, [sequence])), write)
        read_the_watch()
        yield time.monotonic() - started
