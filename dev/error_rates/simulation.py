"""Draws runs at random, and judges their counts with the product's own rules and looks."""

import random
from typing import NamedTuple

import numpy as np

from dev.error_rates.attempts import terms_of_attempts
from dev.testbed.simulated_runs import run, stopped_early
from tiergate.api.evalset import Gate
from tiergate.evals.exchange.terms import Terms
from tiergate.evals.verdict.rules import Tally, rule_for
from tiergate.evals.verdict.sequential import looks_for

BASELINE_RATE = 0.9


class Runs(NamedTuple):
    """One entry in each array for each run."""

    passed: np.ndarray
    failed: np.ndarray
    cases: np.ndarray


def shares(drop, churn):
    """Of the cases that both pass, the baseline alone, the candidate alone (the churn), and neither."""
    lost = drop + churn
    return [BASELINE_RATE - lost, lost, churn, 1 - BASELINE_RATE - churn]


def judge(gate, terms, looks, counts):
    """`counts[run, look]` has the four kinds of case, in the order of `shares`, up to that look."""
    rules = [(look.size, rule_for(gate, terms, look)) for look in looks]

    def outcome(at_looks):
        for (size, rule), (both, lost, gained, _) in zip(rules, at_looks, strict=True):
            tally = Tally(size, candidate=both + gained, baseline=both + lost, lost=lost)
            passed, failed = rule.passes(tally), rule.fault(tally) is not None
            if passed or failed:
                break
        return passed, failed, size

    return Runs(*map(np.array, zip(*map(outcome, counts.tolist()), strict=True)))


def simulate(cases, kinds, trials, *, terms=None, seed=1, draw=1, **gate):
    gate, terms, rng = Gate(**gate), terms or Terms(), np.random.default_rng([seed, draw])
    looks = looks_for(gate, terms, cases)
    steps = np.diff([0, *(look.size for look in looks)])
    return judge(gate, terms, looks, rng.multinomial(steps, kinds, (trials, len(steps))).cumsum(axis=1))


def phase_shares(rule, cases, drop, churn, trials):
    """(passed, inconclusive, failed)"""
    runs = simulate(cases, shares(drop, churn), trials, rule=rule)
    return runs.passed.mean(), (~runs.passed & ~runs.failed).mean(), runs.failed.mean()


def passes_within(attempts, cases, drop, churn, trials, **gate):
    """The share of candidates that pass at any of so many attempts, each on other content."""
    gate |= {"rule": "NonInferiority"}
    runs = (
        simulate(cases, shares(drop, churn), trials, terms=terms, draw=draw, **gate)
        for draw, terms in enumerate(terms_of_attempts(attempts, cases, **gate), 1)
    )
    return np.any([each.passed for each in runs], axis=0).mean()


def calls_to_refuse(rule, churn, trials):
    """The mean for a 20-point drop on 200 cases, with a stored baseline and one request at a time."""
    rng, calls = random.Random(1), 0
    for _ in range(trials):
        pairs = rng.choices(["PP", "FP", "PF", "FF"], shares(0.2, churn), k=200)
        candidate, baseline = zip(*pairs, strict=True)
        calls += len(stopped_early(*run(candidate, baseline, rule=rule)).candidate.outcomes)
    return calls / trials
