"""Whom a run asks: the baseline to compare with, and each placement's endpoint."""

from tiergate.api.catalog import Catalogs, Placement, TierCatalog
from tiergate.evals.exchange.run_input import ResolvedModel


def baseline_for(applied: Placement, wanted_catalog: TierCatalog, catalogs: Catalogs) -> Placement:
    """The higher of the applied placement and safeTier, so that small steps down cannot add up."""
    # Two catalogs share no order, so the applied placement is ranked in its own.
    home = catalogs.get(applied.catalog, wanted_catalog)
    can_be_asked = applied.catalog in catalogs and home.tier(applied.tier) and home.endpoint(applied.endpoint)
    if can_be_asked and home.rank(applied.tier) <= home.rank(home.safe_tier):
        return applied
    return home.placement(home.safe_tier)


def target_for(
    placement: Placement, catalogs: Catalogs, *, replacing: Placement | None = None
) -> ResolvedModel:
    catalog = catalogs[placement.catalog]
    endpoint = catalog.endpoint(placement.endpoint)
    if endpoint is None:
        raise LookupError(f"the catalog {placement.catalog} has no endpoint {placement.endpoint}")
    tier = catalog.tier(placement.tier)
    others = {other.model for other in catalog.spec.tiers} - {placement.model}
    # After a remap no tier has the old model. A name within the other is likely the same one, by a gateway.
    if replacing and replacing.model not in placement.model and placement.model not in replacing.model:
        others.add(replacing.model)
    return ResolvedModel(
        placement=placement,
        endpoint=endpoint,
        price=tier.price if tier and tier.model == placement.model else None,
        other_models=sorted(others),
    )
