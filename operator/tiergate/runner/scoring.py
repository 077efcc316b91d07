"""Scores one case: asks the model, runs the checks, and builds the outcome."""

import sys
from collections.abc import Mapping, Sequence
from typing import Literal

from tiergate.api.evalset import Case
from tiergate.api.parts.extra_asks import ExtraAsks
from tiergate.evals.checks.base import Check, Reply, ToolCall
from tiergate.evals.checks.code import CodeCheck
from tiergate.evals.checks.reference import MatchesReference, as_shown, reference_of
from tiergate.evals.checks.registry import checks_for
from tiergate.evals.excerpts import abridge
from tiergate.evals.exchange.report import CaseOutcome, CheckOutcome, Side
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.runner.budget import RunBudget
from tiergate.runner.code.sandbox import Sandbox, TestsCannotFail
from tiergate.runner.faults import Fatal, RequestError, UnusableReply
from tiergate.runner.judge import Judge
from tiergate.runner.keys import ApiKeys
from tiergate.runner.models.chat import Ask
from tiergate.runner.pair_judge import PairJudge, Weighed
from tiergate.runner.references import References, Source, logged_tokens
from tiergate.runner.sidecars.base import SidecarError

_EXCERPT_LENGTH = 1000
_TOOL_NAME_LENGTH = 128
_LONGEST_TRAJECTORY = 500


