"""Whom a run asks: the baseline to compare with, the judge, and each placement's endpoint."""

from dataclasses import dataclass

from tiergate.api.catalog import Catalogs, Placement, TierCatalog
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.evals.evalset.policy import EvalSetSummary
from tiergate.evals.exchange.run_input import ResolvedModel
from tiergate.evals.model_names import read_name


@dataclass(frozen=True)
class Panel:
    """The models that a run asks beside its candidate."""

    baseline: Placement | None
    judge: Placement | None
    problem: Problem | None = None  # Why the run must not start.


def panel_for(
    eval_set: EvalSetSummary, applied: Placement, candidate: Placement, catalogs: Catalogs, *, is_trial: bool
) -> Panel:
    """The baseline and the judge of a run. A trial measures the baseline under every rule, for its cost."""
    catalog = catalogs[candidate.catalog]
    baseline = baseline_for(applied, catalog, catalogs)
    measured = baseline if eval_set.gate.needs_baseline or is_trial else None
    if not eval_set.uses_judge:
        return Panel(measured, judge=None)
    for judge in (usual_judge(applied, catalog, catalogs), baseline):
        if not is_own_judge(candidate, judge, catalogs):
            return Panel(measured, judge)
    if eval_set.can_go_unjudged:
        return Panel(measured, judge=None)
    cause = (
        f"the EvalSet needs a judge, and {candidate.model} would judge its own answers; "
        "policy.judgeTier must name a tier with another model"
    )
    return Panel(measured, judge=None, problem=Problem(Reason.POLICY_NOT_MET, cause))


def usual_judge(applied: Placement, wanted_catalog: TierCatalog, catalogs: Catalogs) -> Placement:
    """policy.judgeTier, or else the baseline. It judges each candidate that has another model."""
    tier = wanted_catalog.policy.judge_tier
    return wanted_catalog.placement(tier) if tier else baseline_for(applied, wanted_catalog, catalogs)


def is_own_judge(candidate: Placement, judge: Placement | None, catalogs: Catalogs) -> bool:
    """Whether the two may be one model, at any endpoint, with any parameters and under any spelling."""
    if judge is None:
        return False
    ours, theirs = ([read_name(name) for name in _names_of(each, catalogs)] for each in (candidate, judge))
    return any(one.is_alias_of(other) or other.is_alias_of(one) for one in ours for other in theirs)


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
        price=catalog.price_of(placement),
        currency=catalog.spec.currency,
        other_models=sorted(_other_models(placement, catalog, replacing)),
        answers_as=tier.answers_as if tier else [],
    )


def _names_of(placement: Placement, catalogs: Catalogs) -> list[str]:
    catalog = catalogs.get(placement.catalog)
    tiers = catalog.tiers_and_standbys if catalog else []
    aliases = (name for tier in tiers if tier.model == placement.model for name in tier.answers_as)
    return [placement.model, *aliases]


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
