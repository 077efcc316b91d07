"""What in an EvalSet can run, and is probably not what its author meant."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from tiergate.api.base import canonical_json, clip
from tiergate.api.evalset import Case
from tiergate.api.problem import Place
from tiergate.evals.casefiles.messages import is_content, is_conversation
from tiergate.evals.casefiles.schemas import schema_in
from tiergate.evals.checks.reply import STRICT_JSON
from tiergate.evals.evalset.columns import ColumnUse, unused_columns
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet

LOGGED_PARAMETERS = "loggedParameters"  # The column in which an import notes a call's parameters.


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


@lru_cache(maxsize=16)
def _schema_in(response_format: str) -> str:
    try:
        return canonical_json(schema_in(STRICT_JSON.decode(response_format)))
    except (ValueError, RecursionError):
        return ""


def _unsent_parameters(eval_set: ResolvedEvalSet, case: Case) -> Iterator[str]:
    request, logged = eval_set.request, case.data.get(LOGGED_PARAMETERS)
    sent = {"max_tokens": request.max_output_tokens} | request.parameters
    for name, value in logged.items() if isinstance(logged, dict) else ():
        if name == "response_format" and isinstance(value, str):
            is_sent = _schema_in(value) == canonical_json(request.response_schema)
        else:
            is_sent = canonical_json(sent.get(name)) == canonical_json(value)
        if not is_sent:
            yield f"production set {clip(name, 40)}, and the request does not set it to the same value"


def _of_case(eval_set: ResolvedEvalSet, case: Case, columns: ColumnUse) -> Iterator[str]:
    yield from unused_columns(case, columns.of(case))
    if LOGGED_PARAMETERS in case.data:
        yield from _unsent_parameters(eval_set, case)
    if eval_set.request.template is None and not eval_set.target and _holds_messages(case.input):
        yield "input holds messages, and is sent as JSON text; map it to messages with columns"


def warnings_for(eval_set: ResolvedEvalSet) -> list[Notice]:
    """One for each kind of doubt, with the first case that raises it."""
    counts: Counter[str] = Counter()
    first: dict[str, str] = {}
    columns = ColumnUse(eval_set.request, eval_set.checks)
    for case in eval_set.cases:
        for doubt in dict.fromkeys(_of_case(eval_set, case, columns)):
            counts[doubt] += 1
            first.setdefault(doubt, case.id)
    notices = []
    for doubt, count in counts.items():
        where = f"case {first[doubt]}" + (f" and {count - 1:,} more" if count > 1 else "")
        notices.append(Notice(f"{where}: {doubt}", Place(case=first[doubt], field=("spec", "casesFrom"))))
    return notices
