"""The model that the operator publishes for an agent, in the ConfigMap <agent>-model and under its alias."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from tiergate.api.base import canonical_json, digest_of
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


class Share(NamedTuple):
    """One arm of an alias."""

    placement: Placement
    weight: int  # In percent.


@dataclass(frozen=True)
class Served:
    """Who answers an agent's requests."""

    placement: Placement  # What the ConfigMap shows, and what answers all that the canary does not.
    canary: Placement | None = None
    weight: int = 0  # The canary's.

    @property
    def shares(self) -> list[Share]:
        """The alias's arms, with the canary last. The weights add up to 100."""
        main = Share(self.placement, 100 - self.weight)
        return [main, Share(self.canary, self.weight)] if self.canary else [main]


def placement_data(placement: Placement) -> dict[str, str]:
    """The keys that a placement decides. The other two come from its endpoint."""
    return {
        MODEL: placement.model,
        MODEL_TIER: placement.tier,
        MODEL_PARAMETERS: canonical_json(placement.parameters),
    }


@dataclass(frozen=True)
class AliasState:
    """What the proxy's replicas report about one agent's alias. The default is that nothing is known."""

    has_callback: bool = False
    # The weights, by arm_id, that every ready replica has loaded. Empty while a change is on its way.
    loaded: Mapping[str, int] = field(default_factory=dict)
    message: str = "No proxy has reported what it has loaded."
    # The newest record that every replica is known to follow. 0: not known now. None: no proxy is looked at.
    sequence: int | None = None


def arm_id(alias: str, placement: Placement) -> str:
    """Names one model of an alias in the proxy's metrics, headers and logs, as a canary and after it."""
    model = re.sub(r"[^-.A-Za-z0-9]", "-", placement.model)[-32:]
    return f"{alias}_{model}_{digest_of([placement.catalog, placement.fingerprint])[-8:]}"
