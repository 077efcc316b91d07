"""A case file as ConfigMaps that kubectl can apply."""

import base64
import gzip
import json
import math
from collections.abc import Iterator, Mapping

from tiergate.api.base import Json
from tiergate.api.problem import Place, Problem
from tiergate.api.reasons import Reason
from tiergate.evals.casefiles.layout import FIELDS_UNLESS_READ, Layout
from tiergate.evals.casefiles.limits import ReadBudget, Row
from tiergate.evals.casefiles.numbers import json_text
from tiergate.evals.casefiles.reader import cases_in, read_rows, read_text, suffix_of

# Client-side apply copies the object, as JSON, into an annotation of at most 256 KiB.
_ROOM = 250_000


def _as_text(key: str, text: str) -> Json | None:
    escaped = len(json.dumps(text)) + 5 * sum(map(text.count, "<>&\x7f"))  # Go escapes these too.
    return {"data": {key: text}} if escaped <= _ROOM else None


def _packed(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def _as_gzip(key: str, text: str) -> Json | None:
    packed = _packed(text)
    return {"binaryData": {f"{key}.gz": packed}} if len(packed) <= _ROOM else None


def pack_whole(key: str, text: str) -> Json:
    """A file that cannot be split."""
    if part := _as_text(key, text) or _as_gzip(key, text):
        return part
    raise Problem(Reason.CASES_TOO_LARGE, f"{key} is too large for one ConfigMap")


def _jsonl(rows: list[Row], layout: Layout) -> str:
    bare = [Row(row.line, row.cells) for row in rows]
    # A mapped column must occur in every part, even where it is empty throughout.
    cells = [dict.fromkeys(layout.absent_from(bare)) | rows[0].cells, *(row.cells for row in rows[1:])]
    return "".join(json_text(row) + "\n" for row in cells)


def _parts(name: str, rows: list[Row], layout: Layout, budget: ReadBudget) -> Iterator[Json]:
    text = _jsonl(rows, layout)
    if len(packed := _packed(text)) <= _ROOM:
        budget.spend(size=len(text.encode()))
        yield {"binaryData": {"cases.jsonl.gz": packed}}
    elif len(rows) == 1:
        raise Problem(
            Reason.CASES_TOO_LARGE, f"{name} line {rows[0].line}: the case is too large for one ConfigMap"
        )
    else:
        size = math.ceil(len(rows) / math.ceil(len(packed) * 1.1 / _ROOM))
        for start in range(0, len(rows), size):
            yield from _parts(name, rows[start : start + size], layout, budget)


def pack(name: str, content: bytes, columns: Mapping[str, str]) -> list[Json]:
    """The data or binaryData of each ConfigMap. A file that fits in one keeps its format and its lines."""
    layout = Layout(columns, FIELDS_UNLESS_READ)  # Only the EvalSet knows whether these are fields.
    file = Place(file=name)
    rows = read_rows(file, content, columns.values(), ReadBudget(), layout.positions)
    for _ in cases_in(file, rows, layout):
        pass  # A bad row is named now, while its line is still the user's.
    text = read_text(file, content, ReadBudget())
    key = "cases." + suffix_of(name)
    whole = _as_text(key, text) or _as_gzip(key, text)
    return [whole] if whole else list(_parts(name, rows, layout, ReadBudget()))
