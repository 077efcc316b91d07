"""How a report travels: packed for one ConfigMap, printed last in the pod's log, vouched for by a digest."""

import base64
import gzip
import json
import re
import zlib
from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json, to_json

from tiergate.api.base import Json, digest_bytes
from tiergate.api.evalrun import Progress
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.exchange.report import Report
from tiergate.evals.exchange.run_input import RunInput

PACKED_LIMIT = 900 * 1024
UNPACKED_LIMIT = 32 * 1024 * 1024

_SIDES = ("candidate", "baseline")
_CASE_FIELDS = ("id", "tags", "critical")
_BYTES_PER_OUTCOME = 16  # What an outcome may cost in a folded report, beside its case's id and tags.
_CUT_LENGTH = 300
_PART_SIZE = 3000  # A line stays under PIPE_BUF, so nothing else that is printed can land inside it.

_PART = re.compile(rb'^\{"part":(\d{1,6}),"report":"([A-Za-z0-9+/=]*)"\}\r?$', re.MULTILINE)
_PROGRESS = re.compile(rb'^\{"done":(\d{1,9}),"total":(\d{1,9})\}\r?$', re.MULTILINE)
_RECEIPT = re.compile(r"report (sha256:[0-9a-f]{64})")


def pack_report(report: Report) -> bytes:
    """Gzipped JSON of at most PACKED_LIMIT bytes. Raises Problem if the outcomes alone are larger."""
    for document in _shrinking_versions(report.to_json()):
        text = to_json(document)
        if len(text) <= UNPACKED_LIMIT and len(packed := _compress(text)) <= PACKED_LIMIT:
            return packed
    raise Problem(
        Reason.REPORT_TOO_LARGE,
        f"the outcomes do not fit a report of {PACKED_LIMIT // 1024} KiB, even without excerpts; "
        "use fewer cases or checks, or shorter case ids and tags",
    )


def ensure_report_fits(plan: RunInput) -> None:
    """Raises Problem, before any model is paid for, if the cases leave no room for their outcomes."""
    cases = plan.suite.cases
    sides = 2 if plan.baseline or plan.stored_baseline else 1
    room = PACKED_LIMIT - _BYTES_PER_OUTCOME * sides * len(cases)
    table = to_json([[case.id, case.tags, case.critical] for case in cases])
    if len(table) > room and (size := len(_compress(table))) > room:
        raise Problem(
            Reason.REPORT_TOO_LARGE,
            f"the ids and tags of the {len(cases)} cases take {size // 1024} KiB compressed, and a report "
            f"has room for {room // 1024} KiB of them; shorten the ids and tags, or use fewer cases",
        )


def unpack_report(packed: bytes) -> Report:
    """Raises Problem with the reason ReportInvalid."""
    try:
        inflater = zlib.decompressobj(wbits=31)
        text = inflater.decompress(packed, UNPACKED_LIMIT + 1)
        if len(text) > UNPACKED_LIMIT or not inflater.eof or inflater.unused_data:
            raise Problem(Reason.REPORT_INVALID, "the report is cut short, or larger than a report can be")
        document = from_json(text)
        return Report.model_validate(_unfold(document) if "findings" in document else document)
    except (zlib.error, ValueError, TypeError, LookupError, AttributeError):
        # The cause is left out, because it may quote a reply.
        raise Problem(
            Reason.REPORT_INVALID, "the report is not in a format that this version reads"
        ) from None


def _compress(text: bytes) -> bytes:
    return gzip.compress(text, compresslevel=6, mtime=0)


def _shrinking_versions(document: Json) -> Iterator[Json]:
    yield document
    for failures_quoted in (200, 20, 0):
        _cut_quotes(document, failures_quoted)
        if failures_quoted == 200:
            yield document
        yield _fold(document)


