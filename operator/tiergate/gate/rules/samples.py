"""Tells a fresh sample of a log from one that was picked over, and whether failed slices remain."""

from collections.abc import Iterator
from math import comb
from typing import NamedTuple

from tiergate.api.base import clip
from tiergate.api.parts.record_parts import FailedSet
from tiergate.evals.evalset.policy import WHOLE_SAMPLE, EvalSetSummary
from tiergate.evals.verdict.slices import ENOUGH_FOR_A_SLICE
from tiergate.gate.failed_cases import (
    PREFIX,
    FailedSlice,
    failed_in,
    fingerprints_of,
    sampled_calls,
    slices_in,
    tag_digest,
    unpacked,
)

_BY_CHANCE = 0.002  # How often an honest sample is taken for a picked one, by each comparison.
_SURE_TO_RECUR = 20  # A tag with fewer cases was too rare to be topped up.
_MORE_UNLOGGED = 0.1  # As a share of the sample. Probes may be added, and a flood of easy cases may not.


class Kept(NamedTuple):
    """How many of some earlier cases a set still has."""

    kept: int
    of: int

    def is_fewer_than(self, others: "Kept") -> bool:
        """Beyond chance, by Fisher's exact test."""
        both = self.kept + others.kept
        ways = sum(comb(self.of, n) * comb(others.of, both - n) for n in range(self.kept + 1))
        return ways / comb(self.of + others.of, both) < _BY_CHANCE


def _witnesses_kept(earlier: FailedSet, eval_set: EvalSetSummary) -> Kept:
    witnesses = set(unpacked(earlier.sample.witnesses if earlier.sample else None, PREFIX))
    return Kept(len(witnesses & {each[:PREFIX] for each in fingerprints_of(eval_set)}), len(witnesses))


def is_fresh_sample(earlier: FailedSet, eval_set: EvalSetSummary) -> bool:
    """Whether the set is another draw of logged calls, no smaller and with the same checks.

    One that has all of the earlier cases is none, and is judged as an edit. The gate is compared elsewhere.
    """
    sample, failed = earlier.sample, failed_in(earlier)
    if sample is None or earlier.failed is None or sampled_calls(eval_set) < sample.size:
        return False
    prints = fingerprints_of(eval_set)
    if len(prints) - len(eval_set.logged) > sample.unlogged + _MORE_UNLOGGED * sample.size:
        return False
    ours, others = Kept(len(failed.intersection(prints)), len(failed)), _witnesses_kept(earlier, eval_set)
    # Where hardly a case passed, there is nothing to compare with, so most of the failed ones must be new.
    is_redrawn = others.kept < others.of if others.of >= ENOUGH_FOR_A_SLICE else 2 * ours.kept < ours.of
    return is_redrawn and eval_set.marks.checks.issuperset(sample.checks) and not ours.is_fewer_than(others)


def is_past_margin(earlier: FailedSet, each: FailedSlice) -> bool:
    return earlier.gate is not None and each.failed > earlier.gate.margin * each.cases


def slices_now(earlier: FailedSet, eval_set: EvalSetSummary) -> Iterator[tuple[FailedSlice, str | None]]:
    """Each earlier slice with a failed case, and its tag if the set still has enough of it to test."""
    tags = {tag_digest(tag): tag for tag in eval_set.slices}
    return ((each, tags.get(each.tag)) for each in slices_in(earlier)) if tags else iter(())


def eased_slices(earlier: FailedSet, eval_set: EvalSetSummary, *, is_fresh: bool) -> Iterator[str]:
    """Each way in which failed cases no longer count where they did."""
    failed, prints, others = failed_in(earlier), fingerprints_of(eval_set), _witnesses_kept(earlier, eval_set)
    for before, tag in slices_now(earlier, eval_set) if earlier.failed is not None else ():
        members = {prints[index] for index in eval_set.slices[tag]} if tag is not None else set()
        tagged = Kept(min(before.failed, len(members & failed)), before.failed)
        if is_fresh and tag != WHOLE_SAMPLE and not is_past_margin(earlier, before):
            continue
        named = f"the tag {clip(tag, 80)}" if tag else "a tag"
        if tagged.is_fewer_than(others) if is_fresh else tagged.kept < tagged.of:
            what = "have become top-ups" if tag == WHOLE_SAMPLE else f"no longer count for {named}"
            yield f"of the cases that it failed, {tagged.of - tagged.kept} {what}"
        elif (
            is_fresh
            and before.cases >= _SURE_TO_RECUR
            and 2 * len(members) < min(before.cases, ENOUGH_FOR_A_SLICE)
        ):
            yield f"{named} on which it failed {before.failed} of {before.cases} cases is gone or too small"
