"""Whether the applied placement is still backed by evidence, and what to do when it is not."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from tiergate.api.base import format_duration
from tiergate.api.catalog import Placement, Policy, Reverify, matches_any
from tiergate.api.parts.record_parts import Stale
from tiergate.api.parts.verdict import Phase
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import PASSES_KEPT, Action, Applied, Pass, SecondRun, TierDecisionSpec
from tiergate.gate.facts import EvalSetVersion, Facts
from tiergate.gate.rules.attempts import refusal_of, report_advice, run_or_hold
from tiergate.gate.rules.changes import exemption_for, is_below_safe
from tiergate.gate.rules.eligibility import Eligibility, tiers_above, upwards_from
from tiergate.gate.steps import Evaluate, Hold, Idle, Move
from tiergate.gate.targets import is_own_judge

_TIME_TO_CONFIRM = timedelta(hours=6)  # After that, a failure that no run has cleared stands.


@dataclass(frozen=True)
class EvidenceStatus:
    """What the Verified condition says, and until when."""

    verified: bool
    reason: Reason
    message: str
    until: datetime | None = None


def evidence_status(facts: Facts, record: TierDecisionSpec) -> EvidenceStatus:
    applied = record.applied
    model = applied.placement.model
    until = applied.second_run.until if applied.second_run else None
    stepped_onto_failure = applied.known_failure and applied.basis == "NotGated" and not applied.evidence
    if not stepped_onto_failure and (refusal := _newer_refusal(facts, record)):
        message = f"{model} did not pass {_occasion(record)}: {refusal[1]}. {report_advice(facts)}"
        return EvidenceStatus(False, Reason(f"Reverify{refusal[0]}"), message, until)
    if applied.known_failure:
        message = f"{model} is applied although {applied.known_failure}. {report_advice(facts)}"
        return EvidenceStatus(False, Reason.KNOWN_FAILURE, message, until)
    if passed := applied.own_pass or _earlier_pass(facts, record):
        return _status_of_pass(facts, record, passed)
    if applied.basis == "NotGated":
        return _status_without_eval(facts, applied.placement)
    return EvidenceStatus(
        False, Reason.EXEMPT, f"{model} was applied under an exemption, and has passed no eval."
    )


def passes_after(before: TierDecisionSpec, move: TierDecisionSpec) -> list[Pass]:
    """The `passes` of a record that replaces the placement. A model that left in disgrace keeps none."""
    left = before.applied
    if move.replaced and move.applied == left:  # Only a canary or a stand-in was rolled back.
        return [each for each in before.passes if each.model != move.replaced.model]
    kept = [each for each in before.passes if each.candidate != left.placement.fingerprint]
    if move.action in (Action.ROLLED_BACK, Action.REVERTED):
        return [
            each for each in kept if each.model not in (left.placement.model, before.served.placement.model)
        ]
    if left.evidence is None:
        return before.passes
    is_sound = not (left.evidence.weakened or _was_its_own_judge(left))
    return [*kept, left.own_pass][-PASSES_KEPT:] if left.own_pass and is_sound else kept


def _was_its_own_judge(applied: Applied) -> bool:
    """Whether it rests on a pass that it graded itself, as earlier releases allowed."""
    run = applied.evidence.run if applied.evidence and applied.own_pass else None
    return run is not None and is_own_judge(run.candidate, run.judge, catalogs={})


def _earlier_pass(facts: Facts, record: TierDecisionSpec) -> Pass | None:
    """The pass on the current content, if a step up has led back to a model that has one."""
    applied, content = record.applied, facts.eval_set
    if applied.evidence or applied.known_failure or applied.basis != "NotGated":
        return None
    if not (isinstance(content, EvalSetVersion) and _is_below_safe(facts, record)):
        return None
    pair = (applied.placement.fingerprint, _digest(facts, record, content))
    trusted = (each for each in record.passes if content.suite.trusts(each.scoring))
    return next((each for each in trusted if (each.candidate, each.digest) == pair), None)


def _status_without_eval(facts: Facts, placement: Placement) -> EvidenceStatus:
    model, catalog = placement.model, facts.catalogs.get(placement.catalog)
    if catalog is None:
        message = f"{model} has no pass, and safeTier is unknown without the TierCatalog {placement.catalog}."
        return EvidenceStatus(False, Reason.CATALOG_NOT_FOUND, message)
    if not is_below_safe(catalog, placement.tier):
        message = f"{model} was applied by a change that is not gated."
        return EvidenceStatus(True, Reason.NO_EVIDENCE_NEEDED, message)
    message = f"{model} is below safeTier ({catalog.safe_tier}), and was applied without an eval."
    if isinstance(facts.eval_set, Problem):
        message += f" It cannot be checked now: {facts.eval_set.message}."
    return EvidenceStatus(False, Reason.EVAL_PENDING, message)


def staleness(facts: Facts, record: TierDecisionSpec) -> Stale | None:
    """What the record's `stale` should be. It is the recorded one for as long as the reason is the same."""
    if (passed := record.applied.own_pass) is None:
        return None
    status = _status_of_pass(facts, record, passed)
    if status.verified:
        return None
    if record.stale and record.stale.reason == status.reason:
        return record.stale
    return Stale(reason=status.reason, message=status.message, since=facts.now)


