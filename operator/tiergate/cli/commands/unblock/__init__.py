"""The command `tiergate unblock`: lifts the blocks that rollbacks have set."""

from typing import Any

import click

from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.options import Selection, cluster_options, not_empty, output_option, request_options


@click.command("unblock")
@request_options()
@click.option("--model", metavar="MODEL", callback=not_empty, help="Lift only the block on this model.")
@output_option()
@cluster_options()
def command(agent: str | None, selector: str, timeout: int, model: str, output: str, **where: Any) -> None:
    """Let AGENT be given the models that it was rolled back from. The way down needs a new pass.

    Exits with 1 if AGENT has no such block, or if the operator does not answer in time.
    """
    options = ClusterOptions(**where)
    selection = Selection.of(agent, selector, options)
    from tiergate.cli.commands.unblock.request import DONE, NOT_BLOCKED, unblock_request
    from tiergate.cli.live.annotations import ask, selected, show_answers, unless_awaited
    from tiergate.cli.live.cluster import connect

    with connect(options) as cluster:
        agents = selected(cluster, selection)
        answers = ask(cluster, agents, lambda each: unblock_request(cluster, each, model), timeout)
    # Among many agents, those with no block are not worth a line.
    blocked = [answer for answer in answers if answer.result != NOT_BLOCKED]
    show_answers(blocked or answers, selection, output, good=(DONE, *unless_awaited(timeout)))
