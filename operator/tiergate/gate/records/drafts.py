"""Builds a record from the one before it. This is the only place where what is in service changes."""

from typing import Any

from tiergate.api.base import clip
from tiergate.api.catalog import Placement
from tiergate.api.parts.record_parts import Cause
from tiergate.api.tierdecision import BLOCKS_KEPT, ROLLBACKS_KEPT, Action, Applied, TierDecisionSpec
from tiergate.gate.facts import Facts
from tiergate.gate.records.causes import by_catalog, cause_of_move, caused_by
from tiergate.gate.rules.failover import describe_diversion, diversion_for, failover_of
from tiergate.gate.rules.known_failures import failure_of, is_about
from tiergate.gate.rules.rollback import before_downgrade, new_block
from tiergate.gate.steps import Move, Rollback
from tiergate.gate.targets import target_for

_GATED = (Action.DOWNGRADED, Action.REMAPPED, Action.CATALOG_CHANGED)


def first_record(facts: Facts, move: Move) -> TierDecisionSpec:
    agent = facts.agent
    assert agent is not None
    record = TierDecisionSpec(
        agent=facts.name,
        sequence=1,
        action=move.action,
        message=_applied_message(move.placement, None, move.why),
        applied=in_service(facts, move.placement, basis=move.basis, exemption=move.exemption),
        rerun=agent.rerun,
        rollbacks=[agent.rollback] if agent.rollback else [],
        **_stamp(facts, caused_by(facts, agent)),
    )
    return _diverted(facts, record)


def successor(
    facts: Facts,
    record: TierDecisionSpec,
    action: Action,
    message: str,
    cause: Cause | None = None,
    **changes: Any,
) -> TierDecisionSpec:
    fresh = {"sequence": record.sequence + 1, "action": action, "message": clip(message)}
    carried = {"replaced": None, "result": None, "before_downgrade": before_downgrade(record)}
    return record.replace(**{**fresh, **carried, **_stamp(facts, cause), **changes})


def moved(facts: Facts, draft: TierDecisionSpec, move: Move) -> TierDecisionSpec:
    """`draft` is the successor of the newest record, and may end a run."""
    assert facts.record is not None
    cause, left = cause_of_move(facts, facts.record, move), facts.record.served.placement
    if move.rollback is not None and move.placement == draft.applied.placement:
        draft = blocking(facts, draft, move.rollback, left, move.placement)
        return _without_its_stand_in(facts, draft, move, cause)
    applied = in_service(
        facts, move.placement, basis=move.basis, exemption=move.exemption, evidence=move.evidence
    )
    if move.restores is not None:
        route = {"since": facts.now, "base_url": applied.base_url, "api": applied.api}
        applied = move.restores.replace(**{**route, "gated": None})
    if move.rollback is not None:
        draft = blocking(facts, draft, move.rollback, left, move.placement)
    elif move.action == Action.REVERTED:  # It comes to a blocked model only if there is no other.
        blocks = [block for block in draft.blocks if not is_about(block.of, move.placement, facts.catalogs)]
        draft = draft.replace(blocks=blocks)
    return put_in_service(facts, draft, move.action, applied, why=move.why, cause=cause)


def in_service(facts: Facts, placement: Placement, **grounds: Any) -> Applied:
    endpoint = target_for(placement, facts.catalogs).endpoint
    return Applied(placement=placement, since=facts.now, base_url=endpoint.url, api=endpoint.api, **grounds)


def put_in_service(
    facts: Facts, draft: TierDecisionSpec, action: Action, applied: Applied, *, why: str, cause: Cause | None
) -> TierDecisionSpec:
    replaced = draft.applied
    failure = failure_of(draft, applied.placement, facts.catalogs)
    known_failure = clip(f"it failed the EvalRun {failure.run} ({failure.message})") if failure else None
    way_back = None if action in (*_GATED, Action.ROLLED_BACK) else draft.before_downgrade
    changes = {
        "action": action,
        "message": _applied_message(applied.placement, replaced.placement, why),
        "applied": applied.replace(gated=action in _GATED or None, known_failure=known_failure),
        "replaced": replaced.placement,
        "before_remap": replaced if action == Action.REMAPPED else None,
        "before_downgrade": replaced.placement if action == Action.DOWNGRADED else way_back,
        "errors": [],
        **dict.fromkeys(("canary", "failover", "failover_ended_at", "rerouted_in", "stale", "last_launch")),
        **_stamp(facts, cause),
    }
    return _diverted(facts, draft.replace(**changes))


