"""The command `tiergate rerun`: one more attempt at an eval."""

from typing import Any

import click

from tiergate.cli.ui.options import ClusterOptions, agent_argument, cluster_options, output_option


@click.command("rerun")
@agent_argument()
@click.option(
    "--timeout",
    type=click.IntRange(0),
    default=15,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for the operator's answer.",
)
@output_option()
@cluster_options(all_namespaces=False)
def command(agent: str, timeout: int, output: str, **where: Any) -> None:
    """Ask for one more attempt at AGENT's held change, or to check its applied model again.

    Exits with 1 if no run would start, as when policy.maxAttempts is used up.
    """
    from tiergate.cli.commands.rerun.request import request_rerun
    from tiergate.cli.live.cluster import connect
    from tiergate.cli.ui.output import show

    with connect(ClusterOptions(**where)) as cluster:
        answer = request_rerun(cluster, cluster.find(agent), timeout)
    show(output, answer, lambda: [answer.message])
    if answer.result not in ("Started", "Requested"):
        raise SystemExit(1)
