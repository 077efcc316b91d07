"""`make bench`: each figure beside its reference, in one run. ARGS names the parts to run."""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from pathlib import Path

from dev.bench import (
    admission,
    downgrade,
    evals,
    failover,
    fleet,
    history,
    load,
    proxy,
    remap,
    runner,
    scan,
    upgrades,
    watch,
)
from dev.bench.figures import MOSTLY_WAITING

PARTS = {
    "help": evals.help_time,
    "eval": evals.speed,
    "tools": evals.against_other_tools,
    "callback": proxy.overhead,
    "upgrade": upgrades.measure,
    "failover": failover.measure,
    "scan-log": scan.reading,
    "downgrade": downgrade.measure,
    "rollback": proxy.rollback,
    "history": history.measure,
    "remap": remap.measure,
    "runner": runner.measure,
    "heavy": load.upgrades_beside_heavy_sets,
    "checks": load.many_checks,
    "conversations": load.conversations,
    "cases": load.case_bytes,
    "killed": load.killed_pod,
    "admission": admission.measure,
    "large-fleet": fleet.very_many,
    # These share their minutes of waiting. They come last, so that the others have the machine alone.
    "fleet": fleet.measure,
    "watch": watch.measure,
    "throttled": evals.throttled,
    "scan": scan.whole,
}
ONLY_BY_NAME = {"large-fleet"}


def main(names):
    if unknown := set(names) - set(PARTS):
        sys.exit(f"No part is named {', '.join(sorted(unknown))}. Choose from: {', '.join(PARTS)}.")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    chosen = names or PARTS.keys() - ONLY_BY_NAME
    missed, rests = 0, {}
    with ThreadPoolExecutor() as beside:
        for name in filter(chosen.__contains__, PARTS):
            figures = _figures(PARTS[name])
            missed += _show(name, takewhile(lambda figure: figure is not MOSTLY_WAITING, figures))
            rests[name] = beside.submit(list, figures)
        missed += sum(
            _show(f"{name}, continued", rest.result()) for name, rest in rests.items() if rest.result()
        )
    sys.exit(f"\nTargets missed: {missed}" if missed else 0)


def _figures(part):
    with tempfile.TemporaryDirectory(prefix="tiergate-bench-") as directory:
        yield from part(Path(directory))


def _show(title, figures):
    """Returns how many of them missed their targets."""
    print(f"\n{title}", flush=True)
    missed = 0
    for figure in figures:
        print(f"  {figure}", flush=True)
        missed += figure.missed
    return missed


if __name__ == "__main__":
    main(sys.argv[1:])
