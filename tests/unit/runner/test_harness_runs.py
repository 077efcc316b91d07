"""A harness behind the proxy, and the verdict on its samples."""

import base64
import json
import sys

import pytest

from dev.testbed.runner_stub import KEY, SECRET, completion, error, plan_for, serving, target
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.runner.run import run_plan
from tiergate.runner.sidecars.local import LocalExecutor

PRELUDE = """
import http.client, json, os, sys, time
model, url, token = (os.environ["TIERGATE_" + name] for name in ("MODEL", "BASE_URL", "API_KEY"))

def ask(path="/v1/chat/completions", url=url, token=token, **fields):
    connection = http.client.HTTPConnection(url.split("/")[2])
    body = {"model": model, "messages": [{"role": "user", "content": "hi"}], **fields}
    connection.request("POST", path, json.dumps(body), {"Authorization": "Bearer " + token, "X-Own": "1"})
    response = connection.getresponse()
    print(response.status, response.read().decode(), flush=True)

def report(*ids, outcome="pass", **fields):
    with open(os.environ["TIERGATE_RESULTS"] + "/out.jsonl", "a") as out:
        out.writelines(json.dumps({"id": id, "outcome": outcome, **fields}) + "\\n" for id in ids)
"""
WILSON = {"rule": "Wilson"}


def as_asked(seen):
    return completion(model=seen.body["model"])


@pytest.fixture
def run(tmp_path):
    async def run(script, answer=as_asked, *, gate=None, plan=None, deadline=60, endpoint=None, **candidate):
        harness = {
            "name": "own",
            "image": "i",
            "command": [sys.executable, "-S", "run.py"],
            "format": "JSONL",
        }
        files = {"run.py": base64.b64encode((PRELUDE + script).encode()).decode()}
        async with serving(answer) as stub:
            baseline = {"baseline": target(stub.url, "large", endpoint=SECRET)} if gate else {}
            built = plan_for(
                stub.url,
                cases=0,
                checks=[],
                gate=gate,
                suite={"harness": {"name": "own", "files": files}},
                plan={"harness": harness, **baseline, **(plan or {})},
                endpoint=SECRET | (endpoint or {}),
                **candidate,
            )
            report = await run_plan(
                built, keys={"gw": KEY}, deadline=deadline, boxes=lambda _: LocalExecutor(tmp_path)
            )
        assert KEY not in report.model_dump_json()
        return compute_verdict(built, report), report, stub.seen

    return run


async def test_the_proxy_adds_the_key_and_the_tiers_parameters(run):
    script = (
        "ask(temperature=1, Effort='high', top_p=1, max_tokens=9, seed=3, n=1, stream=False); report('a')"
    )
    verdict, report, [seen] = await run(
        script + "; print(os.environ)",
        completion(f"you sent {KEY}"),
        parameters={"temperature": 0, "effort": "low", "top_p": None, "max_completion_tokens": 50},
    )
    assert (verdict.phase, verdict.tokens, report.candidate.usage.calls) == ("Passed", 12, 1)
    assert seen.headers["Authorization"] == f"Bearer {KEY}" and "X-Own" not in seen.headers
    del seen.body["messages"]
    assert seen.body == {
        "model": "small",
        "temperature": 0,
        "effort": "low",
        "max_completion_tokens": 50,
        "seed": 3,
    }


async def test_the_harness_itself_never_sees_the_key(run):
    script = f"""
import io; sys.stdout = io.StringIO(); ask(); print(os.environ)
report('a', outcome='fail' if {KEY[::-1]!r}[::-1] in sys.stdout.getvalue() else 'pass')"""
    assert (await run(script, completion(f"you sent {KEY}")))[0].phase == "Passed"


async def test_a_malformed_request_leaves_nothing_in_the_runners_log(run, caplog):
    script = """
import socket
with socket.create_connection(("127.0.0.1", int(url.split(":")[2][:-3]))) as raw:
    raw.sendall(b"POST / HTTP/1.1\\r\\nits own words\\r\\n\\r\\n"); print(raw.recv(99))
ask(); report('a')"""
    verdict, report, _ = await run(script)
    assert (verdict.phase, caplog.text) == ("Passed", "") and "400 Bad Request" in report.output


async def test_an_anthropic_endpoint_is_served_at_its_own_path(run):
    reply = {"model": "small", "content": [{"type": "text", "text": "yes"}], "stop_reason": "end_turn"}
    script = "ask('/v1/messages', max_tokens=9, system='Be brief.'); report('a')"
    verdict, _, [seen] = await run(script, reply, endpoint={"api": "Anthropic"})
    assert (verdict.phase, seen.path, seen.headers["x-api-key"]) == ("Passed", "/v1/messages", KEY)
    assert (seen.body["max_tokens"], seen.body["system"]) == (9, "Be brief.")


