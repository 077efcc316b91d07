"""Whether a placement may be evaluated now. Retrying until a lucky pass would defeat the gate."""

from datetime import timedelta

from tiergate.api.base import digest_of, format_time
from tiergate.api.catalog import Placement
from tiergate.api.evalrun import EvalSetRef, Purpose, Run
from tiergate.api.names import RERUN_ANNOTATION
from tiergate.api.parts.record_parts import short_digest
from tiergate.api.parts.verdict import Phase
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import FinalVerdict, TierDecisionSpec
from tiergate.evals.evalset.policy import unmet_policy
from tiergate.gate.facts import EvalSetVersion, Facts, Loading
from tiergate.gate.rules.failover import failover_of
from tiergate.gate.rules.spent_attempts import attempts_of, extra_asks
from tiergate.gate.rules.weakening import approval_of, earlier_sets, has_added_cases, weakening
from tiergate.gate.steps import Evaluate, Hold
from tiergate.gate.targets import panel_for

_FIRST_RETRY = timedelta(seconds=5)
_LONGEST_RETRY = timedelta(minutes=10)


def retry_delay(errors: int) -> timedelta:
    return min(_FIRST_RETRY * (1 << min(errors - 1, 10)), _LONGEST_RETRY)


def run_or_hold(
    facts: Facts,
    record: TierDecisionSpec,
    candidate: Placement,
    *,
    purpose: Purpose,
    rerun: str,
    confirming: bool = False,
) -> Evaluate | Hold:
    """The run that is due, or why none may start. One that is `confirming` a failure needs no rerun."""
    content = facts.eval_set
    if isinstance(content, Loading):
        return Hold(Reason.EVAL_SET_LOADING, content.note or "the EvalSet is still being read")
    if isinstance(content, Problem):
        missing = content.reason == Reason.EVAL_SET_NOT_FOUND
        return Hold(
            content.reason, content.message, "Create it." if missing else "Correct the EvalSet or its files."
        )
    if problem := unmet_policy(content.suite, facts.catalogs[candidate.catalog].policy):
        return Hold(problem.reason, problem.message, "Change the EvalSet to meet the catalog's policy.")
    panel = panel_for(content.suite, record.applied.placement, candidate, facts.catalogs, is_trial=False)
    if panel.problem:
        return Hold(panel.problem.reason, panel.problem.message, "Ask the platform team to set it.")
    run = new_run(facts, record, content, candidate, purpose=purpose, rerun=rerun)
    if record.run is not None and not record.run_overtaken and _inputs(record.run) == _inputs(run):
        has_verdict = facts.run.verdict is not None and facts.run.verdict.phase != Phase.ERROR
        return (None if has_verdict else failed_over(facts, run)) or Evaluate(record.run)
    return (
        _refused_before(facts, record, run, confirming=confirming)
        or _weakened(facts, record, content, run)
        or _backing_off(facts, record, run)
        or failed_over(facts, run)
        or _out_of_tokens(facts, run)
        or Evaluate(_with_terms(facts, record, content, run))
    )


def refusal_of(record: TierDecisionSpec, candidate: Placement, digest: str) -> FinalVerdict | None:
    pair = (candidate.fingerprint, digest)
    return next((refusal for refusal in record.refusals if (refusal.candidate, refusal.digest) == pair), None)


def judge_of(run: Run) -> str:
    return short_digest(run.judge and run.judge.fingerprint)


def report_advice(facts: Facts) -> str:
    return f"See: kubectl tiergate report {facts.name} -n {facts.namespace}"


def _inputs(run: Run) -> tuple[object, ...]:
    """A pass counts only if all of these are still as they were at the launch."""
    eval_set = run.eval_set
    placements = (run.applied, run.candidate, run.baseline, run.judge)
    return (
        run.purpose,
        *placements,
        eval_set.name,
        eval_set.generation,
        eval_set.digest,
        eval_set.min_samples,
        eval_set.min_pass_rate,
        eval_set.scoring,
    )


def new_run(
    facts: Facts,
    record: TierDecisionSpec,
    content: EvalSetVersion,
    candidate: Placement,
    *,
    purpose: Purpose,
    rerun: str,
) -> Run:
    catalog, eval_set, applied = facts.catalogs[candidate.catalog], content.suite, record.applied.placement
    panel = panel_for(eval_set, applied, candidate, facts.catalogs, is_trial=purpose == "Trial")
    asked = [placement for placement in (candidate, panel.baseline, panel.judge) if placement]
    endpoints = [facts.catalogs[placement.catalog].endpoint(placement.endpoint) for placement in asked]
    sequence = record.sequence + 1
    digest = eval_set.digest_under(catalog.policy)
    min_samples = catalog.policy.min_cases if eval_set.harness else None
    floor = catalog.policy.min_pass_rate or 0
    binds = eval_set.gate.rule != "AllPass" and floor > eval_set.gate.min_pass_rate
    return Run(
        name=f"{facts.name}-{sequence}-{facts.nonce[:5]}",
        id=facts.nonce,
        agent=facts.name,
        sequence=sequence,
        purpose=purpose,
        applied=applied,
        candidate=candidate,
        baseline=panel.baseline,
        judge=panel.judge,
        eval_set=EvalSetRef(
            name=content.name,
            generation=content.generation,
            digest=digest,
            version=content.version,
            rule=eval_set.gate.rule,
            cases=eval_set.cases,
            min_samples=min_samples,
            min_pass_rate=floor if binds else None,
            scoring=eval_set.scoring,
        ),
        rerun=rerun,
        attempt=digest_of(
            [
                [placement.fingerprint for placement in asked],
                [
                    endpoint.model_dump(mode="json", exclude_defaults=True)
                    for endpoint in endpoints
                    if endpoint
                ],
                [digest, rerun, facts.runner_settings, catalog.policy.max_tokens_per_run],
                *([min_samples] if min_samples else []),
            ]
        ),
    )


