"""The command `tiergate status`: wanted and applied tiers, holds and runs."""

from typing import Any

import click

from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.options import agent_argument, cluster_options, output_option, words_from

STATES = ("Ready", "Evaluating", "Waiting", "Held", "Unobserved")


@click.command("status")
@agent_argument(required=False)
@click.option("-w", "--watch", is_flag=True, help="Go on, and show each change.")
@click.option("-l", "--selector", default="", metavar="LABELS", help="Only agents with these labels.")
@click.option(
    "--state",
    "states",
    metavar="STATES",
    multiple=True,
    callback=words_from(STATES),
    help=f"Only agents in one of these states: {','.join(STATES).lower()}.",
)
@click.option(
    "--model",
    "models",
    metavar="MODEL",
    multiple=True,
    help="Only agents on this model; * and ? are wildcards.",
)
@output_option()
@cluster_options()
def command(
    agent: str | None,
    watch: bool,
    selector: str,
    states: set[str],
    models: tuple[str, ...],
    output: str,
    **where: Any,
) -> None:
    """Show wanted and applied tiers, holds and evidence; for one AGENT, its conditions and runs too."""
    if agent and (selector or states or models):
        raise click.UsageError("give AGENT or --selector, --state and --model, not both")
    from tiergate.cli.commands.status.run import Filters, show_status

    show_status(ClusterOptions(**where), agent, Filters(selector, states, models), watch=watch, output=output)
