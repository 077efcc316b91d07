"""What `verify` finds, as typed data and for a terminal."""

from collections.abc import Sequence
from pathlib import Path

from tiergate.api.base import format_time
from tiergate.api.meta import ObjectKey
from tiergate.api.output import OutputModel
from tiergate.api.parts.record_parts import Cause
from tiergate.api.tierdecision import EndedRun
from tiergate.cli.audit.evidence import Damaged, Evidence, read_file
from tiergate.cli.audit.record_files import read_records
from tiergate.cli.audit.verification import verified
from tiergate.cli.report.agreement import judge_of
from tiergate.cli.report.text import agreement_rows
from tiergate.cli.report.view_models import Judge
from tiergate.cli.ui.output import Block, Fields, State, cause_text, counted


class Verification(OutputModel):
    """Whether the evidence holds. Only then does it say what the evidence shows."""

    verified: bool
    message: str
    namespace: str | None = None
    agent: str | None = None
    record: int | None = None
    cause: Cause | None = None
    result: EndedRun | None = None
    judge: Judge | None = None


def verify_file(file: Path, record_files: Sequence[str]) -> Verification:
    try:
        evidence = Evidence.parse(read_file(file))
        _, report = verified(evidence)
        record, key = evidence.record, ObjectKey(evidence.namespace, evidence.record.agent)
        if record_files and record not in read_records(record_files).get(key, []):
            raise Damaged(f"its record {record.sequence} of {key} is not among the given records")
    except Damaged as fault:
        return Verification(verified=False, message=f"{file} is not verified: {fault}.")
    origin = (
        "The given records have the same record."
        if record_files
        else "--records would also check the record."
    )
    return Verification(
        verified=True,
        message=f"The report and the cases are those that the record cites, and give its verdict. {origin}",
        namespace=key.namespace,
        agent=key.name,
        record=record.sequence,
        cause=record.cause,
        result=evidence.result,
        judge=judge_of(report),
    )


def blocks(found: Verification) -> list[Block]:
    if found.result is None:
        return [found.message]
    run, verdict, used = found.result.run, found.result.verdict, found.result.run.eval_set
    size = f", {counted(used.cases, 'case')}" if used.cases else ""
    rows = [
        ("Verified", found.message),
        ("Agent", f"{found.namespace}/{found.agent} (record {found.record})"),
        ("Run", f"{run.name}, ended {format_time(found.result.at)}"),
        ("Candidate", f"{run.candidate.tier} ({run.candidate.model})"),
        ("Baseline", f"{run.baseline.tier} ({run.baseline.model})" if run.baseline else ""),
        ("Verdict", State(f"{verdict.phase} ({verdict.message})")),
        *agreement_rows(verdict.agreement, found.judge),
        ("EvalSet", f"{used.name}, {used.rule}{size}, {used.digest}"),
        ("Caused by", cause_text(found.cause)),
    ]
    return [Fields(rows)]
