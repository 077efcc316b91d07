"""Writes and deletes Failovers, and follows what the operator makes of them."""

import time
from datetime import timedelta

from tiergate.api.agenttier import AgentTier
from tiergate.api.base import parse_duration
from tiergate.api.catalog import TierCatalog
from tiergate.api.failover import Failover, FailoverSpec
from tiergate.api.meta import Metadata, ObjectKey
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.cli.commands.failover.result import AgentRoute, FailoverResult
from tiergate.cli.live.annotations import key_of_agent
from tiergate.cli.live.cluster import Cluster, Forbidden, parsed
from tiergate.cli.live.forecast import forecast
from tiergate.cli.live.operator_lease import OperatorLease
from tiergate.cli.live.overlay import Overlay, ReadOnce
from tiergate.cli.ui.terminal import CommandError, note
from tiergate.kube import clock
from tiergate.kube.client import AGENT_TIER, FAILOVER, TIER_CATALOG


def parse_span(text: str) -> timedelta:
    try:
        span = parse_duration(text.strip().lower())
    except ValueError as error:
        raise CommandError(f"--for {text}: {error}") from None
    if not span:
        raise CommandError(f"--for {text} would be over at once; to end a failover, use --end")
    return span


def spec_for(cluster: Cluster, endpoint: str, name: str | None, span: timedelta, reason: str) -> FailoverSpec:
    bodies = cluster.every(TIER_CATALOG, None, fields=f"metadata.name={name}" if name else "")
    catalogs = [parsed(TierCatalog, body) for body in bodies]
    if not catalogs:
        raise CommandError(f"there is no TierCatalog {name or ''}".strip())
    having = {catalog.metadata.name for catalog in catalogs if catalog.endpoint(endpoint)}
    if not having:
        known = sorted({each.name for catalog in catalogs for each in catalog.spec.endpoints})
        raise CommandError(f"there is no endpoint {endpoint}; choose one of: {', '.join(known)}")
    return FailoverSpec(
        catalog=_only(having, endpoint), endpoint=endpoint, until=clock.now() + span, reason=reason
    )


def _only(catalogs: set[str], endpoint: str) -> str:
    if len(catalogs) > 1:
        raise CommandError(
            f"{endpoint} is in the catalogs {', '.join(sorted(catalogs))}; choose one with --catalog"
        )
    return min(catalogs)


def start(cluster: Cluster, spec: FailoverSpec, *, dry_run: bool, timeout: int) -> FailoverResult:
    """Those that exist for this endpoint get the new time and reason, so that none outlasts it."""
    own, others = _failovers(cluster, spec.endpoint, spec.catalog)
    name = f"{spec.catalog[:189].rstrip('.-')}.{spec.endpoint}"
    if dry_run:
        agents = _foreseen(
            cluster, spec, [*others, Failover(metadata=Metadata(name=name), spec=spec)], starting=True
        )
    else:
        for failover in own:
            patch = {"spec": spec.to_json()}
            cluster.run(
                cluster.kube.merge_as("kubectl-tiergate", FAILOVER, None, failover.metadata.name, patch)
            )
        if not own:
            cluster.run(cluster.kube.create(FAILOVER, FAILOVER.new({"name": name}, spec=spec.to_json())))
        agents = _followed(cluster, spec, timeout, starting=True)
    return FailoverResult(
        catalog=spec.catalog, endpoint=spec.endpoint, until=spec.until, dry_run=dry_run, agents=agents
    )


def end(
    cluster: Cluster, endpoint: str, catalog: str | None, *, dry_run: bool, timeout: int
) -> FailoverResult:
    own, others = _failovers(cluster, endpoint, catalog)
    live = [failover for failover in own if failover.spec.until > clock.now()]
    if not own:
        raise CommandError(f"there is no Failover of {endpoint}; `kubectl get failovers` lists them")
    catalog = _only({failover.spec.catalog for failover in live or own}, endpoint)
    own = [failover for failover in own if failover.spec.catalog == catalog]
    if dry_run:
        agents = _foreseen(cluster, own[0].spec, others, starting=False)
    else:
        for failover in own:
            cluster.run(cluster.kube.delete(FAILOVER, "", failover.metadata.name, uid=failover.metadata.uid))
        agents = _followed(cluster, own[0].spec, timeout, starting=False)
    return FailoverResult(catalog=catalog, endpoint=endpoint, until=None, dry_run=dry_run, agents=agents)


