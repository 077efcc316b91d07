"""Simulated judges on real answers, under the product's own rule for judged agreement, slices included.

Every answer of the candidate is in other words than the log's, so each one rests on the judge.
"""

import gzip
import json
from datetime import UTC, datetime
from functools import cache
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from dev.testbed.runner_stub import plan_for, target
from tiergate.api.evalset import Case, Request
from tiergate.api.parts.verdict import Phase
from tiergate.evals.checks.judging.defects import PAIRS_OF_EACH_KIND, planted_pairs
from tiergate.evals.checks.reference import MatchesReference
from tiergate.evals.exchange.report import CaseOutcome, JudgeTest, Measurement
from tiergate.evals.verdict.comparison import compare
from tiergate.evals.verdict.judge_quality import skill_of, trust_in

MARGIN, CASES = 0.1, 1000
HABITS = ("equal", "coin", "position", "log", "longer")
# Tags with their shares of the traffic. Each kind divides the cases anew.
_TAGS = (
    {"en": 0.9, "de": 0.07, "fr": 0.03},
    {"a": 0.5, "b": 0.3, "c": 0.15, "d": 0.05},
    {"long": 0.1, None: 0.9},
)
_FINDINGS = ("Loss", "Tie", "Win")
_URL = "http://127.0.0.1"


class Pairs(NamedTuple):
    """1 where the candidate's answer is the better or the longer of a pair, and -1 where the log's is."""

    truth: np.ndarray
    longer: np.ndarray

    def draw(self, rng, count):
        drawn = rng.integers(len(self.truth), size=count)
        return Pairs(self.truth[drawn], self.longer[drawn])


class Judge(NamedTuple):
    """It sees the truth in a share of its calls, and otherwise follows its habit."""

    sees: float
    habit: str
    stubborn: bool = False  # It is blind to a pair in both orders or in neither.

    def picks(self, pairs, rng):
        """In each order, 1 for the candidate, -1 for the log and 0 for neither."""
        shape = (2, len(pairs.truth))
        sees = rng.random(shape[1] if self.stubborn else shape) < self.sees
        habits = {
            "equal": 0,
            "coin": rng.choice([-1, 1], shape),
            "position": np.array([[1], [-1]]),
            "log": -1,
            "longer": pairs.longer,
        }
        return np.broadcast_to(np.where(sees, pairs.truth, habits[self.habit]), shape)


def findings_of(picks):
    return np.where(picks[0] == picks[1], picks[0], 0)


def judge_test(defects, controls):
    """From the picks on each kind."""
    leaning, defects, controls = controls.sum(), findings_of(defects), findings_of(controls)
    return JudgeTest(
        defects=len(defects),
        defects_worse=(defects < 0).sum(),
        defects_better=(defects > 0).sum(),
        controls=len(controls),
        controls_worse=(controls < 0).sum(),
        controls_better=(controls > 0).sum(),
        controls_leaning=leaning,
    )


class Rig:
    """One tagged set as `init` writes it, on which runs are judged from their findings."""

    def __init__(self):
        rng = np.random.default_rng(0)
        kinds = [
            rng.permutation([tag for tag, share in kind.items() for _ in range(round(share * CASES))])
            for kind in _TAGS
        ]
        reference = {"role": "assistant", "content": "a"}
        cases = [
            {
                "id": f"c{n}",
                "input": "q",
                "reference": reference,
                "tags": [kind[n] for kind in kinds if kind[n]],
            }
            for n in range(CASES)
        ]
        gate = {"rule": "NonInferiority", "margin": MARGIN, "sequential": True}
        large = target(_URL, "large")
        self._input = plan_for(_URL, cases=cases, gate=gate, plan={"baseline": large, "judge": large})
        self.cases = self._input.suite.cases
        self._log = self._side(
            [CaseOutcome(id=case.id, result="Pass", agreement="Logged") for case in self.cases]
        )
        self._outcomes = [
            [
                CaseOutcome(id=case.id, result="Fail" if it == "Loss" else "Pass", agreement=it)
                for it in _FINDINGS
            ]
            for case in self.cases
        ]

    def _side(self, outcomes):
        placement = self._input.candidate.placement
        return Measurement.model_construct(
            placement=placement, measured_at=datetime.now(UTC), outcomes=outcomes
        )

    def passes(self, findings, test, rng):
        terms = self._input.terms.model_copy(update={"seed": str(rng.integers(1 << 60))})
        candidate = self._side(
            [each[found + 1] for each, found in zip(self._outcomes, findings, strict=True)]
        )
        decision = compare(
            self._input.model_copy(update={"terms": terms}), candidate, self._log, test
        ).decide()
        return decision[0] == Phase.PASSED


rig = cache(Rig)


