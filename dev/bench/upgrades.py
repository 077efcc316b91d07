"""An upgrade, from the start of its write until a watcher sees the new model."""

import time

from dev.bench.bulk import create_agents, decisions
from dev.bench.figures import Figure, p95, ratio
from dev.testbed.installation import installation
from dev.testbed.wait import wait_for

SAMPLES, CROWD = 100, 2000


def measure(folder):
    with installation(folder) as installed, installed.operator("--exclude-namespace=unserved") as operator:
        cluster, team = installed.cluster, installed.team("timed")
        team.catalog(safeTier="budget")
        create_agents(cluster, {team.ns: SAMPLES, "unserved": SAMPLES}, tier="budget", catalog=team.ns)
        names = [f"agent-{number}" for number in range(SAMPLES)]
        admitted = decisions(operator, "Admitted")
        wait_for(lambda: admitted() == SAMPLES, "the agents to be admitted")
        operator.wait_until_idle()
        changes = cluster.kube.watch("ConfigMap", team.ns, {"tiergate.dev/role": "model"})
        for _ in names:
            next(changes)

        def write(ns, name, tier):
            started = time.monotonic()
            cluster.kube.patch("AgentTier", name, ns, {"spec": {"tier": tier}})
            return time.monotonic() - started

        def upgrade(name, tier):
            started = time.monotonic()
            write(team.ns, name, tier)
            wanted = (f"{name}-model", tier)
            next(m for _, m in changes if (m["metadata"]["name"], m["data"]["MODEL_TIER"]) == wanted)
            seconds = time.monotonic() - started
            team.applied(tier, name=name)
            return seconds

        bare = [write("unserved", name, "mid") for name in names]
        idle = [upgrade(name, "mid") for name in names]
        yield ratio("p95 when idle, against one bare write", p95(idle), p95(bare), at_most=10)

        operator.kill()  # So that it finds them all in its queue at once.
        crowd = {f"crowd-{number}": CROWD // 40 for number in range(40)}
        create_agents(cluster, crowd, tier="premium", catalog=team.ns)
        operator.start()
        busy = [upgrade(name, "premium") for name in names if admitted() < SAMPLES + CROWD]
        assert len(busy) >= 20, "the others converged too soon"
        detail = f"{len(busy)} upgrades; the slowest took {max(busy):.3g} s"
        yield Figure(f"p95 while {CROWD:,} others converge", p95(busy), " s", at_most=1, detail=detail)
