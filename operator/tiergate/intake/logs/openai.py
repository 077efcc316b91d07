"""OpenAI's fine-tuning and Batch files, and logs with a request and a response on each line."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial

from tiergate.api.base import Json
from tiergate.api.problem import Place
from tiergate.evals.casefiles.messages import chat_messages
from tiergate.intake.logs.call import FAILED, Call, Entry, name_in, names, object_in, objects_in


def _training_turns(record: Json) -> Iterator[Call]:
    if "preferred_output" in record:
        yield Call(request=object_in(record.get("input")), response=objects_in(record["preferred_output"]))
        return
    if not isinstance(record.get("messages"), list):
        raise ValueError("records that are no fine-tuning example, Batch line, or request with its response")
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
    own_id, session = name_in(record.get("id")), json.dumps(turns)
    used = names(*(call["function"]["name"] for turn in turns for call in turn.get("tool_calls", ())))
    for at in answers:
        yield Call(
            id=own_id and (f"{own_id[:240]}-{at}" if len(answers) > 1 else own_id),
            request=record | {"messages": turns[:at]},
            response=turns[at],
            session=session,
            tool_names=used,
        )


def _logged(record: Json) -> Iterator[Call]:
    response = object_in(record["response"])
    if response.get("error"):
        raise ValueError(FAILED)
    yield Call(
        id=name_in(record.get("id"), response.get("id")),
        request=object_in(record["request"]),
        response=response or record["response"],
        agents=names(record.get("workload_id"), record.get("client_id")),
        logs_tools=True,
    )


def _batched(request: Json | None, result: Json | None) -> Iterator[Call]:
    if request is None or result is None:
        raise ValueError(f"Batch lines with no {'result' if request else 'request'}; name both files")
    response = object_in(result.get("response"))
    if result.get("error") or response.get("status_code", 200) != 200:
        raise ValueError(FAILED)
    body = object_in(request.get("body"))
    yield Call(id=name_in(request["custom_id"]), request=body, response=response.get("body"), logs_tools=True)


def _ambiguous() -> Iterator[Call]:
    raise ValueError("Batch lines whose custom_id is used twice; import one batch at a time")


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
            read = partial(_batched, halves.get(True), halves.get(False))
            yield Place(file=json.loads(file), line=number), read if len(halves) == len(lines) else _ambiguous
