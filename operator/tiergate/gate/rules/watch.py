"""What the watch's findings on live traffic mean for an agent."""

from datetime import datetime

from tiergate.api.catalog import Catalogs
from tiergate.api.parts.watch import Finding
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.gate.facts import Facts
from tiergate.gate.rules.failover import failover_of


def watched_since(record: TierDecisionSpec) -> datetime:
    """Earlier samples are of another model, or of an outage."""
    return max(record.applied.since, record.failover_ended_at or record.applied.since)


def watched_until(record: TierDecisionSpec, catalogs: Catalogs) -> datetime | None:
    """None unless a gated change applied the placement, and its catalog has a watch for it."""
    catalog = catalogs.get(record.applied.placement.catalog)
    if catalog is None or (watch := catalog.policy.watch) is None or not record.applied.gated:
        return None
    is_only_for_canaries = catalog.policy.canary and not any(check.has_bounds for check in watch.checks)
    return None if is_only_for_canaries else record.applied.since + watch.duration


def current_finding(facts: Facts, record: TierDecisionSpec) -> Finding | None:
    """The finding, if it is about this placement, and no Failover covers it.

    Only a breach outlasts the watch: it happened in time, and with many agents it may be found late.
    """
    until, finding = watched_until(record, facts.catalogs), facts.watch
    if finding is None or until is None or finding.since != watched_since(record):
        return None
    if until <= facts.now and finding.state != "Breached":
        return None
    return None if record.failover or failover_of(facts, record.applied.placement) else finding
