"""One agent's savings in a cluster, from its records, trials and traffic."""

from collections.abc import Sequence
from datetime import UTC, datetime

from tiergate.api.catalog import TierCatalog
from tiergate.api.meta import ObjectKey
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.api.tiertrial import TierTrial
from tiergate.costs.bill import Bill, less
from tiergate.costs.measured import candidates_of, measured_models
from tiergate.costs.model import AgentSavings, total
from tiergate.costs.traffic import Traffic
from tiergate.gate.records.tier_history import tier_before_the_gate
from tiergate.gate.rules.eligibility import Eligibility
from tiergate.gate.targets import baseline_for


def agent_savings(
    key: ObjectKey,
    records: Sequence[TierDecisionSpec],
    trials: Sequence[TierTrial],
    catalog: TierCatalog,
    traffic: Traffic | None,
    at: datetime | None = None,
) -> AgentSavings:
    """`records` are oldest first, and there is at least one."""
    record, fresh = records[-1], [trial for trial in trials if trial.is_fresh]
    bill = Bill(record.applied.placement, catalog, traffic, measured_models(record, trials).values())
    lower = _open_tiers(bill, record, fresh, catalog, at or datetime.now(UTC))
    tried = {each.placement.tier: each for trial in fresh for each in candidates_of(trial)}
    bill.recommend(tried, lower, _why_untried(trials))
    saved = _saved(bill, records, catalog)
    spent = [each.result.verdict.cost for each in records if each.result]
    return bill.savings(
        key,
        saved=saved,
        trial=fresh[-1].metadata.name if fresh else None,
        eval_cost=total([*spent, *(each.status.cost for each in trials)]),
    )


def _saved(bill: Bill, records: Sequence[TierDecisionSpec], catalog: TierCatalog) -> float | None:
    origin = tier_before_the_gate(records, catalog)
    if bill.now is None:
        return None
    if origin is None:
        return 0.0
    before = catalog.placement(origin) if catalog.tier(origin) else None
    if before is None or catalog.price_of(before) is None:
        bill.notes.append(f"its earlier tier, {origin}, has no price")
        return None
    if (cost := bill.cost(before)) is None:
        bill.notes.append(f"saved assumes that {origin} took as many tokens")
        cost = bill.cost_at_the_same_tokens(before)
    return less(cost, bill.now)


def _open_tiers(
    bill: Bill, record: TierDecisionSpec, fresh: Sequence[TierTrial], catalog: TierCatalog, at: datetime
) -> set[str]:
    """The lower tiers that may be recommended. Each of the others gets a note."""
    applied, catalogs = bill.applied, {bill.applied.catalog: catalog}
    if catalog.tier(applied.tier) is None:
        return set()
    eligibility = Eligibility(catalogs, at, record)
    tiers = eligibility.tiers_to_try(applied, baseline_for(applied, catalog, catalogs))
    digest = next((t.status.eval_set.digest for t in reversed(fresh) if t.status.eval_set), None)
    objections = dict(tiers.passed_over)
    for placement in tiers.worth_trying:
        if objection := eligibility.why_not_recommended(placement, digest):
            objections[placement.tier] = objection
    bill.notes += [f"{name} is left out: {each.cause}" for name, each in objections.items()]
    return {placement.tier for placement in tiers.worth_trying} - objections.keys()


def _why_untried(trials: Sequence[TierTrial]) -> str:
    if any(trial.is_fresh for trial in trials):
        return "not every lower tier was tried"
    if not trials:
        return "it has no trial"
    return "its trial is stale" if trials[-1].is_finished else "its trial has not finished"
