import asyncio
import gzip
import os
import socket
import ssl
import time
from contextlib import aclosing
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest
import trustme
from yarl import URL

from dev.testbed.runner_stub import (
    KEY,
    NOW,
    SECRET,
    completion,
    error,
    outcome_of,
    plan_for,
    run_against,
    serving,
)
from tiergate.api.parts.endpoint import Endpoint
from tiergate.api.problem import Problem
from tiergate.runner.budget import RunBudget
from tiergate.runner.faults import Fatal
from tiergate.runner.http import connection
from tiergate.runner.http.pacing import retry_after
from tiergate.runner.http.proxies import proxy_for
from tiergate.runner.http.transport import REPLY_LIMIT
from tiergate.runner.run import run_plan


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (error(401), "the endpoint answered 401: check its API key"),
        (error(402), "no credit"),
        ((200, {"error": {"code": 402, "message": "Insufficient credits"}}), "no credit"),
        (error(403), "403"),
        (error(404, code="model_not_found"), "404"),
        (error(400, "Invalid model name passed in model=small"), "does not know the model"),
        (error(429, type="insufficient_quota"), "quota"),
        (error(400, "You have reached your specified API usage limits."), "spend limit"),
        (error(429, "You have reached your monthly spend limit."), "spend limit"),
        (error(429, headers={"Retry-After": "86400"}), "asked for a wait of 86400 s"),
    ],
)
async def test_a_fault_that_no_retry_cures_stops_the_run(answer, reason):
    report, seen = await run_against(answer, cases=100, endpoint={"maxConcurrency": 4})
    assert (report.stopped, {outcome.result for outcome in report.candidate.outcomes}) == (
        "EndpointError",
        {"Error"},
    )
    assert reason in report.stop_reason
    assert len(seen) <= 4


@pytest.mark.parametrize("answer", [error(400), error(500, headers=NOW), (200, b"<html>")])
async def test_errors_in_a_row_stop_the_run(answer):
    report, _ = await run_against(answer, cases=100, endpoint={"maxConcurrency": 1})
    assert (report.stopped, len(report.candidate.outcomes)) == ("EndpointError", 5)


async def test_one_case_that_always_breaks_the_endpoint_leaves_the_others():
    def answer(seen):
        return error(500, headers=NOW) if seen.question == "q0" else completion()

    report, seen = await run_against(answer, cases=10, endpoint={"maxRetries": 2})
    assert [outcome.result for outcome in report.candidate.outcomes] == ["Error"] + ["Pass"] * 9
    assert (report.stopped, len(seen)) == (None, 12)


async def test_an_endpoint_that_is_down_stops_the_run():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        plan = plan_for(f"http://127.0.0.1:{closed.getsockname()[1]}", cases=100, endpoint={"maxRetries": 1})
        report = await run_plan(plan, keys={})
    assert (report.stopped, report.stop_reason) == (
        "EndpointError",
        "the endpoint cannot be reached: connection refused",
    )
    assert len(report.candidate.outcomes) <= 8


@pytest.mark.parametrize(
    ("status", "should_retry", "result"),
    [
        *[(status, None, "Pass") for status in (408, 409, 429, 500, 502, 503)],
        (400, None, "Error"),
        (422, None, "Error"),
        (400, "true", "Pass"),
        (503, "false", "Error"),
    ],
)
async def test_what_is_tried_again(status, should_retry, result):
    headers = NOW | ({"x-should-retry": should_retry} if should_retry else {})
    assert (await outcome_of(error(status, headers=headers), completion())).result == result


async def test_a_reply_that_breaks_off_is_tried_again():
    connections = []

    async def hang_up(reader, writer):
        connections.append(await reader.readuntil(b'"small"}'))
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{")
        writer.close()

    async with await asyncio.start_server(hang_up, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        report = await run_plan(plan_for(url, endpoint={"maxRetries": 1}), keys={})
    assert (report.candidate.outcomes[0].reason, len(connections)) == ("the endpoint broke off its reply", 2)


async def test_a_request_times_out():
    outcome = await outcome_of(
        lambda _: asyncio.Event().wait(), endpoint={"timeoutSeconds": 1, "maxRetries": 0}
    )
    assert (outcome.result, outcome.reason) == ("Error", "the endpoint did not answer within 1 s")


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "2"}, 2),
        ({"retry-after": "0.5"}, 0.5),
        ({"retry-after-ms": "250", "retry-after": "9"}, 0.25),
        ({"retry-after-ms": "soon", "retry-after": "9"}, 9),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"retry-after": "Sun Nov  6 08:49:37 1994"}, 0),
        *[({"retry-after": text}, None) for text in ("", "soon", "-1", "nan", "inf")],
        ({}, None),
    ],
)
def test_the_forms_of_retry_after(headers, seconds):
    assert retry_after(headers) == seconds


