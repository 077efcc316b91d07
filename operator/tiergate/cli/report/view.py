"""Builds the view of a run from its verdict and its report."""

import json
from collections import Counter, defaultdict
from collections.abc import Container

from pydantic import Field

from tiergate.api.base import Model
from tiergate.api.catalog import Placement
from tiergate.api.evalset import Case
from tiergate.api.parts.verdict import RequestProfile, Score, Verdict
from tiergate.cli.report.agreement import judge_of, slice_rows, what_a_pass_shows, whose_references
from tiergate.cli.report.figures import is_agreement, remarks
from tiergate.cli.report.view_models import (
    CHANGES,
    SIDES,
    About,
    Answer,
    CaseRow,
    Change,
    EvalSetUsed,
    Group,
    RunView,
    Share,
    Side,
    SideName,
    SliceRow,
    TagGroup,
)
from tiergate.evals.checks.reference import as_shown, reference_of
from tiergate.evals.excerpts import abridge
from tiergate.evals.exchange.report import CaseOutcome, Measurement, Report, is_pass
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.verdict.profile import costs_more
from tiergate.evals.verdict.statistics import wilson

__all__ = ["About", "EvalSetUsed", "Placements", "RunView", "SetShown", "set_shown", "view_of", "view_of_run"]

Placements = tuple[Placement, Placement | None]  # The candidate's, then the baseline's.

_INPUT_LENGTH = 1000
_NO_VERDICT = "this report holds its outcomes alone, without a verdict"


class CaseShown(Model):
    """What a view shows of a case itself."""

    id: str
    critical: bool
    tags: list[str]
    top_up: str | None = None
    input: str | None = None
    reference: str | None = None  # Of a loss whose outcome does not quote it, such as a lapse.


class SetShown(Model):
    """What a view shows of the EvalSet, which a report does not hold."""

    margin: float | None = None
    cases: list[CaseShown]
    slices: list[SliceRow] = Field(default_factory=list)


def set_shown(
    eval_set: ResolvedEvalSet, report: Report, verdict: Verdict, only: Container[str] | None = None
) -> SetShown:
    unquoted = {o.id for o in report.candidate.outcomes if o.result == "Fail" and not o.reference}
    if report.baseline:  # A fresh answer took the place of the case's own reference.
        unquoted -= {outcome.id for outcome in report.baseline.outcomes if outcome.agreement == "Asked"}

    def shown(case: Case) -> CaseShown:
        reference = as_shown(reference_of(case)) if case.reference and case.id in unquoted else None
        return CaseShown(
            id=case.id,
            critical=case.critical,
            tags=case.tags,
            top_up=case.top_up,
            input=_input(case),
            reference=reference and abridge(reference, _INPUT_LENGTH),
        )

    return SetShown(
        margin=eval_set.gate.margin if eval_set.gate.rule == "NonInferiority" else None,
        cases=[shown(case) for case in eval_set.cases if only is None or case.id in only],
        slices=slice_rows(eval_set, report, verdict),
    )


def view_of_run(
    about: About,
    verdict: Verdict,
    placements: Placements,
    report: Report | None,
    eval_set: ResolvedEvalSet | None,
) -> RunView:
    """Without `suite`, cases show no input, and there are no slices."""
    shown = set_shown(eval_set, report, verdict) if eval_set and report else None
    return view_of(about, verdict, placements, report, shown)


def view_of(
    about: About,
    ending: Verdict | tuple[Score, Score | None],
    placements: Placements,
    report: Report | None,
    shown: SetShown | None,
    only: Container[str] | None = None,
) -> RunView:
    """`ending` is the verdict or, for a saved report that has none, the candidate's and baseline's counts.

    `only` has the ids of the cases that get a row.
    """
    verdict, scores = (
        (ending, (ending.candidate, ending.baseline)) if isinstance(ending, Verdict) else (None, ending)
    )
    profiles = (verdict.candidate_profile, verdict.baseline_profile) if verdict else (None, None)
    candidate, baseline = (report.candidate, report.baseline) if report else (None, None)
    cases = _cases(candidate, baseline, shown, only) if candidate else []
    counts = Counter(case.change for case in cases)
    agreement, dearer = is_agreement(report), bool(verdict and costs_more(verdict))
    notes = [*remarks(agreement=agreement, costs_more=dearer), *whose_references(baseline), *about.notes]
    judged = {"phase", "reason", "message", "difference", "confidence", "set_size", "tokens"}
    judged |= {"cost", "cost_is_upper_bound", "currency"}
    return RunView(
        **dict(about) | {"notes": notes},
        **{key: getattr(verdict, key) for key in judged} if verdict else {"message": _NO_VERDICT},
        margin=shown and shown.margin,
        agreement=agreement,
        agreement_score=verdict and verdict.agreement,
        shows=verdict and what_a_pass_shows(verdict, shown.margin if shown else None),
        costs_more=dearer,
        candidate=_side(placements[0], scores[0], profiles[0], candidate),
        baseline=placements[1] and _side(placements[1], scores[1], profiles[1], baseline),
        judge=judge_of(report),
        judge_usage=report.judge_usage if report else None,
        stopped=report.stopped if report else None,
        output=report.output if report else None,
        counts={change: counts[change] for change in CHANGES if counts[change]},
        slices=shown.slices if shown else [],
        tags=_by_tag(cases),
        checks=_by_check(cases),
        cases=cases,
    )


