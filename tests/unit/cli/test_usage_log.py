"""Traffic from a gateway's log: whose calls they are, and what a month of them is."""

import tempfile
from datetime import timedelta

import pytest

from dev.testbed.shop import DAY, DAY_START
from dev.testbed.team import jsonl
from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.costs.traffic import Tokens
from tiergate.intake.source import sources_of
from tiergate.intake.usage.log import read_log
from tiergate.intake.usage.spool import Spool


def call(second=0, alias="shop.router", key=None, **fields):
    usage = {"prompt_tokens_details": {"cached_tokens": 80}}
    return {
        "call_type": "acompletion",
        "startTime": DAY_START + second,
        "model": "openai/gpt-4o-2024-08-06",
        "model_group": alias,
        "prompt_tokens": 100,
        "completion_tokens": 10,
        "metadata": {"user_api_key_alias": key, "usage_object": usage},
    } | fields


@pytest.fixture
def read(tmp_path):
    def read(calls, **options):
        (path := tmp_path / "log.jsonl").write_text(jsonl(calls))
        return read_log("litellm", sources_of([str(path)], lambda *_: None), **options)

    return read


HOURLY = [call(hour * 3600) for hour in range(24)]


@pytest.mark.parametrize(
    "calls",
    [
        HOURLY,
        HOURLY[::-1],
        [*HOURLY, call(5, status="failure"), call(6, cache_hit=True)],
        [*HOURLY, call(3 * DAY, request_tags=["User-Agent: tiergate"])],
        [call(hour * 3600, **({} if hour else {"prompt_tokens": 0})) for hour in range(24)],
        [*HOURLY, call(-400 * DAY, alias="shop.wrong-clock")],
    ],
    ids=["plain", "newest first", "unbilled", "a scan's own", "one without tokens", "a wrong clock"],
)
def test_a_log_is_scaled_by_the_time_that_it_covers(read, calls):
    traffic = read(calls).usage().agents["shop", "router"]
    assert (traffic.requests, traffic.tokens) == (pytest.approx(720, rel=0.005), Tokens(100, 10, cached=80))


def test_a_log_with_no_times_has_no_month_until_its_window_is_given(read):
    calls = [call(startTime=None)] * 2
    assert not read(calls).usage().agents and "--window" in read(calls).notes[0]
    assert read(calls, window=timedelta(days=1)).usage().agents["shop", "router"].requests == 60


@pytest.mark.parametrize(
    ("logged", "by", "agents"),
    [
        ([call(key="team")], None, ["shop/router"]),
        ([call(key="team")], "key", ["n/team"]),
        (
            [call(alias="gpt-4o", key="Café Bot"), call(alias="premium", key="b.c")],
            None,
            ["n/b-c", "n/cafe-bot"],
        ),
        ([call(alias="gpt-4o")], None, ["n/unnamed"]),
        ([call(alias="../../x"), call(alias="x"), call(alias="客服")], None, ["n/agent-", "n/x", "n/x-"]),
    ],
)
def test_an_agent_is_the_first_name_that_is_more_than_a_models(read, logged, by, agents):
    found = sorted(map(str, read(logged, by=by, namespace="n", models=frozenset({"premium"})).agents))
    assert [name[: len(start)] for name, start in zip(found, agents, strict=True)] == agents


def test_a_name_with_no_namespace_is_the_one_agent_that_has_it(read):
    usage = read([call(0, alias="one"), call(60, alias="twin")]).usage()
    known = [ObjectKey("a", "one"), ObjectKey("a", "twin"), ObjectKey("b", "twin")]
    assert set(usage.among(known)) == {("a", "one"), ("", "twin")}


def test_a_file_of_another_format_is_refused(read):
    with pytest.raises(Problem, match="no call in the format litellm; it has records that are no LiteLLM"):
        read([{"resourceSpans": []}])


def test_the_calls_that_are_kept_come_from_the_whole_log(read):
    with tempfile.TemporaryFile() as file:
        spool = Spool(file, pool_size=200)
        ((arm,),) = read(map(call, range(2000)), spool=spool).agents.values()
        seconds = [each.time - DAY_START for each in spool.calls([arm.pool])]
    assert (arm.calls, len(seconds), seconds) == (2000, 200, sorted(set(seconds)))
    assert 80 < sum(second < 1000 for second in seconds) < 120
