"""What the watch asks Prometheus, and what it makes of the answers."""

import asyncio
import socket
import ssl
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from math import inf, nan
from unittest.mock import Mock

import pytest
import trustme
from aiohttp import web
from pydantic import ValidationError

from tiergate.api.parts.watch import Watch, WatchCheck
from tiergate.api.problem import Problem
from tiergate.controller.settings import Settings
from tiergate.controller.watch import watcher
from tiergate.controller.watch.promql import fill
from tiergate.gate.rules.watch_checks import Samples, marks_of, reading, times_to_ask
from tiergate.intake.usage.prometheus import query_usage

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
        ({}, [[0.5, None, 0.5, nan, 0.5]], [], "Breached"),
        ({}, [[0.5, 0.5, 0.5, 0, 0, 0, None]], [], "Breached"),
        ({}, [[0, 0, 0, 0.5, 0.5, 0.5]], [], "Breached"),
        ({}, [[0.5, 0.5, 0, 0, 0.5, 0.5]], [], "Pending"),
        (COUNTED, [[1, 0, 1, 0, 1]], [[10, 1, 10, 1, 10]], "Breached"),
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
    times = range(len(values[0]))
    assert (
        reading(check, times, marks_of(check, times, Samples(series(values), series(requests))))[0] == state
    )


@pytest.mark.parametrize("between", [0, nan, None], ids=["good traffic", "no traffic", "no series"])
@pytest.mark.parametrize(
    ("bad", "every", "breached_after"),
    [(9, 15, range(16, 24)), (9, 999, None), (1, 999, None), (1, 30, None)],
)
def test_bursts_of_errors_add_up_and_a_spike_does_not(bad, every, between, breached_after):
    check = WatchCheck.model_validate(ERRORS | {"for": "10m"})

    def state(minute):
        times = times_to_ask(check.lasting, NOW, NOW + timedelta(minutes=minute))
        series = {at: 1 if (at - NOW.timestamp()) / 60 % every < bad else between for at in times}
        samples = Samples([{at: v for at, v in series.items() if v is not None}])
        return reading(check, times, marks_of(check, times, samples))[0]

    first = next((minute for minute in range(120) if state(minute) == "Breached"), None)
    assert first in (breached_after or [None])


@pytest.mark.parametrize(
    ("age", "ago"), [(-5, []), (6, []), (7, [7]), (50, [47, 27, 7]), (9000, range(7207, 0, -20))]
)
def test_the_times_are_multiples_of_the_step_since_the_change(age, ago):
    now = NOW + timedelta(seconds=7)
    times = times_to_ask(timedelta(minutes=5), now - timedelta(seconds=age), now)
    assert [now.timestamp() - at for at in times] == list(ago)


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


def client(url, **settings):
    settings = Settings(runs_namespace="runs", runner_image="i", prometheus_url=url, **settings)
    return watcher.prometheus_of(settings)


def subject(checks=(ERRORS,)):
    now, hour = datetime.now(UTC), timedelta(hours=1)
    return watcher.Subject(Watch.model_validate({"checks": checks}), now - hour, now + hour, NAMES)


async def finding(url, checks=(ERRORS,), **settings):
    return await watcher.look(client(url, **settings), subject(checks))


@pytest.mark.parametrize(
    ("answer", "state", "saying"),
    [
        (lambda r: always("0.5", r), "Breached", "errors has been above 0.1 for 2s, and was at 0.5"),
        (lambda r: always("0", r, warnings=["PromQL info: not a counter"]), "Healthy", "within its limits"),
        (lambda r: always("NaN", r), "NoData", "NaN"),
        (lambda r: always("0.5", r, warnings=["a store is down"]), "Error", "partial"),
        (lambda r: always("0", r, isPartial=True), "Error", "partial"),
        (lambda r: always("0", r, isPartial=False), "Healthy", "within its limits"),
        (lambda r: asyncio.sleep(0, web.Response(text="<html>Sign in")), "Error", "not a range of numbers"),
        (lambda r: asyncio.sleep(0, web.Response(status=401)), "Error", "answered 401"),
        (lambda r: asyncio.sleep(0, web.Response(body=b" " * 2**24)), "Error", "too many series"),
    ],
)
async def test_only_a_whole_answer_counts(answer, state, saying):
    async with answering(answer) as url:
        found = await finding(url)
    assert found.state == state and saying in found.message


