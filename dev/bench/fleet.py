"""A fleet of new agents until all are Ready, then a restart and five idle minutes."""

import json
import time
from collections import defaultdict
from datetime import datetime

import httpx

from dev.bench.bulk import create_agents, decisions, in_parallel, without_server_fields
from dev.bench.figures import MOSTLY_WAITING, Figure, cpu_seconds, peak_mebibytes, ratio
from dev.testbed.installation import OPERATOR_USER, installation
from dev.testbed.team import API, condition
from dev.testbed.wait import wait_for
from tiergate.api.reservation import RESERVATION_NAME

AGENTS, FEW, VERY_MANY, NAMESPACES, IDLE_SECONDS = 5000, 500, 20_000, 100, 300
_WRITES = ("create", "update", "patch", "delete")


def measure(folder):
    with installation(folder / "few") as installed:
        _populate(installed, FEW)
        with installed.operator() as operator:
            _, few_working = _converge(installed, operator, FEW)
        writes = _writes_of_one_agent(installed.cluster.kube)
    with installation(folder / "bare") as installed:
        agents = _populate(installed, AGENTS)
        started = time.monotonic()
        _reserve_names(installed, agents)
        in_parallel(installed.kubeconfig, agents, writes)
        bare = time.monotonic() - started
    with installation(folder / "many") as installed:
        _populate(installed, AGENTS)
        with installed.operator() as operator:
            whole, working = _converge(installed, operator, AGENTS)
            yield ratio(f"{AGENTS:,} new agents, against a bare loop", whole, bare, at_most=1.5)
            yield Figure("peak memory", peak_mebibytes(operator.process.pid), " MiB", at_most=300)
            yield ratio(
                f"time per agent, against {FEW} agents", working / AGENTS, few_working / FEW, at_most=1.3
            )
        yield from _restart_and_idle(installed)


def very_many(folder):
    def converge(count):
        with installation(folder / str(count)) as installed:
            _populate(installed, count)
            with installed.operator() as operator:
                _, working = _converge(installed, operator, count)
                return working / count, peak_mebibytes(operator.process.pid)

    (usual, _), (each, peak) = converge(AGENTS), converge(VERY_MANY)
    yield ratio(f"time per agent with {VERY_MANY:,}, against {AGENTS:,}", each, usual, at_most=1.2)
    yield Figure("peak memory", peak, " MiB", at_most=400)


def _populate(installed, count):
    team = installed.team("platform")
    team.catalog()
    counts = {f"team-{number}": count // NAMESPACES for number in range(NAMESPACES)}
    return create_agents(installed.cluster, counts, tier="premium", catalog=team.ns)


def _requests(cluster, since=0):
    return [e for e in cluster.audit_events()[since:] if e["user"]["username"] == OPERATOR_USER]


def _converge(installed, operator, count):
    """Seconds until the last write: from the start of the process, and from the first write."""
    admitted = decisions(operator, "Admitted")
    wait_for(lambda: admitted() == count, "every agent's record", 1800)
    operator.wait_until_idle()
    agents = installed.cluster.kube.list("AgentTier")
    assert [condition(agent, "Ready")["status"] for agent in agents] == ["True"] * count
    writes = [event for event in _requests(installed.cluster) if event["verb"] in _WRITES]
    first, last = (datetime.fromisoformat(writes[i]["stageTimestamp"]).timestamp() for i in (0, -1))
    return last - operator.started_at, last - first


def _writes_of_one_agent(kube):
    """Copies what the operator wrote for one agent: its record, ConfigMap, status and Event."""
    model = kube.get("AgentTier", "agent-0", "team-0")
    record = kube.get("TierDecision", "agent-0-000001", "team-0")
    config_map = kube.get("ConfigMap", "agent-0-model", "team-0")
    [event] = [e for e in kube.list("Event", "team-0") if e["involvedObject"]["name"] == "agent-0"]
    record, config_map, event = map(without_server_fields, (record, config_map, event))
    template = json.dumps([record, config_map, model["status"], event])

    async def write(send, agent):
        ns, name, uid = (agent["metadata"][key] for key in ("namespace", "name", "uid"))
        text = template.replace("team-0", ns).replace("agent-0", name).replace(model["metadata"]["uid"], uid)
        record, config_map, status, event = json.loads(text)
        await send("POST", f"/apis/{API}/namespaces/{ns}/tierdecisions", record)
        await send("POST", f"/api/v1/namespaces/{ns}/configmaps", config_map)
        patch = [{"op": "add", "path": "/status", "value": status}]
        await send("PATCH", f"/apis/{API}/namespaces/{ns}/agenttiers/{name}/status", patch)
        await send("POST", f"/api/v1/namespaces/{ns}/events", event)

    return write


def _reserve_names(installed, agents):
    """The API server skips the names policy in a namespace that has no NameReservation."""
    names = defaultdict(list)
    for agent in agents:
        names[agent["metadata"]["namespace"]].append(agent["metadata"]["name"])

    async def reserve(send, ns):
        body = {"apiVersion": API, "kind": "NameReservation", "metadata": {"name": RESERVATION_NAME}}
        body["spec"] = {"agents": names[ns]}
        await send("POST", f"/apis/{API}/namespaces/{ns}/namereservations", body)

    in_parallel(installed.kubeconfig, names, reserve)


def _restart_and_idle(installed):
    cluster = installed.cluster
    before = len(cluster.audit_events())
    with installed.operator(name="restarted") as operator:
        pid = operator.process.pid
        yield Figure("restart: until ready", time.time() - operator.started_at, " s")
        operator.wait_until_idle()
        assert operator.metric("tiergate_applied_tier") == AGENTS
        yield MOSTLY_WAITING
        started, spent, scrapes = time.monotonic(), cpu_seconds(pid), []
        while time.monotonic() < started + IDLE_SECONDS:
            scrapes.append(httpx.get(f"{operator.url}/metrics", trust_env=False).elapsed.total_seconds())
            time.sleep(30)  # As Prometheus would. The wait is what is measured.
        share = 100 * (cpu_seconds(pid) - spent) / (time.monotonic() - started)
        peak = peak_mebibytes(pid)
    requests = _requests(cluster, before)
    yield Figure("restart and idle: writes", sum(e["verb"] in _WRITES for e in requests), at_most=0)
    per_object = [e for e in requests if e.get("objectRef", {}).get("namespace", "").startswith("team-")]
    yield Figure("restart and idle: reads per object", len(per_object), at_most=0)
    yield Figure("restart and idle: peak memory", peak, " MiB", at_most=300)
    yield Figure("idle: CPU, with a scrape every 30 s", share, "%", at_most=2)
    yield Figure("idle: slowest scrape", max(scrapes), " s", at_most=1)