def _occasion(record: TierDecisionSpec) -> str:
    if record.applied.basis == "Pass":
        return "when checked again"
    return "when checked in service" if record.applied.evidence else "before it was applied"


def _status_of_pass(facts: Facts, record: TierDecisionSpec, passed: Pass) -> EvidenceStatus:
    model, content = record.applied.placement.model, facts.eval_set
    if not isinstance(content, EvalSetVersion):
        cause = content.message if isinstance(content, Problem) else "the EvalSet is still being read"
        message = f"The pass of {model} cannot be confirmed: {cause}."
        return EvidenceStatus(False, Reason.EVIDENCE_STALE, message)
    if _digest(facts, record, content) != passed.digest:
        return EvidenceStatus(
            False, Reason.EVIDENCE_STALE, f"The EvalSet {content.name} has changed since {model} passed."
        )
    if not content.suite.trusts(passed.scoring):
        message = f"{model} passed before tiergate corrected a check that the EvalSet {content.name} uses."
        return EvidenceStatus(False, Reason.EVIDENCE_STALE, message)
    if _was_its_own_judge(record.applied):
        return EvidenceStatus(False, Reason.EVIDENCE_STALE, f"{model} was its own judge when it passed.")
    policy = _policy(facts, record)
    expiry = passed.at + policy.max_age if policy and policy.max_age else None
    if expiry is not None and expiry <= facts.now:
        return EvidenceStatus(
            False, Reason.EVIDENCE_EXPIRED, f"The pass of {model} is older than policy.reverify.maxAge."
        )
    return EvidenceStatus(True, Reason.EVAL_PASSED, f"{model} passed in the EvalRun {passed.run}.", expiry)


def revert(facts: Facts, record: TierDecisionSpec) -> Move | None:
    """The move to safeTier, once a failure of the model in service stands."""
    failure = _failure(facts, record)
    grounds = _why_it_stands(facts, record) if failure else None
    if grounds is None:
        return None
    placement, remark = next(_places_to_revert_to(facts, record), (None, ""))
    return Move(Action.REVERTED, placement, f"{failure}{grounds}{remark}") if placement else None


