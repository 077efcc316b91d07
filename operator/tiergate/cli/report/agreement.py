"""What a view says of a comparison with references: the judge, the slices, and what a pass shows."""

from tiergate.api.parts.verdict import Phase, Verdict
from tiergate.cli.report.view_models import Judge, SliceRow
from tiergate.evals.exchange.report import Measurement, Report
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet, members_of
from tiergate.evals.verdict.judge_quality import LEAST_SKILL, skill_of, trust_in
from tiergate.evals.verdict.lapses import with_rejections_marked
from tiergate.evals.verdict.sequential import Look, seeded_order
from tiergate.evals.verdict.slices import cases_at, slices_of


def judge_of(report: Report | None) -> Judge | None:
    if report is None or report.judge is None:
        return None
    test, trust = report.judge_test, trust_in(report.judge_test)
    return Judge(
        tier=report.judge.tier,
        model=report.judge.model,
        skill=skill_of(test) if test else None,
        fit=trust is not None if test else None,
        counts_wins=trust.counts_wins if trust else None,
        test=test,
    )


def slice_rows(eval_set: ResolvedEvalSet, report: Report, verdict: Verdict) -> list[SliceRow]:
    """Each tag on the cases that the verdict looked at, the gravest first. Empty where no slice decides."""
    is_sliced = eval_set.gate.rule == "NonInferiority" and report.format >= 3
    if not (is_sliced and report.baseline and verdict.candidate) or verdict.phase == Phase.ERROR:
        return []
    looked_at, baseline = eval_set, with_rejections_marked(report.baseline)
    if verdict.set_size:
        look = Look(verdict.candidate.total, bound=0, early=True)
        cases = cases_at(look, seeded_order(eval_set, report.terms))
        looked_at = eval_set.replace(cases=cases)
    rows = {
        each.tag: SliceRow(
            tag=each.tag,
            state=each.state,
            cases=each.tally.total,
            lost=each.tally.lost + each.tally.outdone,
            gained=each.tally.gained + each.tally.won,
            difference=each.difference,
        )
        for each in slices_of(looked_at, report.candidate, baseline, trust_in(report.judge_test))
    }
    unasked = sorted(members_of(eval_set.cases).keys() - rows.keys())
    return [*rows.values(), *(SliceRow(tag=tag, state="Unknown") for tag in unasked)]


def whose_references(baseline: Measurement | None) -> list[str]:
    """A remark, where the baseline's answers are the references themselves."""
    sources = [outcome.agreement for outcome in baseline.outcomes] if baseline else []
    logged, asked = sources.count("Logged"), sources.count("Asked")
    if not (baseline and (logged or asked)):
        return []
    model = baseline.placement.model
    if not asked:
        return [f"The baseline is the log: {model} wrote those answers, and was not asked for them again."]
    why = "since another model or another prompt wrote the log"
    if not logged:
        return [f"The references are fresh answers of {model}, {why}."]
    return [
        f"The baseline is the log on {logged:,} cases. On {asked:,}, {model} answered afresh, {why} there."
    ]


def what_a_pass_shows(verdict: Verdict, margin: float | None) -> str | None:
    found = verdict.agreement
    if verdict.phase != Phase.PASSED or found is None:
        return None
    is_judged = found.judge_skill is not None and found.judge_skill >= LEAST_SKILL
    assumed = "that the references are good answers"
    if found.allowed_loss is None:
        shown = f"that the candidate matched the references of these cases {'or tied with them ' * is_judged}"
        shown += "as often as the rule asks"
        assumed += ", and that the judge sees real mistakes as well as planted ones" * is_judged
    else:
        limit = f"{margin * 100:g}% of the requests" if margin else "the margin"
        shown = f"that on traffic like these cases the candidate is worse, net, on less than {limit}"
        assumed += ", and that the judge sees real mistakes at least half as well as planted ones" * is_judged
    return f"This pass shows {shown}; it assumes {assumed}."
