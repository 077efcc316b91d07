"""What a scan is about to do, for people."""

from collections.abc import Iterator

from tiergate.cli.ui.output import Block, Fields, Table, counted
from tiergate.costs.model import money
from tiergate.local.fleet import Forecast


def blocks(forecast: Forecast) -> Iterator[Block]:
    currency = forecast.currency
    rows = [
        [
            f"{item.namespace}/{item.agent}",
            item.tier or item.model,
            money(item.monthly_cost, currency, at_most=item.upper_bound),
            f"{item.cases:,}",
            f"{item.calls:,}",
            money(item.likely_cost, currency),
            "; ".join(
                [
                    *(f"check {tier}" for tier in item.check_up),
                    *[f"try {', '.join(item.candidates)}"] * bool(item.candidates),
                    *item.notes,
                ]
            )
            or "it has no lower tier",
        ]
        for item in forecast.items
    ]
    yield Table(["Agent", "On", "Cost a month", "Cases", "Calls", "Likely cost", "To do"], rows)
    yield from forecast.notes
    cost = "an unknown amount" if forecast.likely_cost is None else money(forecast.likely_cost, currency)
    calls = counted(forecast.calls, "call")
    yield Fields(
        [
            ("Cost a month now", money(forecast.monthly_cost, currency, at_most=forecast.upper_bound)),
            (
                "This scan",
                f"about {calls} for {cost}; less if verdicts come early",
            ),
        ]
    )