def rerouted(facts: Facts, record: TierDecisionSpec) -> TierDecisionSpec | None:
    """The record that is due if a Failover has started, changed or ended, or an endpoint has moved."""
    applied, old, new = record.applied, record.failover, diversion_for(facts, record)
    placement, number = applied.placement, record.sequence + 1
    cause: Cause | None
    if old is not None and new is None:
        message = (
            f"The Failover {old.name} has ended, and {placement.model} is in service on {placement.tier}."
        )
        found = next((each for each in facts.failovers if each.metadata.name == old.name), None)
        cause = caused_by(facts, found) or Cause(kind="Failover", name=old.name)
        return successor(
            facts, record, Action.FAILOVER_ENDED, message, cause, **without_failover(facts, record)
        )
    if new is not None and new is not old:
        message = describe_diversion(placement, new)
        action, cause = Action.FAILOVER_STARTED, caused_by(facts, failover_of(facts, placement))
        if old is not None and (old.placement, old.base_url, old.api) == (
            new.placement,
            new.base_url,
            new.api,
        ):
            return successor(facts, record, action, message, cause, failover=new)  # Nothing is rerouted.
        if old is not None and old.placement == new.placement:
            message = f"{message} That endpoint is now {new.base_url} ({new.api})."
            action, cause = Action.ENDPOINT_CHANGED, by_catalog(facts, placement)
        return successor(facts, record, action, message, cause, failover=new, rerouted_in=number)
    catalog = facts.catalogs.get(placement.catalog)
    endpoint = catalog.endpoint(placement.endpoint) if catalog else None
    if endpoint is None or (endpoint.url, endpoint.api) == (applied.base_url, applied.api):
        return None
    message = (
        f"The endpoint {endpoint.name} of {placement.model} is now {clip(endpoint.url, 300)} "
        f"({endpoint.api}), in place of {clip(applied.base_url, 300)} ({applied.api})."
    )
    applied = applied.replace(base_url=endpoint.url, api=endpoint.api)
    cause = by_catalog(facts, placement)
    return successor(
        facts, record, Action.ENDPOINT_CHANGED, message, cause, applied=applied, rerouted_in=number
    )


def without_failover(facts: Facts, record: TierDecisionSpec) -> dict[str, Any]:
    """The changes by which the record's successor ends its failover."""
    if record.failover is None:
        return {}
    return {"failover": None, "failover_ended_at": facts.now, "rerouted_in": record.sequence + 1}


def with_rollback_used(facts: Facts, record: TierDecisionSpec) -> list[str]:
    """Several are kept, since a GitOps tool may put an earlier value back."""
    assert facts.agent is not None
    return [*record.rollbacks, facts.agent.rollback][-ROLLBACKS_KEPT:]


def _stamp(facts: Facts, cause: Cause | None) -> dict[str, Any]:
    agent = facts.agent
    by_platform = cause is not None and cause.kind in ("TierCatalog", "Failover")
    return {
        "at": facts.now,
        "agent_uid": agent.metadata.uid if agent else None,
        "agent_generation": agent.metadata.generation if agent else None,
        "wanted_tier": agent.spec.tier if agent else None,
        "requested_by": None if by_platform else facts.requested_by,
        "cause": cause,
    }


def _diverted(facts: Facts, record: TierDecisionSpec) -> TierDecisionSpec:
    """A new placement on an endpoint that is down is never published, not even for a moment."""
    diversion = diversion_for(facts, record)
    if diversion is None:
        return record
    message = clip(f"{record.message} {describe_diversion(record.applied.placement, diversion)}")
    return record.replace(failover=diversion, message=message)


def _without_its_stand_in(
    facts: Facts, draft: TierDecisionSpec, move: Move, cause: Cause | None
) -> TierDecisionSpec:
    """Rolls back a stand-in alone. The applied placement keeps its evidence, watch and way back."""
    changes = {
        "action": move.action,
        "message": clip(f"Kept {move.placement.tier} ({move.placement.model}): {move.why}."),
        "replaced": draft.served.placement,
        "failover": None,
        "failover_ended_at": facts.now,
        "rerouted_in": draft.sequence,
        **_stamp(facts, cause),
    }
    return _diverted(facts, draft.replace(**changes))


def blocking(
    facts: Facts, draft: TierDecisionSpec, rollback: Rollback, left: Placement, to: Placement
) -> TierDecisionSpec:
    """The draft with `left` blocked, and the request used up. No canary outlasts a rollback."""
    assert facts.record is not None
    block = new_block(facts, facts.record, rollback, left, to)
    blocks = list(draft.blocks)
    if len(blocks) == BLOCKS_KEPT:
        catalog = facts.catalogs.get(to.catalog)
        listed = {tier.model for tier in catalog.tiers_and_standbys} if catalog else set()
        blocks.remove(min(blocks, key=lambda each: each.of.model in listed))
    used = with_rollback_used(facts, draft) if rollback.by == "Request" else draft.rollbacks
    return draft.replace(blocks=[*blocks, block], rollbacks=used, canary=None)


def _applied_message(placement: Placement, replaced: Placement | None, why: str) -> str:
    instead = f" in place of {replaced.tier} ({replaced.model})" if replaced else ""
    return clip(f"Applied {placement.tier} ({placement.model}){instead}: {why}.")
