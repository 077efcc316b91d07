"""Status conditions, built from what they claim and from the previous status."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from tiergate.api.meta import Condition, Status
from tiergate.api.reasons import Reason


class ConditionType(StrEnum):
    """The types of the conditions that the operator writes."""

    READY = "Ready"
    RECONCILING = "Reconciling"
    STALLED = "Stalled"
    DOWNGRADE_BLOCKED = "DowngradeBlocked"
    VERIFIED = "Verified"
    IN_USE = "InUse"
    WATCHED = "Watched"
    REACHABLE = "Reachable"
    RETIRING = "Retiring"
    WEAKENED = "Weakened"


@dataclass(frozen=True)
class ConditionSpec:
    """A condition without its times."""

    type: str
    holds: bool
    reason: Reason
    message: str = ""


def conditions(
    claims: Sequence[ConditionSpec], previous: Status, generation: int, now: datetime
) -> list[Condition]:
    def condition(claim: ConditionSpec) -> Condition:
        before = previous.condition(claim.type)
        unchanged = before is not None and before.status == str(claim.holds)
        return Condition(
            type=claim.type,
            status="True" if claim.holds else "False",
            reason=claim.reason,
            message=claim.message,
            last_transition_time=before.last_transition_time if before and unchanged else now,
            observed_generation=generation,
        )

    return [condition(claim) for claim in claims]


def readiness(
    reason: Reason, message: str, *, ready: bool = False, stalled: bool = False
) -> list[ConditionSpec]:
    """The three conditions that kstatus reads. Exactly one of them is true."""
    reconciling = not ready and not stalled
    return [
        ConditionSpec(ConditionType.READY, ready, reason, message),
        ConditionSpec(ConditionType.RECONCILING, reconciling, reason, message if reconciling else ""),
        ConditionSpec(ConditionType.STALLED, stalled, reason, message if stalled else ""),
    ]


class Claim(NamedTuple):
    """What a condition says, for code that does not know which type it will be shown under."""

    holds: bool
    reason: Reason
    message: str
