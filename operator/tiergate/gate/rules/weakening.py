"""Whether an EvalSet has been eased since a model failed it. `decide` and `plan` both ask here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf

from tiergate.api.base import clip
from tiergate.api.catalog import Approval, Catalogs, Placement, Policy
from tiergate.api.evalset import Gate
from tiergate.api.parts.record_parts import FailedSet, ModelRef, short_digest
from tiergate.api.parts.verdict import Phase
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.evals.evalset.policy import WHOLE_SAMPLE, EvalSetSummary
from tiergate.evals.verdict.rules import Tally, rule_for
from tiergate.gate.failed_cases import (
    PREFIX,
    CaseResults,
    digest_of_cases,
    failed_in,
    fingerprints_of,
    prefixes_in,
    target_of,
)
from tiergate.gate.rules.known_failures import is_about
from tiergate.gate.rules.samples import eased_slices, is_fresh_sample, is_past_margin, slices_now


@dataclass(frozen=True)
class Weakening:
    """How a set is easier than an earlier one. Unless it is certain, only that this cannot be ruled out."""

    earlier: FailedSet
    how: str
    certain: bool = True

    @property
    def message(self) -> str:
        since = f"since {self.earlier.of.model} did not pass the EvalRun {self.earlier.run}"
        if self.certain:
            return f"the EvalSet has been weakened {since}: {self.how}"
        return f"there is no telling whether the EvalSet has been weakened {since}: {self.how}"


def earlier_sets(record: TierDecisionSpec, candidate: Placement, catalogs: Catalogs) -> list[FailedSet]:
    """Those that the candidate failed, and those of the tiers that it skips, since a move up is free."""
    catalog, applied = catalogs[candidate.catalog], record.applied.placement
    reached = [candidate]
    if catalog.tier(candidate.tier):
        ranked = applied.catalog == candidate.catalog and catalog.tier(applied.tier)
        start = catalog.rank(applied.tier if ranked else catalog.safe_tier) + 1
        reached += [
            catalog.placement(t.name) for t in catalog.spec.tiers[start : catalog.rank(candidate.tier)]
        ]
    known = [each for each in record.failed_sets if any(is_about(each.of, p, catalogs) for p in reached)]
    return [*known, *_of_an_earlier_release(record, candidate)]


def weakening(sets: Sequence[FailedSet], eval_set: EvalSetSummary, digest: str) -> Weakening | None:
    """What can be known before any call. `digest` is the one that a run of the suite would bind to."""
    found = [each for earlier in sets if earlier.digest != digest for each in _compared(earlier, eval_set)]
    return min(found, key=lambda each: not each.certain, default=None)


def failed_cases_gone(earlier: FailedSet, eval_set: EvalSetSummary) -> set[bytes]:
    """The fingerprints of those that were removed or altered. A fresh sample owes none of them."""
    eval_set = _as_seen_by(earlier, eval_set)
    return (
        set() if is_fresh_sample(earlier, eval_set) else failed_in(earlier) - set(fingerprints_of(eval_set))
    )


def has_added_cases(sets: Sequence[FailedSet], eval_set: EvalSetSummary) -> bool:
    """Whether `padding` will need an answer to every case."""
    return any(next(_diluted(earlier, eval_set), None) for earlier in sets)


def padding(sets: Sequence[FailedSet], results: CaseResults, min_pass_rate: float | None) -> Weakening | None:
    """Whether a pass is owed to cases that were added, to the set or to a tag that was failed."""
    gate = results.suite.gate
    gate = gate.replace(min_pass_rate=max(gate.min_pass_rate, min_pass_rate or 0))
    rule = rule_for(gate)
    for earlier in sets:
        is_fresh = is_fresh_sample(earlier, _as_seen_by(earlier, results.suite))
        for tag, cases in _diluted(earlier, results.suite):
            if (tally := _tally(results, cases)) is None:
                return Weakening(earlier, "the run did not answer all of the earlier cases", certain=False)
            lost, allowed = (
                tally.baseline - tally.candidate + tally.outdone - tally.won,
                gate.margin * tally.credit,
            )
            if tag or is_fresh:  # As for any slice, since a few cases of a good model can look bad.
                behind = tally.pairs.shown_below(-(gate.margin if tag else allowed))
            else:  # A few cases seldom prove a failure, so a drop past the margin counts unless ruled out.
                behind = bool(rule.fault(tally)) or (not rule.passes(tally) and lost > allowed * tally.total)
            if behind:
                baseline = f" and the baseline {tally.baseline}" if gate.needs_baseline else ""
                score = f"of the {tally.total} earlier ones, the candidate passed {tally.candidate}{baseline}"
                where = f" of the tag {clip(tag, 80)}" if tag else ""
                return Weakening(earlier, f"it passes only thanks to added cases{where} ({score})")
    return None


def looser(old: Gate, new: Gate) -> list[str]:
    """Each way in which the new gate lets through what the old one does not."""
    found = []
    if new.rule != "AllPass":
        stricter_test = (old.rule, new.rule) == ("Wilson", "NonInferiority") and new.margin <= Gate().margin
        if new.rule != old.rule and not stricter_test:
            found.append(f"gate.rule went from {old.rule} to {new.rule}")
        if new.rule == old.rule == "NonInferiority" and new.margin > old.margin:
            found.append(f"gate.margin went from {old.margin:g} to {new.margin:g}")
        if new.min_pass_rate < old.min_pass_rate:
            found.append(f"gate.minPassRate went from {old.min_pass_rate:g} to {new.min_pass_rate:g}")
    if new.repeats < old.repeats:
        found.append(f"gate.repeats went from {old.repeats} to {new.repeats}")
    if old.max_p95_seconds and (new.max_p95_seconds or inf) > old.max_p95_seconds:
        found.append(f"gate.maxP95Seconds was {'raised' if new.max_p95_seconds else 'removed'}")
    if old.drift and not new.drift:
        found.append("gate.drift was removed")
    elif old.drift and new.drift and old.drift.metric != new.drift.metric:
        found.append(f"gate.drift.metric went from {old.drift.metric} to {new.drift.metric}")
    elif old.drift and new.drift and new.drift.limit > old.drift.limit:
        found.append(f"gate.drift.threshold went from {old.drift.limit:g} to {new.drift.limit:g}")
    return found


def approval_of(policy: Policy, namespace: str, agent: str, eval_set: EvalSetSummary) -> Approval | None:
    digests = (eval_set.digest, eval_set.digest_under(policy))
    own = (each for each in policy.approvals if (each.namespace, each.agent) == (namespace, agent))
    return next((each for each in own if each.digest in digests), None)


def _compared(earlier: FailedSet, eval_set: EvalSetSummary) -> Iterator[Weakening]:
    if earlier.gate is None:
        yield Weakening(earlier, "the record does not have that run's cases", certain=False)
        return
    target = target_of(eval_set)
    if target not in ("Model", earlier.target):
        yield Weakening(earlier, f"it has become a {'harness' if eval_set.harness else 'Service'}")
    elif earlier.target == "Harness":
        yield Weakening(earlier, "a harness's samples cannot be compared", certain=False)
    else:
        yield from _compared_cases(earlier, eval_set)
    if ways := looser(earlier.gate, eval_set.gate):
        yield Weakening(earlier, ", and ".join(ways))
    if read := sorted(
        name for name in eval_set.reads_expected if short_digest(name) not in earlier.reads_expected
    ):
        yield Weakening(earlier, f"the request now reads {read[0][:100]}, which a check expects")


def _as_seen_by(earlier: FailedSet, eval_set: EvalSetSummary) -> EvalSetSummary:
    """The judge that a verdict asked for alters no case."""
    before = eval_set.marks_without_judge if earlier.not_judged else None
    if before is None:
        return eval_set
    unjudged = replace(eval_set, marks=before)
    if earlier.sample:
        return eval_set if eval_set.marks.checks.issuperset(earlier.sample.checks) else unjudged
    return unjudged if failed_in(earlier).isdisjoint(fingerprints_of(eval_set)) else eval_set


def _compared_cases(earlier: FailedSet, eval_set: EvalSetSummary) -> Iterator[Weakening]:
    seen = _as_seen_by(earlier, eval_set)
    if gone := failed_cases_gone(earlier, eval_set):
        counted = f"{len(gone)} of {len(failed_in(earlier))} {'is' if len(gone) == 1 else 'are'}"
        yield Weakening(earlier, f"of the cases that it failed, {counted} gone or altered")
        return
    is_fresh = is_fresh_sample(earlier, seen)
    yield from (Weakening(earlier, how) for how in eased_slices(earlier, seen, is_fresh=is_fresh))
    if (
        None in (earlier.failed, earlier.cases)
        and earlier.all_cases != digest_of_cases(seen)
        and not is_fresh
    ):
        yield Weakening(earlier, "the cases have changed, and the record cannot say how", certain=False)


def _diluted(earlier: FailedSet, eval_set: EvalSetSummary) -> Iterator[tuple[str, list[int]]]:
    """The sample and each failed tag that have more cases now, with the positions of their earlier ones."""
    eval_set = _as_seen_by(earlier, eval_set)
    old, failed, prints = set(_still_there(earlier, eval_set)), failed_in(earlier), fingerprints_of(eval_set)
    sample = eval_set.slices.get(WHOLE_SAMPLE, range(len(prints)))
    if 0 < len(cases := [index for index in sample if index in old]) < len(sample):
        yield WHOLE_SAMPLE, cases
    for before, tag in slices_now(earlier, eval_set):
        if tag and is_past_margin(earlier, before) and len(eval_set.slices[tag]) > before.cases:
            # The record does not say which passed cases had the tag, only how many.
            members = sorted(old.intersection(eval_set.slices[tag]), key=lambda at: prints[at] not in failed)
            if members:
                yield tag, members[: before.cases]


def _still_there(earlier: FailedSet, eval_set: EvalSetSummary) -> list[int]:
    """The positions of the earlier set's cases. A copy of one counts as added."""
    left, failed, prints = prefixes_in(earlier), failed_in(earlier), fingerprints_of(eval_set)
    found = []
    for index in sorted(range(len(prints)), key=lambda index: prints[index] not in failed):
        if left[prefix := prints[index][:PREFIX]]:
            left[prefix] -= 1
            found.append(index)
    return found


