"""Collects one model's outcomes during a run."""

from collections import Counter
from time import monotonic

from tiergate.api.evalset import Case
from tiergate.evals.checks.base import Reply
from tiergate.evals.exchange.report import CaseOutcome, Measurement, Side
from tiergate.runner.budget import Effort, UsageMeter, metered
from tiergate.runner.models.chat import Ask
from tiergate.runner.scoring import Scorer

# So many errors in a row stop a run. Once some cases have had answers, the fault is more likely their own.
_ERRORS_AT_THE_START = 5
_ERRORS_LATER = 20
# For passes and for failures each. It is many times what a stored report has room for.
_QUOTED_BYTES = 12 * 1024 * 1024
_BYTES_OF_A_CHECK_OBJECT = 600


class Answers:
    """The outcomes of the baseline or the candidate, both inherited and newly asked for."""

    def __init__(
        self, side: Side, cases: list[Case], start: Measurement, ask: Ask, scorer: Scorer, meter: UsageMeter
    ) -> None:
        self._cases, self._start, self._ask, self._scorer, self._meter = cases, start, ask, scorer, meter
        self._side = side
        inherited = {outcome.id: outcome for outcome in start.outcomes}
        self.outcomes = {
            case.id: inherited[case.id].replace(tags=case.tags, critical=case.critical, top_up=case.top_up)
            for case in cases
            if case.id in inherited
        }
        self._errors_in_a_row = 0
        self._quoted: Counter[str] = Counter()
        self.lasting_error: CaseOutcome | None = (
            None  # With one, no pass is possible, in this run or a retry.
        )
        for model in start.answered_by:
            meter.answered_by(model)

    async def answer(self, case: Case) -> CaseOutcome:
        efforts: list[Effort] = []

        async def timed(case: Case) -> Reply:
            began = monotonic()
            with metered() as effort:
                efforts.append(effort)
                try:
                    return await self._ask(case)
                finally:
                    if effort.seconds is None:
                        effort.seconds = monotonic() - began

        outcome = self._within_memory(await self._scorer.score(case, timed, self._side))
        if outcome.result == "Error":
            self._errors_in_a_row += 1
            self.lasting_error = self.lasting_error or (None if outcome.retryable else outcome)
        else:
            self._errors_in_a_row = 0
            for first in efforts[:1]:  # A logged answer took none.
                outcome = outcome.replace(**vars(first) | {"seconds": round(first.seconds or 0, 3)})
        self.outcomes[case.id] = outcome
        return outcome

    async def answer_aside(self, case: Case) -> None:
        """Asks again for an answer that no report kept. The case keeps the outcome that it has."""
        await self._scorer.score(case, self._ask, self._side)

    @property
    def only_errors_come(self) -> bool:
        errors = self._errors_in_a_row
        return errors >= _ERRORS_LATER or errors == len(self.outcomes) == _ERRORS_AT_THE_START

    @property
    def measurement(self) -> Measurement:
        outcomes = [self.outcomes[case.id] for case in self._cases if case.id in self.outcomes]
        return self._meter.measurement(self._start.placement, self._start.measured_at, outcomes)

    def _within_memory(self, outcome: CaseOutcome) -> CaseOutcome:
        details = (len(check.detail) + _BYTES_OF_A_CHECK_OBJECT for check in outcome.checks if check.detail)
        self._quoted[outcome.result] += len(outcome.excerpt) + len(outcome.reference or "") + sum(details)
        return outcome.with_quotes_cut(0) if self._quoted[outcome.result] > _QUOTED_BYTES else outcome
