"""The statistical rules, stored baselines, budgets and Service targets, through the operator."""

import json
import socket
import sys
from collections import Counter
from contextlib import contextmanager

import pytest

from dev.testbed import banking, example_answers
from dev.testbed.http_server import BackgroundServer, Handler
from dev.testbed.judged_prose import choice, logged_set, paraphrase
from dev.testbed.scripted_models import Response, completion
from dev.testbed.team import AGENT, right, wrong
from dev.testbed.wait import wait_for

SIXTY = [f"case-{number}" for number in range(60)]


@banking.needs_data
@pytest.mark.parametrize("rule", ["NonInferiority", "Wilson"])
@pytest.mark.parametrize("pair", banking.PAIRS, ids=lambda pair: pair.candidate)
def test_the_recorded_banking_replies_give_the_known_figures(team, pair, rule):
    banking.replay(team.models)
    for manifest in banking.manifests(team.models.url, pair, namespace=team.ns, catalog=team.ns, rule=rule):
        team.kube.apply(manifest)
    passes = pair.phase == "Passed"
    team.until("Ready" if passes else "Stalled", "True", name=banking.AGENT)
    assert team.published(banking.AGENT)["MODEL_TIER"] == (pair.candidate if passes else pair.baseline)
    verdict = team.records(banking.AGENT)[-1]["result"]["verdict"]
    assert (verdict["phase"], verdict["baseline"]["passed"], verdict["candidate"]["passed"]) == (
        pair.phase,
        *pair.passes,
    )
    assert tuple(round(verdict["difference"][end], 4) for end in ("lower", "upper")) == pair.bounds


@pytest.mark.parametrize("name", example_answers.FAILURES)
def test_each_example_holds_a_bad_model_and_applies_a_good_one(team, name):
    team.catalog()
    team.answer("budget", example_answers.bad(name))
    team.answer("value", example_answers.good(name))
    team.answer("premium", example_answers.good(name))
    for manifest in example_answers.manifests(name):
        if manifest["kind"] not in ("Namespace", "AgentTier"):
            team.kube.apply({**manifest, "metadata": {**manifest["metadata"], "namespace": team.ns}})
    team.want("budget", name)
    team.held("EvalFailed", name=name)
    assert team.agent(name)["status"]["lastRun"]["candidate"]["failed"] == len(example_answers.FAILURES[name])
    team.want("value", name)
    team.applied("value", name=name)


def test_the_outgoing_models_answers_do_not_pass_a_remap(team):
    old = {"model": team.model("premium")}
    team.start().answer("successor", lambda request: Response(200, completion(request | old, right(request))))
    team.catalog(remap={"premium": "successor"})
    team.held("EvalError", saying="EndpointError")


def test_too_few_cases_are_inconclusive_and_final(team):
    team.start().eval_set(gate={"rule": "NonInferiority"})
    team.want("value")
    team.held("EvalInconclusive", saying="about 110 cases would settle it")
    team.until("Stalled", "True", "EvalInconclusive")


def test_an_unfit_judge_holds_with_its_cure_in_the_status_an_event_and_the_alerts_metric(team, operator):
    logged_set(team.start(), 6)
    team.answer("premium", lambda _: choice("equal"))
    team.answer("value", paraphrase)
    team.want("value")
    cure = "set policy.judgeTier to a stronger model"
    assert "is unfit" in team.held("EvalInconclusive", saying=cure)
    team.until("Stalled", "True", "EvalInconclusive")
    assert team.records()[-1]["result"]["verdict"]["reason"] == "NotJudged"
    wait_for(lambda: any(cure in each["message"] for each in team.events("DowngradeBlocked")), "the Event")
    wait_for(
        lambda: operator.samples("tiergate_change_held_since_timestamp_seconds", namespace=team.ns), "it"
    )


@pytest.mark.parametrize(("age", "baseline_calls"), [("24h", 60), ("0s", 120)])
def test_a_stored_baseline_is_reused_until_it_is_too_old(team, age, baseline_calls):
    price = {"price": {"input": 1_000_000, "output": 1_000_000}}
    team.start(baselineMaxAge=age, remap={"premium": price, "value": price}).answer("budget", wrong)
    team.eval_set(SIXTY, gate={"rule": "NonInferiority", "stopEarly": True})
    team.want("budget")
    team.held("EvalFailed")
    assert len(team.calls("budget")) < 30
    team.want("value")
    team.applied("value")
    assert (len(team.calls("premium")), len(team.calls("value"))) == (baseline_calls, 60)
    verdict = team.records()[-1]["result"]["verdict"]
    assert verdict["cost"] == pytest.approx(verdict["tokens"]) == 3 * baseline_calls


