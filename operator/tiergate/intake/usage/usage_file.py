"""Reads monthly traffic from a CSV file."""

import re
import unicodedata
from pathlib import Path

from tiergate.api.base import clip
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.costs.traffic import Traffic
from tiergate.evals.casefiles.csv_rows import column_key, csv_rows
from tiergate.evals.casefiles.faults import BadLine
from tiergate.evals.casefiles.limits import ReadBudget, Row

_REQUIRED = ("namespace", "agent", "requests")
_TOKENS = ("inputtokens", "outputtokens")
_CACHED = "cachedtokens"
_ALSO_CALLED = {
    "prompttokens": "inputtokens",
    "completiontokens": "outputtokens",
    "inputcachedtokens": _CACHED,
    "cachedinputtokens": _CACHED,
}
_A_SUM = "totaltokens"  # It adds nothing to the two.
_LARGEST_FILE = 16 << 20
_LARGEST_COUNT = 1e18

_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<gap>[,.'\N{RIGHT SINGLE QUOTATION MARK}\s_])\d{3}((?P=gap)\d{3})*")
_WITH_FRACTION = re.compile(rf"(?P<whole>{_GROUPED.pattern})(?P<point>[.,])(?P<fraction>\d+)")
_DECIMAL = re.compile(r"\d+([.,]\d+)?([eE][-+]?\d{1,3})?")


def read_usage(path: Path) -> dict[ObjectKey, Traffic]:
    try:
        if {".json", ".jsonl", ".ndjson"}.intersection(path.suffixes):
            raise Problem(Reason.FILE_ERROR, "it is no CSV; `savings` reads a log if it is given --format")
        if path.stat().st_size > _LARGEST_FILE:
            raise Problem(Reason.FILE_ERROR, f"it is over the limit of {_LARGEST_FILE >> 20} MiB")
        rows = csv_rows(
            path.read_text("utf-8-sig"), {*_REQUIRED, *_TOKENS, _CACHED, *_ALSO_CALLED}, ReadBudget()
        )
        found: dict[ObjectKey, Traffic] = {}
        for row in rows:
            key, traffic = _entry(row)
            if key in found:
                raise BadLine(row.line, f"{key} is listed twice; give one month, in one row")
            found[key] = traffic
    except UnicodeDecodeError:
        raise Problem(Reason.FILE_ERROR, f"{path} is not UTF-8; save it as CSV in UTF-8") from None
    except (OSError, BadLine, Problem) as error:
        raise Problem(Reason.FILE_ERROR, f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if not found:
        raise Problem(Reason.FILE_ERROR, f"{path} has no rows under a header of {', '.join(_REQUIRED)}")
    return found


def _column(name: str) -> str:
    return _ALSO_CALLED.get(column_key(name), column_key(name))


def _check_token_columns(row: Row) -> None:
    """A count that was passed over would make the bill wrong."""
    columns = [_column(name) for name in row.cells]
    has_both = set(_TOKENS) <= set(columns)
    for name, column in zip(row.cells, columns, strict=True):
        if "token" not in column or (column == _A_SUM and has_both):
            continue
        if columns.count(column) > 1:
            raise BadLine(row.line, f"the column {clip(name, 40)} says the same as another; remove one")
        if column not in (*_TOKENS, _CACHED):
            cure = (
                "remove the column {}, once input_tokens, output_tokens and cached_tokens count what it does"
                if has_both
                else "rename the column {} to input_tokens or output_tokens"
            )
            raise BadLine(row.line, cure.format(clip(name, 40)))


def _entry(row: Row) -> tuple[ObjectKey, Traffic]:
    cells = {_column(name): cell for name, cell in row.cells.items()}
    _check_token_columns(row)
    if missing := [name for name in _REQUIRED if name not in cells]:
        raise BadLine(row.line, f"it has no {missing[0]}; the columns are {', '.join(_REQUIRED)}")
    tokens = [_count(row.line, cells[name]) if name in cells else None for name in _TOKENS]
    if tokens.count(None) == 1:
        raise BadLine(row.line, "give both input_tokens and output_tokens, or neither")
    requests = _count(row.line, cells["requests"])
    if tokens[0] is not None and tokens[0] < requests:
        raise BadLine(row.line, "it has fewer input tokens than requests; give the month's totals")
    cached = _count(row.line, cells[_CACHED]) if _CACHED in cells else 0
    if cached > (tokens[0] or 0):
        raise BadLine(row.line, "it has more cached tokens than input tokens; input_tokens includes them")
    key = ObjectKey(*(unicodedata.normalize("NFKC", cells[name]).lower() for name in ("namespace", "agent")))
    return key, Traffic.of(requests, tokens[0], tokens[1], cached)


def _count(line: int, text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise BadLine(line, f"{text} may be thousands or a fraction; write it with no separator")
    if grouped := _GROUPED.fullmatch(text):
        count = float(text.replace(grouped["gap"], ""))
    elif _DECIMAL.fullmatch(text):
        count = float(text.replace(",", "."))
    elif (both := _WITH_FRACTION.fullmatch(text)) and both["gap"] != both["point"]:
        count = float(f"{both['whole'].replace(both['gap'], '')}.{both['fraction']}")
    else:
        raise BadLine(line, f"{clip(text, 40)} is not a count; write it in digits, as in 1200000")
    if count > _LARGEST_COUNT:
        raise BadLine(line, f"{clip(text, 40)} is too large for a count")
    return count
