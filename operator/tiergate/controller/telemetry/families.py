"""Builds the gauges that are made afresh at each scrape."""

from collections.abc import Iterable

from prometheus_client.core import GaugeMetricFamily

Series = tuple[Iterable[str], float]  # The labels' values, and the value.


def gauge(name: str, text: str, labels: list[str], series: Iterable[Series]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"tiergate_{name}", text, labels=labels)
    for values, value in series:
        family.add_metric(list(values), value)
    return family
