"""Where an agent's requests go while a Failover covers its endpoint."""

from tiergate.api.catalog import Placement, TierCatalog
from tiergate.api.failover import Failover
from tiergate.api.parts.record_parts import Diversion
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.gate.facts import Facts
from tiergate.gate.rules.eligibility import Eligibility, tiers_above


def failover_of(facts: Facts, placement: Placement) -> Failover | None:
    """Of those that cover the placement's endpoint, the one that lasts longest."""
    covering = (f for f in facts.failovers if f.covers(placement.catalog, placement.endpoint, facts.now))
    return max(covering, key=lambda failover: (failover.spec.until, failover.metadata.name), default=None)


def diversion_for(facts: Facts, record: TierDecisionSpec) -> Diversion | None:
    """What the record's `failover` should be. It is the recorded one for as long as that is true."""
    applied, recorded = record.applied.placement, record.failover
    failover = failover_of(facts, applied)
    if failover is None:
        return None
    catalog = facts.catalogs.get(applied.catalog)
    name, reason = failover.metadata.name, failover.spec.reason
    if (
        catalog is None and recorded is not None
    ):  # A broken catalog must not send agents back into the outage.
        placement, url, api = recorded.placement, recorded.base_url, recorded.api
    else:
        placement = _stand_in(facts, record, catalog) if catalog else None
        endpoint = catalog.endpoint(placement.endpoint) if catalog and placement else None
        url, api = (endpoint.url, endpoint.api) if endpoint else (None, None)
    wanted = Diversion(name=name, reason=reason, placement=placement, base_url=url, api=api)
    return recorded if wanted == recorded else wanted


def describe_diversion(applied: Placement, diversion: Diversion) -> str:
    covers = f"The Failover {diversion.name} covers the endpoint {applied.endpoint} ({diversion.reason})"
    if (served := diversion.placement) is None:
        return (
            f"{covers}, and no fallback or higher tier can serve this agent, so it stays on {applied.model}."
        )
    return f"{covers}, so {served.tier} ({served.model} at {served.endpoint}) stands in for {applied.model}."


def _stand_in(facts: Facts, record: TierDecisionSpec, catalog: TierCatalog) -> Placement | None:
    own = record.applied.placement.tier
    for name in (own, *tiers_above(catalog, own)):
        tier = catalog.tier(name)
        for option in (None if name == own else name, tier.fallback if tier else None):
            if option and _can_serve(facts, record, catalog, catalog.placement(option), name):
                return catalog.placement(option)
    return None


def _can_serve(
    facts: Facts, record: TierDecisionSpec, catalog: TierCatalog, placement: Placement, for_tier: str
) -> bool:
    # A standby has no rank of its own, so it takes that of the tier for which it stands in.
    ranked = placement if catalog.tier(placement.tier) else placement.replace(tier=for_tier)
    return not failover_of(facts, placement) and Eligibility.of(facts, record).may_serve(ranked)
