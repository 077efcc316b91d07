"""An EvalSet with its files read in, as a run receives it."""

from collections import defaultdict
from collections.abc import Sequence

from tiergate.api.base import Model
from tiergate.api.evalset import Case, CheckSpec, EvalTarget, Gate, Request

FEWEST_TESTED = 5  # The cases of a tag, for it to be tested as a slice.


class ResolvedHarness(Model):
    """An outside suite with its files read in."""

    name: str
    metric: str | None = None
    files: dict[str, str]  # By path, in base64.


class ResolvedEvalSet(Model):
    """An EvalSet with its files read in: all that the digest covers."""

    request: Request
    checks: list[CheckSpec]
    cases: list[Case]
    gate: Gate
    target: EvalTarget | None = None
    harness: ResolvedHarness | None = None  # Then there are no cases.


def members_of(cases: Sequence[Case]) -> dict[str, list[Case]]:
    """By tag, in the given order. A top-up was not drawn by chance, so it counts for its own tag alone."""
    members: defaultdict[str, list[Case]] = defaultdict(list)
    for case in cases:
        for tag in [case.top_up] if case.top_up else dict.fromkeys(case.tags):
            members[tag].append(case)
    return members
