"""A fleet whose agents are all in breach of the watch at once, and upgrades while they are rolled back."""

import asyncio
import json
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from aiohttp import web

from dev.bench.bulk import create_agents, decisions, in_parallel, without_server_fields
from dev.bench.figures import MOSTLY_WAITING, Figure, p95, peak_mebibytes
from dev.testbed.installation import installation
from dev.testbed.team import AGENT, API
from dev.testbed.wait import wait_for
from tiergate.api.base import format_time

AGENTS, NAMESPACES, UPGRADES, ANSWER_SECONDS, GIVE_UP_SECONDS = 2000, 40, 100, 0.2, 900
_CHECK = {"query": "value", "max": 1, "for": "10m", "requests": "requests", "minRequests": 20}
WATCH = {"checks": [_CHECK | {"name": name} for name in ("errors", "latency")]}


def measure(folder):
    with installation(folder) as installed, _slow_prometheus() as url:
        cluster, team, timed = installed.cluster, installed.team("first"), installed.team("timed")
        timed.catalog(safeTier="budget")
        create_agents(cluster, {timed.ns: UPGRADES}, tier="budget", catalog=timed.ns)
        with installed.operator(name="setup") as operator:
            team.start(watch=WATCH).want("value")
            team.applied("value")
            _copy_the_downgraded_agent(installed, operator, team)
        with installed.operator(name="unwatched") as operator:
            wait_for(lambda: _published(cluster, "value") == AGENTS + 1, "the fleet to be published", 900)
            operator.wait_until_idle(900)

        changes = cluster.kube.watch("ConfigMap", timed.ns, {"tiergate.dev/role": "model"})

        def upgrade(name):
            started, wanted = time.monotonic(), (f"{name}-model", "premium")
            cluster.kube.patch("AgentTier", name, timed.ns, {"spec": {"tier": "premium"}})
            next(m for _, m in changes if (m["metadata"]["name"], m["data"]["MODEL_TIER"]) == wanted)
            return time.monotonic() - started

        with installed.operator(f"--prometheus-url={url}", "--exclude-namespace=first") as operator:
            yield MOSTLY_WAITING
            rolled_back, upgrades = decisions(operator, "RolledBack"), []
            started = time.monotonic()

            def until_rolled_back(count):
                def is_over():
                    return rolled_back() >= count or time.monotonic() > started + GIVE_UP_SECONDS

                wait_for(is_over, "rollbacks", 2 * GIVE_UP_SECONDS)

            for number in range(UPGRADES):
                until_rolled_back(1 + number * AGENTS // UPGRADES)
                upgrades.append(upgrade(f"agent-{number}"))
            until_rolled_back(AGENTS)
            seconds = time.monotonic() - started
            operator.wait_until_idle()
            peak = peak_mebibytes(operator.process.pid)
        left = _published(cluster, "value") - 1
    yield Figure(f"of {AGENTS:,} agents in breach, not rolled back", left, at_most=0)
    yield Figure("until the last rollback", seconds, " s", detail=f"each query takes {ANSWER_SECONDS} s")
    detail = f"of {UPGRADES}; p95 is {p95(upgrades):.3g} s"
    yield Figure("the slowest upgrade meanwhile", max(upgrades), " s", at_most=1, detail=detail)
    yield Figure("peak memory", peak, " MiB", at_most=300)


def _published(cluster, tier):
    config_maps = cluster.kube.list("ConfigMap", labels={"tiergate.dev/role": "model"})
    return sum(
        each["data"]["MODEL_TIER"] == tier for each in config_maps if each["metadata"]["namespace"] != "timed"
    )


def _copy_the_downgraded_agent(installed, operator, team):
    """Gives each agent of the fleet its newest record, dated an hour back, which spares an eval for each."""
    operator.kill()
    kube, spec = installed.cluster.kube, team.records()[-1]
    record = kube.get("TierDecision", f"{AGENT}-{spec['sequence']:06d}", team.ns)
    record["spec"]["applied"]["since"] = format_time(datetime.now(UTC) - timedelta(hours=1))
    template, first_uid = json.dumps(without_server_fields(record)), team.agent()["metadata"]["uid"]
    counts = {f"team-{number}": AGENTS // NAMESPACES for number in range(NAMESPACES)}
    agents = create_agents(installed.cluster, counts, tier="value", catalog=team.ns, evalSet=AGENT)
    for ns in counts:
        kube.apply(team.eval_set() | {"metadata": {"name": AGENT, "namespace": ns}})

    async def write(send, agent):
        ns, name, uid = (agent["metadata"][key] for key in ("namespace", "name", "uid"))
        copy = json.loads(template.replace(first_uid, uid))
        copy["metadata"] |= {"namespace": ns, "name": f"{name}-{spec['sequence']:06d}"}
        copy["spec"]["agent"] = copy["metadata"]["labels"]["tiergate.dev/agent"] = name
        await send("POST", f"/apis/{API}/namespaces/{ns}/tierdecisions", copy)

    in_parallel(installed.kubeconfig, agents, write)


@contextmanager
def _slow_prometheus():
    """Yields the URL of a server for which every query has been at 100 for ever."""

    async def answer(request):
        form = await request.post()
        await asyncio.sleep(ANSWER_SECONDS)
        times = range(int(form["start"]), int(form["end"]) + 1, int(form["step"]))
        return web.json_response({"data": {"result": [{"values": [[at, "100"] for at in times]}]}})

    async def start():
        runner = web.ServerRunner(web.Server(answer, access_log=None))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner

    loop = asyncio.new_event_loop()
    runner, thread = loop.run_until_complete(start()), threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.run_until_complete(runner.cleanup())
        loop.close()
