"""The record that ends a run, and what its verdict leaves behind: a refusal, errors, or evidence."""

from datetime import timedelta
from typing import Any

from tiergate.api.evalrun import Run
from tiergate.api.parts.record_parts import ModelRef, Weakened
from tiergate.api.parts.verdict import Phase, Verdict
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import REFUSALS_KEPT, Action, EndedRun, Errors, FinalVerdict, TierDecisionSpec
from tiergate.gate.facts import EvalSetVersion, Facts
from tiergate.gate.failed_cases import CaseResults, failed_set, with_failed_set
from tiergate.gate.records.drafts import successor
from tiergate.gate.rules.attempts import judge_of, refusal_of, retry_delay
from tiergate.gate.rules.known_failures import is_verdict_on
from tiergate.gate.rules.spent_attempts import after_attempt, after_pass
from tiergate.gate.rules.weakening import approval_of, earlier_sets, padding, weakening

_RETRY_AFTER_OUTAGE = timedelta(hours=24)
_MOST_STORED = 10**15  # The API server refuses a number that is beyond 64 bits.


def unwanted(facts: Facts, why: str) -> Verdict:
    """A refusal binds even if nobody wants the run any more. Otherwise a quick edit would discard it."""
    verdict = facts.run.verdict
    if verdict is not None and verdict.phase.is_refusal:
        return verdict
    spent = verdict or facts.run
    superseded = Verdict(phase=Phase.SUPERSEDED, reason=Reason.SUPERSEDED, message=why)
    return superseded.replace(tokens=spent.tokens, cost=spent.cost)


def ended(facts: Facts, record: TierDecisionSpec, run: Run, verdict: Verdict) -> TierDecisionSpec:
    result = EndedRun(
        run=run,
        verdict=_storable(verdict),
        at=facts.now,
        report_digest=facts.run.report_digest,
        input_digest=facts.run.input_digest,
        weakened=_weakened(facts, record, run) if verdict.phase == Phase.PASSED else None,
    )
    changes: dict[str, Any] = {"run": None, "run_overtaken": None, "result": result}
    other_errors = [errors for errors in record.errors if errors.purpose != run.purpose]
    if verdict.phase == Phase.ERROR:
        changes["errors"] = [*other_errors, _errors(facts, record, run, verdict)]
    elif verdict.phase != Phase.SUPERSEDED:
        changes |= {
            "errors": other_errors,
            "rerun": run.rerun or record.rerun,
            **_bound(facts, record, result),
        }
    message = f"The EvalRun {run.name} of {run.candidate.model} ended as {verdict.phase}: {verdict.message}."
    if result.weakened:
        message += (
            f" {'It does not count, since' if result.weakened.held else 'But'} {result.weakened.message}."
        )
    cause = record.last_launch.cause if record.last_launch else None
    return successor(facts, record, Action.EVAL_ENDED, message, cause, **changes)


def counts_as_pass(result: EndedRun) -> bool:
    return result.verdict.phase == Phase.PASSED and not (result.weakened and result.weakened.held)


def _storable(verdict: Verdict) -> Verdict:
    """The counts come from an endpoint. An absurd one must not cost the agent its next record."""
    spent = {"tokens": verdict.tokens, "cost": verdict.cost}
    known = {name: value if 0 <= value <= _MOST_STORED else None for name, value in spent.items() if value}
    return verdict.replace(**known)


def _weakened(facts: Facts, record: TierDecisionSpec, run: Run) -> Weakened | None:
    assert isinstance(facts.eval_set, EvalSetVersion), "a pass counts only for the current content"
    eval_set, sets = facts.eval_set.suite, earlier_sets(record, run.candidate, facts.catalogs)
    if not sets:
        return None
    unanswered = "-" * (eval_set.cases or 0)
    results = facts.run.cases or CaseResults(eval_set, unanswered, unanswered)
    found = weakening(sets, eval_set, run.eval_set.digest) or padding(
        sets, results, run.eval_set.min_pass_rate
    )
    if found is None:
        return None
    policy = facts.catalogs[run.candidate.catalog].policy
    approval = approval_of(policy, facts.namespace, facts.name, eval_set)
    held = policy.on_weakened_eval_set == "Hold" and approval is None
    return Weakened(message=found.message, held=held, approval=approval.reason if approval else None)


def _bound(facts: Facts, record: TierDecisionSpec, result: EndedRun) -> dict[str, Any]:
    run, verdict = result.run, result.verdict
    spent = (after_pass if counts_as_pass(result) else after_attempt)(facts, record, run)
    changes: dict[str, Any] = {"refusals": _refusals(facts, record, result), "spent_attempts": spent}
    if verdict.phase.is_refusal:
        failed = failed_set(run, facts.run.cases, facts.now, verdict.reason)
        changes["failed_sets"] = with_failed_set(record.failed_sets, failed)
    elif counts_as_pass(result):
        settled = earlier_sets(record, run.candidate, facts.catalogs)
        changes["failed_sets"] = [each for each in record.failed_sets if each not in settled]
    else:
        return changes
    if run.purpose == "Reverify" and not record.run_overtaken:
        known_failure = record.applied.known_failure if verdict.phase.is_refusal else None
        changes["applied"] = record.applied.replace(evidence=result, known_failure=known_failure)
    return changes


def _errors(facts: Facts, record: TierDecisionSpec, run: Run, verdict: Verdict) -> Errors:
    count = 1 + sum(e.count for e in record.errors if (e.purpose, e.attempt) == (run.purpose, run.attempt))
    spent = count > facts.catalogs[run.candidate.catalog].policy.max_error_retries
    # Nobody waits for a re-verification, so one outage would otherwise end it unnoticed.
    retry = verdict.retryable and (not spent or run.purpose == "Reverify")
    score = verdict.candidate
    return Errors(
        purpose=run.purpose,
        attempt=run.attempt,
        count=count,
        reason=verdict.reason,
        message=verdict.message,
        retry_at=facts.now + (_RETRY_AFTER_OUTAGE if spent else retry_delay(count)) if retry else None,
        candidate_answered=(score is not None and score.passed + score.failed == score.total > 0) or None,
    )


def _refusals(facts: Facts, record: TierDecisionSpec, result: EndedRun) -> list[FinalVerdict]:
    run, verdict = result.run, result.verdict
    earlier = refusal_of(record, run.candidate, run.eval_set.digest)
    held = result.weakened.message if result.weakened and result.weakened.held else None
    outdates = verdict.phase != Phase.FAILED and not held
    others = [
        each.replace(outdated=True)
        if outdates and is_verdict_on(each, run.candidate, facts.catalogs)
        else each
        for each in record.refusals
        if each is not earlier
    ]
    if earlier is None and counts_as_pass(result):
        return others
    newest = FinalVerdict(
        candidate=run.candidate.fingerprint,
        digest=run.eval_set.digest,
        attempts=(earlier.attempts if earlier else 0) + verdict.phase.is_refusal,
        phase=verdict.phase,
        message=verdict.message,
        run=run.name,
        of=ModelRef.of(run.candidate),
        weakened=held,
        unjudged_by=judge_of(run) if verdict.reason == Reason.NOT_JUDGED else None,
    )
    return [*others, newest][-REFUSALS_KEPT:]
