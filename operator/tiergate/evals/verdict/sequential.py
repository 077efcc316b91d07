"""Which cases a run is judged on, and when: the order of a sequential test, and its planned looks."""

from dataclasses import dataclass
from hashlib import sha256
from math import inf

from tiergate.api.evalset import Case, Gate
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.exchange.terms import Terms
from tiergate.evals.verdict.statistics import one_sided, sequential_bounds

_SIZES = tuple(25 * 2**doubling for doubling in range(9))
_LATEST_EARLY_LOOK = 0.8  # As a share of the set. A later one would save little.
_SMALLEST_PASS = 100  # Earlier looks can only fail, and spend nothing.
# Shares of the false-pass rate. The last look keeps most of it, so a small set loses little power.
_SHARE_OF_ONE_EARLY_LOOK = 1 / 8
_SHARE_OF_ALL_EARLY_LOOKS = 0.6


@dataclass(frozen=True)
class Look:
    """One test of the first `size` cases. A pass takes a score above `bound`."""

    size: int
    bound: float
    early: bool = False


def looks_for(gate: Gate, terms: Terms, cases: int) -> list[Look]:
    """The last look is at the whole set. Unless the test is sequential, it is the only one."""
    rate = terms.false_pass_rate
    sequential = gate.rule == "NonInferiority" and (gate.sequential or terms.trial)
    early = [size for size in _SIZES if sequential and size <= _LATEST_EARLY_LOOK * cases]
    passing = [size for size in early if size >= _SMALLEST_PASS and not (gate.drift or terms.whole_set)]
    if not passing:
        return [*(Look(size, inf, early=True) for size in early), Look(cases, one_sided(rate))]
    each = rate * min(_SHARE_OF_ONE_EARLY_LOOK, _SHARE_OF_ALL_EARLY_LOOKS / len(passing))
    spending = (*[each] * len(passing), rate - each * len(passing))
    bounds = dict(zip((*passing, cases), sequential_bounds((*passing, cases), spending), strict=True))
    return [*(Look(size, bounds.get(size, inf), early=True) for size in early), Look(cases, bounds[cases])]


def sample_of(eval_set: ResolvedEvalSet) -> list[Case]:
    """The cases that stand for the whole traffic. Only NonInferiority sets top-ups apart."""
    if eval_set.gate.rule != "NonInferiority":
        return eval_set.cases
    return [case for case in eval_set.cases if not case.top_up or case.critical]


def looks_of(run_input: RunInput) -> list[Look]:
    cases = len(sample_of(run_input.suite))
    if run_input.suite.harness:  # It runs all its samples, in an order of its own.
        return [Look(cases, one_sided(run_input.terms.false_pass_rate))]
    return looks_for(run_input.suite.gate, run_input.terms, cases)


def in_seeded_order(run_input: RunInput) -> list[Case]:
    return seeded_order(run_input.suite, run_input.terms)


def seeded_order(eval_set: ResolvedEvalSet, terms: Terms) -> list[Case]:
    """The sample, and then the top-ups. It goes by the ids, so moving cases about changes nothing."""
    sampled = {case.id for case in sample_of(eval_set)}

    def place(case: Case) -> tuple[bool, bytes]:
        return case.id not in sampled, sha256(f"{terms.seed}\n{case.id}".encode()).digest()

    return sorted(eval_set.cases, key=place)
