"""Heavy content within the stated limits: the delay to others, the memory, and what is paid twice."""

import json
import random
import sys
import threading
import time
from contextlib import contextmanager, suppress

import httpx
import psutil

from dev.bench.bulk import create_agents, decisions
from dev.bench.figures import Figure, p95
from dev.testbed.installation import installation
from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.processes import free_port, kill, spawn
from dev.testbed.team import case, condition, jsonl, right, slow_cases
from dev.testbed.wait import wait_for

CASES = 10_000
OPERATOR_LIMIT, RUNNER_LIMIT = 1536, 512  # The chart's, in MiB.

# Runs a runner, and adds its peak memory to a file. A child's peak starts at its parent's, so this is small.
_METER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
print(usage.ru_maxrss / 1024, file=open(sys.argv[1], "a"), flush=True)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def upgrades_beside_heavy_sets(folder):
    with installation(folder) as installed, installed.operator("--lease=bench") as operator:
        kube, team, count = installed.cluster.kube, installed.team("timed"), 60
        team.catalog(safeTier="budget")
        create_agents(installed.cluster, {team.ns: count}, tier="budget", catalog=team.ns)
        admitted = decisions(operator, "Admitted")
        wait_for(lambda: admitted() == count, "the agents to be admitted")
        heavy = [installed.team().start() for _ in range(10)]
        changes, seconds = kube.watch("ConfigMap", team.ns, {"tiergate.dev/role": "model"}), []
        with _in_the_background(_heavy_edits(heavy)) as edits:
            wait_for(lambda: edits() >= len(heavy), "each namespace to have a heavy set", 120)
            for name in (f"agent-{number}" for number in range(count)):
                started, wanted = time.monotonic(), (f"{name}-model", "premium")
                kube.patch("AgentTier", name, team.ns, {"spec": {"tier": "premium"}})
                next(m for _, m in changes if (m["metadata"]["name"], m["data"]["MODEL_TIER"]) == wanted)
                seconds.append(time.monotonic() - started)
                time.sleep(0.4)  # Spreads the samples over many edits.
            detail = f"{edits()} heavy edits; the slowest took {max(seconds):.3g} s"
        yield Figure(
            "p95 of an upgrade beside 10 heavy namespaces", p95(seconds), " s", at_most=1, detail=detail
        )
        yield Figure(
            "times that the Lease was lost", operator.log_file.read_text().count("Lost the Lease"), at_most=0
        )


