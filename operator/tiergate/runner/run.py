"""One run: the baseline, then the candidate."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from datetime import UTC, datetime

from tiergate.api.evalset import Case, Request
from tiergate.api.names import code_box
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.checks.prompt import user_messages
from tiergate.evals.exchange.report import CaseOutcome, Measurement, Report
from tiergate.evals.exchange.run_input import ResolvedModel, RunInput
from tiergate.evals.verdict.best_case import BestCase
from tiergate.runner.budget import RunBudget, UsageMeter
from tiergate.runner.code.sandbox import Sandbox
from tiergate.runner.http.connection import Connection
from tiergate.runner.keys import ApiKeys
from tiergate.runner.models.chat import Chat, connect
from tiergate.runner.models.service import AgentService, url_of
from tiergate.runner.scoring import Ask, Scorer
from tiergate.runner.sidecars.base import Executors, SidecarError
from tiergate.runner.workers import work_through

OnProgress = Callable[[int, int], None]

# So many errors in a row stop a run. Once some cases have had answers, the fault is more likely their own.
_ERRORS_AT_THE_START = 5
_ERRORS_LATER = 20


async def run_plan(
    plan: RunInput,
    *,
    keys: Mapping[str, str],
    on_progress: OnProgress | None = None,
    deadline: float | None = None,
    service_url: str | None = None,
    boxes: Executors | None = None,
) -> Report:
    """`keys` is by endpoint name, and `deadline` is in seconds from now.

    Raises Problem, before any request, if a key or an endpoint's settings cannot be used.
    """
    if plan.boxes and boxes is None:
        raise Problem(
            Reason.PLAN_INVALID, "the plan runs a harness or generated code, and has nowhere to run it"
        )
    ledger = RunBudget(plan.max_tokens)
    async with AsyncExitStack() as cleanup:
        if deadline is not None:
            cleanup.callback(asyncio.get_running_loop().call_later(deadline, ledger.stop, "Deadline").cancel)
        sandboxes = {each.name: Sandbox(each, boxes(code_box(each.name))) for each in plan.languages if boxes}
        run = _Run(plan, ApiKeys(plan, keys), ledger, cleanup, on_progress, service_url, sandboxes)
        return await (run.harness_report(boxes) if plan.harness and boxes else run.report())


class _Run:
    def __init__(
        self,
        plan: RunInput,
        keys: ApiKeys,
        ledger: RunBudget,
        cleanup: AsyncExitStack,
        on_progress: OnProgress | None,
        service_url: str | None,
        sandboxes: Mapping[str, Sandbox],
    ) -> None:
        self._plan = plan
        self._keys = keys
        self._ledger = ledger
        self._cleanup = cleanup
        self._service_url = service_url
        self._sandboxes = sandboxes
        self._connections = {
            endpoint.name: self._kept(connect(endpoint, keys.of(endpoint.name), ledger))
            for endpoint in plan.endpoints
        }
        self._judge_account = UsageMeter(ledger)
        judge = self._chat(plan.judge, Request(), self._judge_account) if plan.judge else None
        self._scorer = Scorer(plan.suite, judge=judge, sandboxes=sandboxes, ledger=ledger, keys=keys)
        self._on_progress = on_progress or (lambda done, total: None)
        self._done = 0
        self._total = len(plan.suite.cases) * (2 if plan.baseline and not plan.stored_baseline else 1)

    async def harness_report(self, boxes: Executors) -> Report:
        from tiergate.runner.harness.run import (
            HarnessRun,  # Other runs are spared the import of a web server.
        )

        def chat(target: ResolvedModel, account: UsageMeter) -> Chat:
            return self._chat(target, Request(), account)

        return await HarnessRun(self._plan, boxes, chat=chat, ledger=self._ledger, keys=self._keys).report()

    async def report(self) -> Report:
        plan = self._plan
        self._on_progress(0, self._total)
        output = None
        try:
            for sandbox in self._sandboxes.values():
                await sandbox.prove_working()
        except SidecarError as fault:
            self._ledger.stop("SandboxError", str(fault))
            output = fault.output
        baseline: Measurement | None
        if plan.stored_baseline:
            baseline = plan.stored_baseline.model_copy(update={"reused": True})
        else:
            baseline = await self._measure(plan.baseline, None) if plan.baseline else None
        early_stop = BestCase(plan.suite, baseline) if plan.suite.gate.stop_early else None
        candidate = await self._measure(plan.candidate, early_stop)
        cut_short = self._done < self._total or self._ledger.stopped not in (None, "Settled", "Deadline")
        return Report(
            run_id=plan.run_id,
            digest=plan.digest,
            candidate=candidate,
            baseline=baseline,
            judge=plan.judge.placement if plan.judge else None,
            judge_usage=self._judge_account.usage if plan.judge else None,
            stopped=self._ledger.stopped if cut_short else None,
            stop_reason=self._ledger.stop_reason,
            output=output,
        )

    async def _measure(self, target: ResolvedModel, early_stop: BestCase | None) -> Measurement:
        cases, account, began = self._plan.suite.cases, UsageMeter(self._ledger), datetime.now(UTC)
        ask = self._asker(target, account)
        outcomes: dict[str, CaseOutcome] = {}
        errors_in_a_row = 0

        async def handle(case: Case) -> None:
            nonlocal errors_in_a_row
            outcome = outcomes[case.id] = await self._scorer.score(case, ask)
            self._done += 1
            self._on_progress(self._done, self._total)
            errors_in_a_row = errors_in_a_row + 1 if outcome.result == "Error" else 0
            if errors_in_a_row >= _ERRORS_LATER or errors_in_a_row == len(outcomes) == _ERRORS_AT_THE_START:
                self._ledger.stop("EndpointError", outcome.reason)
            if early_stop:
                early_stop.add(outcome)
                if early_stop.settled:
                    self._ledger.stop("Settled")

        queue = early_stop.order(cases) if early_stop else cases
        await work_through(queue, handle, workers=target.endpoint.max_concurrency, ledger=self._ledger)
        return Measurement(
            placement=target.placement,
            measured_at=began.replace(microsecond=0),
            outcomes=[outcomes[case.id] for case in cases if case.id in outcomes],
            answered_by=sorted(account.models),
            usage=account.usage,
        )

    def _asker(self, target: ResolvedModel, account: UsageMeter) -> Ask:
        plan, suite = self._plan, self._plan.suite
        if suite.target is None:
            chat = self._chat(target, suite.request, account)
            return lambda case: chat.ask(user_messages(suite, case), case.tool_results)
        url = self._service_url or url_of(suite.target.service, plan.namespace)
        # The Service is the agent team's, so it gets nothing of the platform's: no key, header or proxy.
        connection = Connection(
            "the service", url, limits=target.endpoint, ledger=self._ledger, headers={}, direct=True
        )
        return AgentService(plan, target.placement, connection=self._kept(connection), account=account).ask

    def _chat(self, target: ResolvedModel, request: Request, account: UsageMeter) -> Chat:
        connection = self._connections[target.endpoint.name]
        return Chat(target, request, connection=connection, account=account, keys=self._keys)

    def _kept(self, connection: Connection) -> Connection:
        self._cleanup.push_async_callback(connection.aclose)
        return connection
