"""What the readers of suites share."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from tiergate.api.base import Json
from tiergate.api.problem import Place
from tiergate.evals.casefiles.faults import invalid_at
from tiergate.evals.casefiles.limits import plain_json
from tiergate.evals.casefiles.numbers import FILE_JSON
from tiergate.intake.json_values import Unreadable, values_in
from tiergate.intake.source import Source


@dataclass(frozen=True)
class SuiteOptions:
    """What a suite's files do not say."""

    columns: Mapping[str, str] = field(default_factory=dict)
    check: str = "exact_match"  # How an ideal answer is compared.
    prompt: str | None = None
    sheet: str | None = None


def records_in(sources: Iterable[Source]) -> Iterator[tuple[Place, Json]]:
    for source in sources:
        for place, value in values_in(source, FILE_JSON):
            if isinstance(value, Unreadable):
                raise invalid_at(place, value.fault)
            try:
                plain_json(value)
            except ValueError as error:
                raise invalid_at(place, error) from None
            yield place, value
