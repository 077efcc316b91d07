"""What was in service at a given time, as far as the records that are left can tell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import Literal

from tiergate.api.base import format_time
from tiergate.api.tierdecision import Action, Applied, TierDecisionSpec
from tiergate.gate.records.limits import Retention
from tiergate.gate.records.retention import kept_sequences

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


def in_force(
    records: Sequence[TierDecisionSpec], time: datetime, *, reached: int = 0, pruned: bool = True
) -> InForce:
    """`records` are oldest first. `reached` is the highest number that is known to have existed.

    `pruned` says that only the operator's pruning has left gaps.
    """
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
    caveat = f"{gap}, so a re-verification, a failover, a canary or a deletion in that time would not show."
    if after and after.applied.since <= time:
        applied = after.applied
        earlier = before.applied if before and before.applied.since == applied.since else None
        if applied.evidence and applied.evidence.at > time:  # It had not been measured yet.
            applied = earlier or applied.replace(evidence=None)
        if (
            after.rerouted_in or 0
        ) > passed:  # The URL of that time is known only if nothing changed it since.
            same = earlier and after.rerouted_in == after.sequence
            applied = applied.replace(base_url=earlier.base_url if earlier and same else "")
        return InForce("Recorded", applied, after.sequence, caveat)
    if (
        pruned
        and before
        and after
        and before.action != Action.DELETED
        and _no_change_lost(records, before, after)
    ):
        why = f"Pruning removes the oldest changes first, and record {after.sequence} replaced this model."
        return InForce("Inferred", before.applied, passed, f"{caveat} {why}")
    known = [
        f"{record.applied.placement.model} was in force at {format_time(at)}."
        for record, at in ((before, before and before.at), (after, after and after.applied.since))
        if record and at
    ]
    return InForce("Unknown", note=" ".join([f"{gap}.", *known, "The operator's log has every record."]))


def numberings(records: Sequence[TierDecisionSpec]) -> list[list[TierDecisionSpec]]:
    """Splits records where their numbers go back: after a restore, or in a namespace that was made again."""
    runs: list[list[TierDecisionSpec]] = []
    for record in records:
        if not runs or record.sequence <= runs[-1][-1].sequence:
            runs.append([])
        runs[-1].append(record)
    return runs


def in_force_by_files(records: Sequence[TierDecisionSpec], time: datetime) -> InForce:
    """Files may lack any record, and cannot show what came after they were written."""
    runs = numberings(records)
    index = max((index for index, run in enumerate(runs) if run[0].at <= time), default=0)
    answer, last = in_force(runs[index], time, pruned=False), runs[index][-1]
    if time <= last.at:
        return answer
    if index + 1 < len(runs):
        why = (
            f"{last.applied.placement.model} was last recorded at {format_time(last.at)}, and the numbers go "
            f"back at {format_time(runs[index + 1][0].at)}: records were lost or deleted in between."
        )
        return InForce("Unknown", note=why)
    caveat = (
        f"The files end with record {last.sequence}, of {format_time(last.at)}. "
        "This holds if they were written after the time asked for, and the namespace still existed."
    )
    return replace(answer, certainty="Inferred", note=f"{answer.note} {caveat}".strip())


def _no_change_lost(
    records: Sequence[TierDecisionSpec], before: TierDecisionSpec, after: TierDecisionSpec
) -> bool:
    """The newest changes are kept, so none after one that has no other reason to be there is pruned."""
    kept_anyway = kept_sequences(records, Retention(records=1, changes=1))
    kept_anyway |= {b.sequence for a, b in pairwise(records) if bool(a.stale) != bool(b.stale)}
    return after.replaced == before.applied.placement and any(
        record.action.changes_placement and record.sequence not in kept_anyway
        for record in records
        if record.sequence <= before.sequence
    )
