"""Which records are kept. Runs and reports go when the record that cites them does."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

from tiergate.api.tierdecision import Action, TierDecisionSpec
from tiergate.gate.records.limits import Retention
from tiergate.gate.rules.spent_attempts import counted_until


def forget_at(newest: TierDecisionSpec, retention: Retention) -> datetime | None:
    """When a deleted agent's records all go. They outlast its attempts, or deleting it would buy new ones."""
    if newest.action != Action.DELETED:
        return None
    return max(newest.at + retention.deleted_agents, counted_until(newest) or newest.at)


def kept_sequences(records: Sequence[TierDecisionSpec], retention: Retention) -> set[int]:
    """`records` are oldest first."""
    newest = records[-1]
    evidence = {
        applied.evidence.run.id
        for applied in (newest.applied, newest.before_remap, newest.canary)
        if applied and applied.evidence
    }
    blocking = {block.sequence for block in newest.blocks}
    staleness = [b for a, b in pairwise(records) if bool(a.stale) != bool(b.stale)]
    kept = [
        *records[-retention.records :],
        *[record for record in records if record.action.changes_placement][-retention.changes :],
        *[record for record in records if record.action.reroutes][-retention.records :],
        *[record for record in records if record.action.is_of_a_canary][-retention.changes :],
        *staleness[-retention.records :],
        *[record for record in records if record.sequence in blocking],
        *[record for record in records if record.result and record.result.verdict.phase.is_refusal][-1:],
        *[record for record in records if record.result and record.result.run.id in evidence],
    ]
    return {record.sequence for record in kept}
