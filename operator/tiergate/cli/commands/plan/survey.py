"""Which agents the manifests reach, and what would become of each."""

from collections.abc import Iterator

from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import TierCatalog
from tiergate.api.meta import ObjectKey
from tiergate.api.names import CASES_LABEL
from tiergate.api.reasons import Reason
from tiergate.cli.commands.plan.model import CatalogEdit, Plan, PlannedHold
from tiergate.cli.commands.plan.summary import effects, with_calls
from tiergate.cli.live.cluster import Cluster, Forbidden, parsed
from tiergate.cli.live.forecast import forecast
from tiergate.cli.live.overlay import Overlay, ReadOnce, applied_over
from tiergate.cli.manifests.load import Manifests
from tiergate.cli.ui.terminal import CommandError
from tiergate.kube import clock
from tiergate.kube.client import AGENT_TIER

_FEW_AGENTS = 10


def survey(cluster: Cluster, manifests: Manifests) -> Plan:
    case_files = [
        key for key, body in manifests.config_maps.items() if CASES_LABEL in body["metadata"]["labels"]
    ]
    if not (manifests.catalogs or manifests.agents or manifests.eval_sets or case_files):
        raise CommandError("the manifests have no TierCatalog, AgentTier, EvalSet or labelled case file")
    before = Overlay(ReadOnce(cluster))
    after = before.overlaid(manifests)
    warnings: list[str] = []
    edited = [name for name, new in manifests.catalogs.items() if _is_edit(before, new, warnings)]
    namespaces = {key.namespace for key in (*manifests.agents, *manifests.eval_sets, *manifests.config_maps)}
    live = _live_agents(before.stored, namespaces, edited, warnings)
    wanted = live | {key: applied_over(new, live.get(key)) for key, new in manifests.agents.items()}

    now, agents = clock.now(), []
    users: dict[str, list[tuple[ObjectKey, bool]]] = {name: [] for name in edited}
    for key, agent in sorted(wanted.items()):
        catalogs = _catalogs_of(agent) & users.keys()
        if not (
            key in manifests.agents
            or catalogs
            or after.overlays(ObjectKey(key.namespace, agent.eval_set_name))
        ):
            continue
        future = forecast(after, agent, now)
        item = effects(future)
        changed = key not in live or item != effects(forecast(before, live[key], now))
        for name in catalogs:
            users[name].append((key, changed))
        if not changed and agent.status.hold and agent.status.hold.reason == Reason.EVAL_ERROR:
            # The back-off depends on the operator's own settings, which only its status shows.
            ready = agent.status.condition("Ready")
            held = PlannedHold(reason=Reason.EVAL_ERROR, message=ready.message if ready else "")
            item = item.model_copy(update={"outcome": "Held", "held": held, "run": None})
        if changed or key in manifests.agents:
            run = with_calls(item.run, after, future) if item.run else None
            agents.append(item.model_copy(update={"changed": changed, "run": run}))
    runs = [agent.run for agent in agents if agent.run]
    return Plan(
        agents=agents,
        catalogs=[
            CatalogEdit(name=name, agents=len(keys), touched=[str(key) for key, changed in keys if changed])
            for name, keys in users.items()
        ],
        calls=sum(run.calls or 0 for run in runs),
        max_calls=sum(run.max_calls or 0 for run in runs),
        warnings=warnings + list(_broken_eval_sets(after, manifests)),
    )


def _is_edit(before: Overlay, new: TierCatalog, warnings: list[str]) -> bool:
    name = new.metadata.name
    try:
        old = before.catalog(name)
    except Forbidden:
        warnings.append(f"You may not read the TierCatalog {name}, so it is taken to be as in the manifests.")
        before.assume(new)
        return False
    return not isinstance(old, TierCatalog) or old.spec != new.spec


def _live_agents(
    stored: ReadOnce, namespaces: set[str], edited: list[str], warnings: list[str]
) -> dict[ObjectKey, AgentTier]:
    def read(namespace: str | None) -> dict[ObjectKey, AgentTier]:
        agents = [parsed(AgentTier, body) for body in stored.cluster.every(AGENT_TIER, namespace)]
        if len(agents) > _FEW_AGENTS:
            stored.preload(namespace)
        return {ObjectKey(agent.metadata.namespace, agent.metadata.name): agent for agent in agents}

    if edited:
        try:
            return read(None)
        except Forbidden:
            namespaces = namespaces or {stored.cluster.namespace}
            seen = ", ".join(sorted(namespaces))
            warnings.append(f"You may not read every namespace, so agents outside {seen} are not shown.")
    return {key: agent for namespace in sorted(namespaces) for key, agent in read(namespace).items()}


def _catalogs_of(agent: AgentTier) -> set[str]:
    return {agent.spec.catalog, *([agent.status.applied.catalog] if agent.status.applied else [])}


def _broken_eval_sets(after: Overlay, manifests: Manifests) -> Iterator[str]:
    for key in manifests.eval_sets:
        if isinstance(content := after.content(key), Exception):
            yield f"The EvalSet {key} cannot be run: {content.message}."
