"""Reads monthly traffic from Prometheus: by default from LiteLLM's metrics, by each agent's alias."""

import math
from collections import defaultdict
from datetime import timedelta

import httpx

from tiergate.api.base import clip
from tiergate.api.meta import ObjectKey
from tiergate.cli.ui.terminal import CommandError
from tiergate.cli.usage.traffic import Traffic

MONTH = timedelta(days=30)

_REQUESTS = 'litellm_proxy_total_requests_metric_total{status_code="200"}'
_TOKENS = ("litellm_input_tokens_metric_total", "litellm_output_tokens_metric_total")


def query_usage(
    url: str, *, window: timedelta, requests_query: str | None = None, token: str | None = None
) -> dict[ObjectKey, Traffic]:
    """The mean rate over `window`, for a month. `requests_query` gives requests a second."""

    def rate(series: str) -> str:
        return f"sum by (requested_model) (rate({series}[{int(window.total_seconds())}s]))"

    with httpx.Client(headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=120) as client:
        requests = _monthly(client, url, requests_query or rate(_REQUESTS))
        inputs, outputs = ({} if requests_query else _monthly(client, url, rate(name)) for name in _TOKENS)
    return {key: Traffic.of(n, inputs.get(key) or None, outputs.get(key)) for key, n in requests.items()}


def _monthly(client: httpx.Client, url: str, query: str) -> dict[ObjectKey, float]:
    totals: defaultdict[ObjectKey, float] = defaultdict(float)
    try:
        response = client.post(f"{url.rstrip('/')}/api/v1/query", data={"query": query})
        if not response.is_success:
            raise CommandError(f"Prometheus answered {response.status_code}: {clip(response.text, 300)}")
        answer = response.json()
        if warnings := answer.get("warnings"):
            raise CommandError(f"Prometheus may have left data out: {clip(str(warnings[0]), 300)}")
        for series in answer["data"]["result"]:
            rate = float(series["value"][1])
            if (key := _agent(series["metric"])) and math.isfinite(rate) and rate >= 0:
                totals[key] += rate * MONTH.total_seconds()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise CommandError(f"cannot ask Prometheus: {error or type(error).__name__}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise CommandError("the answer is not an instant vector from Prometheus; check the URL") from None
    return totals


def _agent(labels: dict[str, str]) -> ObjectKey | None:
    if "agent" in labels and "namespace" in labels:
        return ObjectKey(labels["namespace"], labels["agent"])
    namespace, _, agent = labels.get("requested_model", "").partition(".")
    return ObjectKey(namespace, agent) if agent else None
