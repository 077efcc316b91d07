import re

import pytest

from dev.testbed.simulated_runs import LARGE, SMALL, changed, paired, run, side, verdict_of
from tiergate.api.catalog import Price
from tiergate.api.evalset import Request, Tool
from tiergate.api.verdict import Score
from tiergate.evals.exchange.report import CaseOutcome, CheckOutcome, TokenUsage
from tiergate.evals.verdict.compute import compute_verdict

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
