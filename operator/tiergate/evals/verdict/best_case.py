"""Counts a run's answers as they come, to tell what the missing ones could still change."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from tiergate.api.evalset import Case
from tiergate.evals.exchange.report import CaseOutcome, Lapse, Measurement, is_pass, is_wrong
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.verdict.rules import FailureReason, PassRule, Tally, rule_for


class BestCase:
    """The best result that the candidate can still reach on the cases of a suite.

    In that best case the candidate passes every case that it has not got wrong, and the baseline fails
    every case that it has not passed. Each rule is monotone, so what fails there fails everywhere.
    """

    def __init__(
        self,
        suite: ResolvedEvalSet,
        baseline: Measurement | None,
        rule: PassRule | None = None,
        answers: Iterable[CaseOutcome] = (),
    ) -> None:
        self.rule = rule or rule_for(suite.gate)
        self._slowest = suite.gate.max_p95_seconds
        self._total = len(suite.cases)
        self._unasked = {case.id for case in suite.cases}
        self._critical = {case.id for case in suite.cases if case.critical}
        outcomes = [o for o in baseline.outcomes if o.id in self._unasked] if baseline else []
        self._baseline_passed = {outcome.id for outcome in outcomes if is_pass(outcome)}
        self._baseline_lapsed = {o.id: o.lapse for o in outcomes if o.lapse and is_wrong(o)}
        self._wrong: set[str] = set()
        self._lost = self._critical_failed = self._slow = 0
        self._unasked_baseline_passes = len(self._baseline_passed)
        for outcome in answers:
            self.add(outcome)

    def order(self, cases: Iterable[Case]) -> list[Case]:
        """A case that the baseline failed counts as a gain until it is asked, so those go first."""
        return sorted(cases, key=lambda case: (case.id in self._baseline_passed, not case.critical))

    def add(self, outcome: CaseOutcome) -> None:
        if outcome.id not in self._unasked:
            return
        self._unasked.remove(outcome.id)
        self._unasked_baseline_passes -= outcome.id in self._baseline_passed
        if self._slowest and outcome.result != "Error":
            self._slow += (outcome.seconds or 0) > self._slowest
        if is_wrong(outcome):
            self._wrong.add(outcome.id)
            self._lost += outcome.id in self._baseline_passed
            self._critical_failed += outcome.id in self._critical

    @property
    def best_case(self) -> Tally:
        """Once both sides have answered every case, this is the result."""
        return Tally(
            total=self._total,
            candidate=self._total - len(self._wrong),
            baseline=len(self._baseline_passed),
            lost=self._lost,
            critical_failed=self._critical_failed,
            slow=self._slow,
        )

    @property
    def against_fair_baseline(self) -> Tally:
        """The same, with each of the baseline's lapses as a pass. Only this can pass."""
        tally, lapsed = self.best_case, self._baseline_lapsed.keys()
        return replace(
            tally, baseline=tally.baseline + len(lapsed), lost=tally.lost + len(lapsed & self._wrong)
        )

    @property
    def baseline_lapses(self) -> Counter[Lapse]:
        return Counter(self._baseline_lapsed.values())

    @property
    def fault(self) -> FailureReason | None:
        return self.rule.fault(self.best_case) if self._wrong or self._slow else None

    @property
    def settled(self) -> bool:
        return self.fault is not None

    @property
    def may_still_fail(self) -> bool:
        """Whether the worst answers to the cases not yet asked would prove a failure."""
        tally, unasked = self.best_case, len(self._unasked)
        worst = replace(
            tally,
            candidate=tally.candidate - unasked,
            lost=tally.lost + self._unasked_baseline_passes,
            critical_failed=tally.critical_failed + len(self._critical & self._unasked),
            slow=tally.slow + (unasked if self._slowest else 0),
        )
        return self.rule.fault(worst) is not None
