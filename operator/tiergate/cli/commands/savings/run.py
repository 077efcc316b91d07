"""Reads the agents, records and trials that savings rest on, and writes the outputs."""

from collections.abc import Mapping
from pathlib import Path

from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import TierCatalog
from tiergate.api.meta import ObjectKey
from tiergate.cli.commands.savings.patches import write_patches
from tiergate.cli.live.cluster import Cluster, connect, parsed
from tiergate.cli.live.overlay import Overlay, ReadOnce
from tiergate.cli.live.trials import trials_by_agent
from tiergate.cli.savings.show import print_savings
from tiergate.cli.ui.cluster_options import ClusterOptions
from tiergate.cli.ui.output import counted
from tiergate.cli.ui.terminal import CommandError, note
from tiergate.costs.compute import agent_savings
from tiergate.costs.list_prices import with_list_prices
from tiergate.costs.model import AgentSavings, Savings
from tiergate.costs.traffic import Traffic, Usage
from tiergate.kube import clock
from tiergate.kube.cache import key_of
from tiergate.kube.client import AGENT_TIER


def show_savings(
    where: ClusterOptions, usage: Usage, *, output: str, html: Path | None, patches: Path | None
) -> None:
    with connect(where) as cluster:
        agents = {key_of(body): parsed(AgentTier, body) for body in cluster.every(AGENT_TIER, cluster.scope)}
        if not agents:
            raise CommandError(f"there are no agents in {cluster.place}")
        traffic = usage.among(agents)
        each, prices = _each_agent(cluster, list(agents), traffic)
        strangers = [
            key
            for key in traffic
            if key not in agents and (not key.namespace or cluster.scope in (None, key.namespace))
        ]
    notes = [*usage.notes, *prices]
    if not traffic:
        note("No traffic is known. Give --usage FILE, or a --prometheus URL that has the agents' requests.")
    if strangers:
        note(f"Left out the traffic of {counted(len(strangers), 'unknown agent')}, such as {strangers[0]}.")
    savings = Savings.of(each, notes)
    if patches:
        try:
            written = write_patches(patches, savings, agents)
        except OSError as error:
            raise CommandError(f"{error.filename}: {error.strerror}") from None
        note(f"Wrote the edits of {counted(written, 'agent')} to {patches}.")
    print_savings(savings, output, html)


def _each_agent(
    cluster: Cluster, keys: list[ObjectKey], traffic: Mapping[ObjectKey, Traffic]
) -> tuple[list[AgentSavings], list[str]]:
    """With the notes on the list prices that were taken."""
    histories, trials = cluster.histories(cluster.scope), trials_by_agent(cluster, cluster.scope)
    world, now = Overlay(ReadOnce(cluster)), clock.now()
    prices: list[str] = []

    def savings(key: ObjectKey) -> AgentSavings:
        history, own = histories.get(key), traffic.get(key)
        if history is None or history.newest is None or history.unreadable:
            why = "its placement is not known"
        elif isinstance(catalog := world.catalog(history.newest.applied.placement.catalog), TierCatalog):
            priced, listed = with_list_prices(catalog, now, own.tokens if own else None)
            prices.extend(listed)
            return agent_savings(key, history.specs, trials.get(key, []), priced, own, now)
        else:
            why = "its catalog is missing or invalid"
        return AgentSavings(namespace=key.namespace, agent=key.name, notes=(why,))

    return [savings(key) for key in keys], prices
