"""What a run cost, and what one answer of each model takes in time and money."""

from collections.abc import Sequence
from math import ceil
from statistics import fmean

from tiergate.api.base import Json
from tiergate.api.catalog import Price
from tiergate.api.parts.verdict import RequestProfile, Verdict
from tiergate.evals.exchange.report import Measurement, Report, TokenUsage
from tiergate.evals.exchange.run_input import ResolvedModel, RunInput

_MOST = 10**15  # A record has to hold these figures, whatever a report says.


def _bills(run_input: RunInput, report: Report) -> list[tuple[TokenUsage, Price | None]]:
    asked = report.baseline.usage if report.baseline and not report.baseline.reused else None
    bills = [
        (report.candidate.usage, run_input.candidate),
        (asked, run_input.baseline),
        (report.judge_usage, run_input.judge),
    ]
    return [(usage, model.price if model else None) for usage, model in bills if usage]


def spent(run_input: RunInput, report: Report) -> tuple[int, float | None]:
    """The tokens that this run itself used, and the cost of those that have a price."""
    counts = [
        (_bounded(usage.input_tokens), _bounded(usage.output_tokens), _bounded(usage.cached_tokens), price)
        for usage, price in _bills(run_input, report)
    ]
    costs = [price.cost(sent, received, cached) for sent, received, cached, price in counts if price]
    tokens = sum(sent + received for sent, received, *_ in counts)
    return _bounded(tokens), round(sum(costs), 9) if costs else None


def terms_of_cost(run_input: RunInput, report: Report) -> Json:
    """The fields of a verdict that say how to read its costs."""
    prices = [(usage, price) for usage, price in _bills(run_input, report) if price]
    overstated = any(price.overstates(usage.cached_tokens) for usage, price in prices)
    return {
        "currency": run_input.candidate.currency if prices else None,
        "cost_is_upper_bound": overstated or None,
    }


def percentile(values: Sequence[float], percent: int) -> float | None:
    """By nearest rank, so it is one of the values."""
    return sorted(values)[ceil(percent * len(values) / 100) - 1] if values else None


def profile_of(side: Measurement, model: ResolvedModel) -> RequestProfile | None:
    answers, price = [outcome for outcome in side.outcomes if outcome.result != "Error"], model.price
    seconds = [outcome.seconds for outcome in answers if outcome.seconds is not None]
    counts = [
        (o.input_tokens, o.output_tokens or 0, o.cached_tokens or 0)
        for o in answers
        if o.input_tokens is not None
    ]
    if not (seconds or counts):
        return None
    times = {"p50_seconds": percentile(seconds, 50), "p95_seconds": percentile(seconds, 95)}
    if not counts:
        return RequestProfile(**times)
    sent, received, cached = map(fmean, zip(*counts, strict=True))
    cost = round(1000 * price.cost(sent, received, cached), 9) if price else None
    is_upper_bound = price is not None and price.overstates(cached)
    return RequestProfile(
        **times,
        input_tokens=round(sent, 2),
        output_tokens=round(received, 2),
        cached_tokens=round(cached, 2) or None,
        cost_per_thousand=None if is_upper_bound else cost,
        cost_per_thousand_at_most=cost if is_upper_bound else None,
    )


def costs_more(verdict: Verdict) -> bool:
    """Whether an answer of the candidate costs more than one of the baseline, as when it writes more."""
    profiles = verdict.candidate_profile, verdict.baseline_profile
    ours, theirs = (profile.highest_cost_per_thousand if profile else None for profile in profiles)
    return ours is not None and theirs is not None and ours > theirs


def _bounded(tokens: int) -> int:
    return max(0, min(tokens, _MOST))
