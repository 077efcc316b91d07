"""OpenAI's fine-tuning and Batch files, and logs with a request and a response on each line."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

from tiergate.api.base import Json
from tiergate.api.problem import Place
from tiergate.evals.casefiles.messages import chat_messages
from tiergate.intake.logs.call import FAILED, Call, Entry, Exchange, agent_names, no_call
from tiergate.intake.logs.strangers import stranger
from tiergate.intake.logs.tokens import tokens_in_body
from tiergate.intake.logs.values import name_in, names, object_in, objects_in, time_in

_AMBIGUOUS = "Batch lines whose custom_id is used twice; import one batch at a time"


def _turn(record: Json, turns: list[Json], at: int, used: list[str]) -> Exchange:
    return Exchange(request=record | {"messages": turns[:at]}, response=[turns[at]], tool_names=used)


def _training_turns(record: Json) -> list[Call]:
    if "preferred_output" in record:
        request, response = object_in(record.get("input")), objects_in(record["preferred_output"])
        return [Call(exchange=partial(Exchange, request=request, response=response))]
    if not isinstance(record.get("messages"), list):
        expected = "fine-tuning example, Batch line, or request with its response"
        raise ValueError(stranger(record, "openai", expected))
    turns = chat_messages(record["messages"])
    answers = [
        at
        for at, turn in enumerate(turns)
        if at
        and turn["role"] == "assistant"
        and "weight" not in turn
        and turns[at - 1]["role"] != "assistant"
    ]
    if not answers:
        raise ValueError("conversations with no answer to learn from")
    own_id, session = name_in(record.get("id")), hashlib.sha256(json.dumps(turns).encode()).hexdigest()
    used = names(*(call["function"]["name"] for turn in turns for call in turn.get("tool_calls", ())))
    return [
        Call(
            exchange=partial(_turn, record, turns, at, used),
            id=own_id and (f"{own_id[:240]}-{at}" if len(answers) > 1 else own_id),
            models=names(record.get("model")),
            session=session,
        )
        for at in answers
    ]


def _call(own_id: Any, request: Json, response: Any, record: Json, *, has_failed: bool = False) -> Call:
    body = object_in(response)
    return Call(
        exchange=partial(Exchange, request=request, response=response, logs_tools=True),
        id=name_in(own_id, body.get("id")),
        time=time_in(record.get("timestamp"), body.get("created"), body.get("created_at")),
        tokens=tokens_in_body(body),
        models=names(body.get("model") if body.keys() & {"choices", "usage"} else None, request.get("model")),
        named=agent_names(agent=record.get("workload_id"), service=record.get("client_id")),
        fault=FAILED if has_failed or body.get("error") else None,
    )


def _logged(record: Json) -> list[Call]:
    return [_call(record.get("id"), object_in(record["request"]), record["response"], record)]


def _batched(request: Json | None, result: Json | None) -> list[Call]:
    if request is None or result is None:
        raise ValueError(f"Batch lines with no {'result' if request else 'request'}; name both files")
    response, body = object_in(result.get("response")), object_in(request.get("body"))
    has_failed = bool(result.get("error")) or response.get("status_code", 200) != 200
    return [_call(request["custom_id"], body, response.get("body"), {}, has_failed=has_failed)]


def entries(records: Iterable[tuple[Place, Json]]) -> Iterator[Entry]:
    """A Batch's results come in any order, so its lines wait on disk until all are read."""
    with closing(sqlite3.connect("")) as db:
        db.execute("CREATE TABLE lines (id TEXT, is_request INTEGER, file TEXT, line INTEGER, body TEXT)")
        db.execute("CREATE INDEX by_id ON lines (id)")
        for place, record in records:
            if "custom_id" in record:
                line = (json.dumps(record["custom_id"]), "body" in record, json.dumps(place.file), place.line)
                db.execute("INSERT INTO lines VALUES (?, ?, ?, ?, ?)", (*line, json.dumps(record)))
            else:
                yield (
                    place,
                    partial(_logged if {"request", "response"} <= record.keys() else _training_turns, record),
                )
        for key, file, number, _ in db.execute(
            "SELECT id, file, line, min(rowid) FROM lines GROUP BY id ORDER BY 4"
        ):
            lines = db.execute("SELECT is_request, body FROM lines WHERE id = ?", (key,)).fetchall()
            halves = {is_request: json.loads(body) for is_request, body in lines}
            place = Place(file=json.loads(file), line=number)
            if len(halves) == len(lines):
                yield place, partial(_batched, halves.get(True), halves.get(False))
            else:
                yield from ((place, partial(no_call, _AMBIGUOUS)) for _ in lines)
