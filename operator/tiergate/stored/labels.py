"""The labels by which the operator's objects are found.

What launches runs is their *owner*: an agent, by its own key, or a trial, by the key from `trial_owner`.
"""

from tiergate.api import names
from tiergate.api.base import Json
from tiergate.api.meta import ObjectKey

_TRIAL = "TierTrial/"  # No object's name has a slash.


def trial_owner(trial: ObjectKey) -> ObjectKey:
    return ObjectKey(trial.namespace, _TRIAL + trial.name)


def trial_of(owner: ObjectKey) -> ObjectKey | None:
    """The TierTrial's key, or None if the owner is an agent."""
    is_trial = owner.name.startswith(_TRIAL)
    return ObjectKey(owner.namespace, owner.name.removeprefix(_TRIAL)) if is_trial else None


def owner_of(body: Json) -> ObjectKey | None:
    """Of an object in a team's namespace."""
    return _owner(body["metadata"].get("labels") or {}, body["metadata"]["namespace"])


def owner_of_run_object(body: Json) -> ObjectKey | None:
    """Of an object in the runs namespace."""
    labels = body["metadata"].get("labels") or {}
    return _owner(labels, namespace) if (namespace := labels.get(names.NAMESPACE_LABEL)) else None


def role(name: str) -> str:
    return f"{names.ROLE_LABEL}={name}"


def labels_for(owner: ObjectKey, role_name: str) -> dict[str, str]:
    label, name = _owner_label(owner)
    return {names.ROLE_LABEL: role_name, label: name}


def agent_selector(owner: ObjectKey) -> str:
    """Selects an owner's objects in its own namespace."""
    return "=".join(_owner_label(owner))


def runs_selector(owner: ObjectKey) -> str:
    """Selects an owner's objects in the runs namespace, which all teams share."""
    return f"{agent_selector(owner)},{names.NAMESPACE_LABEL}={owner.namespace}"


def _owner_label(owner: ObjectKey) -> tuple[str, str]:
    trial = trial_of(owner)
    return (names.TRIAL_LABEL, trial.name) if trial else (names.AGENT_LABEL, owner.name)


def _owner(labels: Json, namespace: str) -> ObjectKey | None:
    if agent := labels.get(names.AGENT_LABEL):
        return ObjectKey(namespace, agent)
    return trial_owner(ObjectKey(namespace, trial)) if (trial := labels.get(names.TRIAL_LABEL)) else None
