"""Turns one agent's forecast into its part of the plan, and counts the model calls of its run."""

from tiergate.api.catalog import Placement
from tiergate.api.evalrun import Run
from tiergate.api.evalset import Case
from tiergate.api.meta import ObjectKey
from tiergate.api.reasons import OF_A_CANARY
from tiergate.api.tierdecision import Action
from tiergate.cli.commands.plan.model import (
    AgentPlan,
    Outcome,
    PlannedCanary,
    PlannedHold,
    PlannedMove,
    PlannedRun,
    TierAndModel,
)
from tiergate.cli.live.forecast import Forecast
from tiergate.cli.live.overlay import Overlay
from tiergate.evals.checks.judging.judge import LlmJudge
from tiergate.evals.checks.registry import needs_judge, uses_reference
from tiergate.evals.exchange.run_input import RunInput
from tiergate.gate.decide import decide
from tiergate.gate.recorded_input import input_of_run
from tiergate.gate.rules.canary import steps_for
from tiergate.gate.rules.evidence import evidence_status
from tiergate.gate.steps import Hold
from tiergate.runner.pair_judge import calls_of_a_test
from tiergate.runner.references import References, Source
from tiergate.stored.reports import Reports

_CANARY_OFF = (Action.CANARY_PAUSED, Action.CANARY_ENDED)


def _brief(placement: Placement) -> TierAndModel:
    return TierAndModel(tier=placement.tier, model=placement.model)


def effects(future: Forecast) -> AgentPlan:
    facts, hold = future.facts, future.view.change
    record, run = facts.record, facts.record.run if facts.record else None
    moves = [
        PlannedMove(
            action=r.action,
            replaced=_brief(r.replaced) if r.replaced else None,
            to=_brief(r.applied.placement),
            message=r.message,
        )
        for r in future.records
        if r.action.changes_placement
    ]
    old, new = facts.published, decide(facts).publish
    republished = [key for key in new.data if new.data[key] != old.data.get(key)] if old and new else []
    evidence = evidence_status(facts, record) if record else None
    outcome: Outcome
    held = None
    canary = _canary(future)
    if isinstance(hold, Hold) and hold.reason in OF_A_CANARY:
        outcome = "Gated"
    elif isinstance(hold, Hold):
        held = PlannedHold(reason=hold.reason, message=f"{hold.cause}. {hold.advice}".strip())
        outcome = "Held"
    elif run:
        outcome = "Gated" if run.purpose == "Change" else "Reverified"
    else:
        outcome = "Immediate" if moves or republished else "NoChange"
    return AgentPlan(
        namespace=facts.namespace,
        name=facts.name,
        outcome=outcome,
        wanted=facts.agent.spec.tier if facts.agent else None,
        in_service=_brief(record.applied.placement) if record else None,
        moves=moves,
        republished=[] if moves else republished,
        held=held,
        run=_planned(run, in_flight=not future.launches) if run else None,
        superseded=next((r.result.run.name for r in future.records if r.result), None),
        canary=canary,
        canary_stopped=next((r.message for r in future.records if r.action in _CANARY_OFF), None),
        known_failure=bool(moves and record and record.applied.known_failure),
        unverified=evidence.message if evidence and not evidence.verified else None,
    )


def _canary(future: Forecast) -> PlannedCanary | None:
    record, to = future.facts.record, future.destination
    if not (record and to and (steps := steps_for(future.facts.catalogs, record.applied.placement, to))):
        return None
    return PlannedCanary(
        candidate=_brief(to), steps=steps, weight=record.canary.weight if record.canary else None
    )


def _planned(run: Run, *, in_flight: bool) -> PlannedRun:
    return PlannedRun(
        purpose=run.purpose,
        in_flight=in_flight,
        candidate=_brief(run.candidate),
        baseline=_brief(run.baseline) if run.baseline else None,
        eval_set=run.eval_set,
    )


def _calls_of(case: Case, run_input: RunInput, source: Source | None) -> tuple[int, int]:
    """The fewest and the most calls for one case. orJudge may ask twice, and a probe once."""
    eval_set = run_input.suite
    judged = [
        spec
        for spec in (*case.checks, *(eval_set.checks if case.inherit_checks else ()))
        if needs_judge(spec)
    ]
    always, pairs = sum(spec.type == LlmJudge.type for spec in judged), sum(map(uses_reference, judged))
    loops = case.reference is None and (eval_set.request.tools if case.tools is None else case.tools)
    fewest, most = 1 + always, (eval_set.request.max_steps if loops else 1) + len(judged) + pairs
    rounds = eval_set.gate.repeats + run_input.terms.extra_asks.for_case(case.id)
    if source:  # The baseline's one answer is the reference, and only the other checks judge it.
        asked = source == "Asked"
        return rounds * fewest + asked + always, rounds * most + asked + len(judged) - pairs
    rounds += eval_set.gate.repeats if run_input.baseline and not run_input.stored_baseline else 0
    return rounds * fewest, rounds * most


def calls_of_run(run_input: RunInput) -> tuple[int, int]:
    """The judge is tested at the first difference, so its test is not among the fewest calls."""
    references = References(run_input)
    each = (_calls_of(case, run_input, references.source(case)) for case in run_input.suite.cases)
    fewest, most = map(sum, zip(*each, strict=True))
    return fewest, most + calls_of_a_test(run_input)


def with_calls(planned: PlannedRun, world: Overlay, future: Forecast) -> PlannedRun:
    """Adds the model calls of a run that would be launched. A harness's calls cannot be known."""
    facts = future.facts
    assert facts.record and facts.record.run
    run, key, cluster = facts.record.run, ObjectKey(facts.namespace, facts.name), world.stored.cluster
    if not future.launches:
        return planned
    max_age = facts.catalogs[run.candidate.catalog].policy.baseline_max_age
    reports, history = Reports(cluster.kube), world.stored.history(key)
    _, eval_set = world.suite(ObjectKey(key.namespace, run.eval_set.name))
    fresh = input_of_run(run, key.namespace, eval_set, facts.catalogs)
    run_input = cluster.run(reports.with_baseline(fresh, run, history, now=facts.now, max_age=max_age))
    reused = run_input.stored_baseline is not None
    if eval_set.harness:
        return planned.replace(calls=None, max_calls=None, baseline_reused=reused)
    calls, most = calls_of_run(run_input)
    return planned.replace(calls=calls, max_calls=most, baseline_reused=reused)
