"""What can come next for an agent."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from tiergate.api.catalog import Placement
from tiergate.api.evalrun import Run
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import Action, Applied, EndedRun


@dataclass(frozen=True)
class Idle:
    """There is nothing to do, at least until the given time."""

    until: datetime | None = None


@dataclass(frozen=True)
class Rollback:
    """Who wants a model taken out of service and blocked, and why."""

    by: Literal["Request", "Watch"]
    reason: str


@dataclass(frozen=True)
class Move:
    """A change that needs no eval, or has had it."""

    action: Action
    placement: Placement
    why: str
    basis: Literal["NotGated", "Pass", "Exemption"] = "NotGated"
    exemption: str | None = None
    restores: Applied | None = None  # The earlier grounds, if it returns to what a remap replaced.
    rollback: Rollback | None = None
    evidence: EndedRun | None = None  # The pass of a canary that is promoted.
    on_request: bool = False  # Whether a person skipped the rest of that canary.


@dataclass(frozen=True)
class Shift:
    """A change of the canary that leaves the applied placement as it is."""

    action: Action
    why: str
    step: int = 1
    weight: int = 0
    rollback: Rollback | None = None


@dataclass(frozen=True)
class Evaluate:
    """A run must give its verdict first."""

    run: Run  # The one in flight if it still fits, or else one to launch.


@dataclass(frozen=True)
class Hold:
    """Nothing can be done now, for the given reason."""

    reason: Reason
    cause: str
    advice: str = ""
    until: datetime | None = None  # When it ends by itself. Without it, a person must act.
    rerun_refused: bool = False
    run: str | None = None  # The EvalRun whose verdict it rests on.


Step = Idle | Move | Shift | Evaluate | Hold
