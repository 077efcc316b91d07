"""A task for a program that is not tiergate's, and the interface of whatever runs it."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from tiergate.runner.sidecars.untrusted_files import tail

_OUTPUT_KEPT = 4000
_REFERENCE = re.compile(r"\$\((\w+)\)")
KILLED = 137

Ending = Literal["Exited", "TimedOut", "Restarted"]


class SidecarError(Exception):
    """The container or process that runs tasks is broken. That is never a pass or a failure."""

    def __init__(self, reason: str, output: str | None = None) -> None:
        super().__init__(reason)
        self.output = output


@dataclass(frozen=True)
class Limits:
    """What one task may use."""

    seconds: int
    memory_mib: int
    file_mib: int
    processes: int


@dataclass(frozen=True)
class Task:
    """A command to run, with the files of its working folder."""

    command: Sequence[str]
    files: Mapping[str, bytes]
    env: Mapping[str, str] = field(default_factory=dict)  # In order: a value may use $(AN_EARLIER_NAME).
    limits: Limits | None = None

    def script(self, *, results: str, home: str, limit_processes: bool) -> str:
        """For any POSIX shell. No text of the task is ever read as shell code."""
        env = {"HOME": home, "TMPDIR": home, "USER": "tiergate", "TIERGATE_RESULTS": results}

        def filled(text: str) -> str:
            return _REFERENCE.sub(lambda found: env.get(found[1], found[0]), text)

        for name, value in self.env.items():
            env[name] = filled(value)
        lines = ["set -e", "ulimit -c 0", *(f"export {name}={shlex.quote(v)}" for name, v in env.items())]
        if limits := self.limits:
            # -d, and not -v: Node.js, Go and the JVM reserve far more addresses than they use.
            lines += [f"ulimit -d {limits.memory_mib * 1024}", f"ulimit -f {limits.file_mib * 2048}"]
            if limit_processes:  # dash has another letter for it.
                lines.append(f"ulimit -u {limits.processes} 2>/dev/null || ulimit -p {limits.processes}")
        return "\n".join([*lines, f"exec {shlex.join(map(filled, self.command))}", ""])

    def write_files(self, folder: Path) -> None:
        folder.mkdir()
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


@dataclass(frozen=True)
class Finished:
    """How a task ended, and what it printed."""

    ending: Ending
    code: int | None
    output: str  # Its end.
    output_size: int
    results: Path  # Until the box's next task.

    @classmethod
    def read(cls, out: Path, ending: Ending, code: int | None = None) -> "Finished":
        return cls(ending, code, *tail(out / "output", _OUTPUT_KEPT), out / "results")


class Executor(Protocol):
    """Runs tasks, in a container or on this machine."""

    async def run(self, task: Task) -> Finished:
        """One task at a time. Raises SidecarError."""


Executors = Callable[[str], Executor]  # By the names in RunPlan.boxes.
