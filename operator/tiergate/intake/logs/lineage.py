"""The agents above a call. A span's parent may be anywhere in a log, and is mostly written after it."""

import pickle
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from tiergate.api.problem import NOWHERE, Place
from tiergate.intake.logs.call import Call, Entry, Exchange
from tiergate.intake.logs.values import objects_in

_LONGEST_CHAIN = 64
_TABLES = """
PRAGMA journal_mode = OFF;
CREATE TABLE spans (id BLOB PRIMARY KEY, span BLOB) WITHOUT ROWID;
CREATE TABLE waiting (call BLOB);
"""


class Span(NamedTuple):
    """What a span means for the calls below it."""

    parent: str | None
    agent: str | None = None
    system: Any = None  # Some frameworks log the instructions on the agent's span alone.


def _instructed(read: Callable[[], Exchange], system: Any) -> Exchange:
    exchange = read()
    opens_with = objects_in(exchange.request.get("messages"))[:1]
    if not any(turn.get("role") in ("system", "developer") for turn in opens_with):
        exchange.request.setdefault("system", objects_in(system) or system)
    return exchange


def _chain(start: Span, find: Callable[[str], Span | None]) -> list[Span]:
    chain = [start]
    while len(chain) < _LONGEST_CHAIN and (key := chain[-1].parent) and (parent := find(key)):
        chain.append(parent)
    return chain


def _under(call: Call, chain: list[Span]) -> list[Call]:
    if agents := [span for span in chain if span.agent]:
        call.named = {"agent": str(agents[0].agent)} | call.named
        call.other_names = [*(span.agent for span in agents), *call.other_names]
        if agents[0].system:
            call.exchange = partial(_instructed, call.exchange, agents[0].system)
    return [call]


def _stored(key: str) -> bytes:
    return key.encode(errors="replace")


class Lineage:
    """A call whose agent is not in its own record waits on disk until the log has been read."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # A file with no name, which only this process writes.
        self._db.executescript(_TABLES)
        self._place = NOWHERE
        self._near: dict[str, Span] = {}

    def close(self) -> None:
        self._db.close()

    def enter(self, place: Place, spans: dict[str, Span]) -> None:
        """The spans of the next record, by their ids."""
        self._place, self._near = place, spans
        rows = []
        for key, span in spans.items():
            with suppress(RecursionError):
                rows.append((_stored(key), pickle.dumps(tuple(span))))
        self._db.executemany("INSERT OR REPLACE INTO spans VALUES (?, ?)", rows)

    def placed(self, call: Call, own: Span) -> list[Call]:
        """The call under its agents, or nothing for now."""
        chain = _chain(own, self._near.get)
        if not chain[-1].parent or any(span.agent for span in chain):
            return _under(call, chain)
        self._db.execute("INSERT INTO waiting VALUES (?)", (pickle.dumps((self._place, call, own)),))
        return []

    def _find(self, key: str) -> Span | None:
        row = self._db.execute("SELECT span FROM spans WHERE id = ?", (_stored(key),)).fetchone()
        return Span(*pickle.loads(row[0])) if row else None

    def rest(self) -> Iterator[Entry]:
        for (stored,) in self._db.execute("SELECT call FROM waiting ORDER BY rowid"):
            place, call, own = pickle.loads(stored)
            yield place, partial(_under, call, _chain(own, self._find))