def _cut_quotes(document: Json, failures_quoted: int) -> None:
    for side in filter(None, map(document.get, _SIDES)):
        failures = 0
        for outcome in side["outcomes"]:
            failed = outcome["result"] != "Pass"
            failures += failed
            length = _CUT_LENGTH if failed and failures <= failures_quoted else 0
            outcome["excerpt"] = outcome["excerpt"][:length]
            for check in outcome["checks"]:
                check["detail"] = check["detail"][:length]


class _Table:
    """Numbers distinct values. gzip sees only repeats that are within 32 KiB of each other."""

    def __init__(self) -> None:
        self.rows: list[Any] = []
        self._numbers: dict[bytes, int] = {}

    def number(self, row: Any) -> int:
        number = self._numbers.setdefault(to_json(row), len(self.rows))
        if number == len(self.rows):
            self.rows.append(row)
        return number


def _fold(document: Json) -> Json:
    """The same report, with each distinct case, check outcome, tool name and finding written once."""
    cases, checks, tools, findings = _Table(), _Table(), _Table(), _Table()

    def finding(outcome: Json) -> Json:
        return {key: value for key, value in outcome.items() if key not in _CASE_FIELDS} | {
            "checks": [checks.number(check) for check in outcome["checks"]],
            "trajectory": [tools.number(tool) for tool in outcome["trajectory"]],
        }

    folded = dict(document)
    for name in filter(document.get, _SIDES):
        outcomes = document[name]["outcomes"]
        columns = {
            "cases": [cases.number([outcome[key] for key in _CASE_FIELDS]) for outcome in outcomes],
            "findings": [findings.number(finding(outcome)) for outcome in outcomes],
        }
        folded[name] = document[name] | {"outcomes": columns}
    return folded | {
        "cases": cases.rows,
        "checks": checks.rows,
        "tools": tools.rows,
        "findings": findings.rows,
    }


def _unfold(document: Json) -> Json:
    cases, checks, tools, findings = (document.pop(key) for key in ("cases", "checks", "tools", "findings"))
    for finding in findings:
        finding["checks"] = [checks[number] for number in finding["checks"]]
        finding["trajectory"] = [tools[number] for number in finding["trajectory"]]
    for side in filter(None, map(document.get, _SIDES)):
        columns = side["outcomes"]
        side["outcomes"] = [
            dict(zip(_CASE_FIELDS, cases[case], strict=True)) | findings[finding]
            for case, finding in zip(columns["cases"], columns["findings"], strict=True)
        ]
    return document


def _line(**fields: object) -> str:
    return json.dumps(fields, separators=(",", ":")) + "\n"


def progress_line(done: int, total: int) -> str:
    return _line(done=done, total=total)


def progress_from_log(tail: bytes) -> Progress | None:
    found = _PROGRESS.findall(tail)
    return Progress(done=int(found[-1][0]), total=int(found[-1][1])) if found else None


def report_lines(packed: bytes) -> Iterator[str]:
    for part, start in enumerate(range(0, len(packed), _PART_SIZE)):
        yield _line(part=part, report=base64.b64encode(packed[start : start + _PART_SIZE]).decode())


def termination_message_for(packed: bytes) -> str:
    return f"report {digest_bytes(packed)}"


def report_from_log(log: bytes, termination_message: str) -> bytes:
    """The packed report that is last in the log. Raises Problem: ReportMissing or ReportInvalid."""
    receipt = _RECEIPT.fullmatch(termination_message.strip())
    if receipt is None:
        raise Problem(Reason.REPORT_MISSING, "the runner's termination message names no report")
    parts: list[bytes] = []
    for part in _PART.finditer(log):
        if part[1] == b"0":
            parts.clear()
        parts.append(part[2])
    if not parts:
        raise Problem(Reason.REPORT_MISSING, "the runner's log holds no report")
    try:
        packed = base64.b64decode(b"".join(parts))
    except ValueError:
        packed = b""
    if len(packed) > PACKED_LIMIT or digest_bytes(packed) != receipt[1]:
        raise Problem(
            Reason.REPORT_INVALID,
            "the report in the runner's log is incomplete: it does not match its digest",
        )
    return packed
