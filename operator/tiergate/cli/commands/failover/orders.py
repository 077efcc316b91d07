"""Writes, extends and deletes Failovers."""

from datetime import timedelta

from tiergate.api.base import parse_duration
from tiergate.api.catalog import TierCatalog
from tiergate.api.failover import Failover, FailoverSpec
from tiergate.api.meta import Metadata
from tiergate.cli.commands.failover.result import FailoverResult
from tiergate.cli.commands.failover.routes import followed, foreseen
from tiergate.cli.live.cluster import Cluster, parsed
from tiergate.cli.ui.terminal import CommandError
from tiergate.kube import clock
from tiergate.kube.client import FAILOVER, TIER_CATALOG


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
        agents = foreseen(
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
        agents = followed(cluster, spec, timeout, starting=True)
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
        agents = foreseen(cluster, own[0].spec, others, starting=False)
    else:
        for failover in own:
            cluster.run(cluster.kube.delete(FAILOVER, "", failover.metadata.name, uid=failover.metadata.uid))
        agents = followed(cluster, own[0].spec, timeout, starting=False)
    return FailoverResult(catalog=catalog, endpoint=endpoint, until=None, dry_run=dry_run, agents=agents)


def _failovers(cluster: Cluster, endpoint: str, catalog: str | None) -> tuple[list[Failover], list[Failover]]:
    """Those of this endpoint, and the others."""
    every = [parsed(Failover, body) for body in cluster.every(FAILOVER, None)]
    own = [each for each in every if each.spec.endpoint == endpoint and catalog in (None, each.spec.catalog)]
    return own, [each for each in every if each not in own]
