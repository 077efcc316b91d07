"""Each trial and its state, as the store has them."""

from contextlib import suppress
from dataclasses import dataclass

from tiergate.api.meta import ObjectKey
from tiergate.api.parts.record_parts import FailedSet
from tiergate.api.tiertrial import TierTrial, TierTrialStatus
from tiergate.controller.cache.store import Store
from tiergate.gate.trial.state import TrialState
from tiergate.kube.cache import Cached
from tiergate.stored.trial_config_map import state_key, state_of


@dataclass(frozen=True)
class StoredTrial:
    """A trial, with the versions that are the preconditions of its writes."""

    trial: TierTrial
    entry: Cached
    state_entry: Cached | None  # It may be that of a deleted trial with the same name.
    state: TrialState | None = None
    restored: bool = False  # Its state has lost its owner.
    unreadable: bool = False


def read_trial(store: Store, key: ObjectKey) -> StoredTrial | None:
    entry, state_entry = store.trials.get(key), store.trial_states.get(state_key(key))
    if entry is None or "deletionTimestamp" in (body := entry.body())["metadata"]:
        return None
    status = TierTrialStatus()  # It is derived, so one that cannot be read is written anew.
    with suppress(ValueError):
        status = TierTrialStatus.model_validate(body.get("status", {}))
    trial = TierTrial.model_validate({**body, "status": status})
    config_map = state_entry.body() if state_entry else None
    owners = (
        [owner["uid"] for owner in config_map["metadata"].get("ownerReferences", ())] if config_map else []
    )
    if config_map is None or (owners and entry.uid not in owners):
        return StoredTrial(trial, entry, state_entry)
    try:
        state = state_of(config_map)
    except ValueError:
        return StoredTrial(trial, entry, state_entry, unreadable=True)
    if state.agent != trial.spec.agent:
        return StoredTrial(trial, entry, state_entry)
    return StoredTrial(trial, entry, state_entry, state, restored=not owners)


def trial_failures(store: Store, agent: ObjectKey) -> list[FailedSet]:
    """The failures in the agent's trials that its record may not have yet."""
    states = (
        (entry.key, store.trial_states.get(state_key(entry.key))) for entry in store.trials.grouped(agent)
    )
    # Every reconcile asks, an upgrade's too, so only the few states that may hold one are parsed.
    trials = (read_trial(store, key) for key, state in states if state and b"failure" in state.raw)
    return [each.state.failure for each in trials if each and each.state and each.state.failure]