def _heavy_edits(teams):
    """Each kind of heavy set in turn: slow schemas, slow Unicode, slow patterns, and very many values."""
    accents = {"type": "contains", "value": "a" + "\u0301" * 100_000 + "\u0316" * 100_000}
    patterns = jsonl({"input": f"x{n}", "p": rf"\pL{{1,30}} {n}"} for n in range(CASES))
    schemas = slow_cases()
    sets = [
        lambda team: {"cases": [], "casesFrom": team.case_file(schemas)},
        lambda team: {"cases": [{"id": "a", "input": "x", "checks": [accents]}]},
        lambda team: {
            "cases": [],
            "casesFrom": team.case_file(patterns),
            "checks": [{"type": "regex", "valueFrom": "p"}],
        },
        lambda team: {"cases": [case("a", data={"values": [[1] * 100] * 2000})]},
    ]
    for team in teams:
        team.want("budget")
    number = 0
    while True:
        for team in teams:
            number += 1
            team.eval_set(request={"system": f"Edit {number}."}, **sets[number // 3 % len(sets)](team))
            yield


@contextmanager
def _in_the_background(steps, pause=0.25):
    """Takes the steps of a generator until the block ends. Gives a function that counts them."""
    stop, taken = threading.Event(), []

    def take():
        for step in steps:
            taken.append(step)
            if stop.wait(pause):
                return

    thread = threading.Thread(target=take)
    thread.start()
    try:
        yield lambda: len(taken)
    finally:
        stop.set()
        thread.join()


@contextmanager
def _peak_memory(operator):
    """Of the operator and its workers together, in MiB. Pages that they share count once."""
    samples = []

    def sample():
        process = psutil.Process(operator.process.pid)
        while True:
            with suppress(psutil.Error):
                tree = [process, *process.children(recursive=True)]
                samples.append(sum(each.memory_full_info().pss for each in tree) / 2**20)
            yield

    with _in_the_background(sample(), pause=0.1):
        yield lambda: max(samples)


@contextmanager
def _real_runs(folder):
    """Gives an installation, a team whose models echo, and a function for the runners' peak memory."""
    port, peaks = free_port(), folder / "peaks"
    stub, url = spawn([sys.executable, "-m", "dev.bench.stub_model", port]), f"http://127.0.0.1:{port}/v1"

    def answers():
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/counts", trust_env=False).json()

    try:
        wait_for(answers, "the stub to answer")
        with (
            installation(folder / "cluster") as installed,
            installed.node.intercept(lambda _, argv: [sys.executable, "-S", "-c", _METER, peaks, *argv]),
        ):
            team = installed.team()
            team.catalog(endpoint={"url": url, "maxConcurrency": 128})
            yield installed, team, lambda: max(map(float, peaks.read_text().split()))
    finally:
        kill(stub)


def _case_files(team, rows, name="cases"):
    """Spreads the rows over as many ConfigMaps as they need."""
    files, size = [[]], 0
    for line in map(json.dumps, rows):
        if (size := size + len(line) + 1) > 1_040_000:
            files, size = [*files, []], len(line) + 1
        files[-1].append(line)
    return [team.case_file("\n".join(lines), f"{name}-{n}")[0] for n, lines in enumerate(files)]


def _text(random_, size):
    return " ".join(f"{random_.getrandbits(28):07x}" for _ in range(size // 8))


def many_checks(folder):
    agents = [f"agent-{number}" for number in range(4)]
    with _real_runs(folder) as (installed, team, runner_peak):
        files = _case_files(team, ({"id": f"c{n}", "input": f"document {n:032}"} for n in range(CASES)))
        checks = [{"type": "min_length", "min": 1 + n} for n in range(32)]
        team.eval_set([], casesFrom=files, checks=checks, gate={"rule": "NonInferiority"})
        with installed.operator():  # It is stopped, so that it finds all four ended together.
            for name in agents:
                team.want("budget", name, evalSet="agent")
            wait_for(lambda: len(team.jobs()) == len(agents), "four Jobs", 120)
        wait_for(
            lambda: all(job["status"].keys() & {"succeeded", "failed"} for job in team.jobs()),
            "the Jobs to end",
            900,
        )
        with installed.operator() as operator, _peak_memory(operator) as peak:
            for name in agents:
                team.applied("budget", name=name, timeout=300)
        yield Figure(f"{CASES:,} cases, 32 checks, a baseline: runner", runner_peak(), " MiB", at_most=256)
        yield Figure("operator and workers, while four end together", peak(), " MiB", at_most=600)


def conversations(folder):
    random_ = random.Random(1)
    roles = ("user", "assistant", "user", "assistant", "user")
    rows = (
        {"id": f"c{n}", "messages": [{"role": role, "content": _text(random_, 1000)} for role in roles]}
        for n in range(CASES)
    )
    with _real_runs(folder) as (installed, team, runner_peak), installed.operator() as operator:
        with _peak_memory(operator) as peak:
            team.eval_set([], casesFrom=_case_files(team, rows), checks=[{"type": "min_length", "min": 1}])
            team.want("budget")
            team.applied("budget", timeout=600)
        yield Figure(f"{CASES:,} conversations of 5 KB: runner", runner_peak(), " MiB", at_most=RUNNER_LIMIT)
        yield Figure("operator and workers", peak(), " MiB", at_most=OPERATOR_LIMIT)


def case_bytes(folder):
    agents, text = 200, _text(random.Random(1), 10_000)
    with installation(folder) as installed:
        teams = [installed.team() for _ in range(10)]
        for team in teams:
            team.catalog()
            for name in (f"agent-{number}" for number in range(agents // len(teams))):
                rows = ({"id": f"c{n}", "input": f"{team.ns} {name} {text}"} for n in range(100))
                checks = [{"type": "min_length", "min": 1}]
                team.eval_set([], name, casesFrom=_case_files(team, rows, name), checks=checks)
                team.want("premium", name)

        def all_read():
            eval_sets = installed.cluster.kube.list("EvalSet")
            return [condition(each, "Ready").get("status") for each in eval_sets] == ["True"] * agents

        with installed.operator() as operator, _peak_memory(operator) as peak:
            wait_for(all_read, "every EvalSet to be read", 300)
    yield Figure(f"{agents} agents with 1 MB of cases: with workers", peak(), " MiB", at_most=250)


def killed_pod(folder):
    cases = 2000
    with installation(folder) as installed, installed.operator():
        team, kills = installed.team().start(), [int(share * cases) for share in (0.3, 0.6, 0.95)]
        team.eval_set([], casesFrom=_case_files(team, (case(f"c{n}") for n in range(cases))))
        team.answer("budget", lambda request: time.sleep(0.1) or right(request))
        team.want("budget")
        for calls in kills:
            wait_for(lambda calls=calls: len(team.calls("budget")) >= calls, "the run to go on", 300)
            options = {"gracePeriodSeconds": 0}  # As when its node is lost: the runner gets no last word.
            for pod in team.eval_pods():
                team.kube.request("DELETE", f"/api/v1/namespaces/{RUNS_NAMESPACE}/pods/{pod}", json=options)
        team.applied("budget", timeout=300)
        assert team.phases() == ["Error"] * len(kills) + ["Passed"], team.phases()
        calls = len(team.calls("budget"))
    detail = f"{calls:,} calls for {cases:,} cases"
    yield Figure("a pod killed at 30%, 60% and 95%: calls", calls / cases, "x", at_most=1.1, detail=detail)
