"""Checks exported evidence against the digests in its record, and computes its verdict again."""

import zlib

from tiergate.api.base import digest_bytes
from tiergate.api.catalog import Policy
from tiergate.api.problem import Problem
from tiergate.cli.audit.evidence import Damaged, Evidence
from tiergate.evals.evalset.resolve import summarize
from tiergate.evals.exchange.report import Report
from tiergate.evals.exchange.report_codec import unpack_report
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.compute import compute_verdict


def verified(evidence: Evidence) -> tuple[RunInput, Report]:
    """The input and the report, if they are those of the record and give its verdict. Raises Damaged."""
    result = evidence.result
    try:
        if digest_bytes(evidence.packed_report) != result.report_digest:
            raise Damaged("the report is not the one that the record cites")
        if not evidence.rebuilt and digest_bytes(evidence.packed_input) != result.input_digest:
            raise Damaged("the frozen input is not the one that the record cites")
        run_input, report = RunInput.unpack(evidence.packed_input), unpack_report(evidence.packed_report)
        _check_input(evidence, run_input)
    except (Problem, ValueError, OSError, EOFError, zlib.error):
        raise Damaged("this release cannot read its report or its input") from None
    again, recorded = compute_verdict(run_input, report), result.verdict
    if (again.phase, again.reason) != (recorded.phase, recorded.reason):
        raise Damaged(
            f"the record says {recorded.phase}, and the report gives {again.phase} ({again.message})"
        )
    if (again.candidate, again.baseline) != (recorded.candidate, recorded.baseline):
        raise Damaged("the report gives other scores than the record has")
    if again.agreement != recorded.agreement:
        raise Damaged("the report gives other wins, ties and losses, or another skill, than the record has")
    return run_input, report


def _check_input(evidence: Evidence, run_input: RunInput) -> None:
    run = evidence.result.run
    if (run_input.run_id, run_input.namespace, run_input.agent) != (
        run.id,
        evidence.namespace,
        evidence.record.agent,
    ):
        raise Damaged("the input is of another run")
    asked = [
        side.placement if side else None
        for side in (run_input.candidate, run_input.baseline, run_input.judge)
    ]
    if asked != [run.candidate, run.baseline, run.judge]:
        raise Damaged("the input names other models than the record")
    programs = Policy(
        harnesses=[run_input.harness] if run_input.harness else [], languages=run_input.languages
    )
    if summarize(run_input.suite).digest_under(programs) != run.eval_set.digest:
        raise Damaged("the cases do not have the digest that the record cites")
