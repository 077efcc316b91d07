"""One agent's forecast, as plain data."""

from tiergate.api.base import Json
from tiergate.api.catalog import Placement
from tiergate.api.meta import ObjectKey
from tiergate.cli.live.forecast import Forecast
from tiergate.cli.live.overlay import Overlay
from tiergate.evals.checks.base import JudgedCheck
from tiergate.evals.checks.registry import class_of
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.gate.decide import decide
from tiergate.gate.evidence import evidence_status
from tiergate.gate.steps import Hold
from tiergate.stored.reports import Reports


def _brief(placement: Placement | None) -> Json | None:
    return {"tier": placement.tier, "model": placement.model} if placement else None


def effects(future: Forecast) -> Json:
    facts, hold = future.facts, future.view.change
    record, run = facts.record, facts.record.run if facts.record else None
    moves = [
        {
            "action": r.action,
            "from": _brief(r.replaced),
            "to": _brief(r.applied.placement),
            "message": r.message,
        }
        for r in future.records
        if r.action.changes_placement
    ]
    old, new = facts.published, decide(facts).publish
    republished = [key for key in new.data if new.data[key] != old.data.get(key)] if old and new else []
    evidence = evidence_status(facts, record) if record else None
    if isinstance(hold, Hold):
        outcome = "Held"
    elif run:
        outcome = "Gated" if run.purpose == "Change" else "Reverified"
    else:
        outcome = "Immediate" if moves or republished else "NoChange"
    held = isinstance(hold, Hold) and {
        "reason": hold.reason,
        "message": f"{hold.cause}. {hold.advice}".strip(),
    }
    return {
        "outcome": outcome,
        "wanted": facts.agent.spec.tier if facts.agent else None,
        "inService": _brief(record.applied.placement if record else None),
        "moves": moves,
        "republished": [] if moves else republished,
        "held": held or None,
        "run": run
        and {
            "purpose": run.purpose,
            "inFlight": not future.launches,
            "candidate": _brief(run.candidate),
            "baseline": _brief(run.baseline),
            "evalSet": run.eval_set.to_json(),
        },
        "superseded": next((r.result.run.name for r in future.records if r.result), None),
        "unverified": evidence.message if evidence and not evidence.verified else None,
    }


def _judged_checks(suite: ResolvedEvalSet) -> int:
    return sum(
        issubclass(class_of(spec), JudgedCheck)
        for case in suite.cases
        for spec in (*case.checks, *(suite.checks if case.inherit_checks else ()))
    )


def model_calls(world: Overlay, future: Forecast) -> Json:
    """For the run that would be launched. A harness's calls cannot be known."""
    facts = future.facts
    assert facts.record and facts.record.run
    run, key, cluster = facts.record.run, ObjectKey(facts.namespace, facts.name), world.stored.cluster
    if not future.launches:
        return {"calls": 0, "maxCalls": 0, "baselineReused": False}
    max_age = facts.catalogs[run.candidate.catalog].policy.baseline_max_age
    reports, history = Reports(cluster.kube), world.stored.history(key)
    reused = run.baseline is not None and bool(
        cluster.run(reports.stored_baseline(key, run, history, now=facts.now, max_age=max_age))
    )
    _, suite = world.suite(ObjectKey(key.namespace, run.eval_set.name))
    if suite.harness:
        return {"calls": None, "maxCalls": None, "baselineReused": reused}
    rounds = suite.gate.repeats * (2 if run.baseline and not reused else 1)
    steps, judged = suite.request.max_steps if suite.request.tools else 1, _judged_checks(suite)
    return {
        "calls": rounds * (len(suite.cases) + judged),
        "maxCalls": rounds * (len(suite.cases) * steps + judged),
        "baselineReused": reused,
    }