async def test_a_check_with_no_answer_is_not_healthy_and_hides_no_breach():
    async def answer(request):
        query = (await request.post())["query"]
        return await (asyncio.Event().wait() if query == "slow" else always(query, request))

    slow = ERRORS | {"name": "slow", "query": "slow"}
    async with answering(answer) as url:
        hasty = replace(client(url), answer_seconds=1)
        subjects = [subject([slow, ERRORS | {"query": value}]) for value in "01"]
        found = await asyncio.gather(*(watcher.look(hasty, each) for each in subjects))
    assert [each.state for each in found] == ["Error", "Breached"]
    assert "cannot be reached" in (await finding(url)).message
    assert "prometheus.url" in (await finding("")).message


async def test_the_wait_for_a_slot_is_no_part_of_the_time_limit():
    async def answer(request):
        in_flight.append(request)
        await asyncio.sleep(0.05)
        assert in_flight == [request]
        in_flight.clear()
        return await always("100", request)

    in_flight, counted = [], subject([ERRORS | COUNTED])
    async with answering(answer) as url:
        narrow = replace(client(url), answer_seconds=1, slots=asyncio.Semaphore(1))
        found = await asyncio.gather(*(watcher.look(narrow, counted) for _ in range(15)))
    assert {each.state for each in found} == {"Breached"}


@pytest.mark.parametrize(("shift", "state"), [(0, "Breached"), (1, "Error")])
async def test_a_frontend_that_rounds_the_range_to_its_step_hides_no_breach(monkeypatch, shift, state):
    async def answer(request):
        form = await request.post()
        start, end, step = (int(form[name]) for name in ("start", "end", "step"))
        times = range(start - start % step + shift, end - end % step + 1, step)
        return web.json_response({"data": {"result": [{"values": [[at, "0.9"] for at in times]}]}})

    watched, now = subject([ERRORS | {"for": "1m"}]), datetime.now(UTC)
    async with answering(answer) as url:
        for second in range(4):
            monkeypatch.setattr(watcher.clock, "now", lambda second=second: now + timedelta(seconds=second))
            assert (await watcher.look(client(url), watched)).state == state


@pytest.mark.parametrize(("began_before_the_end", "state"), [(10, "Breached"), (-10, None)])
async def test_a_late_look_sees_the_watch_to_its_end_and_no_further(began_before_the_end, state):
    ended = replace(subject(), until=datetime.now(UTC) - timedelta(minutes=1))

    async def answer(request):
        form, began = await request.post(), ended.until.timestamp() - began_before_the_end
        values = [[at, int(at > began)] for at in range(int(form["start"]), int(form["end"]) + 1)]
        return web.json_response({"data": {"result": [{"values": values}]}})

    watching = watcher.Watcher(Mock(), Mock(), Mock(), wake=Mock())
    arm = watcher._Arm("agent", "applied")
    watching._watching[arm] = ended, None
    async with answering(answer) as url:
        await watching._watch(arm, ended, client(url))
    assert getattr(watching.findings("agent").applied, "state", None) == state


async def usage(url, **options):
    options |= {"window": timedelta(days=1), "requests_query": "q"}
    return await asyncio.to_thread(query_usage, url, **options)


async def one_a_second(**fields):
    result = [{"metric": {"namespace": "pay", "agent": "mcc"}, "value": [1, "1"]}]
    return web.json_response({"data": {"result": result}, **fields})


async def test_savings_trusts_the_answers_that_the_watch_trusts():
    async with answering(lambda _: one_a_second(warnings=["PromQL info: not a counter"])) as url:
        assert [traffic.requests for traffic in (await usage(url)).agents.values()] == [30 * 86400]
    async with answering(lambda _: one_a_second(isPartial=True)) as url:
        with pytest.raises(Problem, match="partial"):
            await usage(url)


async def test_only_who_holds_the_credentials_reads_the_servers_own_words():
    async with answering(lambda _: one_a_second(warnings=["the store of payroll is down"])) as url:
        assert "payroll" not in (await finding(url)).message
        with pytest.raises(Problem, match="payroll"):
            await usage(url)
        with pytest.raises(Problem, match="character") as refusal:
            await usage(url, token="two\nlines")
        assert "lines" not in str(refusal.value)


async def test_the_tenant_is_sent_and_a_whole_answer_is_asked_for():
    async def mimir(request):
        form = await request.post()
        assert (form["partial_response"], form["deny_partial_response"]) == ("false", "1")
        if request.headers.get("X-Scope-OrgID") != "a|b":
            return web.Response(status=401, text="no org id")
        return await (always("0", request) if "step" in form else one_a_second())

    async with answering(mimir) as url:
        assert "the tenant" in (await finding(url)).message
        assert (await finding(url, prometheus_tenant="a|b")).state == "Healthy"
        assert len((await usage(url, tenant="a|b")).agents) == 1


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
