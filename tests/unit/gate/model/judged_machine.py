"""All that can happen to an agent whose answers a judge compares with references."""

from hypothesis import strategies as st
from hypothesis.stateful import rule

from tests.unit.gate.model.machine import GateMachine, sequels
from tests.unit.gate.model.objects import EvalSet


class JudgedMachine(GateMachine):
    """Its judge is the best tier's model throughout: with another, no answer would be inherited."""

    first_eval_set = EvalSet(judged=True)
    remap = reorder = None

    @rule(lost_pod=st.booleans(), then=sequels)
    def meet_an_unfit_judge(self, lost_pod, then):
        self._head_for_the_last_tier()
        for job in self.world.jobs.running:
            for case in job.unanswered[:1]:
                self.world.jobs.answer(job, case, right=True, is_fit=False)
        if lost_pod:
            self.finish_jobs("Error")
            self._reconcile()
            self.wait(700, "reconcile")
        self._follow(then)

    def _catalog(self, **changes):
        return super()._catalog(**changes | {"safe": 0})
