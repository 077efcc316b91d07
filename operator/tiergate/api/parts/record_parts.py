"""What a TierDecision keeps about incidents, failed cases, and the edit that caused it."""

from typing import Literal, Self

from pydantic import Field

from tiergate.api.base import Message, Model, Time, digest_of
from tiergate.api.catalog import Placement
from tiergate.api.evalset import Gate
from tiergate.api.fields import Note, optional_list


def short_digest(value: object) -> str:
    return digest_of(value)[-16:]


class ModelRef(Model):
    """A model by its name, at any endpoint, with the tier and parameters under which it was tried."""

    model: str = Field(description="The model's name.")
    catalog: str = Field(description="The TierCatalog that it came from.")
    tier: str = Field(description="The tier or standby that it had there.")
    parameters: str = Field(description="A digest of that tier's request parameters.")

    @classmethod
    def of(cls, placement: Placement) -> Self:
        parameters = short_digest(placement.parameters)
        return cls(
            model=placement.model, catalog=placement.catalog, tier=placement.tier, parameters=parameters
        )


class Block(Model):
    """A model that the agent was rolled back from, and is not given again."""

    of: ModelRef = Field(description="The model.")
    by: Literal["Request", "Watch"] = Field(description="Whether a person or the watch rolled it back.")
    reason: Note = Field(description="Why.")
    since: Time = Field(description="When.")
    sequence: int = Field(description="The number of the record that blocked it.")
    spares: str | None = Field(
        None,
        description="If a remap changed only the parameters: a digest of the old ones, which stay allowed.",
    )
    void_unblock: str | None = Field(
        None, description="A digest of the tiergate.dev/unblock value then, which therefore does not lift it."
    )


class Diversion(Model):
    """What a Failover does to one agent."""

    name: str = Field(description="The Failover's name.")
    reason: Note = Field(description="Its reason.")
    placement: Placement | None = Field(
        None, description="What is published in place of the applied placement. Unset if nothing can be."
    )
    base_url: str | None = Field(None, description="That placement's URL.")
    api: str | None = Field(None, description="Its protocol.")


class Cause(Model):
    """The object whose edit caused a record."""

    kind: str = Field(description="Its kind.")
    name: str = Field(description="Its name.")
    annotations: dict[str, Note] = Field(
        default_factory=dict,
        exclude_if=lambda annotations: not annotations,
        description="Those of its annotations that policy.auditAnnotations lists.",
    )


class Launch(Model):
    """The newest run, as far as it takes to tell which edit causes the next one."""

    tier: str = Field(description="The candidate's tier.")
    candidate: str = Field(description="A digest of the candidate.")
    content: str = Field(description="A digest of the EvalSet's content.")
    agent: str = Field(description="A digest of the AgentTier's uid and generation.")
    rerun: str | None = Field(None, description="The digest of the tiergate.dev/rerun value.")
    cause: Cause | None = Field(None, description="The edit that started the run.")
    wish: Cause | None = Field(None, description="The edit that asked for the candidate.")


class Stale(Model):
    """Why the pass of the applied placement no longer counts as current."""

    reason: str = Field(description="EvidenceStale or EvidenceExpired.")
    message: Message = Field(description="The cause, for people.")
    since: Time = Field(description="When it was first recorded.")


class Weakened(Model):
    """That a run passed on a set which was eased after the model had failed, or may have been."""

    message: Message = Field(description="How it was eased, or why that cannot be told.")
    held: bool = Field(description="Whether policy.onWeakenedEvalSet kept the pass from counting.")
    approval: Note | None = Field(None, description="The reason of the approval that let it through.")


class LoggedSample(Model):
    """What tells a fresh sample of an agent's log from one that was picked over."""

    size: int = Field(description="How many logged calls it had, without top-ups.")
    unlogged: int = Field(description="How many other cases it had.")
    checks: list[str] = optional_list("Digests of the checks for every case.", max_length=32)
    witnesses: str = Field(description="Four bytes for some of the calls that were not failed, in base64.")


class FailedSet(Model):
    """An EvalSet that a model did not pass, in fingerprints. It holds no text of a case."""

    of: ModelRef = Field(description="The model.")
    run: str = Field(description="The EvalRun.")
    id: str = Field(description="That run's id.")
    at: Time = Field(description="When it ended.")
    digest: str = Field(description="The digest of the set's content.")
    gate: Gate | None = Field(None, description="Its pass rule. Unset if nothing is known of the set.")
    target: Literal["Model", "Service", "Harness"] | None = Field(None, description="What it asked.")
    reads_expected: list[str] = optional_list(
        "Digests of the names of the expected values that its request read already.", max_length=32
    )
    all_cases: str | None = Field(None, description="A digest of its cases, whatever their ids and order.")
    failed: str | None = Field(
        None, description="Eight bytes for each case that the model failed, in base64. Unset if too many."
    )
    cases: str | None = Field(None, description="Four bytes for each case, in base64. Unset if too many.")
    slices: str | None = Field(
        None, description="For each tag with a failed case, a digest and two counts, in base64."
    )
    sample: LoggedSample | None = Field(None, description="Set if all failed cases were logged calls.")
    not_judged: bool | None = Field(
        None, description="It lacked only a fit judge, so adding orJudge is no weakening."
    )


class SpentAttempt(Model):
    """A verdict that did not let a model through. It counts for 30 days, or until the model has a pass."""

    of: ModelRef = Field(description="The model.")
    at: Time = Field(description="When it ended. Of several that were merged to save room, the last.")
    runs: int = Field(0, description="How many gated runs it stands for. Each spends of the error rate.")
    trials: int = Field(0, description="How many runs of a trial it stands for. They spend none.")
    failed: str | None = Field(
        None, description="Eight bytes for each failure of a case, in base64. Unset if unknown or too many."
    )
