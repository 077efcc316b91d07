"""`savings --prometheus` on a real Prometheus that has less data than the window. It needs promtool."""

import time
from datetime import timedelta

import pytest

from dev.testbed.monitoring import prometheus
from dev.testbed.processes import run
from tiergate.intake.usage.prometheus import query_usage

HOURS = 3
A_SECOND = {
    "litellm_proxy_total_requests_metric": 2,
    "litellm_input_tokens_metric": 2000,
    "litellm_input_cached_tokens_metric": 1600,
    "litellm_output_tokens_metric": 20,
}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder, start = tmp_path_factory.mktemp("prometheus"), int(time.time()) - HOURS * 3600
    lines = [
        f'{name}_total{{requested_model="shop.router",status_code="200"}} {rate * second} {start + second}\n'
        for name, rate in A_SECOND.items()
        for second in range(0, HOURS * 3600 + 1, 30)
    ]
    (folder / "samples").write_text("".join(lines) + "# EOF\n")
    run(
        [
            "promtool",
            "tsdb",
            "create-blocks-from",
            "openmetrics",
            "samples",
            "data",
        ],
        cwd=folder,
    )
    with prometheus(folder, [], {"groups": []}) as query:
        yield query.url


@pytest.mark.parametrize(("hours", "notes"), [(2, 0), (24, 1), (7 * 24, 1), (90 * 24, 1)])
def test_a_month_is_scaled_from_the_time_that_has_data(url, hours, notes):
    usage = query_usage(url, window=timedelta(hours=hours))
    traffic = usage.agents["shop", "router"]
    assert traffic.requests == pytest.approx(2 * 30 * 86400, rel=0.02)
    assert vars(traffic.tokens) == pytest.approx({"input": 1000, "cached": 800, "output": 10}, rel=0.001)
    assert sum("less than the window" in note for note in usage.notes) == notes