def _tally(results: CaseResults, cases: Sequence[int]) -> Tally | None:
    compares, trust = results.suite.gate.rule != "AllPass", results.trust
    pairs = [(results.candidate[index], results.baseline[index] if compares else "P") for index in cases]
    if any("-" in pair for pair in pairs):
        return None
    return Tally(
        total=len(pairs),
        candidate=sum(ours != "F" for ours, _ in pairs),
        baseline=sum(theirs != "F" for _, theirs in pairs),
        lost=sum(ours == "F" and theirs != "F" for ours, theirs in pairs),
        critical_failed=sum(results.candidate[index] == "F" for index in cases if index in results.critical),
        won=pairs.count(("W", "P")) if trust and trust.counts_wins else 0,
        outdone=pairs.count(("P", "W")),
        trust=trust,
    )


def _of_an_earlier_release(record: TierDecisionSpec, candidate: Placement) -> list[FailedSet]:
    """Its refusals name no cases. Nor did it note a later pass on other content, except as evidence."""
    evidence = record.applied.evidence
    if evidence and evidence.verdict.phase == Phase.PASSED and evidence.run.candidate == candidate:
        return []
    return [
        FailedSet(of=ModelRef.of(candidate), run=each.run, id="", at=record.at, digest=each.digest)
        for each in record.refusals
        if each.of is None
        and each.phase.is_refusal
        and not each.outdated
        and each.candidate == candidate.fingerprint
    ]
