"""Where the agents of an endpoint go: as foreseen by the gate's rules, or as the operator has published."""

import asyncio
import time
from typing import Literal

from tiergate.api.agenttier import AgentTier
from tiergate.api.base import Json
from tiergate.api.failover import Failover, FailoverSpec
from tiergate.api.meta import ObjectKey
from tiergate.api.names import record_name
from tiergate.api.tierdecision import TierDecision, TierDecisionSpec
from tiergate.cli.commands.failover.result import AgentRoute, FailoverResult
from tiergate.cli.live.annotations import held_back, in_force, key_of_agent
from tiergate.cli.live.cluster import Cluster, Forbidden, parsed
from tiergate.cli.live.forecast import forecast
from tiergate.cli.live.in_service import await_workloads
from tiergate.cli.live.operator_lease import OperatorLease
from tiergate.cli.live.overlay import Overlay, ReadOnce
from tiergate.cli.ui.output import some
from tiergate.cli.ui.terminal import CommandError, note
from tiergate.kube import clock
from tiergate.kube.client import AGENT_TIER, TIER_DECISION

_READS_AT_ONCE = 16


def foreseen(
    cluster: Cluster, spec: FailoverSpec, failovers: list[Failover], *, starting: bool
) -> list[AgentRoute]:
    """`failovers` are all that would exist."""
    world, now, routes = Overlay(ReadOnce(cluster)), clock.now(), []
    world.stored.preload(None, eval_sets=False)
    world.stored.failovers = failovers
    for key, agent in _agents(cluster, spec).items():
        if (record := world.stored.history(key).newest) and _concerns(record, spec):
            after = forecast(world, agent, now, with_cases=False).facts.record or record
            routes.append(_route(key, after, spec, starting=starting))
    return routes


def followed(cluster: Cluster, spec: FailoverSpec, timeout: int, *, starting: bool) -> list[AgentRoute]:
    """Goes by the record that each status shows, since the ConfigMap is written before the status."""
    deadline = time.monotonic() + timeout
    records: dict[ObjectKey, TierDecisionSpec] = {}
    concerned: set[ObjectKey] = set()
    try:
        for _ in cluster.changes([AGENT_TIER], None, patience=1):
            shown = {key: agent.status.sequence or 0 for key, agent in _agents(cluster, spec).items()}
            behind = {key: n for key, n in shown.items() if key not in records or records[key].sequence != n}
            records |= _read(cluster, behind)
            held = held_back(cluster, None)
            newest = {key: in_force([record], held.get(key))[-1] for key, record in records.items()}
            concerned |= {
                key for key, record in (*records.items(), *newest.items()) if _concerns(record, spec)
            }
            routes = [_route(key, newest[key], spec, starting=starting) for key in shown if key in concerned]
            pending = any(route.result == "Pending" for route in routes)
            if not pending or time.monotonic() >= deadline:
                break
    except Forbidden as error:
        raise CommandError(f"that is done, but the agents cannot be listed: {error.message}") from None
    if lost := [str(key) for key in shown if key not in records]:
        note(f"Not listed, because their records are missing: {some(lost)}.")
    if pending and timeout and (absence := OperatorLease(cluster).absence()):
        note(absence)
    return routes


def with_pods(cluster: Cluster, result: FailoverResult, timeout: int) -> FailoverResult:
    moved = {each.key: each.record for each in result.agents if each.result in ("FailedOver", "Returned")}
    serving = await_workloads(cluster, moved, timeout)
    agents = [each.replace(serving=serving.get(each.key)) for each in result.agents]
    return result.replace(agents=agents)


def _agents(cluster: Cluster, spec: FailoverSpec) -> dict[ObjectKey, AgentTier]:
    agents = sorted((parsed(AgentTier, body) for body in cluster.every(AGENT_TIER, None)), key=key_of_agent)
    return {
        key_of_agent(a): a for a in agents if a.status.applied and a.status.applied.catalog == spec.catalog
    }


def _read(cluster: Cluster, numbers: dict[ObjectKey, int]) -> dict[ObjectKey, TierDecisionSpec]:
    """One record of each agent. A list would fetch their whole histories."""

    async def read_all() -> list[Json | None]:
        slots = asyncio.Semaphore(_READS_AT_ONCE)

        async def read(key: ObjectKey) -> Json | None:
            async with slots:
                return await cluster.kube.get(
                    TIER_DECISION, key.namespace, record_name(key.name, numbers[key])
                )

        return await asyncio.gather(*map(read, numbers))

    found = zip(numbers, cluster.run(read_all()), strict=True)
    return {key: parsed(TierDecision, body).spec for key, body in found if body}


def _concerns(record: TierDecisionSpec, spec: FailoverSpec) -> bool:
    """An agent that another failover has sent to this endpoint must move on too."""
    places = (record.applied.placement, record.served.placement)
    return any((place.catalog, place.endpoint) == (spec.catalog, spec.endpoint) for place in places)


def _route(key: ObjectKey, record: TierDecisionSpec, spec: FailoverSpec, *, starting: bool) -> AgentRoute:
    applied, failover = record.applied.placement, record.failover
    result: Literal["FailedOver", "NoFallback", "Returned", "Pending"]
    if not starting:
        result = "Pending" if failover and applied.endpoint == spec.endpoint else "Returned"
    elif failover and failover.placement is None:
        result = "NoFallback"
    else:
        result = "Pending" if record.served.placement.endpoint == spec.endpoint else "FailedOver"
    return AgentRoute(
        **key._asdict(),
        result=result,
        applied=applied,
        served=record.served.placement,
        record=record.sequence,
    )
