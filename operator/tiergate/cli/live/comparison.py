"""The agents that some manifests reach, each forecast without the manifests and with them."""

from collections.abc import Iterator
from dataclasses import dataclass

from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import Placement, TierCatalog
from tiergate.api.meta import ObjectKey
from tiergate.api.names import CASES_LABEL
from tiergate.api.reasons import Reason
from tiergate.cli.live.cluster import Cluster, Forbidden, parsed
from tiergate.cli.live.forecast import Forecast, forecast
from tiergate.cli.live.overlay import Overlay, ReadOnce, applied_over
from tiergate.cli.ui.terminal import CommandError
from tiergate.gate.rules.evidence import staleness
from tiergate.kube import clock
from tiergate.kube.client import AGENT_TIER
from tiergate.manifests.load import Manifests

_FEW_AGENTS = 10


@dataclass(frozen=True)
class AgentChange:
    """One agent before and after. `agent` is as it would be after, and a new one has no `before`."""

    key: ObjectKey
    agent: AgentTier
    before: Forecast | None
    after: Forecast

    @property
    def is_newly_held(self) -> bool:
        return self.after.hold not in (None, self.before.hold if self.before else None)

    @property
    def stale(self) -> tuple[Placement, str] | None:
        """The placement whose pass the manifests outdate, and why. It may have been stale before, too."""
        facts, record = self.after.facts, self.after.facts.record
        if record is None or self.before is None or self.before.digest == self.after.digest:
            return None
        stale = staleness(facts, record.replace(stale=None))
        return (
            (record.applied.placement, stale.message)
            if stale and stale.reason == Reason.EVIDENCE_STALE
            else None
        )


class ManifestEffects:
    """The cluster as it is, and as it would be with the manifests applied."""

    def __init__(self, cluster: Cluster, manifests: Manifests) -> None:
        has_files = any(CASES_LABEL in body["metadata"]["labels"] for body in manifests.config_maps.values())
        if not (manifests.catalogs or manifests.agents or manifests.eval_sets or has_files):
            raise CommandError("the manifests have no TierCatalog, AgentTier, EvalSet or labelled case file")
        self.manifests, self.now = manifests, clock.now()
        self.before = Overlay(ReadOnce(cluster))
        self.after = self.before.overlaid(manifests)
        self.warnings: list[str] = []
        self.edited_catalogs = [name for name, new in manifests.catalogs.items() if self._is_edit(new)]

    def agents(self) -> Iterator[AgentChange]:
        live, named = self._live_agents(), self.manifests.agents
        wanted = live | {key: applied_over(new, live.get(key)) for key, new in named.items()}
        for key, agent in sorted(wanted.items()):
            if (
                key in named
                or catalogs_of(agent).intersection(self.edited_catalogs)
                or self.after.overlays(ObjectKey(key.namespace, agent.eval_set_name))
            ):
                before = forecast(self.before, live[key], self.now) if key in live else None
                yield AgentChange(key, agent, before, forecast(self.after, agent, self.now))

    def _is_edit(self, new: TierCatalog) -> bool:
        name = new.metadata.name
        try:
            old = self.before.catalog(name)
        except Forbidden:
            self.warnings.append(
                f"You may not read the TierCatalog {name}, so it is taken to be as in the manifests."
            )
            self.before.assume(new)
            return False
        return not isinstance(old, TierCatalog) or old.spec != new.spec

    def _live_agents(self) -> dict[ObjectKey, AgentTier]:
        stored, found = self.before.stored, self.manifests
        namespaces = {key.namespace for key in (*found.agents, *found.eval_sets, *found.config_maps)}

        def read(namespace: str | None) -> dict[ObjectKey, AgentTier]:
            agents = [parsed(AgentTier, body) for body in stored.cluster.every(AGENT_TIER, namespace)]
            if len(agents) > _FEW_AGENTS:
                stored.preload(namespace)
            return {ObjectKey(agent.metadata.namespace, agent.metadata.name): agent for agent in agents}

        if self.edited_catalogs:
            try:
                return read(None)
            except Forbidden:
                namespaces = namespaces or {stored.cluster.namespace}
                seen = ", ".join(sorted(namespaces))
                self.warnings.append(
                    f"You may not read every namespace, so agents outside {seen} are not shown."
                )
        return {key: agent for namespace in sorted(namespaces) for key, agent in read(namespace).items()}


def catalogs_of(agent: AgentTier) -> set[str]:
    return {agent.spec.catalog, *([agent.status.applied.catalog] if agent.status.applied else [])}
