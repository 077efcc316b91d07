"""Eval Jobs that answer one case at a time, with the real run input, hand-over rule and verdict."""

from dataclasses import dataclass
from datetime import timedelta

from tests.unit.gate.model.objects import KEY
from tests.unit.gate.model.oracle import UNJUDGED
from tiergate.api.parts.verdict import Phase, Verdict
from tiergate.evals.exchange.report import CaseOutcome, JudgeTest, Report, with_outcomes
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict import hand_over
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.gate.facts import RunState
from tiergate.gate.failed_cases import case_results
from tiergate.gate.recorded_input import input_of_run

MAX_AGE = timedelta(hours=24)
FIT = JudgeTest(defects=20, defects_worse=19, defects_better=0, controls=20)
UNFIT = JudgeTest(defects=20, defects_worse=9, defects_better=0, controls=20)


@dataclass
class Job:
    plan: RunInput
    report: Report
    ended: RunState | None = None
    stopped: bool = False

    @property
    def unanswered(self):
        answered = {outcome.id for outcome in self.report.candidate.outcomes}
        return [case.id for case in self.plan.suite.cases if case.id not in answered]


class Jobs:
    """The runs namespace."""

    def __init__(self, oracle, hand_overs=()):
        self.by_run = {}
        self.hand_overs = dict(hand_overs)
        self._oracle = oracle

    @property
    def running(self):
        return [job for job in self.by_run.values() if job.ended is None and not job.stopped]

    def launch(self, run, catalogs, state):
        eval_set, newest = state.eval_set, state.newest
        is_current = newest and newest.run and newest.run.id == run.id
        if not is_current or run.id in self.by_run or not eval_set or eval_set.content != run.eval_set.digest:
            return
        plan = input_of_run(run, KEY.namespace, eval_set.resolved(), catalogs)
        if earlier := self.hand_overs.get(_key(plan)):
            plan = hand_over.inherit(plan, earlier, now=state.now, max_age=MAX_AGE)
        job = self.by_run[run.id] = Job(plan, hand_over.opening_report(plan, state.now))
        self.hand_overs[_key(plan)] = job.report
        self._oracle.launched(run.id, run.candidate, eval_set, state.now)

    def answer(self, job, case, right, is_fit=True):
        """With a judge, the answer differs from its reference. `is_fit` counts if it is untested."""
        side, test, agreement = job.report.candidate, job.report.judge_test, None
        if job.plan.judge:
            if test is None:
                test = FIT if is_fit else UNFIT
                self._oracle.judge_tested(job.plan.run_id)
            agreement = "Tie" if right else "Loss"
            if test == UNFIT:
                agreement, right = "Tie", UNJUDGED  # The verdict must not take such a judge's word.
        outcome = CaseOutcome(id=case, result="Pass" if right else "Fail", agreement=agreement)
        outcomes = [*side.outcomes, outcome]
        job.report = job.report.with_sides({"candidate": with_outcomes(side, outcomes)}, judge_test=test)
        self.hand_overs[_key(job.plan)] = job.report
        self._oracle.called(job.plan.run_id, case, right)

    def finish(self, job, ending):
        """An Error loses the pod. Otherwise the cases left are answered: the last one wrongly, for Failed."""
        if ending == "Error":
            job.ended = RunState(verdict=Verdict(phase=Phase.ERROR, reason="PodLost", message="evicted"))
        else:
            left = job.unanswered
            for case in left:
                self.answer(job, case, right=ending != "Failed" or case != left[-1])
            verdict = compute_verdict(job.plan, job.report)
            if ending == "Inconclusive" and verdict.phase == Phase.PASSED:
                verdict = verdict.model_copy(update={"phase": Phase.INCONCLUSIVE})
            job.ended = RunState(verdict=verdict, cases=case_results(job.plan, job.report))
        self._oracle.answered(job.plan.run_id, job.ended.verdict.phase)

    def wind_up(self, records):
        """A run that a record has ended is stopped. Its answers go only if it had a verdict."""
        for result in (record.result for record in records if record.result):
            if job := self.by_run.get(result.run.id):
                job.stopped = True
            if result.verdict.phase not in (Phase.ERROR, Phase.SUPERSEDED):
                self.hand_overs = {k: v for k, v in self.hand_overs.items() if v.run_id != result.run.id}


def _key(plan):
    return hand_over.key_of(plan.digest, plan.candidate.placement)
