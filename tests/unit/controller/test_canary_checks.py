"""What the watch makes of a canary's samples, beside those of the other arm."""

import asyncio
from datetime import UTC, datetime, timedelta
from math import inf, nan

import pytest
from pydantic import ValidationError

from dev.error_rates.canaries import outcomes
from tiergate.api.parts.watch import Watch, WatchCheck
from tiergate.controller.watch import watcher
from tiergate.controller.watch.watcher import StepUnderWay, Subject
from tiergate.gate.rules.arms import compared
from tiergate.gate.rules.watch_checks import Samples

NOW = datetime(2030, 1, 1, tzinfo=UTC)
CHECK = {"name": "errors", "query": "value $arm", "requests": "requests $arm", "minRequests": 10}
RISE, FALL = {"maxIncrease": 0.02}, {"maxDecrease": 0.05}


@pytest.mark.parametrize(
    ("limits", "canary", "other", "state"),
    [
        (RISE, (0.02, 1000), (0.01, 9000), "Within"),
        (RISE, (0.06, 1000), (0.01, 9000), "Past"),
        (RISE, (0.06, 50), (0.01, 9000), "Unclear"),
        (RISE, (0.06, 1000), (0, 20), "Unclear"),
        (RISE, (1, 10), (0.01, 200), "Past"),
        (RISE, (1.02, 10), (0.01, 200), "Past"),  # Two counters are not scraped at one moment.
        (RISE, (1, 9), (0.01, 200), "NoData"),
        (RISE, (0, 100), (0, 9), "NoData"),
        (RISE, (0, 100), (nan, 100), "NoData"),
        (RISE, (0, 100), (1, 900), "Within"),
        (RISE, (1, 100), (1, 900), "NoData"),
        (RISE | {"max": 0.1}, (1, 100), (1, 900), "Unclear"),
        (RISE | {"max": 0.1}, (0.5, 100), (0.5, 900), "Unclear"),
        (RISE | {"max": 0.1}, (0.105, 10**6), (0.095, 10**6), "Past"),
        ({"maxIncrease": 2}, (9, 100), (3, 900), "Past"),
        ({"maxIncrease": 2}, (6, 10), (3, 900), "Unclear"),
        ({"maxIncrease": 2}, (inf, 10), (3, 900), "Past"),
        ({"maxIncrease": 2}, (inf, 10), (inf, 900), "NoData"),
        ({"maxIncrease": 2}, (0.4, 10), (0.3, 900), "Within"),
        (FALL, (0.7, 200), (0.9, 2000), "Past"),
        (FALL, (0.8, 20), (0.9, 2000), "Unclear"),
        (FALL, (1, 200), (0.9, 2000), "Within"),
        (FALL, (0, 200), (0, 2000), "NoData"),
        (FALL | {"min": 0.5}, (0.4, 200), (0.4, 2000), "Unclear"),
        (FALL, (-3, 500), (-1, 2000), "Past"),
    ],
)
def test_a_difference_counts_only_beyond_chance(limits, canary, other, state):
    arms = (Samples([{0: value}], [{0: requests}]) for value, requests in (canary, other))
    assert compared(WatchCheck.model_validate(CHECK | limits), range(1), *arms)[0].state == state


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"requests": None, "minRequests": None}, "need requests"),
        ({"query": "errors{a=$alias}"}, "select by"),
    ],
)
def test_a_comparison_that_could_not_fail_is_refused(fields, fault):
    with pytest.raises(ValidationError, match=fault):
        WatchCheck.model_validate(CHECK | RISE | fields)


class Past:
    """A Prometheus for which the canary's value is a function of the minutes before now."""

    url, slots = "set", asyncio.Semaphore(8)

    def __init__(self, value, copies=1):
        self._value, self._copies = value, copies

    async def series(self, query, times):
        assert len(times) <= 361
        value = {'value "new"': self._value, 'value "old"': lambda _: 0.01}.get(query, lambda _: 1000)
        found = {at: value((NOW.timestamp() - at) / 60) for at in times}
        return [{at: each for at, each in found.items() if each is not None}] * self._copies


