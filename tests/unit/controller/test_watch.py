"""What the watch asks Prometheus, and what it makes of the answers."""

import asyncio
import socket
import ssl
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from math import inf, nan

import aiohttp
import pytest
import trustme
from aiohttp import web
from pydantic import ValidationError

from tiergate.api.watch import Watch, WatchCheck
from tiergate.controller.settings import Settings
from tiergate.controller.watch import watcher
from tiergate.controller.watch.checks import reading, times_to_ask
from tiergate.controller.watch.prometheus import Prometheus
from tiergate.controller.watch.promql import fill

NOW = datetime(2030, 1, 1, tzinfo=UTC)
NAMES = {"namespace": "pay", "agent": "mcc", "alias": "pay.mcc", "model": "a\"b'\\ `$agent`+"}
ERRORS = {"name": "errors", "query": "q", "max": 0.1, "for": "2s"}
COUNTED = {"requests": "r", "minRequests": 10}


@pytest.mark.parametrize(
    ("query", "filled"),
    [
        ('up{a="$alias",b="${namespace}_x/$agent"}', 'up{a="pay.mcc",b="pay_x/mcc"}'),
        ('up{m="$model"}', r"""up{m="a\"b'\\ `$agent`+"}"""),
        ("up{m='$model'}", r"""up{m='a"b\'\\ `$agent`+'}"""),
        ('up{a=~"(.*/)?$alias",b !~ "$alias"}', r'up{a=~"(.*/)?pay\\.mcc",b !~ "pay\\.mcc"}'),
        ('up{m=~"$model"}', r"""up{m=~"a\"b'\\\\ `\\$agent`\\+"}"""),
        (r"up{a=~`\d$alias`}", r'up{a=~"\\dpay\\.mcc"}'),
        ("up{a=$alias,b=~${alias}}", r'up{a="pay.mcc",b=~"pay\\.mcc"}'),
        ('label_replace(up, "a", "$1$models", "b", "(.*)$")',) * 2,
        ('# it\'s $agent\nup{a="$agent#"}', '# it\'s $agent\nup{a="mcc#"}'),
    ],
)
def test_names_stay_text(query, filled):
    assert fill(query, NAMES) == filled


@pytest.mark.parametrize(
    ("fields", "values", "requests", "state"),
    [
        ({}, [[0.5, 0.2, inf]], [], "Breached"),
        ({}, [[0, 0, 0], [0.5, 0.5, 0.5]], [], "Breached"),
        ({"max": None, "min": 0.9}, [[0.5, 0.5, 0.5]], [], "Breached"),
        ({"for": "0s"}, [[0.5]], [], "Breached"),
        ({}, [[0.5, 0.5]], [], "Pending"),
        ({}, [[0.1, 0.5, 0.5]], [], "Pending"),
        ({}, [[0.5, None, 0.5]], [], "Pending"),
        ({}, [[0.5, nan, 0.5]], [], "Pending"),
        ({}, [[0.5, 0.5, 0], [0, 0, 0.5]], [], "Pending"),
        ({}, [[0.5, 0.5, 0.1]], [], "Healthy"),
        ({}, [[0.5, 0.5, None]], [], "NoData"),
        ({}, [[0, 0, 0], [0.5, 0.5, nan]], [], "NoData"),
        (COUNTED, [[1, 1, 1]], [[5, 5, 5], [5, 5, 5]], "Breached"),
        (COUNTED, [[1, 1, 1]], [[9, 10, 10]], "Pending"),
        (COUNTED, [[1, 1, 1]], [[10, 10, 9]], "NoData"),
        (COUNTED, [[0, 0, 0]], [], "NoData"),
        (COUNTED, [[0, 0, 0]], [[nan, nan, nan]], "NoData"),
    ],
)
def test_what_samples_mean(fields, values, requests, state):
    def series(rows):
        return [{at: value for at, value in enumerate(row) if value is not None} for row in rows]

    check = WatchCheck.model_validate(ERRORS | fields)
    assert reading(check, range(len(values[0])), series(values), series(requests))[0] == state


