"""What the store knows of each agent, as far as its LiteLLM alias depends on it."""

from contextlib import suppress

from tiergate.api import names
from tiergate.api.meta import ObjectKey
from tiergate.api.parts.unrecorded import unrecorded
from tiergate.api.tierdecision import Action, TierDecisionSpec
from tiergate.controller.cache.store import Store
from tiergate.kube.cache import Cached
from tiergate.serving.litellm.model_list import AgentState
from tiergate.stored.history import numbered
from tiergate.stored.model_config_map import published_of


class AgentStates:
    """Parses only the agents that have changed, so that a rollback does not wait for the whole fleet."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._parsed: dict[ObjectKey, tuple[list[int | None], AgentState]] = {}

    def by_alias(self) -> dict[str, AgentState]:
        """A namespace's name has no dot, so no two agents share an alias."""
        store = self._store
        keys = {*(entry.key for entry in store.agents), *store.models.groups(), *store.records.groups()}
        self._parsed = {key: self._current(key) for key in keys}
        return {f"{key.namespace}.{key.name}": state for key, (_, state) in self._parsed.items()}

    def _current(self, key: ObjectKey) -> tuple[list[int | None], AgentState]:
        agent = self._store.agents.get(key)
        model = self._store.models.get(ObjectKey(key.namespace, names.model_config_map(key.name)))
        records = numbered(self._store.records, key)
        sequence, record = records[-1] if records else (0, None)
        stamps = [each.stamp if each else None for each in (agent, model, record)]
        known = self._parsed.get(key)
        return known if known and known[0] == stamps else (stamps, _state(agent, model, record, sequence))


def _state(agent: Cached | None, model: Cached | None, stored: Cached | None, sequence: int) -> AgentState:
    wanted_catalog = agent.body()["spec"]["catalog"] if agent else None
    published = published_of(model.body()) if model else None
    if stored:
        with suppress(ValueError):  # The alias then stays as it is.
            record = TierDecisionSpec.model_validate(stored.body()["spec"])
            record = [record, *unrecorded(record, published)][-1]
            return AgentState(
                wanted_catalog=wanted_catalog,
                published=published,
                applied=record.applied.placement,
                recorded=record.served,
                awaits_proxy=record.canary is not None,
                sequence=sequence,
                in_force=record.sequence,
                deleted=record.action == Action.DELETED,
            )
    return AgentState(wanted_catalog=wanted_catalog, published=published, sequence=sequence)
