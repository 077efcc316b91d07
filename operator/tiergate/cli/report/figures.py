"""What every report says alike: a side's time and cost, and the remarks on a result."""

from tiergate.api.parts.verdict import RequestProfile
from tiergate.costs.model import money
from tiergate.evals.checks.reference import MatchesReference
from tiergate.evals.exchange.report import Report

PROFILE_HEADER = ("p50", "p95", "Cost/1,000")
_AGREEMENT = "These scores are agreement with logged answers, not correctness."
_COSTS_MORE = "The candidate costs more per answer than the baseline, so this change saves nothing."


def profile_cells(profile: RequestProfile | None, currency: str | None) -> list[str]:
    """The cells under PROFILE_HEADER. What was not measured, or has no price, is a dash and never zero."""
    known = profile or RequestProfile()
    times = ["-" if each is None else f"{each:.2f}s" for each in (known.p50_seconds, known.p95_seconds)]
    if (cost := known.highest_cost_per_thousand) is None:
        return [*times, "-"]
    at_most = known.cost_per_thousand is None
    return [*times, money(cost, currency, at_most=at_most, form=",.2f" if cost >= 1 else ".3g")]


def is_agreement(report: Report | None) -> bool:
    outcomes = (outcome for side in report.sides.values() for outcome in side.outcomes) if report else ()
    return any(
        each.agreement or any(check.type == MatchesReference.type for check in each.checks)
        for each in outcomes
    )


def remarks(*, agreement: bool = False, costs_more: bool = False) -> list[str]:
    return [_AGREEMENT] * agreement + [_COSTS_MORE] * costs_more
