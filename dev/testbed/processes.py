"""Child processes that cannot outlive the harness, and ports for them."""

import ctypes
import os
import random
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from dev.testbed.wait import wait_for

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl

# Linux sends the parent-death signal when the *thread* that forked ends, so one lasting thread forks.
_forker = ThreadPoolExecutor(max_workers=1, thread_name_prefix="forker")
_port_claims = []


def spawn(argv, death_signal=signal.SIGKILL, **options) -> subprocess.Popen:
    """Popen, in a process group of its own, which the kernel sends `death_signal` if this process dies."""
    return _forker.submit(
        subprocess.Popen,
        [str(word) for word in argv],
        **{"stdin": subprocess.DEVNULL, **options},
        start_new_session=True,
        preexec_fn=lambda: _set_up_signals(death_signal),
    ).result()


def _set_up_signals(death_signal):
    _prctl(_PR_SET_PDEATHSIG, int(death_signal))
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background job hands on that it ignores Ctrl-C.


def kill(process: subprocess.Popen) -> None:
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run(argv, *, check=True, timeout=600, **options) -> subprocess.CompletedProcess:
    """subprocess.run with captured text, whose failure shows what the program said."""
    argv = [str(word) for word in argv]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=timeout, **options)
    if check and done.returncode:
        error = subprocess.CalledProcessError(done.returncode, argv, done.stdout, done.stderr)
        error.add_note((done.stdout + done.stderr)[-4000:])
        raise error
    return done


def free_port() -> int:
    """A loopback port that stays free while its server starts or restarts.

    It is below the range that outgoing connections draw from, and an abstract socket claims it
    against other harness processes.
    """
    while True:
        port = random.SystemRandom().randrange(20000, 32000)
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0tiergate-port-{port}")
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            claim.close()
        else:
            _port_claims.append(claim)
            return port


class Daemons:
    """Named servers that log to NAME.log in one folder."""

    def __init__(self, directory: Path, env: dict[str, str]):
        self._directory = directory
        self._env = env
        self._running: dict[str, subprocess.Popen] = {}

    def start(self, name: str, argv, **options) -> subprocess.Popen:
        with (self._directory / f"{name}.log").open("ab") as log:
            options = {"stdout": log, "stderr": log, "cwd": self._directory, "env": self._env, **options}
            self._running[name] = spawn(argv, **options)
        return self._running[name]

    def stop(self, name: str) -> None:
        kill(self._running.pop(name))

    def stop_all(self) -> None:
        for name in reversed(list(self._running)):
            self.stop(name)

    def wait_for(self, fn, what: str, timeout: float = 180):
        """Like `wait_for`, but fails at once, with its log, when a server has exited."""

        def attempt():
            for name, process in self._running.items():
                if process.poll() is not None:
                    log = (self._directory / f"{name}.log").read_text(errors="replace")
                    raise RuntimeError(f"{name} exited with {process.returncode}:\n{log[-3000:]}")
            return fn()

        return wait_for(attempt, f"{what} (logs are in {self._directory})", timeout)
