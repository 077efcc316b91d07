"""How a report travels: packed for one ConfigMap, printed last in the pod's log, vouched for by a digest."""

import base64
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterator

from pydantic_core import from_json, to_json

from tiergate.api.base import Json, digest_bytes
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.exchange.answer_log import progress_from_log as progress_from_log
from tiergate.evals.exchange.answer_log import progress_line as progress_line
from tiergate.evals.exchange.folding import fold, is_folded, unfold
from tiergate.evals.exchange.report import (
    CaseOutcome,
    Measurement,
    Report,
    is_wrong,
    trajectory_id_of,
    with_outcomes,
)
from tiergate.evals.exchange.run_input import RunInput

PACKED_LIMIT = 900 * 1024
UNPACKED_LIMIT = 32 * 1024 * 1024

# The most that the barest version of a report takes, beside its cases' ids and tags.
_BYTES_PER_OUTCOME = 15
_BYTES_FOR_THE_REST = 16 * 1024
_REASONS_KEPT = 20
_MOST_PLAIN_CHECKS = 50_000  # Plain JSON takes a dictionary for each, to write and to read.
_CUT_LENGTH = 300
_PART_SIZE = 3000  # A line stays under PIPE_BUF, so nothing else that is printed can land inside it.

_PART = re.compile(rb'^\{"part":(\d{1,6}),"report":"([A-Za-z0-9+/=]*)"\}\r?$', re.MULTILINE)
_RECEIPT = re.compile(r"report (sha256:[0-9a-f]{64})")


def pack_report(report: Report) -> bytes:
    """Gzipped JSON of at most PACKED_LIMIT bytes. Raises Problem if the outcomes alone are larger."""
    for document in _shrinking_versions(report):
        text = to_json(document)
        if len(text) <= UNPACKED_LIMIT and len(packed := _compress(text)) <= PACKED_LIMIT:
            return packed
    raise Problem(
        Reason.REPORT_TOO_LARGE,
        f"the outcomes do not fit a report of {PACKED_LIMIT // 1024} KiB, even without details; "
        "use fewer cases, or shorter case ids and tags",
    )


def ensure_report_fits(run_input: RunInput) -> None:
    """Raises Problem, before any model is paid for, unless the report will fit whatever the answers are."""
    cases = run_input.suite.cases
    sides = 2 if run_input.baseline or run_input.stored_baseline else 1
    room = PACKED_LIMIT - _BYTES_FOR_THE_REST - _BYTES_PER_OUTCOME * sides * len(cases)
    table = to_json(
        [*([case.id, case.tags, case.critical] for case in cases), *run_input.terms.extra_asks.cases]
    )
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
        return unfold(document) if is_folded(document) else Report.model_validate(document)
    except (zlib.error, ValueError, TypeError, LookupError, AttributeError):
        # The cause is left out, because it may quote a reply.
        raise Problem(
            Reason.REPORT_INVALID, "the report is not in a format that this version reads"
        ) from None


def _compress(text: bytes) -> bytes:
    return gzip.compress(text, compresslevel=6, mtime=0)


def _shrinking_versions(report: Report) -> Iterator[Json]:
    checks = sum(len(outcome.checks) for side in report.sides.values() for outcome in side.outcomes)
    plain = Report.to_json if checks <= _MOST_PLAIN_CHECKS else fold
    yield plain(report)
    for failures_quoted in (200, 20, 0):
        cut = {name: _with_quotes_cut(side, failures_quoted) for name, side in report.sides.items()}
        report = report.with_sides(cut)
        if failures_quoted == 200 and plain is not fold:
            yield plain(report)
        yield fold(report)
    for leave_out in (_without_trajectories, _without_checks, _without_tokens):
        report = report.with_sides({name: leave_out(side) for name, side in report.sides.items()})
        yield fold(report)


def _with_quotes_cut(side: Measurement, failures_quoted: int) -> Measurement:
    quoted = set([outcome.id for outcome in side.outcomes if outcome.result != "Pass"][:failures_quoted])
    return with_outcomes(
        side, [o.with_quotes_cut(_CUT_LENGTH if o.id in quoted else 0) for o in side.outcomes]
    )


def _without_trajectories(side: Measurement) -> Measurement:
    """Drift needs to know only which of them are the same."""

    def shortened(outcome: CaseOutcome) -> CaseOutcome:
        return outcome.replace(trajectory=[], trajectory_id=trajectory_id_of(outcome))

    return with_outcomes(side, [shortened(o) if o.trajectory else o for o in side.outcomes])


def _without_checks(side: Measurement) -> Measurement:
    common = dict(Counter(outcome.reason for outcome in side.outcomes).most_common(_REASONS_KEPT))

    def bare(outcome: CaseOutcome) -> CaseOutcome:
        result = "Fail" if is_wrong(outcome) else outcome.result
        reason = outcome.reason[:_CUT_LENGTH] if outcome.reason in common else ""
        return outcome.replace(result=result, reason=reason, checks=[])

    return with_outcomes(side, list(map(bare, side.outcomes)))


def _without_tokens(side: Measurement) -> Measurement:
    unknown = {"input_tokens": None, "output_tokens": None, "cached_tokens": None}
    return with_outcomes(side, [outcome.replace(**unknown) for outcome in side.outcomes])


def report_lines(packed: bytes) -> Iterator[str]:
    for part, start in enumerate(range(0, len(packed), _PART_SIZE)):
        text = base64.b64encode(packed[start : start + _PART_SIZE]).decode()
        yield to_json({"part": part, "report": text}).decode() + "\n"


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
