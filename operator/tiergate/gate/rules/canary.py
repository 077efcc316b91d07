"""What a model that has passed gets of its agent's traffic, on its way to all of it."""

from datetime import datetime

from tiergate.api.agenttier import AgentTier
from tiergate.api.base import format_duration
from tiergate.api.catalog import Catalogs, Placement
from tiergate.api.evalrun import Run
from tiergate.api.parts.watch import CanaryStep, Finding
from tiergate.api.published import arm_id
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import Action, Canary, TierDecisionSpec
from tiergate.evals.evalset.policy import unmet_policy
from tiergate.gate.facts import EvalSetVersion, Facts, Loading
from tiergate.gate.rules.attempts import new_run
from tiergate.gate.rules.changes import Gated, gated_action
from tiergate.gate.rules.failover import failover_of
from tiergate.gate.steps import Hold, Idle, Move, Rollback, Shift

_UNCONFIRMED = (Reason.CATALOG_INVALID, Reason.CATALOG_NOT_FOUND, Reason.CONFIG_MAP_CONFLICT)


def steps_for(catalogs: Catalogs, applied: Placement, candidate: Placement) -> list[CanaryStep]:
    """The steps by which the candidate takes over. There are none for another name of the same model."""
    catalog = catalogs.get(candidate.catalog)
    policy = catalog.policy.canary if catalog else None
    return policy.steps if policy and arm_id("", applied) != arm_id("", candidate) else []


def step_of(record: TierDecisionSpec, catalogs: Catalogs) -> CanaryStep | None:
    """The step that the record's canary is at, or the last one if the policy has fewer now."""
    if (canary := record.canary) is None:
        return None
    steps = steps_for(catalogs, record.applied.placement, canary.placement)[: canary.step]
    return steps[-1] if steps else None


def canary_finding(facts: Facts, canary: Canary) -> Finding | None:
    """The finding, if it is about the share that the canary has had since it last had none."""
    finding = facts.canary_watch
    return finding if finding and canary.weight and finding.since == canary.started_at else None


def canary_to_roll_back(record: TierDecisionSpec) -> Canary | None:
    """The canary, if a rollback is about it: it has had a share, and no stand-in answers now."""
    return record.canary if record.canary and record.canary.started_at and not record.failover else None


def canary_rollback(facts: Facts, agent: AgentTier, record: TierDecisionSpec) -> Shift | None:
    """Takes the canary out and blocks it, on request or after a breach. It needs no catalog."""
    if (canary := canary_to_roll_back(record)) is None:
        return None
    finding = canary_finding(facts, canary)
    if agent.rollback and agent.rollback not in record.rollbacks:
        rollback, who = Rollback("Request", agent.rollback_reason), "on request"
    elif finding and finding.state == "Breached" and not _failover(facts, record, canary):
        rollback, who = Rollback("Watch", finding.message), "by the watch"
    else:
        return None
    why = f"it was rolled back {who} ({rollback.reason[:300]}), and is blocked"
    return Shift(Action.ROLLED_BACK, why, rollback=rollback)


def canary_step(
    facts: Facts, agent: AgentTier, record: TierDecisionSpec, change: Idle | Gated | Hold
) -> Move | Shift | Hold:
    """What comes next for the record's canary. `change` is the way to the wanted placement without it."""
    canary = record.canary
    assert canary is not None
    if why := _why_void(facts, record, canary, change):
        return Shift(Action.CANARY_ENDED, why)
    if doubt := change if isinstance(change, Hold) else _doubt_about_the_pass(facts, canary):
        return Shift(Action.CANARY_PAUSED, doubt.cause, step=canary.step) if canary.weight else doubt
    steps = steps_for(facts.catalogs, record.applied.placement, canary.placement)
    outage = _failover(facts, record, canary)
    if outage and canary.weight:
        return Shift(Action.CANARY_PAUSED, outage.cause, step=1)
    is_confirmed = not isinstance(facts.eval_set, Loading)
    if is_confirmed and agent.promotes(canary.evidence.run.name):
        return _promotion(record, canary, "was promoted on request", on_request=True)
    if is_confirmed and not steps:
        return _promotion(record, canary, "needs no canary any more")
    if outage:
        return outage
    if not is_confirmed:  # Each restart has such a moment, so the share stays as it is.
        return Hold(Reason.EVAL_SET_LOADING, "the EvalSet is still being read")
    return _advance(facts, record, canary, steps)


def first_weight(facts: Facts, record: TierDecisionSpec, canary: Canary) -> int:
    """The weight that a canary gets as it passes."""
    can_start = facts.alias.has_callback and not _failover(facts, record, canary)
    return steps_for(facts.catalogs, record.applied.placement, canary.placement)[0].weight if can_start else 0


def timers_of_canary(facts: Facts, canary: Canary) -> list[datetime | None]:
    """When the canary ends by time alone. A step's end comes as a finding."""
    catalog = facts.catalogs.get(canary.placement.catalog)
    return [_expiry(facts, canary), catalog.retires_at(canary.placement.model) if catalog else None]


