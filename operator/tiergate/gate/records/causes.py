"""Which object's edit caused a record, with the annotations that policy.auditAnnotations asks for."""

from tiergate.api.catalog import Placement
from tiergate.api.evalrun import Run
from tiergate.api.meta import Resource
from tiergate.api.parts.record_parts import Cause, Launch, short_digest
from tiergate.api.tierdecision import Action, TierDecisionSpec
from tiergate.gate.facts import Edited, EvalSetVersion, Facts
from tiergate.gate.rules.changes import gated_action
from tiergate.gate.steps import Move

# After these, the AgentTier may ask for a move that the record's wantedTier shows already.
_MAY_PRECEDE_A_MOVE = (Action.RECREATED, Action.UNBLOCKED, Action.ROLLBACK_REFUSED, Action.ROLLED_BACK)


def caused_by(facts: Facts, edited: Resource | Edited | None) -> Cause | None:
    if edited is None:
        return None
    if isinstance(edited, Resource):
        edited = Edited(type(edited).__name__, edited.metadata.name, edited.metadata.annotations)
    wanted = facts.catalogs.get(facts.agent.spec.catalog) if facts.agent else None
    catalog = wanted or (facts.catalogs.get(facts.record.applied.placement.catalog) if facts.record else None)
    keys = catalog.policy.audit_annotations if catalog else []
    annotations = {key: edited.annotations[key] for key in keys if key in edited.annotations}
    return Cause(kind=edited.kind, name=edited.name, annotations=annotations)


def by_catalog(facts: Facts, placement: Placement) -> Cause | None:
    return caused_by(facts, facts.catalogs.get(placement.catalog))


def by_eval_set(facts: Facts) -> Cause | None:
    content = facts.eval_set
    if not isinstance(content, EvalSetVersion):
        return None
    return caused_by(facts, content.edited or Edited("EvalSet", content.name, {}))


def cause_of_move(facts: Facts, record: TierDecisionSpec, move: Move) -> Cause | None:
    if move.rollback:
        return caused_by(facts, facts.agent) if move.rollback.by == "Request" else None
    if move.evidence and record.canary:
        return caused_by(facts, facts.agent) if move.on_request else record.canary.wish
    if move.action == Action.REVERTED:
        return None
    asked = record.wanted_tier != move.placement.tier or record.action in _MAY_PRECEDE_A_MOVE
    if move.action == Action.CATALOG_CHANGED or (
        asked and move.action not in (Action.REMAPPED, Action.ROLLED_BACK)
    ):
        return caused_by(facts, facts.agent)
    return by_catalog(facts, move.placement)  # A remap, another order of tiers, or a new exemption.


def launch_of(facts: Facts, record: TierDecisionSpec, run: Run) -> Launch:
    agent, last = facts.agent, record.last_launch
    assert agent is not None
    launch = Launch(
        tier=run.candidate.tier,
        candidate=short_digest(run.candidate.to_json()),
        content=run.eval_set.digest[-16:],
        agent=short_digest([agent.metadata.uid, agent.metadata.generation]),
        rerun=run.rerun[-16:] or None,
    )
    if run.purpose == "Reverify":
        return launch.replace(cause=_cause_of_reverification(facts, record, run))
    cause = wish = first_wish(facts, run)
    if last and last.candidate == launch.candidate and last.wish:
        if last.agent == launch.agent or gated_action(run.applied, run.candidate) == Action.REMAPPED:
            wish = last.wish
        if last.content != launch.content:
            cause = by_eval_set(facts)
        else:
            is_retry = (last.agent, last.rerun) == (launch.agent, launch.rerun)
            cause = last.cause if is_retry else caused_by(facts, agent)
    elif last and (last.tier, last.agent) == (launch.tier, launch.agent):
        cause = wish = by_catalog(facts, run.candidate)  # The wanted tier has another model now.
    return launch.replace(cause=cause, wish=wish)


def first_wish(facts: Facts, run: Run) -> Cause | None:
    is_remap = gated_action(run.applied, run.candidate) == Action.REMAPPED
    return by_catalog(facts, run.candidate) if is_remap else caused_by(facts, facts.agent)


def _cause_of_reverification(facts: Facts, record: TierDecisionSpec, run: Run) -> Cause | None:
    evidence = record.applied.evidence
    if run.rerun not in ("", record.rerun):
        return caused_by(facts, facts.agent)
    return by_eval_set(facts) if evidence and evidence.run.eval_set.digest != run.eval_set.digest else None
