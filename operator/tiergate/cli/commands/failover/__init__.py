"""The command `tiergate failover`: moves agents off an endpoint that is down, for a time."""

from typing import Any

import click

from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.options import (
    connection_options,
    dns_label,
    output_option,
    reason_option,
    rollout_timeout_option,
    timeout_option,
)


@click.command("failover")
@click.argument("endpoint", callback=dns_label)
@click.option(
    "--for", "span", metavar="DURATION", help="How long from now it lasts, such as 4h. Repeat it to extend."
)
@reason_option(required=False)
@click.option("--end", is_flag=True, help="End it now.")
@click.option("--dry-run", is_flag=True, help="List where each agent would go, and write nothing.")
@click.option("--catalog", metavar="NAME", help="Default: the one TierCatalog that has this endpoint.")
@timeout_option()
@rollout_timeout_option()
@output_option()
@connection_options()
def command(
    endpoint: str,
    span: str | None,
    reason: str | None,
    end: bool,
    dry_run: bool,
    catalog: str | None,
    timeout: int,
    rollout_timeout: int,
    output: str,
    **where: Any,
) -> None:
    """Serve the agents on ENDPOINT from their tiers' fallbacks, in every namespace. It needs no commit.

    It waits for the pods. Exits with 1 if the operator has not moved every agent that it can in time,
    or if a pod may still have the old model.
    """
    if end and (span or reason):
        raise click.UsageError("--end goes with neither --for nor --reason")
    if not (end or dry_run or (span and reason)):
        raise click.UsageError("give --for and --reason, or --end, or --dry-run")
    from tiergate.cli.commands.failover import orders
    from tiergate.cli.commands.failover.result import blocks
    from tiergate.cli.commands.failover.routes import with_pods
    from tiergate.cli.live.cluster import connect
    from tiergate.cli.ui.output import show

    lasting = orders.parse_span(span or "1h")
    with connect(ClusterOptions(all_namespaces=True, **where)) as cluster:
        if end:
            result = orders.end(cluster, endpoint, catalog, dry_run=dry_run, timeout=timeout)
        else:
            spec = orders.spec_for(cluster, endpoint, catalog, lasting, reason or "dry run")
            result = orders.start(cluster, spec, dry_run=dry_run, timeout=timeout)
        if timeout and not dry_run:
            result = with_pods(cluster, result, rollout_timeout)
    show(output, result, lambda: blocks(result))
    if timeout and not result.is_complete:
        raise SystemExit(1)
