"""The command `tiergate rollback`: takes a model out of service, and keeps it out."""

import sys
from typing import Any

import click

from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.options import (
    Selection,
    cluster_options,
    not_empty,
    output_option,
    reason_option,
    request_options,
    rollout_timeout_option,
)


@click.command("rollback")
@request_options()
@rollout_timeout_option()
@reason_option(required=True)
@click.option(
    "--model",
    metavar="MODEL",
    callback=not_empty,
    help="Only agents on this model, so that it is safe to repeat.",
)
@click.option("--dry-run", is_flag=True, help="Say where each agent would go, and write nothing.")
@output_option()
@cluster_options()
def command(
    agent: str | None,
    selector: str,
    timeout: int,
    rollout_timeout: int,
    reason: str,
    model: str,
    dry_run: bool,
    output: str,
    **where: Any,
) -> None:
    """Undo AGENT's canary or last gated change at once, and block the model that it leaves.

    It needs no commit, and waits for the pods. Exits with 1 if there is nowhere to go, if the operator does
    not answer in time, or if a pod may still have the old model.
    """
    options = ClusterOptions(**where)
    selection = Selection.of(agent, selector, options)
    from tiergate.cli.commands.rollback.request import DONE, FORESEEN, on_model, rollback_request, with_pods
    from tiergate.cli.live.annotations import ask, selected, show_answers, unless_awaited
    from tiergate.cli.live.cluster import connect
    from tiergate.cli.live.in_service import serving_blocks
    from tiergate.cli.live.overlay import Overlay, ReadOnce
    from tiergate.cli.ui.output import counted

    with connect(options) as cluster:
        world, agents = Overlay(ReadOnce(cluster)), selected(cluster, selection)
        if model:
            agents = on_model(world, agents, model)
        elif not (agent or selector or dry_run) and sys.stdin.isatty():
            click.confirm(f"Roll back all {counted(len(agents), 'agent')}?", abort=True, err=True)
        answers = ask(
            cluster,
            agents,
            lambda each: rollback_request(world, each, reason, model=model, dry_run=dry_run),
            timeout,
        )
        results, serving = with_pods(cluster, answers, rollout_timeout)
    good = (DONE, FORESEEN, *unless_awaited(timeout))
    show_answers(results, selection, output, good=good, after=list(serving_blocks(serving)))
    if not all(each.is_complete for each in serving.values()):
        raise SystemExit(1)
