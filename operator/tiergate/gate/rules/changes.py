"""Decides whether the placement that an agent wants needs a pass."""

from dataclasses import dataclass, replace

from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import Exemption, Placement, TierCatalog, matches_any
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import Action, Applied, TierDecisionSpec
from tiergate.gate.facts import Facts
from tiergate.gate.rules.eligibility import Eligibility, upwards_from
from tiergate.gate.rules.known_failures import failure_of
from tiergate.gate.steps import Hold, Idle, Move


@dataclass(frozen=True)
class Gated:
    """A wanted placement that needs a pass."""

    placement: Placement


def wanted_change(facts: Facts, agent: AgentTier) -> Idle | Move | Gated | Hold:
    if hold := _foreign_config_map(facts) or _unusable_catalog(facts, agent):
        return hold
    catalog = facts.catalogs[agent.spec.catalog]
    wanted = catalog.placement(agent.spec.tier)
    record = facts.record
    if record is None:
        return _first_placement(facts, catalog, wanted)
    if record.applied.placement == wanted:
        return Idle()
    if hold := _banned(facts, record, wanted):
        return hold
    if move := _free_move(facts, record, catalog, wanted):
        return move
    has_failed = failure_of(record, wanted, facts.catalogs) is not None
    if exemption := exemption_for(facts, catalog, despite_failure=has_failed):
        return _exempt(gated_action(record.applied.placement, wanted), wanted, exemption)
    return Gated(wanted)


def gated_action(applied: Placement, wanted: Placement) -> Action:
    if applied.catalog != wanted.catalog:
        return Action.CATALOG_CHANGED
    return Action.REMAPPED if applied.tier == wanted.tier else Action.DOWNGRADED


def describe_change(applied: Placement, wanted: Placement) -> str:
    match gated_action(applied, wanted):
        case Action.CATALOG_CHANGED:
            return f"Catalog change {applied.catalog}/{applied.tier} -> {wanted.catalog}/{wanted.tier}"
        case Action.REMAPPED if applied.model != wanted.model:
            return f"Remap of {applied.tier} ({applied.model} -> {wanted.model})"
        case Action.REMAPPED:
            return f"Remap of {applied.tier} (another endpoint or other parameters)"
        case _:
            return f"Downgrade {applied.tier} -> {wanted.tier}"


def exemption_for(facts: Facts, catalog: TierCatalog, *, despite_failure: bool = False) -> Exemption | None:
    """The entry that covers the agent. It excuses missing evidence, and a failure only if it says so."""
    covering = (e for e in catalog.policy.exemptions if e.covers(facts.namespace, facts.name, facts.now))
    return next((each for each in covering if each.overrides_failures or not despite_failure), None)


def is_below_safe(catalog: TierCatalog, tier: str) -> bool:
    """A tier that has left the catalog has no rank, so it counts as below."""
    return catalog.tier(tier) is None or catalog.rank(tier) > catalog.rank(catalog.safe_tier)


def move_up(move: Move, record: TierDecisionSpec, catalog: TierCatalog) -> Move:
    """A step up from an exemption is no better proven than where it started, unless it reaches safeTier."""
    if record.applied.is_unproven and is_below_safe(catalog, move.placement.tier):
        return replace(move, basis="Exemption", exemption=record.applied.exemption)
    return move


def before_remap_in_window(facts: Facts, record: TierDecisionSpec, catalog: TierCatalog) -> Applied | None:
    in_window = facts.now < record.applied.since + catalog.policy.rollback_window
    return record.before_remap if in_window else None


def _banned(facts: Facts, record: TierDecisionSpec | None, wanted: Placement) -> Hold | None:
    ban = Eligibility.of(facts, record).ban(wanted)
    if ban is None:
        return None
    cure = (
        f"lift the block: kubectl tiergate unblock {facts.name} -n {facts.namespace}"
        if ban.reason == Reason.MODEL_BLOCKED
        else f"ask the platform team to give {wanted.tier} another model."
    )
    return Hold(ban.reason, ban.cause, f"Choose another tier, or {cure}")


