"""Slices are tags. A model that is good on the whole must not be past the margin on one of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Literal

from tiergate.api.evalset import Case
from tiergate.api.parts.verdict import Bounds
from tiergate.evals.exchange.report import Measurement, with_outcomes
from tiergate.evals.exchange.resolved_evalset import FEWEST_TESTED, ResolvedEvalSet, members_of
from tiergate.evals.exchange.terms import FIRST_ATTEMPT
from tiergate.evals.verdict.best_case import BestCase
from tiergate.evals.verdict.judge_quality import Trust
from tiergate.evals.verdict.rules import Tally
from tiergate.evals.verdict.sequential import Look
from tiergate.evals.verdict.statistics import Pairs, one_sided

ENOUGH_FOR_A_SLICE = 30

# Unsettled is past the margin only if what nobody judged, and the baseline's lapses, count as losses.
SliceState = Literal["Worse", "Unsettled", "Unknown", "NotShownWorse"]


@dataclass(frozen=True)
class Slice:
    """One tag's counts, in which whatever is not known counts against the candidate."""

    tag: str
    tally: Tally
    state: SliceState

    @property
    def difference(self) -> Bounds:
        return self.tally.pairs.bounds()

    def looks_past(self, margin: float) -> bool:
        """Whether its loss so far is over the margin, shown or not."""
        pairs = self.tally.pairs
        return pairs.total >= FEWEST_TESTED and (pairs.lost - pairs.gained) / pairs.total > margin


def _needed_for_slices(cases: Sequence[Case]) -> list[Case]:
    """The cases that an early pass waits for: the first few of each tag."""
    testable = (each for each in members_of(cases).values() if len(each) >= FEWEST_TESTED)
    return list({case.id: case for each in testable for case in each[:ENOUGH_FOR_A_SLICE]}.values())


def slices_of(
    eval_set: ResolvedEvalSet, candidate: Measurement, baseline: Measurement, trust: Trust | None
) -> list[Slice]:
    """Each tag among the cases that both sides answered, the gravest first."""
    ours, theirs = ({o.id: o for o in side.outcomes if o.result != "Error"} for side in (candidate, baseline))
    counts = {
        tag: BestCase(
            eval_set.replace(cases=cases),
            with_outcomes(baseline, [theirs[case.id] for case in cases]),
            answers=[ours[case.id] for case in cases],
            trust=trust,
        )
        for tag, cases in members_of([c for c in eval_set.cases if c.id in ours and c.id in theirs]).items()
    }
    margin = eval_set.gate.margin
    worse = _past({tag: each.best_case.pairs for tag, each in counts.items()}, margin)
    doubted = _past({tag: each.against_fair_baseline.pairs for tag, each in counts.items()}, margin)

    def one(tag: str, answers: BestCase) -> Slice:
        tally = answers.against_fair_baseline
        if tag in worse:
            return Slice(tag, answers.best_case, "Worse")
        if tag in doubted:
            return Slice(tag, tally, "Unsettled")
        return Slice(tag, tally, "Unknown" if tally.total < ENOUGH_FOR_A_SLICE else "NotShownWorse")

    return sorted(
        (one(tag, answers) for tag, answers in counts.items()),
        key=lambda it: (it.tag not in worse, it.tag not in doubted, it.tally.pairs.score(-margin), it.tag),
    )


def _past(slices: dict[str, Pairs], margin: float) -> set[str]:
    """The tags whose loss is shown to be past the margin, by Holm's procedure."""
    tested = [tag for tag, pairs in slices.items() if pairs.total >= FEWEST_TESTED]
    past: set[str] = set()
    for tag in sorted(tested, key=lambda tag: slices[tag].score(-margin)):
        if not slices[tag].shown_below(-margin, one_sided(FIRST_ATTEMPT / (len(tested) - len(past)))):
            break
        past.add(tag)
    return past


def cases_at(look: Look, order: list[Case]) -> list[Case]:
    """What an early look needs answered: its part of the sample and, if it can pass, enough of each tag."""
    cases = order[: look.size] + (_needed_for_slices(order) if look.bound < inf else [])
    return list({case.id: case for case in cases}.values())
