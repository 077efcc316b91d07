"""A measured value beside its target, and the ways to measure a process."""

import json
import math
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

from dev.testbed.processes import run

# A part yields it once the rest of its work is mostly waiting. That rest goes on beside the next parts.
MOSTLY_WAITING = object()


@dataclass
class Figure:
    what: str
    value: float | None  # None: it was not run.
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None
    detail: str = ""

    @property
    def missed(self):
        if self.value is None:
            return False
        too_high = self.at_most is not None and self.value > self.at_most
        return too_high or (self.at_least is not None and self.value < self.at_least)

    def __str__(self):
        if self.value is None:
            return f"{self.what:<48} not run: {self.detail}"
        sign, bound = ("<=", self.at_most) if self.at_least is None else (">=", self.at_least)
        target = "" if bound is None else f"{'MISSED' if self.missed else 'ok'} ({sign} {bound:g}{self.unit})"
        return f"{self.what:<48} {f'{self.value:.3g}{self.unit}':<10} {target:<20} {self.detail}".rstrip()


def ratio(what, seconds, reference, **target):
    return Figure(
        what, seconds / reference, "x", detail=f"{seconds:.3g} s against {reference:.3g} s", **target
    )


def paired(what, seconds, references, **target):
    """The median ratio of runs that took turns, so that a slow spell of the machine falls on both."""
    ratios = [ours / reference for ours, reference in zip(seconds, references, strict=True)]
    detail = f"{median(seconds):.3g} s against {median(references):.3g} s, in {len(ratios):,} pairs"
    return Figure(what, median(ratios), "x", detail=detail, **target)


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def p95(values):
    return sorted(values)[math.ceil(0.95 * len(values)) - 1]


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    output: str


# A child's peak memory starts at its parent's, so a small parent does the measuring.
_MEASURE = """
import json, os, sys, time
started = time.monotonic()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n" + json.dumps([time.monotonic() - started, usage.ru_maxrss / 1024]))
sys.exit(os.waitstatus_to_exitcode(status))
"""


def cost_of(argv, **options):
    """The wall time and peak memory of a whole process, which must exit with 0."""
    output, _, cost = (
        run([sys.executable, "-S", "-c", _MEASURE, *argv], **options).stdout[:-1].rpartition("\n")
    )
    return Cost(*json.loads(cost), output)


def peak_mebibytes(pid):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
