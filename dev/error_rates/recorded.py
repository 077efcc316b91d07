"""The same questions, put to the recorded answers of real models.

The folder holds `NAME-outcomes.csv.gz` (model, case, passed) and `prices.csv` (model, input, output).
"""

import csv
import gzip
from collections import defaultdict
from itertools import permutations
from typing import NamedTuple

import numpy as np

from dev.error_rates.simulation import judge, simulate
from tiergate.api.catalog import Price
from tiergate.api.evalset import Gate
from tiergate.api.parts.verdict import Phase, Verdict
from tiergate.evals.exchange.terms import Terms
from tiergate.evals.verdict.search import cheapest_first, next_candidate, recommended
from tiergate.evals.verdict.sequential import looks_for

GATE = Gate(rule="NonInferiority")
EQUAL_WITHIN = 0.01


def read_benchmarks(folder):
    """For each benchmark and model, whether it passed each case."""
    benchmarks = {}
    for path in sorted(folder.glob("*-outcomes.csv.gz")):
        results = defaultdict(dict)
        with gzip.open(path, "rt", newline="") as rows:
            for row in csv.DictReader(rows):
                results[row["model"]][row["case"]] = row["passed"] == "1"
        benchmarks[path.name.partition("-")[0]] = {
            model: np.array([passed for _, passed in sorted(cases.items())])
            for model, cases in results.items()
        }
    return benchmarks


def read_prices(folder):
    with (folder / "prices.csv").open(newline="") as rows:
        return {row["model"]: Price(input=row["input"], output=row["output"]) for row in csv.DictReader(rows)}


def _kinds(candidate, baseline):
    """One row a case, with a 1 in the column of its kind, in the order of `simulation.shares`."""
    return np.stack(
        [candidate & baseline, baseline & ~candidate, candidate & ~baseline, ~candidate & ~baseline], 1
    )


def equal_pairs(models):
    """The shares of the four kinds of case, for each pair within a point and well above minPassRate."""
    good = [passed for passed in models.values() if passed.mean() >= GATE.min_pass_rate + 0.1]
    pairs = permutations(good, 2)
    return [
        _kinds(*pair).mean(axis=0) for pair in pairs if abs(pair[0].mean() - pair[1].mean()) <= EQUAL_WITHIN
    ]


def equal_models(pairs, cases, trials):
    """How often the fixed test passes, how often the sequential one does, and the cases that it takes."""

    def runs(sequential):
        each = trials // len(pairs)
        return [
            simulate(cases, kinds, each, seed=seed, rule=GATE.rule, sequential=sequential)
            for seed, kinds in enumerate(pairs)
        ]

    fixed, sequential = runs(False), runs(True)
    return [
        np.mean(values)
        for values in (
            [r.passed for r in fixed],
            [r.passed for r in sequential],
            [r.cases for r in sequential],
        )
    ]


class Searches(NamedTuple):
    """Shares: of the searches, of the saving that full knowledge gives, and of the calls of all on all."""

    past_the_margin: float
    saving: float
    calls: float


def search_ladders(models, prices, ladders, cases=1000, rungs=5):
    """The dearest of each ladder is the baseline. A model's true rate is that on the whole benchmark."""
    rng, terms = np.random.default_rng(1), Terms(trial=True, candidates=rungs - 1)
    looks = looks_for(GATE, terms, cases)
    ends = [look.size - 1 for look in looks]
    priced = sorted(models.keys() & prices.keys())
    wrong = found = possible = calls = 0
    for _ in range(ladders):
        *candidates, top = cheapest_first(
            {name: prices[name] for name in rng.choice(priced, rungs, replace=False)}
        )
        drawn, verdicts, asked = rng.integers(len(models[top]), size=cases), {}, []
        while name := next_candidate(candidates, verdicts, "Cheapest"):
            counts = _kinds(models[name][drawn], models[top][drawn]).cumsum(axis=0)[ends]
            [passed], _, [size] = judge(GATE, terms, looks, counts[np.newaxis])
            verdicts[name] = Verdict(phase=Phase.PASSED if passed else Phase.FAILED, reason="", message="")
            asked.append(size)
        calls += sum(asked) + max(asked)  # The baseline is asked once, as far as any candidate went.
        savings = {
            name: 1 - (prices[name].input + prices[name].output) / (prices[top].input + prices[top].output)
            for name in candidates
            if models[top].mean() - models[name].mean() < GATE.margin
        }
        choice = recommended(candidates, verdicts)
        wrong += choice is not None and choice not in savings
        found += savings.get(choice, 0)
        possible += max(savings.values(), default=0)
    return Searches(wrong / ladders, found / possible, calls / (ladders * rungs * cases))
