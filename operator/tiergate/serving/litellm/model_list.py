"""The model_list of a LiteLLM proxy: one alias for each agent. An alias that is in doubt stays as it is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from tiergate.api.catalog import Catalogs, Placement, TierCatalog
from tiergate.api.conditions import Claim
from tiergate.api.problem import Problem
from tiergate.api.published import Published
from tiergate.api.reasons import Reason
from tiergate.serving.litellm.routes import route
from tiergate.serving.rollout import OBSTACLES, short_digest
from tiergate.serving.workloads import Workload

SIZE_LIMIT = 1_000_000  # A ConfigMap holds 1 MiB.
_FULL = (
    900_000  # The rest is kept for the aliases that exist, so that new agents cannot block their upgrades.
)
# A deleted namespace leaves no record, and so looks like one that has yet to be restored.
VANISHED_GRACE = timedelta(minutes=10)

_HEADER = "# Written by tiergate. Edits are overwritten.\n"
_LINE = re.compile(r'^- \{"model_name": "([-.a-z0-9]+)", "litellm_params": (\{.*\})\}$', re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class AgentState:
    """What is left of one agent. Any part may be missing, as in a restore."""

    wanted_catalog: str | None = None  # The AgentTier's.
    published: Published | None = None
    applied: Placement | None = None  # This and the rest are the newest record's.
    stand_in: Placement | None = None  # Under a Failover.
    sequence: int = 0
    deleted: bool = False

    @property
    def served(self) -> Placement | None:
        """The record's placement that the ConfigMap shows. A failover ends there even with no record."""
        if self.published is None or self.published.sequence > self.sequence:
            return None
        return next(filter(self.published.shows, filter(None, (self.stand_in, self.applied))), None)


@dataclass
class ModelList:
    """The routes to write, by alias, and what could not be written."""

    routes: dict[str, str] = field(default_factory=dict)
    revisions: dict[str, str] = field(default_factory=dict)
    doubted: dict[str, datetime] = field(default_factory=dict)  # Since when, by alias.
    faults: dict[str, Problem] = field(default_factory=dict)  # The first of each catalog.

    @property
    def text(self) -> str:
        lines = [_line(*entry) for entry in sorted(self.routes.items())]
        return _HEADER + ("model_list:\n" + "".join(lines) if lines else "model_list: []\n")

    @property
    def sources(self) -> str:
        """Moves when an agent changes and changes back, so that a late write of the state between fails."""
        return short_digest(self.revisions)


def _line(alias: str, params: str) -> str:
    return f'- {{"model_name": "{alias}", "litellm_params": {params}}}\n'


def asks_for_aliases(catalog: TierCatalog) -> bool:
    return catalog.spec.litellm is not None and catalog.spec.litellm.enabled


def model_list(
    agents: Mapping[str, AgentState],
    catalogs: Catalogs,
    *,
    written: str,
    doubted: Mapping[str, datetime],
    now: datetime,
) -> ModelList:
    """`agents` is by alias. `written` is the list's present text, and `doubted` comes from the last call."""
    before, result = dict(_LINE.findall(written)), ModelList()
    routes: dict[str, str] = {}  # A fleet has few placements, and YAML is slow to write.
    room = _FULL - len(written)
    for alias in sorted({*agents, *before}):
        agent = agents.get(alias, AgentState())
        catalog = catalogs.get(agent.applied.catalog if agent.applied else agent.wanted_catalog or "")
        if agent.deleted and agent.wanted_catalog is None:
            continue
        if catalog and not asks_for_aliases(catalog) and (agent.applied or alias not in before):
            continue
        if catalog and agent.published and (served := agent.served):
            try:
                if (key := served.model_dump_json()) not in routes:
                    routes[key] = route(served, catalog)
                if alias not in before and (room := room - len(_line(alias, routes[key]))) < 0:
                    raise Problem(Reason.TOO_LARGE, f"the list takes no new alias past {_FULL} bytes")
                result.routes[alias], result.revisions[alias] = routes[key], agent.published.revision
                continue
            except Problem as fault:
                message = f"the alias {alias} cannot follow its agent: {fault.message}"
                result.faults.setdefault(catalog.metadata.name, Problem(fault.reason, message))
        else:
            since = result.doubted[alias] = doubted.get(alias, now)
            if alias not in agents and now - since >= VANISHED_GRACE:
                continue
        if alias in before:
            result.routes[alias] = before[alias]
    return result


def must_roll(proxy: Workload, revision: str) -> bool:
    """A roll that is under way ends first. Else steady changes could stop each new pod before it is ready."""
    under_way = proxy.restarted_for is not None and not proxy.replaced and proxy.obstacle is None
    return proxy.restarted_for != revision and not under_way


def proxy_usage(proxy: Workload, revision: str, config_map: str) -> Claim:
    if not proxy.loads:
        return Claim(
            False, Reason.NOT_REFERENCED, f"The {proxy.title} does not mount the ConfigMap {config_map}."
        )
    if proxy.restarted_for == revision and proxy.rolled_out:
        return Claim(
            True, Reason.ROLLED_OUT, f"The {proxy.title} has started with the ConfigMap {config_map}."
        )
    if proxy.obstacle:
        return Claim(False, proxy.obstacle, f"The {proxy.title} {OBSTACLES[proxy.obstacle]}.")
    return Claim(False, Reason.ROLLING_OUT, f"The {proxy.title} is replacing its pods.")
