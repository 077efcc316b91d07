"""The audit trail as typed data: what `history -o json` and `-o jsonl` print."""

from datetime import datetime

from tiergate.api.base import Time
from tiergate.api.output import OutputModel
from tiergate.api.parts.record_parts import Cause, Diversion, Stale
from tiergate.api.tierdecision import Applied, TierDecisionSpec
from tiergate.cli.commands.history.in_force import Certainty
from tiergate.cli.commands.history.trails import Trail


class ExportedRecord(TierDecisionSpec):
    """A record with its namespace, so that it stands alone."""

    namespace: str


class InForceAt(OutputModel):
    """The answer to `history --at` for one agent."""

    namespace: str
    agent: str
    at: Time
    certainty: Certainty
    record: int | None
    applied: Applied | None
    note: str
    cause: Cause | None = None  # The edit that put this placement into service, if its record is left.
    failover: Diversion | None = None
    stale: Stale | None = None
    failed: str | None = None  # How the applied model had not passed by then.


def in_force_at(trail: Trail, time: datetime) -> InForceAt:
    found = trail.at(time)
    answer = InForceAt(namespace=trail.key.namespace, agent=trail.key.name, at=time, **vars(found))
    if (applied := found.applied) is None:
        return answer
    own = [
        record
        for record in trail.records
        if (record.applied.since, record.applied.placement) == (applied.since, applied.placement)
    ]
    before, after = [r for r in own if r.at <= time][-1:], [r for r in own if r.at > time][:1]
    verdict = applied.evidence.verdict if applied.evidence else None
    details = {
        "cause": next((record.cause for record in own if record.action.changes_placement), None),
        "failover": before[0].failover if before else None,
        "stale": next((r.stale for r in (*after, *before) if r.stale and r.stale.since <= time), None),
        "failed": applied.known_failure
        if verdict is None
        else verdict.message
        if verdict.phase.is_refusal
        else None,
    }
    return answer.model_copy(update=details)
