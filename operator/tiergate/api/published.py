"""The model that the operator publishes for an agent, in the ConfigMap <agent>-model."""

from collections.abc import Mapping
from dataclasses import dataclass

from tiergate.api.base import canonical_json
from tiergate.api.catalog import Placement

MODEL = "MODEL"
MODEL_TIER = "MODEL_TIER"
MODEL_PARAMETERS = "MODEL_PARAMETERS"
MODEL_BASE_URL = "MODEL_BASE_URL"
MODEL_API = "MODEL_API"


@dataclass(frozen=True)
class Published:
    """The operator's <agent>-model ConfigMap."""

    sequence: int
    data: Mapping[str, str]
    owner_uid: str | None
    revision: str = ""  # It moves with the data alone.
    unrecorded: str = ""  # The records after `sequence` that are in force and not stored yet, packed.

    def shows(self, placement: Placement) -> bool:
        return placement_data(placement).items() <= self.data.items()


def placement_data(placement: Placement) -> dict[str, str]:
    """The keys that a placement decides. The other two come from its endpoint."""
    return {
        MODEL: placement.model,
        MODEL_TIER: placement.tier,
        MODEL_PARAMETERS: canonical_json(placement.parameters),
    }
