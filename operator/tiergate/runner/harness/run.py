"""One run of an outside harness: the candidate, and only then the baseline, whose answers it must not see."""

import asyncio
import base64
from collections.abc import Callable
from datetime import UTC, datetime

from tiergate.api.names import harness_box
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.exchange.answer_log import Payee
from tiergate.evals.exchange.report import CaseOutcome, Measurement, Report
from tiergate.evals.exchange.run_input import ResolvedModel, RunInput
from tiergate.runner.budget import RunBudget, UsageMeter
from tiergate.runner.harness.proxy import Proxy
from tiergate.runner.harness.results import FORMATS, check_metric, read_results
from tiergate.runner.keys import ApiKeys
from tiergate.runner.models.chat import Chat
from tiergate.runner.sidecars.base import KILLED, Executors, Finished, SidecarError, Task

_OUTPUT_LENGTH = 4000


class HarnessRun:
    """Runs the harness once for each side, behind a proxy, and reads its results."""

    def __init__(
        self,
        run_input: RunInput,
        boxes: Executors,
        *,
        chat: Callable[[ResolvedModel, UsageMeter], Chat],
        ledger: RunBudget,
        keys: ApiKeys,
    ) -> None:
        if run_input.harness is None or run_input.suite.harness is None:
            raise Problem(Reason.PLAN_INVALID, "the plan has no harness")
        self._input, self._harness, self._eval_set = run_input, run_input.harness, run_input.suite.harness
        self._boxes, self._chat, self._ledger, self._keys = boxes, chat, ledger, keys
        self._output = ""

    async def report(self) -> Report:
        run_input, ledger = self._input, self._ledger
        candidate = await self._measure("candidate", run_input.candidate)
        baseline = run_input.stored_baseline.replace(reused=True) if run_input.stored_baseline else None
        if run_input.baseline and not baseline and candidate.outcomes and candidate.usage.calls:
            baseline = await self._measure("baseline", run_input.baseline)
        return run_input.new_report(
            candidate=candidate,
            baseline=baseline,
            stopped=ledger.stopped,
            stop_reason=ledger.stop_reason,
            output=self._keys.quote(self._output, _OUTPUT_LENGTH) or None,
        )

    async def _measure(self, side: Payee, target: ResolvedModel) -> Measurement:
        account, began = self._ledger.meter(side), datetime.now(UTC)
        outcomes: list[CaseOutcome] = []
        try:
            check_metric(self._harness.format, self._eval_set.metric)
            finished = await self._run(side, Proxy(target, self._chat(target, account), self._ledger))
            if finished and not self._ledger.stopped:
                self._output = finished.output
                outcomes = self._outcomes(side, finished)
        except SidecarError as fault:
            self._ledger.stop("HarnessError", str(fault))
        except Problem as problem:
            unfinished = problem.reason == Reason.HARNESS_ERROR
            self._ledger.stop("HarnessError" if unfinished else "SamplesInvalid", problem.message)
        return account.measurement(target.placement, began, outcomes)

    async def _run(self, side: str, proxy: Proxy) -> Finished | None:
        """None if the run was stopped first."""
        files = {path: base64.b64decode(content) for path, content in self._eval_set.files.items()}
        async with proxy.serving() as env:
            env |= {variable.name: variable.value for variable in self._harness.env}
            task = Task(self._harness.command, files, env)
            running = asyncio.create_task(self._boxes(harness_box(side)).run(task))
            stopping = asyncio.create_task(self._ledger.stopping.wait())
            try:
                await asyncio.wait([running, stopping], return_when=asyncio.FIRST_COMPLETED)
            finally:
                running.cancel()
                stopping.cancel()
                await asyncio.wait([running, stopping])
        self._output = proxy.endpoint_said
        return None if running.cancelled() else running.result()

    def _outcomes(self, side: str, finished: Finished) -> list[CaseOutcome]:
        harness = self._harness
        if finished.ending == "Restarted" or finished.code == KILLED:
            raise SidecarError(
                f"the harness was killed while it ran the {side}, most likely at its limit of "
                f"{harness.memory_mib} MiB (memoryMiB)"
            )
        # What a crashed harness leaves may be only the samples that went well.
        if finished.code not in FORMATS[harness.format].exit_codes:
            raise SidecarError(f"the harness exited with code {finished.code} for the {side}; see its report")
        return read_results(finished.results, harness.format, self._eval_set.metric)
