"""Whom a run asks: the baseline to compare with, and each placement's endpoint."""

from tiergate.api.catalog import Catalogs, Placement, TierCatalog
from tiergate.evals.exchange.run_input import ResolvedModel
from tiergate.evals.model_names import read_name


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
    tier = catalog.tier_or_standby(placement.tier)
    tier = tier if tier and tier.model == placement.model else None
    return ResolvedModel(
        placement=placement,
        endpoint=endpoint,
        price=tier.price if tier else None,
        other_models=sorted(_other_models(placement, catalog, replacing)),
        answers_as=tier.answers_as if tier else [],
    )


def _other_models(placement: Placement, catalog: TierCatalog, replacing: Placement | None) -> set[str]:
    """The names under which no answer counts for this placement."""
    own = read_name(placement.model)
    names = set()
    for other in catalog.tiers_and_standbys:
        # An alias may well resolve to the snapshot that another entry pins. Only where nothing else sets
        # two tiers apart must they be two models.
        must_differ = other in catalog.spec.tiers and other.parameters == placement.parameters
        if other.model != placement.model and (must_differ or not own.is_alias_of(read_name(other.model))):
            names |= {other.model, *other.answers_as}
    if replacing and not own.is_alias_of(read_name(replacing.model)):  # After a remap no tier has it.
        names.add(replacing.model)
    return names - {placement.model}