def _advance(
    facts: Facts, record: TierDecisionSpec, canary: Canary, steps: list[CanaryStep]
) -> Move | Shift | Hold:
    number, alias = min(canary.step, len(steps)), facts.alias
    weight = steps[number - 1].weight
    # A lower weight waits for nothing.
    if (number, weight) != (canary.step, canary.weight) and (alias.has_callback or weight <= canary.weight):
        why = "policy.canary has changed" if canary.weight else "nothing holds it back"
        return Shift(Action.CANARY_STEPPED, why, step=number, weight=weight)
    advice = f"To skip the rest: kubectl tiergate promote {facts.name} -n {facts.namespace}"
    run, model = canary.evidence.run.name, canary.placement.model
    if not canary.weight:
        cause = f"{model} has passed, and its canary needs the proxy's callback"
        return Hold(Reason.CANARY_WAITING, cause, f"{alias.message} {advice}", run=run)
    share = f"{model} has {canary.weight}% as a canary, at step {canary.step} of {len(steps)}"
    arm = arm_id(f"{facts.namespace}.{facts.name}", canary.placement)
    if not alias.has_callback or alias.loaded.get(arm) != canary.weight or weight != canary.weight:
        cause = f"{share}, and waits for every replica of the proxy to load that"
        return Hold(Reason.CANARY_WAITING, cause, f"{alias.message} {advice}".strip(), run=run)
    if canary.loaded_in is None:
        return Shift(Action.CANARY_LOADED, "every replica of the proxy has loaded that")
    finding, lasting = canary_finding(facts, canary), format_duration(steps[number - 1].lasting)
    if finding and finding.state == "Healthy" and finding.completes == canary.loaded_in:
        if number == len(steps):
            return _promotion(record, canary, "was healthy at every step of its canary")
        why = f"every check was healthy for {lasting} at {canary.weight}%"
        return Shift(Action.CANARY_STEPPED, why, step=number + 1, weight=steps[number].weight)
    if finding is None or finding.state in ("NoData", "Error"):
        lack = finding.message if finding else "Prometheus has not answered yet"
        return Hold(Reason.CANARY_WAITING, f"{share}, and waits for data: {lack}", advice, run=run)
    cause = f"{share}, until its checks have been healthy for {lasting}. Now {finding.message}"
    return Hold(Reason.CANARY_RUNNING, cause, advice, run=run)


def _why_void(facts: Facts, record: TierDecisionSpec, canary: Canary, change: Idle | Gated | Hold) -> str:
    """Why the pass is no ground for the change any more, if that is certain."""
    if isinstance(change, Hold):
        return "" if change.reason in (*_UNCONFIRMED, Reason.EVAL_SET_VERSION_MISMATCH) else change.cause
    if change != Gated(canary.placement):
        return "it is no longer wanted"
    passed, content = canary.evidence.run, facts.eval_set
    if (expiry := _expiry(facts, canary)) and expiry <= facts.now:
        return "its pass is older than policy.reverify.maxAge"
    if not isinstance(content, EvalSetVersion):
        return ""
    today = new_run(facts, record, content, canary.placement, purpose="Change", rerun="")
    if today.eval_set.digest != passed.eval_set.digest:
        return f"the EvalSet {content.name} has changed since it passed"
    return "" if _terms(today) == _terms(passed) else "the catalog has changed the terms of its pass"


def _doubt_about_the_pass(facts: Facts, canary: Canary) -> Hold | None:
    content = facts.eval_set
    if isinstance(content, Loading):
        return None
    policy = facts.catalogs[canary.placement.catalog].policy
    problem = unmet_policy(content.suite, policy) if isinstance(content, EvalSetVersion) else content
    advice = f"The canary of {canary.placement.model} has no traffic until its pass can be confirmed."
    return Hold(problem.reason, problem.message, advice) if problem else None


def _failover(facts: Facts, record: TierDecisionSpec, canary: Canary) -> Hold | None:
    """Arms cannot be compared while either's endpoint is down."""
    for placement in (record.applied.placement, canary.placement):
        if failover := failover_of(facts, placement):
            cause = f"the Failover {failover.metadata.name} covers the endpoint of {placement.model}"
            advice = f"{canary.placement.model} has passed, and its canary starts when that ends."
            run, until = canary.evidence.run.name, failover.spec.until
            return Hold(Reason.ENDPOINT_FAILED_OVER, cause, advice, until=until, run=run)
    return None


def _terms(run: Run) -> tuple[object, ...]:
    """What the catalog asked of a pass. The EvalSet's generation is left out, since a restore changes it."""
    return run.baseline, run.judge, run.eval_set.min_samples, run.eval_set.min_pass_rate


def _expiry(facts: Facts, canary: Canary) -> datetime | None:
    catalog = facts.catalogs.get(canary.placement.catalog)
    reverify = catalog.policy.reverify if catalog else None
    return canary.evidence.at + reverify.max_age if reverify and reverify.max_age else None


def _promotion(record: TierDecisionSpec, canary: Canary, how: str, *, on_request: bool = False) -> Move:
    why = f"it passed the EvalRun {canary.evidence.run.name}, and {how}"
    action = gated_action(record.applied.placement, canary.placement)
    return Move(action, canary.placement, why, "Pass", evidence=canary.evidence, on_request=on_request)
