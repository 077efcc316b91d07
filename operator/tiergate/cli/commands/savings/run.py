"""Reads the agents, records and trials that savings rest on, and writes the outputs."""

from collections.abc import Mapping
from pathlib import Path

import click

from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import TierCatalog
from tiergate.api.meta import ObjectKey
from tiergate.cli.commands.savings.page import page
from tiergate.cli.commands.savings.patches import write_patches
from tiergate.cli.commands.savings.text import as_csv, blocks
from tiergate.cli.live.cluster import Cluster, connect, parsed
from tiergate.cli.live.overlay import Overlay, ReadOnce
from tiergate.cli.live.trials import trials_by_agent
from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.output import counted, show
from tiergate.cli.ui.terminal import CommandError, note
from tiergate.costs.compute import agent_savings
from tiergate.costs.model import AgentSavings, Savings
from tiergate.costs.traffic import Traffic
from tiergate.kube import clock
from tiergate.kube.cache import key_of
from tiergate.kube.client import AGENT_TIER


def show_savings(
    where: ClusterOptions,
    traffic: Mapping[ObjectKey, Traffic],
    *,
    output: str,
    html: Path | None,
    patches: Path | None,
) -> None:
    with connect(where) as cluster:
        agents = {key_of(body): parsed(AgentTier, body) for body in cluster.every(AGENT_TIER, cluster.scope)}
        if not agents:
            raise CommandError(f"there are no agents in {cluster.place}")
        savings = Savings.of(_each_agent(cluster, list(agents), traffic))
        strangers = [key for key in traffic if key not in agents and cluster.scope in (None, key.namespace)]
    if not traffic:
        note("No traffic is known. Give --usage FILE, or a --prometheus URL that has the agents' requests.")
    if strangers:
        note(f"Left out the traffic of {counted(len(strangers), 'unknown agent')}, such as {strangers[0]}.")
    try:
        if html:
            html.write_bytes(page(savings))
        if patches:
            written = write_patches(patches, savings, agents)
            note(f"Wrote the edits of {counted(written, 'agent')} to {patches}.")
    except OSError as error:
        raise CommandError(f"{error.filename}: {error.strerror}") from None
    if output == "csv":
        click.echo(as_csv(savings), nl=False)
    else:
        show(output, savings, lambda: blocks(savings))


def _each_agent(
    cluster: Cluster, keys: list[ObjectKey], traffic: Mapping[ObjectKey, Traffic]
) -> list[AgentSavings]:
    histories, trials = cluster.histories(cluster.scope), trials_by_agent(cluster, cluster.scope)
    world = Overlay(ReadOnce(cluster))

    def savings(key: ObjectKey) -> AgentSavings:
        history = histories.get(key)
        if history is None or history.newest is None or history.unreadable:
            why = "its placement is not known"
        elif isinstance(catalog := world.catalog(history.newest.applied.placement.catalog), TierCatalog):
            return agent_savings(
                key, history.specs, trials.get(key, []), catalog, traffic.get(key), clock.now()
            )
        else:
            why = "its catalog is missing or invalid"
        return AgentSavings(namespace=key.namespace, agent=key.name, notes=(why,))

    return [savings(key) for key in keys]