async def test_retry_after_as_a_date_reaches_the_runner():
    tomorrow = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)
    assert (
        "asked for a wait of 86" in (await outcome_of(error(503, headers={"Retry-After": tomorrow}))).reason
    )


@pytest.mark.parametrize("status", [429, 503])
async def test_no_retry_comes_before_retry_after(status):
    times = []

    def answer(_):
        times.append(time.monotonic())
        return error(status, headers={"retry-after-ms": "400"}) if len(times) == 1 else completion()

    assert (await outcome_of(answer)).result == "Pass"
    assert times[1] - times[0] >= 0.39


async def test_a_rate_limit_spends_no_retries_and_is_seldom_hit():
    tokens, filled = 20.0, time.monotonic()

    def bucket(_):
        nonlocal tokens, filled
        tokens, filled = min(20, tokens + (time.monotonic() - filled) * 200), time.monotonic()
        if tokens < 1:
            return error(429, headers={"retry-after-ms": "100"})
        tokens -= 1
        return completion()

    report, seen = await run_against(bucket, cases=300, endpoint={"maxConcurrency": 32, "maxRetries": 2})
    assert [outcome.result for outcome in report.candidate.outcomes] == ["Pass"] * 300
    assert len(seen) < 400


async def test_429_without_end_stops_the_run():
    report, seen = await run_against(error(429, headers=NOW), cases=100, endpoint={"maxRetries": 1})
    assert (report.stopped, report.stop_reason) == (
        "EndpointError",
        "the endpoint answered 429, and waiting did not help",
    )
    assert len(seen) < 20


async def test_a_redirect_is_not_followed():
    async with serving(completion()) as elsewhere:
        moved = (307, b"", {"Location": f"{elsewhere.url}/v1/chat/completions"})
        outcome = await outcome_of(moved, endpoint=SECRET, keys={"gw": KEY})
    assert (outcome.reason, elsewhere.seen) == ("the endpoint answered 307: redirects are not followed", [])


@pytest.mark.parametrize("compressed", [False, True])
async def test_the_size_of_a_reply_is_bounded(compressed):
    body = b" " * (REPLY_LIMIT + 1)
    answer = (200, gzip.compress(body), {"Content-Encoding": "gzip"}) if compressed else (200, body)
    assert (await outcome_of(answer)).reason == "the endpoint sent a reply of more than 2 MiB"


@pytest.mark.parametrize(
    "answer",
    [
        error(401, f"Incorrect API key provided: {KEY[:12]}***"),
        error(400, f"private words {'x' * 975}{KEY}"),
        (502, f"private words Bearer {KEY}".encode(), NOW),
        completion(f"private words {KEY}", model=KEY),
        completion(None, refusal=f"private words {KEY}"),
    ],
)
async def test_no_key_reaches_the_report_and_no_body_a_reason(answer):
    report, _ = await run_against(answer, endpoint=SECRET, keys={"gw": KEY})
    [outcome] = report.candidate.outcomes
    assert outcome.result != "Pass"
    assert KEY[:9] not in report.model_dump_json()
    assert "private" not in outcome.reason + report.stop_reason


@pytest.mark.parametrize(
    ("key", "reason"), [(" \n", "KeyMissing"), ("a\nb", "KeyInvalid"), ("clé", "KeyInvalid")]
)
async def test_a_key_that_cannot_be_sent_is_refused_before_any_request(key, reason):
    async with serving(completion()) as stub:
        with pytest.raises(Problem) as caught:
            await run_plan(plan_for(stub.url, endpoint=SECRET), keys={"gw": key})
    assert (caught.value.reason, stub.seen) == (reason, [])


async def test_a_private_ca_is_trusted_only_through_the_bundle():
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    async with serving(completion(), tls=tls) as stub:
        bundle = {"caBundle": authority.cert_pem.bytes().decode()}
        trusting = await run_plan(plan_for(stub.url, endpoint=bundle), keys={})
        wary = await run_plan(plan_for(stub.url), keys={})
        with pytest.raises(Problem, match="caBundle"):
            await run_plan(plan_for(stub.url, endpoint={"caBundle": "-----BEGIN CERTIFICATE-----"}), keys={})
    assert trusting.candidate.outcomes[0].result == "Pass"
    assert (wary.stopped, len(stub.seen)) == ("EndpointError", 1)
    assert "certificate" in wary.stop_reason


