"""What a planned change does to an agent's monthly bill. What is not known stays unknown."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from tiergate.api.catalog import Catalogs, Placement, Price
from tiergate.api.meta import ObjectKey
from tiergate.api.tiertrial import TierTrial
from tiergate.cli.commands.plan.model import AgentCost, MonthlyCost
from tiergate.cli.live.cluster import Forbidden
from tiergate.cli.live.comparison import AgentChange, ManifestEffects
from tiergate.cli.live.trials import trials_by_agent
from tiergate.costs.list_prices import with_list_prices
from tiergate.costs.measured import measured_tokens
from tiergate.costs.model import main_currency
from tiergate.costs.traffic import Traffic
from tiergate.kube import clock


def monthly_cost(
    comparison: ManifestEffects, changes: Sequence[AgentChange], traffic: Mapping[ObjectKey, Traffic]
) -> MonthlyCost:
    trials: dict[ObjectKey, list[TierTrial]] = {}
    for namespace in {change.key.namespace for change in changes}:
        with suppress(Forbidden):
            trials |= trials_by_agent(comparison.before.stored.cluster, namespace)
    notes: list[str] = []
    found = (_agent_cost(each, traffic.get(each.key), trials.get(each.key, []), notes) for each in changes)
    agents = list(filter(None, found))
    currency = main_currency(each.currency for each in agents)
    counted = (each for each in agents if each.currency == currency)
    known = [each.after - each.now for each in counted if each.after is not None and each.now is not None]
    return MonthlyCost(
        agents=agents,
        currency=currency,
        notes=list(dict.fromkeys(notes)),
        change=sum(known) if known or not agents else None,
        unknown=len(agents) - len(known),
    )


def _price(placement: Placement, *catalogs: Catalogs) -> Price | None:
    prices = (each[placement.catalog].price_of(placement) for each in catalogs if placement.catalog in each)
    return next(filter(None, prices), None)


def _agent_cost(
    change: AgentChange, traffic: Traffic | None, trials: list[TierTrial], notes: list[str]
) -> AgentCost | None:
    """None if the manifests leave its model and price as they are. It adds the list prices to `notes`."""
    before, after = change.before, change.after
    record, target = before.facts.record if before else None, after.destination
    if target is None:
        return None
    old = before.facts.catalogs if before else {}
    applied = record.applied.placement if record else None
    new = after.facts.catalogs
    if before and (target, _price(target, new, old)) == (before.destination, _price(target, old)):
        return None
    currency = next(
        (each[target.catalog].spec.currency for each in (new, old) if target.catalog in each), None
    )

    def priced(catalogs: Catalogs) -> Catalogs:
        """Amounts in another currency cannot be compared."""
        request = traffic.tokens if traffic else None
        same = {name: each for name, each in catalogs.items() if each.spec.currency == currency}
        listed = {name: with_list_prices(each, clock.now(), request) for name, each in same.items()}
        notes.extend(note for _, taken in listed.values() for note in taken)
        return {name: catalog for name, (catalog, _) in listed.items()}

    price_now = _price(applied, priced(old)) if applied else None
    price = _price(target, priced(new), priced(old))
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
        currency=currency,
        upper_bound=bool(traffic and any(map(traffic.is_overstated_by, (price_now, price)))),
        now=now,
        after=then,
        needs_pass=after.facts.record is not None and after.facts.record.applied.placement != target,
        same_tokens_assumed=assumed and then is not None,
        why_unknown=next((why for why, holds in lacks.items() if holds), None),
    )
