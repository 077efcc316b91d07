"""The audit trail as typed data: what `history -o json` and `-o jsonl` print."""

from datetime import datetime

from tiergate.api.base import Time
from tiergate.api.tierdecision import Applied, TierDecisionSpec
from tiergate.cli.commands.history.in_force import Certainty
from tiergate.cli.commands.history.trails import Trail
from tiergate.cli.ui.model import OutputModel


class ExportedRecord(TierDecisionSpec):
    """A record with its namespace, so that it stands alone."""

    namespace: str


class InForceAt(OutputModel):
    """The answer to `history --at` for one agent."""

    namespace: str
    agent: str
    at: Time
    certainty: Certainty
    record: int | None
    applied: Applied | None
    note: str


def in_force_at(trail: Trail, time: datetime) -> InForceAt:
    return InForceAt(namespace=trail.key.namespace, agent=trail.key.name, at=time, **vars(trail.at(time)))
