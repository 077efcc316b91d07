"""An EvalSet with its files read in, as a run receives it."""

from tiergate.api.base import Model
from tiergate.api.evalset import Case, CheckSpec, EvalTarget, Gate, Request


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
