import json

import pytest

from dev.testbed.runner_stub import SAYS_YES, completion, error, outcome_of, plan_for, serving, target
from tiergate.evals.exchange.folding import fold, unfold
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.runner.run import run_plan

RUBRIC = [{"type": "llm_judge", "criteria": [{"name": "polite", "description": "It is polite."}]}]


def grade(met):
    return json.dumps({"criteria": [{"name": "polite", "reason": "It says so.", "met": met}]})


async def judged(reply, *verdicts, checks=RUBRIC + SAYS_YES, cases=1, request=None):
    async with serving(completion(reply)) as model, serving(*verdicts) as judge:
        plan = plan_for(
            model.url,
            checks=checks,
            cases=cases,
            request={"system": "Be brief.", "maxOutputTokens": 3, "parameters": {"seed": 1}}
            | (request or {}),
            plan={"judge": target(judge.url, "large", parameters={"temperature": 0}, others=["tiny"])},
        )
        return await run_plan(plan, keys={}), judge.seen


@pytest.mark.parametrize(
    ("verdict", "result"),
    [
        (completion(grade(True)), "Pass"),
        (completion(grade(False)), "Fail"),
        (completion(grade(True), finish="length"), "Error"),
        (completion(grade(True), model="tiny"), "Error"),
        (completion(None, refusal="No."), "Error"),
    ],
)
async def test_only_a_judges_whole_verdict_decides_a_case(verdict, result):
    report, [seen] = await judged("yes", verdict)
    assert report.candidate.outcomes[0].result == result
    assert (report.candidate.usage.calls, report.judge_usage.calls) == (1, 1)
    assert (set(seen.body), len(seen.body["messages"])) == ({"model", "messages", "temperature"}, 1)


async def test_the_judge_is_not_paid_for_a_case_that_has_failed():
    report, seen = await judged("no", completion(grade(True)))
    assert (report.candidate.outcomes[0].result, seen) == ("Fail", [])


async def test_a_judge_that_cannot_be_asked_stops_the_run():
    report, _ = await judged("yes", error(401))
    assert report.stopped == "EndpointError"
    assert report.stop_reason.startswith("the judge gave no verdict: the endpoint answered 401")


async def test_a_rubric_without_a_judge_is_an_error():
    assert (await outcome_of(completion(), checks=RUBRIC)).result == "Error"


@pytest.mark.parametrize(("bad_answers", "result"), [(1, "Pass"), (2, "Pass"), (3, "Error")])
@pytest.mark.parametrize("bad", ["Looks fine.", "", grade("yes")])
async def test_a_malformed_grade_is_asked_for_again(bad, bad_answers, result):
    report, seen = await judged("yes", *[completion(bad)] * bad_answers, completion(grade(True)))
    assert (report.candidate.outcomes[0].result, len(seen)) == (result, min(bad_answers + 1, 3))
    assert seen[1].question.startswith(seen[0].question) and "could not be read" in seen[1].question


async def test_the_judge_sees_the_prompt_that_the_model_saw():
    request = {
        "system": "Serve {{data.shop}} only.",
        "template": "Notes: {{data.notes}} Question: {{input}}",
        "examples": [{"role": "user", "content": "Ping"}, {"role": "assistant", "content": "Pong"}],
    }
    cases = [
        {"id": "a", "input": "Open?", "data": {"shop": "Fennel", "notes": "Shut at six.", "key": "unseen"}}
    ]
    _, [seen] = await judged("<think>Hmm.</think>yes", completion(grade(True)), cases=cases, request=request)
    assert all(
        text in seen.question for text in ("Serve Fennel", "Notes: Shut at six. Question: Open?", "Pong")
    )
    assert "unseen" not in seen.question and "Hmm" not in seen.question


async def test_an_excerpt_keeps_the_end_of_a_long_reply():
    outcome = await outcome_of(completion("First " + "and so on " * 500 + "last."))
    assert (outcome.excerpt[:5], outcome.excerpt[-5:], len(outcome.excerpt)) == ("First", "last.", 1000)


async def test_the_judge_gets_the_attachments_on_each_try():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo="}}
    cases = [
        {"id": "a", "messages": [{"role": "user", "content": [{"type": "text", "text": "See?"}, image]}]}
    ]
    report, seen = await judged("yes", completion("Fine."), completion(grade(True)), cases=cases)
    assert report.candidate.outcomes[0].result == "Pass"
    assert [each.question[1] for each in seen] == [image, image]
    assert (
        "See? [attachment 1]" in seen[0].question[0]["text"] and "base64" not in seen[0].question[0]["text"]
    )


@pytest.mark.parametrize("sequential", [False, True])
@pytest.mark.parametrize(
    ("check", "name"), [(RUBRIC[0], "polite"), ({"type": "hallucination_probe"}, "invents nothing")]
)
@pytest.mark.parametrize(
    ("is_met", "reason"), [(lambda _: False, "BaselineLapsed"), (lambda n: n % 3 > 0, "RuleMet")]
)
async def test_a_judge_that_fails_most_of_the_baseline_cancels_no_cases(
    check, name, sequential, is_met, reason
):
    def answer(seen):
        model = seen.body["model"]
        if "Material:" in seen.question:
            number = int(seen.question.partition('"content": "q')[2].partition('"')[0])
            return completion(grade(is_met(number)).replace("polite", name), model=model)
        said = "I don't know. It may have been in Rome." if seen.question.startswith("q") else "yes"
        return completion(said, model=model)

    graded = [{"id": f"g{n}", "input": f"q{n}", "checks": [check], "inheritChecks": False} for n in range(25)]
    cases = [*graded, *({"id": f"c{n}", "input": "?"} for n in range(100))]
    async with serving(answer) as stub:
        sides = dict.fromkeys(("baseline", "judge"), target(stub.url, "large"))
        gate = {"rule": "NonInferiority", "margin": 0.1, "sequential": sequential}
        plan = plan_for(stub.url, cases=cases, gate=gate, plan=sides)
        report = await run_plan(plan, keys={})
    assert compute_verdict(plan, unfold(json.loads(json.dumps(fold(report))))).reason == reason
