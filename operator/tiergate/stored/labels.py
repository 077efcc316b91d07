"""The labels by which the operator's objects are found."""

from tiergate.api import names
from tiergate.api.meta import ObjectKey


def role(name: str) -> str:
    return f"{names.ROLE_LABEL}={name}"


def labels_for(agent: ObjectKey, role_name: str) -> dict[str, str]:
    return {names.ROLE_LABEL: role_name, names.AGENT_LABEL: agent.name}
