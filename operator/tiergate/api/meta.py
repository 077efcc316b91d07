"""Object metadata and conditions, as far as tiergate reads them."""

from typing import Literal, NamedTuple

from pydantic import ConfigDict, Field

from tiergate.api.base import Message, Model, ShortText, Time, keyed_by


class ObjectKey(NamedTuple):
    """The namespace and name of an object."""

    namespace: str  # Empty for a cluster-scoped object.
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


class Metadata(Model):
    """The part of an object's metadata that tiergate reads."""

    model_config = ConfigDict(extra="ignore")

    name: str
    namespace: str = "default"
    uid: str = ""
    generation: int = 1
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)


class Resource(Model):
    """The base of every Kubernetes kind."""

    model_config = ConfigDict(extra="ignore")

    metadata: Metadata


class Condition(Model):
    """One status condition."""

    type: ShortText = Field(description="What the condition is about.")
    status: Literal["True", "False", "Unknown"] = Field(description="Whether it holds.")
    reason: ShortText = Field(description="The cause, as one word that programs can match.")
    message: Message = Field(description="The cause and the next step, for people.")
    last_transition_time: Time = Field(description="When the status last changed.")
    observed_generation: int | None = Field(None, description="The generation that it describes.")


class Status(Model):
    """The status that every kind shares."""

    observed_generation: int = Field(
        -1,
        description="The generation that this status describes; -1 until the operator has seen the object.",
    )
    conditions: list[Condition] = Field(
        default_factory=list,
        max_length=16,
        json_schema_extra=keyed_by("type"),
        description="The state of the object, following the kstatus conventions.",
    )

    def condition(self, type_: str) -> Condition | None:
        return next((condition for condition in self.conditions if condition.type == type_), None)

    def is_true(self, type_: str) -> bool:
        condition = self.condition(type_)
        return condition is not None and condition.status == "True"
