"""The models that an agent is known to fail: those that are blocked, or whose newest verdict is Failed."""

from tiergate.api.catalog import Catalogs, Placement
from tiergate.api.parts.record_parts import Block, ModelRef, short_digest
from tiergate.api.parts.verdict import Phase
from tiergate.api.tierdecision import FinalVerdict, TierDecisionSpec


def is_about(tried: ModelRef, placement: Placement, catalogs: Catalogs) -> bool:
    """Whether what was learnt of `tried` holds for a placement: the same name, at any endpoint.

    The exception is a higher tier with other parameters. Where tiers differ only in reasoning effort, a
    failure at the lowest effort would otherwise leave the agent nowhere to go.
    """
    if tried.model != placement.model:
        return False
    catalog = catalogs.get(placement.catalog)
    if (
        catalog is None
        or not catalog.tier(placement.tier)
        or tried.parameters == short_digest(placement.parameters)
    ):
        return True
    if tried.catalog == placement.catalog and catalog.tier(tried.tier):
        return catalog.rank(placement.tier) >= catalog.rank(tried.tier)
    return catalog.rank(placement.tier) > catalog.rank(catalog.safe_tier)


def block_of(
    record: TierDecisionSpec, placement: Placement, catalogs: Catalogs, *, last_resort: bool = False
) -> Block | None:
    """The block on the placement's model. It holds by name, in every tier.

    A higher tier with other parameters is let through as a last resort, and for an agent that is on that
    model already, since its way up would otherwise be shut.
    """
    by_name = not last_resort and placement.model != record.applied.placement.model
    about = (
        block
        for block in record.blocks
        if (block.of.model == placement.model if by_name else is_about(block.of, placement, catalogs))
    )
    return next((block for block in about if block.spares != short_digest(placement.parameters)), None)


def failure_of(record: TierDecisionSpec, placement: Placement, catalogs: Catalogs) -> FinalVerdict | None:
    """The newest gated verdict on the placement's model, if it is Failed."""
    failures = (
        each for each in reversed(record.refusals) if each.phase == Phase.FAILED and not each.outdated
    )
    return next((each for each in failures if is_verdict_on(each, placement, catalogs)), None)


def is_verdict_on(verdict: FinalVerdict, placement: Placement, catalogs: Catalogs) -> bool:
    if verdict.of is not None:
        return is_about(verdict.of, placement, catalogs)
    # An earlier release kept only the fingerprint, so the name comes from the catalog.
    catalog = catalogs.get(placement.catalog)
    listed = [catalog.placement(tier.name) for tier in catalog.spec.tiers] if catalog else []
    return any(
        each.fingerprint == verdict.candidate and is_about(ModelRef.of(each), placement, catalogs)
        for each in (placement, *listed)
    )
