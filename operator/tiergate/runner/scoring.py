"""Scores one case: asks the model, runs the checks, and builds the outcome."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Literal

from tiergate.api.evalset import Case
from tiergate.evals.checks.base import Check, JudgedCheck, JudgeError, Reply, ToolCall
from tiergate.evals.checks.code import CodeCheck
from tiergate.evals.checks.registry import checks_for
from tiergate.evals.exchange.report import CaseOutcome, CheckOutcome
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.runner.budget import RunBudget
from tiergate.runner.code.sandbox import Sandbox, TestsCannotFail
from tiergate.runner.faults import Fatal, RequestError, UnusableReply
from tiergate.runner.keys import ApiKeys
from tiergate.runner.models.chat import Chat
from tiergate.runner.sidecars.base import SidecarError

Ask = Callable[[Case], Awaitable[Reply]]

_EXCERPT_LENGTH = 1000
_TOOL_NAME_LENGTH = 64
_LONGEST_TRAJECTORY = 500


class Scorer:
    """Asks a case as often as the gate says, and runs its checks on each reply."""

    def __init__(
        self,
        suite: ResolvedEvalSet,
        *,
        judge: Chat | None,
        sandboxes: Mapping[str, Sandbox],
        ledger: RunBudget,
        keys: ApiKeys,
    ) -> None:
        self._suite = suite
        self._judge = judge
        self._sandboxes = sandboxes
        self._ledger = ledger
        self._keys = keys

    async def score(self, case: Case, ask: Ask) -> CaseOutcome:
        """Raises Halted. The first repeat that does not pass decides, so no more are paid for."""
        checks = checks_for(self._suite, case)
        if not checks:
            return self._outcome(case, "Error", "the case has no checks")
        for _ in range(self._suite.gate.repeats):
            outcome = await self._score_once(case, checks, ask)
            if outcome.result != "Pass":
                break
        return outcome

    async def _score_once(self, case: Case, checks: list[Check], ask: Ask) -> CaseOutcome:
        try:
            reply = await ask(case)
            outcomes = await self._check(case, reply, checks)
        except SidecarError as fault:
            self._ledger.stop("SandboxError", str(fault))
            return self._outcome(case, "Error", str(fault))
        except TestsCannotFail:
            self._ledger.stop("TestsInvalid", f"the tests of the case {case.id} pass without any code")
            return self._outcome(case, "Error", "the tests pass without any code")
        except UnusableReply as fault:
            return self._outcome(case, "Fail", fault.reason, fault.excerpt, fault.steps)
        except RequestError as fault:
            if isinstance(fault, Fatal):
                self._ledger.stop("EndpointError", fault.reason)
            return self._outcome(case, "Error", fault.reason, fault.excerpt)
        failed = next((outcome for outcome in outcomes if not outcome.passed), None)
        if failed:
            return self._outcome(case, "Fail", failed.reason, reply.text, reply.steps, outcomes)
        return self._outcome(case, "Pass", "", reply.text, reply.steps, outcomes)

    async def _check(self, case: Case, reply: Reply, checks: list[Check]) -> list[CheckOutcome]:
        outcomes = [
            check.evaluate(reply) for check in checks if not isinstance(check, JudgedCheck | CodeCheck)
        ]
        for check in checks:
            if isinstance(check, CodeCheck) and all(outcome.passed for outcome in outcomes):
                outcomes.append(await self._run_code(check, reply))
        for check in checks:
            # A judge costs tokens, and cannot save a case that has failed.
            if isinstance(check, JudgedCheck) and all(outcome.passed for outcome in outcomes):
                outcomes.append(await self._ask_judge(check, case, reply))
        return outcomes

    async def _run_code(self, check: CodeCheck, reply: Reply) -> CheckOutcome:
        if check.language not in self._sandboxes:
            raise SidecarError(f"the run has no sandbox for {check.language}")
        return await self._sandboxes[check.language].evaluate(check, reply)

    async def _ask_judge(self, check: JudgedCheck, case: Case, reply: Reply) -> CheckOutcome:
        if self._judge is None:
            raise Fatal("the case needs a judge, and policy.judgeTier is not set")
        try:
            verdict = await self._judge.ask(check.prompt(case, reply), {})
        except RequestError as fault:
            # Whatever the judge did, a refusal included, it says nothing about the model under test.
            kind = Fatal if isinstance(fault, Fatal) else RequestError
            raise kind(f"the judge gave no verdict: {fault.reason}", fault.excerpt) from None
        try:
            return check.read(verdict.text)
        except JudgeError as error:
            raise RequestError(f"the judge gave no verdict: {error}", verdict.text) from None

    def _outcome(
        self,
        case: Case,
        result: Literal["Pass", "Fail", "Error"],
        reason: str,
        said: str = "",
        steps: Sequence[Sequence[ToolCall]] = (),
        checks: Sequence[CheckOutcome] = (),
    ) -> CaseOutcome:
        quote = self._keys.quote
        # Parallel calls have no order, so theirs must not read as drift.
        tools = [name for step in steps for name in sorted(call.name[:_TOOL_NAME_LENGTH] for call in step)]
        return CaseOutcome(
            id=case.id,
            result=result,
            reason=reason,
            checks=[
                check.model_copy(update={"detail": quote(check.detail, _EXCERPT_LENGTH)})
                if check.detail
                else check
                for check in checks
            ],
            excerpt=quote(said, _EXCERPT_LENGTH),
            tags=case.tags,
            critical=case.critical,
            trajectory=tools[:_LONGEST_TRAJECTORY],
        )
