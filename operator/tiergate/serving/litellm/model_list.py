"""The model_list of a LiteLLM proxy: one alias for each agent. An alias that is in doubt stays as it is."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from tiergate.api.catalog import Catalogs, Placement, TierCatalog
from tiergate.api.problem import Problem
from tiergate.api.published import Published, Served, arm_id
from tiergate.api.reasons import Reason
from tiergate.serving.litellm.routes import needs_callback, route
from tiergate.serving.litellm.text import Arm, Entry, bytes_for, read_entries
from tiergate.serving.rollout import short_digest

SIZE_LIMIT = 1_000_000  # A ConfigMap holds 1 MiB.
_FULL = (
    900_000  # The rest is kept for the aliases that exist, so that new agents cannot block their upgrades.
)
# A deleted namespace leaves no record, and so looks like one that has yet to be restored.
VANISHED_GRACE = timedelta(minutes=10)


@dataclass(frozen=True, kw_only=True)
class AgentState:
    """What is left of one agent. Any part may be missing, as in a restore."""

    wanted_catalog: str | None = None  # The AgentTier's.
    published: Published | None = None
    applied: Placement | None = None  # This and the rest are the newest record's.
    recorded: Served | None = None
    awaits_proxy: bool = False  # It has a canary, with or without a share.
    sequence: int = 0  # Of the newest stored record.
    in_force: int = 0  # The same, or that of a later one which a quota has refused.
    deleted: bool = False

    @property
    def served(self) -> Served | None:
        """The record's, if the ConfigMap shows it. A failover ends there even with no record."""
        if self.published is None or self.published.sequence > self.sequence:
            return None
        candidates = (self.recorded, self.applied and Served(self.applied))
        return next((each for each in candidates if each and self.published.shows(each.placement)), None)


@dataclass
class ModelList:
    """The entries to write, by alias, and what could not be written."""

    entries: dict[str, Entry] = field(default_factory=dict)
    revisions: dict[str, str] = field(default_factory=dict)
    doubted: dict[str, datetime] = field(default_factory=dict)  # Since when, by alias.
    refused: dict[str, str] = field(default_factory=dict)  # Why, by alias.
    faults: dict[str, Problem] = field(default_factory=dict)  # The first of each catalog.

    @property
    def sources(self) -> str:
        """Moves when an agent changes and changes back, so that a late write of the state between fails."""
        return short_digest(self.revisions)


def asks_for_aliases(catalog: TierCatalog) -> bool:
    return catalog.spec.litellm is not None and catalog.spec.litellm.enabled


class _Arms:
    """Makes the arms of one list, while there is room for them."""

    def __init__(self, catalogs: Catalogs, *, room: int, followed: bool, has_callback: bool) -> None:
        self._catalogs, self._room = catalogs, room
        self._followed, self._has_callback = followed, has_callback
        self._routes: dict[str, str] = {}  # A fleet has few placements, and YAML is slow to write.
        self._counted: set[str] = set()

    def make(self, alias: str, placement: Placement, *, is_new: bool) -> Arm:
        if (catalog := self._catalogs.get(placement.catalog)) is None or not asks_for_aliases(catalog):
            raise Problem(Reason.NOT_ASKED, f"the TierCatalog {placement.catalog} asks for no aliases")
        if (key := placement.model_dump_json()) not in self._routes:
            if not self._has_callback and needs_callback(placement, catalog):
                raise Problem(
                    Reason.VALUE_REFUSED,
                    f"an agent can override the parameters of the Anthropic tier {placement.tier} "
                    "unless the proxy runs the chart's callback",
                )
            self._routes[key] = route(placement, catalog)
        arm = Arm(arm_id(alias, placement) if self._followed else "", self._routes[key])
        if is_new:
            self._room -= bytes_for(alias, arm, followed=self._followed, known_routes=self._counted)
            self._counted.add(arm.route)
            if self._room < 0:
                raise Problem(Reason.TOO_LARGE, f"the list takes no new alias or canary past {_FULL} bytes")
        return arm


def model_list(
    agents: Mapping[str, AgentState],
    catalogs: Catalogs,
    *,
    written: str,
    doubted: Mapping[str, datetime],
    now: datetime,
    followed: bool = False,
    has_callback: bool = False,
) -> ModelList:
    """`agents` is by alias. `written` is the list's present text, and `doubted` comes from the last call.

    The list is `followed` if the proxy mounts the callback, and it `has_callback` if every replica runs it.
    """
    before, result = read_entries(written), ModelList()
    arms = _Arms(catalogs, room=_FULL - len(written), followed=followed, has_callback=has_callback)
    for alias in sorted({*agents, *before}):
        agent, old = agents.get(alias, AgentState()), before.get(alias)
        catalog = catalogs.get(agent.applied.catalog if agent.applied else agent.wanted_catalog or "")
        if agent.deleted and agent.wanted_catalog is None:
            continue
        if catalog and not asks_for_aliases(catalog) and (agent.applied or old is None):
            continue
        if catalog and agent.published and (served := agent.served):
            try:
                main = arms.make(alias, served.placement, is_new=old is None)
                result.entries[alias], result.revisions[alias] = Entry(main), agent.published.revision
                if followed and served.canary and served.weight:
                    canary = arms.make(alias, served.canary, is_new=old is None or old.canary is None)
                    result.entries[alias] = Entry(main, canary, served.weight)
            except Problem as fault:
                message = result.refused[alias] = (
                    f"the alias {alias} cannot follow its agent: {fault.message}"
                )
                result.faults.setdefault(catalog.metadata.name, Problem(fault.reason, message))
        else:
            since = result.doubted[alias] = doubted.get(alias, now)
            if alias not in agents and now - since >= VANISHED_GRACE:
                continue
        if old and alias not in result.entries:
            result.entries[alias] = old if _is_promoted(alias, old, agent) else Entry(old.main)
    return result


def _is_promoted(alias: str, entry: Entry, agent: AgentState) -> bool:
    """Its record comes a moment before its ConfigMap, and no conversation must go back in between."""
    if entry.canary is None or agent.recorded is None or agent.published is None:
        return False
    is_newest = agent.published.sequence <= agent.sequence
    return is_newest and entry.canary.id == arm_id(alias, agent.recorded.placement)


def with_no_more_share(before: Mapping[str, Entry], wanted: Mapping[str, Entry]) -> dict[str, Entry]:
    """The list as it is, for when it must not move, but with no share that is not wanted any more."""

    def lowered(entry: Entry, new: Entry | None) -> Entry:
        weight = min(entry.weight, new.weights.get(entry.canary.id, 0)) if new and entry.canary else 0
        return replace(entry, weight=weight) if weight else Entry(entry.main)

    return {alias: lowered(entry, wanted.get(alias)) for alias, entry in before.items()}
