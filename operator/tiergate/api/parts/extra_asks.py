"""How much more often a run asks the cases that its candidate has failed before."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field

from tiergate.api.base import Model

MOST_EXTRA_ASKS = 10
_CASES_NAMED = 100


class ExtraAsks(Model):
    """Asks on top of gate.repeats: one for each earlier failure of a case. Each must pass."""

    cases: dict[str, int] = Field(
        default_factory=dict, description="For single cases. A run names them by their fingerprints."
    )
    others: int = Field(
        0, description="For every other case, where the failed ones are unknown or too many to name."
    )

    @classmethod
    def of(cls, failures: Mapping[str, int], others: int = 0) -> Self:
        """Names the cases that failed most often. No case is asked less for being left out."""
        ranked = sorted(failures.items(), key=lambda entry: (-entry[1], entry[0]))
        others = min(max([others, *(count for _, count in ranked[_CASES_NAMED:])]), MOST_EXTRA_ASKS)
        named = {case: min(count, MOST_EXTRA_ASKS) for case, count in ranked[:_CASES_NAMED]}
        return cls(cases={case: count for case, count in named.items() if count > others}, others=others)

    def for_case(self, case: str) -> int:
        return self.cases.get(case, self.others)
