"""The output of `status` for a terminal."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from tiergate.api.base import format_time
from tiergate.api.conditions import ConditionType
from tiergate.api.evalrun import Progress
from tiergate.api.reasons import Reason
from tiergate.cli.commands.status.incidents import (
    block_note,
    canary_note,
    failover_note,
    retirement_blocks,
    successors_note,
)
from tiergate.cli.commands.status.summary import AgentDetails, AgentSummary, RunSummary
from tiergate.cli.ui.notes import grouped
from tiergate.cli.ui.output import Block, Fields, State, Table, age, counted, fraction, is_scored
from tiergate.costs.model import money

_BAR = 30
_KSTATUS = ("Ready", "Reconciling", "Stalled", "DowngradeBlocked")  # State and message say the same.
_SAID_ELSEWHERE = (Reason.NOTHING_APPLIED, Reason.FAILED_OVER, Reason.NO_FALLBACK)
_EVIDENCE: dict[str, str] = {
    Reason.EVAL_PASSED: "Passed",
    Reason.NO_EVIDENCE_NEEDED: "Not needed",
    Reason.EVIDENCE_STALE: "Stale",
    Reason.EVAL_PENDING: "Unchecked",
}


def _since(time: datetime | None, now: datetime) -> str:
    return age(now - time) if time else "-"


def _last_run(item: AgentSummary) -> str:
    """The other columns are about the applied model, so a run of another one names it."""
    run, progress = item.last_run, item.progress
    if run is None:
        return "-"
    words = [str(run.phase)]
    if progress and progress.total:
        words.append(f"{progress.done * 100 // progress.total}%")
    elif run.candidate and is_scored(run.phase):
        words.append(fraction(run.candidate))
    if run.model and (run.model != _published(item) or (item.applied and run.tier != item.applied.tier)):
        words.append(f"on {run.model}")
    return State(" ".join(words))


def _published(item: AgentSummary) -> str:
    return item.models[-1] if item.models else "-"


def _is_remap(item: AgentSummary) -> bool:
    """The wanted tier is the applied one, and yet something waits."""
    return item.hold is not None and item.applied is not None and item.applied.tier == item.wanted.tier


def _notes(item: AgentSummary) -> Iterator[str]:
    verified = item.verified
    if item.state not in ("Ready", "Evaluating") or _is_remap(item):
        yield item.message
    if item.failover:
        yield failover_note(item.failover)
    if verified and verified.status != "True" and verified.reason not in (*_SAID_ELSEWHERE, item.reason):
        yield verified.message
    yield from (concern.message for concern in item.concerns)
    if item.reason != Reason.MODEL_BLOCKED or len(item.blocked) > 1:  # Or else the hold has said it.
        yield from (block_note(item, block) for block in item.blocked)


def _evidence(item: AgentSummary) -> str:
    concerns, verified = {concern.type for concern in item.concerns}, item.verified
    if ConditionType.REACHABLE in concerns:
        return State("Unreachable")
    word = _EVIDENCE.get(verified.reason, verified.reason) if verified else "-"
    return State(word + " (weakened)" * (ConditionType.WEAKENED in concerns))


def fleet_blocks(items: list[AgentSummary], now: datetime, with_namespace: bool) -> list[Block]:
    first = 0 if with_namespace else 1
    header = ["Namespace", "Agent", "Wanted", "Applied", "Model", "State", "For", "Last run", "Evidence"]
    rows, names = [], []
    for item in items:
        applied, failover = item.applied, item.failover
        lasting = (item.hold or applied) if item.state != "Unobserved" else None
        share = f" + {item.canary.weight}% {item.canary.model}" if item.canary else ""
        key = [item.namespace, item.name][first:]
        names.append("/".join(key))
        rows.append(
            [
                *key,
                item.wanted.tier,
                applied.tier if applied else "-",
                _published(item) + " (failover)" * bool(failover and failover.model) + share,
                State(item.state),
                _since(lasting.since if lasting else None, now),
                _last_run(item),
                _evidence(item),
            ]
        )
    notes = [(name, text) for name, item in zip(names, items, strict=True) for text in _notes(item)]
    states = Counter(item.state.lower() for item in items)
    total = f"{counted(len(items), 'agent')}: " + ", ".join(f"{n} {s}" for s, n in states.most_common()) + "."
    return [Table(header[first:], rows), *grouped(notes), *retirement_blocks(items, names, now), total]


def _bar(progress: Progress | None) -> str:
    if not progress or not progress.total:
        return ""
    filled = min(_BAR, progress.done * _BAR // progress.total)
    return f"{'█' * filled}{'░' * (_BAR - filled)} {progress.done} of {progress.total} answers"


def _change(run: RunSummary) -> str:
    if run.purpose != "Change":
        return f"{run.to} again"
    return f"remap of {run.to}" if run.from_tier == run.to else f"{run.from_tier} -> {run.to}"


def _run_row(run: RunSummary, now: datetime) -> list[str]:
    verdict = run.verdict
    scored = verdict if is_scored(run.phase) else None
    return [
        run.name,
        _change(run),
        run.model,
        State(run.phase),
        fraction(scored.candidate if scored else None),
        fraction(scored.baseline if scored else None),
        money(verdict.cost, verdict.currency, at_most=bool(verdict.cost_is_upper_bound), form=".4f")
        if verdict and verdict.cost is not None
        else "-",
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
        ("Canary", canary_note(item.canary, now) if item.canary else ""),
        ("Failover", failover_note(item.failover) if item.failover else ""),
        *[("Blocked", f"Since {format_time(each.since)}, {block_note(item, each)}") for each in item.blocked],
        *[
            (condition.type, f"{condition.status}. {condition.message}")
            for condition in item.conditions
            if condition.type not in _KSTATUS
        ],
        ("Successors", successors_note(item) if item.retirement else ""),
        ("Progress", _bar(item.progress)),
    ]
    rows = [_run_row(run, now) for run in item.runs]
    header = ["Run", "Change", "Model", "Phase", "Candidate", "Baseline", "Cost", "Took", "Age"]
    return [Fields(fields), *([Table(header, rows)] if rows else [])]
