"""Which case a run asks of which model next, and when asking more would be a waste."""

from collections.abc import Callable, Mapping

from tiergate.api.evalset import Case
from tiergate.evals.exchange.report import CaseOutcome, Measurement, Side
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.best_case import BestCase
from tiergate.evals.verdict.comparison import compare
from tiergate.evals.verdict.rules import rule_for
from tiergate.evals.verdict.sequential import in_seeded_order, looks_of
from tiergate.runner.answers import Answers
from tiergate.runner.budget import RunBudget
from tiergate.runner.workers import work_through

OnProgress = Callable[[int, int], None]
OnOutcome = Callable[[Side, CaseOutcome, int, int], None]  # With the progress that it makes.


class Schedule:
    """Up to each look, asks the baseline and then the candidate for the cases that have no answer yet."""

    def __init__(
        self,
        plan: RunInput,
        sides: Mapping[Side, Answers],
        ledger: RunBudget,
        on_progress: OnProgress,
        on_outcome: OnOutcome,
    ) -> None:
        self._plan, self._sides, self._ledger = plan, sides, ledger
        self._on_progress, self._on_outcome = on_progress, on_outcome
        self._done = sum(len(answers.outcomes) for answers in sides.values())
        self._total = len(plan.suite.cases) * len(sides)
        on_progress(self._done, self._total)

    @property
    def is_done(self) -> bool:
        return self._done == self._total

    @property
    def baseline(self) -> Measurement | None:
        if stored := self._plan.stored_baseline:
            return stored.model_copy(update={"reused": True})
        return self._sides["baseline"].measurement if "baseline" in self._sides else None

    async def work_through(self) -> None:
        plan = self._plan
        *early, last = looks_of(plan)
        order = in_seeded_order(plan) if early else plan.suite.cases
        for look in early:
            # Nothing is asked beyond a look, so the order in which replies come cannot matter.
            await self._ask("baseline", order[: look.size])
            await self._ask("candidate", order[: look.size] + [c for c in order[look.size :] if c.critical])
            self._stop_at_look()
            if self._ledger.stopped:
                return
        await self._ask("baseline", order)
        rule = rule_for(plan.suite.gate, plan.terms, last)
        best = BestCase(plan.suite, self.baseline, rule, self._sides["candidate"].outcomes.values())
        stop_early = plan.suite.gate.stop_early and not early
        deciding = self._sides.values() if plan.suite.gate.needs_baseline else [self._sides["candidate"]]

        def stop_if_decided() -> None:
            lasting = next((side.lasting_error for side in deciding if side.lasting_error), None)
            if (stop_early or lasting) and best.settled:
                self._ledger.stop("Settled")
            elif lasting and not best.may_still_fail:
                self._ledger.stop("EndpointError", lasting.reason)

        def count(outcome: CaseOutcome) -> None:
            best.add(outcome)
            stop_if_decided()

        stop_if_decided()
        await self._ask("candidate", best.order(order) if stop_early else order, count)

    def _stop_at_look(self) -> None:
        candidate, baseline = self._sides["candidate"].measurement, self.baseline
        outcomes = (*candidate.outcomes, *(baseline.outcomes if baseline else ()))
        if compare(self._plan, candidate, baseline).decide():
            self._ledger.stop("Settled")
        elif error := next((outcome for outcome in outcomes if outcome.result == "Error"), None):
            # No later look can pass without this answer. A retry asks for it, and goes on from here.
            self._ledger.stop("EndpointError", error.reason)

    async def _ask(
        self, side: Side, cases: list[Case], then: Callable[[CaseOutcome], None] | None = None
    ) -> None:
        model = self._plan.candidate if side == "candidate" else self._plan.baseline
        if model is None or side not in self._sides:
            return
        answers = self._sides[side]

        async def handle(case: Case) -> None:
            outcome = await answers.answer(case)
            self._done += 1
            self._on_outcome(side, outcome, self._done, self._total)
            self._on_progress(self._done, self._total)
            if answers.only_errors_come:
                self._ledger.stop("EndpointError", outcome.reason)
            if then:
                then(outcome)

        unanswered = [case for case in cases if case.id not in answers.outcomes]
        await work_through(unanswered, handle, workers=model.endpoint.max_concurrency, ledger=self._ledger)
