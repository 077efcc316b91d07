"""Decides compile_pass and test_pass, for one language."""

import asyncio
import re
import secrets
from importlib import resources

from tiergate.api.parts.programs import Language
from tiergate.evals.checks.base import CheckFailed, Reply
from tiergate.evals.checks.code import CodeCheck, TestPass
from tiergate.evals.exchange.report import CheckOutcome
from tiergate.runner.sidecars.base import KILLED, Executor, Finished, Limits, SidecarError, Task

_FILE_MIB = 32
_OUTPUT_MIB = 1
_DETAIL_LENGTH = 900
_NOT_CODE = ")( this is no program ]["
_PLACEHOLDER = re.compile(r"\{\{(code|tests|proof)\}\}")
_COMPILE_PYTHON = "compile(open('solution.py', encoding='utf-8').read(), 'solution.py', 'exec')"


class TestsCannotFail(Exception):
    """A case's tests pass without any code, as when they define a function and never call it."""


class Sandbox:
    """Runs replies' code in one language, one check at a time."""

    def __init__(self, language: Language, box: Executor) -> None:
        self._language, self._box = language, box
        self._limits = Limits(language.timeout_seconds, language.memory_mib, _FILE_MIB, language.processes)
        self._turn = asyncio.Lock()
        self._can_fail: set[tuple[str, str]] = set()

    async def prove_working(self) -> None:
        """Raises SidecarError. A sandbox that fails everything would look like a bad model."""
        broken = f"the sandbox for {self._language.name} does not work"
        for tests in [""] if self._language.test and not self._language.compile else ["", None]:
            if failure := await self._attempt("", tests):
                raise SidecarError(f"{broken}: with an empty program, {failure.reason}", failure.detail)
            if not await self._attempt(_NOT_CODE, tests):
                raise SidecarError(f"{broken}: it accepts text that is no program")

    async def evaluate(self, check: CodeCheck, reply: Reply) -> CheckOutcome:
        """Raises SidecarError, or TestsCannotFail."""
        prelude, tests = (check.prelude, check.test_source) if isinstance(check, TestPass) else ("", None)
        try:
            failure = await self._attempt(check.code_in(reply), tests)
        except CheckFailed as no_code:
            failure = no_code
        if failure:
            return check.outcome(False, failure.reason, failure.detail)
        if tests is not None and (prelude, tests) not in self._can_fail:
            if not await self._attempt(prelude, tests):
                raise TestsCannotFail
            self._can_fail.add((prelude, tests))
        return check.outcome(True)

    async def _attempt(self, code: str, tests: str | None) -> CheckFailed | None:
        """Without tests, the code is only compiled."""
        proof = secrets.token_hex(16)
        async with self._turn:
            finished = await self._box.run(self._task(code, tests, proof))
        reason = self._fault(finished, None if tests is None else proof)
        return CheckFailed(reason, finished.output.strip()[-_DETAIL_LENGTH:]) if reason else None

    def _task(self, code: str, tests: str | None, proof: str) -> Task:
        language = self._language
        if language.file and language.template:
            parts = {"code": code, "tests": tests or "", "proof": proof}
            files = {language.file: _PLACEHOLDER.sub(lambda found: parts[found[1]], language.template)}
            command = language.compile if tests is None else language.test
        elif tests is None:
            files, command = {"solution.py": code}, ["python3", "-I", "-c", _COMPILE_PYTHON]
        else:
            driver = (resources.files("tiergate.runner.code") / "python_driver.py").read_text()
            files = {"solution.py": code, "tests.py": tests, "proof": proof, "driver.py": driver}
            command = ["python3", "-I", "-u", "-X", "utf8", "driver.py"]
        if command is None:
            raise SidecarError(f"the language {language.name} has no compile command")
        encoded = {name: text.encode(errors="replace") for name, text in files.items()}
        return Task(command, encoded, limits=self._limits)

    def _fault(self, finished: Finished, proof: str | None) -> str | None:
        if finished.ending == "Restarted":
            return "the code brought its container down, most likely by using up its memory"
        if finished.output_size > _OUTPUT_MIB << 20:
            return f"the code printed more than {_OUTPUT_MIB} MiB"
        if finished.ending == "TimedOut":
            return f"the code did not finish within {self._limits.seconds} s"
        if finished.code == KILLED or (finished.code and finished.output.rstrip().endswith("\nMemoryError")):
            return "the code ran out of memory"
        if finished.code:
            return "the code does not compile" if proof is None else "the tests failed"
        if proof is not None and proof not in finished.output.split():
            return "the code exited before the tests had finished"
        return None
