"""The ConfigMap <trial>-trial, which holds a trial's state. Replacing it is the commit."""

from tiergate.api.base import Json
from tiergate.api.meta import ObjectKey
from tiergate.gate.trial.state import TrialState
from tiergate.kube.client import CONFIG_MAP
from tiergate.stored.labels import labels_for, trial_owner

TRIAL_ROLE = "trial"
_KEY = "state.json"


def state_key(trial: ObjectKey) -> ObjectKey:
    return ObjectKey(trial.namespace, f"{trial.name}-trial")


def state_of(config_map: Json) -> TrialState:
    """Raises ValueError, as for the state of a later release."""
    return TrialState.model_validate_json(config_map.get("data", {}).get(_KEY, ""))


def config_map_of(trial: ObjectKey, state: TrialState, owners: list[Json], current: Json | None) -> Json:
    metadata = {
        **(current["metadata"] if current else {}),
        **state_key(trial)._asdict(),
        "labels": labels_for(trial_owner(trial), TRIAL_ROLE),
        "ownerReferences": owners,
    }
    return CONFIG_MAP.new(metadata, data={_KEY: state.model_dump_json(exclude_none=True)})
