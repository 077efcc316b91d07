"""Failover: the platform's order to move agents off an endpoint for a while."""

from datetime import datetime

from pydantic import Field

from tiergate.api.base import Label, Model, ObjectName
from tiergate.api.fields import UserTime
from tiergate.api.meta import Resource


class FailoverSpec(Model):
    """Which endpoint is avoided, and for how long."""

    catalog: ObjectName = Field("default", description="The TierCatalog that has the endpoint.")
    endpoint: Label = Field(description="The endpoint that agents are moved off.")
    until: UserTime = Field(description="When they return. Deleting the Failover ends it at once.")
    reason: str = Field(min_length=1, max_length=253, description="Why; copied into each agent's record.")


class Failover(Resource):
    """Serves the agents of one endpoint from their tiers' fallbacks, until a given time. It needs no eval."""

    spec: FailoverSpec = Field(description="The endpoint, and for how long.")

    def covers(self, catalog: str, endpoint: str, now: datetime) -> bool:
        return (self.spec.catalog, self.spec.endpoint) == (catalog, endpoint) and now < self.spec.until
