"""A baseline that gave nothing to check must not lower the bar, so a pass counts its lapses as passes."""

from collections import Counter

from tiergate.evals.exchange.report import Lapse, Measurement, Report, is_pass, is_wrong, with_outcomes
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet

_CAUSES: dict[Lapse, tuple[str, str]] = {
    "CutOff": ("cut off at the token limit", "raise {limit}, or the limit in the tier's parameters"),
    "Empty": ("empty", "if thinking used up the tokens, raise {limit}"),
    "TooLong": ("refused as too long for its context", "lower {limit}, or shorten those cases"),
    "Filtered": ("blocked by a content filter", "change the endpoint's filter, or those cases"),
    "Refused": ("declined by the model", "change the prompt, or those cases"),
    "OutOfSteps": ("still calling tools at the last step", "raise request.maxSteps"),
    "Malformed": ("malformed", "see the report, and check request.tools and the tier's parameters"),
    "Rejected": ("failed by a judge that fails most of them", "check the rubric, and policy.judgeTier"),
    "Other": ("unusable", "see the report, and check {limit}"),
}


def with_lapses_marked(eval_set: ResolvedEvalSet, baseline: Measurement, report: Report) -> Measurement:
    """For the reports whose outcomes do not say by themselves which are lapses."""
    failed = [outcome for outcome in baseline.outcomes if is_wrong(outcome)]
    marks: dict[str, Lapse] = {}
    if eval_set.harness:
        # Any failed sample may be the one whose call lapsed. Those that would count as lost weigh most.
        passed = {outcome.id for outcome in report.candidate.outcomes if is_pass(outcome)}
        suspects = sorted((o.id for o in failed if not o.lapse), key=lambda case: (case in passed, case))
        unplaced = Counter(baseline.lapses) - Counter(outcome.lapse for outcome in failed if outcome.lapse)
        kinds = (kind for kind, count in unplaced.most_common() for _ in range(count))
        marks = dict(zip(suspects, kinds, strict=False))
    elif report.format == 1:
        marks = {outcome.id: "Other" for outcome in failed if not outcome.checks}
    return with_rejections_marked(_marked(baseline, marks))


def with_rejections_marked(baseline: Measurement) -> Measurement:
    """A judge that fails most of the baseline's replies on a check would cancel that check for any model."""
    met = Counter(kind for outcome in baseline.outcomes for kind in outcome.judge_met or ())
    unmet = {outcome.id: outcome.judge_unmet for outcome in baseline.outcomes if outcome.judge_unmet}
    doubted = Counter(unmet.values()) - met
    return _marked(baseline, {case: "Rejected" for case, kind in unmet.items() if kind in doubted})


def _marked(baseline: Measurement, marks: dict[str, Lapse]) -> Measurement:
    if not marks:
        return baseline
    marked = [o.replace(lapse=marks[o.id]) if o.id in marks else o for o in baseline.outcomes]
    return with_outcomes(baseline, marked)


def describe(eval_set: ResolvedEvalSet, lapses: Counter[Lapse]) -> str:
    """The commonest cause, and the setting that mends it."""
    kind = min(lapses, key=lambda kind: (-lapses[kind], kind))
    cause, step = _CAUSES[kind]
    limit = "the harness's token limit" if eval_set.harness else "request.maxOutputTokens"
    if not eval_set.harness:
        limit += f" (now {eval_set.request.max_output_tokens or 'unset'})"
    count = f"{lapses[kind]} of the baseline's replies {'was' if lapses[kind] == 1 else 'were'}"
    others = lapses.total() - lapses[kind]
    more = f", and {others} more gave nothing to check" if others else ""
    return f"{count} {cause}{more}; {step.format(limit=limit)}"
