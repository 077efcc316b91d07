"""The command `tiergate rerun`: one more attempt at an eval."""

from typing import Any

import click

from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.options import Selection, cluster_options, output_option, request_options


@click.command("rerun")
@request_options()
@output_option()
@cluster_options()
def command(agent: str | None, selector: str, timeout: int, output: str, **where: Any) -> None:
    """Ask for one more attempt at AGENT's held change, or to check its applied model again.

    Exits with 1 if no run would start, as when policy.maxAttempts is used up.
    """
    options = ClusterOptions(**where)
    selection = Selection.of(agent, selector, options)
    from tiergate.cli.commands.rerun.request import rerun_request
    from tiergate.cli.live.annotations import REQUESTED, ask, selected, show_answers
    from tiergate.cli.live.cluster import connect
    from tiergate.cli.live.overlay import Overlay, ReadOnce

    with connect(options) as cluster:
        world = Overlay(ReadOnce(cluster))
        answers = ask(cluster, selected(cluster, selection), lambda each: rerun_request(world, each), timeout)
    show_answers(answers, selection, output, good=("Started", REQUESTED))
