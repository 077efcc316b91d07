import re

import pytest

from dev.testbed.simulated_runs import LARGE, SMALL, changed, paired, run, side, verdict_of
from tiergate.api.catalog import Price
from tiergate.api.evalset import Request, Tool
from tiergate.api.parts.verdict import RequestProfile, Score
from tiergate.evals.exchange.report import CaseOutcome, CheckOutcome, TokenUsage
from tiergate.evals.exchange.terms import Terms
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.evals.verdict.profile import costs_more

NI = {"rule": "NonInferiority"}
WILSON = {"rule": "Wilson"}


@pytest.mark.parametrize(
    ("letters", "gate", "phase", "reason"),
    [
        (["PPP"], {}, "Passed", "RuleMet"),
        (["PFP"], {}, "Failed", "CasesFailed"),
        (["EF-"], {}, "Failed", "CasesFailed"),
        (["PEP"], {}, "Error", "EndpointError"),
        (["P-P"], {}, "Error", "ReportIncomplete"),
        ([""], {}, "Error", "ReportInvalid"),
        (["P--"], {"stopped": "Settled"}, "Error", "ReportIncomplete"),
        (["P--"], {"stopped": "Deadline"}, "Error", "DeadlineExceeded"),
        (["---"], {"stopped": "EndpointError"}, "Error", "EndpointError"),
        (["PPP"], {"stopped": "TokenBudget"}, "Error", "TokenBudgetExceeded"),
        (["PF-"], {"stopped": "TokenBudget"}, "Failed", "CasesFailed"),
        (paired(29), WILSON, "Inconclusive", "TooFewCases"),
        (paired(30), WILSON, "Passed", "RuleMet"),
        (paired(163, 17, 0, 20), WILSON, "Passed", "RuleMet"),
        (paired(137, 26, 1, 36), WILSON, "Failed", "WorseThanBaseline"),
        (paired(10, 10), WILSON, "Failed", "WorseThanBaseline"),
        (paired(51), NI, "Inconclusive", "TooFewCases"),
        (paired(52), NI, "Passed", "RuleMet"),
        (paired(163, 17, 0, 20), NI, "Failed", "WorseThanBaseline"),
        (paired(163, 17, 0, 20), NI | {"margin": 0.2}, "Passed", "RuleMet"),
        (paired(170, 10, 5, 15), NI, "Inconclusive", "TooFewCases"),
        (paired(199, 0, 0, 1), NI | {"critical": {199}}, "Failed", "CriticalCaseFailed"),
        (paired(199, 0, 0, 1), WILSON | {"critical": {199}}, "Failed", "CriticalCaseFailed"),
        (paired(100, 0, 0, 100), NI, "Passed", "RuleMet"),
        (paired(99, 0, 0, 101), NI, "Failed", "PassRateTooLow"),
        (paired(0, 0, 0, 200), WILSON, "Failed", "PassRateTooLow"),
        (["P" * 200], NI, "Error", "ReportIncomplete"),
        (["P" * 200, "P" * 199 + "E"], NI, "Error", "EndpointError"),
        (["F" * 50 + "E" * 150, "P" * 190 + "-" * 10], NI, "Failed", "WorseThanBaseline"),
        (paired(0, 0, 0, 60), NI | {"min_pass_rate": 0}, "Failed", "PassRateTooLow"),
        (paired(0, 0, 0, 60), WILSON | {"min_pass_rate": 0}, "Failed", "PassRateTooLow"),
        (paired(1, 0, 0, 59), NI | {"min_pass_rate": 0}, "Passed", "RuleMet"),
        (paired(59, 0, 0, 41), NI | {"terms": {"min_pass_rate": 0.6}}, "Failed", "PassRateTooLow"),
        (paired(60, 0, 0, 40), NI | {"terms": {"min_pass_rate": 0.6}}, "Passed", "RuleMet"),
        (paired(49, 0, 0, 51), NI | {"terms": {"min_pass_rate": 0.1}}, "Failed", "PassRateTooLow"),
        (paired(102), NI | {"terms": {"attempt": 2}}, "Inconclusive", "TooFewCases"),
        (paired(103), NI | {"terms": {"attempt": 2}}, "Passed", "RuleMet"),
        (["PP"], {"drift": {}}, "Error", "ReportIncomplete"),
    ],
)
def test_phase_and_reason(letters, gate, phase, reason):
    verdict = verdict_of(*letters, **gate)
    assert (verdict.phase, verdict.reason) == (phase, reason)
    assert verdict.retryable == (reason != "TokenBudgetExceeded")
    assert "SECRET" not in verdict.message
    assert not verdict.message[0].isupper()
    assert not verdict.message.endswith(".")


