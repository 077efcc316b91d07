"""`tiergate operator`, forked from a process that has imported it, so that a hundred starts are cheap."""

import ctypes
import json
import multiprocessing
import os
import signal
from contextlib import suppress

from dev.testbed.operator_process import workers_of

_PR_SET_PDEATHSIG = 1
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    ["tiergate.cli.main", "tiergate.cli.commands.operator", "tiergate.controller.app"]
)


class Operator:
    """It has no Lease, so it leads as soon as it has started, whoever else does."""

    def __init__(self, installed, name, *flags, gate_removed=False):
        template = installed.operator(*flags, name=name)
        self._log_file = template.log_file
        self._log_file.touch()
        argv = [word for word in template.argv if not word.startswith("--listen")]
        args = (argv, installed.cluster.env, str(self._log_file), gate_removed)
        self._process = _forks.Process(target=_run, args=args)
        self._process.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.check()
        finally:
            self._process.kill()
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)  # Its workers.
            self._process.join()

    def kill_a_worker(self, random):
        """Returns whether it had one."""
        workers = workers_of(self._process.pid)
        with suppress(ProcessLookupError):
            if workers:
                os.kill(random.choice(workers), signal.SIGKILL)
                return True
        return False

    def check(self):
        if not self._process.is_alive():
            raise RuntimeError(f"an operator ended by itself:\n{self._log_file.read_text()[-3000:]}")

    def freeze(self, frozen):
        os.kill(self._process.pid, signal.SIGSTOP if frozen else signal.SIGCONT)

    def log(self):
        *lines, _unfinished = self._log_file.read_text().split("\n")
        return [json.loads(line) for line in lines]

    def records(self):
        return sum("record" in line for line in self.log())


def _run(argv, env, log_file, gate_removed):
    from tiergate.cli.main import main
    from tiergate.gate.rules import changes

    os.setsid()  # Like every process that the harness starts.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open(log_file, os.O_WRONLY | os.O_APPEND), 2)
    if gate_removed:
        changes._free_move = lambda *args: changes.Move(changes.Action.UPGRADED, args[-1], "there is no gate")
        changes._banned = lambda *_: None
    main(argv[1:])
