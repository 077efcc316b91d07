from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dev.testbed.simulated_runs import changed, paired, run, verdict_of
from tiergate.api.evalset import Request
from tiergate.evals.exchange.report import CheckOutcome, Lapse, TokenUsage
from tiergate.evals.exchange.resolved_evalset import ResolvedHarness
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.evals.verdict.sequential import in_seeded_order

NI = {"rule": "NonInferiority"}
WEAK = "PPPFF" * 12


def with_outcomes(report, name, change):
    side = getattr(report, name)
    return changed(
        report, **{name: changed(side, outcomes=[change(n, o) for n, o in enumerate(side.outcomes)])}
    )


@pytest.mark.parametrize(
    ("letters", "gate", "phase", "reason"),
    [
        ((WEAK, "L" * 60), NI, "Inconclusive", "BaselineLapsed"),
        ((WEAK, "PPPLL" * 12), NI, "Inconclusive", "BaselineLapsed"),
        ((WEAK, "PPPFF" * 12), NI, "Passed", "RuleMet"),
        ((WEAK, "L" * 60), {"rule": "Wilson"}, "Inconclusive", "BaselineLapsed"),
        (("P" * 60, "L" * 60), NI, "Passed", "RuleMet"),
        (("P" * 40, "L" * 40), NI, "Inconclusive", "BaselineLapsed"),
        ((WEAK, "L" + "P" * 59), NI, "Failed", "WorseThanBaseline"),
        (("L" * 60, "P" * 60), NI, "Failed", "WorseThanBaseline"),
        (("P" * 10, "L" + "P" * 9), NI, "Inconclusive", "TooFewCases"),
        (("PPPFF" * 200, "L" * 1000), NI | {"sequential": True}, "Inconclusive", "BaselineLapsed"),
    ],
)
def test_a_lapse_of_the_baseline_never_lowers_the_bar(letters, gate, phase, reason):
    verdict = verdict_of(*letters, **gate)
    assert (verdict.phase, verdict.reason) == (phase, reason)
    assert ("cut off at the token limit; raise request.maxOutputTokens" in verdict.message) == (
        phase == "Inconclusive"
    )


@pytest.mark.parametrize(
    ("lapse", "words"),
    [
        (
            "CutOff",
            "replies were cut off at the token limit; raise request.maxOutputTokens (now 200)",
        ),
        ("Empty", "were empty; if thinking used up the tokens, raise request.maxOutputTokens"),
        ("TooLong", "too long for its context; lower request.maxOutputTokens"),
        ("Filtered", "blocked by a content filter; change the endpoint's filter"),
        ("OutOfSteps", "raise request.maxSteps"),
    ],
)
def test_the_message_names_the_cause_and_the_setting(lapse, words):
    plan, report = run(WEAK, "L" * 60, **NI)
    plan = changed(plan, suite=changed(plan.suite, request=Request(max_output_tokens=200)))
    report = with_outcomes(report, "baseline", lambda _, outcome: changed(outcome, lapse=lapse))
    assert words in compute_verdict(plan, report).message


def test_in_a_released_report_a_failure_without_checks_is_a_lapse():
    plan, report = run(WEAK, WEAK, **NI)
    report = changed(report, format=1, scoring=1)
    assert compute_verdict(plan, report).reason == "BaselineLapsed"
    checks = {result: [CheckOutcome(type="regex", passed=result == "Pass")] for result in ("Pass", "Fail")}
    checked = with_outcomes(report, "baseline", lambda _, o: changed(o, checks=checks[o.result]))
    assert compute_verdict(plan, checked).phase == "Passed"


@pytest.mark.parametrize(
    ("cut_off", "reason"), [(0, "RuleMet"), (24, "BaselineLapsed"), (500, "BaselineLapsed")]
)
def test_a_harnesss_cut_off_calls_count_as_passes_of_its_baseline(cut_off, reason):
    plan, report = run(WEAK, WEAK, **NI)
    plan = changed(plan, suite=changed(plan.suite, cases=[], harness=ResolvedHarness(name="h", files={})))
    called = TokenUsage(calls=60)
    baseline = changed(report.baseline, usage=called, lapses={"CutOff": cut_off})
    report = changed(report, candidate=changed(report.candidate, usage=called), baseline=baseline)
    assert compute_verdict(plan, report).reason == reason


@pytest.mark.parametrize(("lapses", "reason"), [(1, "RuleMet"), (20, "BaselineLapsed")])
def test_lapses_cannot_hide_that_the_baseline_would_have_used_tools(lapses, reason):
    verdict = verdict_of("P" * 100, "L" * lapses + "P" * (100 - lapses), drift={})
    assert verdict.reason == reason


def test_a_lapse_does_not_carry_a_run_past_the_look_at_which_it_would_have_failed():
    plan, _ = run("P" * 1000, **NI, sequential=True)
    first = {int(case.id[1:]) for case in in_seeded_order(plan)[:8]}
    candidate, lapsed = ("".join(letter if n in first else "P" for n in range(1000)) for letter in "FL")
    assert verdict_of(candidate, "P" * 1000, **NI).phase == "Passed"
    assert verdict_of(candidate, "P" * 1000, **NI, sequential=True).phase == "Failed"
    assert verdict_of(candidate, lapsed, **NI, sequential=True).reason == "BaselineLapsed"


@st.composite
def close_runs(draw):
    """Near the rules' thresholds, and with tool use that is near the threshold of drift."""
    counts = [draw(st.integers(low, high)) for low, high in ((20, 150), (0, 14), (0, 6), (0, 8))]
    gate = {
        "rule": draw(st.sampled_from(["NonInferiority", "NonInferiority", "Wilson", "AllPass"])),
        "margin": draw(st.sampled_from([0.05, 0.1, 0.2])),
        "sequential": draw(st.booleans()),
        "terms": {"seed": draw(st.text("ab", max_size=4))},
        "drift": draw(st.sampled_from([None, {}, {"metric": "JensenShannon", "threshold": 0.03}])),
    }
    if gate["rule"] == "AllPass":
        counts, gate["drift"] = [counts[0], 0, counts[2], 0], gate["drift"] or {}
    plan, report = run(*paired(*counts), **gate)
    for name in ("candidate", "baseline"):
        callers = draw(st.integers(0, 15))
        report = with_outcomes(
            report, name, lambda n, o, callers=callers: changed(o, trajectory=["a"] * (n < callers))
        )
    return plan, report


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(close_runs(), st.sampled_from(get_args(Lapse)), st.data())
def test_turning_a_baselines_passes_into_lapses_never_makes_a_pass(drawn, lapse, data):
    plan, report = drawn
    before = compute_verdict(plan, report)
    passes = [outcome.id for outcome in report.baseline.outcomes if outcome.result == "Pass"]
    start, length = data.draw(st.sampled_from([0, len(passes) - 14])), data.draw(st.integers(1, 14))
    lapsing = passes[start : start + length]

    def lapsed(_, outcome):
        return (
            changed(outcome, result="Fail", lapse=lapse, trajectory=[]) if outcome.id in lapsing else outcome
        )

    after = compute_verdict(plan, with_outcomes(report, "baseline", lapsed))
    assert after.phase != "Passed" or before.phase == "Passed"
    assert after.phase == before.phase or before.phase != "Passed" or plan.suite.gate.drift
