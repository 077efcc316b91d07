"""tiergate-runner as a whole process, at the stated limits and under kills, against the stub model."""

import json
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta

from dev.bench.evals import CONCURRENCY, stub, stub_counts
from dev.bench.figures import Figure, cost_of
from dev.testbed.runner_stub import plan_for, target
from tiergate.evals.exchange.answer_log import progress_from_log, with_log
from tiergate.evals.exchange.report_codec import report_from_log, unpack_report
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.evals.verdict.hand_over import inherit, opening_report

_ENDPOINT = {"maxConcurrency": CONCURRENCY}
_POD_LIMIT = 512  # The chart's, in MiB.


def measure(folder):
    with stub() as api:
        url = api.removesuffix("/v1")
        yield from _many_checks(folder, url)
        yield _conversations(folder, url)
        yield _killed(folder, url)


def _many_checks(folder, url):
    fields = [f"f{n}" for n in range(32)]
    cases = [
        {"id": f"c{n}", "input": json.dumps(dict.fromkeys(fields, f"the value in document {n}"))}
        for n in range(10_000)
    ]
    for least, phase in ((1, "Passed"), (100, "Failed")):
        checks = [{"type": "min_length", "field": field, "min": least} for field in fields]
        cost = _run(folder, _compared(url, cases, checks), phase)
        what = f"10,000 cases, 32 checks that are {phase.lower()}"
        yield Figure(what, cost.mebibytes, " MiB", at_most=256, detail=_log_size(cost))


def _conversations(folder, url):
    rng = random.Random(1)
    words = [rng.randbytes(3).hex() for _ in range(5000)]

    def turns():
        said = [
            {"role": role, "content": " ".join(rng.choices(words, k=60))}
            for role in ("user", "assistant") * 6
        ]
        return [*said, {"role": "user", "content": "yes"}]

    cases = [{"id": f"c{n}", "messages": turns()} for n in range(10_000)]
    cost = _run(folder, _compared(url, cases, [{"type": "exact_match", "value": "yes"}]), "Passed")
    return Figure(
        "10,000 conversations of 5 KB", cost.mebibytes, " MiB", at_most=_POD_LIMIT, detail=_log_size(cost)
    )


def _killed(folder, url, cases=2000):
    # Calls in flight at a kill are lost, so this is at the default concurrency.
    plan = plan_for(url, cases=[{"id": f"c{n}", "input": "yes"} for n in range(cases)])
    before = stub_counts(f"{url}/v1")["received"]
    for share in (0.3, 0.6, 0.95):
        with subprocess.Popen(_command(folder, plan), stdout=subprocess.PIPE) as runner:
            log = []
            for line in runner.stdout:
                log.append(line)
                if (progress := progress_from_log(line)) and progress.done >= share * cases:
                    runner.kill()
        now = datetime.now(UTC)
        plan = inherit(
            plan, with_log(opening_report(plan, now), b"".join(log)), now=now, max_age=timedelta(1)
        )
    _run(folder, plan, "Passed")
    calls = stub_counts(f"{url}/v1")["received"] - before
    detail = f"{calls} calls for {cases} cases"
    return Figure("a runner killed at 30%, 60% and 95%", calls / cases, "x", at_most=1.1, detail=detail)


def _compared(url, cases, checks):
    baseline = {"baseline": target(url, "large", endpoint=_ENDPOINT)}
    gate = {"rule": "NonInferiority"}
    return plan_for(url, cases=cases, checks=checks, gate=gate, plan=baseline, endpoint=_ENDPOINT)


def _command(folder, plan):
    (folder / "plan.000").write_bytes(plan.pack())
    return [
        sys.executable,
        "-m",
        "tiergate.runner.main",
        "--input",
        folder,
        "--termination-log",
        folder / "end",
    ]


def _run(folder, plan, phase):
    cost = cost_of(_command(folder, plan))
    report = unpack_report(report_from_log(cost.output.encode(), (folder / "end").read_text()))
    verdict = compute_verdict(plan, report)
    assert verdict.phase == phase, verdict.message
    return cost


def _log_size(cost):
    return f"in {cost.seconds:.0f} s, with a log of {len(cost.output) / 2**20:.1f} MiB"
