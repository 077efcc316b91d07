"""The command `tiergate history`: an agent's audit trail."""

from typing import Any

import click

from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.options import agent_argument, cluster_options, output_option


@click.command("history")
@agent_argument(required=False)
@click.option(
    "--at",
    metavar="TIME",
    help="Show what was in force then: 2026-03-01T09:00:00Z, or a span before now such as 36h.",
)
@click.option(
    "-f",
    "--filename",
    "paths",
    type=click.Path(allow_dash=True, dir_okay=False),
    multiple=True,
    help="Read exported records or the operator's log, and no cluster; - is stdin. May be repeated.",
)
@output_option("jsonl")
@cluster_options()
def command(agent: str | None, at: str | None, paths: tuple[str, ...], output: str, **where: Any) -> None:
    """Show the audit trail of AGENT, or of every agent. Deleted agents have one too.

    With --at, exits with 1 if missing records leave the answer unknown.
    """
    from tiergate.cli.commands.history.run import show_history

    show_history(ClusterOptions(**where), agent, paths, at=at, output=output)
