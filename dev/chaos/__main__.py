"""make chaos. SEED fixes the edits, the faults and the models' answers; it cannot fix their timing."""

import os
import shutil
import sys
import tempfile
import time
from collections import Counter

from dev.chaos.fleet import CASES
from dev.chaos.invariants import rollback_faults
from dev.chaos.storm import Storm
from dev.testbed.installation import installation
from dev.testbed.live_traffic import CHART_VALUES


def _setting(name, default):
    return int(os.environ.get(name) or default)


SEED, AGENTS, RESTARTS = _setting("SEED", 1), _setting("AGENTS", 50), _setting("RESTARTS", 5)
# FAULTS counts them all. Those that are not operator kills or restarts hit eval pods and workers.
KILLS = _setting("KILLS", max(_setting("FAULTS", 0) // 40, 2) if os.environ.get("FAULTS") else 100)
FAULTS = _setting("FAULTS", 3 * KILLS + RESTARTS)
MOST_CALLS = 1.2  # For each that a verdict needed.


def blow(storm):
    restart_at = {KILLS * (2 * turn + 1) // (2 * RESTARTS) for turn in range(RESTARTS)}
    small = max(0, FAULTS - KILLS - len(restart_at))
    for kill in range(KILLS):
        due = small * (kill + 1) // KILLS - storm.small_faults.total()
        storm.kill_once(restart_api_server=kill in restart_at, small_faults=due)
        if kill == KILLS // 2:
            storm.two_leaders(rounds=max(2, KILLS // 16))
        if storm.kills % 10 == 0:
            print(f"{storm.kills} kills, {storm.fleet.edits.total()} edits", flush=True)


def report(storm):
    """Prints the figures, and returns what went wrong."""
    not_resumed, began = storm.restore_a_canary(), time.monotonic()
    unsettled, doubled, changes = storm.settle(), storm.audit.runs_with_two_jobs(), storm.watcher.changes
    lines = [line for operator in storm.operators for line in operator.log()]
    results = storm.ended_runs.all()
    calls = len(storm.fleet.calls)
    needed = len(CASES) * sum(result["verdict"]["phase"] in ("Passed", "Failed") for result in results)
    rollbacks, wrong_rollbacks = rollback_faults(storm.kube, storm.fleet, storm.watcher)
    canaries_ended, lingering = storm.lists.after_rollbacks()
    wrong_shares = [*storm.lists.faults, *lingering, *not_resumed]
    judging = storm.fleet.judging
    judged = Counter(result["verdict"]["phase"] for result in results if result["run"].get("judge"))
    figures = {
        "Edits": _counts(storm.fleet.edits),
        "Faults": storm.kills + storm.restarts + storm.small_faults.total(),
        "Kills of pods and workers": _counts(storm.small_faults),
        "Operator kills": f"{storm.kills}, of which {storm.torn} left a change half written",
        "API server restarts": storm.restarts,
        "Records by each of two leaders": storm.records_by_leader,
        "Writes": f"{storm.audit.writes}, and {storm.audit.conflicts} refused as conflicts",
        "Runs ended": _counts(Counter(result["verdict"]["phase"] for result in results)),
        "Published changes": _counts(changes),
        "Unearned or undone": len(storm.watcher.faults),
        "Rollbacks": f"{rollbacks}, with {len(wrong_rollbacks)} faults",
        "Shares of canaries": f"{_counts(storm.lists.shares)}, with {len(wrong_shares)} faults",
        "Canaries rolled back": canaries_ended,
        "Model calls": f"{calls}, {calls / max(needed, 1):.2f}x the {needed} that the verdicts needed",
        "Wasted calls": _counts(storm.fleet.wasted_calls(needed)),
        "Judged runs": _counts(judged),
        "Judge calls": f"{judging.calls}, in {len(judging.tests)} tests; {len(judging.faults)} were repeated",
        "Jobs": f"{storm.audit.jobs.total()}, and {len(doubled)} runs had two",
        "Not converged": f"{len(unsettled)}, {time.monotonic() - began:.0f} s after the last edit",
    }
    for name, value in figures.items():
        print(f"{name:<34}{value}", flush=True)
    too_calm = {
        "fewer than a quarter of the kills left a change half written": storm.torn * 4 < storm.kills,
        "one of the two leaders wrote no record": not all(storm.records_by_leader),
        "no downgrade was applied": not changes["downgrades"],
        "no judged run had a verdict": not judged["Passed"] + judged["Failed"],
        "no agent was rolled back": not rollbacks,
        "no canary reached its last step": len(storm.lists.shares) < 2,
        "no canary was rolled back": not canaries_ended,
        "no fallback was published": not changes["fallbacks"],
        "no eval pod was killed": storm.small_faults.total() and not storm.small_faults["eval pods"],
    }
    return [
        *storm.watcher.faults,
        *wrong_rollbacks,
        *wrong_shares,
        *judging.faults,
        *([f"there were more than {MOST_CALLS}x the calls that were needed"] * (calls > MOST_CALLS * needed)),
        *(f"the Job {name} was created twice" for name in doubled),
        *unsettled,
        *{line["exc_info"] for line in lines if "exc_info" in line and line["logger"].startswith("tiergate")},
        *(f"the run proves too little: {what}" for what, is_so in too_calm.items() if is_so),
    ]


def _counts(counter):
    return f"{counter.total()} ({', '.join(f'{name} {count}' for name, count in counter.most_common())})"


def main():
    # A killed operator leaves its workers' locks to this process's resource tracker.
    os.environ["PYTHONWARNINGS"] = "ignore:resource_tracker"
    began, directory = time.monotonic(), tempfile.mkdtemp(prefix="tiergate-chaos-")
    settings = f"SEED={SEED} AGENTS={AGENTS} FAULTS={FAULTS} KILLS={KILLS} RESTARTS={RESTARTS}"
    print(f"{settings}. Logs: {directory}", flush=True)
    with installation(directory, CHART_VALUES) as installed:
        storm = Storm(installed, agents=AGENTS, seed=SEED)
        try:
            with storm.live:
                blow(storm)
                faults = report(storm) or [
                    f"the check of {check} missed a fault that was made on purpose"
                    for check in storm.checks_that_cannot_fail()
                ]
        finally:
            storm.watcher.stopped.set()
            storm.watcher.join()
            storm.ended_runs.join()
            storm.lists.join()
    print(f"{'Time':<34}{time.monotonic() - began:.0f} s")
    if faults:
        sys.exit("\n".join([*faults, f"FAILED. The logs stay in {directory}"]))
    print("Passed. Each check then caught a fault that was made on purpose.")
    shutil.rmtree(directory)


if __name__ == "__main__":
    main()
