import asyncio

import pytest

from dev.testbed.runner_stub import (
    KEY,
    SECRET,
    completion,
    error,
    outcome_of,
    plan_for,
    run_against,
    serving,
    target,
)
from tiergate.api.evalset import ServiceTarget
from tiergate.evals.exchange.report_codec import pack_report, unpack_report
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.runner.models.service import url_of
from tiergate.runner.run import run_plan

SERIAL = {"maxConcurrency": 1}
COMPARED = {"rule": "NonInferiority"}
SERVICE = {"target": {"service": {"name": "agent"}}}


def echo(seen):
    return completion(model=seen.body["model"])


async def test_the_baseline_is_asked_first_and_a_stored_one_not_at_all():
    progress = []
    async with serving(echo) as stub:
        sides = {"baseline": target(stub.url, "large")}
        plan = plan_for(stub.url, cases=3, gate=COMPARED, plan=sides)
        first = await run_plan(plan, keys={}, on_progress=lambda *counts: progress.append(counts))
        second = await run_plan(plan.model_copy(update={"stored_baseline": first.baseline}), keys={})
    assert [seen.body["model"] for seen in stub.seen] == ["large"] * 3 + ["small"] * 6
    assert progress == [(done, 6) for done in range(7)]
    assert (first.baseline.reused, second.baseline.reused) == (False, True)
    assert second.baseline.outcomes == first.baseline.outcomes
    assert unpack_report(pack_report(first)) == first


async def test_a_baseline_that_cannot_be_asked_spares_the_candidate():
    async with serving(error(404)) as stub:
        plan = plan_for(stub.url, gate=COMPARED, plan={"baseline": target(stub.url, "large")})
        report = await run_plan(plan, keys={})
    assert (len(stub.seen), report.candidate.outcomes, compute_verdict(plan, report).phase) == (
        1,
        [],
        "Error",
    )


async def test_two_catalogs_endpoints_of_one_name_keep_their_own_keys():
    async with serving(echo) as old, serving(echo) as new:
        plan = plan_for(
            new.url, endpoint=SECRET, plan={"baseline": target(old.url, "large", endpoint=SECRET)}
        )
        plan = type(plan).unpack(plan.pack())
        await run_plan(plan, keys={endpoint.name: endpoint.url for endpoint in plan.endpoints})
    for stub in (old, new):
        assert stub.seen[0].headers["Authorization"] == f"Bearer {stub.url}/v1"


async def test_concurrency_reaches_its_bound_and_no_further():
    active, peak, full = 0, 0, asyncio.Event()

    async def answer(_):
        nonlocal active, peak
        active += 1
        peak = max(peak, active)
        if active == 5:
            full.set()
        await full.wait()
        active -= 1
        return completion()

    report, _ = await run_against(answer, cases=40, endpoint={"maxConcurrency": 5})
    assert peak == 5
    assert [outcome.id for outcome in report.candidate.outcomes] == [f"c{n}" for n in range(40)]


@pytest.mark.parametrize(
    ("texts", "result", "calls"),
    [(["yes"], "Pass", 3), (["yes", "yes", "no"], "Fail", 3), (["no", "yes"], "Fail", 1)],
)
async def test_a_case_passes_only_if_every_repeat_does(texts, result, calls):
    report, seen = await run_against(*map(completion, texts), gate={"repeats": 3})
    assert ([outcome.result for outcome in report.candidate.outcomes], len(seen)) == ([result], calls)


@pytest.mark.parametrize(("stop_early", "calls", "stopped"), [(True, 2, "Settled"), (False, 20, None)])
async def test_stop_early_ends_at_the_answer_that_settles_it(stop_early, calls, stopped):
    answers = completion(), completion("no"), completion()
    report, seen = await run_against(*answers, cases=20, gate={"stopEarly": stop_early}, endpoint=SERIAL)
    assert (len(seen), report.candidate.usage.calls, report.stopped) == (calls, calls, stopped)


async def test_stop_early_asks_first_what_the_baseline_failed():
    def answer(seen):
        return completion("no") if seen.question == "q7" else completion()

    async with serving(answer) as stub:
        sides = {"baseline": target(stub.url, "large", endpoint=SERIAL)}
        plan = plan_for(stub.url, cases=10, gate=COMPARED | {"stopEarly": True}, plan=sides, endpoint=SERIAL)
        await run_plan(plan, keys={})
    assert stub.seen[10].question == "q7"


@pytest.mark.parametrize(
    ("budget", "calls", "stopped"),
    [(30, 3, "TokenBudget"), (36, 3, "TokenBudget"), (59, 5, "TokenBudget"), (60, 5, None)],
)
async def test_the_token_budget_stops_a_run(budget, calls, stopped):
    report, seen = await run_against(completion(), cases=5, plan={"maxTokens": budget}, endpoint=SERIAL)
    assert (len(seen), report.stopped) == (calls, stopped)


