"""What a planned change does to an agent's monthly bill. What is not known stays unknown."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from tiergate.api.catalog import Catalogs, Placement, Price
from tiergate.api.meta import ObjectKey
from tiergate.api.tiertrial import TierTrial
from tiergate.cli.commands.plan.model import AgentCost, MonthlyCost
from tiergate.cli.live.cluster import Forbidden
from tiergate.cli.live.comparison import AgentChange, Comparison
from tiergate.cli.live.trials import trials_by_agent
from tiergate.costs.measured import measured_tokens, price_of
from tiergate.costs.traffic import Traffic


def monthly_cost(
    comparison: Comparison, changes: Sequence[AgentChange], traffic: Mapping[ObjectKey, Traffic]
) -> MonthlyCost:
    trials: dict[ObjectKey, list[TierTrial]] = {}
    for namespace in {change.key.namespace for change in changes}:
        with suppress(Forbidden):
            trials |= trials_by_agent(comparison.before.stored.cluster, namespace)
    found = (_agent_cost(change, traffic.get(change.key), trials.get(change.key, [])) for change in changes)
    agents = list(filter(None, found))
    known = [each.after - each.now for each in agents if each.after is not None and each.now is not None]
    return MonthlyCost(
        agents=agents, change=sum(known) if known or not agents else None, unknown=len(agents) - len(known)
    )


def _price(placement: Placement, *catalogs: Catalogs) -> Price | None:
    prices = (price_of(placement, each[placement.catalog]) for each in catalogs if placement.catalog in each)
    return next(filter(None, prices), None)


def _agent_cost(change: AgentChange, traffic: Traffic | None, trials: list[TierTrial]) -> AgentCost | None:
    """None if the manifests leave its model and price as they are."""
    before, after = change.before, change.after
    record, target = before.facts.record if before else None, after.destination
    if target is None:
        return None
    old = before.facts.catalogs if before else {}
    applied = record.applied.placement if record else None
    price_now, price = _price(applied, old) if applied else None, _price(target, after.facts.catalogs, old)
    if before and (target, price) == (before.destination, _price(target, old)):
        return None
    tokens = measured_tokens(record, trials) if record else {}
    in_service, measured = (
        tokens.get(applied.fingerprint) if applied else None,
        tokens.get(target.fingerprint),
    )
    now = then = None
    if traffic:
        now = traffic.cost_now(price_now, in_service) if applied else 0.0
        then = traffic.cost(price, measured, in_service)
    # A model that no eval has measured is taken to use as many tokens as the one in service.
    assumed = then is None and applied is not None and applied.fingerprint != target.fingerprint
    if traffic and then is None:
        then = traffic.cost_now(price, in_service)
    lacks = {
        "it is not in the usage file": traffic is None,
        f"{target.model} has no price": price is None,
        "the model in service has no price": applied is not None and price_now is None,
        "neither the usage file nor an eval gives its tokens": now is None or then is None,
    }
    return AgentCost(
        **change.key._asdict(),
        model=target.model,
        now=now,
        after=then,
        needs_pass=after.facts.record is not None and after.facts.record.applied.placement != target,
        same_tokens_assumed=assumed and then is not None,
        why_unknown=next((why for why, holds in lacks.items() if holds), None),
    )