def test_a_failed_all_pass_names_a_case_and_suggests_another_rule_only_for_a_large_set():
    assert verdict_of("PFF" + "P" * 37).message == "2 of 40 cases failed (c1: mcc is not the expected value)"
    assert "gate.rule: NonInferiority" in verdict_of("F" + "P" * 199).message
    critical = verdict_of("FF" + "P" * 198, critical={1}).message
    assert critical == "2 of 200 cases failed (c1: mcc is not the expected value)"


def test_a_comparison_gives_both_rates_the_bounds_and_the_next_step():
    assert verdict_of(*paired(137, 26, 1, 36), **NI).message == (
        "the candidate is worse than the baseline: the candidate passed 138 of 200 (69.0%) and the baseline "
        "163 of 200 (81.5%), a difference with 95% bounds of -17.0 to -8.9 points against a margin of 5; "
        "improve the prompt or try a higher tier"
    )
    assert "62.3% to 75.0% and 75.5% to 86.3%" in verdict_of(*paired(137, 26, 1, 36), **WILSON).message


@pytest.mark.parametrize("counts", [(10, 0, 0, 0), (16, 1, 1, 2), (34, 2, 1, 3), (16, 2, 0, 2)])
def test_the_number_of_cases_that_inconclusive_names_does_settle_it(counts):
    message = verdict_of(*paired(*counts), **NI).message
    needed, end = re.search(r"about (\d+) cases would settle it as (\w+)", message).groups()
    factor = -(-int(needed) // sum(counts))
    assert verdict_of(*paired(*(n * factor for n in counts)), **NI).phase == end
    assert verdict_of(*paired(*(n * (factor - 1) for n in counts)), **NI).phase == "Inconclusive"


def test_a_margin_that_no_set_could_show_is_named():
    assert "widen gate.margin" in verdict_of(*paired(80, 5, 5, 10), margin=0.001, **NI).message


def test_an_error_names_the_side_and_the_commonest_cause_and_keeps_the_denominator():
    plan, report = run("P" * 5, "PEE--", **NI)
    rare = CaseOutcome(id="c3", result="Error", reason="A time-out")
    baseline = changed(report.baseline, outcomes=[rare, *report.baseline.outcomes])
    verdict = compute_verdict(plan, changed(report, baseline=baseline))
    assert verdict.message == "the baseline has no answer for 4 of 5 cases (HTTP 503)"
    assert (verdict.baseline, verdict.difference) == (Score(passed=1, failed=0, total=5), None)


def test_the_fault_that_stopped_a_run_is_named():
    plan, report = run("--", stopped="EndpointError")
    assert "(HTTP 401)" in compute_verdict(plan, changed(report, stop_reason="HTTP 401")).message


HOLLOW_PASS = CaseOutcome(id="c0", result="Pass", checks=[CheckOutcome(type="regex", passed=False)])
TWICE = changed(side(SMALL, "P"), outcomes=side(SMALL, "P").outcomes * 2)


@pytest.mark.parametrize(
    "fields",
    [
        {"run_id": "another"},
        {"digest": "sha256:2"},
        {"candidate": side(LARGE, "PP")},
        {"candidate": side(changed(SMALL, parameters={"seed": 1}), "PP")},
        {"candidate": side(SMALL, "-PP")},
        {"candidate": TWICE},
        {"candidate": changed(side(SMALL, "PP"), reused=True)},
        {"baseline": side(SMALL, "PP")},
        {"baseline": side(LARGE, "PPP")},
        {"baseline": changed(side(LARGE, ""), outcomes=[HOLLOW_PASS])},
    ],
)
def test_a_foreign_or_unsound_report_is_invalid(fields):
    plan, report = run("PP", "PP", **NI)
    verdict = compute_verdict(plan, changed(report, **fields))
    assert (verdict.phase, verdict.reason) == ("Error", "ReportInvalid")


def test_a_pass_whose_checks_failed_is_no_pass():
    plan, report = run("P")
    verdict = compute_verdict(
        plan, changed(report, candidate=changed(report.candidate, outcomes=[HOLLOW_PASS]))
    )
    assert (verdict.phase, verdict.message) == ("Failed", "1 of 1 case failed (c0: regex failed)")


def test_the_report_cannot_make_a_case_critical():
    plan, report = run(*paired(199, 0, 0, 1), **NI)
    outcomes = [changed(outcome, critical=True) for outcome in report.candidate.outcomes]
    assert (
        compute_verdict(plan, changed(report, candidate=changed(report.candidate, outcomes=outcomes))).phase
        == "Passed"
    )


def test_a_reused_baseline_is_read_from_the_plan():
    plan, report = run("P" * 70 + "F" * 30, "F" * 100, **NI)
    report = changed(report, baseline=changed(report.baseline, reused=True))
    assert compute_verdict(plan, report).phase == "Error"
    assert compute_verdict(changed(plan, stored_baseline=side(LARGE, "P" * 100)), report).phase == "Failed"


def test_a_message_stays_short_and_on_one_line():
    plan, report = run(*paired(0, 1), critical={0}, **NI)
    long = CaseOutcome(id="c0", result="Fail", reason="\N{SNOWMAN}\n" * 5000)
    message = compute_verdict(
        plan, changed(report, candidate=changed(report.candidate, outcomes=[long]))
    ).message
    assert len(message.encode()) < 600
    assert message.isprintable()
    assert message.endswith("margin of 5")


def test_tokens_and_cost_leave_out_a_reused_baseline():
    plan, report = run("PP", "PP", **NI)
    assert compute_verdict(plan, report).cost is None
    usage = TokenUsage(calls=2, input_tokens=1000, output_tokens=100)
    dear = changed(plan.baseline, price=Price(input=10, output=20))
    cheap = changed(plan.candidate, price=Price(input=1, output=2))
    plan = changed(plan, candidate=cheap, baseline=dear, judge=dear)
    asked = changed(report.baseline, usage=usage)
    report = changed(
        report, candidate=changed(report.candidate, usage=usage), baseline=asked, judge_usage=usage
    )
    fresh = compute_verdict(plan, report)
    assert (fresh.tokens, fresh.cost) == (3300, 0.0252)
    reused = compute_verdict(
        changed(plan, stored_baseline=asked), changed(report, baseline=changed(asked, reused=True))
    )
    assert (reused.tokens, reused.cost) == (2200, 0.0132)


def test_drift_fails_a_run_that_passes_its_rule_and_quotes_only_declared_tools():
    def calling(answers, *tools):
        return changed(answers, outcomes=[changed(o, trajectory=list(tools)) for o in answers.outcomes])

    plan, report = run("P" * 10, "P" * 10, drift={})
    plan = changed(plan, suite=changed(plan.suite, request=Request(tools=[Tool(name="lookup")])))
    report = changed(report, baseline=calling(report.baseline, "lookup"))
    assert (
        compute_verdict(plan, changed(report, candidate=calling(report.candidate, "lookup"))).phase
        == "Passed"
    )
    verdict = compute_verdict(plan, changed(report, candidate=calling(report.candidate, "lookup", "SECRET")))
    assert (verdict.phase, verdict.reason) == ("Failed", "ToolUseDrifted")
    assert "(lookup 100% -> 0%, lookup > (undeclared) 0% -> 100%)" in verdict.message


def test_a_message_names_the_floor_and_the_attempt_that_decided():
    assert (
        "policy.minPassRate (60%)"
        in verdict_of(*paired(59, 0, 0, 41), terms={"min_pass_rate": 0.6}, **NI).message
    )
    assert verdict_of(*paired(0, 0, 0, 60), min_pass_rate=0, **NI).message.startswith(
        "the candidate passed no case"
    )
    rerun = verdict_of(*paired(60), terms={"attempt": 2}, **NI)
    assert "99% bounds" in rerun.message
    assert "stricter for attempt 2" in rerun.message
    assert (rerun.confidence, rerun.difference.lower < -0.05) == (0.99, True)
    failed = verdict_of(*paired(190, 8, 2), terms={"attempt": 2}, **NI)
    assert (failed.phase, failed.confidence, failed.difference.upper < 0) == ("Failed", None, True)


def test_all_attempts_together_stay_within_seven_percent():
    assert sum(Terms(attempt=attempt).false_pass_rate for attempt in range(1, 21)) < 0.07


def timed(seconds, **gate):
    plan, report = run("P" * len(seconds), **gate)
    outcomes = [
        changed(outcome, seconds=time, input_tokens=100, output_tokens=10)
        for outcome, time in zip(report.candidate.outcomes, seconds, strict=True)
    ]
    return plan, changed(report, candidate=changed(report.candidate, outcomes=outcomes))


@pytest.mark.parametrize("cases", [1, 19, 20, 21, 40, 60, 100, 140])
def test_a_candidate_is_too_slow_exactly_when_its_p95_is_above_the_limit(cases):
    for slow in range(min(cases, 9) + 1):
        verdict = compute_verdict(*timed([9.0] * slow + [2.0] * (cases - slow), max_p95_seconds=2))
        assert verdict.reason == ("TooSlow" if verdict.candidate_profile.p95_seconds > 2 else "RuleMet")
    assert "gate.maxP95Seconds (2)" in verdict.message


def test_a_limit_on_time_is_never_met_by_answers_without_one():
    assert compute_verdict(*timed([1.0, None], max_p95_seconds=2)).phase == "Error"


def test_a_profile_gives_time_and_cost_and_tells_when_the_cheaper_tier_costs_more():
    plan, report = timed([3.0, 1.0, 2.0], **NI)
    terse = [changed(outcome, output_tokens=1) for outcome in report.candidate.outcomes]
    report = changed(report, baseline=changed(side(LARGE, ""), outcomes=terse))
    assert not costs_more(compute_verdict(plan, report))
    cheap, dear = (
        changed(plan.candidate, price=Price(input=1, output=20)),
        changed(plan.baseline, price=Price(input=2, output=30)),
    )
    verdict = compute_verdict(changed(plan, candidate=cheap, baseline=dear), report)
    assert verdict.candidate_profile == RequestProfile(
        p50_seconds=2, p95_seconds=3, input_tokens=100, output_tokens=10, cost_per_thousand=0.3
    )
    assert (verdict.baseline_profile.cost_per_thousand, costs_more(verdict)) == (0.23, True)


@pytest.mark.parametrize("tokens", [2**64, 10**400, -5])
def test_no_count_or_price_makes_a_verdict_that_a_record_cannot_hold(tokens):
    plan, report = run("P")
    plan = changed(plan, candidate=changed(plan.candidate, price=Price(input=1e308, output=1e308)))
    usage = TokenUsage(calls=1, input_tokens=tokens, output_tokens=tokens)
    verdict = compute_verdict(plan, changed(report, candidate=changed(report.candidate, usage=usage)))
    assert 0 <= verdict.tokens < 2**53
    assert 0 <= verdict.cost < 2**53


def test_an_error_that_its_case_would_get_again_is_not_retried():
    plan, report = run("PE")
    passed, error = report.candidate.outcomes
    lasting = changed(report.candidate, outcomes=[passed, changed(error, retryable=False)])
    verdict = compute_verdict(plan, changed(report, candidate=lasting))
    assert (verdict.phase, verdict.retryable) == ("Error", False)
    assert "the case c1 would get its error again" in verdict.message