@pytest.mark.parametrize("usage", [None, (0, 0), (-5, None)])
async def test_the_budget_holds_when_no_usage_is_reported(usage):
    report, seen = await run_against(
        completion(usage=usage), cases=100, plan={"maxTokens": 200}, endpoint=SERIAL
    )
    assert (report.stopped, report.candidate.usage.estimated) == ("TokenBudget", True)
    assert len(seen) < 10


async def test_the_deadline_reports_what_there_is():
    async with serving(completion(), lambda _: asyncio.Event().wait()) as stub:
        report = await run_plan(plan_for(stub.url, cases=3, endpoint=SERIAL), keys={}, deadline=1)
    assert (report.stopped, [outcome.id for outcome in report.candidate.outcomes]) == ("Deadline", ["c0"])


async def test_a_case_without_checks_is_no_pass():
    assert (await outcome_of(completion(), checks=[])).result == "Error"


async def test_a_reply_with_a_lone_surrogate_still_fits_a_report():
    checks = [{"type": "field_equals", "field": "a", "value": "b"}]
    report, _ = await run_against(completion('{"a": "\\ud800"}'), checks=checks)
    assert unpack_report(pack_report(report)).candidate.outcomes[0].result == "Fail"


async def test_a_crash_in_a_worker_ends_the_run():
    def crash(done, total):
        if done:
            raise RuntimeError

    async with serving(completion()) as stub:
        with pytest.raises(RuntimeError):
            await run_plan(plan_for(stub.url, cases=20), keys={}, on_progress=crash)


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        ({"mcc": "7995"}, "Pass"),
        ({"mcc": "1"}, "Fail"),
        (["7995"], "Fail"),
        ((500, {}, {"Retry-After": "0"}), "Error"),
    ],
)
async def test_a_service_gets_the_case_and_nothing_of_the_platforms(answer, result):
    async with serving(completion()) as models, serving(answer) as service:
        plan = plan_for(
            models.url,
            suite=SERVICE,
            cases=[{"id": "a", "input": {"name": "Lucky Star"}}],
            checks=[{"type": "field_equals", "field": "mcc", "value": "7995"}],
            endpoint=SECRET | {"headers": [{"name": "X-Team", "value": "x"}], "evalParameters": {"a": 1}},
        )
        report = await run_plan(plan, keys={"gw": KEY}, service_url=f"{service.url}/eval")
    seen = service.seen[0]
    assert (report.candidate.outcomes[0].result, models.seen, plan.endpoints) == (result, [], [])
    assert seen.body == {
        "agent": "classifier",
        "model": "small",
        "tier": "t",
        "parameters": {},
        "input": {"name": "Lucky Star"},
    }
    usual = {"host", "accept", "accept-encoding", "content-length", "content-type", "user-agent"}
    assert {name.lower() for name in seen.headers} == usual


def test_a_service_is_addressed_in_the_evalsets_namespace():
    assert (
        url_of(ServiceTarget(name="agent", port=8080, path="/eval"), "payments")
        == "http://agent.payments.svc:8080/eval"
    )


@pytest.mark.parametrize("usage", [(5, 2**64 - 1), (10**400, 2), (5, 10**8)])
async def test_an_absurd_token_count_is_estimated_instead(usage):
    report, _ = await run_against(completion(usage=usage))
    spent = report.candidate.usage
    assert (report.candidate.outcomes[0].result, spent.estimated) == ("Pass", True)
    assert spent.input_tokens + spent.output_tokens < 200


async def test_an_outcome_has_the_time_and_tokens_of_one_answer():
    async def slow(_):
        await asyncio.sleep(0.05)
        return completion()

    report, _ = await run_against(slow, gate={"repeats": 3})
    [outcome] = report.candidate.outcomes
    assert (outcome.input_tokens, outcome.output_tokens, report.candidate.usage.input_tokens) == (10, 2, 30)
    assert outcome.seconds >= 0.05


@pytest.mark.parametrize(
    ("author", "reason"), [("openai/small", "ReferencesFromCandidate"), ("large", "RuleMet")]
)
async def test_references_that_the_candidate_wrote_are_refused_before_any_call(author, reason):
    async with serving(completion()) as stub:
        plan = plan_for(stub.url, cases=[{"id": "a", "input": "?", "answeredBy": [author]}])
        verdict = compute_verdict(plan, await run_plan(plan, keys={}))
    assert (verdict.reason, verdict.retryable, bool(stub.seen)) == (reason, *[reason == "RuleMet"] * 2)


async def test_a_reasoning_baseline_that_is_cut_off_lets_no_weak_candidate_pass():
    def answer(seen):
        if seen.body["model"] == "large":
            return completion("", "length", model="large")
        return completion("yes" if int(seen.question[1:]) % 5 < 3 else "no")

    async with serving(answer) as stub:
        sides, request = {"baseline": target(stub.url, "large")}, {"maxOutputTokens": 200}
        plan = plan_for(stub.url, cases=60, gate=COMPARED, plan=sides, request=request)
        verdict = compute_verdict(plan, await run_plan(plan, keys={}))
    assert (verdict.phase, verdict.reason) == ("Inconclusive", "BaselineLapsed")
    assert "cut off at the token limit; raise request.maxOutputTokens (now 200)" in verdict.message
