"""How a run without a verdict hands its answers to the next one. A hand-over is a partial Report."""

from datetime import datetime, timedelta

from tiergate.api.base import digest_of
from tiergate.api.catalog import Placement
from tiergate.evals.exchange.answer_log import later, merged
from tiergate.evals.exchange.report import CaseOutcome, Measurement, Report, Side, is_wrong, with_outcomes
from tiergate.evals.exchange.run_input import ResolvedModel, RunInput
from tiergate.evals.verdict.baseline import is_fresh, same_model, why_not_comparable


def key_of(digest: str, candidate: Placement) -> str:
    """Names the runs of one agent that hand over to each other."""
    return digest_of([digest, candidate.fingerprint])


def inherit(run_input: RunInput, earlier: Report, *, now: datetime, max_age: timedelta) -> RunInput:
    """The input with the seed and the answers of an earlier run, as far as they count for this one.

    Passes and the baseline's answers age out. The candidate's failures stay, so waiting buys no new roll.
    """
    fits = same_model(earlier.candidate.placement, run_input.candidate.placement)
    if not fits or earlier.terms.trial != run_input.terms.trial or why_not_comparable(run_input, earlier):
        return run_input
    if run_input.suite.harness:  # It cannot be told to run only some of its samples.
        return run_input
    candidate = _answers_of(earlier.candidate, run_input.candidate)
    candidate = with_outcomes(
        candidate, [o for o in candidate.outcomes if _was_asked_enough(o, run_input, earlier)]
    )
    test = run_input.inherited.judge_test if run_input.inherited else None  # A trial tests its judge once.
    if is_fresh(candidate, now=now, max_age=max_age):
        test = earlier.judge_test or test
    else:
        candidate = Measurement(placement=candidate.placement, measured_at=now, outcomes=_failures(candidate))
    baseline = shared_baseline(run_input, earlier)
    if baseline and not is_fresh(baseline, now=now, max_age=max_age):
        baseline = None
    if run_input.inherited and (
        shared := run_input.inherited.baseline
    ):  # A trial's candidates all meet these answers.
        own = {outcome.id: outcome for outcome in baseline.outcomes} if baseline else {}
        baseline = with_outcomes(shared, list((own | {o.id: o for o in shared.outcomes}).values()))
    if not run_input.terms.trial:
        run_input = run_input.replace(terms=run_input.terms.replace(seed=earlier.terms.seed))
    inherited = run_input.new_report(candidate=candidate, baseline=baseline, judge_test=test)
    return run_input.replace(inherited=inherited)


def shared_baseline(run_input: RunInput, earlier: Report) -> Measurement | None:
    """The earlier run's answers from the baseline that this run would have to ask."""
    if run_input.baseline is None or run_input.stored_baseline or earlier.baseline is None:
        return None
    if not same_model(earlier.baseline.placement, run_input.baseline.placement):
        return None
    return _answers_of(earlier.baseline, run_input.baseline)


def opening_report(run_input: RunInput, now: datetime) -> Report:
    """What a run has before its first call: its seed and its inherited answers, and no usage."""

    def side(name: Side, model: ResolvedModel) -> Measurement:
        inherited = run_input.inherited.sides.get(name) if run_input.inherited else None
        blank = Measurement(placement=model.placement, measured_at=now.replace(microsecond=0), outcomes=[])
        if inherited is None:
            return blank
        ages = any(name == "baseline" or not is_wrong(outcome) for outcome in inherited.outcomes)
        return inherited if ages else inherited.replace(measured_at=blank.measured_at)

    asked = (
        side("baseline", run_input.baseline) if run_input.baseline and not run_input.stored_baseline else None
    )
    test = run_input.inherited.judge_test if run_input.inherited else None
    return run_input.new_report(
        candidate=side("candidate", run_input.candidate), baseline=asked, judge_test=test
    )


def with_report(so_far: Report, final: Report) -> Report:
    """The hand-over with the answers and the usage of its run's own report."""
    if (final.run_id, final.digest) != (so_far.run_id, so_far.digest):
        return so_far
    sides = {}
    for name, side in so_far.sides.items():
        if (reported := final.sides.get(name)) and not reported.reused:
            outcomes = reported.outcomes if final.scoring == so_far.scoring else []
            names = sorted({*side.answered_by, *reported.answered_by})
            sides[name] = merged(side, outcomes, reported.usage).replace(answered_by=names)
    judge = later(so_far.judge_usage, final.judge_usage) if so_far.judge else None
    test = so_far.judge_test or (final.judge_test if final.scoring == so_far.scoring else None)
    return so_far.with_sides(sides, judge_usage=judge, judge_test=test)


def only_failures(answers: Report) -> Report:
    """For answers that may not be the models' own. The candidate's failures stay, as when answers age out."""
    sides = {
        name: side.replace(outcomes=_failures(side) if name == "candidate" else [])
        for name, side in answers.sides.items()
    }
    return answers.with_sides(sides, judge_test=None)


def _was_asked_enough(outcome: CaseOutcome, run_input: RunInput, earlier: Report) -> bool:
    """A pass no longer stands once the model has failed that case on other content."""
    asked, due = (each.terms.extra_asks.for_case(outcome.id) for each in (earlier, run_input))
    return is_wrong(outcome) or asked >= due


def _failures(side: Measurement) -> list[CaseOutcome]:
    return [outcome for outcome in side.outcomes if is_wrong(outcome) and outcome.agreement != "Unjudged"]


def _answers_of(side: Measurement, model: ResolvedModel) -> Measurement:
    """Without the errors, which are asked again, and the usage, which is another run's."""
    return Measurement(
        placement=model.placement,
        measured_at=side.measured_at,
        outcomes=[outcome for outcome in side.outcomes if outcome.result != "Error"],
        answered_by=side.answered_by,
    )
