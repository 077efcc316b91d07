"""The real run loop, with models that answer from letters and take a seeded number of turns to do so."""

import asyncio
import random
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dev.testbed.runner_stub import plan_for, target
from dev.testbed.simulated_runs import changed, paired
from tiergate.evals.checks.base import Reply
from tiergate.evals.exchange.report_codec import pack_report, unpack_report
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.evals.verdict.hand_over import inherit
from tiergate.evals.verdict.sequential import in_seeded_order
from tiergate.runner.budget import note_answer
from tiergate.runner.faults import RequestError
from tiergate.runner.run import run_plan

NEVER_CALLED = "http://127.0.0.1:1"
SEQUENTIAL = {"rule": "NonInferiority", "sequential": True}


def plan_of(cases, gate, *, critical=(), workers=4, **terms):
    endpoint = {"maxConcurrency": workers}
    return plan_for(
        NEVER_CALLED,
        cases=[{"id": f"c{n}", "input": "?", "critical": n in critical} for n in range(cases)],
        gate=gate,
        endpoint=endpoint,
        plan={"baseline": target(NEVER_CALLED, "large", endpoint=endpoint), "terms": terms},
    )


def ask(plan, candidate, baseline, delays=0):
    """The verdict, the report, and what each model was asked. X is a lasting error; S is slow."""
    rng, asked = random.Random(delays), {"small": [], "large": []}

    def scripted(model, _):
        async def answer(case):
            asked[model.placement.model].append(case.id)
            letter = (candidate if model is plan.candidate else baseline)[int(case.id[1:])]
            for _ in range(rng.randrange(6)):
                await asyncio.sleep(0)
            if letter in "EX":
                error = RequestError("the endpoint answered with an error")
                error.retryable = letter == "E"
                raise error
            note_answer(seconds=9 if letter == "S" else 1, input_tokens=1, output_tokens=1)
            return Reply("no" if letter == "F" else "yes")

        return answer

    report = unpack_report(pack_report(asyncio.run(run_plan(plan, keys={}, around_ask=scripted))))
    return compute_verdict(plan, report), report, asked


def test_equal_models_pass_at_an_early_look_on_the_same_cases_in_the_seeds_order():
    plan = plan_of(1000, SEQUENTIAL, seed="a")
    verdict, report, asked = ask(plan, "P" * 1000, "P" * 1000)
    assert (verdict.phase, verdict.candidate.total, verdict.set_size, report.stopped) == (
        "Passed",
        200,
        1000,
        "Settled",
    )
    assert verdict.message.startswith("after 200 of 1000 cases, the candidate passed 200 of 200")
    assert asked["small"] == asked["large"] == [case.id for case in in_seeded_order(plan)[:200]]
    assert asked != ask(plan_of(1000, SEQUENTIAL, seed="b"), "P" * 1000, "P" * 1000)[2]


def test_the_operator_repeats_the_test_in_the_order_of_its_own_seed():
    _, report, _ = ask(plan_of(1000, SEQUENTIAL, seed="chosen"), "P" * 1000, "P" * 1000)
    assert compute_verdict(plan_of(1000, SEQUENTIAL, seed="drawn"), report).phase == "Error"


@pytest.mark.parametrize(
    ("letters", "gate", "terms", "reason", "calls"),
    [
        (("PF" * 250, "P" * 500), {}, {}, "WorseThanBaseline", 25),
        (("F" * 500, "F" * 500), {}, {}, "PassRateTooLow", 25),
        (("PS" * 250, "P" * 500), {"maxP95Seconds": 5}, {}, "TooSlow", 25),
        ((("P" * 24 + "S") * 20, "P" * 500), {"maxP95Seconds": 5}, {}, "RuleMet", 500),
        (paired(255, 0, 0, 245), {}, {}, "RuleMet", 500),
        (paired(500), {"drift": {}}, {}, "RuleMet", 500),
        (paired(500), {}, {"whole_set": True}, "RuleMet", 500),
        (paired(500), {"sequential": False}, {}, "RuleMet", 500),
        (paired(500), {"sequential": False}, {"trial": True}, "RuleMet", 200),
    ],
)
def test_what_ends_early_and_what_takes_the_whole_set(letters, gate, terms, reason, calls):
    verdict, _, asked = ask(plan_of(500, SEQUENTIAL | gate, **terms), *letters)
    assert (verdict.reason, len(asked["small"])) == (reason, calls)


