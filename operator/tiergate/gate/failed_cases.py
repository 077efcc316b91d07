"""Remembers which cases a model failed, as fingerprints, in a bounded part of the record."""

import base64
import struct
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from tiergate.api.base import digest_bytes
from tiergate.api.evalrun import Run
from tiergate.api.evalset import Gate
from tiergate.api.parts.record_parts import FailedSet, LoggedSample, ModelRef, short_digest
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import FAILED_SETS_KEPT, TRIALS_NOTED, TierDecisionSpec
from tiergate.evals.evalset.policy import WHOLE_SAMPLE, EvalSetSummary
from tiergate.evals.evalset.resolve import summarize
from tiergate.evals.exchange.report import CaseOutcome, Measurement, Report, is_pass, is_wrong
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.compute import baseline_of, judge_test_of
from tiergate.evals.verdict.judge_quality import Trust, trust_in
from tiergate.evals.verdict.lapses import with_rejections_marked

FINGERPRINT = 8  # Bytes. Too many to alter a failed case so that it keeps them.
PREFIX = 4  # Enough for the other cases: a forged one can only take the place of one that had passed.
FINGERPRINT_BUDGET = 32_000  # Characters in one record, for all its sets together.
# These verdicts rest on more than which cases passed, so they cannot be repeated on a part of a set.
_NOT_BY_CASE = (Reason.TOOL_USE_DRIFTED, Reason.TOO_SLOW)
_SLICES_KEPT, _WITNESSES_KEPT = 32, 128
_SLICE = struct.Struct(">4sII")


class FailedSlice(NamedTuple):
    """A tag of a set that a model did not pass."""

    tag: bytes  # From `tag_digest`.
    cases: int
    failed: int


@dataclass(frozen=True)
class CaseResults:
    """A run's outcomes, one letter for each case in the set's order.

    P passed, W passed and was judged better than its reference, F did not pass, - has no answer.
    """

    suite: EvalSetSummary
    candidate: str
    baseline: str = ""  # A lapse or an unjudged difference counts as a pass, so that it lowers no bar.
    critical: frozenset[int] = frozenset()
    trust: Trust | None = None

    @property
    def failed(self) -> set[bytes]:
        """The fingerprints of the cases that the candidate failed."""
        letters = zip(fingerprints_of(self.suite), self.candidate, strict=True)
        return {each for each, letter in letters if letter == "F"}


def case_results(run_input: RunInput, report: Report, eval_set: EvalSetSummary | None = None) -> CaseResults:
    """`suite` is the summary of the plan's set, if that is at hand."""
    cases, baseline = run_input.suite.cases, baseline_of(run_input, report)

    def letters(side: Measurement | None, *, lapse: str) -> str:
        found = {outcome.id: _letter(outcome, lapse) for outcome in side.outcomes} if side else {}
        return "".join(found.get(case.id, "-") for case in cases)

    return CaseResults(
        suite=eval_set or summarize(run_input.suite),
        candidate=letters(report.candidate, lapse="F"),
        baseline=letters(baseline and with_rejections_marked(baseline), lapse="P"),
        critical=frozenset(index for index, case in enumerate(cases) if case.critical),
        trust=trust_in(judge_test_of(run_input, report)),
    )


def failed_set(run: Run, results: CaseResults | None, at: datetime, reason: str = "") -> FailedSet:
    """`reason` is the verdict's."""
    bare = FailedSet(
        of=ModelRef.of(run.candidate), run=run.name, id=run.id, at=at, digest=run.eval_set.digest
    )
    if results is None:
        return bare
    eval_set = results.suite
    known: dict[str, object] = {"gate": eval_set.gate, "target": target_of(eval_set)}
    if not eval_set.harness:
        known["reads_expected"] = sorted(map(short_digest, eval_set.reads_expected))[:32]
        known["all_cases"] = digest_of_cases(eval_set)
    if not eval_set.harness and reason not in _NOT_BY_CASE:
        prefixes = (each[:PREFIX] for each in fingerprints_of(eval_set))
        known |= {"failed": packed(results.failed), "cases": packed(prefixes)}
        known |= {"slices": _packed_slices(_failed_slices(results)), "sample": _sample(results)}
        known["not_judged"] = reason == Reason.NOT_JUDGED or None
    return _within_budget([bare.replace(**known)])[0]


def with_failed_set(sets: Sequence[FailedSet], new: FailedSet) -> list[FailedSet]:
    """Every earlier set stays, or else a deliberate failure on a padded set would replace the real one."""
    same = next((each for each in sets if _shape(each) == _shape(new)), None)
    if same is not None:
        known = same.failed is not None and new.failed is not None
        failed = packed(failed_in(same) | failed_in(new)) if known else None
        slices = sorted((*slices_in(same), *slices_in(new)), key=lambda each: each.failed)
        new = new.replace(
            failed=failed,
            slices=_packed_slices({each.tag: each for each in slices}.values()),
            sample=_with_fewer_witnesses(same.sample, failed) if new.sample else None,
            not_judged=same.not_judged and new.not_judged,
        )
    kept = [*(each for each in sets if each is not same), new]
    return _within_budget(_make_room(kept) if len(kept) > FAILED_SETS_KEPT else kept)


