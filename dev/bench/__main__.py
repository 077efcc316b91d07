"""`make bench`: each figure beside its reference, in one run. ARGS names the parts to run."""

import os
import sys
import tempfile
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

PARTS = {
    "help": evals.help_time,
    "eval": evals.speed,
    "tools": evals.against_other_tools,
    "throttled": evals.throttled,
    "scan-log": scan.reading,
    "scan": scan.whole,
    "downgrade": downgrade.measure,
    "upgrade": upgrades.measure,
    "fleet": fleet.measure,
    "history": history.measure,
    "remap": remap.measure,
    "failover": failover.measure,
    "watch": watch.measure,
    "rollback": proxy.rollback,
    "callback": proxy.overhead,
    "runner": runner.measure,
    "heavy": load.upgrades_beside_heavy_sets,
    "checks": load.many_checks,
    "conversations": load.conversations,
    "cases": load.case_bytes,
    "killed": load.killed_pod,
    "admission": admission.measure,
}
ONLY_BY_NAME = {"large-fleet": fleet.very_many}


def main(names):
    parts = PARTS | ONLY_BY_NAME
    if unknown := set(names) - set(parts):
        sys.exit(f"No part is named {', '.join(sorted(unknown))}. Choose from: {', '.join(parts)}.")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    missed = 0
    for name in names or PARTS:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory(prefix="tiergate-bench-") as directory:
            for figure in parts[name](Path(directory)):
                print(f"  {figure}", flush=True)
                missed += figure.missed
    sys.exit(f"\nTargets missed: {missed}" if missed else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