class Scorer:
    """Asks a case as often as the gate and the run's terms say, and runs its checks on each reply."""

    def __init__(
        self,
        eval_set: ResolvedEvalSet,
        *,
        judge: Judge,
        pair_judge: PairJudge,
        references: References,
        sandboxes: Mapping[str, Sandbox],
        ledger: RunBudget,
        keys: ApiKeys,
        extra_asks: ExtraAsks,
    ) -> None:
        self._eval_set = eval_set
        self._extra_asks = extra_asks
        self._judge = judge
        self._pair_judge = pair_judge
        self._references = references
        self._sandboxes = sandboxes
        self._ledger = ledger
        self._keys = keys

    async def score(self, case: Case, ask: Ask, side: Side) -> CaseOutcome:
        """Raises RunStopped. The first repeat that does not pass decides, so no more are paid for."""
        checks = checks_for(self._eval_set, case)
        if not checks:
            return self._outcome(case, "Error", "the case has no checks")
        source = self._references.source(case)
        if source and side == "baseline":
            others = [check for check in checks if not isinstance(check, MatchesReference)]
            return await self._score_reference(case, others, ask, source)
        has_reference = True
        if source == "Asked":
            reference = self._references.take(case)
            has_reference = reference is not None
            if reference:
                checks = [c.against(reference) if isinstance(c, MatchesReference) else c for c in checks]
        agreements = []
        for _ in range(self._eval_set.gate.repeats + self._extra_asks.for_case(case.id)):
            outcome = await self._score_once(case, checks, ask, has_reference=has_reference)
            if outcome.result != "Pass":
                return outcome
            agreements.append(outcome.agreement)
        return outcome.replace(agreement="Tie") if len(set(agreements)) > 1 else outcome

    async def _score_reference(
        self, case: Case, checks: list[Check], ask: Ask, source: Source
    ) -> CaseOutcome:
        """The baseline's answer that the candidate is compared with. The set's other checks apply to it."""

        async def answer(case: Case) -> Reply:
            if source == "Logged":
                return reference_of(case)
            self._references.keep(case, reply := await ask(case))
            return reply

        outcome = await self._score_once(case, checks, answer)
        if outcome.result == "Error":
            return outcome
        logged = logged_tokens(case) if source == "Logged" else {}
        unquoted = {"excerpt": ""} if outcome.result == "Pass" else {}  # A reply that differs quotes it.
        return outcome.replace(**{"agreement": source, **logged, **unquoted})

    async def _score_once(
        self, case: Case, checks: list[Check], ask: Ask, *, has_reference: bool = True
    ) -> CaseOutcome:
        grades: list[CheckOutcome] = []
        try:
            reply = await ask(case)
            comparisons = [check for check in checks if isinstance(check, MatchesReference)]
            outcomes = await self._check(
                case, reply, [c for c in checks if not isinstance(c, MatchesReference)], grades
            )
            found = None
            if comparisons and all(outcome.passed for outcome in outcomes):
                found = await self._pair_judge.weigh(case, reply, comparisons if has_reference else [])
                outcomes += found.outcomes
        except SidecarError as fault:
            self._ledger.stop("SandboxError", str(fault))
            return self._outcome(case, "Error", str(fault))
        except TestsCannotFail:
            self._ledger.stop("TestsInvalid", f"the tests of the case {case.id} pass without any code")
            return self._outcome(case, "Error", "the tests pass without any code")
        except UnusableReply as fault:
            outcome = self._outcome(case, "Fail", fault.reason, fault.excerpt, fault.steps)
            return outcome.replace(lapse=fault.lapse)
        except RequestError as fault:
            if isinstance(fault, Fatal):
                self._ledger.stop("EndpointError", fault.reason)
            outcome = self._outcome(case, "Error", fault.reason, fault.excerpt)
            return outcome.replace(retryable=fault.retryable)
        said = "\n\n".join([*reply.earlier, reply.text])
        failed = next((outcome for outcome in outcomes if not outcome.passed), None)
        result: Literal["Pass", "Fail"] = "Fail" if failed else "Pass"
        outcome = self._outcome(
            case, result, failed.reason if failed else "", said, reply.steps, outcomes, found
        )
        if grades:
            met = tuple(grade.type for grade in grades if grade.passed)
            unmet = None if grades[-1].passed else grades[-1].type
            outcome = outcome.replace(judge_met=met or None, judge_unmet=unmet)
        if found and found.agreement != "Same" and has_reference:
            sides = {"excerpt": reply, "reference": comparisons[0].reference}
            return outcome.replace(**{name: self._quoted(as_shown(it)) for name, it in sides.items()})
        return outcome

    async def _check(
        self, case: Case, reply: Reply, checks: list[Check], grades: list[CheckOutcome]
    ) -> list[CheckOutcome]:
        """`grades` gets the outcomes that are the judge's word."""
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
                outcomes.append(await self._judged(check, case, reply, grades))
        return outcomes

    async def _run_code(self, check: CodeCheck, reply: Reply) -> CheckOutcome:
        if check.language not in self._sandboxes:
            raise SidecarError(f"the run has no sandbox for {check.language}")
        return await self._sandboxes[check.language].evaluate(check, reply)

    async def _judged(
        self, check: Check, case: Case, reply: Reply, grades: list[CheckOutcome]
    ) -> CheckOutcome:
        outcome = check.outcome(True)
        for question in check.questions(self._eval_set.request, case, reply):
            outcome = await self._judge.ask(question, case)
            grades.append(outcome)
            if not outcome.passed:
                break
        return outcome

    def _quoted(self, text: str) -> str:
        return abridge(self._keys.quote(text, sys.maxsize), _EXCERPT_LENGTH)

    def _outcome(
        self,
        case: Case,
        result: Literal["Pass", "Fail", "Error"],
        reason: str,
        said: str = "",
        steps: Sequence[Sequence[ToolCall]] = (),
        checks: Sequence[CheckOutcome] = (),
        found: Weighed | None = None,
    ) -> CaseOutcome:
        quote = self._keys.quote
        # Parallel calls have no order, so theirs must not read as drift.
        tools = [name for step in steps for name in sorted(call.name[:_TOOL_NAME_LENGTH] for call in step)]
        return CaseOutcome(
            id=case.id,
            result=result,
            reason=reason,
            checks=[
                check.replace(detail=quote(check.detail, _EXCERPT_LENGTH)) if check.detail else check
                for check in checks
            ],
            excerpt=self._quoted(said),
            agreement=found.agreement if found else None,
            tags=case.tags,
            top_up=case.top_up,
            critical=case.critical,
            trajectory=tools[:_LONGEST_TRAJECTORY],
        )
