"""Whether the wrong answers so far fail a run, whatever the others turn out to be."""

from collections.abc import Iterable

from tiergate.api.evalset import Case
from tiergate.evals.exchange.report import CaseOutcome, Measurement, is_pass, is_wrong
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.verdict.rules import FailureReason, Tally, rule_for


class BestCase:
    """Counts a run's answers as they come, and gives the best result that the candidate can still reach.

    In that best case the candidate passes every case that it has not got wrong, and the baseline fails
    every case that it has not passed. Each rule is monotone, so what fails there fails everywhere.
    """

    def __init__(self, suite: ResolvedEvalSet, baseline: Measurement | None) -> None:
        self._rule = rule_for(suite.gate)
        self._cases = {case.id for case in suite.cases}
        self._critical = {case.id for case in suite.cases if case.critical}
        outcomes = baseline.outcomes if baseline else []
        self._baseline_passed = {outcome.id for outcome in outcomes if is_pass(outcome)} & self._cases
        self._wrong: set[str] = set()
        self._lost = 0
        self._critical_failed = 0

    def order(self, cases: Iterable[Case]) -> list[Case]:
        """A case that the baseline failed counts as a gain until it is asked, so those go first."""
        return sorted(cases, key=lambda case: (case.id in self._baseline_passed, not case.critical))

    def add(self, outcome: CaseOutcome) -> None:
        if is_wrong(outcome) and outcome.id in self._cases and outcome.id not in self._wrong:
            self._wrong.add(outcome.id)
            self._lost += outcome.id in self._baseline_passed
            self._critical_failed += outcome.id in self._critical

    @property
    def best_case(self) -> Tally:
        """Once both sides have answered every case, this is the result."""
        return Tally(
            total=len(self._cases),
            candidate=len(self._cases) - len(self._wrong),
            baseline=len(self._baseline_passed),
            lost=self._lost,
            critical_failed=self._critical_failed,
        )

    @property
    def fault(self) -> FailureReason | None:
        return self._rule.fault(self.best_case) if self._wrong else None

    @property
    def settled(self) -> bool:
        return self.fault is not None
