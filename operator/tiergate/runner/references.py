"""Whose answer a reply is compared with, where NonInferiority meets matches_reference."""

from collections.abc import Awaitable, Callable
from typing import Literal

from tiergate.api.evalset import Case
from tiergate.evals.checks.judging.defects import PAIRS_OF_EACH_KIND
from tiergate.evals.checks.prompt import is_asked_as_logged
from tiergate.evals.checks.reference import MatchesReference
from tiergate.evals.checks.registry import uses_reference
from tiergate.evals.checks.reply import Reply
from tiergate.evals.evalset.validation import LOGGED_TOKENS
from tiergate.evals.exchange.run_input import RunInput
from tiergate.runner.models.identity import is_name_of

Source = Literal["Logged", "Asked"]
# Has the baseline answer so many of the cases with these ids, and returns the ids that it took.
AskAhead = Callable[[set[str], int], Awaitable[set[str]]]

_MOST_TOKENS = 10**9


def logged_tokens(case: Case) -> dict[str, int]:
    """What the logged call used, as fields of an outcome. They price a baseline that is never asked."""
    logged = case.data.get(LOGGED_TOKENS)
    counts = (
        {f"{name}_tokens": logged.get(name) for name in ("input", "output")}
        if isinstance(logged, dict)
        else {}
    )
    known = {name: n for name, n in counts.items() if type(n) is int and 0 <= n <= _MOST_TOKENS}
    return known if len(known) == len(counts) else {}


class References:
    """The log is the baseline where the baseline wrote it. For any other log, the baseline answers afresh."""

    def __init__(self, run_input: RunInput) -> None:
        self._input = run_input
        self._by_baseline: dict[tuple[str, ...], bool] = {}
        self._fresh: dict[str, Reply] = {}
        self.ask_ahead: AskAhead | None = None  # The schedule's, if the run asks a baseline.

    def source(self, case: Case) -> Source | None:
        """None where both sides are compared with the case's own reference, as with one that people wrote."""
        eval_set = self._input.suite
        if not case.answered_by or case.critical or eval_set.gate.rule != "NonInferiority":
            return None
        if not any(map(uses_reference, (*case.checks, *(eval_set.checks if case.inherit_checks else ())))):
            return None
        is_current = self._is_baseline(tuple(case.answered_by)) and is_asked_as_logged(eval_set.request, case)
        return "Logged" if is_current else "Asked"

    def _is_baseline(self, names: tuple[str, ...]) -> bool:
        """A name that fits both sides does not say with whose parameters the log was written."""
        if names not in self._by_baseline:
            baseline, candidate = self._input.baseline, self._input.candidate
            is_own = baseline and baseline.placement.fingerprint == candidate.placement.fingerprint
            self._by_baseline[names] = bool(
                baseline
                and any(is_name_of(baseline, name) for name in names)
                and (is_own or not any(is_name_of(candidate, name) for name in names))
            )
        return self._by_baseline[names]

    def keep(self, case: Case, reply: Reply) -> None:
        self._fresh[case.id] = reply

    def take(self, case: Case) -> Reply | None:
        """The baseline's fresh answer, or None if it gave nothing to compare with."""
        return self._fresh.get(case.id)

    async def to_plant_on(
        self, checks: list[tuple[Case, MatchesReference]]
    ) -> list[tuple[Case, MatchesReference]]:
        """With the baseline's own answers. Another model's may be wrong, and no defect makes those worse.

        It waits for a full test's worth, so that the order in which replies come cannot pick the pairs.
        """
        foreign = {case.id for case, _ in checks if self.source(case) == "Asked"}
        own = [(case, check) for case, check in checks if case.id not in foreign]
        if foreign and self.ask_ahead and (lacking := PAIRS_OF_EACH_KIND - len(own)) > 0:
            fresh = await self.ask_ahead(foreign, lacking) & self._fresh.keys()
            own += [(case, check.against(self._fresh[case.id])) for case, check in checks if case.id in fresh]
        return own or checks

    def candidate_wrote_some(self) -> bool:
        """Whether the candidate would be compared with its own answers, which proves nothing."""
        own = (case for case in self._input.suite.cases if self.source(case) is None)
        return any(
            is_name_of(self._input.candidate, name) for name in {n for c in own for n in c.answered_by}
        )
