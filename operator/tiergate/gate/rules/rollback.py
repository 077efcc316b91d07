"""Takes an agent off a model that went wrong in production, and keeps it off."""

from collections.abc import Iterator
from itertools import product

from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import Placement, TierCatalog
from tiergate.api.parts.record_parts import Block, ModelRef, short_digest
from tiergate.api.tierdecision import Action, TierDecisionSpec
from tiergate.gate.facts import Facts
from tiergate.gate.rules.changes import before_remap_in_window, is_below_safe, move_up
from tiergate.gate.rules.eligibility import Eligibility, tiers_above
from tiergate.gate.rules.failover import diversion_for
from tiergate.gate.rules.watch import current_finding
from tiergate.gate.steps import Move, Rollback


def wanted_rollback(facts: Facts, agent: AgentTier, record: TierDecisionSpec) -> Rollback | None:
    """Without the catalog there is no telling where to go, so a request waits for it."""
    if record.applied.placement.catalog not in facts.catalogs:
        return None
    if agent.rollback and agent.rollback not in record.rollbacks:
        return Rollback("Request", agent.rollback_reason)
    finding = current_finding(facts, record)
    return Rollback("Watch", finding.message) if finding and finding.state == "Breached" else None


def rollback_move(facts: Facts, record: TierDecisionSpec, rollback: Rollback) -> Move | None:
    """The move to the first eligible way back from the model that answers, or None if there is none."""
    applied, left = record.applied.placement, record.served.placement
    catalog = facts.catalogs[applied.catalog]
    ways = [each for each in _ways_back(facts, record, catalog) if catalog.endpoint(each.endpoint)]
    for last_resort, placement in product((False, True), ways):
        if not _is_a_way_out(facts, record, rollback, placement, last_resort=last_resort):
            continue
        who = "on request" if rollback.by == "Request" else "by the watch"
        subject = left.model if left == applied else f"{left.model}, which stood in for {applied.model},"
        why = f"{subject} was rolled back {who} ({rollback.reason[:300]}), and is blocked"
        if last_resort:
            why += (
                f". No other model can serve, so the last resort is {placement.model} with other parameters"
            )
        elif placement.model == left.model:
            why += " with the parameters of its last remap"
        restores = record.before_remap if placement.tier == applied.tier and placement != applied else None
        move = Move(Action.ROLLED_BACK, placement, why, restores=restores, rollback=rollback)
        return move_up(move, record, catalog)
    return None


def new_block(
    facts: Facts, record: TierDecisionSpec, rollback: Rollback, left: Placement, to: Placement
) -> Block:
    """The block that the successor of `record` sets on `left`, as its requests go to `to`."""
    assert facts.agent is not None
    return Block(
        of=ModelRef.of(left),
        by=rollback.by,
        reason=rollback.reason,
        since=facts.now,
        sequence=record.sequence + 1,
        spares=short_digest(to.parameters) if _undoes_parameters(left, to) else None,
        void_unblock=facts.agent.unblock or None,
    )


def _undoes_parameters(left: Placement, to: Placement) -> bool:
    return (to.tier, to.model) == (left.tier, left.model) and to.parameters != left.parameters


def _is_a_way_out(
    facts: Facts, record: TierDecisionSpec, rollback: Rollback, to: Placement, *, last_resort: bool
) -> bool:
    """Whether the agent may go there, and then gets its answers from another model."""
    applied, left = record.applied.placement, record.served.placement
    if to.model == left.model and not (last_resort or _undoes_parameters(left, to)):
        return False
    blocked = record.replace(blocks=[*record.blocks, new_block(facts, record, rollback, left, to)])
    stays = to == applied and to.model != left.model
    if not (stays or Eligibility.of(facts, blocked).may_serve(to, last_resort=last_resort)):
        return False
    if left == applied:
        return True
    # A stand-in that answers badly is not given up for an endpoint that is down.
    there = blocked.replace(applied=record.applied.replace(placement=to))
    diversion = diversion_for(facts, there)
    return diversion is None or diversion.placement is not None


def lifted_blocks(agent: AgentTier, record: TierDecisionSpec) -> list[Block]:
    return [b for b in record.blocks if agent.unblock != b.void_unblock and agent.unblocks(b.sequence)]


def before_downgrade(record: TierDecisionSpec) -> Placement | None:
    """An earlier release's record has it only while the downgrade is the newest record."""
    return record.before_downgrade or (record.replaced if record.action == Action.DOWNGRADED else None)


def _ways_back(facts: Facts, record: TierDecisionSpec, catalog: TierCatalog) -> Iterator[Placement]:
    """In order of preference. None is lower than the applied placement."""
    tier = record.applied.placement.tier
    above = tiers_above(catalog, tier)
    if (
        record.served.placement != record.applied.placement
    ):  # Only its stand-in is at fault, and there may be another.
        yield record.applied.placement
    if catalog.tier(tier) and (remapped := before_remap_in_window(facts, record, catalog)):
        yield remapped.placement
    earlier = before_downgrade(record)
    if earlier and earlier.catalog == catalog.metadata.name and earlier.tier in above:
        yield earlier
    yield from (catalog.placement(name) for name in above if not is_below_safe(catalog, name))
    yield from (catalog.placement(name) for name in reversed(above) if is_below_safe(catalog, name))