def _side(
    placement: Placement, score: Score | None, profile: RequestProfile | None, measured: Measurement | None
) -> Side:
    # A run that stopped early has asked no fair sample, so it has no interval.
    whole = score and score.total and score.passed + score.failed == score.total
    sources = {outcome.agreement for outcome in measured.outcomes} if measured else set()
    logged = "Logged" in sources and "Asked" not in sources  # It agrees with itself, which is no measurement.
    return Side(
        tier=placement.tier,
        model=placement.model,
        score=score,
        interval=wilson(score.passed, score.total) if score and whole and not logged else None,
        answered_by=measured.answered_by if measured else [],
        usage=measured.usage if measured else None,
        reused=bool(measured and measured.reused),
        logged=logged,
        profile=profile,
    )


def _answer(outcome: CaseOutcome | None) -> Answer | None:
    if outcome is None:
        return None
    return Answer(
        result="Fail" if outcome.result == "Pass" and not is_pass(outcome) else outcome.result,
        reason=outcome.reason,
        checks=outcome.checks,
        excerpt=outcome.excerpt,
        agreement=outcome.agreement,
        trajectory=outcome.trajectory,
        lapse=outcome.lapse,
        seconds=outcome.seconds,
        input_tokens=outcome.input_tokens,
        output_tokens=outcome.output_tokens,
    )


def _change(before: Answer | None, after: Answer | None) -> Change:
    match _standing(before), _standing(after):
        case _, "Unjudged":
            return "Unjudged"
        case ("Pass" | "Win" | "Unjudged", "Fail") | ("Win", "Pass"):
            return "Regressed"
        case _, "Fail":
            return "Failed"
        case ("Error", _) | (_, "Error"):
            return "Error"
        case ("Fail", "Pass" | "Win") | ("Pass" | "Unjudged", "Win"):
            return "Improved"
        case _, "Pass" | "Win":
            return "Passed"
    return "Unasked"


def _standing(answer: Answer | None) -> str | None:
    if answer is None:
        return None
    return answer.agreement if answer.agreement in ("Win", "Unjudged") else answer.result


def _input(case: Case) -> str | None:
    asked = case.messages[-1].text if case.messages else case.input or case.data or None
    if asked is None:
        return None
    return abridge(asked if isinstance(asked, str) else json.dumps(asked, ensure_ascii=False), _INPUT_LENGTH)


def _cases(
    candidate: Measurement, baseline: Measurement | None, shown: SetShown | None, only: Container[str] | None
) -> list[CaseRow]:
    written = {case.id: case for case in shown.cases} if shown else {}
    ours = {outcome.id: outcome for outcome in candidate.outcomes}
    theirs = {outcome.id: outcome for outcome in baseline.outcomes} if baseline else {}
    known: dict[str, CaseShown | CaseOutcome] = {**written, **theirs, **ours}
    rows = []
    for id_, case in known.items():
        if only is not None and id_ not in only:
            continue
        before, after = _answer(theirs.get(id_)), _answer(ours.get(id_))
        quoted = (each.reference for each in (ours.get(id_), written.get(id_)) if each)
        rows.append(
            CaseRow(
                id=id_,
                change=_change(before, after),
                critical=case.critical,
                tags=list(dict.fromkeys(case.tags)),
                top_up=case.top_up,
                reference=next(filter(None, quoted), None),
                input=written[id_].input if id_ in written else None,
                baseline=before,
                candidate=after,
            )
        )
    return sorted(rows, key=lambda row: (CHANGES.index(row.change), not row.critical))


def _by_tag(cases: list[CaseRow]) -> list[TagGroup]:
    tags: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        passed = [side for side in SIDES if (answer := case.answer(side)) and answer.result == "Pass"]
        for tag in [case.top_up] if case.top_up else case.tags:
            tags[tag].update(["cases", *passed, case.change])
    groups = [
        TagGroup(
            name=tag,
            cases=count["cases"],
            regressed=count["Regressed"],
            baseline=Share(passed=count["baseline"], total=count["cases"]),
            candidate=Share(passed=count["candidate"], total=count["cases"]),
        )
        for tag, count in tags.items()
    ]
    return sorted(groups, key=lambda group: (-group.regressed, group.candidate.rate, group.name))


def _by_check(cases: list[CaseRow]) -> list[Group]:
    """A check counts where it ran. None runs on a reply that was refused or cut off."""
    ran = Counter(
        (check.type, side, check.passed)
        for case in cases
        for side in SIDES
        if (answer := case.answer(side))
        for check in answer.checks
    )

    def share(name: str, side: SideName) -> Share:
        return Share(passed=ran[name, side, True], total=ran[name, side, True] + ran[name, side, False])

    groups = [
        Group(name=name, baseline=share(name, "baseline"), candidate=share(name, "candidate"))
        for name in {name for name, _, _ in ran}
    ]
    return sorted(groups, key=lambda group: (group.candidate.rate, group.name))
