"""What was in service at a given time, as far as the records that are left can tell."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from tiergate.api.base import format_time
from tiergate.api.tierdecision import Action, Applied, TierDecisionSpec
from tiergate.gate.retention import Retention, kept_sequences

Certainty = Literal["Recorded", "Inferred", "Unknown"]


@dataclass(frozen=True)
class InForce:
    """What was in service at a time, the record that shows it, and how sure that is."""

    certainty: Certainty
    applied: Applied | None = None
    record: int | None = None
    note: str = ""


def missing(first: int, last: int) -> str:
    return f"Record {first} is gone" if first == last else f"Records {first} to {last} are gone"


def in_force(records: Sequence[TierDecisionSpec], time: datetime, *, reached: int = 0) -> InForce:
    """`records` are oldest first. `reached` is the highest number that is known to have existed."""
    before = next((record for record in reversed(records) if record.at <= time), None)
    passed = before.sequence if before else 0
    after = next((record for record in records if record.sequence > passed), None)
    last_missing = after.sequence - 1 if after else reached
    if last_missing <= passed:
        if before is None:
            return InForce("Recorded", note="No model was published: the agent's records begin later.")
        if before.action == Action.DELETED:
            return InForce("Recorded", None, passed, "No model was published: the AgentTier was deleted.")
        return InForce("Recorded", before.applied, passed)

    gap = missing(passed + 1, last_missing)
    caveat = f"{gap}, so a re-verification or a deletion in that time would not show."
    if after and after.applied.since <= time:
        applied = after.applied
        if applied.evidence and applied.evidence.at > time:  # It had not been measured yet.
            same = before and before.applied.since == applied.since
            applied = before.applied if before and same else applied.model_copy(update={"evidence": None})
        return InForce("Recorded", applied, after.sequence, caveat)
    if before and after and before.action != Action.DELETED and _no_change_lost(records, before, after):
        why = f"Pruning removes the oldest changes first, and record {after.sequence} replaced this model."
        return InForce("Inferred", before.applied, passed, f"{caveat} {why}")
    known = [
        f"{record.applied.placement.model} was in force at {format_time(at)}."
        for record, at in ((before, before and before.at), (after, after and after.applied.since))
        if record and at
    ]
    return InForce("Unknown", note=" ".join([f"{gap}.", *known, "The operator's log has every record."]))


def _no_change_lost(
    records: Sequence[TierDecisionSpec], before: TierDecisionSpec, after: TierDecisionSpec
) -> bool:
    """The newest changes are kept, so none after one that has no other reason to be there is pruned."""
    kept_anyway = kept_sequences(records, Retention(records=1, changes=1))
    return after.replaced == before.applied.placement and any(
        record.action.changes_placement and record.sequence not in kept_anyway
        for record in records
        if record.sequence <= before.sequence
    )
