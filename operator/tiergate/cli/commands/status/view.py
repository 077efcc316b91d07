"""An agent's status, for programs and for people."""

from collections import Counter
from datetime import datetime

from tiergate.api.agenttier import AgentTier
from tiergate.api.base import Json
from tiergate.api.evalrun import EvalRun
from tiergate.api.reasons import Reason
from tiergate.cli.ui.output import Block, Fields, State, Table, age, counted

_BAR = 30
_KSTATUS = ("Ready", "Reconciling", "Stalled", "DowngradeBlocked")  # State and message say the same.


def _state(agent: AgentTier) -> tuple[str, str, str]:
    status = agent.status
    ready = status.condition("Ready")
    if ready is None or status.observed_generation != agent.metadata.generation:
        return "Unobserved", "", "The operator has not seen this spec yet. If that lasts, check that it runs."
    if ready.status == "True":
        state = "Ready"
    elif status.is_true("Stalled"):
        state = "Held"
    else:
        state = "Evaluating" if ready.reason in (Reason.EVAL_PENDING, Reason.EVAL_RUNNING) else "Waiting"
    return state, ready.reason, ready.message


def summary(agent: AgentTier, run: EvalRun | None) -> Json:
    status = agent.status
    state, reason, message = _state(agent)
    verified = status.condition("Verified")
    progress = run.status.progress if run and run.status.phase.is_live else None
    return {
        "namespace": agent.metadata.namespace,
        "name": agent.metadata.name,
        "state": state,
        "reason": reason,
        "message": message,
        "wanted": {"tier": agent.spec.tier, "catalog": agent.spec.catalog, "evalSet": agent.eval_set_name},
        "applied": status.applied.to_json() if status.applied else None,
        "hold": status.hold.to_json() if status.hold and state != "Unobserved" else None,
        "verified": verified.to_json() if verified else None,
        "lastRun": status.last_run.to_json() if status.last_run else None,
        "progress": progress.to_json() if progress else None,
    }


def run_summary(run: EvalRun) -> Json:
    spec = run.spec
    return {
        "name": run.metadata.name,
        "purpose": spec.purpose,
        "from": spec.applied.tier,
        "to": spec.candidate.tier,
        "model": spec.candidate.model,
        **run.status.to_json(),
    }


def _since(time: str | None, now: datetime) -> str:
    return age(now - datetime.fromisoformat(time)) if time else "-"


def _score(score: Json | None) -> str:
    return f"{score['passed']}/{score['total']}" if score else "-"


def _last_run(item: Json) -> str:
    run, progress = item["lastRun"], item["progress"]
    if run is None:
        return "-"
    if progress and progress["total"]:
        return State(f"{run['phase']} {progress['done'] * 100 // progress['total']}%")
    return State(run["phase"] + (f" {_score(run['candidate'])}" if "candidate" in run else ""))


def _evidence(verified: Json | None) -> str:
    if verified is None:
        return "-"
    words = {
        Reason.EVAL_PASSED: "Passed",
        Reason.NO_EVIDENCE_NEEDED: "Not needed",
        Reason.EVIDENCE_STALE: "Stale",
    }
    return State(words.get(verified["reason"], verified["reason"]))


def fleet_blocks(items: list[Json], now: datetime, with_namespace: bool) -> list[Block]:
    first = 0 if with_namespace else 1
    header = ["Namespace", "Agent", "Wanted", "Applied", "Model", "State", "For", "Last run", "Evidence"]
    rows, notes = [], []
    for item in items:
        applied, verified = item["applied"] or {}, item["verified"]
        since = (item["hold"] or applied).get("since") if item["state"] != "Unobserved" else None
        names = [item["namespace"], item["name"]][first:]
        rows.append(
            [
                *names,
                item["wanted"]["tier"],
                applied.get("tier", "-"),
                applied.get("model", "-"),
                State(item["state"]),
                _since(since, now),
                _last_run(item),
                _evidence(verified),
            ]
        )
        if item["state"] not in ("Ready", "Evaluating"):
            notes.append(("/".join(names), item["message"]))
        elif verified and verified["status"] != "True":
            notes.append(("/".join(names), verified["message"]))
    states = Counter(item["state"].lower() for item in items)
    total = f"{counted(len(items), 'agent')}: " + ", ".join(f"{n} {s}" for s, n in states.most_common()) + "."
    return [Table(header[first:], rows), Fields(notes), total]


def _bar(progress: Json | None) -> str:
    if not progress or not progress["total"]:
        return ""
    filled = min(_BAR, progress["done"] * _BAR // progress["total"])
    return f"{'█' * filled}{'░' * (_BAR - filled)} {progress['done']} of {progress['total']} answers"


def agent_blocks(item: Json, now: datetime) -> list[Block]:
    wanted, applied, hold = item["wanted"], item["applied"], item["hold"]
    state = item["state"] + (f" for {_since(hold['since'], now)} ({hold['reason']})" if hold else "")
    service = applied and f"{applied['tier']} ({applied['model']}), for {_since(applied['since'], now)}"
    fields = [
        ("Agent", f"{item['namespace']}/{item['name']}"),
        ("State", State(state)),
        ("Message", item["message"]),
        ("Wanted", f"{wanted['tier']} (catalog {wanted['catalog']}, EvalSet {wanted['evalSet']})"),
        ("Applied", service or "nothing"),
        *[
            (condition["type"], f"{condition['status']}. {condition['message']}")
            for condition in item["conditions"]
            if condition["type"] not in _KSTATUS
        ],
        ("Progress", _bar(item["progress"])),
    ]
    rows = []
    for run in item["runs"]:
        verdict = run.get("verdict", {})
        end = datetime.fromisoformat(run["finishedAt"]) if "finishedAt" in run else now
        rows.append(
            [
                run["name"],
                f"{run['from']} -> {run['to']}" if run["purpose"] == "Change" else f"{run['to']} again",
                State(run["phase"]),
                _score(verdict.get("candidate")),
                _score(verdict.get("baseline")),
                f"{verdict['cost']:.4f}" if "cost" in verdict else "-",
                _since(run.get("startedAt"), end),
                _since(run.get("startedAt") or run.get("finishedAt"), now),
            ]
        )
    header = ["Run", "Change", "Phase", "Candidate", "Baseline", "Cost", "Took", "Age"]
    return [Fields(fields), *([Table(header, rows)] if rows else [])]
