"""Which TierDecision is due next. What changes the model in service comes first."""

from dataclasses import replace
from datetime import timedelta

from tiergate.api.agenttier import AgentTier
from tiergate.api.evalrun import Run
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import Action, TierDecisionSpec
from tiergate.gate.facts import Facts, Loading
from tiergate.gate.failed_cases import is_noted, trial_failures_to_note, with_failed_set
from tiergate.gate.records import drafts
from tiergate.gate.records.canary_records import shifted, started
from tiergate.gate.records.causes import by_eval_set, caused_by, first_wish, launch_of
from tiergate.gate.records.drafts import successor
from tiergate.gate.records.results import counts_as_pass, ended, unwanted
from tiergate.gate.rules.canary import steps_for
from tiergate.gate.rules.changes import describe_change, gated_action
from tiergate.gate.rules.evidence import passes_after, second_run, staleness
from tiergate.gate.rules.next_steps import next_steps
from tiergate.gate.rules.rollback import lifted_blocks, rollback_move, wanted_rollback
from tiergate.gate.rules.spent_attempts import after_trials
from tiergate.gate.steps import Evaluate, Hold, Move, Shift, Step

# A GitOps tool may delete and create an AgentTier in one sync. That is not worth two records.
ABSENCE_BEFORE_DELETED = timedelta(minutes=10)


def next_record(facts: Facts) -> TierDecisionSpec | None:
    due = _due(facts)
    if facts.record and due and due.replaced:
        return due.replace(passes=passes_after(facts.record, due))
    return due


def _due(facts: Facts) -> TierDecisionSpec | None:
    record, agent = facts.record, facts.agent
    if agent is None:
        return _after_deletion(facts, record) if record else None
    step = next_steps(facts, agent).step
    if record is None:
        return drafts.first_record(facts, step) if isinstance(step, Move) else None
    if record.action == Action.DELETED:
        message = "The AgentTier exists again, and continues."
        return successor(facts, record, Action.RECREATED, message, caused_by(facts, agent))
    if isinstance(step, Shift) and step.rollback:
        return shifted(facts, record, step)
    if refused := _rollback_refused(facts, agent, record):
        return refused
    if isinstance(step, Move):
        return _moved(facts, record, step)
    if isinstance(step, Shift):
        return shifted(facts, record, step)
    due = drafts.rerouted(facts, record) or _unblocked(facts, agent, record) or _trial_failed(facts, record)
    if due is not None:
        return due
    if isinstance(facts.eval_set, Loading):
        # A refusal needs no EvalSet, and one that is edited over and over must not put off a revert.
        run, verdict = record.run, facts.run.verdict
        return ended(facts, record, run, verdict) if run and verdict and verdict.phase.is_refusal else None
    due = (
        _after_run(facts, record, record.run, step)
        if record.run
        else _without_run(facts, agent, record, step)
    )
    if due is not None:
        after = replace(facts, record=due)
        applied = due.applied.replace(second_run=second_run(after, due))
        return due.replace(applied=applied, stale=staleness(after, due))
    return _evidence_changed(facts, record)


def _moved(facts: Facts, record: TierDecisionSpec, move: Move) -> TierDecisionSpec:
    if record.run is None or facts.run.judging:
        # Ending the run now would drop a refusal. A move does not wait, and leaves the run to a later record.
        draft = successor(facts, record, move.action, "", run_overtaken=bool(record.run) or None)
    else:
        draft = ended(facts, record, record.run, unwanted(facts, _why_superseded(record.run, move)))
    return drafts.moved(facts, draft, move)


def _after_deletion(facts: Facts, record: TierDecisionSpec) -> TierDecisionSpec | None:
    if record.canary and record.canary.weight:
        pause = Shift(Action.CANARY_PAUSED, "the AgentTier was deleted", step=record.canary.step)
        return shifted(facts, record, pause)
    if record.failover is not None and (due := drafts.rerouted(facts, record)):
        return due
    if record.run is not None:
        if facts.run.judging:
            return None
        return ended(facts, record, record.run, unwanted(facts, "the AgentTier was deleted"))
    if record.action == Action.DELETED:
        return None
    if due := _trial_failed(facts, record):
        return due
    if facts.now - (facts.absent_since or facts.now) < ABSENCE_BEFORE_DELETED:
        return None
    message = "The AgentTier was deleted."
    return successor(
        facts, record, Action.DELETED, message, canary=None, **drafts.without_failover(facts, record)
    )


