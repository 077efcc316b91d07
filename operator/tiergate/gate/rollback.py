"""Takes an agent off a model that went wrong in production, and keeps it off."""

from collections.abc import Iterator

from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import Placement, TierCatalog
from tiergate.api.record_parts import Block, ModelRef
from tiergate.api.tierdecision import Action, TierDecisionSpec
from tiergate.gate.changes import before_remap_in_window, is_below_safe, move_up
from tiergate.gate.facts import Facts
from tiergate.gate.failover import is_retired, tiers_above
from tiergate.gate.known_failures import is_about, is_known_to_fail
from tiergate.gate.steps import Move, Rollback
from tiergate.gate.watch import current_finding


def wanted_rollback(facts: Facts, agent: AgentTier, record: TierDecisionSpec) -> Rollback | None:
    """Without the catalog there is no telling where to go, so a request waits for it."""
    if record.applied.placement.catalog not in facts.catalogs:
        return None
    if agent.rollback and agent.rollback not in record.rollbacks:
        return Rollback("Request", agent.rollback_reason)
    finding = current_finding(facts, record)
    return Rollback("Watch", finding.message) if finding and finding.state == "Breached" else None


def rollback_move(facts: Facts, record: TierDecisionSpec, rollback: Rollback) -> Move | None:
    """None if there is nowhere to go."""
    applied = record.applied.placement
    catalog, left = facts.catalogs[applied.catalog], ModelRef.of(applied)
    for placement in _ways_back(facts, record, catalog):
        undoes_parameters = placement.tier == applied.tier and placement.parameters != applied.parameters
        if (
            catalog.endpoint(placement.endpoint)
            and not is_retired(facts, catalog, placement.model)
            and (undoes_parameters or not is_about(left, placement, facts.catalogs))
            and not is_known_to_fail(record, placement, facts.catalogs)
        ):
            who = "on request" if rollback.by == "Request" else "by the watch"
            why = f"{applied.model} was rolled back {who} ({rollback.reason[:300]}), and is blocked"
            restores = record.before_remap if placement.tier == applied.tier else None
            move = Move(Action.ROLLED_BACK, placement, why, restores=restores, rollback=rollback)
            return move_up(move, record, catalog)
    return None


def lifted_blocks(agent: AgentTier, record: TierDecisionSpec) -> list[Block]:
    return [b for b in record.blocks if agent.unblock != b.void_unblock and agent.unblocks(b.sequence)]


def before_downgrade(record: TierDecisionSpec) -> Placement | None:
    """An earlier release's record has it only while the downgrade is the newest record."""
    return record.before_downgrade or (record.replaced if record.action == Action.DOWNGRADED else None)


def _ways_back(facts: Facts, record: TierDecisionSpec, catalog: TierCatalog) -> Iterator[Placement]:
    """In order of preference. None is lower than the applied placement."""
    tier = record.applied.placement.tier
    above = tiers_above(catalog, tier)
    if catalog.tier(tier) and (remapped := before_remap_in_window(facts, record, catalog)):
        yield remapped.placement
    earlier = before_downgrade(record)
    if earlier and earlier.catalog == catalog.metadata.name and earlier.tier in above:
        yield earlier
    yield from (catalog.placement(name) for name in above if not is_below_safe(catalog, name))
    yield from (catalog.placement(name) for name in reversed(above) if is_below_safe(catalog, name))
