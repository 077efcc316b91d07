"""Inputs and reports from one letter a case: P passed, F failed, L lapsed, E error, - never asked."""

from datetime import UTC, datetime

from tiergate.api.catalog import Placement
from tiergate.api.evalset import Case, Gate, Request
from tiergate.api.parts.endpoint import Endpoint
from tiergate.evals.exchange.report import CaseOutcome, Measurement
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.exchange.run_input import ResolvedModel, RunInput
from tiergate.evals.exchange.terms import Terms
from tiergate.evals.verdict.best_case import BestCase
from tiergate.evals.verdict.compute import compute_verdict

RESULTS = {
    "P": {"result": "Pass"},
    "F": {"result": "Fail", "reason": "mcc is not the expected value"},
    "L": {"result": "Fail", "reason": "the reply was cut off at the token limit", "lapse": "CutOff"},
    "E": {"result": "Error", "reason": "HTTP 503"},
}
ENDPOINT = Endpoint(name="gateway", url="http://127.0.0.1/v1")
LARGE = Placement(catalog="default", tier="premium", endpoint="gateway", model="large")
SMALL = Placement(catalog="default", tier="value", endpoint="gateway", model="small")


def changed(model, /, **fields):
    return model.model_copy(update=fields)


def side(placement, letters):
    outcomes = [
        CaseOutcome(id=f"c{i}", excerpt="SECRET REPLY", **RESULTS[letter])
        for i, letter in enumerate(letters)
        if letter != "-"
    ]
    return Measurement(placement=placement, measured_at=datetime(2026, 1, 1, tzinfo=UTC), outcomes=outcomes)


def run(candidate, baseline=None, critical=(), stopped=None, terms=None, **gate):
    cases = [Case(id=f"c{i}", input="?", critical=i in critical) for i in range(len(candidate))]
    suite = ResolvedEvalSet(request=Request(), checks=[], cases=cases, gate=Gate(**gate))
    plan = RunInput(
        run_id="run",
        namespace="payments",
        agent="mcc",
        digest="sha256:1",
        suite=suite,
        terms=Terms(**terms or {}),
        candidate=ResolvedModel(placement=SMALL, endpoint=ENDPOINT),
        baseline=ResolvedModel(placement=LARGE, endpoint=ENDPOINT) if suite.gate.needs_baseline else None,
    )
    report = plan.new_report(
        candidate=side(SMALL, candidate),
        baseline=side(LARGE, baseline) if baseline else None,
        stopped=stopped,
    )
    return plan, report


def verdict_of(*args, **kwargs):
    return compute_verdict(*run(*args, **kwargs))


def paired(both=0, lost=0, gained=0, neither=0):
    """(candidate, baseline)"""
    return (
        "P" * both + "F" * lost + "P" * gained + "F" * neither,
        "P" * both + "P" * lost + "F" * gained + "F" * neither,
    )


def stopped_early(plan, report):
    """The report that asking one case at a time, until the run is settled, would have given."""
    stop = BestCase(plan.suite, report.baseline)
    answers = {outcome.id: outcome for outcome in report.candidate.outcomes}
    asked = []
    for case in stop.order(plan.suite.cases):
        if case.id in answers and not stop.settled:
            asked.append(answers[case.id])
            stop.add(answers[case.id])
    candidate = changed(report.candidate, outcomes=asked)
    return changed(report, candidate=candidate, stopped="Settled" if stop.settled else None)
