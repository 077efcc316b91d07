"""A log's agents under a catalog: the tier that each is on, its bill, and what trying it would take."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from tiergate.api.catalog import Placement, Price, TierCatalog
from tiergate.api.meta import ObjectKey
from tiergate.api.output import OutputModel
from tiergate.costs.list_prices import list_price, with_list_prices
from tiergate.costs.model import total
from tiergate.costs.traffic import Tokens, Traffic
from tiergate.evals.checks.judging.defects import PAIRS_OF_EACH_KIND
from tiergate.gate.rules.eligibility import Eligibility
from tiergate.gate.targets import baseline_for, usual_judge
from tiergate.intake.selection import USUAL_SAMPLE
from tiergate.intake.usage.log import Arm, Log, traffic_of
from tiergate.local.fleet_catalog import tiers_serving
from tiergate.local.fleet_files import file_of, saved_in

_FEWEST_CANARY_CALLS = 20
# For the likely cost. Short answers mostly repeat the reference, and long ones go to the judge.
_SHORT_ANSWER, _SHARE_OF_SHORT_ONES_JUDGED = 30, 0.15
_JUDGE_PROMPT, _JUDGE_ANSWER = 300, 60
_JUDGE_TEST_CALLS = 4 * PAIRS_OF_EACH_KIND  # Defects and controls, each in both orders.


class AgentForecast(OutputModel):
    """What a scan will try for one agent. `calls` and `likelyCost` are for trying every candidate."""

    namespace: str
    agent: str
    tier: str | None
    model: str
    requests: float | None
    monthly_cost: float | None
    upper_bound: bool
    cases: int
    check_up: list[str]
    candidates: list[str]
    calls: int
    likely_cost: float | None
    notes: list[str]


@dataclass
class Agent:
    """One agent of a log. Its `catalog` has list prices for requests of its size."""

    key: ObjectKey
    log: Log
    catalog: TierCatalog
    now: datetime
    by_tier: dict[str, list[Arm]]
    strangers: list[Arm]  # Calls to models that no tier has.
    allowed: Collection[str]  # The tiers of --try. Empty means all.
    price_notes: list[str]
    is_skipped: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def catalogs(self) -> dict[str, TierCatalog]:
        return {self.catalog.metadata.name: self.catalog}

    def _calls(self, tier: str) -> int:
        return sum(arm.calls for arm in self.by_tier[tier])

    @property
    def applied(self) -> Placement | None:
        """The tier that answered most, or None if that was a model of no tier."""
        tier = max(self.by_tier, key=lambda name: (self._calls(name), -self.catalog.rank(name)), default=None)
        if tier is None or any(arm.calls > self._calls(tier) for arm in self.strangers):
            return None
        return self.catalog.placement(tier)

    @property
    def arms(self) -> list[Arm]:
        return [*(arm for arms in self.by_tier.values() for arm in arms), *self.strangers]

    @property
    def moved(self) -> list[str]:
        """The tiers below safeTier that serve it: the one in service, and a canary."""
        applied, catalog = self.applied, self.catalog
        return [
            tier
            for tier in self.by_tier
            if applied
            and catalog.rank(tier) > catalog.rank(catalog.safe_tier)
            and (tier == applied.tier or self._calls(tier) >= _FEWEST_CANARY_CALLS)
        ]

    def candidates(self, below: Placement) -> list[str]:
        baseline = baseline_for(below, self.catalog, self.catalogs)
        tiers = Eligibility(self.catalogs, self.now).tiers_to_try(below, baseline).worth_trying
        return [each.tier for each in tiers if not self.allowed or each.tier in self.allowed]

    def _priced(self) -> Iterator[tuple[Traffic | None, Price | None]]:
        for tier, arms in self.by_tier.items():
            yield self.log.traffic(arms), self.catalog.price_of(self.catalog.placement(tier))

    @property
    def traffic(self) -> Traffic | None:
        return self.log.traffic([arm for arms in self.by_tier.values() for arm in arms])

    @property
    def cost_on_tiers(self) -> float | None:
        """For a month, of the calls that a change of tier would move."""
        costs = [traffic.cost_now(price, None) if traffic else None for traffic, price in self._priced()]
        return None if None in costs else total(costs)

    @property
    def cost_elsewhere(self) -> float | None:
        def cost(arm: Arm) -> float | None:
            traffic, listed = self.log.traffic([arm]), _list_price(arm, self.catalog, self.now)
            return traffic.cost_now(listed, None) if traffic else None

        return total(map(cost, self.strangers))

    @property
    def monthly_cost(self) -> float | None:
        own = self.cost_on_tiers
        return None if self.applied and own is None else total([own, self.cost_elsewhere])

    def forecast(self) -> AgentForecast:
        applied, whole = self.applied, self.log.traffic(self.arms)
        tried = None if self.is_skipped else applied
        asks = list(self._asks(tried)) if tried else []
        costs = [tokens.cost(price, n) if tokens and price else None for n, tokens, price in asks]
        busiest = max(self.arms, key=lambda arm: arm.calls)
        return AgentForecast(
            namespace=self.key.namespace,
            agent=self.key.name,
            tier=applied.tier if applied else None,
            model=applied.model if applied else next(iter(busiest.models), "unknown"),
            requests=whole.requests if whole else None,
            monthly_cost=self.monthly_cost,
            upper_bound=any(traffic and traffic.is_overstated_by(price) for traffic, price in self._priced()),
            cases=self._cases(tried.tier) if tried else 0,
            check_up=self.moved if tried else [],
            candidates=self.candidates(tried) if tried else [],
            calls=round(sum(n for n, *_ in asks)),
            likely_cost=None if None in costs else total(costs) or 0,
            notes=self.notes,
        )

    def _cases(self, tier: str) -> int:
        return min(sum(arm.usable for arm in self.by_tier[tier]), USUAL_SAMPLE)

    def _asks(self, applied: Placement) -> Iterator[tuple[float, Tokens | None, Price | None]]:
        """How many calls of what size each model is likely to get."""
        catalog, tokens = self.catalog, traffic_of(self.by_tier[applied.tier]).tokens
        judged = _SHARE_OF_SHORT_ONES_JUDGED if tokens and tokens.output < _SHORT_ANSWER else 1
        pair = tokens and Tokens(tokens.input + 2 * tokens.output + _JUDGE_PROMPT, _JUDGE_ANSWER)
        judge = catalog.price_of(usual_judge(applied, catalog, self.catalogs))
        runs = [(self._cases(tier), catalog.safe_tier) for tier in self.moved]
        runs += [(self._cases(applied.tier), tier) for tier in self.candidates(applied)]
        for cases, tier in runs:
            yield cases, tokens, catalog.price_of(catalog.placement(tier))
            yield 2 * judged * cases, pair, judge
        if any(cases for cases, _ in runs):  # One search tests its judge once, and so does a check-up.
            yield _JUDGE_TEST_CALLS * (len(self.moved) + bool(self.candidates(applied))), pair, judge


def _list_price(arm: Arm, catalog: TierCatalog, now: datetime) -> Price | None:
    found = arm.models and catalog.spec.currency == "USD" and list_price(arm.models[0], "", now)
    return found.price if found else None


def agents_of(
    log: Log, catalog: TierCatalog, allowed: Collection[str], out: Path | None, now: datetime
) -> Iterator[Agent]:
    serving: dict[tuple[str, ...], list[str]] = {}
    for key, arms in log.agents.items():
        by_tier: defaultdict[str, list[Arm]] = defaultdict(list)
        for arm in arms:
            if (names := tuple(arm.models)) not in serving:
                serving[names] = tiers_serving(catalog, names)
            by_tier[_tier_among(serving[names], file_of(out, key), key)].append(arm)
        strangers = by_tier.pop("", [])
        priced, listed = with_list_prices(catalog, now, traffic_of(arms).tokens)
        agent = Agent(key, log, priced, now, dict(by_tier), strangers, allowed, listed)
        for arm in strangers:
            model, has_price = (
                next(iter(arm.models), "a model that is not named"),
                _list_price(arm, catalog, now),
            )
            billed = "billed at its list price" if has_price else "not billed"
            agent.notes.append(f"no tier has {model}, whose {arm.calls:,} logged calls are {billed}")
        yield agent


def _tier_among(tiers: list[str], file: Path | None, key: ObjectKey) -> str:
    """A log does not tell apart tiers that share a model, so the AgentTier of an earlier scan does."""
    if len(tiers) > 1 and file and file.exists():
        saved = saved_in(file, key.namespace).agents.get(key)
        if saved and saved.spec.tier in tiers:
            return saved.spec.tier
    return next(iter(tiers), "")
