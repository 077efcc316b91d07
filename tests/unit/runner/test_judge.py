import json

import pytest

from dev.testbed.runner_stub import SAYS_YES, completion, error, outcome_of, plan_for, serving, target
from tiergate.runner.run import run_plan

RUBRIC = [{"type": "llm_judge", "criteria": [{"name": "polite", "description": "It is polite."}]}]


def grade(met):
    return json.dumps({"criteria": [{"name": "polite", "reason": "It says so.", "met": met}]})


async def judged(reply, verdict):
    async with serving(completion(reply)) as model, serving(verdict) as judge:
        plan = plan_for(
            model.url,
            checks=RUBRIC + SAYS_YES,
            request={"system": "Be brief.", "maxOutputTokens": 3, "parameters": {"seed": 1}},
            plan={"judge": target(judge.url, "large", parameters={"temperature": 0}, others=["tiny"])},
        )
        return await run_plan(plan, keys={}), judge.seen


@pytest.mark.parametrize(
    ("verdict", "result"),
    [
        (completion(grade(True)), "Pass"),
        (completion(grade(False)), "Fail"),
        (completion("Looks fine."), "Error"),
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
