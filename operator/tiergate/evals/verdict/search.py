"""A trial's search for the cheapest candidate that passes. Each candidate is one ordinary run."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Literal

from tiergate.api.catalog import Price
from tiergate.api.parts.verdict import Phase, RequestProfile, Verdict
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


def next_candidate(
    candidates: Sequence[str],
    verdicts: Mapping[str, Verdict],
    search: Search,
    *,
    ruled_out: Collection[str] = (),
    cost_in_service: float | None = None,
) -> str | None:
    """The one to try next, or None once the search is over. A failure rules out no other model."""
    if search == "Cheapest" and recommended(
        candidates, verdicts, ruled_out=ruled_out, cost_in_service=cost_in_service
    ):
        return None
    return next((name for name in candidates if name not in verdicts), None)


def recommended(
    candidates: Sequence[str],
    verdicts: Mapping[str, Verdict],
    *,
    ruled_out: Collection[str] = (),
    cost_in_service: float | None = None,
) -> str | None:
    """The candidate to move to, by the measured cost of 1,000 answers.

    Without `cost_in_service`, the baseline's cost is the one to beat.
    """
    passed = {
        name: verdicts[name]
        for name in candidates
        if name in verdicts and verdicts[name].phase == Phase.PASSED and name not in ruled_out
    }
    if cost_in_service is None:
        baselines = (_cost(verdict.baseline_profile) for verdict in passed.values())
        cost_in_service = min((cost for cost in baselines if cost is not None), default=None)
    return best_saving(
        {name: _cost(each.candidate_profile) for name, each in passed.items()}, cost_in_service
    )


def best_saving(costs: Mapping[str, float | None], in_service: float | None) -> str | None:
    """The recommendation among models that passed: the cheapest, and never one that is known to cost more.

    They come in the order of `cheapest_first`, which decides unless each has a cost.
    """
    no_dearer = [
        name for name, cost in costs.items() if cost is None or in_service is None or cost <= in_service
    ]
    known = {name: cost for name in no_dearer if (cost := costs[name]) is not None}
    if known and len(known) == len(no_dearer):
        return min(known, key=known.__getitem__)
    return next(iter(no_dearer), None)


def account_of(best: str | None, verdicts: Mapping[str, Verdict], ruled_out: Mapping[str, str]) -> str:
    """What a search found, for people. `ruled_out` says why a candidate may not be recommended."""
    passed = [name for name, verdict in verdicts.items() if verdict.phase == Phase.PASSED]
    remarks = [f"{name} passed, but {ruled_out[name]}" for name in passed if name in ruled_out]
    if best:
        found = f"{best} is the cheapest candidate that passed"
        return "; ".join([f"{found} and may serve", *remarks]) if remarks else found
    remarks += [f"{name} passed, and would cost more" for name in passed if name not in ruled_out]
    return "; ".join(remarks) or "no candidate passed"


def _cost(profile: RequestProfile | None) -> float | None:
    return profile.highest_cost_per_thousand if profile else None


def trial_input(
    run_input: RunInput, *, seed: str, candidates: int, earlier: Report | None = None
) -> RunInput:
    """A run's input as one of a trial's. `earlier` is the report or hand-over of the candidate before it."""
    terms = run_input.terms.replace(seed=seed, trial=True, candidates=candidates, attempt=1)
    run_input = run_input.replace(terms=terms)
    if earlier is None or why_not_comparable(run_input, earlier):
        return run_input
    if run_input.suite.harness:
        with suppress(NotReusable):
            return with_stored_baseline(
                run_input, earlier, now=earlier.candidate.measured_at, max_age=timedelta.max
            )
        return run_input
    blank = Measurement(
        placement=run_input.candidate.placement, measured_at=earlier.candidate.measured_at, outcomes=[]
    )
    shared = run_input.new_report(
        candidate=blank, baseline=shared_baseline(run_input, earlier), judge_test=earlier.judge_test
    )
    return run_input.replace(inherited=shared)
