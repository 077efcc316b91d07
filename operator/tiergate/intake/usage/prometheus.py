"""Reads monthly traffic from Prometheus: by default from LiteLLM's metrics, by each agent's alias."""

import asyncio
import math
from collections import defaultdict
from datetime import timedelta

from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.clients.prometheus import Prometheus, QueryError, tenant_header
from tiergate.costs.traffic import Traffic

MONTH = timedelta(days=30)

_REQUESTS = 'litellm_proxy_total_requests_metric_total{status_code="200"}'
_TOKENS = ("litellm_input_tokens_metric_total", "litellm_output_tokens_metric_total")


def query_usage(
    url: str,
    *,
    window: timedelta,
    requests_query: str | None = None,
    token: str | None = None,
    tenant: str | None = None,
) -> dict[ObjectKey, Traffic]:
    """The mean rate over `window`, for a month. `requests_query` gives requests a second."""

    def rate(series: str) -> str:
        return f"sum by (requested_model) (rate({series}[{int(window.total_seconds())}s]))"

    prometheus = Prometheus(url, token, headers=tenant_header(tenant), answer_seconds=120)
    requests = _monthly(prometheus, requests_query or rate(_REQUESTS))
    inputs, outputs = ({} if requests_query else _monthly(prometheus, rate(name)) for name in _TOKENS)
    return {key: Traffic.of(n, inputs.get(key) or None, outputs.get(key)) for key, n in requests.items()}


def _monthly(prometheus: Prometheus, query: str) -> dict[ObjectKey, float]:
    try:
        samples = asyncio.run(prometheus.samples(query))
    except QueryError as error:
        raise Problem(
            Reason.USAGE_ERROR, f"{error} ({error.detail})" if error.detail else str(error)
        ) from None
    totals: defaultdict[ObjectKey, float] = defaultdict(float)
    for labels, rate in samples:
        if (key := _agent(labels)) and math.isfinite(rate) and rate >= 0:
            totals[key] += rate * MONTH.total_seconds()
    return totals


def _agent(labels: dict[str, str]) -> ObjectKey | None:
    if "agent" in labels and "namespace" in labels:
        return ObjectKey(labels["namespace"], labels["agent"])
    namespace, _, agent = labels.get("requested_model", "").partition(".")
    return ObjectKey(namespace, agent) if agent else None
