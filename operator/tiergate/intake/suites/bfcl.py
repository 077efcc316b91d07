"""The Berkeley Function Calling Leaderboard: a file of questions, and one of accepted answers."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from tiergate.api.base import Json
from tiergate.api.problem import Place
from tiergate.evals.casefiles.faults import invalid, invalid_at
from tiergate.evals.casefiles.messages import sendable_messages
from tiergate.evals.casefiles.schemas import flat_tools, json_schema
from tiergate.evals.checks.calls.arguments import ANY_OF, OPTIONAL
from tiergate.evals.checks.prompt import as_literal
from tiergate.intake.source import Source
from tiergate.intake.suites.options import SuiteOptions, records_in
from tiergate.intake.tally import ImportCounts


def _expected(value: Any) -> Any:
    """Each key has a list of accepted values, in which an empty text means that it is optional."""
    if isinstance(value, list):
        return [_expected(item) for item in value]
    if not isinstance(value, dict):
        return as_literal(value) if isinstance(value, str) else value
    expected = {}
    for key, accepted in value.items():
        accepted = accepted if isinstance(accepted, list) else [accepted]
        options = [_expected(option) for option in accepted if option != ""] or [""]
        if "" in accepted or not accepted:
            expected[key] = {ANY_OF: options, OPTIONAL: True}
        else:
            expected[key] = options[0] if len(options) == 1 else {ANY_OF: options}
    return expected


def _first_accepted(value: Any) -> Any:
    if isinstance(value, list):
        return [_first_accepted(item) for item in value]
    if not isinstance(value, dict):
        return value
    lists = {key: accepted if isinstance(accepted, list) else [accepted] for key, accepted in value.items()}
    return {
        key: _first_accepted(accepted[0])
        for key, accepted in lists.items()
        if accepted and "" not in accepted
    }


def _row(question: Json, turn: Any, truth: list[Any]) -> Json:
    if not all(isinstance(call, dict) and len(call) == 1 for call in truth):
        raise ValueError("its ground_truth is not a list of calls")
    calls = [next(iter(call.items())) for call in truth]
    functions = question.get("function")
    tools = flat_tools([functions] if isinstance(functions, dict) else functions)
    # With an answer as its last turn, the case asks for one turn, as BFCL does.
    made = [{"name": name, "arguments": json.dumps(_first_accepted(arguments))} for name, arguments in calls]
    answer = (
        {"role": "assistant", "tool_calls": made}
        if made
        else {"role": "assistant", "content": "No tool fits."}
    )
    expected = [{"name": name, "arguments": _expected(arguments)} for name, arguments in calls]
    return {
        "id": question["id"],
        "messages": sendable_messages([*turn, answer]),
        "tools": [
            tool | {"parameters": json_schema(tool.get("parameters", {"type": "object"}))} for tool in tools
        ],
        "checks": [{"type": "trajectory_match", "calls": expected, "arguments": "Exact"}],
    }


def rows(
    sources: Iterable[Source], options: SuiteOptions, tally: ImportCounts
) -> Iterator[tuple[Place, Json]]:
    questions: dict[str, tuple[Place, Json]] = {}
    answers: dict[str, tuple[Place, Json]] = {}
    for place, record in records_in(sources):
        table = answers if "ground_truth" in record else questions
        if not isinstance(record.get("id"), str) or not isinstance(
            record.get("ground_truth", record.get("question")), list
        ):
            raise invalid_at(place, "expected an id, and a list as question or as ground_truth")
        if table.setdefault(record["id"], (place, record))[1] != record:
            raise invalid_at(place, f"its id is also that of {table[record['id']][0]}")
    unanswered = [key for key in questions if key not in answers and "irrelevance" not in key]
    if not questions or len(unanswered) == len(questions):
        raise invalid("name both the file of questions and the one in possible_answer")
    for key in sorted(answers.keys() - questions.keys()):
        tally.leave_out("answers with no question", answers[key][0])
    for key, (place, question) in questions.items():
        turns = question["question"]
        if key not in answers and "irrelevance" not in key:
            tally.leave_out("questions with no answer", place)
        elif len(turns) != 1 or not isinstance(turns[0], list):
            tally.leave_out("questions of several turns, which need BFCL's own tools to run", place)
        else:
            try:
                yield (
                    place,
                    _row(question, turns[0], answers[key][1]["ground_truth"] if key in answers else []),
                )
            except ValueError as error:
                raise invalid_at(place, error) from None