def _foreign_config_map(facts: Facts) -> Hold | None:
    if not facts.foreign_config_map:
        return None
    return Hold(
        Reason.CONFIG_MAP_CONFLICT,
        f"the ConfigMap {facts.name}-model exists and is not the operator's",
        "Delete or rename it, and the operator publishes its own.",
    )


def _unusable_catalog(facts: Facts, agent: AgentTier) -> Hold | None:
    name = agent.spec.catalog
    catalog = facts.catalogs.get(name)
    if name in facts.catalog_faults:
        cause = f"the TierCatalog {name} is invalid ({facts.catalog_faults[name]})"
        return Hold(Reason.CATALOG_INVALID, cause, "Ask the platform team to correct it.")
    if catalog is None:
        return Hold(
            Reason.CATALOG_NOT_FOUND, f"there is no TierCatalog {name}", "Create it, or correct spec.catalog."
        )
    if not matches_any(facts.namespace, catalog.spec.namespaces):
        cause = f"the TierCatalog {name} is closed to the namespace {facts.namespace}"
        return Hold(Reason.CATALOG_CLOSED, cause, "Ask the platform team to add it to spec.namespaces.")
    if catalog.tier(agent.spec.tier) is None:
        tiers = ", ".join(tier.name for tier in catalog.spec.tiers)
        return Hold(
            Reason.TIER_NOT_FOUND,
            f"the TierCatalog {name} has no tier {agent.spec.tier}",
            f"Choose one of: {tiers}.",
        )
    return None


def _first_placement(facts: Facts, catalog: TierCatalog, wanted: Placement) -> Move | Hold:
    is_safe, hold = not is_below_safe(catalog, wanted.tier), _banned(facts, None, wanted)
    if is_safe and not hold:
        return Move(Action.ADMITTED, wanted, "a new agent at or above safeTier needs no eval")
    if not hold and (exemption := exemption_for(facts, catalog)):
        return _exempt(Action.ADMITTED, wanted, exemption)
    safe = upwards_from(catalog, wanted.tier if is_safe else catalog.safe_tier)
    start = Eligibility.of(facts, None).first_unbanned(safe)
    if start is None:
        cause = (
            f"the models of {safe[0].tier} and of every tier above it are retired, so it has nowhere to start"
        )
        return Hold(Reason.MODEL_RETIRED, cause, "Ask the platform team to give one of them another model.")
    where = "safeTier" if start.tier == catalog.safe_tier else "the nearest safe tier that is not retired"
    obstacle = hold.cause if hold else f"the way down to {wanted.tier} is gated"
    return Move(Action.ADMITTED, start, f"a new agent starts on {where}, and {obstacle}")


def _free_move(
    facts: Facts, record: TierDecisionSpec, catalog: TierCatalog, wanted: Placement
) -> Move | None:
    applied = record.applied.placement
    if applied.catalog != wanted.catalog:
        return None
    if catalog.tier(applied.tier) is None:
        if is_below_safe(catalog, wanted.tier):
            return None
        return Move(
            Action.REHOMED, wanted, f"{applied.tier} has left the catalog, and this is safeTier or above"
        )
    if catalog.rank(wanted.tier) < catalog.rank(applied.tier):
        return move_up(Move(Action.UPGRADED, wanted, "a move up needs no eval"), record, catalog)
    earlier = before_remap_in_window(facts, record, catalog)
    if earlier and earlier.placement == wanted:
        why = "the remap was undone within policy.rollbackWindow"
        return Move(Action.ROLLED_BACK, wanted, why, restores=earlier)
    return None


def _exempt(action: Action, wanted: Placement, exemption: Exemption) -> Move:
    return Move(action, wanted, f"it is exempt ({exemption.reason})", "Exemption", exemption.reason)
