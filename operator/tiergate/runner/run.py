"""One run, from its input to its report."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress
from datetime import UTC, datetime
from functools import partial

from tiergate.api.evalset import Request
from tiergate.api.names import code_box
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.exchange.report import JUDGED, JudgeTest, Report, Side
from tiergate.evals.exchange.run_input import ResolvedModel, RunInput
from tiergate.evals.verdict.hand_over import opening_report
from tiergate.runner.answers import Answers
from tiergate.runner.budget import RunBudget, UsageMeter
from tiergate.runner.code.sandbox import Sandbox
from tiergate.runner.faults import Fatal, RunStopped
from tiergate.runner.http.connection import Connection
from tiergate.runner.http.pacing import Lane
from tiergate.runner.judge import Judge
from tiergate.runner.keys import ApiKeys
from tiergate.runner.models.chat import Ask, Chat, connect
from tiergate.runner.models.service import AgentService, url_of
from tiergate.runner.pair_judge import PairJudge
from tiergate.runner.references import References
from tiergate.runner.schedule import OnOutcome, OnProgress, Schedule
from tiergate.runner.scoring import Scorer
from tiergate.runner.sidecars.base import Executors, SidecarError

AroundAsk = Callable[[ResolvedModel, Ask], Ask]


async def run_plan(
    run_input: RunInput,
    *,
    keys: Mapping[str, str],
    on_progress: OnProgress | None = None,
    deadline: float | None = None,
    service_url: str | None = None,
    boxes: Executors | None = None,
    on_outcome: OnOutcome | None = None,
    on_judge_test: Callable[[JudgeTest], None] | None = None,
    around_ask: AroundAsk | None = None,
    ledger: RunBudget | None = None,
    lanes: Mapping[str, Lane] | None = None,
) -> Report:
    """`keys` is by endpoint name, and `deadline` is in seconds from now. A `ledger` shows usage meanwhile,
    and `lanes` are those that it shares with other runs, by endpoint name.

    Raises Problem, before any request, if a key or an endpoint's settings cannot be used.
    """
    if run_input.boxes and boxes is None:
        raise Problem(
            Reason.PLAN_INVALID, "the plan runs a harness or generated code, and has nowhere to run it"
        )
    ledger = ledger or RunBudget(run_input.max_tokens)
    async with AsyncExitStack() as cleanup:
        if deadline is not None:
            cleanup.callback(asyncio.get_running_loop().call_later(deadline, ledger.stop, "Deadline").cancel)
        sandboxes = {
            each.name: Sandbox(each, boxes(code_box(each.name))) for each in run_input.languages if boxes
        }
        run = _Run(
            run_input,
            ApiKeys(run_input, keys),
            ledger,
            cleanup,
            service_url,
            sandboxes,
            around_ask,
            on_judge_test or _ignore,
            lanes or {},
        )
        if run_input.harness and boxes:
            return await run.harness_report(boxes)
        return await run.report(on_progress or _ignore, on_outcome or _ignore)


def _ignore(*_: object) -> None:
    pass


class _Run:
    """Connects the models, the scorer and the sandboxes that a run's input names."""

    def __init__(
        self,
        run_input: RunInput,
        keys: ApiKeys,
        ledger: RunBudget,
        cleanup: AsyncExitStack,
        service_url: str | None,
        sandboxes: Mapping[str, Sandbox],
        around_ask: AroundAsk | None,
        on_judge_test: Callable[[JudgeTest], None],
        lanes: Mapping[str, Lane],
    ) -> None:
        self._input = run_input
        self._keys = keys
        self._ledger = ledger
        self._cleanup = cleanup
        self._service_url = service_url
        self._sandboxes = sandboxes
        self._around_ask = around_ask or (lambda _, ask: ask)
        self._connections = {
            endpoint.name: self._kept(
                connect(endpoint, keys.of(endpoint.name), ledger, lanes.get(endpoint.name))
            )
            for endpoint in run_input.endpoints
        }
        judge = Judge(None)
        if run_input.judge:
            chat = self._chat(run_input.judge, Request(), ledger.meter("judge"))
            judge = Judge(chat, partial(self._around_ask, run_input.judge))
        self._references = References(run_input)
        self._pair_judge = PairJudge(run_input, judge.ask, self._references, ledger, on_judge_test)
        self._scorer = Scorer(
            run_input.suite,
            judge=judge,
            pair_judge=self._pair_judge,
            references=self._references,
            sandboxes=sandboxes,
            ledger=ledger,
            keys=keys,
            extra_asks=run_input.terms.extra_asks,
        )

    async def harness_report(self, boxes: Executors) -> Report:
        from tiergate.runner.harness.run import (
            HarnessRun,  # Other runs are spared the import of a web server.
        )

        def chat(target: ResolvedModel, account: UsageMeter) -> Chat:
            return self._chat(target, Request(), account)

        return await HarnessRun(self._input, boxes, chat=chat, ledger=self._ledger, keys=self._keys).report()

    async def report(self, on_progress: OnProgress, on_outcome: OnOutcome) -> Report:
        run_input, ledger = self._input, self._ledger
        models = {"candidate": run_input.candidate, "baseline": run_input.baseline}
        sides = {
            name: Answers(
                name, run_input.suite.cases, start, self._ask(model, name), self._scorer, ledger.meter(name)
            )
            for name, start in opening_report(run_input, datetime.now(UTC)).sides.items()
            if (model := models[name])
        }
        schedule = Schedule(
            run_input, sides, self._references, self._pair_judge, ledger, on_progress, on_outcome
        )
        self._refuse_own_references()
        output = None
        try:
            for sandbox in self._sandboxes.values():
                await sandbox.prove_working()
        except SidecarError as fault:
            ledger.stop("SandboxError", str(fault))
            output = fault.output
        if any(outcome.agreement in JUDGED for side in sides.values() for outcome in side.outcomes.values()):
            with suppress(Fatal, RunStopped):  # Either has stopped the run.
                await self._pair_judge.ensure_tested()
        await schedule.work_through()
        cut_short = not schedule.is_done or ledger.stopped not in (None, "Settled", "Deadline")
        return run_input.new_report(
            candidate=sides["candidate"].measurement,
            baseline=schedule.baseline,
            judge_usage=ledger.meter("judge").usage if run_input.judge else None,
            judge_test=self._pair_judge.test,
            stopped=ledger.stopped if cut_short else None,
            stop_reason=ledger.stop_reason,
            output=output,
        )

    def _refuse_own_references(self) -> None:
        if self._references.candidate_wrote_some():
            self._ledger.stop(
                "ReferencesFromCandidate",
                f"the references are {self._input.candidate.placement.model}'s own answers, so agreement "
                "with them proves nothing about it; under gate.rule: NonInferiority the baseline "
                "answers afresh, except on a critical case",
            )

    def _ask(self, model: ResolvedModel, side: Side) -> Ask:
        return self._around_ask(model, self._asker(model, self._ledger.meter(side)))

    def _asker(self, target: ResolvedModel, account: UsageMeter) -> Ask:
        run_input, eval_set = self._input, self._input.suite
        if eval_set.target is None:
            return self._chat(target, eval_set.request, account).ask_case
        url = self._service_url or url_of(eval_set.target.service, run_input.namespace)
        # The Service is the agent team's, so it gets nothing of the platform's: no key, header or proxy.
        connection = Connection(
            "the service", url, limits=target.endpoint, ledger=self._ledger, headers={}, direct=True
        )
        return AgentService(
            run_input, target.placement, connection=self._kept(connection), account=account
        ).ask

    def _chat(self, target: ResolvedModel, request: Request, account: UsageMeter) -> Chat:
        connection = self._connections[target.endpoint.name]
        return Chat(target, request, connection=connection, account=account, keys=self._keys)

    def _kept(self, connection: Connection) -> Connection:
        self._cleanup.push_async_callback(connection.aclose)
        return connection
