"""The watch and `savings` on a real VictoriaMetrics, which rounds a long range to its step."""

import asyncio
import re
import shutil
import time
from datetime import UTC, datetime, timedelta

import httpx
import pytest
import yaml

from dev.error_rates.canaries import EXAMPLE
from dev.testbed.processes import Daemons, free_port
from tiergate.api.meta import ObjectKey
from tiergate.api.parts.watch import Watch
from tiergate.clients.prometheus import Prometheus
from tiergate.controller.watch.watcher import StepUnderWay, Subject, look
from tiergate.intake.usage.prometheus import query_usage

# Each agent's calls and errors a second, by the minute of the last hour.
TRAFFIC = {
    "steady": lambda minute: (1, 0.9),
    "bursts": lambda minute: (1, 1) if minute % 15 < 9 else (0, 0),
    "flapping": lambda minute: (1, 1 if minute % 15 < 9 else 0),
    "spike": lambda minute: (1, 1 if 30 <= minute < 33 else 0),
}
CHECK = {
    "name": "errors",
    "query": 'sum(rate(errors_total{agent="$agent"}[1m])) / sum(rate(calls_total{agent="$agent"}[1m]))',
    "max": 0.05,
    "for": "10m",
    "requests": 'sum(increase(calls_total{agent="$agent"}[1m]))',
    "minRequests": 20,
}

USUAL = {"requests": 2, "errors": 0.02, "cut_off": 0.02, "seconds": 4, "accepted": 1.8}
# By arm: what its counters gain each second.
ARMS = {
    "old": USUAL,
    "equal": USUAL,
    "errors": USUAL | {"requests": 0.05, "errors": 0.05, "cut_off": 0, "seconds": 0, "accepted": 0},
    "latency": USUAL | {"seconds": 16},
    "cut-off": USUAL | {"cut_off": 0.4},
    "accepted": USUAL | {"accepted": 1.4},
}


def counters_of(arm, requests, errors, cut_off, seconds, accepted):
    ours = {"requests_total": requests, "errors_total": errors, "cut_off_total": cut_off}
    ours |= {"latency_seconds_sum": seconds, "latency_seconds_count": requests - errors}
    outcomes = {"accepted": accepted, "overridden": requests - errors - accepted}
    return {
        f'tiergate_arm_{name}{{namespace="pay",model_id="{arm}"}}': rate for name, rate in ours.items()
    } | {
        f'agent_answers_total{{namespace="pay",arm="{arm}",outcome="{name}"}}': rate
        for name, rate in outcomes.items()
    }


COUNTERS = {series: rate for arm, rates in ARMS.items() for series, rate in counters_of(arm, **rates).items()}


def scrapes():
    start = int(time.time()) - 3600
    for series, rate in COUNTERS.items():
        yield from (f"{series} {rate * second} {(start + second) * 1000}\n" for second in range(0, 3601, 15))
    for agent, rates in TRAFFIC.items():
        for index, name in enumerate(("calls_total", "errors_total")):
            total = 0
            for second in range(0, 3601, 15):
                yield f'{name}{{namespace="pay",agent="{agent}"}} {total} {(start + second) * 1000}\n'
                total += 15 * rates(second // 60)[index]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    program = shutil.which("victoria-metrics")
    assert program, "victoria-metrics is not on the PATH. Debian has it; see .ci/run."
    daemons, address = Daemons(tmp_path_factory.mktemp("victoria"), {}), f"127.0.0.1:{free_port()}"
    with httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=30) as server:

        def is_ready():
            try:
                return server.get("/health").is_success
            except httpx.TransportError:
                return False

        def has_every_series():
            server.get("/internal/force_flush")
            found = server.get("/api/v1/export", params={"match[]": '{namespace="pay"}'})
            return len(found.text.splitlines()) == 2 * len(TRAFFIC) + len(COUNTERS)

        try:
            daemons.start(
                "victoria-metrics", [program, f"-httpListenAddr={address}", "-storageDataPath=data"]
            )
            daemons.wait_for(is_ready, "VictoriaMetrics to be ready")
            server.post("/api/v1/import/prometheus", content="".join(scrapes())).raise_for_status()
            daemons.wait_for(has_every_series, "the samples to be stored")
            yield f"http://{address}"
        finally:
            daemons.stop_all()


@pytest.mark.parametrize(
    ("agent", "state"),
    [
        ("steady", "Breached"),
        ("bursts", "Breached"),
        ("flapping", "Breached"),
        ("spike", "Healthy"),
        ("unknown", "NoData"),
    ],
)
def test_what_the_watch_finds(url, agent, state):
    now, hour = datetime.now(UTC), timedelta(hours=1)
    subject = Subject(Watch.model_validate({"checks": [CHECK]}), now - hour, now + hour, {"agent": agent})
    assert asyncio.run(look(Prometheus(url), subject)).state == state


@pytest.mark.parametrize("arm", list(ARMS)[1:])
def test_each_ready_check_of_a_canary_finds_its_own_fault(url, arm):
    with_the_teams_own = re.sub(r"# (- name|  )", r"\1", EXAMPLE.read_text())
    watch = Watch.model_validate(yaml.safe_load(with_the_teams_own)["spec"]["policy"]["watch"])
    now = datetime.now(UTC)
    step = StepUnderWay({"arm": "old"}, timedelta(minutes=30), now - timedelta(minutes=40), 7)
    found = asyncio.run(look(Prometheus(url), Subject(watch, step.loaded_at, now, {"arm": arm}, step)))
    if arm == "equal":
        assert (found.state, found.completes) == ("Healthy", 7)
    else:
        assert found.state == "Breached" and f"the check {arm} has been" in found.message


def test_savings_reads_the_traffic(url):
    usage = query_usage(url, window=timedelta(hours=1), requests_query="rate(calls_total[30m])")
    assert usage.agents[ObjectKey("pay", "steady")].requests == pytest.approx(30 * 86400, rel=0.02)
