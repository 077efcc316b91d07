"""Agents whose answers a judge compares with a log, and the check that its test outlasts a lost pod."""

from collections import Counter

from dev.testbed.judged_prose import changed_fact, judge, material_of, paraphrase

_CALLS_OF_A_TEST = 240


class Judging:
    """A run asks one case at a time and in order, and tests its judge at the first that it asks."""

    def __init__(self):
        self.calls = 0
        self._answers = 0
        self._newest = {}  # By agent and revision: the last answer's number, and if passes came before it.
        self._planted = Counter()  # Calls on planted pairs, by the answer that they followed.

    @staticmethod
    def covers(name):
        return name[-1] in "27"

    def answer(self, request, *, is_good, is_first):
        self._answers += 1
        content = request["messages"][-1]["content"].rpartition(".")[0]
        self._newest[content] = (content, self._answers, is_good and not is_first)
        return (paraphrase if is_good else changed_fact)(request)

    def judge(self, request):
        self.calls += 1
        material = material_of(request)
        asked = {"messages": material["question"]}
        if not {paraphrase(asked), changed_fact(asked)} & {material[side]["reply"] for side in "AB"}:
            self._planted[self._newest[asked["messages"][-1]["content"].rpartition(".")[0]]] += 1
        return judge(request)

    @property
    def tests(self):
        return [answer for answer, calls in list(self._planted.items()) if calls >= _CALLS_OF_A_TEST]

    @property
    def faults(self):
        return [
            f"a run of {content} inherited passes, and tested its judge again"
            for content, _, follows_passes in self.tests
            if follows_passes
        ]