def share_passed(judge, draw, planted, trials):
    """`draw(rng)` gives one run's pairs, and `planted` the defects and the controls."""
    rng = np.random.default_rng([int(judge.sees * 100), HABITS.index(judge.habit)])
    passed = 0
    for _ in range(trials):
        test = judge_test(*(judge.picks(each.draw(rng, PAIRS_OF_EACH_KIND), rng) for each in planted))
        passed += rig().passes(findings_of(judge.picks(draw(rng), rng)), test, rng)
    return passed / trials


def made_up_planted():
    """For want of real answers: half of the defects are longer than their reference, and every control is."""
    return Pairs(np.array([-1, -1]), np.array([-1, 1])), Pairs(np.array([0]), np.array([1]))


def bad_slice(rng, tag="d"):
    """Pairs that are wrong on half of one tag's cases, 5% of the traffic, and as good on all others."""
    is_tagged = np.array([tag in case.tags for case in rig().cases])
    return Pairs(np.where(is_tagged & (rng.random(CASES) < 0.5), -1, 0), np.ones(CASES, int))


def _rows(path):
    with gzip.open(path, "rt") as lines:
        return [json.loads(line) for line in lines]


def read_evouna(folder):
    return [row for path in sorted(folder.glob("*.jsonl.gz")) for row in _rows(path)]


def planted_in(questions):
    """The product's own defects and controls, in real answers."""
    cases = [
        Case(id=str(n), input=row["question"], reference={"role": "assistant", "content": row["right"][0]})
        for n, row in enumerate(questions[:CASES])
    ]
    kinds = planted_pairs(Request(), [(case, MatchesReference().with_reference_of(case)) for case in cases])
    return [
        Pairs(
            np.full(len(kind), truth), np.sign([len(it.changed.text) - len(it.reference.text) for it in kind])
        )
        for kind, truth in zip(kinds, (-1, 0), strict=True)
    ]


def evouna_draws(questions, drop):
    """Two chat models' answers to a question. Which of them is the log is tilted to give the drop."""
    pairs = []
    for row in questions:
        graded = [
            (is_right, len(text))
            for is_right, kind in ((1, "right"), (0, "wrong"))
            for text, system in zip(row[kind], row[f"{kind}By"], strict=True)
            if system != "fid"  # It answers with a few words, and no prose.
        ]
        pairs += [sorted(pair, key=lambda it: it[0]) for pair in combinations(graded, 2)]
    better_first = Pairs(
        np.array([worse[0] - better[0] for worse, better in pairs]),
        np.sign([worse[1] - better[1] for worse, better in pairs]),
    )
    stays = 0.5 + drop / (2 * np.abs(better_first.truth).mean())

    def draw(rng):
        drawn = better_first.draw(rng, CASES)
        turn = np.where(rng.random(CASES) < np.where(drawn.truth, stays, 0.5), 1, -1)
        return Pairs(drawn.truth * turn, drawn.longer * turn)

    return draw


def reworded_draws(questions):
    """Two right answers to a question."""
    lengths = [len(ours) - len(theirs) for row in questions for ours, theirs in permutations(row["right"], 2)]
    pairs = Pairs(np.zeros(len(lengths), int), np.sign(lengths))
    return lambda rng: pairs.draw(rng, CASES)


def outcome_draws(benchmarks, drop):
    """Pairs of real models that are the drop apart, to a point. The candidate always writes more."""
    low, high = (drop, drop + 0.01) if drop else (-0.01, 0.01)
    pairs = [
        Pairs(ours.astype(int) - theirs, np.ones(len(ours), int))
        for models in benchmarks.values()
        for ours, theirs in permutations((each for each in models.values() if each.mean() >= 0.6), 2)
        if low <= theirs.mean() - ours.mean() <= high
    ]
    return lambda rng: pairs[rng.integers(len(pairs))].draw(rng, CASES)


class RealJudge(NamedTuple):
    """Shares of runs, and the mean skill."""

    skill: float
    fit: float
    passed: float


def real_judges(folder, trials):
    """LLMBar's recorded picks. A tenth of the answers are the worse of a pair, and the rest are ties.

    LLMBar has no harmless changes, so each judge is taken to decide no control.
    """
    rows = _rows(folder / "pairs.jsonl.gz")
    is_natural = np.array([row["set"] == "natural" for row in rows])
    for name in rows[0]["judges"]:
        picks = [(row["judges"][name], row["label"]) for row in rows]
        found = np.array([0 if a != b or a is None else -1 if a == label else 1 for (a, b), label in picks])
        rng, runs = np.random.default_rng(1), []
        for _ in range(trials):
            defects = np.tile(rng.choice(found[is_natural], PAIRS_OF_EACH_KIND), (2, 1))
            test = judge_test(defects, np.zeros_like(defects))
            findings = np.where(rng.random(CASES) < MARGIN, rng.choice(found, CASES), 0)
            runs.append((skill_of(test), trust_in(test) is not None, rig().passes(findings, test, rng)))
        yield name, RealJudge(*np.mean(runs, axis=0))
