"""Whether the applied placement is still backed by evidence, and what to do when it is not."""

import zlib
from dataclasses import dataclass
from datetime import datetime

from tiergate.api.catalog import Policy, Reverify, matches_any
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.api.record_parts import Stale
from tiergate.api.tierdecision import Action, EndedRun, TierDecisionSpec
from tiergate.api.verdict import Phase
from tiergate.gate.attempts import refusal_of, report_advice, run_or_hold
from tiergate.gate.changes import exemption_for, is_below_safe
from tiergate.gate.facts import EvalSetVersion, Facts
from tiergate.gate.failover import tiers_above
from tiergate.gate.known_failures import block_of
from tiergate.gate.steps import Evaluate, Hold, Idle, Move


@dataclass(frozen=True)
class EvidenceStatus:
    """What the Verified condition says, and until when."""

    verified: bool
    reason: Reason
    message: str
    until: datetime | None = None


def evidence_status(facts: Facts, record: TierDecisionSpec) -> EvidenceStatus:
    applied = record.applied
    model, evidence = applied.placement.model, applied.evidence
    if refusal := _newer_refusal(facts, record):
        message = f"{model} did not pass {_occasion(record)}: {refusal[1]}. {report_advice(facts)}"
        return EvidenceStatus(False, Reason(f"Reverify{refusal[0]}"), message)
    if applied.known_failure:
        message = f"{model} is applied although {applied.known_failure}. {report_advice(facts)}"
        return EvidenceStatus(False, Reason.KNOWN_FAILURE, message)
    if evidence is None:
        if applied.basis == "NotGated":
            return EvidenceStatus(
                True, Reason.NO_EVIDENCE_NEEDED, f"{model} was applied by a change that is not gated."
            )
        return EvidenceStatus(
            False, Reason.EXEMPT, f"{model} was applied under an exemption, and has passed no eval."
        )
    return _status_of_pass(facts, record, evidence)


def staleness(facts: Facts, record: TierDecisionSpec) -> Stale | None:
    """What the record's `stale` should be. It is the recorded one for as long as the reason is the same."""
    evidence = record.applied.evidence
    if evidence is None or evidence.verdict.phase != Phase.PASSED:
        return None
    status = _status_of_pass(facts, record, evidence)
    if status.verified:
        return None
    if record.stale and record.stale.reason == status.reason:
        return record.stale
    return Stale(reason=status.reason, message=status.message, since=facts.now)


def _occasion(record: TierDecisionSpec) -> str:
    if record.applied.basis == "Pass":
        return "when checked again"
    return "when checked in service" if record.applied.evidence else "before it was applied"


def _status_of_pass(facts: Facts, record: TierDecisionSpec, evidence: EndedRun) -> EvidenceStatus:
    model, content = record.applied.placement.model, facts.eval_set
    if not isinstance(content, EvalSetVersion):
        cause = content.message if isinstance(content, Problem) else "the EvalSet is still being read"
        message = f"The pass of {model} cannot be confirmed: {cause}."
        return EvidenceStatus(False, Reason.EVIDENCE_STALE, message)
    if _digest(facts, record, content) != evidence.run.eval_set.digest:
        return EvidenceStatus(
            False, Reason.EVIDENCE_STALE, f"The EvalSet {content.name} has changed since {model} passed."
        )
    policy = _policy(facts, record)
    expiry = evidence.at + policy.max_age if policy and policy.max_age else None
    if expiry is not None and expiry <= facts.now:
        return EvidenceStatus(
            False, Reason.EVIDENCE_EXPIRED, f"The pass of {model} is older than policy.reverify.maxAge."
        )
    return EvidenceStatus(
        True, Reason.EVAL_PASSED, f"{model} passed in the EvalRun {evidence.run.name}.", expiry
    )


def revert(facts: Facts, record: TierDecisionSpec) -> Move | None:
    policy, refusal = _policy(facts, record), _newer_refusal(facts, record)
    if policy is None or policy.on_failure != "Revert" or refusal is None or refusal[0] != Phase.FAILED:
        return None
    applied = record.applied.placement
    catalog = facts.catalogs[applied.catalog]
    # Under an exemption the way down is free, so a revert would be undone at once.
    if not is_below_safe(catalog, applied.tier) or exemption_for(facts, catalog):
        return None
    why = f"{applied.model} failed {_occasion(record)} ({refusal[1]})"
    safe = [catalog.placement(name) for name in (catalog.safe_tier, *tiers_above(catalog, catalog.safe_tier))]
    if placement := next((each for each in safe if not block_of(record, each, facts.catalogs)), None):
        return Move(Action.REVERTED, placement, why)
    # Otherwise a team could keep a failing model by blocking all the safe ones.
    return Move(
        Action.REVERTED, safe[0], f"{why}; every safe tier was blocked, so this one's block is lifted"
    )


def reverification(facts: Facts, record: TierDecisionSpec, *, rerun: str) -> Idle | Evaluate | Hold:
    placement = record.applied.placement
    catalog = facts.catalogs.get(placement.catalog)
    if catalog is None or catalog.endpoint(placement.endpoint) is None:
        return Idle()
    in_flight = record.run is not None and record.run.purpose == "Reverify"
    if not in_flight and rerun in ("", record.rerun):
        due = _due_at(facts, record)
        if due is None or due > facts.now:
            return Idle(due)
    if not matches_any(facts.namespace, catalog.spec.namespaces):
        return Hold(Reason.CATALOG_CLOSED, f"the TierCatalog {placement.catalog} is closed to this namespace")
    return run_or_hold(facts, record, placement, purpose="Reverify", rerun=rerun)


def _policy(facts: Facts, record: TierDecisionSpec) -> Reverify | None:
    catalog = facts.catalogs.get(record.applied.placement.catalog)
    return catalog.policy.reverify if catalog else None


def _digest(facts: Facts, record: TierDecisionSpec, content: EvalSetVersion) -> str:
    catalog = facts.catalogs.get(record.applied.placement.catalog)
    return content.suite.digest_under(catalog.policy if catalog else Policy())


def _is_kept_fresh(facts: Facts, record: TierDecisionSpec) -> bool:
    """One step up that stays below safeTier must not be a way out of re-verification."""
    placement = record.applied.placement
    if record.applied.basis != "NotGated":
        return True
    return _policy(facts, record) is not None and is_below_safe(
        facts.catalogs[placement.catalog], placement.tier
    )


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
    if applied.evidence is None:
        if not _is_kept_fresh(facts, record):
            return None
        exemption = exemption_for(facts, facts.catalogs[applied.placement.catalog])
        return exemption.until if exemption else facts.now
    changed = applied.evidence.run.eval_set.digest != _digest(facts, record, facts.eval_set)
    if policy.on_eval_set_change and changed:
        return facts.now
    return _staggered(facts, applied.evidence, policy)


def _staggered(facts: Facts, evidence: EndedRun, policy: Reverify) -> datetime | None:
    """Agents that passed together, as after a remap, are not all due together."""
    if not policy.max_age:
        return None
    share = zlib.crc32(f"{facts.namespace}/{facts.name}".encode()) / 2**32
    return evidence.at + policy.max_age * (0.8 + 0.2 * share)
