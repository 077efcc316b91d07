"""`tiergate eval` as a whole process, against a stub that takes 50 ms."""

import json
import os
import shutil
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import yaml

from dev.bench.figures import MOSTLY_WAITING, Figure, cost_of, ratio
from dev.testbed.processes import free_port, kill, spawn
from dev.testbed.team import API, jsonl
from dev.testbed.wait import wait_for
from tiergate.cli.main import COMMANDS

CONCURRENCY = 64
TIERGATE = Path(sys.executable).with_name("tiergate")

_INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import exact

@task
def echo():
    return Task(dataset=json_dataset("cases.jsonl", FieldSpec(target="expected")), scorer=exact())
"""


def help_time(_folder):
    medians = {
        command: _median([cost_of([TIERGATE, *command.split(), "--help"]) for _ in range(5)]).seconds
        for command in ("", *COMMANDS)
    }
    slowest = max(medians, key=medians.get)
    yield Figure("tiergate --help", medians[""], " s", at_most=0.5)
    yield Figure(f"the slowest command's: {slowest} --help", medians[slowest], " s", at_most=0.5)


def speed(folder):
    with stub() as url:
        rounds = [(_tiergate(folder, url, 2000), _bare(folder, url)) for _ in range(7)]
        ours, bare = map(_median, zip(*rounds, strict=True))
        yield ratio("2,000 cases, against a bare aiohttp loop", ours.seconds, bare.seconds, at_most=1.3)
        yield Figure("2,000 cases, peak memory", ours.mebibytes, " MiB", at_most=100)
        few, many = (_median([_tiergate(folder, url, n) for _ in range(3)]) for n in (1000, 10_000))
        yield ratio("10,000 cases against 1,000, time", many.seconds, few.seconds, at_most=10)
        sizes = f"{many.mebibytes:.0f} MiB against {few.mebibytes:.0f} MiB"
        growth = many.mebibytes / few.mebibytes
        yield Figure("10,000 cases against 1,000, memory", growth, "x", at_most=10, detail=sizes)


def against_other_tools(folder):
    if not any(map(shutil.which, ("promptfoo", "inspect"))):
        yield Figure("against promptfoo and inspect", None, detail="neither is on PATH")
        return
    with stub() as url:
        rounds = [(_tiergate(folder, url, 2000), _bare(folder, url)) for _ in range(5)]
        ours, bare = (_median(costs).seconds for costs in zip(*rounds, strict=True))

        def seconds_of(measure):
            before = stub_counts(url)["answered"]
            cost = measure(folder, url)
            assert stub_counts(url)["answered"] - before == 2000, cost.output
            return cost.seconds

        what = "added to the bare loop, against promptfoo's"
        if shutil.which("promptfoo"):
            yield ratio(what, ours - bare, seconds_of(_promptfoo) - bare, at_most=1 / 20)
        else:
            yield Figure(what, None, detail="promptfoo is not on PATH")
        what = "inspect, against tiergate eval"
        if shutil.which("inspect"):
            yield ratio(what, seconds_of(_inspect), ours, at_least=10)
        else:
            yield Figure(what, None, detail="inspect is not on PATH")


def throttled(folder):
    rate, cases = 50, 3000
    yield MOSTLY_WAITING
    with stub(rate) as url:
        seconds = _tiergate(folder, url, cases).seconds
        refused = f"{stub_counts(url)['refused']} requests got 429, and no case was lost"
    share = 100 * (cases - rate) / seconds / rate  # The first second's worth is a free burst.
    yield Figure(f"share of an allowed {rate} requests a second", share, "%", detail=refused)


def _median(costs):
    return sorted(costs)[len(costs) // 2]


@contextmanager
def stub(*rate):
    port = free_port()
    process, url = (
        spawn([sys.executable, "-m", "dev.bench.stub_model", port, *rate]),
        f"http://127.0.0.1:{port}/v1",
    )
    try:
        wait_for(lambda: stub_counts(url), "the stub to answer")
        yield url
    finally:
        kill(process)


def stub_counts(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/counts", trust_env=False).json()


def _cases(count):
    return [{"id": f"c{n}", "input": f"question {n}", "expected": f"question {n}"} for n in range(count)]


def _tiergate(folder, url, count):
    catalog = {
        "endpoints": [{"name": "stub", "url": url, "maxConcurrency": CONCURRENCY}],
        "tiers": [{"name": name, "endpoint": "stub", "model": name} for name in ("large", "small")],
    }
    eval_set = {"checks": [{"type": "exact_match", "valueFrom": "expected"}]}
    manifests = [
        {"apiVersion": API, "kind": "TierCatalog", "metadata": {"name": "default"}, "spec": catalog},
        {"apiVersion": API, "kind": "EvalSet", "metadata": {"name": "echo"}, "spec": eval_set},
    ]
    (folder / "manifests.yaml").write_text(yaml.safe_dump_all(manifests))
    (folder / "cases.jsonl").write_text(jsonl(_cases(count)))
    options = ["-f", "manifests.yaml", "--cases=cases.jsonl", "--from=large", "--to=small", "-o", "json"]
    cost = cost_of([TIERGATE, "eval", "echo", *options], cwd=folder)
    assert json.loads(cost.output)["candidate"]["passed"] == count
    return cost


def _bare(folder, url):
    return cost_of(
        [sys.executable, Path(__file__).with_name("bare_eval.py"), url, folder / "cases.jsonl", CONCURRENCY]
    )


def _promptfoo(folder, url):
    config = {
        "prompts": ["{{input}}"],
        "providers": [{"id": "openai:chat:small", "config": {"apiBaseUrl": url, "apiKey": "none"}}],
        "defaultTest": {"assert": [{"type": "equals", "value": "{{expected}}"}]},
        "tests": [{"vars": case} for case in _cases(2000)],
    }
    (folder / "promptfooconfig.json").write_text(json.dumps(config))
    offline = {
        f"PROMPTFOO_DISABLE_{each}": "1" for each in ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")
    }
    options = ["--no-cache", "--no-write", "--no-table", "--no-progress-bar", "-j", CONCURRENCY]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), **offline}
    return cost_of(["promptfoo", "eval", *options], cwd=folder, env=env)


def _inspect(folder, url):
    (folder / "task.py").write_text(_INSPECT_TASK)
    options = ["--model=openai-api/stub/small", f"--max-connections={CONCURRENCY}", "--display=none"]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "STUB_BASE_URL": url, "STUB_API_KEY": "none"}
    return cost_of(["inspect", "eval", "task.py", *options], cwd=folder, env=env)
