"""Reads the status, once or at each change."""

import sys
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import click

from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import matches_any
from tiergate.api.evalrun import EvalRun
from tiergate.api.meta import ObjectKey
from tiergate.api.parts.verdict import Phase
from tiergate.cli.commands.status.summary import AgentDetails, AgentSummary, Fleet, details, summary
from tiergate.cli.commands.status.text import agent_blocks, fleet_blocks
from tiergate.cli.live.annotations import key_of_agent
from tiergate.cli.live.cluster import Cluster, Forbidden, Unavailable, connect, parsed
from tiergate.cli.live.operator_lease import OperatorLease
from tiergate.cli.live.trial_results import Tried, tried_candidates
from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.output import show
from tiergate.cli.ui.terminal import CommandError, note
from tiergate.kube import clock
from tiergate.kube.client import AGENT_TIER, EVAL_RUN
from tiergate.stored.labels import agent_selector

_REDRAW_SECONDS = 10  # Keeps the ages on the screen true.


@dataclass(frozen=True)
class Filters:
    """Which agents to list. An empty field lets all through."""

    labels: str
    states: Collection[str]
    models: Collection[str]

    def admit(self, item: AgentSummary) -> bool:
        return (not self.states or item.state in self.states) and (
            not self.models or any(matches_any(model, list(self.models)) for model in item.models)
        )

    def __str__(self) -> str:
        given = {
            " with these labels": self.labels,
            " in that state": self.states,
            " on that model": self.models,
        }
        return "".join(words for words, value in given.items() if value)


def show_status(
    where: ClusterOptions, name: str | None, filters: Filters, *, watch: bool, output: str
) -> None:
    with connect(where) as cluster:
        key, lease = cluster.find(name) if name else None, OperatorLease(cluster)

        def read() -> AgentDetails | Fleet:
            warnings = list(filter(None, [lease.absence()]))
            return _agent(cluster, key, warnings) if key else _fleet(cluster, filters, warnings)

        def draw(data: AgentDetails | Fleet) -> None:
            warnings = [f"Warning: {warning}" for warning in data.warnings]
            if isinstance(data, AgentDetails):
                show(output, data, lambda: [*agent_blocks(data, clock.now()), *warnings])
            elif output == "text" and not data.items:
                note(" ".join([f"There are no agents{filters} in {cluster.place}.", *warnings]))
            else:
                show(
                    output,
                    data,
                    lambda: [*fleet_blocks(data.items, clock.now(), not cluster.scope), *warnings],
                )

        if not watch:
            draw(read())
            return
        on_screen = output == "text" and sys.stdout.isatty()
        shown: AgentDetails | Fleet | str | None = None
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


def _trials(
    cluster: Cluster, namespace: str | None, agents: list[AgentTier]
) -> list[dict[str, Tried] | None]:
    """What each agent has tried. Trials are read only if a model is being retired."""
    if any(agent.status.retirement for agent in agents):
        with suppress(Forbidden):
            tried = tried_candidates(cluster, namespace)
            return [tried.get(key_of_agent(agent), {}) for agent in agents]
    return [None] * len(agents)


def _fleet(cluster: Cluster, filters: Filters, warnings: list[str]) -> Fleet:
    items = []
    agents = [
        parsed(AgentTier, body) for body in cluster.every(AGENT_TIER, cluster.scope, labels=filters.labels)
    ]
    for agent, tried in zip(agents, _trials(cluster, cluster.scope, agents), strict=True):
        last = agent.status.last_run
        running = last and last.phase == Phase.RUNNING
        run = cluster.get(EVAL_RUN, agent.metadata.namespace, last.name) if last and running else None
        items.append(summary(agent, parsed(EvalRun, run) if run else None, tried))
    return Fleet(items=list(filter(filters.admit, items)), warnings=warnings)


def _agent(cluster: Cluster, key: ObjectKey, warnings: list[str]) -> AgentDetails:
    agent = cluster.agent(key)
    if agent is None:
        raise CommandError(f"the agent {key.name} was deleted")
    bodies = cluster.every(EVAL_RUN, key.namespace, labels=agent_selector(key))
    (tried,) = _trials(cluster, key.namespace, [agent])
    return details(agent, [parsed(EvalRun, body) for body in bodies], tried, warnings)
