"""Which case a run asks of which model next, and when asking more would be a waste."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping

from tiergate.api.evalset import Case
from tiergate.evals.exchange.report import CaseOutcome, Measurement, Side
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.best_case import BestCase
from tiergate.evals.verdict.comparison import compare
from tiergate.evals.verdict.judge_quality import trust_in
from tiergate.evals.verdict.lapses import with_rejections_marked
from tiergate.evals.verdict.rules import rule_for
from tiergate.evals.verdict.sequential import in_seeded_order, looks_of, sample_of
from tiergate.evals.verdict.slices import cases_at
from tiergate.runner.answers import Answers
from tiergate.runner.budget import RunBudget
from tiergate.runner.pair_judge import PairJudge
from tiergate.runner.references import References
from tiergate.runner.workers import work_through

OnProgress = Callable[[int, int], None]
OnOutcome = Callable[[Side, CaseOutcome, int, int], None]  # With the progress that it makes.


class Schedule:
    """Up to each look, asks the baseline and then the candidate for the cases that have no answer yet."""

    def __init__(
        self,
        run_input: RunInput,
        sides: Mapping[Side, Answers],
        references: References,
        pair_judge: PairJudge,
        ledger: RunBudget,
        on_progress: OnProgress,
        on_outcome: OnOutcome,
    ) -> None:
        self._input, self._sides, self._ledger = run_input, sides, ledger
        self._references, self._pair_judge = references, pair_judge
        self._on_progress, self._on_outcome = on_progress, on_outcome
        self._best: BestCase | None = None  # Kept from the last look on.
        self._total = len(run_input.suite.cases) * len(sides)
        self._looks = looks_of(run_input)
        self._order = in_seeded_order(run_input) if len(self._looks) > 1 else run_input.suite.cases
        self._fresh: dict[str, CaseOutcome] = {}
        self._asking: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        if "baseline" in sides:
            references.ask_ahead = self._ask_ahead
        on_progress(self._done, self._total)

    @property
    def _done(self) -> int:
        return sum(len(answers.outcomes) for answers in self._sides.values())

    @property
    def is_done(self) -> bool:
        return self._done == self._total

    @property
    def baseline(self) -> Measurement | None:
        if stored := self._input.stored_baseline:
            return stored.replace(reused=True)
        return self._sides["baseline"].measurement if "baseline" in self._sides else None

    async def work_through(self) -> None:
        run_input, order = self._input, self._order
        *early, last = self._looks
        for look in early:
            # The candidate is asked nothing beyond a look, so the order of its replies cannot matter.
            cases = cases_at(look, order)
            await self._ask("baseline", cases)
            criticals = [case for case in order[look.size :] if case.critical]
            await self._ask("candidate", list({case.id: case for case in (*cases, *criticals)}.values()))
            self._stop_at_look()
            if self._ledger.stopped:
                return
        await self._ask("baseline", order)
        rule = rule_for(run_input.suite.gate, run_input.terms, last)
        sample = run_input.suite.replace(cases=sample_of(run_input.suite))
        answered = self._sides["candidate"].outcomes.values()
        self._best = best = BestCase(sample, self.baseline, rule, answered, trust_in(self._pair_judge.test))
        stop_early = run_input.suite.gate.stop_early and not early
        deciding = self._sides.values() if run_input.suite.gate.needs_baseline else [self._sides["candidate"]]

        def stop_if_decided() -> None:
            lasting = next((side.lasting_error for side in deciding if side.lasting_error), None)
            if (stop_early or lasting) and best.settled:
                self._ledger.stop("Settled")
            elif lasting and not best.may_still_fail:
                self._ledger.stop("EndpointError", lasting.reason)

        def count(outcome: CaseOutcome) -> None:
            best.trust = trust_in(self._pair_judge.test)
            best.add(outcome)
            stop_if_decided()

        stop_if_decided()
        await self._ask("candidate", best.order(order) if stop_early else order, count)

    def _stop_at_look(self) -> None:
        candidate, baseline = self._sides["candidate"].measurement, self.baseline
        outcomes = (*candidate.outcomes, *(baseline.outcomes if baseline else ()))
        baseline = baseline and with_rejections_marked(baseline)
        if compare(self._input, candidate, baseline, self._pair_judge.test).decide():
            self._ledger.stop("Settled")
        elif error := next((outcome for outcome in outcomes if outcome.result == "Error"), None):
            # No later look can pass without this answer. A retry asks for it, and goes on from here.
            self._ledger.stop("EndpointError", error.reason)

    async def _ask(
        self, side: Side, cases: list[Case], then: Callable[[CaseOutcome], None] | None = None
    ) -> None:
        model = self._input.candidate if side == "candidate" else self._input.baseline
        if model is None or side not in self._sides:
            return
        answers = self._sides[side]

        async def handle(case: Case) -> None:
            if side == "candidate" and self._needs_a_fresh_reference(case):
                reference = await self._fresh_reference(case)
                if self._best:
                    self._best.add_baseline(reference)
                if reference.result == "Error":
                    return
            outcome = await self._answer(side, case)
            if then:
                then(outcome)

        unanswered = [case for case in cases if case.id not in answers.outcomes]
        if side == "baseline":
            unanswered = [case for case in unanswered if not self._needs_a_fresh_reference(case)]
        await work_through(unanswered, handle, workers=model.endpoint.max_concurrency, ledger=self._ledger)

    def _needs_a_fresh_reference(self, case: Case) -> bool:
        """No report keeps such an answer whole, so it is asked for right before the candidate's."""
        is_open = "baseline" in self._sides and case.id not in self._sides["candidate"].outcomes
        return is_open and self._references.source(case) == "Asked"

    async def _fresh_reference(self, case: Case) -> CaseOutcome:
        """The candidate and the judge's test share one answer."""
        async with self._asking[case.id]:
            if case.id not in self._fresh:
                self._fresh[case.id] = await self._answer("baseline", case)
            return self._fresh[case.id]

    async def _ask_ahead(self, among: set[str], count: int) -> set[str]:
        """It takes the first in the run's order, whose answers the candidate is about to need."""

        async def handle(case: Case) -> None:
            if self._needs_a_fresh_reference(case):
                await self._fresh_reference(case)
            elif case.id not in self._fresh:  # An earlier attempt compared it.
                await self._sides["baseline"].answer_aside(case)

        assert self._input.baseline
        cases = [case for case in self._order if case.id in among][:count]
        workers = self._input.baseline.endpoint.max_concurrency
        await work_through(cases, handle, workers=workers, ledger=self._ledger)
        return {case.id for case in cases}

    async def _answer(self, side: Side, case: Case) -> CaseOutcome:
        answers = self._sides[side]
        outcome = await answers.answer(case)
        self._on_outcome(side, outcome, self._done, self._total)
        self._on_progress(self._done, self._total)
        if answers.only_errors_come:
            self._ledger.stop("EndpointError", outcome.reason)
        return outcome
