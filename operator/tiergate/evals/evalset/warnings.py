"""What in an EvalSet can run, and is probably not what its author meant."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from tiergate.api.base import canonical_json, clip
from tiergate.api.evalset import Case, CheckSpec
from tiergate.api.problem import Place
from tiergate.evals.casefiles.csv_rows import column_key
from tiergate.evals.casefiles.messages import is_content, is_conversation
from tiergate.evals.casefiles.schemas import schema_in
from tiergate.evals.checks.prompt import data_names, placeholders_in
from tiergate.evals.checks.registry import VALUE_FROM, fields_of
from tiergate.evals.checks.reply import STRICT_JSON
from tiergate.evals.evalset.validation import columns_read
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet

LOGGED_PARAMETERS = "loggedParameters"  # The column in which an import notes a call's parameters.

_IMPORT = "convert the file with `tiergate cases import --format promptfoo`"
_ASSERTS = re.compile(r"_+expected\d*|assert(ion)?s?")
_SENT = {
    *("instruction", "instructions", "systemprompt", "systemmessage", "context", "passage", "choices"),
    *("options", "image", "images", "imageurl", "functions", "function", "toolchoice", "responseformat"),
    *("history", "chathistory", "vars"),
}
_QUESTIONS = {"question", "prompt", "query", "text"}
_ANSWERS = {
    *("expected", "expectedoutput", "expectedanswer", "ideal", "answer", "answers", "output", "target"),
    *("label", "gold", "groundtruth", "reference", "completion"),
}
_PROMPTFOO_PREFIX = re.compile(
    r"(not-)?(equals|i?contains(-all|-any|-json)?|regex|starts-with|javascript|python|fn|grade|llm-rubric|"
    r"similar|factuality|levenshtein)(\([0-9.]+\))?:|(not-)?(is|contains)-json$"
)


class Notice(NamedTuple):
    """A warning, with the place that it is about."""

    message: str
    place: Place


def _holds_messages(value: object) -> bool:
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            value = STRICT_JSON.decode(value)
    inner = value.get("messages") if isinstance(value, dict) else value
    return is_conversation(inner) or is_content(inner)


def _read_by(checks: list[CheckSpec], *texts: str | None) -> tuple[set[str], set[str] | None]:
    """The columns that are checked, and those that are sent: None where all are."""
    written = [text for text in texts if text]
    sends_all = any("data" in placeholders_in(text) for text in written)
    return set(columns_read(checks)), None if sends_all else {name for t in written for name in data_names(t)}


def _unused_columns(case: Case, checked: set[str], sent: set[str] | None) -> Iterator[str]:
    has_an_answer = checked or case.checks or case.reference
    for name, value in case.data.items():
        if name in checked and isinstance(value, str) and _PROMPTFOO_PREFIX.match(value):
            fault = "starts with a promptfoo assertion type, which is compared as text"
            yield f"the column {clip(name, 40)} {fault}; {_IMPORT}"
        if name in checked or sent is None or name in sent or value in (None, "", [], {}):
            continue
        key, column = column_key(name), f"the column {clip(name, 40)}"
        if _ASSERTS.fullmatch(name.lower()):
            yield f"{column} holds assertions that are not checked; {_IMPORT}"
        elif key in _SENT or (key in _QUESTIONS and case.input == ""):
            yield f"{column} is not sent; map it with columns, or use {{{{data.{name}}}}} in request.template"
        elif key in _ANSWERS and not has_an_answer:
            how = "matches_reference" if key == "reference" else f"a check with valueFrom: {name}"
            yield f"{column} is not checked; add {how}"


@lru_cache(maxsize=16)
def _schema_in(response_format: str) -> str:
    try:
        return canonical_json(schema_in(STRICT_JSON.decode(response_format)))
    except (ValueError, RecursionError):
        return ""


def _unsent_parameters(suite: ResolvedEvalSet, case: Case) -> Iterator[str]:
    request, logged = suite.request, case.data.get(LOGGED_PARAMETERS)
    sent = {"max_tokens": request.max_output_tokens} | request.parameters
    for name, value in logged.items() if isinstance(logged, dict) else ():
        if name == "response_format" and isinstance(value, str):
            is_sent = _schema_in(value) == canonical_json(request.response_schema)
        else:
            is_sent = canonical_json(sent.get(name)) == canonical_json(value)
        if not is_sent:
            yield f"production set {clip(name, 40)}, and the request does not set it to the same value"


def _number_in_any_number(case: Case, checks: list[CheckSpec]) -> Iterator[str]:
    for fields in (fields_of(check) for check in checks if check.type == "contains"):
        value = case.data.get(fields[VALUE_FROM]) if VALUE_FROM in fields else None
        if str(value).isdigit() and not (fields.get("wholeWord") or fields.get("negate")):
            yield "contains finds a number inside a longer one, as 36 in 360; use number_equals or wholeWord"


def _of_case(suite: ResolvedEvalSet, case: Case, usual: tuple[set[str], set[str] | None]) -> Iterator[str]:
    checks = [*case.checks, *(suite.checks if case.inherit_checks else ())]
    is_usual = case.inherit_checks and not (case.checks or case.system)
    request = suite.request
    yield from _unused_columns(
        case, *(usual if is_usual else _read_by(checks, request.template, request.system, case.system))
    )
    yield from _number_in_any_number(case, checks)
    if LOGGED_PARAMETERS in case.data:
        yield from _unsent_parameters(suite, case)
    if suite.request.template is None and not suite.target and _holds_messages(case.input):
        yield "input holds messages, and is sent as JSON text; map it to messages with columns"


def warnings_for(suite: ResolvedEvalSet) -> list[Notice]:
    """One for each kind of doubt, with the first case that raises it."""
    counts: Counter[str] = Counter()
    first: dict[str, str] = {}
    usual = _read_by(suite.checks, suite.request.template, suite.request.system)
    for case in suite.cases:
        for doubt in dict.fromkeys(_of_case(suite, case, usual)):
            counts[doubt] += 1
            first.setdefault(doubt, case.id)
    notices = []
    for doubt, count in counts.items():
        where = f"case {first[doubt]}" + (f" and {count - 1:,} more" if count > 1 else "")
        notices.append(Notice(f"{where}: {doubt}", Place(case=first[doubt], field=("spec", "casesFrom"))))
    return notices
