"""What a trial of an agent would try, why the agent cannot be tried, and when a result has gone stale."""

from pydantic import Field

from tiergate.api.base import Model
from tiergate.api.catalog import Placement, TierCatalog, matches_any
from tiergate.api.evalrun import EvalSetRef
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.api.tiertrial import MAX_CANDIDATES, TierTrialSpec
from tiergate.evals.evalset.policy import unmet_policy
from tiergate.evals.verdict.baseline import same_model
from tiergate.evals.verdict.search import cheapest_first
from tiergate.gate.facts import EvalSetVersion, Facts, Loading
from tiergate.gate.rules.attempts import new_run
from tiergate.gate.rules.eligibility import Eligibility
from tiergate.gate.targets import baseline_for, panel_for, usual_judge


class TrialSetup(Model):
    """The models and the EvalSet of a trial."""

    applied: Placement
    baseline: Placement  # Measured under every rule, since it says what the agent costs.
    judge: Placement | None = None  # The baseline takes its place for a candidate with the same model.
    eval_set: EvalSetRef
    candidates: list[Placement] = Field(min_length=1)  # Cheapest first.


def setup_for(facts: Facts, spec: TierTrialSpec) -> TrialSetup | Problem:
    """`facts` are the agent's."""
    try:
        catalog = _catalog(facts)
        if not matches_any(facts.namespace, catalog.spec.namespaces):
            cause = f"the TierCatalog {catalog.metadata.name} is closed to the namespace {facts.namespace}"
            raise Problem(Reason.CATALOG_CLOSED, cause)
        if not catalog.policy.allow_trials:
            cause = f"the TierCatalog {catalog.metadata.name} has not set policy.allowTrials"
            raise Problem(Reason.TRIALS_NOT_ALLOWED, cause)
        candidates, content = _candidates(facts, catalog, spec), _content(facts)
    except Problem as problem:
        return problem
    if unmet := _unmet(facts, catalog, content, candidates):
        return unmet
    assert facts.record is not None
    run = new_run(facts, facts.record, content, candidates[0], purpose="Trial", rerun="")
    return TrialSetup(
        applied=run.applied,
        baseline=baseline_for(run.applied, catalog, facts.catalogs),
        judge=usual_judge(run.applied, catalog, facts.catalogs) if run.judge else None,
        eval_set=run.eval_set,
        candidates=candidates,
    )


def why_stale(facts: Facts, spec: TierTrialSpec, setup: TrialSetup) -> str | None:
    """What has changed since a trial began with this setup. None if its results still hold."""
    try:
        catalog, content = _catalog(facts), _content(facts)
    except Problem as problem:
        return problem.message
    assert facts.record is not None
    applied = facts.record.applied.placement
    if applied.catalog != setup.applied.catalog:
        return f"the agent has moved to the TierCatalog {applied.catalog}"
    if content.suite.digest_under(catalog.policy) != setup.eval_set.digest:
        return f"the EvalSet {content.name} has changed"
    if not content.suite.trusts(setup.eval_set.scoring):
        return f"a check of the EvalSet {content.name} has been corrected"
    if not same_model(baseline := baseline_for(applied, catalog, facts.catalogs), setup.baseline):
        return f"the baseline is now {baseline.model} on {baseline.tier}"
    if setup.judge and not same_model(usual_judge(applied, catalog, facts.catalogs), setup.judge):
        return "the judge has changed"
    for candidate in setup.candidates:
        if not catalog.tier_or_standby(candidate.tier) or catalog.placement(candidate.tier) != candidate:
            return f"{candidate.tier} is no longer {candidate.model} as it was tried"
        if not spec.candidates and (ban := Eligibility.of(facts, facts.record).ban(candidate)):
            return ban.cause
    tried = {candidate.tier for candidate in setup.candidates}
    untried = [name for name in _default_candidates(facts, catalog) if name not in tried]
    if untried and not spec.candidates:
        return f"{untried[0]} is now below the applied tier, and was not tried"
    return _stricter_policy(facts, catalog, content, setup)


def _stricter_policy(
    facts: Facts, catalog: TierCatalog, content: EvalSetVersion, setup: TrialSetup
) -> str | None:
    if unmet := _unmet(facts, catalog, content, setup.candidates):
        return unmet.message
    assert facts.record is not None
    now = new_run(facts, facts.record, content, setup.candidates[0], purpose="Trial", rerun="").eval_set
    if (now.min_pass_rate, now.min_samples) != (setup.eval_set.min_pass_rate, setup.eval_set.min_samples):
        return "the catalog's policy has changed"
    return None


def _unmet(
    facts: Facts, catalog: TierCatalog, content: EvalSetVersion, candidates: list[Placement]
) -> Problem | None:
    assert facts.record is not None
    applied = facts.record.applied.placement
    panels = (panel_for(content.suite, applied, each, facts.catalogs, is_trial=True) for each in candidates)
    unjudged = (panel.problem for panel in panels if panel.problem)
    return unmet_policy(content.suite, catalog.policy) or next(unjudged, None)


def _catalog(facts: Facts) -> TierCatalog:
    if facts.agent is None:
        raise Problem(Reason.AGENT_TIER_NOT_FOUND, f"there is no AgentTier {facts.name}")
    if facts.record is None:
        raise Problem(Reason.NOTHING_APPLIED, f"the agent {facts.name} has no model in service")
    name = facts.record.applied.placement.catalog
    if name in facts.catalog_faults:
        raise Problem(Reason.CATALOG_INVALID, f"the TierCatalog {name} is invalid")
    if name not in facts.catalogs:
        raise Problem(Reason.CATALOG_NOT_FOUND, f"there is no TierCatalog {name}")
    return facts.catalogs[name]


def _content(facts: Facts) -> EvalSetVersion:
    match content := facts.eval_set:
        case Loading():
            raise Problem(Reason.EVAL_SET_LOADING, "the EvalSet is still being read")
        case Problem():
            raise content.detached()
        case _:
            return content


def _default_candidates(facts: Facts, catalog: TierCatalog) -> list[str]:
    assert facts.record is not None
    applied = facts.record.applied.placement
    baseline = baseline_for(applied, catalog, facts.catalogs)
    tiers = Eligibility.of(facts, facts.record).tiers_to_try(applied, baseline)
    return [each.tier for each in tiers.worth_trying][:MAX_CANDIDATES]


def _candidates(facts: Facts, catalog: TierCatalog, spec: TierTrialSpec) -> list[Placement]:
    assert facts.record is not None
    applied = facts.record.applied.placement
    wanted = spec.candidates or _default_candidates(facts, catalog)
    if not wanted:
        cause = f"the catalog has no tier below {applied.tier} that is not blocked, retired or the baseline"
        raise Problem(Reason.NO_CANDIDATES, cause)
    known = {tier.name: catalog.price_of(catalog.placement(tier.name)) for tier in catalog.tiers_and_standbys}
    if unknown := [name for name in wanted if name not in known]:
        cause = f"the TierCatalog {catalog.metadata.name} has no tier or standby {unknown[0]}"
        raise Problem(Reason.TIER_NOT_FOUND, cause)
    prices = {name: price for name, price in known.items() if name in wanted}
    return [catalog.placement(name) for name in cheapest_first(prices)]
