"""tiergate savings"""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.log_options import log_options, window_option
from tiergate.cli.ui.options import cluster_options, output_option

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("savings")
@click.option("--usage", type=_FILE, help="A CSV of namespace, agent and requests a month, or a log.")
@log_options(required=False)
@click.option("--prometheus", metavar="URL", help="Ask it for LiteLLM's traffic. It gets $PROMETHEUS_TOKEN.")
@click.option("--prometheus-tenant", metavar="ID", help="Sent as X-Scope-OrgID, as Mimir needs.")
@window_option("The time that Prometheus averages over, by default 7d, or that a log covers.")
@click.option("--query", metavar="PROMQL", help="Your own: requests a second, by namespace and agent.")
@click.option("--html", type=_FILE, help="Write the result as one page, with no case's text.")
@click.option(
    "--patches", type=click.Path(file_okay=False, path_type=Path), help="Write the recommended edits here."
)
@output_option("markdown", "csv")
@cluster_options()
def command(
    usage: Path | None,
    log_format: str | None,
    by: str | None,
    prometheus: str | None,
    prometheus_tenant: str | None,
    window: timedelta | None,
    query: str | None,
    html: Path | None,
    patches: Path | None,
    output: str,
    **where: Any,
) -> None:
    """Show what each agent costs a month, what the gate has saved, and what its trial would save."""
    from tiergate.api.problem import Problem
    from tiergate.cli.commands.savings.run import show_savings
    from tiergate.cli.ui.terminal import CommandError, progress_bar
    from tiergate.costs.traffic import Usage
    from tiergate.intake.source import sources_of
    from tiergate.intake.usage.log import read_log
    from tiergate.intake.usage.prometheus import query_usage
    from tiergate.intake.usage.usage_file import read_usage

    if usage and prometheus:
        raise click.UsageError("give --usage or --prometheus, not both")
    if query and not prometheus:
        raise click.UsageError("--query needs --prometheus")
    if prometheus_tenant and not prometheus:
        raise click.UsageError("--prometheus-tenant needs --prometheus")
    if (log_format and not usage) or (by and not log_format):
        raise click.UsageError("--format and --by are for a log, as in --usage LOG --format litellm")
    try:
        if prometheus:
            span, token = window or timedelta(days=7), os.environ.get("PROMETHEUS_TOKEN")
            traffic = query_usage(
                prometheus, window=span, requests_query=query, token=token, tenant=prometheus_tenant
            )
        elif log_format:
            with progress_bar("MiB read") as show:
                traffic = read_log(log_format, sources_of([str(usage)], show), by=by, window=window).usage()
        else:
            traffic = Usage(read_usage(usage) if usage else {})
    except Problem as problem:
        raise CommandError(problem.message) from None
    except OSError as error:
        raise CommandError(f"{error.filename}: {error.strerror}") from None
    show_savings(ClusterOptions(**where), traffic, output=output, html=html, patches=patches)
