"""For `tiergate eval --run-code`: a process with the user's own rights. It is no sandbox."""

import asyncio
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from tiergate.runner.sidecars.base import Finished, Task


class LocalExecutor:
    """Runs each task as a child process, in a scratch folder."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._last: Path | None = None

    async def run(self, task: Task) -> Finished:
        if self._last:
            shutil.rmtree(self._last, ignore_errors=True)
        home = self._last = Path(tempfile.mkdtemp(dir=self._scratch))
        task.write_files(home / "task")
        (home / "results").mkdir()
        # The limit on processes counts all of a user's, so here it would refuse the first fork.
        script = task.script(results=str(home / "results"), home=str(home), limit_processes=False)
        with (home / "output").open("wb") as output:
            process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", script),
                cwd=home / "task",
                env={"PATH": os.environ.get("PATH", os.defpath)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            code = await asyncio.wait_for(process.wait(), task.limits.seconds if task.limits else None)
        except TimeoutError:
            return Finished.read(home, "TimedOut")
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
        return Finished.read(home, "Exited", code if code >= 0 else 128 - code)
