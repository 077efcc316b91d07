"""The records of a canary: its start, its steps, and its end short of a promotion."""

from tiergate.api.base import clip
from tiergate.api.parts.record_parts import Cause
from tiergate.api.tierdecision import Action, Canary, TierDecisionSpec
from tiergate.gate.facts import Facts
from tiergate.gate.records.causes import caused_by
from tiergate.gate.records.drafts import blocking, successor
from tiergate.gate.rules.canary import first_weight
from tiergate.gate.steps import Shift


def started(facts: Facts, draft: TierDecisionSpec, why: str, wish: Cause | None) -> TierDecisionSpec:
    """`draft` ends the run that passed."""
    assert draft.result is not None
    canary = Canary(evidence=draft.result, step=1, weight=0, since=facts.now, wish=wish)
    canary = _weighted(facts, canary, 1, first_weight(facts, draft, canary))
    message = f"{_share(draft, canary)}: {why}."
    return draft.replace(action=Action.CANARY_STARTED, message=clip(message), canary=canary)


def shifted(facts: Facts, record: TierDecisionSpec, shift: Shift) -> TierDecisionSpec:
    canary, applied = record.canary, record.applied.placement
    assert canary is not None
    model = canary.placement.model
    if shift.action in (Action.CANARY_ENDED, Action.ROLLED_BACK):
        message = f"Kept {applied.tier} ({applied.model}), and ended the canary of {model}: {shift.why}."
        if shift.rollback is None:
            return successor(facts, record, shift.action, message, canary=None)
        cause = caused_by(facts, facts.agent) if shift.rollback.by == "Request" else None
        draft = successor(facts, record, shift.action, message, cause, replaced=canary.placement)
        return blocking(facts, draft, shift.rollback, canary.placement, applied)
    if shift.action == Action.CANARY_LOADED:
        canary = canary.replace(loaded_at=facts.now, loaded_in=record.sequence + 1)
    else:
        canary = _weighted(facts, canary, shift.step, shift.weight)
    return successor(facts, record, shift.action, f"{_share(record, canary)}: {shift.why}.", canary=canary)


def _weighted(facts: Facts, canary: Canary, step: int, weight: int) -> Canary:
    """Each new weight starts the step's time afresh."""
    return Canary(
        evidence=canary.evidence,
        step=step,
        weight=weight,
        since=facts.now,
        started_at=facts.now if weight and not canary.weight else canary.started_at,
        wish=canary.wish,
    )


def _share(record: TierDecisionSpec, canary: Canary) -> str:
    new, old = canary.placement, record.applied.placement
    subject = f"The canary {new.tier} ({new.model})"
    if not canary.weight:
        return f"{subject} waits with no traffic, and {old.model} has all of it"
    return f"{subject} has {canary.weight}% at step {canary.step}, and {old.model} the rest"