def trial_failures_to_note(failures: Sequence[FailedSet]) -> list[FailedSet]:
    return sorted(failures, key=lambda failed: (failed.at, failed.id))[-TRIALS_NOTED:]


def is_noted(record: TierDecisionSpec, failed: FailedSet) -> bool:
    return failed.id in record.trials_noted


def failed_in(earlier: FailedSet) -> set[bytes]:
    return set(unpacked(earlier.failed, FINGERPRINT))


def prefixes_in(earlier: FailedSet) -> Counter[bytes]:
    return Counter(unpacked(earlier.cases, PREFIX))


def slices_in(earlier: FailedSet) -> list[FailedSlice]:
    return [FailedSlice(*_SLICE.unpack(each)) for each in unpacked(earlier.slices, _SLICE.size)]


def tag_digest(tag: str) -> bytes:
    return bytes.fromhex(short_digest(tag))[:4]


def sampled_calls(eval_set: EvalSetSummary) -> int:
    """How many logged calls the set has, without its top-ups."""
    return len(set(eval_set.logged).intersection(eval_set.slices.get(WHOLE_SAMPLE, ())))


def fingerprints_of(eval_set: EvalSetSummary) -> list[bytes]:
    return _split(eval_set.marks.fingerprints, FINGERPRINT)


def digest_of_cases(eval_set: EvalSetSummary) -> str:
    return digest_bytes(b"".join(sorted(fingerprints_of(eval_set))))[-32:]


def target_of(eval_set: EvalSetSummary) -> Literal["Model", "Service", "Harness"]:
    return "Harness" if eval_set.harness else "Service" if eval_set.service else "Model"


def packed(prints: Iterable[bytes]) -> str:
    return base64.b64encode(b"".join(sorted(prints))).decode()


def unpacked(text: str | None, size: int) -> list[bytes]:
    return _split(base64.b64decode(text or ""), size)


def _failed_slices(results: CaseResults) -> list[FailedSlice]:
    prints, failed = fingerprints_of(results.suite), results.failed
    members = {tag: {prints[index] for index in each} for tag, each in results.suite.slices.items()}
    return [FailedSlice(tag_digest(tag), len(each), len(each & failed)) for tag, each in members.items()]


def _packed_slices(slices: Iterable[FailedSlice]) -> str | None:
    """The whole sample, and the tags with the greatest share of failures."""
    whole = tag_digest(WHOLE_SAMPLE)
    failed = sorted(
        (each for each in slices if each.failed), key=lambda s: (s.tag != whole, s.cases / s.failed)
    )
    return packed(_SLICE.pack(*each) for each in failed[:_SLICES_KEPT]) or None


def _sample(results: CaseResults) -> LoggedSample | None:
    eval_set, failed, prints = results.suite, results.failed, fingerprints_of(results.suite)
    logged = {prints[index] for index in eval_set.logged}
    if not logged or failed - logged:
        return None
    return LoggedSample(
        size=sampled_calls(eval_set),
        unlogged=len(prints) - len(eval_set.logged),
        checks=sorted(eval_set.marks.checks),
        witnesses=packed(each[:PREFIX] for each in sorted(logged - failed)[:_WITNESSES_KEPT]),
    )


def _with_fewer_witnesses(sample: LoggedSample | None, failed: str | None) -> LoggedSample | None:
    if sample is None:
        return None
    left = set(unpacked(sample.witnesses, PREFIX)) - {each[:PREFIX] for each in unpacked(failed, FINGERPRINT)}
    return sample.replace(witnesses=packed(left))


def _letter(outcome: CaseOutcome, lapse: str) -> str:
    if is_pass(outcome):
        return "W" if outcome.agreement == "Win" else "P"
    is_unknown = outcome.lapse or outcome.agreement == "Unjudged"
    return (lapse if is_unknown else "F") if is_wrong(outcome) else "-"


def _split(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


def _shape(each: FailedSet) -> tuple[ModelRef, str, Gate | None, str | None, list[str]]:
    """Two sets with the same shape differ only in their prompts."""
    return each.of, each.all_cases or each.digest, each.gate, each.target, each.reads_expected


def _make_room(sets: list[FailedSet]) -> list[FailedSet]:
    """The model with the most sets loses what is known of two, and keeps the fact that it failed."""
    [(model, count)] = Counter(each.of.model for each in sets).most_common(1)
    if count == 1:
        return sets[1:]
    first, second = [each for each in sets if each.of.model == model][:2]
    bare = FailedSet(of=first.of, run=first.run, id=first.id, at=first.at, digest=first.digest)
    return [bare if each is first else each for each in sets if each is not second]


def _size(each: FailedSet, field: str) -> int:
    if field == "sample":
        return len(each.sample.model_dump_json()) if each.sample else 0
    return len(getattr(each, field) or "")


def _within_budget(sets: list[FailedSet]) -> list[FailedSet]:
    """The largest lists go first, and those that tell what was failed last."""
    fields = ("cases", "sample", "failed", "slices")
    for field in fields:
        while sum(_size(each, name) for each in sets for name in fields) > FINGERPRINT_BUDGET:
            sizes = [_size(each, field) for each in sets]
            if not any(sizes):
                break
            largest = sizes.index(max(sizes))
            sets[largest] = sets[largest].replace(**{field: None})
    return sets
