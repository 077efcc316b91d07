"""tiergate-runner: what an eval Job runs."""

import argparse
import gc
import os
import signal
import sys
import time
import traceback
from pathlib import Path

from tiergate.api.base import clip
from tiergate.api.names import key_variable
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.exchange import report_codec
from tiergate.evals.exchange.run_input import RunInput

_SECONDS_TO_LEAVE = 4  # The kubelet kills the pod after 5.


def main() -> None:
    # PID 1 ignores a signal for which it has no handler.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: os._exit(128 + received))
    gc.set_threshold(50_000)  # Modules, cases and outcomes all last, so frequent collections find nothing.
    arguments = _parser().parse_args()
    try:
        packed = _run(_read_plan(arguments.input), arguments.deadline, arguments.boxes)
    except Exception as error:
        cause = clip(error.message if isinstance(error, Problem) else _crash(error))
        print(cause, file=sys.stderr)
        arguments.termination_log.write_text(cause, encoding="utf-8")
        sys.exit(1)
    for line in report_codec.report_lines(packed):
        print(line, end="", flush=True)
    arguments.termination_log.write_text(report_codec.termination_message_for(packed))
    gc.freeze()  # Spares the collection at exit, for which the operator would wait.


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tiergate-runner", description="Runs one eval and logs its report.")
    add = parser.add_argument
    add("--input", type=Path, required=True, metavar="DIR", help="holds plan.000, plan.001, ...")
    add("--termination-log", type=Path, required=True, metavar="FILE", help="gets a digest, or what failed")
    add("--deadline", type=float, metavar="SECONDS", help="report what there is after this long")
    add("--boxes", type=Path, metavar="DIR", help="holds the volumes of the containers beside this one")
    return parser


def _read_plan(folder: Path) -> RunInput:
    parts = sorted(folder.glob("plan.[0-9][0-9][0-9]"))
    if not parts:
        raise Problem(Reason.PLAN_INVALID, f"the runner found no plan in {folder}")
    return RunInput.unpack(b"".join(part.read_bytes() for part in parts))


def _run(run_input: RunInput, deadline: float | None, volumes: Path | None) -> bytes:
    # These are slow to import, and SIGTERM needs its handler first.
    import asyncio

    from tiergate.runner.budget import RunBudget
    from tiergate.runner.live_log import LiveLog
    from tiergate.runner.run import run_plan
    from tiergate.runner.sidecars.container import SidecarExecutor

    report_codec.ensure_report_fits(run_input)
    keys = {
        endpoint.name: os.environ.get(key_variable(endpoint.name), "") for endpoint in run_input.endpoints
    }
    boxes = (lambda name: SidecarExecutor(volumes / name)) if volumes else None
    ledger = RunBudget(run_input.max_tokens)
    log = LiveLog(ledger)

    leave_at: float | None = None

    def leave() -> None:
        """The log goes with the pod, and a drain may have taken the operator too. The next gets some time."""
        log.close()
        time.sleep(max(0, (leave_at or 0) - time.monotonic()))
        os._exit(128 + signal.SIGTERM)

    def terminate() -> None:
        """The calls in flight are paid for, so their answers get a moment to reach the log."""
        nonlocal leave_at
        leave_at = leave_at or time.monotonic() + _SECONDS_TO_LEAVE
        ledger.stop("Terminated")
        asyncio.get_running_loop().call_later(_SECONDS_TO_LEAVE, leave)

    with asyncio.Runner() as loop:
        loop.get_loop().add_signal_handler(signal.SIGTERM, terminate)
        log.write_usage_each_second(loop.get_loop())
        run = run_plan(
            run_input,
            keys=keys,
            on_progress=log.progress,
            on_outcome=log.outcome,
            on_judge_test=log.judge_test,
            deadline=deadline,
            boxes=boxes,
            ledger=ledger,
        )
        try:
            report = loop.run(run)
        finally:
            if leave_at:
                leave()
            log.write_usage()
    return report_codec.pack_report(report)


def _crash(error: BaseException) -> str:
    """Its type and place. Its text may quote a prompt, a reply or a key."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if "tiergate" in Path(frame.filename).parts[-4:]] or frames
    return f"the runner crashed: {type(error).__name__} at {Path(ours[-1].filename).name}:{ours[-1].lineno}"


if __name__ == "__main__":
    main()
