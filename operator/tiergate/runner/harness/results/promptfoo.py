"""The JSON that `promptfoo eval --output` writes."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from tiergate.api.base import Json, clip
from tiergate.evals.checks.prompt import as_text
from tiergate.runner.harness.results.base import ForeignModel, Result, Sample, Unreadable, is_critical, parse

_ASSERTION_FAILED = 1  # Of failureReason; 2 is an error.
# What releases without the mark graderError say.
_GRADER_FAILED = re.compile(
    r"Could not extract JSON from|llm-rubric produced malformed|Error parsing output"
    r"|API (call )?error|No output$"
)


class _Assertion(ForeignModel):
    type: str | None = None


class _Grade(ForeignModel):
    passed: bool = Field(alias="pass")
    assertion: _Assertion | None = None
    parts: list["_Grade"] | None = Field(None, alias="componentResults")
    reason: str | None = None
    metadata: Json | None = None

    @property
    def is_ungraded(self) -> bool:
        failed = (self.metadata or {}).get("graderError") or _GRADER_FAILED.match(self.reason or "")
        return bool(failed) or any(part.is_ungraded for part in self.parts or ())


class _Test(ForeignModel):
    description: str | None = None
    metadata: Json | None = None


class _Response(ForeignModel):
    output: Any = None


class _Row(ForeignModel):
    test_index: int = Field(alias="testIdx")
    prompt_index: int = Field(alias="promptIdx")
    group: str | None = Field(None, alias="repeatGroupId")
    test: _Test = Field(alias="testCase")
    success: bool
    failure: int = Field(alias="failureReason")
    grade: _Grade | None = Field(None, alias="gradingResult")
    response: _Response | None = None
    error: str | None = None


class _Stats(ForeignModel):
    successes: int
    failures: int
    errors: int


class _Summary(ForeignModel):
    results: list[_Row]
    stats: _Stats


class _File(ForeignModel):
    results: _Summary


def read(name: str, content: bytes, metric: str | None) -> Iterator[Sample]:
    summary = parse(_File, content).results
    stats = summary.stats
    if (counted := stats.successes + stats.failures + stats.errors) != len(summary.results):
        raise Unreadable(f"it counts {counted} results and holds {len(summary.results)}")
    for row in summary.results:
        # With --repeat, each repeat has a test index of its own.
        test = row.group.removesuffix("-vars-0") if row.group else f"test-{row.test_index}"
        prompt = f"/prompt-{row.prompt_index}" if row.prompt_index else ""
        title = f" {clip(row.test.description, 120)}" if row.test.description else ""
        output = row.response.output if row.response else None
        said = row.error or "" if output is None else as_text(output)
        yield Sample(
            test + prompt + title, *_outcome(row), said, is_critical(row.test.metadata), row.test_index
        )


def _outcome(row: _Row) -> tuple[Result, str]:
    parts = row.grade.parts or [] if row.grade else []
    if row.grade and row.grade.is_ungraded:
        return "Error", "promptfoo's grader gave no grade"
    if row.success:
        return ("Pass", "") if parts else ("Error", "the test has no assertions, so it could not fail")
    if row.failure != _ASSERTION_FAILED:
        return "Error", "promptfoo reports an error"
    kind = next((part.assertion.type for part in parts if part.assertion and not part.passed), None)
    return "Fail", f"the assertion {clip(kind, 60)} failed" if kind else "an assertion failed"
