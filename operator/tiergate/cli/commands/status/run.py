"""Reads the status, once or at each change."""

import sys

import click

from tiergate.api.agenttier import AgentTier
from tiergate.api.base import Json
from tiergate.api.evalrun import EvalRun
from tiergate.api.meta import ObjectKey
from tiergate.api.names import AGENT_LABEL
from tiergate.api.verdict import Phase
from tiergate.cli.commands.status.view import agent_blocks, fleet_blocks, run_summary, summary
from tiergate.cli.live.cluster import Cluster, Unavailable, connect, parsed
from tiergate.cli.ui.options import ClusterOptions
from tiergate.cli.ui.output import Block, show
from tiergate.cli.ui.terminal import CommandError, note
from tiergate.kube import clock
from tiergate.kube.client import AGENT_TIER, EVAL_RUN

_REDRAW_SECONDS = 10  # Keeps the ages on the screen true.


def show_status(where: ClusterOptions, name: str | None, *, watch: bool, selector: str, output: str) -> None:
    with connect(where) as cluster:
        key = cluster.find(name) if name else None

        def read() -> Json:
            return _agent(cluster, key) if key else _fleet(cluster, selector)

        def draw(data: Json) -> None:
            def blocks() -> list[Block]:
                now = clock.now()
                return agent_blocks(data, now) if key else fleet_blocks(data["items"], now, not cluster.scope)

            if output == "text" and data.get("items") == []:
                note(f"There are no agents{' with these labels' if selector else ''} in {cluster.place}.")
            else:
                show(output, data, blocks)

        if not watch:
            draw(read())
            return
        on_screen = output == "text" and sys.stdout.isatty()
        shown: Json | str | None = None
        namespace = key.namespace if key else cluster.scope
        for _ in cluster.changes([AGENT_TIER, EVAL_RUN], namespace, patience=_REDRAW_SECONDS):
            try:
                data = read()
            except Unavailable as error:
                if shown is None:
                    raise
                if shown != error.message:
                    note(f"The status above may be out of date. Trying again: {error.message}")
                shown = error.message
                continue
            if on_screen:
                click.clear()
            elif data == shown:
                continue
            elif shown and output == "text":
                click.echo()
            draw(shown := data)


def _fleet(cluster: Cluster, selector: str) -> Json:
    items = []
    for body in cluster.every(AGENT_TIER, cluster.scope, labels=selector):
        agent = parsed(AgentTier, body)
        last = agent.status.last_run
        running = last and last.phase == Phase.RUNNING
        run = cluster.get(EVAL_RUN, agent.metadata.namespace, last.name) if last and running else None
        items.append(summary(agent, parsed(EvalRun, run) if run else None))
    return {"items": items}


def _agent(cluster: Cluster, key: ObjectKey) -> Json:
    agent = cluster.agent(key)
    if agent is None:
        raise CommandError(f"the agent {key.name} was deleted")
    bodies = cluster.every(EVAL_RUN, key.namespace, labels=f"{AGENT_LABEL}={key.name}")
    runs = sorted((parsed(EvalRun, body) for body in bodies), key=lambda run: -run.spec.sequence)
    last = agent.status.last_run
    return summary(agent, next((run for run in runs if last and run.metadata.name == last.name), None)) | {
        "conditions": [condition.to_json() for condition in agent.status.conditions],
        "runs": [run_summary(run) for run in runs],
    }