@pytest.mark.parametrize(
    ("request_", "said"),
    [
        ("model='large'", "asked for the model large, and only small is under test"),
        ("Model='large'", "set the parameter Model"),
        ("fallbacks=['large']", "set the parameter fallbacks"),
        ("mcp_servers=[{'url': 'http://gateway.example'}]", "set the parameter mcp_servers"),
        ("prompt={'id': 'pmpt_1'}", "set the parameter prompt"),
        ("tools=[{'type': 'advisor', 'model': 'large'}]", "a tool that is another model"),
        ("'/v1/responses'", "posted to /v1/responses"),
        ("user='x' * 2**23", "more than 8 MiB"),
    ],
)
async def test_a_refused_request_ends_the_run_whatever_is_reported(run, request_, said):
    verdict, _, seen = await run(f"ask(); report('a'); ask({request_})", gate=WILSON)
    assert (verdict.phase, verdict.reason, verdict.retryable) == ("Error", "HarnessRefused", False)
    assert said in verdict.message and [each.body["model"] for each in seen] == ["small"]


async def test_the_candidate_runs_first_and_its_token_ends_with_it(run, tmp_path):
    script = f"""
note = {str(tmp_path / "token")!r}
if model == "small":
    open(note, "w").write(token)
else:
    ask(token=open(note).read())
ask(); report(*range(30))"""
    verdict, report, seen = await run(script, gate=WILSON)
    assert (verdict.phase, verdict.baseline.passed) == ("Passed", 30)
    assert [each.body["model"] for each in seen] == ["small", "large"] and report.output.startswith("401")

    stored = {"storedBaseline": report.baseline}
    verdict, _, seen = await run("ask(); report(*range(30))", gate=WILSON, plan=stored)
    assert (verdict.phase, len(seen)) == ("Passed", 1)


@pytest.mark.parametrize(
    ("script", "options", "reason"),
    [
        ("ask()", {}, "NoSamples"),
        ("report('a')", {}, "NoModelCalls"),
        ("model == 'small' and ask(); report(*range(30))", {"gate": WILSON}, "NoModelCalls"),
        ("ask(); report('a', 'a')", {}, "SamplesInvalid"),
        ("ask(); report(model, *range(30))", {"gate": WILSON}, "SamplesDiffer"),
        ("ask(); report(*range(30 + (model == 'large')))", {"gate": WILSON}, "SamplesDiffer"),
        ("ask(); report('a'); report('b', outcome='error')", {}, "SampleError"),
        ("ask(); report('a')", {"plan": {"minSamples": 2}}, "PolicyNotMet"),
        ("ask(); report('a'); sys.exit(1)", {}, "HarnessError"),
        ("ask(); report('a'); os.kill(os.getpid(), 9)", {}, "HarnessError"),
        ("ask(); report('a'); time.sleep(600)", {"deadline": 1}, "DeadlineExceeded"),
        ("report('a'); [ask() for _ in range(99)]", {"plan": {"maxTokens": 20}}, "TokenBudgetExceeded"),
        ("ask(); report('a')", {"answer": completion(model="large"), "others": ["large"]}, "EndpointError"),
        ("ask(); report('a', outcome='fail')", {"answer": error(400, f"bad {KEY}")}, "EndpointError"),
    ],
)
async def test_what_never_passes(run, script, options, reason):
    verdict, _, seen = await run(script, **options)
    assert (verdict.phase, verdict.reason) == ("Error", reason), verdict.message
    assert len(seen) <= 2


async def test_a_settled_failure_stands_when_the_baseline_then_breaks(run):
    script = (
        "ask(); report(*range(30)); report('x', outcome='fail', critical=True)\nsys.exit(model == 'large')"
    )
    verdict, report, _ = await run(script, gate=WILSON)
    assert (verdict.phase, verdict.reason, report.stopped) == ("Failed", "CriticalCaseFailed", "HarnessError")


async def test_a_critical_sample_fails_any_rule_and_a_cut_off_reply_is_the_harnesss_to_score(run):
    script = "ask(); report(*range(30)); report('vital', outcome='fail', critical=True)"
    verdict, report, _ = await run(script, completion("ye", "length"), gate=WILSON)
    assert (verdict.phase, verdict.reason) == ("Failed", "CriticalCaseFailed")
    assert json.loads(report.output.removeprefix("200"))["choices"][0]["finish_reason"] == "length"