def test_a_sequential_test_applies_an_equal_model_without_asking_every_case(team):
    gate = {"rule": "NonInferiority", "margin": 0.1, "sequential": True}
    team.start().eval_set([f"case-{number}" for number in range(300)], gate=gate)
    team.want("value")
    team.applied("value")
    assert (len(team.calls("premium")), len(team.calls("value"))) == (100, 100)
    verdict = team.records()[-1]["result"]["verdict"]
    assert (verdict["candidate"]["total"], verdict["setSize"]) == (100, 300)
    assert verdict["candidateProfile"]["p95Seconds"] > 0


def test_a_baseline_that_is_cut_off_lets_no_weak_candidate_through(team):
    def cut_off(request):
        body = completion(request, "")
        body["choices"][0]["finish_reason"] = "length"
        return Response(200, body)

    def weak(request):
        return (wrong if request["messages"][-1]["content"].endswith(("0", "1")) else right)(request)

    team.start().answer("premium", cut_off)
    team.answer("value", weak)
    team.eval_set(SIXTY, gate={"rule": "NonInferiority"})
    team.want("value")
    team.held("EvalInconclusive", saying="raise request.maxOutputTokens")


def test_the_baseline_of_a_second_step_down_is_still_safe_tier(team):
    team.start("mid").eval_set(SIXTY, gate={"rule": "NonInferiority"})
    team.want("value")
    team.applied("value")
    assert (len(team.calls("premium")), len(team.calls("mid"))) == (60, 2)


def test_a_run_that_reaches_the_token_cap_is_not_tried_again_by_itself(team):
    team.start(maxTokensPerRun=10).eval_set(SIXTY)
    team.want("value")
    team.held("EvalError", saying="TokenBudgetExceeded")
    team.until("Stalled", "True", "EvalError", saying="not tried again by itself")
    assert len(team.calls("value")) < 30


class _Agent(Handler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.owner((body, self.headers))
        answer = right if body["tier"] == "value" else wrong
        self.reply(200, answer({"messages": [{"content": body["input"]}]}).encode(), {})


# The test cluster has no DNS, so the real runner is told where the Service is.
_RUNNER_WITH_DNS = """
import socket, sys
lookup = socket.getaddrinfo
socket.getaddrinfo = lambda host, *a, **k: lookup({{{host!r}: "127.0.0.1"}}[host], *a, **k)
from tiergate.runner.main import main
sys.exit(main())
"""


def service(team, **spec):
    team.kube.apply({**team.manifest("Service", AGENT, spec=spec), "apiVersion": "v1"})


@contextmanager
def own_agent(installed, team, on_request):
    """The team's EvalSet targets its Service, whose spec this yields."""
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    server = BackgroundServer(listener, _Agent, on_request)

    def with_dns(pod, argv):
        if pod["metadata"]["labels"]["tiergate.dev/namespace"] != team.ns:
            return None
        assert not pod["spec"]["containers"][0].get("env")
        return [sys.executable, "-c", _RUNNER_WITH_DNS.format(host=f"{AGENT}.{team.ns}.svc"), *argv[1:]]

    team.start(allowServiceTargets=True, endpoint={"apiKeySecretRef": {"name": "absent", "key": "key"}})
    team.eval_set(target={"service": {"name": AGENT, "port": port}})
    spec = {"selector": {"app": AGENT}, "ports": [{"port": port}], "clusterIP": "None"}
    service(team, **spec)
    try:
        with installed.node.intercept(with_dns):
            yield spec
    finally:
        server.stop()


def test_a_teams_own_service_is_evaluated_with_no_platform_key(installed, team):
    asked = []
    with own_agent(installed, team, asked.append):
        team.want("budget")
        team.held("EvalFailed")
        team.want("value")
        team.applied("value")
    assert {(body["agent"], body["model"]) for body, _ in asked} == {
        (AGENT, team.model(tier)) for tier in ("budget", "value")
    }
    assert not any("Authorization" in headers for _, headers in asked)
    assert team.calls("value") == []


def test_the_passes_of_a_service_that_was_refused_are_not_inherited(installed, team):
    asked = []

    def lose_the_selector_once(request):
        asked.append(request[0]["input"])
        if len(asked) == 1:
            service(team, **{**spec, "selector": None})

    with own_agent(installed, team, lose_the_selector_once) as spec:
        team.want("value")
        team.held("EvalError", saying="ServiceRefused")
        service(team, **spec)
        team.applied("value")
    assert set(Counter(asked).values()) == {2}


@pytest.mark.parametrize(
    "spec",
    [
        {"type": "ExternalName", "externalName": "elsewhere.invalid"},
        {"ports": [{"port": 80}], "clusterIP": "None"},
    ],
    ids=["ExternalName", "no selector"],
)
def test_a_service_that_can_lead_anywhere_is_refused(team, spec):
    team.start(allowServiceTargets=True).eval_set(target={"service": {"name": AGENT}})
    service(team, **spec)
    team.want("value")
    team.held("EvalError", saying="ServiceRefused")
    wait_for(lambda: team.phases()[0] == "Error", "the run to end")
    assert "job" not in team.runs()[0]["status"]
