"""Reads monthly traffic from a CSV file."""

import re
from pathlib import Path

from tiergate.api.base import clip
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.costs.traffic import Traffic
from tiergate.evals.casefiles.csv_rows import column_key, csv_rows
from tiergate.evals.casefiles.faults import BadLine
from tiergate.evals.casefiles.limits import Budget, Row

_REQUIRED = ("namespace", "agent", "requests")
_TOKENS = ("inputtokens", "outputtokens")
_ALSO_CALLED = {"prompttokens": "inputtokens", "completiontokens": "outputtokens"}
_LARGEST_FILE = 16 << 20
_LARGEST_COUNT = 1e18

_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'\N{RIGHT SINGLE QUOTATION MARK}\s_])\d{3}(\1\d{3})*")
_DECIMAL = re.compile(r"\d+([.,]\d+)?([eE][-+]?\d{1,3})?")


def read_usage(path: Path) -> dict[ObjectKey, Traffic]:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise Problem(Reason.FILE_ERROR, f"it is over the limit of {_LARGEST_FILE >> 20} MiB")
        rows = csv_rows(path.read_text("utf-8-sig"), {*_REQUIRED, *_TOKENS, *_ALSO_CALLED}, Budget())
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


def _entry(row: Row) -> tuple[ObjectKey, Traffic]:
    cells = {_column(name): cell for name, cell in row.cells.items()}
    if unknown := [name for name in row.cells if "token" in _column(name) and _column(name) not in _TOKENS]:
        raise BadLine(row.line, f"rename the column {clip(unknown[0], 40)} to input_tokens or output_tokens")
    if missing := [name for name in _REQUIRED if name not in cells]:
        raise BadLine(row.line, f"it has no {missing[0]}; the columns are {', '.join(_REQUIRED)}")
    tokens = [_count(row.line, cells[name]) if name in cells else None for name in _TOKENS]
    if tokens.count(None) == 1:
        raise BadLine(row.line, "give both input_tokens and output_tokens, or neither")
    requests = _count(row.line, cells["requests"])
    if tokens[0] is not None and tokens[0] < requests:
        raise BadLine(row.line, "it has fewer input tokens than requests; give the month's totals")
    key = ObjectKey(cells["namespace"].lower(), cells["agent"].lower())
    return key, Traffic.of(requests, *tokens)


def _count(line: int, text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise BadLine(line, f"{text} may be thousands or a fraction; write it with no separator")
    if grouped := _GROUPED.fullmatch(text):
        count = float(text.replace(grouped[1], ""))
    elif _DECIMAL.fullmatch(text):
        count = float(text.replace(",", "."))
    elif fraction := re.fullmatch(r"(.+)[.,](\d{1,2})", text):
        count = _count(line, re.sub(r"^(\d+)\.(\d{3})$", r"\1,\2", fraction[1])) + float(f".{fraction[2]}")
    else:
        raise BadLine(line, f"{clip(text, 40)} is not a count; write it in digits, as in 1200000")
    if count > _LARGEST_COUNT:
        raise BadLine(line, f"{clip(text, 40)} is too large for a count")
    return count
