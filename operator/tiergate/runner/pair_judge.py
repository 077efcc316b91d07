"""Has a judge compare replies with their references, blind and in both orders, once it has been tested."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from tiergate.api.evalset import Case
from tiergate.evals.checks.base import Question, Reply
from tiergate.evals.checks.judging.defects import Planted, pairs_of_each_kind, planted_pairs
from tiergate.evals.checks.judging.pairwise import both_orders, finding_of, leaning_of
from tiergate.evals.checks.reference import MatchesReference
from tiergate.evals.checks.registry import checks_for
from tiergate.evals.exchange.report import Agreement, CheckOutcome, JudgeTest
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.judge_quality import LEAST_SKILL, skill_of, trust_in
from tiergate.runner.budget import RunBudget
from tiergate.runner.faults import Fatal, NoVerdict, RequestError, RunStopped
from tiergate.runner.references import References
from tiergate.runner.workers import work_through

AskJudge = Callable[[Question, Case], Awaitable[CheckOutcome]]  # Raises RequestError.

# A judge may be unreadable on this many pairs, or on this share of them.
_FEW_PAIRS, _FEW_SHARE = 3, 0.02
_REASONS: dict[Agreement, str] = {
    "Loss": "the reply differs from the reference, and the judge finds it worse",
    "Unjudged": "the reply differs from the reference, and the judge's answer cannot be read",
}


class Finding(NamedTuple):
    """How a reply stands against its reference, in the judge's words."""

    agreement: Agreement
    reason: str = ""
    leaning: int = 0


def _outcome(finding: Finding, reason: str) -> CheckOutcome:
    passed = finding.agreement in ("Tie", "Win")
    return CheckOutcome(type=MatchesReference.type, passed=passed, reason=reason, detail=finding.reason)


def _judged_checks(run_input: RunInput) -> list[tuple[Case, MatchesReference]]:
    return [
        (case, check)
        for case in run_input.suite.cases
        if case.reference
        for check in checks_for(run_input.suite, case)
        if isinstance(check, MatchesReference) and check.needs_judge
    ]


def calls_of_a_test(run_input: RunInput) -> int:
    """What testing the run's judge takes: its defects and its controls, each in both orders."""
    return 4 * pairs_of_each_kind(len(_judged_checks(run_input))) if run_input.judge else 0


class Weighed(NamedTuple):
    """A reply under a case's matches_reference checks. With no agreement, it fails whatever a judge says."""

    outcomes: list[CheckOutcome]
    agreement: Agreement | None


class PairJudge:
    """One run's judge of differences. It is tested at the first one, so equal answers cost no call."""

    def __init__(
        self,
        run_input: RunInput,
        ask: AskJudge,
        references: References,
        ledger: RunBudget,
        on_test: Callable[[JudgeTest], None],
    ) -> None:
        self._input, self._ask, self._ledger, self._on_test = run_input, ask, ledger, on_test
        self.test = run_input.inherited.judge_test if run_input.inherited else None
        self._references = references
        self._testing = asyncio.Lock()
        self._pairs = self._unreadable = 0

    async def weigh(self, case: Case, reply: Reply, checks: list[MatchesReference]) -> Weighed:
        """With no checks, there was nothing to compare with. Raises RequestError or RunStopped."""
        if not checks:
            return Weighed(
                [_outcome(Finding("Unjudged"), "the baseline gave no answer to compare with")], "Unjudged"
            )
        compared = [(check, *check.compare(reply)) for check in checks]
        outcomes = [outcome for _, outcome, _ in compared]
        differences = [(check, is_open) for check, outcome, is_open in compared if not outcome.passed]
        if not differences:
            return Weighed(outcomes, "Same")
        may_be_judged = all(check.needs_judge for check, _ in differences)
        # Only NonInferiority allows for what a judge misses. Other rules take a difference as it is written.
        is_strict = self._input.suite.gate.rule != "NonInferiority"
        if (
            case.critical
            or not all(is_open for _, is_open in differences)
            or (is_strict and not may_be_judged)
        ):
            return Weighed(outcomes, None)
        if may_be_judged:
            await self.ensure_tested()
        if not (may_be_judged and trust_in(self.test)):
            return Weighed(outcomes, "Unjudged")
        finding = await self._compare(case, checks[0].reference, reply, strict=is_strict)
        return Weighed([_outcome(finding, _REASONS.get(finding.agreement, ""))], finding.agreement)

    async def ensure_tested(self) -> None:
        """Raises Fatal or RunStopped."""
        async with self._testing:
            if self.test is None and self._input.judge:
                self._ledger.permit_request()
                try:
                    self.test = await self._tested()
                except RequestError as fault:
                    self._ledger.stop("EndpointError", fault.reason)
                    raise Fatal(fault.reason, fault.excerpt) from None
                self._on_test(self.test)

    async def _compare(self, case: Case, reference: Reply, reply: Reply, *, strict: bool = False) -> Finding:
        self._pairs += 1
        try:
            said = [
                await self._ask(question, case)
                for question in both_orders(self._input.suite.request, case, reference, reply)
            ]
        except NoVerdict as fault:
            self._unreadable += 1
            if self._unreadable > max(_FEW_PAIRS, _FEW_SHARE * self._pairs):
                cure = "set policy.judgeTier to a model that can judge"
                raise Fatal(f"{fault.reason}, on {self._unreadable} pairs; {cure}", fault.excerpt) from None
            return Finding("Unjudged", fault.reason)
        return Finding(*finding_of(said, strict=strict), leaning_of(said))

    async def _tested(self) -> JudgeTest:
        checks = await self._references.to_plant_on(_judged_checks(self._input))
        defects, controls = planted_pairs(self._input.suite.request, checks)
        found = Counter(each.agreement for each in await self._findings(defects))
        test = JudgeTest(defects=len(defects), defects_worse=found["Loss"], defects_better=found["Win"])
        if skill_of(test) < LEAST_SKILL:  # No control can raise it.
            return test
        findings = await self._findings(controls)
        found = Counter(each.agreement for each in findings)
        return test.replace(
            controls=len(controls),
            controls_worse=found["Loss"] + found["Unjudged"],
            controls_better=found["Win"],
            controls_leaning=sum(each.leaning for each in findings),
        )

    async def _findings(self, pairs: list[Planted]) -> list[Finding]:
        found = []

        async def handle(pair: Planted) -> None:
            found.append(await self._compare(*pair))

        assert self._input.judge
        await work_through(
            pairs, handle, workers=self._input.judge.endpoint.max_concurrency, ledger=self._ledger
        )
        if len(found) < len(pairs):
            raise RunStopped
        return found