@pytest.mark.parametrize(("age", "span"), [(-5, 0), (9, 0), (299, 290), (300, 300), (7000, 300)])
def test_no_sample_from_before_the_change_is_asked_for(age, span):
    times = times_to_ask(WatchCheck(name="a", query="q", max=1), NOW - timedelta(seconds=age), NOW)
    assert (times[-1], times[-1] - times[0]) == (NOW.timestamp(), span)


@pytest.mark.parametrize(
    "fields", [{"max": None}, {"min": 1}, {"requests": "r"}, {"minRequests": 1}, {"for": "2h"}]
)
def test_a_check_that_could_not_both_pass_and_fail_is_refused(fields):
    with pytest.raises(ValidationError):
        Watch.model_validate({"checks": [ERRORS | fields]})


@asynccontextmanager
async def answering(handle, tls=None):
    runner = web.ServerRunner(web.Server(handle, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener, ssl_context=tls).start()
    try:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}/"
    finally:
        await runner.cleanup()


async def always(value, request, **fields):
    form = await request.post()
    times = range(int(form["start"]), int(form["end"]) + 1, int(form["step"]))
    result = [{"metric": {}, "values": [[at, value] for at in times]}]
    return web.json_response({"status": "success", "data": {"result": result}, **fields})


async def finding(url, checks=(ERRORS,), **settings):
    since = datetime.now(UTC) - timedelta(minutes=1)
    subject = watcher.Subject(Watch.model_validate({"checks": checks}), since, NOW, NAMES)
    async with aiohttp.ClientSession() as session:
        settings = Settings(runs_namespace="runs", runner_image="i", prometheus_url=url, **settings)
        return await watcher.look(Prometheus(settings, session), subject)


@pytest.mark.parametrize(
    ("answer", "state", "saying"),
    [
        (lambda r: always("0.5", r), "Breached", "errors has been above 0.1 for 2s, and is at 0.5"),
        (lambda r: always("0", r, warnings=["PromQL info: not a counter"]), "Healthy", "within its limits"),
        (lambda r: always("NaN", r), "NoData", "NaN"),
        (lambda r: always("0.5", r, warnings=["a store is down"]), "Error", "partial"),
        (lambda r: asyncio.sleep(0, web.Response(text="<html>Sign in")), "Error", "not a range of numbers"),
        (lambda r: asyncio.sleep(0, web.Response(status=401)), "Error", "answered 401"),
        (lambda r: asyncio.sleep(0, web.Response(body=b" " * 2**21)), "Error", "too many series"),
    ],
)
async def test_only_a_whole_answer_counts(answer, state, saying):
    async with answering(answer) as url:
        found = await finding(url)
    assert found.state == state and saying in found.message


async def test_a_check_with_no_answer_is_not_healthy_and_hides_no_breach(monkeypatch):
    async def answer(request):
        query = (await request.post())["query"]
        return await (asyncio.Event().wait() if query == "slow" else always(query, request))

    monkeypatch.setattr(watcher, "ANSWER_SECONDS", 1)
    slow = ERRORS | {"name": "slow", "query": "slow"}
    async with answering(answer) as url:
        found = await asyncio.gather(*(finding(url, [slow, ERRORS | {"query": value}]) for value in "01"))
    assert [each.state for each in found] == ["Error", "Breached"]
    assert "cannot be reached" in (await finding(url)).message
    assert "prometheus.url" in (await finding("")).message


async def test_the_token_and_the_ca_are_read_for_each_query(tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    token, ca, sent = tmp_path / "token", tmp_path / "ca.crt", []

    def answer(request):
        sent.append((request.path, request.headers["Authorization"]))
        return always("0", request)

    async with answering(answer, tls) as url:
        assert "not trusted" in (await finding(url)).message
        assert (
            "token for Prometheus is not mounted" in (await finding(url, prometheus_token_file=token)).message
        )
        authority.cert_pem.write_to_path(ca)
        for secret in ("one", "two"):
            token.write_text(f"{secret}\n")
            assert (await finding(url, prometheus_token_file=token, prometheus_ca_file=ca)).state == "Healthy"
    assert sent == [("/api/v1/query_range", "Bearer one"), ("/api/v1/query_range", "Bearer two")]
