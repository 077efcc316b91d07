"""Chooses among the cases that were read. They wait on disk, so a log of any size takes little memory."""

import hashlib
import json
import sqlite3
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from math import sqrt

from tiergate.api.base import Json, clip
from tiergate.evals.exchange.resolved_evalset import FEWEST_TESTED
from tiergate.evals.model_names import usual_names
from tiergate.evals.verdict.slices import ENOUGH_FOR_A_SLICE
from tiergate.intake.tagging import Tagger
from tiergate.intake.tally import ImportCounts

USUAL_SAMPLE = 1000  # Of a log.
_POOL = 4000  # The calls that are tagged. A tag with 1% of the traffic has about 40 of them.
_TOPPED_UP_SHARE = 0.01
_FEWEST_TOPPED_UP = 50  # No smaller sample can pass, so it is only for a look at the cases.
_DUPLICATE = "duplicates"
OTHER_TURNS = "other turns of a conversation; --turns all takes each"
_MOST_NAMED = 8
_MOST_SPELLINGS = 100
_EARLIER_TURNS = 4  # How far back a call is looked for, past turns that were left out.
_TABLES = """
CREATE TABLE calls (
    number INTEGER PRIMARY KEY, model TEXT, request INTEGER, session INTEGER, depth INTEGER, said INTEGER,
    earlier TEXT, conversation INTEGER, continued INTEGER DEFAULT 0, agent TEXT,
    UNIQUE (model, request)
);
CREATE TABLE bodies (number INTEGER PRIMARY KEY, body BLOB);
"""


@dataclass(frozen=True)
class Found:
    """A case as a row of JSONL, with what its source says about it."""

    row: Json
    model: str = ""  # That wrote its reference.
    session: str | None = None
    agent: str = ""  # Where one was not chosen.


def _hash(*parts: object) -> int:
    digest = hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _history(row: Json) -> tuple[int, list[int]]:
    """A hash of what was said, and those of the calls that came before, the latest first."""
    said, earlier = 0, []
    for turn in row.get("messages", ()):
        if turn["role"] == "assistant":
            earlier.append(said)
        # A system prompt may hold the time, and an SDK may rewrite an answer that it sends back.
        if turn["role"] in ("user", "tool"):
            said = _hash(said, turn.get("content"))
    return said, earlier[: -_EARLIER_TURNS - 1 : -1]


