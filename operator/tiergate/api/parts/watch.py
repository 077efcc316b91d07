"""The parts of a TierCatalog's policy that try a gated change on live traffic, and what the checks find."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tiergate.api.base import Duration, Label, Model, cel, format_duration, keyed_by

Query = Annotated[str, Field(min_length=1, max_length=4096)]
Series = dict[int, float]  # A query's values, by Unix time.
WatchState = Literal["Healthy", "Pending", "Breached", "NoData", "Error"]

_NEEDS_A_LIMIT = "set max, min, maxIncrease or maxDecrease"
_NEEDS_BOTH = "set requests and minRequests together"
_NEEDS_REQUESTS = "maxIncrease and maxDecrease need requests and minRequests, to tell a change from chance"
_NAMES_AN_ARM = re.compile(r"\$\{?(arm|model)\b")


class WatchCheck(Model):
    """A PromQL query, and the limits that its value must keep."""

    model_config = cel(
        ("has(self.max) || has(self.min) || has(self.maxIncrease) || has(self.maxDecrease)", _NEEDS_A_LIMIT),
        ("has(self.requests) || !has(self.maxIncrease) && !has(self.maxDecrease)", _NEEDS_REQUESTS),
        ("has(self.requests) == has(self.minRequests)", _NEEDS_BOTH),
    )

    name: Label = Field(description="Names the check in messages.")
    query: Query = Field(
        description="PromQL. $namespace, $agent, $alias, $model and $arm are filled in, escaped. "
        "$arm is the label model_id in the proxy's metrics."
    )
    max: float | None = Field(None, description="A value above this is past the limit.")
    min: float | None = Field(None, description="A value below this is past the limit.")
    max_increase: float | None = Field(
        None,
        ge=0,
        description="A canary whose value is more than this above the other arm's, beyond chance, is past "
        "the limit. The check's max and min then count against a canary only if it is the worse arm.",
    )
    max_decrease: float | None = Field(None, ge=0, description="The same, for a value below the other arm's.")
    lasting: Duration = Field(
        "5m",
        validate_default=True,
        alias="for",
        description="How much time past a limit causes a rollback. Time within the limits is taken off, "
        "and time with no data is not.",
    )
    requests: Query | None = Field(None, description="PromQL for the number of requests behind the value.")
    min_requests: int | None = Field(None, ge=1, description="With fewer requests, the check has no data.")

    @property
    def has_bounds(self) -> bool:
        return self.max is not None or self.min is not None

    @property
    def compares_arms(self) -> bool:
        return self.max_increase is not None or self.max_decrease is not None

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if not (self.has_bounds or self.compares_arms):
            raise ValueError(_NEEDS_A_LIMIT)
        if self.max is not None and self.min is not None and self.min > self.max:
            raise ValueError("min is above max")
        if (self.requests is None) != (self.min_requests is None):
            raise ValueError(_NEEDS_BOTH)
        if self.compares_arms and self.requests is None:
            raise ValueError(_NEEDS_REQUESTS)
        if self.compares_arms and not _NAMES_AN_ARM.search(self.query):
            raise ValueError("maxIncrease and maxDecrease compare the arms, so the query must select by $arm")
        return self


class Watch(Model):
    """What Prometheus is asked about an agent during a canary, and for a time after each gated change."""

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


class CanaryStep(Model):
    """A share of the traffic, and for how long it must go well."""

    weight: int = Field(ge=1, le=99, description="The percentage of conversations that the new model gets.")
    lasting: Duration = Field(
        alias="for", description="For how long every check must be healthy. Time with no data does not count."
    )


class CanaryPolicy(Model):
    """The steps by which a model that has passed takes over its agent's LiteLLM alias."""

    steps: list[CanaryStep] = Field(
        min_length=1, max_length=8, description="In order. After the last one, the model gets all traffic."
    )

    @property
    def duration(self) -> timedelta:
        """The least that all steps take."""
        return sum((step.lasting for step in self.steps), timedelta())

    @model_validator(mode="after")
    def _grows(self) -> Self:
        if any(later.weight < earlier.weight for earlier, later in pairwise(self.steps)):
            raise ValueError("a step's weight must not be below that of the step before it")
        return self


@dataclass(frozen=True)
class Finding:
    """What the checks say of one model. Pending is past a limit, and not yet for long enough."""

    since: datetime  # From when its samples count.
    state: WatchState
    message: str  # A clause, with no full stop.
    completes: int | None = None  # The canary's `loadedIn`, once that step has been healthy for its time.


@dataclass(frozen=True)
class Findings:
    """What the watch has found of an agent's two models. Each is None until Prometheus has been asked."""

    applied: Finding | None = None
    canary: Finding | None = None
