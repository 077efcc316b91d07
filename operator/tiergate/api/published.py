"""The model that the operator publishes for an agent, in the ConfigMap <agent>-model."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Published:
    """The operator's <agent>-model ConfigMap."""

    sequence: int
    data: Mapping[str, str]
    owner_uid: str | None
    revision: str = ""  # It moves with the data alone.
