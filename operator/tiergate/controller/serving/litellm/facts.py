"""What the store knows of each agent, as far as its LiteLLM alias depends on it."""

from contextlib import suppress

from tiergate.api import names
from tiergate.api.base import Json
from tiergate.api.catalog import Placement
from tiergate.api.meta import ObjectKey
from tiergate.api.parts.unrecorded import unrecorded
from tiergate.api.tierdecision import Action, TierDecisionSpec
from tiergate.controller.cache.store import Store
from tiergate.serving.litellm.model_list import AgentState
from tiergate.stored.history import numbered
from tiergate.stored.model_config_map import published_of


def agent_states(store: Store) -> dict[str, AgentState]:
    """By alias. A namespace's name has no dot, so no two agents share one."""
    keys = {*(entry.key for entry in store.agents), *store.models.groups(), *store.records.groups()}
    return {f"{key.namespace}.{key.name}": _state(store, key) for key in keys}


def _state(store: Store, key: ObjectKey) -> AgentState:
    agent = store.agents.get(key)
    model = store.models.get(ObjectKey(key.namespace, names.model_config_map(key.name)))
    records = numbered(store.records, key)
    record = records[-1][1].body()["spec"] if records else {}
    published = published_of(model.body()) if model else None
    if record and published and published.unrecorded:
        with suppress(ValueError):  # The alias then stays as it is.
            waiting = unrecorded(TierDecisionSpec.model_validate(record), published)
            record = waiting[-1].to_json() if waiting else record
    return AgentState(
        wanted_catalog=agent.body()["spec"]["catalog"] if agent else None,
        published=published,
        applied=_placement(record, "applied"),
        stand_in=_placement(record, "failover"),
        sequence=records[-1][0] if records else 0,
        deleted=record.get("action") == Action.DELETED,
    )


def _placement(record: Json, part: str) -> Placement | None:
    try:
        return Placement.model_validate(record[part]["placement"])
    except (KeyError, ValueError):
        return None
