"""A restart with a fleet that has been in use: each agent has an EvalSet and a full history."""

import json
import time

from dev.bench.bulk import create_agents, in_parallel, without_server_fields
from dev.bench.figures import Figure, peak_mebibytes
from dev.testbed.installation import installation
from dev.testbed.team import API
from tiergate.api.names import FIELD_MANAGER
from tiergate.gate.records.limits import Retention

AGENTS, NAMESPACES, CASES = 1000, 100, 20
ORIGINAL = "agent-0"


def measure(folder):
    with installation(folder) as installed:
        team = installed.team("platform")
        with installed.operator() as operator:
            _live_a_long_life(team)
            operator.wait_until_idle()
            alone = peak_mebibytes(operator.process.pid)
        kept = f"{len(team.records(ORIGINAL))} records and {len(team.runs(ORIGINAL))} runs each"
        _copy_to_a_fleet(installed, team)
        with installed.operator(name="restarted") as operator:
            yield Figure(
                f"{AGENTS:,} agents with history: until ready", time.time() - operator.started_at, " s"
            )
            operator.wait_until_idle(timeout=600)
            assert operator.metric("tiergate_applied_tier", tier="value") == AGENTS + 1
            assert not [line for line in operator.log() if "action" in line], "a copy was not at rest"
            peak = peak_mebibytes(operator.process.pid)
    yield Figure("peak memory", peak, " MiB", detail=f"{alone:.0f} MiB with one agent")
    yield Figure("memory for each agent", 1024 * (peak - alone) / AGENTS, " KiB", detail=kept)


def _live_a_long_life(team):
    team.catalog()
    team.eval_set([f"case-{number}" for number in range(CASES)], name=ORIGINAL)
    for tier in ("premium", "value") * (Retention().changes // 2 + 1):
        team.want(tier, ORIGINAL)
        team.applied(tier, name=ORIGINAL)


def _copy_to_a_fleet(installed, team):
    kube, original = team.kube, team.agent(ORIGINAL)
    counts = {f"team-{number}": AGENTS // NAMESPACES for number in range(NAMESPACES)}
    agents = create_agents(installed.cluster, counts, **original["spec"])
    year = time.gmtime().tm_year

    def copier(*objects):
        template = json.dumps([(plural, without_server_fields(obj)) for plural, obj in objects])
        template = template.replace(f'"{year}-', f'"{year - 4}-')  # Recent records would have Events due.

        async def copy(send, agent):
            ns, name, uid = (agent["metadata"][key] for key in ("namespace", "name", "uid"))
            text = template.replace(ORIGINAL, name).replace(original["metadata"]["uid"], uid)
            for plural, body in json.loads(text):
                body["metadata"]["namespace"] = ns
                root = "/api/v1" if plural == "configmaps" else f"/apis/{API}"
                path = f"{root}/namespaces/{ns}/{plural}"
                # Under another manager's name, a record would count as restored.
                await send("POST", f"{path}?fieldManager={FIELD_MANAGER}", body)
                if plural == "evalruns":
                    patch = [{"op": "add", "path": "/status", "value": body["status"]}]
                    await send("PATCH", f"{path}/{body['metadata']['name']}/status", patch)

        return copy

    written_by_the_team = copier(("evalsets", kube.get("EvalSet", ORIGINAL, team.ns)))
    written_by_the_operator = copier(
        *[("tierdecisions", record) for record in kube.list("TierDecision", team.ns)],
        *[("evalruns", run) for run in team.runs(ORIGINAL)],
        ("configmaps", kube.get("ConfigMap", f"{ORIGINAL}-model", team.ns)),
    )
    in_parallel(installed.cluster.kubeconfig, agents, written_by_the_team)
    in_parallel(installed.kubeconfig, agents, written_by_the_operator)
