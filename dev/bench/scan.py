"""`tiergate scan` as a whole process: reading a large log, and trying a fleet."""

import json
import sys
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import yaml

from dev.bench.evals import TIERGATE, stub_counts
from dev.bench.figures import Figure, cost_of, ratio
from dev.testbed.processes import free_port, kill, spawn
from dev.testbed.shop import Shop, ShopAgent
from dev.testbed.wait import wait_for

CONCURRENCY = 64
LATENCY = 0.5  # Seconds. A hosted model seldom answers sooner.
_SCAN = [TIERGATE, "scan", "log.jsonl", "--format=litellm", "-f", "catalog.yaml", "-o", "json"]
_BARE_READ = "import json\nfor line in open('log.jsonl', 'rb'): json.loads(line)"
# A real LiteLLM's record, for the many fields beside those that a scan reads.
_REAL_RECORD = Path(__file__).with_name("litellm_record.json")


def fleet():
    errs = cycle([{}, {"budget": 0.3}, {"budget": 0.3, "value": 0.3}])
    return Shop([ShopAgent(f"agent-{n}", next(errs), calls=400, writes_prose=n % 4 == 0) for n in range(40)])


def _write_log(path, size):
    shop, real = (
        Shop([ShopAgent(f"agent-{n}", calls=10) for n in range(200)]),
        json.loads(_REAL_RECORD.read_text()),
    )
    records = (real | each | {"metadata": real["metadata"] | each["metadata"]} for each in shop.records())
    lines = [json.dumps(record) + "\n" for record in sorted(records, key=lambda each: each["startTime"])]
    count = size * len(lines) // sum(map(len, lines))
    with path.open("w") as file:
        file.writelines(islice(cycle(lines), count))
    return count


def reading(folder):
    (folder / "catalog.yaml").write_text(yaml.safe_dump(fleet().catalog("http://127.0.0.1:1/v1")))

    def dry_run(size):
        count = _write_log(folder / "log.jsonl", size)
        cost = min(cost_of([*_SCAN, "--dry-run"], cwd=folder, timeout=900) for _ in range(2))
        forecast = json.loads(cost.output)
        assert len(forecast["items"]) == 200 and f"has {count:,} billed calls" in forecast["notes"][0]
        return cost

    small, large = dry_run(10**8), dry_run(10**9)
    bare = min(cost_of([sys.executable, "-c", _BARE_READ], cwd=folder, timeout=900) for _ in range(2))
    yield ratio("--dry-run on 1 GB, against json.loads", large.seconds, bare.seconds, at_most=3)
    yield Figure("its peak memory", large.mebibytes, " MiB", at_most=200)
    yield ratio("1 GB against 100 MB", large.seconds, small.seconds, at_most=11)


@contextmanager
def _stub(folder):
    port = free_port()
    process = spawn([sys.executable, "-m", "dev.bench.stub_shop", port, folder / "requests.jsonl"])
    try:
        wait_for(lambda: stub_counts(f"http://127.0.0.1:{port}/v1"), "the stub to answer")
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        kill(process)


def whole(folder):
    shop = fleet()
    shop.write_log(folder / "log.jsonl")
    with _stub(folder) as url:
        (folder / "catalog.yaml").write_text(yaml.safe_dump(shop.catalog(url, maxConcurrency=CONCURRENCY)))
        ours = cost_of([*_SCAN, "--yes", "--out=agents", "--html=page.html"], cwd=folder, timeout=3000)
        calls = stub_counts(url)["answered"]
        (folder / "calls.jsonl").write_bytes((folder / "requests.jsonl").read_bytes())
        loop = [sys.executable, Path(__file__).with_name("bare_scan.py"), url, "calls.jsonl", CONCURRENCY]
        bare = cost_of(loop, cwd=folder, timeout=3000)
        assert stub_counts(url)["answered"] == 2 * calls
    for item in json.loads(ours.output)["items"]:
        safe = [tier for tier in ("budget", "value") if tier not in shop.agents[item["agent"]].errs]
        assert item["recommended"] == next(iter(safe), None), item
    yield ratio(f"40 agents, against a loop of its {calls:,} calls", ours.seconds, bare.seconds, at_most=1.3)
    yield Figure("its peak memory", ours.mebibytes, " MiB")