def _places_to_revert_to(facts: Facts, record: TierDecisionSpec) -> Iterator[tuple[Placement, str]]:
    """In order of preference, each with what the message must add. None is retired."""
    applied, eligibility = record.applied.placement, Eligibility.of(facts, record)
    catalog = facts.catalogs[applied.catalog]
    safe = [each for each in upwards_from(catalog, catalog.safe_tier) if not eligibility.retirement(each)]
    yield from ((each, "") for each in safe if eligibility.may_serve(each))
    yield from ((each, "") for each in safe if not eligibility.ban(each))
    # Otherwise a team could keep a failing model by blocking all the safe ones.
    remark = "; every safe tier was blocked, so the last resort is a blocked model with other parameters"
    yield from ((each, remark) for each in safe if not eligibility.ban(each, last_resort=True))
    yield from ((each, "; every safe tier was blocked, so this one's block is lifted") for each in safe)
    above = map(catalog.placement, reversed(tiers_above(catalog, applied.tier)))
    yield from ((each, "; every safe tier is retired") for each in above if eligibility.may_serve(each))


def second_run(facts: Facts, record: TierDecisionSpec) -> SecondRun | None:
    """What the record's `applied.secondRun` should be. No edit and no retry extends its time."""
    if _failure(facts, record) is None:
        return None
    return record.applied.second_run or SecondRun(
        sequence=record.sequence, until=facts.now + _TIME_TO_CONFIRM
    )


def _failure(facts: Facts, record: TierDecisionSpec) -> str | None:
    """How the model in service has failed, if that is to take it out of service."""
    applied, policy = record.applied, _policy(facts, record)
    if policy is None or policy.on_failure == "Report" or not _is_below_safe(facts, record):
        return None
    # What an exemption put in service stays while it lasts, so that a team can try its first EvalSet on it.
    adopted = applied.basis == "Exemption" and not applied.known_failure
    if exemption_for(facts, facts.catalogs[applied.placement.catalog], despite_failure=not adopted):
        return None
    model, refusal = applied.placement.model, _newer_refusal(facts, record)
    if refusal and (refusal[0] == Phase.FAILED or applied.second_run):
        verb = "failed" if refusal[0] == Phase.FAILED else "did not pass"
        return f"{model} {verb} {_occasion(record)} ({refusal[1]})"
    return applied.known_failure and f"{model} was applied although {applied.known_failure}"


def _why_it_stands(facts: Facts, record: TierDecisionSpec) -> str | None:
    """What to add to the failure's account. None while a second run may still clear it."""
    chance, evidence = record.applied.second_run, record.applied.evidence
    if _needs_no_second_run(facts, record):
        return ""
    if chance and evidence and evidence.run.sequence >= chance.sequence and evidence.verdict.phase.is_refusal:
        return ", for the second time in a row"
    if chance and chance.until <= facts.now:
        return f", and no second run has cleared that within {format_duration(_TIME_TO_CONFIRM)}"
    # Otherwise a team could keep a failing model by easing or deleting its EvalSet.
    match reverification(facts, record, rerun=record.rerun):
        case Idle():
            return ", and its endpoint has left the catalog"
        case Hold(reason=Reason.EVAL_FAILED | Reason.EVAL_INCONCLUSIVE):
            return ", and policy.maxAttempts allows no second run"
        case Hold(until=None, reason=reason, cause=cause) if reason != Reason.EVAL_SET_LOADING:
            return f", and no second run can clear that, since {cause}"
        case _:
            return None


def _needs_no_second_run(facts: Facts, record: TierDecisionSpec) -> bool:
    """AllPass fails on one unlucky answer. The other rules have allowed for chance already."""
    policy, refusal = _policy(facts, record), _newer_refusal(facts, record)
    if policy is None or refusal is None or refusal[0] != Phase.FAILED:
        return False
    evidence, content = record.applied.evidence, facts.eval_set
    if evidence and evidence.verdict.phase.is_refusal:
        rule = evidence.run.eval_set.rule
    else:
        assert isinstance(content, EvalSetVersion), "any other refusal is of the current content"
        rule = content.suite.gate.rule
    return policy.on_failure == "Revert" or rule != "AllPass"


def confirmation(facts: Facts, record: TierDecisionSpec, *, rerun: str) -> Idle | Evaluate | Hold | None:
    """The step towards a second run, if the model in service has a failure to clear."""
    return reverification(facts, record, rerun=rerun) if _failure(facts, record) else None