def _with_terms(facts: Facts, record: TierDecisionSpec, content: EvalSetVersion, run: Run) -> Run:
    earlier = attempts_of(facts, record, run.candidate)
    spent = sum(each.runs for each in earlier)
    whole_set = has_added_cases(earlier_sets(record, run.candidate, facts.catalogs), content.suite)
    terms = {
        "attempt_number": spent + 1 if spent else None,
        "extra_asks": extra_asks(earlier, content.suite),
        "whole_set": whole_set or None,
    }
    return run.replace(**terms)


def _refused_before(facts: Facts, record: TierDecisionSpec, run: Run, *, confirming: bool) -> Hold | None:
    refusal = refusal_of(record, run.candidate, run.eval_set.digest)
    if refusal is None or refusal.phase == Phase.PASSED:
        return None
    if refusal.unjudged_by not in (None, judge_of(run)):
        return None
    asked_again = run.rerun not in ("", record.rerun)
    allowed = facts.catalogs[run.candidate.catalog].policy.max_attempts
    if (asked_again or confirming) and refusal.attempts < allowed:
        return None
    spent = f"All {allowed} attempts are used. " if refusal.attempts >= allowed else ""
    return Hold(
        Reason(f"Eval{refusal.phase}"),
        refusal.message,
        spent + report_advice(facts),
        rerun_refused=asked_again,
        run=refusal.run,
    )


def _weakened(facts: Facts, record: TierDecisionSpec, content: EvalSetVersion, run: Run) -> Hold | None:
    policy, digest = facts.catalogs[run.candidate.catalog].policy, run.eval_set.digest
    if policy.on_weakened_eval_set != "Hold" or approval_of(
        policy, facts.namespace, facts.name, content.suite
    ):
        return None
    advice = f"Undo that edit, or ask the platform team to list {digest} in policy.approvals."
    passed = refusal_of(record, run.candidate, digest)
    if passed and passed.weakened:
        return Hold(Reason.EVAL_SET_WEAKENED, passed.weakened, advice, run=passed.run)
    found = weakening(earlier_sets(record, run.candidate, facts.catalogs), content.suite, digest)
    return Hold(Reason.EVAL_SET_WEAKENED, found.message, advice) if found else None


def failed_over(facts: Facts, run: Run) -> Hold | None:
    for placement in (run.candidate, run.baseline, run.judge):
        if placement and (failover := failover_of(facts, placement)):
            cause = (
                f"its eval would ask {placement.model} at the endpoint {placement.endpoint}, "
                f"which the Failover {failover.metadata.name} covers"
            )
            until = failover.spec.until
            return Hold(
                Reason.ENDPOINT_FAILED_OVER, cause, f"It waits until {format_time(until)}.", until=until
            )
    return None


def _out_of_tokens(facts: Facts, run: Run) -> Hold | None:
    until = facts.tokens_spent_until.get(run.candidate.catalog)
    if until is None or until <= facts.now or run.purpose == "Reverify":
        return None
    cause = f"the evals of the namespace {facts.namespace} have used up policy.maxTokensPerDay"
    return Hold(Reason.DAILY_TOKENS_SPENT, cause, f"It waits until {format_time(until)}.", until=until)


def _backing_off(facts: Facts, record: TierDecisionSpec, run: Run) -> Hold | None:
    errors = next((e for e in record.errors if (e.purpose, e.attempt) == (run.purpose, run.attempt)), None)
    if errors is None or (errors.retry_at is not None and errors.retry_at <= facts.now):
        return None
    cause = f"the eval gave no verdict ({errors.reason}: {errors.message})"
    if errors.retry_at is None:
        advice = (
            f"It is not tried again by itself: fix the cause, then set a new {RERUN_ANNOTATION} annotation."
        )
        return Hold(Reason.EVAL_ERROR, cause, advice)
    return Hold(
        Reason.EVAL_ERROR,
        cause,
        f"It is tried again at {format_time(errors.retry_at)}.",
        until=errors.retry_at,
    )
