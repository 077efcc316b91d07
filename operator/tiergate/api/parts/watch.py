"""The part of a TierCatalog's policy that watches production after a gated change, and what it finds."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tiergate.api.base import Duration, Label, Model, cel, format_duration, keyed_by

Query = Annotated[str, Field(min_length=1, max_length=4096)]
Series = dict[int, float]  # A query's values, by Unix time.
WatchState = Literal["Healthy", "Pending", "Breached", "NoData", "Error"]

_NEEDS_A_LIMIT = "set max, min or both"
_NEEDS_BOTH = "set requests and minRequests together"


class WatchCheck(Model):
    """A PromQL query, and the limits that its value must keep."""

    model_config = cel(
        ("has(self.max) || has(self.min)", _NEEDS_A_LIMIT),
        ("has(self.requests) == has(self.minRequests)", _NEEDS_BOTH),
    )

    name: Label = Field(description="Names the check in messages.")
    query: Query = Field(description="PromQL. $namespace, $agent, $alias and $model are filled in, escaped.")
    max: float | None = Field(None, description="A value above this is past the limit.")
    min: float | None = Field(None, description="A value below this is past the limit.")
    lasting: Duration = Field(
        "5m",
        validate_default=True,
        alias="for",
        description="How much time past a limit causes a rollback. Time within the limits is taken off, "
        "and time with no data is not.",
    )
    requests: Query | None = Field(None, description="PromQL for the number of requests behind the value.")
    min_requests: int | None = Field(None, ge=1, description="With fewer requests, the check has no data.")

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if self.max is None and self.min is None:
            raise ValueError(_NEEDS_A_LIMIT)
        if self.max is not None and self.min is not None and self.min > self.max:
            raise ValueError("min is above max")
        if (self.requests is None) != (self.min_requests is None):
            raise ValueError(_NEEDS_BOTH)
        return self


class Watch(Model):
    """What Prometheus is asked about an agent for a time after each gated change."""

    duration: Duration = Field("2h", validate_default=True, description="For how long a change is watched.")
    checks: list[WatchCheck] = Field(
        min_length=1,
        max_length=16,
        json_schema_extra=keyed_by("name"),
        description="One that is past its limit for too long rolls the agent back, and blocks the model.",
    )

    @model_validator(mode="after")
    def _has_time_to_fail(self) -> Self:
        if check := next((check for check in self.checks if check.lasting >= self.duration), None):
            lasting, duration = format_duration(check.lasting), format_duration(self.duration)
            raise ValueError(
                f"the check {check.name} needs {lasting} to fail, and the watch lasts {duration}"
            )
        return self


@dataclass(frozen=True)
class Finding:
    """What the checks say of one applied placement. Pending is past a limit, and not yet for long enough."""

    since: datetime  # From when its samples count.
    state: WatchState
    message: str  # A clause, with no full stop.
