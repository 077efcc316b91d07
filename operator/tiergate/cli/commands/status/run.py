"""Reads the status, once or at each change."""

import sys

import click

from tiergate.api.agenttier import AgentTier
from tiergate.api.evalrun import EvalRun
from tiergate.api.meta import ObjectKey
from tiergate.api.verdict import Phase
from tiergate.cli.commands.status.summary import AgentDetails, AgentSummary, details, summary
from tiergate.cli.commands.status.text import agent_blocks, fleet_blocks
from tiergate.cli.live.cluster import Cluster, Unavailable, connect, parsed
from tiergate.cli.ui.model import Items
from tiergate.cli.ui.options import ClusterOptions
from tiergate.cli.ui.output import show
from tiergate.cli.ui.terminal import CommandError, note
from tiergate.kube import clock
from tiergate.kube.client import AGENT_TIER, EVAL_RUN
from tiergate.stored.labels import agent_selector

_REDRAW_SECONDS = 10  # Keeps the ages on the screen true.


def show_status(where: ClusterOptions, name: str | None, *, watch: bool, selector: str, output: str) -> None:
    with connect(where) as cluster:
        key = cluster.find(name) if name else None

        def read() -> AgentDetails | Items[AgentSummary]:
            return _agent(cluster, key) if key else _fleet(cluster, selector)

        def draw(data: AgentDetails | Items[AgentSummary]) -> None:
            if isinstance(data, AgentDetails):
                show(output, data, lambda: agent_blocks(data, clock.now()))
            elif output == "text" and not data.items:
                note(f"There are no agents{' with these labels' if selector else ''} in {cluster.place}.")
            else:
                show(output, data, lambda: fleet_blocks(data.items, clock.now(), not cluster.scope))

        if not watch:
            draw(read())
            return
        on_screen = output == "text" and sys.stdout.isatty()
        shown: AgentDetails | Items[AgentSummary] | str | None = None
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


def _fleet(cluster: Cluster, selector: str) -> Items[AgentSummary]:
    items = []
    for body in cluster.every(AGENT_TIER, cluster.scope, labels=selector):
        agent = parsed(AgentTier, body)
        last = agent.status.last_run
        running = last and last.phase == Phase.RUNNING
        run = cluster.get(EVAL_RUN, agent.metadata.namespace, last.name) if last and running else None
        items.append(summary(agent, parsed(EvalRun, run) if run else None))
    return Items(items=items)


def _agent(cluster: Cluster, key: ObjectKey) -> AgentDetails:
    agent = cluster.agent(key)
    if agent is None:
        raise CommandError(f"the agent {key.name} was deleted")
    bodies = cluster.every(EVAL_RUN, key.namespace, labels=agent_selector(key))
    return details(agent, [parsed(EvalRun, body) for body in bodies])
