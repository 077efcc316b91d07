"""What an agent's records say about where it came from. The metrics and `savings` both count from there."""

from collections.abc import Sequence

from tiergate.api.catalog import TierCatalog
from tiergate.api.tierdecision import Action, TierDecisionSpec


def tier_before_the_gate(records: Sequence[TierDecisionSpec], catalog: TierCatalog) -> str | None:
    """The tier that gated downgrades took the agent from. None if it owes its tier to none."""
    origin = None
    for record in records:
        if record.replaced is None:
            continue
        tier = record.applied.placement.tier
        if record.action == Action.DOWNGRADED and record.applied.basis == "Pass":
            origin = origin or record.replaced.tier
        elif record.action in (Action.DOWNGRADED, Action.CATALOG_CHANGED):
            origin = None  # An exemption's saving is not the gate's.
        if origin and catalog.tier(origin) and catalog.tier(tier) and not is_below(catalog, tier, origin):
            origin = None
    return origin


def is_below(catalog: TierCatalog, tier: str, other: str) -> bool:
    return bool(catalog.tier(tier) and catalog.tier(other)) and catalog.rank(tier) > catalog.rank(other)
