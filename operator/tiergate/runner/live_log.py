"""Writes a Job's progress, outcomes and usage to its log as they come."""

import asyncio

from tiergate.evals.exchange.answer_log import LAST_LINE, AnswerEncoder, judge_test_line, progress_line
from tiergate.evals.exchange.report import CaseOutcome, JudgeTest, Side
from tiergate.runner.budget import RunBudget


class LiveLog:
    """Every line has the run's progress and its usage so far, so the last line is enough to read both."""

    def __init__(self, ledger: RunBudget) -> None:
        self._ledger = ledger
        self._encoder = AnswerEncoder()
        self._progress = (0, 0)
        self._usage = ledger.usage

    def outcome(self, side: Side, outcome: CaseOutcome, done: int, total: int) -> None:
        self._progress = done, total
        self._write(None if outcome.result == "Error" else self._encoder.encode(side, outcome))

    def progress(self, done: int, total: int) -> None:
        if self._progress != (done, total):
            self._progress = done, total
            self._write()

    def judge_test(self, test: JudgeTest) -> None:
        print(judge_test_line(test), end="", flush=True)
        self._write()

    def write_usage(self) -> None:
        """For calls that no outcome has followed yet: a harness's, or a case's first steps."""
        if self._usage != self._ledger.usage:
            self._write()

    def write_usage_each_second(self, loop: asyncio.AbstractEventLoop) -> None:
        self.write_usage()
        loop.call_later(1, self.write_usage_each_second, loop)

    def close(self) -> None:
        self.write_usage()
        print(LAST_LINE, end="", flush=True)

    def _write(self, answer: str | None = None) -> None:
        self._usage = self._ledger.usage
        print(progress_line(*self._progress, self._usage, answer), end="", flush=True)
