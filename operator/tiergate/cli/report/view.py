"""A judged run as plain data: what -o json prints, and what the terminal and the page draw."""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime

from tiergate.api.base import Json, format_time
from tiergate.api.catalog import Placement
from tiergate.api.evalset import Case
from tiergate.api.verdict import Score, Verdict
from tiergate.cli.ui.terminal import shorten
from tiergate.evals.exchange.report import CaseOutcome, Measurement, Report, is_pass
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.compute import baseline_of
from tiergate.evals.verdict.statistics import wilson

CHANGES = ("Regressed", "Failed", "Error", "Unasked", "Improved", "Passed")  # In the order shown.
SIDES = ("baseline", "candidate")
_INPUT_LENGTH = 1000


def local_view(plan: RunInput, report: Report, verdict: Verdict) -> Json:
    about = {
        "namespace": plan.namespace,
        "agent": plan.agent,
        "run": plan.run_id,
        "at": format_time(datetime.now(UTC)),
        "evalSet": {"rule": plan.suite.gate.rule, "digest": plan.digest},
        "notes": ["This was a local run. It authorises nothing in a cluster."],
    }
    placements = (plan.candidate.placement, plan.baseline.placement if plan.baseline else None)
    report = report.model_copy(update={"baseline": baseline_of(plan, report)})
    view = run_view(about, verdict, placements, report, plan.suite)
    if plan.stored_baseline and view["baseline"]:
        view["baseline"]["reused"] = True
    return view


def run_view(
    about: Json,
    verdict: Verdict,
    placements: tuple[Placement, Placement | None],
    report: Report | None,
    suite: ResolvedEvalSet | None,
) -> Json:
    candidate, baseline = (report.candidate, report.baseline) if report else (None, None)
    cases = _cases(candidate, baseline, suite) if candidate else []
    counts = Counter(case["change"] for case in cases)
    return {
        **about,
        **verdict.model_dump(
            mode="json", include={"phase", "reason", "message", "difference", "tokens", "cost"}
        ),
        "margin": suite.gate.margin if suite and suite.gate.rule == "NonInferiority" else None,
        "candidate": _side(placements[0], verdict.candidate, candidate),
        "baseline": _side(placements[1], verdict.baseline, baseline) if placements[1] else None,
        "judgeUsage": report.judge_usage.to_json() if report and report.judge_usage else None,
        "stopped": report.stopped if report else None,
        "output": report.output if report else None,
        "counts": {change: counts[change] for change in CHANGES if counts[change]},
        "tags": _by_tag(cases),
        "checks": _by_check(cases),
        "cases": cases,
    }


def _side(placement: Placement, score: Score | None, side: Measurement | None) -> Json:
    # A run that stopped early has asked no fair sample, so it has no interval.
    whole = score and score.total and score.passed + score.failed == score.total
    return {
        "tier": placement.tier,
        "model": placement.model,
        "score": score.to_json() if score else None,
        "interval": wilson(score.passed, score.total).to_json() if score and whole else None,
        "answeredBy": side.answered_by if side else [],
        "usage": side.usage.to_json() if side else None,
        "reused": bool(side and side.reused),
    }


def _answer(outcome: CaseOutcome | None) -> Json | None:
    if outcome is None:
        return None
    result = "Fail" if outcome.result == "Pass" and not is_pass(outcome) else outcome.result
    return outcome.model_dump(mode="json", exclude={"id", "tags", "critical"}) | {"result": result}


def _change(before: Json | None, after: Json | None) -> str:
    was = before["result"] if before else None
    match after["result"] if after else None:
        case "Pass":
            return {"Fail": "Improved", "Error": "Error"}.get(was or "", "Passed")
        case "Fail":
            return "Regressed" if was == "Pass" else "Failed"
        case "Error":
            return "Error"
    return "Error" if was == "Error" else "Unasked"


def _input(case: Case | None) -> str | None:
    asked = case and (case.messages[-1].content if case.messages else case.input or case.data or None)
    if asked is None:
        return None
    return shorten(asked if isinstance(asked, str) else json.dumps(asked, ensure_ascii=False), _INPUT_LENGTH)


def _cases(candidate: Measurement, baseline: Measurement | None, suite: ResolvedEvalSet | None) -> list[Json]:
    written = {case.id: case for case in suite.cases} if suite else {}
    ours = {outcome.id: outcome for outcome in candidate.outcomes}
    theirs = {outcome.id: outcome for outcome in baseline.outcomes} if baseline else {}
    known: dict[str, Case | CaseOutcome] = {**written, **theirs, **ours}
    rows: list[Json] = []
    for id_, case in known.items():
        before, after = _answer(theirs.get(id_)), _answer(ours.get(id_))
        rows.append(
            {
                "id": id_,
                "change": _change(before, after),
                "critical": case.critical,
                "tags": list(dict.fromkeys(case.tags)),
                "input": _input(written.get(id_)),
                "baseline": before,
                "candidate": after,
            }
        )
    return sorted(rows, key=lambda row: (CHANGES.index(row["change"]), not row["critical"]))


def _by_tag(cases: list[Json]) -> list[Json]:
    tags: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        passed = [side for side in SIDES if case[side] and case[side]["result"] == "Pass"]
        for tag in case["tags"]:
            tags[tag].update(["cases", *passed, case["change"]])
    rows: list[Json] = [
        {"name": tag, "cases": n["cases"], "regressed": n["Regressed"]}
        | {side: {"passed": n[side], "total": n["cases"]} for side in SIDES}
        for tag, n in tags.items()
    ]
    return sorted(rows, key=lambda row: (-row["regressed"], _rate(row["candidate"]), row["name"]))


def _by_check(cases: list[Json]) -> list[Json]:
    """A check counts where it ran. None runs on a reply that was refused or cut off."""
    rows: dict[str, Json] = {}
    for case in cases:
        for side in SIDES:
            for check in case[side]["checks"] if case[side] else ():
                if (name := check["type"]) not in rows:
                    rows[name] = {"name": name} | {each: {"passed": 0, "total": 0} for each in SIDES}
                rows[name][side]["passed"] += check["passed"]
                rows[name][side]["total"] += 1
    return sorted(rows.values(), key=lambda row: (_rate(row["candidate"]), row["name"]))


def _rate(score: Json) -> float:
    return float(score["passed"] / score["total"]) if score["total"] else 1.0