class Selection:
    """Takes cases one by one, and gives back those that are chosen, in their source's order."""

    def __init__(self, tally: ImportCounts, seed: int, *, by_question: bool) -> None:
        """`by_question` is for logs: cases get tags, and two that ask the same are duplicates."""
        self._tally, self._seed, self._by_question = tally, seed, by_question
        self._taken = 0  # Chosen, or found to be a duplicate then.
        self._db = sqlite3.connect("")  # A file with no name, which goes with the connection.
        self._db.executescript("PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE;" + _TABLES)

    def close(self) -> None:
        self._db.close()

    def _content(self, row: Json) -> int:
        """A suite's own ids tell its cases apart."""
        return _hash([row["messages"], row.get("tools")] if self._by_question else row)

    def _request(self, row: Json) -> int:
        return _hash(self._seed, self._content(row))

    def add(self, found: Found) -> None:
        said, earlier = _history(found.row)
        request, session = self._request(found.row), found.session and _hash(self._seed, found.session)
        added = self._db.execute(
            "INSERT OR IGNORE INTO calls "
            "(model, request, session, depth, said, earlier, conversation, agent) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(found.model, request, session or None, len(found.row.get("messages", ())), said),
                *(json.dumps(earlier), _hash(request), found.agent),
            ),
        )
        if added.rowcount:
            body = zlib.compress(json.dumps(found.row).encode(), 1)
            self._db.execute("INSERT INTO bodies VALUES (?, ?)", (added.lastrowid, body))
        else:
            self._tally.leave_out(_DUPLICATE)

    def _count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM calls").fetchone()[0])

    def keep_one_model(self) -> None:
        """The one that answered most. Agreement with a mixture of models would mean nothing."""
        query = "SELECT model, count(*) FROM calls GROUP BY 1 ORDER BY 2 DESC, 1"
        spellings = [name for name, _ in self._db.execute(query).fetchall()[:_MOST_SPELLINGS]]
        for name, usual in usual_names(spellings).items():
            if name != usual:  # What both were asked stays behind, as a duplicate.
                self._db.execute("UPDATE OR IGNORE calls SET model = ? WHERE model = ?", (usual, name))
                twice = self._db.execute("DELETE FROM calls WHERE model = ?", (name,)).rowcount
                self._tally.leave_out(_DUPLICATE, count=twice)
        counts = self._db.execute(query).fetchall()
        for model, count in counts[1:]:
            cause = (
                f"answered by {model or 'a model that is not named'}; --model chooses whose answers are kept"
            )
            self._tally.leave_out(cause, count=count)
        for model, _ in counts[:1]:
            self._db.execute("DELETE FROM calls WHERE model != ?", (model,))
            self._tally.note(
                f"The references are the answers of {model}."
                if model
                else "The file does not say whose answers these are. With --model, that model is refused "
                "as a candidate."
            )

    def _join_conversations(self) -> None:
        """A call continues the one whose messages it repeats. Of several that do, only the first does."""
        self._db.executescript(
            "UPDATE calls SET conversation = session, earlier = '[]' WHERE session IN "
            "(SELECT session FROM calls GROUP BY session HAVING count(*) > 1);"
            "CREATE INDEX by_history ON calls (said, continued);"
            "CREATE TABLE later AS SELECT number, depth, earlier FROM calls WHERE earlier != '[]';"
        )
        for number, depth, earlier in self._db.execute("SELECT * FROM later ORDER BY depth, number"):
            for said in json.loads(earlier):
                query = (
                    "SELECT number, conversation FROM calls WHERE said = ? AND continued = 0 AND depth < ?"
                )
                if before := self._db.execute(query, (said, depth)).fetchone():
                    self._db.execute("UPDATE calls SET continued = 1 WHERE number = ?", before[:1])
                    self._db.execute(
                        "UPDATE calls SET conversation = ? WHERE number = ?", (before[1], number)
                    )
                    break

    def keep_one_turn_of_each_conversation(self) -> None:
        before = self._count()
        self._join_conversations()
        self._db.execute(
            "DELETE FROM calls WHERE request NOT IN (SELECT min(request) FROM calls GROUP BY conversation)"
        )
        self._tally.leave_out(OTHER_TURNS, count=before - self._count())

    def _row(self, number: int) -> Json:
        (body,) = self._db.execute("SELECT body FROM bodies WHERE number = ?", (number,)).fetchone()
        row: Json = json.loads(zlib.decompress(body))
        return row

    def _note_mixed_agents(self) -> None:
        counts = self._db.execute(
            "SELECT agent, count(*) FROM chosen JOIN calls USING (number) GROUP BY 1 ORDER BY 2 DESC, 1"
        ).fetchall()
        if len(counts) > 1:
            listed = [f"{clip(name, 60) or 'no name'} ({count:,})" for name, count in counts[:_MOST_NAMED]]
            more = f" and {len(counts) - len(listed):,} more" if counts[_MOST_NAMED:] else ""
            self._tally.note(
                f"The cases mix {len(counts):,} agents: {', '.join(listed)}{more}. "
                "An EvalSet is for one, and --agent chooses it."
            )

    def _pool(self) -> list[int]:
        drawn = self._db.execute("SELECT number FROM calls ORDER BY conversation LIMIT ?", (_POOL,))
        return [number for (number,) in drawn]

    def _choose(self, number: int, row: Json) -> bool:
        self._taken += 1
        values = (self._request(row), number, json.dumps(row))
        if not self._db.execute("INSERT OR IGNORE INTO chosen VALUES (?, ?, ?)", values).rowcount:
            self._tally.leave_out(_DUPLICATE)
            return False
        self._tally.kept += 1
        return True

    def _top_up(
        self, sampled: Counter[str], rest: dict[int, list[str]], finish: Callable[[Json], Json]
    ) -> None:
        """`rest` has the tags of the pool's other calls. The rarest tag chooses among them first."""
        seen = sampled + Counter(tag for tags in rest.values() for tag in tags)
        pool, added = self._tally.kept + len(rest), Counter[str]()
        # Where the pool is only a part of the log, a tag gets the benefit of the doubt about its share.
        doubt = 2 if self._taken + len(rest) < self._count() else 0
        for tag, count in sorted(seen.items(), key=lambda each: each[::-1]):
            if count + doubt * sqrt(count) < _TOPPED_UP_SHARE * pool:
                continue
            for number in [number for number, tags in rest.items() if tag in tags]:
                if sampled[tag] + added[tag] >= ENOUGH_FOR_A_SLICE:
                    break
                row = self._row(number) | {"tags": rest.pop(number), "topUp": tag}
                added[tag] += self._choose(number, finish(row))
        if added := +added:
            listed = ", ".join(list(added)[:_MOST_NAMED]) + (" and more" if len(added) > _MOST_NAMED else "")
            self._tally.note(
                f"{added.total():,} of them top up rare tags, and count for those alone: {listed}."
            )

    def chosen(self, sample: int | None, finish: Callable[[Json], Json]) -> Iterator[Json]:
        """`finish` may make two cases alike, as masking does, so duplicates are looked for again after it."""
        sample = sample or (USUAL_SAMPLE if self._by_question else None)
        self._db.execute("CREATE TABLE chosen (request INTEGER PRIMARY KEY, number INTEGER, body BLOB)")
        # The least of a long conversation's hashes is small, so it must not decide which ones are drawn.
        order = "number" if sample is None else "conversation"
        query = f"SELECT number FROM calls ORDER BY {order}"
        has_slices = self._by_question and self._count() >= FEWEST_TESTED
        tagger = Tagger(map(self._row, self._pool())) if has_slices else None
        numbers = (number for (number,) in self._db.execute(query))
        tags: Counter[str] = Counter()
        self._tally.kept = 0
        while self._tally.kept != sample and (number := next(numbers, None)) is not None:
            row = self._row(number)
            row |= {"tags": own} if tagger and (own := tagger.tags_of(row)) else {}
            if self._choose(number, finish(row)) and tagger:
                tags.update(row.get("tags", ()))
        if tagger and self._tally.kept >= _FEWEST_TOPPED_UP:
            rest = islice(numbers, max(0, _POOL - self._tally.kept))
            self._top_up(tags, {number: tagger.tags_of(self._row(number)) for number in rest}, finish)
        self._tally.leave_out("not in the sample", count=self._count() - self._taken)
        self._note_mixed_agents()
        ids: set[str] = set()
        for (body,) in self._db.execute("SELECT body FROM chosen ORDER BY number"):
            row = json.loads(body)
            own_id = f"{self._content(row) % (1 << 48):012x}"
            name = row.pop("id", None) or f"case-{own_id}"
            ids.add(name := f"{name[:240]}-{own_id}" if name in ids else name)
            yield {"id": name, **row}
