"""What `validate` prints as JSON or YAML."""

from typing import Literal

from tiergate.api.base import Model

Severity = Literal["error", "warning", "note"]  # A note says what could not be checked.


class Finding(Model):
    """One problem, on a line of a manifest."""

    file: str
    line: int
    severity: Severity
    message: str

    def order(self) -> tuple[str, int, str, str]:
        return self.file, self.line, self.severity, self.message


class ValidEvalSet(Model):
    """An EvalSet that can run."""

    namespace: str
    name: str
    cases: int | None  # Null for a harness.
    digest: str


class Validation(Model):
    """The whole output."""

    valid: bool
    problems: list[Finding]
    eval_sets: list[ValidEvalSet]
