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


class ServedShare(OutputModel):
    """One of two models that answered, with its percentage of the conversations."""

    tier: str
    model: str
    weight: int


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
    shares: list[ServedShare] | None = None  # Only under a canary, which comes last.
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
    return answer.replace(**details | _canary_at(answer, before, after, trail))


def _canary_at(
    answer: InForceAt, before: list[TierDecisionSpec], after: list[TierDecisionSpec], trail: Trail
) -> dict[str, object]:
    """The shares, if a record vouches for them. `before` and `after` have the nearest record, if any."""
    is_whole = bool(before) and (
        any(record.sequence == before[0].sequence + 1 for record in trail.records)
        or before[0].sequence >= max(trail.reached, trail.records[-1].sequence)
    )
    lasting = [record for record in after if record.canary and record.canary.since <= answer.at]
    if witness := before if is_whole else lasting:
        served = witness[0].served
        shares = [ServedShare(tier=p.tier, model=p.model, weight=weight) for p, weight in served.shares]
        return {"shares": shares} if served.canary else {}
    for record in (*before, *after):
        if (canary := record.canary) and canary.evidence.at <= answer.at:
            lost = f"{canary.placement.model} may have had a share as a canary, and its record is gone."
            return {"certainty": "Inferred", "note": f"{answer.note} {lost}".strip()}
    return {}
