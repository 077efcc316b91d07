"""A container beside the runner. controller/runs/supervisor.sh is the other end of the exchange."""

import asyncio
import secrets
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from tiergate.api.names import BOX_HOME, BOX_OUT
from tiergate.runner.sidecars.base import Finished, SidecarError, Task
from tiergate.runner.sidecars.untrusted_files import tail

_POLL_SECONDS = 0.02
_PATIENCE_SECONDS = 60
_RESTART_SECONDS = 330  # The kubelet's longest back-off is five minutes.


class SidecarExecutor:
    """Hands tasks to a container of the same pod, through a shared folder."""

    def __init__(self, folder: Path) -> None:
        self._name = folder.name
        self._in, self._out = folder / "in", folder / "out"
        self._tasks = 0

    async def run(self, task: Task) -> Finished:
        ticket = secrets.token_hex(16)
        try:
            await self._hand_over(task, ticket)
            return await self._outcome(task, ticket)
        finally:
            (self._in / "stop").touch()

    async def _hand_over(self, task: Task, ticket: str) -> None:
        self._tasks += 1
        draft, offer = self._in / "draft", self._in / "task"
        draft.mkdir()
        task.write_files(draft / "files")
        script = task.script(results=f"{BOX_OUT}/results", home=BOX_HOME, limit_processes=True)
        (draft / "script").write_bytes(script.encode())
        (draft / "ticket").write_text(f"{self._tasks} {ticket}\n")
        draft.rename(offer)
        patience = _PATIENCE_SECONDS if self._tasks == 1 else _RESTART_SECONDS
        if not await _until(lambda: self._said("taken") == [str(self._tasks)], patience):
            raise SidecarError(f"the container {self._name} did not take its task within {patience} s")
        (self._in / "stop").unlink(missing_ok=True)
        # The ticket is gone before the program starts, so the program cannot speak for the supervisor.
        shutil.rmtree(offer)

    async def _outcome(self, task: Task, ticket: str) -> Finished:
        def done() -> bool:
            return self._said("done")[:1] == [ticket]

        def over() -> bool:
            return done() or self._said("started") != []

        timed_out = not await _until(over, task.limits.seconds if task.limits else float("inf"))
        if timed_out:
            (self._in / "stop").touch()
            if not await _until(over, _RESTART_SECONDS):
                raise SidecarError(f"the container {self._name} no longer answers")
        match self._said("done"):
            case [said, code] if said == ticket and code.isdecimal():
                return Finished.read(self._out, "TimedOut" if timed_out else "Exited", int(code))
        return Finished.read(self._out, "Restarted")

    def _said(self, name: str) -> list[str]:
        """The words of a whole line."""
        text, _ = tail(self._out / name, 100)
        return text.split() if text.endswith("\n") else []


async def _until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        await asyncio.sleep(_POLL_SECONDS)
    return True
