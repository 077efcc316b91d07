"""Counts a run's answers as they come, to tell what the missing ones could still change."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from tiergate.api.evalset import Case
from tiergate.evals.exchange.report import (
    JUDGED,
    Agreement,
    CaseOutcome,
    Lapse,
    Measurement,
    is_pass,
    is_wrong,
)
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.verdict.judge_quality import Trust
from tiergate.evals.verdict.rules import FailureReason, PassRule, Tally, rule_for


class BestCase:
    """The best result that the candidate can still reach on the cases of a suite.

    In that best case the candidate passes every case that it has not got wrong, and the baseline fails
    every case that it has not passed. Each rule is monotone, so what fails there fails everywhere.
    An answer that differs from its reference is wrong only on the word of a judge that `trust` vouches for.
    """

    def __init__(
        self,
        eval_set: ResolvedEvalSet,
        baseline: Measurement | None,
        rule: PassRule | None = None,
        answers: Iterable[CaseOutcome] = (),
        trust: Trust | None = None,
    ) -> None:
        self.rule = rule or rule_for(eval_set.gate)
        self.trust = trust  # A runner sets it once it has tested the judge, before any judged answer.
        self._slowest = eval_set.gate.max_p95_seconds
        self._total = len(eval_set.cases)
        self._unasked = {case.id for case in eval_set.cases}
        self._critical = {case.id for case in eval_set.cases if case.critical}
        self._may_win = {case.id for case in eval_set.cases if case.reference}
        self._baseline_passed: set[str] = set()
        self._baseline_won: set[str] = set()
        self._baseline_lapsed: dict[str, Lapse] = {}
        self._wrong: set[str] = set()
        self._unjudged: set[str] = set()
        self._agreements: Counter[Agreement] = Counter()
        self._lost = self._won = self._outdone = self._critical_failed = self._slow = 0
        self._unasked_baseline_passes = self._possible_wins = 0
        for outcome in baseline.outcomes if baseline else ():
            self.add_baseline(outcome)
        for outcome in answers:
            self.add(outcome)

    def order(self, cases: Iterable[Case]) -> list[Case]:
        """A case that the baseline failed counts as a gain until it is asked, so those go first."""
        return sorted(cases, key=lambda case: (case.id in self._baseline_passed, not case.critical))

    def _agreement(self, outcome: CaseOutcome) -> Agreement | None:
        return "Unjudged" if outcome.agreement in JUDGED and not self.trust else outcome.agreement

    def add_baseline(self, outcome: CaseOutcome) -> None:
        """It must come before the candidate's answer to that case."""
        if outcome.id not in self._unasked or outcome.id in self._baseline_passed:
            return
        agreement = self._agreement(outcome)
        if is_pass(outcome) or agreement == "Unjudged":  # The baseline's wording must not lower the bar.
            self._baseline_passed.add(outcome.id)
            self._baseline_lapsed.pop(outcome.id, None)
            self._unasked_baseline_passes += 1
            self._possible_wins += outcome.id in self._may_win
            if agreement == "Win":
                self._baseline_won.add(outcome.id)
        elif outcome.lapse and is_wrong(outcome):
            self._baseline_lapsed[outcome.id] = outcome.lapse

    def add(self, outcome: CaseOutcome) -> None:
        case = outcome.id
        if case not in self._unasked:
            return
        self._unasked.remove(case)
        baseline_passed = case in self._baseline_passed
        self._unasked_baseline_passes -= baseline_passed
        if outcome.result == "Error":
            return
        self._possible_wins -= baseline_passed and case in self._may_win
        self._slow += bool(self._slowest and (outcome.seconds or 0) > self._slowest)
        if agreement := self._agreement(outcome):
            self._agreements[agreement] += 1
        if agreement == "Unjudged":
            self._unjudged.add(case)
        elif is_wrong(outcome):
            self._wrong.add(case)
            self._lost += baseline_passed
            self._critical_failed += case in self._critical
        elif case in self._baseline_won:
            self._outdone += agreement != "Win"
        else:
            self._won += baseline_passed and agreement == "Win"

    @property
    def best_case(self) -> Tally:
        """Once both sides have answered every case, only this can fail."""
        rests_on_judge = self._baseline_won or any(self._agreements[each] for each in JUDGED)
        return Tally(
            total=self._total,
            candidate=self._total - len(self._wrong),
            baseline=len(self._baseline_passed),
            lost=self._lost,
            critical_failed=self._critical_failed,
            slow=self._slow,
            won=self._won + (self._possible_wins if self.trust else 0),
            outdone=self._outdone,
            trust=self.trust if rests_on_judge else None,
            agreements=self._agreements,
        )

    @property
    def against_fair_baseline(self) -> Tally:
        """The baseline's lapses as passes, and differences that nobody judged as losses. Only this passes."""
        tally, lapsed = self.best_case, self._baseline_lapsed.keys()
        return replace(
            tally,
            candidate=tally.candidate - len(self._unjudged),
            baseline=tally.baseline + len(lapsed),
            lost=tally.lost
            + len(lapsed & (self._wrong | self._unjudged))
            + len(self._unjudged & self._baseline_passed),
            won=tally.won if self.trust and self.trust.counts_wins else 0,
        )

    @property
    def baseline_lapses(self) -> Counter[Lapse]:
        return Counter(self._baseline_lapsed.values())

    @property
    def unjudged(self) -> int:
        """The differences that lack a judge's word, other than where the baseline gave no answer."""
        return len(self._unjudged - self._baseline_lapsed.keys())

    def is_wrong(self, case: str) -> bool:
        return case in self._wrong

    @property
    def fault(self) -> FailureReason | None:
        return self.rule.fault(self.best_case) if self._wrong or self._slow or self._outdone else None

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
            won=self._won,
            critical_failed=tally.critical_failed + len(self._critical & self._unasked),
            slow=tally.slow + (unasked if self._slowest else 0),
        )
        return self.rule.fault(worst) is not None
