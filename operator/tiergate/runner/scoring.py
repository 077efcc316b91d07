"""Scores one case: asks the model, runs the checks, and builds the outcome."""

import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Literal

from tiergate.api.evalset import Case, ChatMessage, TextPart
from tiergate.api.parts.extra_asks import ExtraAsks
from tiergate.evals.checks.base import Check, JudgeError, Question, Reply, ToolCall
from tiergate.evals.checks.code import CodeCheck
from tiergate.evals.checks.registry import checks_for
from tiergate.evals.excerpts import abridge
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
_TOOL_NAME_LENGTH = 128
_LONGEST_TRAJECTORY = 500
_JUDGE_TRIES = 3
_TRY_AGAIN = "Your last answer could not be read: {}. Answer with the one JSON object, and nothing else."


def _with_note(message: ChatMessage, note: str) -> ChatMessage:
    if isinstance(message.content, str):
        return ChatMessage(role=message.role, content=f"{message.content}\n\n{note}")
    return ChatMessage(role=message.role, content=[*message.parts, TextPart(type="text", text=note)])


class Scorer:
    """Asks a case as often as the gate and the run's terms say, and runs its checks on each reply."""

    def __init__(
        self,
        suite: ResolvedEvalSet,
        *,
        judge: Chat | None,
        sandboxes: Mapping[str, Sandbox],
        ledger: RunBudget,
        keys: ApiKeys,
        extra_asks: ExtraAsks,
        around_judge: Callable[[Ask], Ask] | None = None,
    ) -> None:
        self._suite = suite
        self._extra_asks = extra_asks
        self._judge = judge
        self._around_judge = around_judge or (lambda ask: ask)
        self._sandboxes = sandboxes
        self._ledger = ledger
        self._keys = keys

    async def score(self, case: Case, ask: Ask) -> CaseOutcome:
        """Raises Halted. The first repeat that does not pass decides, so no more are paid for."""
        checks = checks_for(self._suite, case)
        if not checks:
            return self._outcome(case, "Error", "the case has no checks")
        for _ in range(self._suite.gate.repeats + self._extra_asks.for_case(case.id)):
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
            outcome = self._outcome(case, "Fail", fault.reason, fault.excerpt, fault.steps)
            return outcome.model_copy(update={"lapse": fault.lapse})
        except RequestError as fault:
            if isinstance(fault, Fatal):
                self._ledger.stop("EndpointError", fault.reason)
            outcome = self._outcome(case, "Error", fault.reason, fault.excerpt)
            return outcome.model_copy(update={"retryable": fault.retryable})
        said = "\n\n".join([*reply.earlier, reply.text])
        if failed := next((outcome for outcome in outcomes if not outcome.passed), None):
            return self._outcome(case, "Fail", failed.reason, said, reply.steps, outcomes)
        return self._outcome(case, "Pass", "", said, reply.steps, outcomes)

    async def _check(self, case: Case, reply: Reply, checks: list[Check]) -> list[CheckOutcome]:
        outcomes = [
            check.evaluate(reply)
            for check in checks
            if not (check.needs_judge or isinstance(check, CodeCheck))
        ]
        for check in checks:
            if isinstance(check, CodeCheck) and all(outcome.passed for outcome in outcomes):
                outcomes.append(await self._run_code(check, reply))
        for check in checks:
            # A judge costs tokens, and cannot save a case that has failed.
            if check.needs_judge and all(outcome.passed for outcome in outcomes):
                outcomes.append(await self._judged(check, case, reply))
        return outcomes

    async def _run_code(self, check: CodeCheck, reply: Reply) -> CheckOutcome:
        if check.language not in self._sandboxes:
            raise SidecarError(f"the run has no sandbox for {check.language}")
        return await self._sandboxes[check.language].evaluate(check, reply)

    async def _judged(self, check: Check, case: Case, reply: Reply) -> CheckOutcome:
        outcome = check.outcome(True)
        for question in check.questions(self._suite.request, case, reply):
            ask = self._around_judge(partial(self._ask_judge, question))
            outcome = question.read((await ask(Case(id=case.id, messages=question.messages))).text)
            if not outcome.passed:
                break
        return outcome

    async def _ask_judge(self, question: Question, asked: Case) -> Reply:
        """An answer that the question can read. Raises RequestError."""
        if self._judge is None:
            raise Fatal("the case needs a judge, and the run has none")
        messages = asked.messages
        for _ in range(_JUDGE_TRIES):
            try:
                answer = await self._judge.ask(messages)
                question.read(answer.text)
            except JudgeError as error:
                flaw, said = str(error), answer.text
            except RequestError as fault:
                flaw, said = fault.reason, fault.excerpt
                if not (isinstance(fault, UnusableReply) and fault.lapse == "Empty"):
                    # Whatever the judge did, a refusal included, it says nothing about the model under test.
                    kind = Fatal if isinstance(fault, Fatal) else RequestError
                    raise kind(f"the judge gave no verdict: {flaw}", said) from None
            else:
                return answer
            # At temperature 0, the same request would get the same answer.
            messages = [*asked.messages[:-1], _with_note(asked.messages[-1], _TRY_AGAIN.format(flaw))]
        raise RequestError(f"the judge gave no verdict in {_JUDGE_TRIES} tries: {flaw}", said)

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
            excerpt=abridge(quote(said, sys.maxsize), _EXCERPT_LENGTH),
            tags=case.tags,
            critical=case.critical,
            trajectory=tools[:_LONGEST_TRAJECTORY],
        )
