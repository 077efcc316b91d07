"""What a model's earlier attempts cost its next one, whatever content they had."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from tiergate.api.catalog import Catalogs, Placement
from tiergate.api.evalrun import Run
from tiergate.api.parts.extra_asks import ExtraAsks
from tiergate.api.parts.record_parts import FailedSet, ModelRef, SpentAttempt
from tiergate.api.parts.verdict import Phase
from tiergate.api.tierdecision import SPENT_ATTEMPTS_KEPT, FinalVerdict, TierDecisionSpec
from tiergate.evals.evalset.policy import EvalSetSummary
from tiergate.gate.facts import Facts
from tiergate.gate.failed_cases import FINGERPRINT, failed_in, fingerprints_of, packed, unpacked
from tiergate.gate.rules.known_failures import is_about

COUNTS_FOR = timedelta(days=30)
FAILED_BUDGET = 12_000  # Characters in one record, for the failed cases of all its attempts.


def attempts_of(facts: Facts, record: TierDecisionSpec, candidate: Placement) -> list[SpentAttempt]:
    """Those that count against the candidate now."""
    return [each for each in _counting(facts, record) if is_about(each.of, candidate, facts.catalogs)]


def extra_asks(attempts: Sequence[SpentAttempt], eval_set: EvalSetSummary) -> ExtraAsks | None:
    """AllPass has no error rate to spend, so a lucky pass is made unlikely case by case."""
    if eval_set.gate.rule != "AllPass" or eval_set.harness:
        return None
    # An attempt whose failed cases are unknown may have failed any.
    unknown = sum(each.runs + each.trials for each in attempts if each.failed is None)
    in_set = set(fingerprints_of(eval_set))
    failures = Counter(case for each in attempts for case in unpacked(each.failed, FINGERPRINT))
    counts = {case.hex(): count + unknown for case, count in failures.items() if case in in_set}
    return ExtraAsks.of(counts, unknown) if counts or unknown else None


def after_pass(facts: Facts, record: TierDecisionSpec, run: Run) -> list[SpentAttempt]:
    return [each for each in _counting(facts, record) if not is_about(each.of, run.candidate, facts.catalogs)]


def after_attempt(facts: Facts, record: TierDecisionSpec, run: Run) -> list[SpentAttempt]:
    """For a verdict that is not a pass, or a pass that does not count."""
    cases = facts.run.cases
    failed = packed(cases.failed) if cases and not cases.suite.harness else None
    new = SpentAttempt(of=ModelRef.of(run.candidate), at=facts.now, runs=1, failed=failed)
    return _bounded([*_counting(facts, record), new])


def after_trials(facts: Facts, record: TierDecisionSpec, failures: Iterable[FailedSet]) -> list[SpentAttempt]:
    """A trial authorises nothing, so it spends no error rate. The cases that it failed stay failed."""
    new = [SpentAttempt(of=each.of, at=each.at, trials=1, failed=each.failed) for each in failures]
    return _bounded([*_counting(facts, record), *new])


def counted_until(record: TierDecisionSpec) -> datetime | None:
    """When the record's last attempt stops counting."""
    dated = record.failed_sets if record.spent_attempts is None else record.spent_attempts
    return max((each.at + COUNTS_FOR for each in dated), default=None)


def _counting(facts: Facts, record: TierDecisionSpec) -> list[SpentAttempt]:
    spent = record.spent_attempts
    if spent is None:
        spent = [
            each for refusal in record.refusals if (each := _of_refusal(record, refusal, facts.catalogs))
        ]
    return [each for each in spent if facts.now < each.at + COUNTS_FOR]


def _of_refusal(record: TierDecisionSpec, refusal: FinalVerdict, catalogs: Catalogs) -> SpentAttempt | None:
    """Earlier releases counted for each content, and kept no time. The latest possible one is taken."""
    if not refusal.phase.is_refusal:
        return None
    if refusal.of is None:
        model = _unproven_model(record, refusal, catalogs)
        return SpentAttempt(of=model, at=record.at, runs=refusal.attempts) if model else None
    sets = [each for each in record.failed_sets if each.of == refusal.of]
    if not sets:  # A pass has settled them.
        return None
    newest = max(sets, key=lambda each: (each.digest == refusal.digest, each.at))
    failed = None if newest.failed is None else packed([*failed_in(newest)] * refusal.attempts)
    return SpentAttempt(of=refusal.of, at=newest.at, runs=refusal.attempts, failed=failed)


def _unproven_model(record: TierDecisionSpec, refusal: FinalVerdict, catalogs: Catalogs) -> ModelRef | None:
    """The model of a refusal that has only its fingerprint, unless it is in service on a pass."""
    evidence = record.applied.evidence
    passed = evidence.run.candidate if evidence and evidence.verdict.phase == Phase.PASSED else None
    if passed and passed.fingerprint == refusal.candidate:
        return None
    listed = (catalog.placement(tier.name) for catalog in catalogs.values() for tier in catalog.spec.tiers)
    return next((ModelRef.of(each) for each in listed if each.fingerprint == refusal.candidate), None)


def _bounded(spent: list[SpentAttempt]) -> list[SpentAttempt]:
    """Room is made by knowing less, and never by counting less, or a flood of failures would clear one."""
    while len(spent) > SPENT_ATTEMPTS_KEPT:
        models = [each.of for each in spent]
        model = max(models, key=models.count)
        first, *later = (index for index, each in enumerate(models) if each == model)
        if later:  # Otherwise each is of another model, which takes more tiers than a catalog can have.
            spent[later[0]] = _merged(spent[first], spent[later[0]])
        del spent[first]
    while sum(len(each.failed or "") for each in spent) > FAILED_BUDGET:
        largest = max(range(len(spent)), key=lambda index: len(spent[index].failed or ""))
        spent[largest] = spent[largest].replace(failed=None)
    return spent


def _merged(one: SpentAttempt, other: SpentAttempt) -> SpentAttempt:
    cases = [case for each in (one, other) for case in unpacked(each.failed, FINGERPRINT)]
    return SpentAttempt(
        of=one.of,
        at=max(one.at, other.at),
        runs=one.runs + other.runs,
        trials=one.trials + other.trials,
        failed=None if None in (one.failed, other.failed) else packed(cases),
    )