def reverification(facts: Facts, record: TierDecisionSpec, *, rerun: str) -> Idle | Evaluate | Hold:
    placement = record.applied.placement
    catalog = facts.catalogs.get(placement.catalog)
    if catalog is None or catalog.endpoint(placement.endpoint) is None:
        return Idle()
    in_flight = record.run is not None and record.run.purpose == "Reverify"
    confirming = _failure(facts, record) is not None
    if not (in_flight or confirming) and rerun in ("", record.rerun):
        due = _due_at(facts, record)
        if due is None or due > facts.now:
            return Idle(due)
    if not matches_any(facts.namespace, catalog.spec.namespaces):
        return Hold(Reason.CATALOG_CLOSED, f"the TierCatalog {placement.catalog} is closed to this namespace")
    return run_or_hold(facts, record, placement, purpose="Reverify", rerun=rerun, confirming=confirming)


def _policy(facts: Facts, record: TierDecisionSpec) -> Reverify | None:
    catalog = facts.catalogs.get(record.applied.placement.catalog)
    if catalog is None:
        return None
    return catalog.policy.reverify or (Reverify() if _is_below_safe(facts, record) else None)


def _is_below_safe(facts: Facts, record: TierDecisionSpec) -> bool:
    placement = record.applied.placement
    catalog = facts.catalogs.get(placement.catalog)
    return catalog is not None and is_below_safe(catalog, placement.tier)


def _digest(facts: Facts, record: TierDecisionSpec, content: EvalSetVersion) -> str:
    catalog = facts.catalogs.get(record.applied.placement.catalog)
    return content.suite.digest_under(catalog.policy if catalog else Policy())


def _is_kept_fresh(facts: Facts, record: TierDecisionSpec) -> bool:
    """One step up that stays below safeTier must not be a way out of re-verification."""
    return record.applied.basis != "NotGated" or _is_below_safe(facts, record)


def _newer_refusal(facts: Facts, record: TierDecisionSpec) -> tuple[Phase, str] | None:
    """An old pass never outlives a newer failure, and editing the EvalSet does not clear one."""
    applied = record.applied
    if applied.evidence and applied.evidence.verdict.phase.is_refusal:
        return applied.evidence.verdict.phase, applied.evidence.verdict.message
    if _is_kept_fresh(facts, record) and isinstance(facts.eval_set, EvalSetVersion):
        refusal = refusal_of(record, applied.placement, _digest(facts, record, facts.eval_set))
        if refusal and refusal.phase.is_refusal:
            return refusal.phase, refusal.message
    return None


def _due_at(facts: Facts, record: TierDecisionSpec) -> datetime | None:
    policy, applied = _policy(facts, record), record.applied
    if policy is None or not isinstance(facts.eval_set, EvalSetVersion):
        return None
    if earlier := _earlier_pass(facts, record):
        return _staggered(facts, earlier.at, policy)
    if applied.evidence is None:
        if not _is_kept_fresh(facts, record):
            return None
        exemption = exemption_for(facts, facts.catalogs[applied.placement.catalog])
        return exemption.until if exemption else facts.now
    changed = applied.evidence.run.eval_set.digest != _digest(facts, record, facts.eval_set)
    corrected = applied.own_pass and not facts.eval_set.suite.trusts(applied.own_pass.scoring)
    if policy.on_eval_set_change and (changed or corrected or _was_its_own_judge(applied)):
        return facts.now
    return _staggered(facts, applied.evidence.at, policy)


def _staggered(facts: Facts, checked_at: datetime, policy: Reverify) -> datetime | None:
    """Agents that passed together, as after a remap, are not all due together."""
    if not policy.max_age:
        return None
    share = zlib.crc32(f"{facts.namespace}/{facts.name}".encode()) / 2**32
    return checked_at + policy.max_age * (0.8 + 0.2 * share)
