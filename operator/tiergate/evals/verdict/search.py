"""A trial's search for the cheapest candidate that passes. Each candidate is one ordinary run."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Literal

from tiergate.api.catalog import Price
from tiergate.api.verdict import Phase, Verdict
from tiergate.evals.exchange.report import Measurement, Report
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.baseline import NotReusable, why_not_comparable, with_stored_baseline
from tiergate.evals.verdict.hand_over import shared_baseline

Search = Literal["Cheapest", "All"]


def cheapest_first(prices: Mapping[str, Price | None]) -> list[str]:
    """Takes the candidates best first. Unless all have a price, the lowest counts as the cheapest."""
    lowest_first = list(prices)[::-1]
    known = {name: price.input + price.output for name, price in prices.items() if price}
    return sorted(lowest_first, key=known.__getitem__) if len(known) == len(prices) else lowest_first


def next_candidate(candidates: Sequence[str], verdicts: Mapping[str, Verdict], search: Search) -> str | None:
    """None once the search is over. Price does not order quality, so a failure rules out no other model."""
    if search == "Cheapest" and recommended(candidates, verdicts):
        return None
    return next((name for name in candidates if name not in verdicts), None)


def recommended(candidates: Sequence[str], verdicts: Mapping[str, Verdict]) -> str | None:
    """The cheapest that passed: by the measured cost of an answer where all have one, or else the first."""
    passed = [name for name in candidates if name in verdicts and verdicts[name].phase == Phase.PASSED]
    profiles = {name: verdicts[name].candidate_profile for name in passed}
    costs = {
        name: p.cost_per_thousand for name, p in profiles.items() if p and p.cost_per_thousand is not None
    }
    if passed and len(costs) == len(passed):
        return min(passed, key=costs.__getitem__)
    return next(iter(passed), None)


def trial_input(plan: RunInput, *, seed: str, candidates: int, earlier: Report | None = None) -> RunInput:
    """A run's input as one of a trial's. `earlier` is the report or hand-over of the candidate before it."""
    terms = plan.terms.model_copy(
        update={"seed": seed, "trial": True, "candidates": candidates, "attempt": 1}
    )
    plan = plan.model_copy(update={"terms": terms})
    if earlier is None or why_not_comparable(plan, earlier):
        return plan
    if plan.suite.harness:
        with suppress(NotReusable):
            return with_stored_baseline(
                plan, earlier, now=earlier.candidate.measured_at, max_age=timedelta.max
            )
        return plan
    blank = Measurement(
        placement=plan.candidate.placement, measured_at=earlier.candidate.measured_at, outcomes=[]
    )
    shared = plan.new_report(candidate=blank, baseline=shared_baseline(plan, earlier))
    return plan.model_copy(update={"inherited": shared})