@pytest.mark.parametrize(
    "url", ["http://127.0.0.1:99999", "http://127.0.0.1:port", "http://[::1", "http://:80"]
)
async def test_an_invalid_url_is_named(url):
    with pytest.raises(Problem, match="the endpoint has an invalid URL"):
        await run_plan(plan_for(url), keys={})


async def test_an_endpoint_is_reached_through_the_environments_proxy(monkeypatch):
    async with serving(completion()) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "other.invalid")
        report = await run_plan(plan_for("http://models.invalid"), keys={})
    assert (report.candidate.outcomes[0].result, proxy.seen[0].headers["Host"]) == ("Pass", "models.invalid")


@pytest.mark.parametrize(
    ("variables", "url", "proxy"),
    [
        ({"HTTPS_PROXY": "p.example:3128"}, "https://a.example", "http://p.example:3128"),
        ({"HTTPS_PROXY": "u:pw@p.example"}, "https://a.example", "http://u:pw@p.example:1080"),
        ({"HTTPS_PROXY": "http://a:1", "https_proxy": "http://b:1"}, "https://a.example", "http://b:1"),
        ({"HTTP_PROXY": "http://p:1"}, "https://a.example", None),
        ({"ALL_PROXY": "http://p:1"}, "https://a.example", "http://p:1"),
        ({"ALL_PROXY": "http://p:1"}, "http://localhost:8000", None),
    ],
)
def test_which_proxy_the_environment_names(monkeypatch, variables, url, proxy):
    monkeypatch.setattr(os, "environ", variables)
    assert proxy_for(URL(url)) == proxy


@pytest.mark.parametrize(
    ("no_proxy", "covered", "not_covered"),
    [
        ("10.0.0.0/8", "10.2.3.4:8000", "11.2.3.4"),
        ("x, fd00::/8", "[fd00::1]", "[fe00::1]"),
        ("[fd00::1] 0.0.1", "[fd00:0::1]", "10.0.0.1"),
        (".SVC", "llm.ai.svc", "notsvc"),
        ("*.corp.example", "a.b.corp.example.", "corp.example.com"),
        ("corp.example", "corp.example", "mycorp.example"),
        ("llm:443", "llm", "llm:8443"),
        ("*", "anything", None),
    ],
)
def test_what_no_proxy_covers(monkeypatch, no_proxy, covered, not_covered):
    monkeypatch.setattr(os, "environ", {"HTTPS_PROXY": "http://p:1", "NO_PROXY": no_proxy})
    assert proxy_for(URL(f"https://{covered}")) is None
    assert not_covered is None or proxy_for(URL(f"https://{not_covered}")) == "http://p:1"


def test_a_socks_proxy_is_refused_without_its_password(monkeypatch):
    monkeypatch.setattr(os, "environ", {"ALL_PROXY": "socks5://u:secret@p:1"})
    with pytest.raises(Problem, match="SOCKS") as caught:
        proxy_for(URL("https://a.example"))
    assert "secret" not in caught.value.message


async def test_the_first_connection_is_waited_for_and_a_later_one_is_not(monkeypatch):
    pauses, listener = [], socket.socket()
    listener.bind(("127.0.0.1", 0))
    endpoint = Endpoint(name="gw", url=f"http://127.0.0.1:{listener.getsockname()[1]}")

    async def answer_once(reader, writer):
        await reader.readuntil(b"{}")
        server.close()
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
        writer.close()

    async def sleep(seconds):
        nonlocal server
        pauses.append(seconds)
        if server is None and sum(pauses) > 25:  # The sidecar is up.
            server = await asyncio.start_server(answer_once, sock=listener)

    server = None
    monkeypatch.setattr(connection, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": sleep}))
    client = connection.Connection("it", endpoint.url, limits=endpoint, ledger=RunBudget(None), headers={})
    async with aclosing(client):
        assert await client.post(b"{}", lambda reply: reply.status) == 200
        pauses.clear()
        with pytest.raises(Fatal, match="connection refused"):
            await client.post(b"{}", lambda reply: reply.status)
    assert len(pauses) == endpoint.max_retries


async def test_a_request_that_timed_out_is_paid_for():
    options = {"endpoint": {"timeoutSeconds": 1, "maxRetries": 0}}
    usage = (await run_against(lambda _: asyncio.Event().wait(), **options))[0].candidate.usage
    assert (usage.calls, usage.estimated) == (1, True)
