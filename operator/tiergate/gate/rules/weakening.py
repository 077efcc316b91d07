"""Whether an EvalSet has been eased since a model failed it. `decide` and `plan` both ask here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf

from tiergate.api.catalog import Approval, Catalogs, Placement, Policy
from tiergate.api.evalset import Gate
from tiergate.api.parts.record_parts import FailedSet, ModelRef, short_digest
from tiergate.api.parts.verdict import Phase
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.evals.evalset.policy import EvalSetSummary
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


def weakening(sets: Sequence[FailedSet], suite: EvalSetSummary, digest: str) -> Weakening | None:
    """What can be known before any call. `digest` is the one that a run of the suite would bind to."""
    found = [each for earlier in sets if earlier.digest != digest for each in _compared(earlier, suite)]
    return min(found, key=lambda each: not each.certain, default=None)


def has_added_cases(sets: Sequence[FailedSet], suite: EvalSetSummary) -> bool:
    return any(len(_still_there(earlier, suite)) < (suite.cases or 0) for earlier in sets if earlier.cases)


def padding(sets: Sequence[FailedSet], results: CaseResults, min_pass_rate: float | None) -> Weakening | None:
    """Whether a pass is owed to added cases."""
    gate = results.suite.gate
    gate = gate.model_copy(update={"min_pass_rate": max(gate.min_pass_rate, min_pass_rate or 0)})
    for earlier in sets:
        cases = _still_there(earlier, results.suite)
        if not cases or len(cases) == len(results.candidate):
            continue
        if (tally := _tally(results, cases)) is None:
            return Weakening(earlier, "the run did not answer all of the earlier cases", certain=False)
        rule = rule_for(gate)
        # A few cases seldom prove a failure, so a drop of more than the margin that is not ruled out counts.
        behind = not rule.passes(tally) and tally.baseline - tally.candidate > gate.margin * tally.total
        if rule.fault(tally) or behind:
            baseline = f" and the baseline {tally.baseline}" if gate.needs_baseline else ""
            score = f"of the {tally.total} earlier ones, the candidate passed {tally.candidate}{baseline}"
            return Weakening(earlier, f"it passes only thanks to added cases ({score})")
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


def approval_of(policy: Policy, namespace: str, agent: str, suite: EvalSetSummary) -> Approval | None:
    digests = (suite.digest, suite.digest_under(policy))
    own = (each for each in policy.approvals if (each.namespace, each.agent) == (namespace, agent))
    return next((each for each in own if each.digest in digests), None)


def _compared(earlier: FailedSet, suite: EvalSetSummary) -> Iterator[Weakening]:
    if earlier.gate is None:
        yield Weakening(earlier, "the record does not have that run's cases", certain=False)
        return
    target = target_of(suite)
    if target not in ("Model", earlier.target):
        yield Weakening(earlier, f"it has become a {'harness' if suite.harness else 'Service'}")
    elif earlier.target == "Harness":
        yield Weakening(earlier, "a harness's samples cannot be compared", certain=False)
    else:
        yield from _compared_cases(earlier, suite)
    if ways := looser(earlier.gate, suite.gate):
        yield Weakening(earlier, ", and ".join(ways))
    if read := sorted(
        name for name in suite.reads_expected if short_digest(name) not in earlier.reads_expected
    ):
        yield Weakening(earlier, f"the request now reads {read[0][:100]}, which a check expects")


def _compared_cases(earlier: FailedSet, suite: EvalSetSummary) -> Iterator[Weakening]:
    failed = failed_in(earlier)
    if gone := failed - set(fingerprints_of(suite)):
        verb = "is" if len(gone) == 1 else "are"
        yield Weakening(
            earlier, f"of the cases that it failed, {len(gone)} of {len(failed)} {verb} gone or altered"
        )
    elif None in (earlier.failed, earlier.cases) and earlier.all_cases != digest_of_cases(suite):
        yield Weakening(earlier, "the cases have changed, and the record cannot say how", certain=False)


def _still_there(earlier: FailedSet, suite: EvalSetSummary) -> list[int]:
    """The positions of the earlier set's cases. A copy of one counts as added."""
    left, failed, prints = prefixes_in(earlier), failed_in(earlier), fingerprints_of(suite)
    found = []
    for index in sorted(range(len(prints)), key=lambda index: prints[index] not in failed):
        if left[prefix := prints[index][:PREFIX]]:
            left[prefix] -= 1
            found.append(index)
    return found


def _tally(results: CaseResults, cases: Sequence[int]) -> Tally | None:
    compares = results.suite.gate.rule != "AllPass"
    pairs = [(results.candidate[index], results.baseline[index] if compares else "P") for index in cases]
    if any("-" in pair for pair in pairs):
        return None
    return Tally(
        total=len(pairs),
        candidate=sum(ours == "P" for ours, _ in pairs),
        baseline=sum(theirs == "P" for _, theirs in pairs),
        lost=pairs.count(("F", "P")),
        critical_failed=sum(results.candidate[index] == "F" for index in cases if index in results.critical),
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