@pytest.mark.parametrize(("letter", "phase"), [("P", "Passed"), ("F", "Failed"), ("E", "Error")])
def test_an_early_pass_needs_a_critical_case_that_the_order_puts_last(letter, phase):
    last = int(in_seeded_order(plan_of(500, SEQUENTIAL))[-1].id[1:])
    plan = plan_of(500, SEQUENTIAL, critical={last})
    verdict, report, _ = ask(plan, "P" * last + letter + "P" * (499 - last), "P" * 500)
    assert verdict.phase == phase
    without = [outcome for outcome in report.candidate.outcomes if not outcome.critical]
    assert (
        compute_verdict(plan, changed(report, candidate=changed(report.candidate, outcomes=without))).phase
        == "Error"
    )


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(
    st.integers(0, 30),
    st.integers(0, 10),
    st.sets(st.integers(0, 259), max_size=2),
    st.text("ab", max_size=5),
)
def test_the_order_in_which_replies_arrive_never_changes_a_verdict(lost, gained, critical, seed):
    letters = paired(250 - lost - gained, lost, gained, 10)
    first, *others = (
        ask(
            plan_of(
                260,
                SEQUENTIAL | {"margin": 0.08, "stopEarly": True},
                critical=critical,
                workers=workers,
                seed=seed,
            ),
            *letters,
            workers,
        )[0]
        for workers in (1, 7, 64)
    )
    assert others == [first, first]


@pytest.mark.parametrize("gate", [SEQUENTIAL, {"rule": "NonInferiority"}])
def test_a_retry_asks_only_what_has_no_answer_and_ends_as_an_unbroken_run(gate):
    plan, (candidate, baseline) = plan_of(400, gate, seed="a"), paired(390, 3, 3, 4)
    unbroken, _, all_calls = ask(plan, candidate, baseline)
    bad = int(in_seeded_order(plan)[60].id[1:])
    verdict, report, first = ask(plan, candidate[:bad] + "E" + candidate[bad + 1 :], baseline)
    assert (verdict.phase, verdict.retryable) == ("Error", True)
    retry = inherit(plan_of(400, gate, seed="b"), report, now=datetime.now(UTC), max_age=timedelta(hours=1))
    verdict, _, second = ask(retry, candidate, baseline)
    assert verdict == unbroken
    assert sorted(first["small"] + second["small"]) == sorted([f"c{bad}", *all_calls["small"]])
    assert first["large"] + second["large"] == all_calls["large"]


def test_after_a_lasting_error_a_run_goes_on_only_while_it_could_prove_a_failure():
    plan = plan_of(200, {"rule": "NonInferiority", "margin": 0.3}, workers=1)
    verdict, _, asked = ask(plan, "X" + "P" * 199, "P" * 200)
    assert (verdict.phase, verdict.retryable, len(asked["small"])) == ("Error", False, 151)
    verdict, _, asked = ask(plan, "F" * 200, "X" + "P" * 199)
    assert (verdict.phase, len(asked["small"])) == ("Failed", 51)


def test_a_trial_measures_the_baseline_under_a_rule_that_needs_none():
    verdict, _, _ = ask(plan_of(3, {}, trial=True), "PPP", "PFX")
    assert (verdict.phase, verdict.baseline.passed, verdict.baseline_profile.input_tokens) == ("Passed", 1, 1)


def test_a_case_that_failed_before_is_asked_more_often_and_must_pass_each_time():
    plan = plan_of(3, {"repeats": 2}, extraAsks={"cases": {"c1": 3}}).model_copy(update={"baseline": None})
    verdict, _, asked = ask(plan, "PPP", "")
    assert (verdict.phase, [asked["small"].count(f"c{n}") for n in range(3)]) == ("Passed", [2, 5, 2])
    replies = iter(["yes"] * 4 + ["no"])

    async def wrong_at_last(case):
        return Reply(next(replies) if case.id == "c1" else "yes")

    report = asyncio.run(run_plan(plan, keys={}, around_ask=lambda *_: wrong_at_last))
    assert compute_verdict(plan, report).phase == "Failed"


@pytest.mark.parametrize(("earlier", "again"), [({}, 2), ({"c0": 1}, 0)])
def test_a_pass_is_handed_over_only_if_it_was_asked_often_enough(earlier, again):
    first, second = (
        plan_of(3, {}, extraAsks={"cases": asks}).model_copy(update={"baseline": None})
        for asks in (earlier, {"c0": 1})
    )
    _, report, _ = ask(first, "PPE", "")
    second = inherit(second, report, now=datetime.now(UTC), max_age=timedelta(days=1))
    assert sorted(ask(second, "PPP", "")[2]["small"]) == [*["c0"] * again, "c2"]
