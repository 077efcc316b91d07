import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dev.error_rates.simulation import calls_to_refuse
from dev.testbed.simulated_runs import run, stopped_early, verdict_of
from tiergate.evals.verdict.best_case import BestCase
from tiergate.evals.verdict.compute import compute_verdict

seeded = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@st.composite
def runs(draw, gaps):
    """Counts are drawn, and not letters, so that runs land on both sides of each rule's threshold."""
    most = {"PP": 70, "FP": 12, "PF": 6, "FF": 10}
    if gaps and draw(st.booleans()):
        most |= dict.fromkeys(["EP", "-F", "PE", "F-"], 1)
    pairs = ["PP"] + [pair for pair, limit in most.items() for _ in range(draw(st.integers(0, limit)))]
    draw(st.randoms(use_true_random=True)).shuffle(pairs)
    candidate, baseline = map("".join, zip(*pairs, strict=True))
    gate = {
        "rule": draw(st.sampled_from(["NonInferiority", "Wilson", "AllPass"])),
        "margin": draw(st.sampled_from([0.05, 0.1, 0.2, 0.5])),
        "min_pass_rate": draw(st.sampled_from([0, 0.5, 0.8])),
        "critical": draw(st.sets(st.integers(0, len(pairs) - 1), max_size=1)),
    }
    return candidate, baseline, gate


@seeded
@given(runs(gaps=True))
def test_stopping_early_never_changes_a_verdict(drawn):
    candidate, baseline, gate = drawn
    plan, report = run(candidate, baseline, **gate)
    short = stopped_early(plan, report)
    assert compute_verdict(plan, short).phase == compute_verdict(plan, report).phase
    assert (short.stopped == "Settled") == (compute_verdict(plan, report).phase == "Failed")


@seeded
@given(runs(gaps=True), st.data())
def test_a_worse_or_missing_outcome_never_makes_a_pass(drawn, data):
    candidate, baseline, gate = drawn
    i = data.draw(st.integers(0, len(candidate) - 1))
    before = verdict_of(candidate, baseline, **gate).phase
    for letter in "E-" + "F" * (candidate[i] == "P"):
        after = verdict_of(candidate[:i] + letter + candidate[i + 1 :], baseline, **gate).phase
        if letter == "F":
            assert after != "Passed" or before == "Passed"
            assert after == "Failed" or before != "Failed"
        else:
            assert after in ("Error", "Failed")


@settings(seeded, max_examples=100)
@given(runs(gaps=False), st.data())
def test_a_run_with_gaps_fails_exactly_when_every_way_to_fill_them_fails(drawn, data):
    candidate, baseline, gate = drawn
    size = len(candidate)
    holes = data.draw(st.sets(st.integers(0, 2 * size - 1), min_size=1, max_size=3))

    def phase(filling):
        letters = list(candidate + baseline)
        for hole, letter in zip(holes, filling, strict=False):
            letters[hole] = letter
        return verdict_of(letters[:size], letters[size:], **gate).phase

    always_fails = all(phase(f) == "Failed" for f in itertools.product("PF", repeat=len(holes)))
    assert (phase("E-E") == "Failed") == always_fails


def test_cases_that_the_baseline_failed_come_first_and_then_critical_ones():
    plan, report = run("PPPPP", "PFPPF", critical={3}, rule="NonInferiority")
    ordered = BestCase(plan.suite, report.baseline).order(plan.suite.cases)
    assert [case.id for case in ordered] == ["c1", "c4", "c3", "c0", "c2"]


def test_an_outcome_that_is_added_twice_counts_once():
    plan, report = run("FPP", "FPP", rule="NonInferiority")
    stop = BestCase(plan.suite, report.baseline)
    for _ in range(3):
        stop.add(report.candidate.outcomes[0])
    assert not stop.settled


@pytest.mark.parametrize("churn", [0, 0.02])
def test_a_20_point_drop_is_refused_within_a_fifth_of_the_calls(churn):
    assert calls_to_refuse("NonInferiority", churn, trials=100) <= 0.2 * 400
