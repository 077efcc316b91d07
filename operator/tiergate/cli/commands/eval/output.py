"""A judged run, for people and for programs."""

from dataclasses import asdict

from tiergate.api.base import Json
from tiergate.api.verdict import Phase, Verdict
from tiergate.cli.ui.output import table
from tiergate.cli.ui.terminal import escape
from tiergate.evals.exchange.report import CaseOutcome, Report, is_pass
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.compute import baseline_of, divergence_of
from tiergate.evals.verdict.messages import cause

FAILURES_SHOWN = 20


def _failures(plan: RunInput, report: Report) -> list[tuple[CaseOutcome, str | None]]:
    """Each with the baseline's result. Critical cases come first, and then those that were lost."""
    baseline = baseline_of(plan, report)
    before: dict[str, str] = {o.id: o.result for o in baseline.outcomes} if baseline else {}
    failures = [(o, before.get(o.id)) for o in report.candidate.outcomes if not is_pass(o)]
    return sorted(failures, key=lambda failure: (not failure[0].critical, failure[1] != "Pass"))


def as_json(plan: RunInput, report: Report, verdict: Verdict) -> Json:
    result = verdict.model_dump(mode="json", exclude={"retryable"})
    baseline = baseline_of(plan, report)
    for name, side in (("candidate", report.candidate), ("baseline", baseline)):
        if side and result[name]:
            result[name] |= {
                "tier": side.placement.tier,
                "model": side.placement.model,
                "answeredBy": side.answered_by,
                "calls": 0 if side is plan.stored_baseline else side.usage.calls,
                "reused": side is plan.stored_baseline,
            }
    divergence = divergence_of(plan.suite, report.candidate, baseline)
    return result | {
        "rule": plan.suite.gate.rule,
        "digest": plan.digest,
        "stopped": report.stopped,
        **({"output": report.output} if report.output else {}),
        "drift": asdict(divergence) if divergence else None,
        "failures": [outcome.to_json() | {"baseline": before} for outcome, before in _failures(plan, report)],
    }


def as_text(plan: RunInput, report: Report, verdict: Verdict) -> str:
    blocks = [_failure_table(plan, report), _score_table(plan, report, verdict)]
    if report.output and verdict.phase == Phase.ERROR:
        blocks.append("\n".join(["The output ended with:", *map(escape, report.output.splitlines())]))
    cost = "" if verdict.cost is None else f", which cost {verdict.cost:.4f}"
    spent = f"Used {verdict.tokens} tokens{cost}.\n" if verdict.tokens else ""
    return "\n\n".join([*filter(None, blocks), spent + escape(f"{verdict.phase}: {verdict.message}.")])


def _failure_table(plan: RunInput, report: Report) -> str:
    failures = _failures(plan, report)
    rows = [
        [o.id, o.result + (" (critical)" if o.critical else ""), before or "-", cause(o), o.excerpt]
        for o, before in failures[:FAILURES_SHOWN]
    ]
    if not rows:
        return ""
    more = f"\n... and {len(failures) - len(rows)} more; -o json lists them all" * (len(failures) > len(rows))
    return table(["CASE", "RESULT", "BASELINE", "CAUSE", "REPLY"], rows) + more


def _score_table(plan: RunInput, report: Report, verdict: Verdict) -> str:
    sides = [
        (
            "baseline (reused)" if plan.stored_baseline else "baseline",
            baseline_of(plan, report),
            verdict.baseline,
        ),
        ("candidate", report.candidate, verdict.candidate),
    ]
    rows = [
        [
            name,
            side.placement.tier,
            side.placement.model,
            *map(str, (score.passed, score.failed, score.total)),
        ]
        for name, side, score in sides
        if side and score
    ]
    return table(["", "TIER", "MODEL", "PASSED", "FAILED", "TOTAL"], rows) if rows else ""