@pytest.fixture
def look(monkeypatch):
    monkeypatch.setattr(watcher.clock, "now", lambda: NOW)

    async def look(past, *, loaded=40, lasting=30, checks=(CHECK | RISE,), is_canary=True):
        """The times are in minutes."""
        loaded_at = NOW - timedelta(minutes=loaded)
        step = StepUnderWay({"arm": "old", "model": "m"}, timedelta(minutes=lasting), loaded_at, 7)
        since, names = loaded_at - timedelta(hours=1), {"arm": "new", "model": "m"}
        watch = Watch.model_validate({"checks": checks})
        return await watcher.look(past, Subject(watch, since, NOW, names, step if is_canary else None))

    return look


@pytest.mark.parametrize(
    ("value", "times", "state", "is_enough"),
    [
        (lambda _: 0.01, {}, "Healthy", True),
        (lambda _: 0.01, {"loaded": 29}, "Healthy", False),
        (lambda ago: None if 5 < ago < 20 else 0.01, {}, "Healthy", False),
        (lambda ago: None if 5 < ago < 20 else 0.01, {"loaded": 50}, "Healthy", True),
        (lambda ago: None if ago < 1 else 0.01, {}, "NoData", False),
        (lambda ago: 0.035 if 5 < ago < 12 else 0.01, {}, "Healthy", False),
        (lambda ago: 0.035 if ago % 7 > 2 else 0.01, {"loaded": 600}, "Healthy", False),
        (lambda ago: 0.2 if ago < 2 else 0.01, {}, "Pending", False),
        (lambda ago: 0.2 if 50 < ago < 60 else 0.01, {}, "Breached", False),
        (lambda _: 0.01, {"loaded": 1500, "lasting": 1440}, "Healthy", True),
        (lambda ago: 0.01 if ago % 1440 < 480 else None, {"loaded": 2880, "lasting": 1440}, "Healthy", False),
        (lambda ago: 0.01 if ago % 1440 < 480 else None, {"loaded": 5760, "lasting": 1440}, "Healthy", True),
    ],
)
async def test_a_step_ends_once_its_healthy_time_adds_up(look, value, times, state, is_enough):
    found = await look(Past(value), **times)
    assert (found.state, found.completes) == (state, 7 if is_enough else None)


async def test_every_check_must_have_had_its_time(look):
    silent = CHECK | {"name": "silent", "max": 0.1}
    steady = CHECK | {"name": "steady", "query": "other $arm", "max": 1000}
    assert (await look(Past(lambda ago: 0 if ago < 10 else None), checks=[silent, steady])).completes is None


@pytest.mark.parametrize("limit", [RISE, {"max": 1000}])
async def test_checks_that_cannot_tell_the_arms_apart_end_no_step(look, limit):
    found = await look(Past(lambda _: 0), checks=[CHECK | limit | {"query": "value $model"}])
    assert (found.state, found.completes) == ("Error", None) and "select by $arm" in found.message


async def test_a_comparison_needs_one_series_and_a_canary(look):
    assert "aggregate" in (await look(Past(lambda _: 0, copies=2))).message
    assert "no canary" in (await look(Past(lambda _: 1), is_canary=False)).message
    bounded = CHECK | RISE | {"max": 0.1}
    assert (await look(Past(lambda _: 1), checks=[bounded], is_canary=False)).state == "Breached"


def test_the_examples_error_rates_in_brief():
    """`make error-rates` has 500 of each."""
    for per_second in (1, 10, 100):
        assert outcomes(per_second, 15) == {"promoted": 15}
    assert outcomes(10, 20, errors=(0.01, 0.06)) == {"rolled back": 20}
    assert outcomes(1, 20, errors=(0.01, 1)) == {"rolled back": 20}
    assert outcomes(10, 1, errors=(0.6, 0.6)) == {"waiting": 1}
