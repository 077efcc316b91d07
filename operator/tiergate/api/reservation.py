"""NameReservation: the agents of one namespace whose ConfigMaps' names are kept for the operator."""

from pydantic import Field

from tiergate.api.base import Model
from tiergate.api.meta import Resource

RESERVATION_NAME = "tiergate"


class NameReservationSpec(Model):
    """The agents that exist or have records."""

    agents: list[str] = Field(description="The agents that exist or have records in this namespace.")


class NameReservation(Resource):
    """Tells the admission policy which ConfigMap names a team may not take. The operator writes it."""

    spec: NameReservationSpec = Field(description="Whose names are reserved.")