def _rollback_refused(facts: Facts, agent: AgentTier, record: TierDecisionSpec) -> TierDecisionSpec | None:
    rollback = wanted_rollback(facts, agent, record)
    if rollback is None or rollback.by != "Request" or rollback_move(facts, record, rollback):
        return None
    message = (
        f"A rollback from {record.served.placement.model} was refused: there is no earlier placement or "
        "higher tier to go to, other than models that are retired, failed over, or that this agent is known "
        "to fail. Nothing is blocked."
    )
    used = drafts.with_rollback_used(facts, record)
    return successor(facts, record, Action.ROLLBACK_REFUSED, message, caused_by(facts, agent), rollbacks=used)


def _unblocked(facts: Facts, agent: AgentTier, record: TierDecisionSpec) -> TierDecisionSpec | None:
    lifted = lifted_blocks(agent, record)
    if not lifted:
        return None
    message = f"Unblocked {', '.join(block.of.model for block in lifted)}. The way down needs a new pass."
    blocks = [block for block in record.blocks if block not in lifted]
    return successor(facts, record, Action.UNBLOCKED, message, caused_by(facts, agent), blocks=blocks)


def _trial_failed(facts: Facts, record: TierDecisionSpec) -> TierDecisionSpec | None:
    failures = trial_failures_to_note(facts.trial_failures)
    new, sets = [failed for failed in failures if not is_noted(record, failed)], record.failed_sets
    if not new:
        return None
    for failed in new:
        sets = with_failed_set(sets, failed)
    message = f"A trial of {', '.join(sorted({failed.of.model for failed in new}))} failed. Nothing changes."
    return successor(
        facts,
        record,
        Action.TRIAL_FAILED,
        message,
        failed_sets=sets,
        spent_attempts=after_trials(facts, record, new),
        trials_noted=[failed.id for failed in failures],
    )


def _without_run(
    facts: Facts, agent: AgentTier, record: TierDecisionSpec, step: Step
) -> TierDecisionSpec | None:
    match step:
        case Evaluate(run):
            launch, message = launch_of(facts, record, run), _launch_message(run)
            return successor(
                facts, record, Action.EVAL_STARTED, message, launch.cause, run=run, last_launch=launch
            )
        case Hold(rerun_refused=True):
            message = "A rerun was refused: policy.maxAttempts is used up."
            cause = caused_by(facts, agent)
            return successor(facts, record, Action.RERUN_REFUSED, message, cause, rerun=agent.rerun)
        case _:
            return None


def _after_run(facts: Facts, record: TierDecisionSpec, run: Run, step: Step) -> TierDecisionSpec | None:
    if facts.run.judging:
        return None
    if step != Evaluate(run):
        return ended(facts, record, run, unwanted(facts, _why_superseded(run, step)))
    verdict = facts.run.verdict
    if verdict is None:
        return None
    draft = ended(facts, record, run, verdict)
    result = draft.result
    assert result is not None
    if not counts_as_pass(result) or run.purpose != "Change":
        return draft
    why = f"the EvalRun {run.name} passed ({verdict.message})"
    if result.weakened:
        why = f"the EvalRun {run.name} passed, but {result.weakened.message}"
    wish = record.last_launch.wish if record.last_launch else first_wish(facts, run)
    if steps_for(facts.catalogs, run.applied, run.candidate):
        return started(facts, draft, why, wish)
    return drafts.put_in_service(
        facts,
        draft,
        gated_action(run.applied, run.candidate),
        drafts.in_service(facts, run.candidate, basis="Pass", evidence=result),
        why=why,
        cause=wish,
    )


def _evidence_changed(facts: Facts, record: TierDecisionSpec) -> TierDecisionSpec | None:
    stale = staleness(facts, record)
    if stale == record.stale:
        return None
    if stale is None:
        message = f"The pass of {record.applied.placement.model} is current again."
        return successor(facts, record, Action.EVIDENCE_CURRENT, message, by_eval_set(facts), stale=None)
    cause = by_eval_set(facts) if stale.reason == Reason.EVIDENCE_STALE else None
    return successor(facts, record, Action.EVIDENCE_STALE, stale.message, cause, stale=stale)


def _why_superseded(run: Run, step: Step) -> str:
    if isinstance(step, Hold):
        return step.cause
    if isinstance(step, Evaluate) and step.run.candidate == run.candidate:
        return "the EvalSet changed" if step.run.eval_set != run.eval_set else "the catalog changed"
    return f"{run.candidate.model} on {run.candidate.tier} no longer waits for it"


def _launch_message(run: Run) -> str:
    task = describe_change(run.applied, run.candidate) if run.purpose == "Change" else "Re-verification"
    eval_set = run.eval_set
    cases = f"{eval_set.cases} cases" if eval_set.cases else "samples"
    return (
        f"{task}: the EvalRun {run.name} asks {run.candidate.model} the {cases} "
        f"of the EvalSet {eval_set.name}, generation {eval_set.generation}."
    )
