"""The columns of a case that look meant to be sent or checked, and are not."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tiergate.api.base import clip
from tiergate.api.evalset import Case, CheckSpec, Request
from tiergate.evals.casefiles.csv_rows import column_key
from tiergate.evals.checks.prompt import data_names, placeholders_in
from tiergate.evals.checks.registry import columns_read

_IMPORT = "convert the file with `tiergate cases import --format promptfoo`"
_ASSERTS = re.compile(r"_+expected\d*|assert(ion)?s?")
_SENT = {
    *("instruction", "instructions", "systemprompt", "systemmessage", "context", "passage", "choices"),
    *("options", "image", "images", "imageurl", "functions", "function", "toolchoice", "responseformat"),
    *("history", "chathistory", "vars"),
}
_QUESTIONS = {"question", "prompt", "query", "text"}
_EXPECTED = {"expected", "expectedoutput", "expectedanswer", "ideal", "gold", "groundtruth"}
# These may as well be notes on a case.
_ANSWERS = {"answer", "answers", "output", "target", "label", "reference", "completion"}
_PROMPTFOO_PREFIX = re.compile(
    r"(not-)?(equals|i?contains(-all|-any|-json)?|regex|starts-with|javascript|python|fn|grade|llm-rubric|"
    r"similar|factuality|levenshtein)(\([0-9.]+\))?:|(not-)?(is|contains)-json$"
)


class Use(NamedTuple):
    """What reads a case's columns."""

    checked: set[str]
    sent: set[str] | None  # None where all are.

    def passes_over(self, name: str) -> bool:
        return not (name in self.checked or self.sent is None or name in self.sent)


def _use(checks: list[CheckSpec], *texts: str | None) -> Use:
    written = [text for text in texts if text]
    sends_all = any("data" in placeholders_in(text) for text in written)
    checked = {name for check in checks for name in columns_read(check)}
    return Use(checked, None if sends_all else {name for text in written for name in data_names(text)})


class ColumnUse:
    """Most cases of a set share one use, which is worked out once."""

    def __init__(self, request: Request, checks: list[CheckSpec]) -> None:
        self._texts, self._checks = (request.template, request.system), checks
        self._usual = _use(checks, *self._texts)

    def of(self, case: Case) -> Use:
        if not case.data or (case.inherit_checks and not (case.checks or case.system)):
            return self._usual
        return _use([*case.checks, *(self._checks if case.inherit_checks else ())], *self._texts, case.system)


def _filled(case: Case) -> Iterator[tuple[str, object]]:
    return ((name, value) for name, value in case.data.items() if value not in (None, "", [], {}))


def _has_an_answer(case: Case, use: Use) -> bool:
    return bool(use.checked or case.checks or case.reference)


def _is_assertion(value: object) -> bool:
    return isinstance(value, str) and _PROMPTFOO_PREFIX.match(value) is not None


def unchecked_expectation(case: Case, use: Use) -> str | None:
    """Why the case could pass with an answer that its own row calls wrong."""
    for name, value in _filled(case):
        if _ASSERTS.fullmatch(name.lower()):
            # An agent may well be sent a column named assertion, but never one named __expected.
            unread = use.passes_over(name) or (name.startswith("_") and name not in use.checked)
            if unread or (name in use.checked and _is_assertion(value)):
                return f"the column {clip(name, 40)} holds assertions that are not checked; {_IMPORT}"
        elif use.passes_over(name) and not _has_an_answer(case, use) and column_key(name) in _EXPECTED:
            name = clip(name, 40)
            return f"the column {name} is not checked; add a check with valueFrom: {name}, or rename it"
    return None


def unused_columns(case: Case, use: Use) -> Iterator[str]:
    """What is only doubtful, since such a column may be unused on purpose."""
    for name, value in _filled(case):
        key, column = column_key(name), f"the column {clip(name, 40)}"
        if name in use.checked and _is_assertion(value):
            yield f"{column} starts with a promptfoo assertion type, which is compared as text; {_IMPORT}"
        if not use.passes_over(name):
            continue
        if key in _SENT or (key in _QUESTIONS and case.input == ""):
            yield f"{column} is not sent; map it with columns, or use {{{{data.{name}}}}} in request.template"
        elif key in _ANSWERS and not _has_an_answer(case, use):
            how = "matches_reference" if key == "reference" else f"a check with valueFrom: {name}"
            yield f"{column} is not checked; add {how}"
