"""The command `tiergate status`: wanted and applied tiers, holds and runs."""

from typing import Any

import click

from tiergate.cli.ui.options import ClusterOptions, agent_argument, cluster_options, output_option


@click.command("status")
@agent_argument(required=False)
@click.option("-w", "--watch", is_flag=True, help="Go on, and show each change.")
@click.option("-l", "--selector", default="", metavar="LABELS", help="Only agents with these labels.")
@output_option()
@cluster_options()
def command(agent: str | None, watch: bool, selector: str, output: str, **where: Any) -> None:
    """Show wanted and applied tiers, holds and evidence; for one AGENT, its conditions and runs too."""
    if agent and selector:
        raise click.UsageError("give AGENT or --selector, not both")
    from tiergate.cli.commands.status.run import show_status

    show_status(ClusterOptions(**where), agent, watch=watch, selector=selector, output=output)
