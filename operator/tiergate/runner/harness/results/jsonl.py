"""One line for each sample, for any other tool."""

from collections.abc import Iterator

from pydantic import field_validator

from tiergate.runner.harness.results.base import ForeignModel, Result, Sample, parse_lines

_REASONS = {"Pass": "", "Fail": "the harness reports a failure", "Error": "the harness reports an error"}


class _Line(ForeignModel):
    id: str | int
    outcome: Result
    critical: bool = False
    output: str | None = None

    @field_validator("outcome", mode="before")
    @classmethod
    def _in_any_case(cls, outcome: object) -> object:
        return outcome.capitalize() if isinstance(outcome, str) else outcome


def read(name: str, content: bytes, metric: str | None) -> Iterator[Sample]:
    for line in parse_lines(_Line, content):
        yield Sample(str(line.id), line.outcome, _REASONS[line.outcome], line.output or "", line.critical)
