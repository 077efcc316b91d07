"""What one agent costs on each model, and which of those that passed it should move to."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from tiergate.api.catalog import Placement, TierCatalog
from tiergate.api.meta import ObjectKey
from tiergate.costs.measured import Measured
from tiergate.costs.model import AgentSavings, ModelResult, total
from tiergate.costs.traffic import Tokens, Traffic
from tiergate.evals.verdict.search import best_saving, cheapest_first
from tiergate.evals.verdict.statistics import wilson

_ANY_TRAFFIC = Traffic(requests=1e6)


def less(before: float | None, after: float | None) -> float | None:
    return None if before is None or after is None else round(before - after, 6)


class Bill:
    """Gathers the `notes` that say why an amount is unknown, or what it assumes."""

    def __init__(
        self,
        applied: Placement,
        catalog: TierCatalog,
        traffic: Traffic | None,
        measured: Iterable[Measured] = (),
        *,
        billed: float | None = None,
    ) -> None:
        """`billed` is the month's cost where several models share the traffic."""
        self.applied, self._catalog, self._traffic = applied, catalog, traffic
        self._measured = {each.placement.fingerprint: each for each in measured if each.is_scored}
        own = self._measured.get(applied.fingerprint)
        self._in_service = own.tokens if own else None
        self.now = self.cost(applied) if billed is None else billed
        self._is_upper_bound = bool(traffic and traffic.is_overstated_by(catalog.price_of(applied)))
        self.notes = list(self._about_the_cost())
        self._best: Measured | None = None
        self._possible: float | None = None

    def _about_the_cost(self) -> Iterator[str]:
        if self._traffic is None:
            yield "no traffic is known"
        if self._catalog.price_of(self.applied) is None:
            yield f"{self.applied.model} has no price"
        if self._traffic and not (self._in_service or self._traffic.tokens):
            yield "its tokens are not measured"
        if self._is_upper_bound:
            yield f"its amounts are an upper bound, since {self.applied.model} has no cachedInput price"

    def _tokens(self, traffic: Traffic, placement: Placement) -> Tokens | None:
        if placement.fingerprint == self.applied.fingerprint:
            return traffic.tokens_now(self._in_service)
        measured = self._measured.get(placement.fingerprint)
        if measured is None or measured.tokens is None:
            return None
        return traffic.tokens_on(measured.tokens, measured.in_service or self._in_service)

    def _cost_of(self, traffic: Traffic, placement: Placement) -> float | None:
        price, tokens = self._catalog.price_of(placement), self._tokens(traffic, placement)
        return tokens.cost(price, traffic.requests) if price and tokens else None

    def cost(self, placement: Placement) -> float | None:
        """For a month."""
        return self._cost_of(self._traffic, placement) if self._traffic else None

    def cost_at_the_same_tokens(self, placement: Placement) -> float | None:
        price = self._catalog.price_of(placement)
        return self._traffic.cost_now(price, self._in_service) if self._traffic else None

    def _expense(self, placement: Placement) -> float | None:
        """Which model is dearer is known even where the traffic is not."""
        return self._cost_of(self._traffic or _ANY_TRAFFIC, placement)

    def recommend(self, tried: Mapping[str, Measured], lower: Collection[str], why_untried: str) -> None:
        """Among the `lower` tiers. Only those can be asked for, so a standby or a remap is no choice."""
        tried = {name: each for name, each in tried.items() if name in lower}
        if passed := self._passed(tried):
            self._choose(passed, self._expense(self.applied))
            return
        open_ended = [(name, each.phase) for name, each in tried.items() if each.phase != "Failed"]
        if self._catalog.tier(self.applied.tier) and not open_ended and len(tried) == len(lower):
            self.notes.append("every lower tier failed" if lower else "it has no lower tier to move to")
            self._possible = None if self.now is None else 0.0
        elif open_ended:
            self.notes.append("the trial of {} ended as {}".format(*open_ended[0]))
        else:
            self.notes.append(why_untried)

    def replace(self, tried: Mapping[str, Measured], safe: Measured) -> None:
        """For a model in service that has failed: whatever passes is better, even if it costs more."""
        self._choose(self._passed(tried) or {safe.placement.tier: safe}, None)

    @staticmethod
    def _passed(tried: Mapping[str, Measured]) -> dict[str, Measured]:
        return {name: each for name, each in tried.items() if each.phase == "Passed"}

    def _choose(self, passed: Mapping[str, Measured], to_beat: float | None) -> None:
        catalog = self._catalog
        names = (tier.name for tier in catalog.spec.tiers if tier.name in passed)
        order = cheapest_first({name: catalog.price_of(passed[name].placement) for name in names})
        choice = best_saving({name: self._expense(passed[name].placement) for name in order}, to_beat)
        if choice is None:
            self.notes.append(f"{order[0]} passes, and would cost more")
            self._possible = None if self.now is None else 0.0
            return
        self._best = best = passed[choice]
        self._possible = less(self.now, self.cost(best.placement))
        self.notes += self._about_the_choice(best)

    def _about_the_choice(self, best: Measured) -> Iterator[str]:
        model, price = best.placement.model, self._catalog.price_of(best.placement)
        if price is None:
            yield f"{model} has no price"
        elif self._possible is None and self.now is not None:
            yield "the trial did not measure the tokens of both models"
        elif self._possible is not None and not (best.in_service or self._in_service):
            yield f"{model} is taken to need no fewer tokens than {self.applied.model}"
        if self._traffic and self._traffic.is_overstated_by(price):
            yield f"the cost on {model} is an upper bound, since it has no cachedInput price"
        if at := self._catalog.retires_at(model):
            yield f"{model} retires on {at:%Y-%m-%d}"

    def savings(self, key: ObjectKey, **more: Any) -> AgentSavings:
        best = self._best
        fields = {
            "namespace": key.namespace,
            "agent": key.name,
            "tier": self.applied.tier,
            "model": self.applied.model,
            "requests": self._traffic.requests if self._traffic else None,
            "currency": self._catalog.spec.currency,
            "monthly_cost": total([self.now]),
            "upper_bound": self._is_upper_bound,
            "recommended": best.placement.tier if best else None,
            "possible_saving": self._possible,
            "evidence": best.message if best else None,
            "notes": tuple(self.notes),
            "models": tuple(map(self._result, self._measured.values())),
        }
        return AgentSavings(**fields | more | ({"trial": best.trial} if best else {}))

    def _result(self, measured: Measured) -> ModelResult:
        placement, score = measured.placement, measured.score
        assert score is not None
        asked = score.passed + score.failed
        thousand = Traffic(1000, self._traffic.tokens if self._traffic else None)
        return ModelResult(
            tier=placement.tier,
            model=placement.model,
            phase=measured.phase,
            in_service=placement.fingerprint == self.applied.fingerprint,
            passed=score.passed,
            cases=asked,
            pass_rate=wilson(score.passed, asked),
            cost_per_thousand=total([self._cost_of(thousand, placement)]),
            monthly_cost=total([self.cost(placement)]),
        )
