"""The command `tiergate promote`: gives a canary all of its agent's traffic."""

from typing import Any

import click

from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.options import Selection, cluster_options, output_option, request_options


@click.command("promote")
@request_options()
@output_option()
@cluster_options()
def command(agent: str | None, selector: str, timeout: int, output: str, **where: Any) -> None:
    """Skip the remaining steps of AGENT's canary, on record. It never stands in for a pass.

    Exits with 1 if AGENT has no canary, if it ends otherwise, or if the operator does not answer in time.
    """
    options = ClusterOptions(**where)
    selection = Selection.of(agent, selector, options)
    from tiergate.cli.commands.promote.request import DONE, NO_CANARY, promote_request
    from tiergate.cli.live.annotations import ask, selected, show_answers, unless_awaited
    from tiergate.cli.live.cluster import connect

    with connect(options) as cluster:
        agents = selected(cluster, selection)
        answers = ask(cluster, agents, lambda each: promote_request(cluster, each), timeout)
    # Among many agents, those with no canary are not worth a line.
    asked = [answer for answer in answers if answer.result != NO_CANARY]
    show_answers(asked or answers, selection, output, good=(DONE, *unless_awaited(timeout)))
