"""The output of `status` for a terminal."""

from collections import Counter
from datetime import datetime

from tiergate.api.evalrun import Progress
from tiergate.api.meta import Condition
from tiergate.api.reasons import Reason
from tiergate.cli.commands.status.summary import AgentDetails, AgentSummary, RunSummary
from tiergate.cli.ui.output import Block, Fields, State, Table, age, counted, fraction, grouped, is_scored

_BAR = 30
_KSTATUS = ("Ready", "Reconciling", "Stalled", "DowngradeBlocked")  # State and message say the same.
_EVIDENCE: dict[str, str] = {
    Reason.EVAL_PASSED: "Passed",
    Reason.NO_EVIDENCE_NEEDED: "Not needed",
    Reason.EVIDENCE_STALE: "Stale",
}


def _since(time: datetime | None, now: datetime) -> str:
    return age(now - time) if time else "-"


def _last_run(item: AgentSummary) -> str:
    run, progress = item.last_run, item.progress
    if run is None:
        return "-"
    if progress and progress.total:
        return State(f"{run.phase} {progress.done * 100 // progress.total}%")
    return State(
        run.phase + (f" {fraction(run.candidate)}" if run.candidate and is_scored(run.phase) else "")
    )


def _evidence(verified: Condition | None) -> str:
    return State(_EVIDENCE.get(verified.reason, verified.reason)) if verified else "-"


def fleet_blocks(items: list[AgentSummary], now: datetime, with_namespace: bool) -> list[Block]:
    first = 0 if with_namespace else 1
    header = ["Namespace", "Agent", "Wanted", "Applied", "Model", "State", "For", "Last run", "Evidence"]
    rows, notes = [], []
    for item in items:
        applied, verified = item.applied, item.verified
        lasting = (item.hold or applied) if item.state != "Unobserved" else None
        names = [item.namespace, item.name][first:]
        rows.append(
            [
                *names,
                item.wanted.tier,
                applied.tier if applied else "-",
                applied.model if applied else "-",
                State(item.state),
                _since(lasting.since if lasting else None, now),
                _last_run(item),
                _evidence(verified),
            ]
        )
        if item.state not in ("Ready", "Evaluating"):
            notes.append(("/".join(names), item.message))
        elif verified and verified.status != "True":
            notes.append(("/".join(names), verified.message))
    states = Counter(item.state.lower() for item in items)
    total = f"{counted(len(items), 'agent')}: " + ", ".join(f"{n} {s}" for s, n in states.most_common()) + "."
    return [Table(header[first:], rows), *grouped(notes), total]


def _bar(progress: Progress | None) -> str:
    if not progress or not progress.total:
        return ""
    filled = min(_BAR, progress.done * _BAR // progress.total)
    return f"{'█' * filled}{'░' * (_BAR - filled)} {progress.done} of {progress.total} answers"


def _run_row(run: RunSummary, now: datetime) -> list[str]:
    verdict = run.verdict
    scored = verdict if is_scored(run.phase) else None
    return [
        run.name,
        f"{run.from_tier} -> {run.to}" if run.purpose == "Change" else f"{run.to} again",
        State(run.phase),
        fraction(scored.candidate if scored else None),
        fraction(scored.baseline if scored else None),
        f"{verdict.cost:.4f}" if verdict and verdict.cost is not None else "-",
        _since(run.started_at, run.finished_at or now),
        _since(run.started_at or run.finished_at, now),
    ]


def agent_blocks(item: AgentDetails, now: datetime) -> list[Block]:
    wanted, applied, hold = item.wanted, item.applied, item.hold
    state = item.state + (f" for {_since(hold.since, now)} ({hold.reason})" if hold else "")
    service = f"{applied.tier} ({applied.model}), for {_since(applied.since, now)}" if applied else "nothing"
    fields = [
        ("Agent", f"{item.namespace}/{item.name}"),
        ("State", State(state)),
        ("Message", item.message),
        ("Wanted", f"{wanted.tier} (catalog {wanted.catalog}, EvalSet {wanted.eval_set})"),
        ("Applied", service),
        *[
            (condition.type, f"{condition.status}. {condition.message}")
            for condition in item.conditions
            if condition.type not in _KSTATUS
        ],
        ("Progress", _bar(item.progress)),
    ]
    rows = [_run_row(run, now) for run in item.runs]
    header = ["Run", "Change", "Phase", "Candidate", "Baseline", "Cost", "Took", "Age"]
    return [Fields(fields), *([Table(header, rows)] if rows else [])]
