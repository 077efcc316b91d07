"""The labels by which the operator's objects are found."""

from tiergate.api import names
from tiergate.api.meta import ObjectKey


def role(name: str) -> str:
    return f"{names.ROLE_LABEL}={name}"


def labels_for(agent: ObjectKey, role_name: str) -> dict[str, str]:
    return {names.ROLE_LABEL: role_name, names.AGENT_LABEL: agent.name}


def agent_selector(agent: ObjectKey) -> str:
    """Selects an agent's objects in its own namespace."""
    return f"{names.AGENT_LABEL}={agent.name}"


def runs_selector(agent: ObjectKey) -> str:
    """Selects an agent's objects in the runs namespace, which all teams share."""
    return f"{agent_selector(agent)},{names.NAMESPACE_LABEL}={agent.namespace}"
