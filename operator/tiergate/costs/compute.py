"""One agent's savings, from its records, trials and traffic."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from tiergate.api.catalog import Placement, TierCatalog
from tiergate.api.meta import ObjectKey
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.api.tiertrial import TierTrial, TrialCandidate
from tiergate.costs.measured import Measured, measured_models, measured_tokens, price_of
from tiergate.costs.model import AgentSavings, ModelResult, total
from tiergate.costs.traffic import Traffic
from tiergate.evals.verdict.search import best_saving, cheapest_first
from tiergate.evals.verdict.statistics import wilson
from tiergate.gate.records.tier_history import tier_before_the_gate
from tiergate.gate.rules.eligibility import Eligibility
from tiergate.gate.targets import baseline_for

_ANY_TRAFFIC = Traffic(requests=1e6)


def agent_savings(
    key: ObjectKey,
    records: Sequence[TierDecisionSpec],
    trials: Sequence[TierTrial],
    catalog: TierCatalog,
    traffic: Traffic | None,
    at: datetime | None = None,
) -> AgentSavings:
    """`records` are oldest first, and there is at least one."""
    return _Bill(records, trials, catalog, traffic, at or datetime.now(UTC)).savings(key)


def _less(before: float | None, after: float | None) -> float | None:
    return None if before is None or after is None else round(before - after, 6)


class _Bill:
    def __init__(
        self,
        records: Sequence[TierDecisionSpec],
        trials: Sequence[TierTrial],
        catalog: TierCatalog,
        traffic: Traffic | None,
        at: datetime,
    ) -> None:
        self._at = at
        self._records, self._trials, self._catalog, self._traffic = records, trials, catalog, traffic
        self._applied = applied = records[-1].applied.placement
        self._fresh = [trial for trial in trials if trial.is_fresh]
        self._tokens = measured_tokens(records[-1], trials)
        self._in_service = self._tokens.get(applied.fingerprint)
        self._now = self._cost(applied)
        self._notes = list(self._why_no_cost())

    def savings(self, key: ObjectKey) -> AgentSavings:
        trial, best, possible = self._recommendation()
        saved = self._saved()
        spent = [record.result.verdict.cost for record in self._records if record.result]
        return AgentSavings(
            namespace=key.namespace,
            agent=key.name,
            tier=self._applied.tier,
            model=self._applied.model,
            requests=self._traffic.requests if self._traffic else None,
            monthly_cost=total([self._now]),
            saved=saved,
            recommended=best.name if best else None,
            possible_saving=possible,
            evidence=best.message if best else None,
            trial=trial.metadata.name if trial else None,
            eval_cost=total([*spent, *(each.status.cost for each in self._trials)]),
            notes=tuple(self._notes),
            models=tuple(map(self._result, measured_models(self._records[-1], self._trials).values())),
        )

    def _why_no_cost(self) -> Iterator[str]:
        if self._traffic is None:
            yield "no traffic is known"
        if price_of(self._applied, self._catalog) is None:
            yield f"{self._applied.model} has no price"
        if self._traffic and not (self._in_service or self._traffic.tokens):
            yield "its tokens are not measured"

    def _cost(self, placement: Placement) -> float | None:
        return self._cost_of(self._traffic, placement) if self._traffic else None

    def _expense(self, placement: Placement) -> float | None:
        """Which model is dearer is known even where the traffic is not."""
        return self._cost_of(self._traffic or _ANY_TRAFFIC, placement)

    def _cost_of(self, traffic: Traffic, placement: Placement) -> float | None:
        price = price_of(placement, self._catalog)
        if placement.fingerprint == self._applied.fingerprint:
            return traffic.cost_now(price, self._in_service)
        return traffic.cost(price, self._tokens.get(placement.fingerprint), self._in_service)

    def _saved(self) -> float | None:
        origin = tier_before_the_gate(self._records, self._catalog)
        if self._traffic is None or self._now is None:
            return None
        if origin is None:
            return 0.0
        before = self._catalog.placement(origin) if self._catalog.tier(origin) else None
        if before is None or (price := price_of(before, self._catalog)) is None:
            self._notes.append(f"its earlier tier, {origin}, has no price")
            return None
        if (cost := self._cost(before)) is None:
            self._notes.append(f"saved assumes that {origin} took as many tokens")
            cost = self._traffic.cost_now(price, self._in_service)
        return _less(cost, self._now)

    def _recommendation(self) -> tuple[TierTrial | None, TrialCandidate | None, float | None]:
        """Only a lower tier can be asked for, so a standby or a remap is no recommendation."""
        catalog, lower = self._catalog, self._open_tiers()
        tried = {c.name: (t, c) for t in self._fresh for c in t.status.candidates if c.name in lower}
        passed = {name: pair for name, pair in tried.items() if pair[1].phase == "Passed"}
        if not passed:
            newest = self._fresh[-1] if self._fresh else None
            failed = {name for name, (_, candidate) in tried.items() if candidate.phase == "Failed"}
            settled = catalog.tier(self._applied.tier) is not None and failed == lower
            self._notes.append(self._why_no_pass(lower, [c for _, c in tried.values()], settled=settled))
            return newest, None, 0.0 if settled and self._now is not None else None
        order = cheapest_first({tier.name: tier.price for tier in catalog.spec.tiers if tier.name in passed})
        costs = {name: self._expense(passed[name][1].placement) for name in order}
        choice = best_saving(costs, self._expense(self._applied))
        if choice is None:
            self._notes.append(f"{order[0]} passes, and would cost more")
            return passed[order[0]][0], None, None if self._now is None else 0.0
        trial, best = passed[choice]
        saving = _less(self._now, self._cost(best.placement))
        if price_of(best.placement, catalog) is None:
            self._notes.append(f"{best.placement.model} has no price")
        elif saving is None and self._now is not None:
            self._notes.append("the trial did not measure the tokens of both models")
        if at := catalog.retires_at(best.placement.model):
            self._notes.append(f"{best.placement.model} retires on {at:%Y-%m-%d}")
        return trial, best, saving

    def _open_tiers(self) -> set[str]:
        """The lower tiers that may be recommended. Each of the others gets a note."""
        applied, catalogs = self._applied, {self._applied.catalog: self._catalog}
        if self._catalog.tier(applied.tier) is None:
            return set()
        eligibility = Eligibility(catalogs, self._at, self._records[-1])
        tiers = eligibility.tiers_to_try(applied, baseline_for(applied, self._catalog, catalogs))
        digest = next((t.status.eval_set.digest for t in reversed(self._fresh) if t.status.eval_set), None)
        objections = dict(tiers.passed_over)
        for placement in tiers.worth_trying:
            if objection := eligibility.why_not_recommended(placement, digest):
                objections[placement.tier] = objection
        self._notes += [f"{name} is left out: {each.cause}" for name, each in objections.items()]
        return {placement.tier for placement in tiers.worth_trying} - objections.keys()

    def _why_no_pass(self, lower: set[str], tried: list[TrialCandidate], *, settled: bool) -> str:
        if settled:
            return "every lower tier failed" if lower else "it has no lower tier to move to"
        if open_ended := [each for each in tried if each.phase != "Failed"]:
            return f"the trial of {open_ended[0].name} ended as {open_ended[0].phase}"
        if self._fresh:
            return "not every lower tier was tried"
        if not self._trials:
            return "it has no trial"
        return "its trial is stale" if self._trials[-1].is_finished else "its trial has not finished"

    def _result(self, measured: Measured) -> ModelResult:
        placement, score = measured.placement, measured.score
        assert score is not None
        price, asked = price_of(placement, self._catalog), score.passed + score.failed
        return ModelResult(
            tier=placement.tier,
            model=placement.model,
            phase=measured.phase,
            in_service=placement.fingerprint == self._applied.fingerprint,
            passed=score.passed,
            cases=asked,
            pass_rate=wilson(score.passed, asked),
            cost_per_thousand=total([measured.tokens.cost(price, 1000)])
            if price and measured.tokens
            else None,
            monthly_cost=total([self._cost(placement)]),
        )