def _failovers(cluster: Cluster, endpoint: str, catalog: str | None) -> tuple[list[Failover], list[Failover]]:
    """Those of this endpoint, and the others."""
    every = [parsed(Failover, body) for body in cluster.every(FAILOVER, None)]
    own = [each for each in every if each.spec.endpoint == endpoint and catalog in (None, each.spec.catalog)]
    return own, [each for each in every if each not in own]


def _agents(cluster: Cluster) -> dict[ObjectKey, AgentTier]:
    return {
        key_of_agent(agent): agent
        for agent in (parsed(AgentTier, b) for b in cluster.every(AGENT_TIER, None))
    }


def _concerns(record: TierDecisionSpec | None, spec: FailoverSpec) -> bool:
    """An agent that another failover has sent to this endpoint must move on too."""
    places = (record.applied.placement, record.served) if record else ()
    return any((place.catalog, place.endpoint) == (spec.catalog, spec.endpoint) for place in places)


def _route(key: ObjectKey, record: TierDecisionSpec, *, settled: bool) -> AgentRoute:
    result = (
        "Returned" if record.failover is None else "FailedOver" if record.failover.placement else "NoFallback"
    )
    return AgentRoute.model_validate(
        {
            **key._asdict(),
            "result": result if settled else "Pending",
            "applied": record.applied.placement,
            "served": record.served,
        }
    )


def _foreseen(
    cluster: Cluster, spec: FailoverSpec, failovers: list[Failover], *, starting: bool
) -> list[AgentRoute]:
    world, now, routes = Overlay(ReadOnce(cluster)), clock.now(), []
    world.stored.preload(None, eval_sets=False)
    world.stored.failovers = failovers
    for key, agent in sorted(_agents(cluster).items()):
        if _concerns(world.stored.history(key).newest, spec) and (
            record := forecast(world, agent, now, with_cases=False).facts.record
        ):
            routes.append(_route(key, record, settled=_is_settled(record, spec, starting=starting)))
    return routes


def _is_settled(record: TierDecisionSpec, spec: FailoverSpec, *, starting: bool) -> bool:
    if not starting:
        return record.failover is None or record.applied.placement.endpoint != spec.endpoint
    stays = record.failover is not None and record.failover.placement is None
    return stays or record.served.endpoint != spec.endpoint


def _followed(cluster: Cluster, spec: FailoverSpec, timeout: int, *, starting: bool) -> list[AgentRoute]:
    """Waits until each agent's status shows its new record, since the ConfigMap is written in between."""
    deadline, concerned = time.monotonic() + timeout, set[ObjectKey]()
    try:
        for _ in cluster.changes([AGENT_TIER], None, patience=1):
            agents, histories = _agents(cluster), cluster.histories(None)
            records = {
                key: record for key in agents if key in histories and (record := histories[key].newest)
            }
            concerned |= {key for key, record in records.items() if _concerns(record, spec)}
            routes = [
                _route(
                    key,
                    record,
                    settled=_is_settled(record, spec, starting=starting) and _shows(agents[key], record),
                )
                for key, record in sorted(records.items())
                if key in concerned
            ]
            if all(route.result != "Pending" for route in routes):
                return routes
            if time.monotonic() >= deadline:
                break
    except Forbidden as error:
        raise CommandError(f"that is done, but the agents cannot be listed: {error.message}") from None
    if timeout and (absence := OperatorLease(cluster).absence()):
        note(absence)
    return routes


def _shows(agent: AgentTier, record: TierDecisionSpec) -> bool:
    return (agent.status.sequence or 0) >= (record.rerouted_in or 0)
