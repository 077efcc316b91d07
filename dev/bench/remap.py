"""A remap that touches 200 agents, more than half of them in one namespace."""

import time

from dev.bench.bulk import create_agents, decisions
from dev.bench.figures import Figure
from dev.testbed.installation import installation
from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.team import AGENT, right
from dev.testbed.wait import wait_for

LIMIT = 5
COUNTS = {"big": 110, **{f"small-{number}": 10 for number in range(9)}}
TOTAL = sum(COUNTS.values())


def measure(folder):
    with installation(folder) as installed, installed.operator() as operator:
        platform = installed.team("platform")
        platform.catalog(maxConcurrentRuns=LIMIT)
        platform.answer("successor", right)
        for ns in COUNTS:
            installed.team(ns).eval_set()
        create_agents(installed.cluster, COUNTS, tier="premium", catalog=platform.ns, evalSet=AGENT)
        admitted, remapped = decisions(operator, "Admitted"), decisions(operator, "Remapped")
        wait_for(lambda: admitted() == TOTAL, "the agents to be admitted")
        operator.wait_until_idle()

        started, turns, jobs, most = time.monotonic(), [], 0, 0
        platform.catalog(maxConcurrentRuns=LIMIT, remap={"premium": "successor"})
        for change, job in platform.kube.watch("Job", RUNS_NAMESPACE):
            if change == "ADDED":
                turns.append(job["metadata"]["labels"]["tiergate.dev/namespace"])
            jobs += {"ADDED": 1, "DELETED": -1}.get(change, 0)
            most = max(most, jobs)
            if len(turns) >= TOTAL and not jobs:
                break
        wait_for(lambda: remapped() == TOTAL, "every agent to follow the remap")
        took = f"{len(turns)} Jobs in {time.monotonic() - started:.0f} s"
    yield Figure("most Jobs at once", most, at_most=LIMIT, detail=took)
    # A fair share is one turn in each round of the namespaces; Jobs that start together may swap places.
    longest = max(_longest_wait(turns, ns) for ns in COUNTS)
    yield Figure("most turns that a namespace waited", longest, at_most=len(COUNTS) + 2 * LIMIT)


def _longest_wait(turns, ns):
    own = [number for number, turn in enumerate(turns) if turn == ns]
    return max(later - earlier - 1 for earlier, later in zip([-1, *own], own, strict=False))
