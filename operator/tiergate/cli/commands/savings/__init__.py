"""tiergate savings"""

import os
from pathlib import Path
from typing import Any

import click

from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.options import cluster_options, output_option

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("savings")
@click.option("--usage", type=_FILE, help="A CSV of namespace, agent and requests a month.")
@click.option("--prometheus", metavar="URL", help="Ask it for LiteLLM's traffic. It gets $PROMETHEUS_TOKEN.")
@click.option("--prometheus-tenant", metavar="ID", help="Sent as X-Scope-OrgID, as Mimir needs.")
@click.option("--window", default="7d", show_default=True, help="The time that Prometheus averages over.")
@click.option("--query", metavar="PROMQL", help="Your own: requests a second, by namespace and agent.")
@click.option("--html", type=_FILE, help="Write a page with a plot for each agent.")
@click.option(
    "--patches", type=click.Path(file_okay=False, path_type=Path), help="Write the recommended edits here."
)
@output_option("markdown", "csv")
@cluster_options()
def command(
    usage: Path | None,
    prometheus: str | None,
    prometheus_tenant: str | None,
    window: str,
    query: str | None,
    html: Path | None,
    patches: Path | None,
    output: str,
    **where: Any,
) -> None:
    """Show what each agent costs a month, what the gate has saved, and what its trial would save."""
    from tiergate.api.base import parse_duration
    from tiergate.api.problem import Problem
    from tiergate.cli.commands.savings.run import show_savings
    from tiergate.cli.ui.terminal import CommandError
    from tiergate.intake.usage.prometheus import query_usage
    from tiergate.intake.usage.usage_file import read_usage

    if usage and prometheus:
        raise click.UsageError("give --usage or --prometheus, not both")
    if query and not prometheus:
        raise click.UsageError("--query needs --prometheus")
    if prometheus_tenant and not prometheus:
        raise click.UsageError("--prometheus-tenant needs --prometheus")
    try:
        span = parse_duration(window)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--window") from None
    try:
        if prometheus:
            token = os.environ.get("PROMETHEUS_TOKEN")
            traffic = query_usage(
                prometheus, window=span, requests_query=query, token=token, tenant=prometheus_tenant
            )
        else:
            traffic = read_usage(usage) if usage else {}
    except Problem as problem:
        raise CommandError(problem.message) from None
    show_savings(ClusterOptions(**where), traffic, output=output, html=html, patches=patches)
