"""Reads monthly traffic from Prometheus: by default from LiteLLM's metrics, by each agent's alias."""

import asyncio
import math
from collections import defaultdict
from datetime import timedelta

from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.clients.prometheus import Prometheus, QueryError, Sample, tenant_header
from tiergate.costs.traffic import MONTH, Traffic, Usage, scaled

_REQUESTS = 'litellm_proxy_total_requests_metric_total{status_code="200"}'
_TOKENS = [f"litellm_{kind}_tokens_metric_total" for kind in ("input", "output", "input_cached")]
_STEPS = 1000  # At which the window is searched for data. A step is at least a second.


def query_usage(
    url: str,
    *,
    window: timedelta,
    requests_query: str | None = None,
    token: str | None = None,
    tenant: str | None = None,
) -> Usage:
    """The mean rate over `window`, for a month. `requests_query` gives requests a second."""
    prometheus = Prometheus(url, token, headers=tenant_header(tenant), answer_seconds=120)
    if requests_query:
        return Usage({key: Traffic(n) for key, n in _monthly(prometheus, requests_query).items()})
    covered = _covered(prometheus, window)

    def monthly(series: str) -> dict[ObjectKey, float]:
        return _monthly(prometheus, f"sum by (requested_model) (rate({series}[{covered}s]))")

    requests, inputs, outputs, cached = map(monthly, (_REQUESTS, *_TOKENS))
    agents = {
        key: Traffic.of(n, inputs.get(key) or None, outputs.get(key), cached.get(key))
        for key, n in requests.items()
    }
    if covered > 0.99 * window.total_seconds():
        return Usage(agents)
    return Usage(
        agents, (f"Prometheus has data for less than the window. {scaled(timedelta(seconds=covered))}",)
    )


def _covered(prometheus: Prometheus, window: timedelta) -> int:
    """The seconds since the window's first sample. A rate over more would count the rest as idle."""
    seconds = int(window.total_seconds())
    step = max(1, seconds // _STEPS)
    while True:
        present = f"count(count_over_time({_REQUESTS}[{step}s]))"
        found = _samples(prometheus, f"time() - min_over_time(timestamp({present})[{seconds}s:{step}s])")
        # The first sample is within the step before that time. With none, it is within the last step.
        seconds = min(seconds, step + (math.ceil(found[0][1]) if found else 0))
        if step <= (finer := max(1, seconds // _STEPS)) * 2:
            return seconds
        step = finer


def _samples(prometheus: Prometheus, query: str) -> list[Sample]:
    try:
        return asyncio.run(prometheus.samples(query))
    except QueryError as error:
        raise Problem(
            Reason.USAGE_ERROR, f"{error} ({error.detail})" if error.detail else str(error)
        ) from None


def _monthly(prometheus: Prometheus, query: str) -> dict[ObjectKey, float]:
    totals: defaultdict[ObjectKey, float] = defaultdict(float)
    for labels, rate in _samples(prometheus, query):
        if (key := _agent(labels)) and math.isfinite(rate) and rate >= 0:
            totals[key] += rate * MONTH.total_seconds()
    return totals


def _agent(labels: dict[str, str]) -> ObjectKey | None:
    if "agent" in labels and "namespace" in labels:
        return ObjectKey(labels["namespace"], labels["agent"])
    namespace, _, agent = labels.get("requested_model", "").partition(".")
    return ObjectKey(namespace, agent) if agent else None
