"""Prints the tables of docs/rules.md: how often each rule errs, and what stopping early saves."""

import random
from collections import Counter

from dev.testbed.simulated_runs import run, stopped_early
from tiergate.api.evalset import Gate
from tiergate.evals.verdict.rules import Tally, rule_for

BASELINE_RATE = 0.9
TRIALS = 10_000


def draw(rng, cases, drop, churn):
    """One pair of letters a case, candidate first. `churn` is the share of cases that only it passes."""
    lost = drop + churn
    weights = [BASELINE_RATE - lost, lost, churn, 1 - BASELINE_RATE - churn]
    return rng.choices(["PP", "FP", "PF", "FF"], weights, k=cases)


def phase_shares(rule, cases, drop, churn, trials):
    """(passed, inconclusive, failed)"""
    rng, gate, phases = random.Random(1), rule_for(Gate(rule=rule)), Counter()
    for _ in range(trials):
        n = Counter(draw(rng, cases, drop, churn))
        tally = Tally(cases, candidate=n["PP"] + n["PF"], baseline=n["PP"] + n["FP"], lost=n["FP"])
        phases["failed" if gate.fault(tally) else "passed" if gate.passes(tally) else "neither"] += 1
    return tuple(phases[phase] / trials for phase in ("passed", "neither", "failed"))


def calls_to_refuse(rule, churn, trials):
    """The mean for a 20-point drop on 200 cases, with a stored baseline and one request at a time."""
    rng, calls = random.Random(1), 0
    for _ in range(trials):
        candidate, baseline = zip(*draw(rng, 200, 0.2, churn), strict=True)
        calls += len(stopped_early(*run(candidate, baseline, rule=rule)).candidate.outcomes)
    return calls / trials


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def main():
    def rates(cases, churn, drop):
        wilson = phase_shares("Wilson", cases, drop, churn, TRIALS)[0]
        shares = (wilson, *phase_shares("NonInferiority", cases, drop, churn, TRIALS))
        return [cases, f"{churn:.0%}", f"{drop * 100:g}", *(f"{share:.1%}" for share in shares)]

    def calls(churn):
        means = (calls_to_refuse(rule, churn, 1000) for rule in ("NonInferiority", "Wilson"))
        return [f"{churn:.0%}", *(f"{mean:.0f} ({mean / 400:.0%})" for mean in means)]

    header = ["Cases", "Churn", "True drop, points", "`Wilson` passes", "`NonInferiority` passes"]
    sets = [(50, 0.02), (200, 0.02), (200, 0.05), (1000, 0.02)]
    print_table(
        [*header, "is inconclusive", "fails"], [rates(*s, drop) for s in sets for drop in (0, 0.05, 0.1)]
    )
    print_table(["Churn", "`NonInferiority`", "`Wilson`"], [calls(churn) for churn in (0, 0.02, 0.05, 0.07)])


if __name__ == "__main__":
    main()
