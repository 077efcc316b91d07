"""Asks the operator for something by annotating AgentTiers, and reads its answers from the records."""

import secrets
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from tiergate.api.agenttier import AgentTier
from tiergate.api.base import format_time
from tiergate.api.meta import ObjectKey
from tiergate.api.output import Items, OutputModel
from tiergate.api.parts.unrecorded import unrecorded
from tiergate.api.published import Published
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.cli.live.cluster import Cluster, Forbidden, parsed
from tiergate.cli.live.operator_lease import OperatorLease
from tiergate.cli.ui.options import Selection
from tiergate.cli.ui.output import Block, State, Table, show
from tiergate.cli.ui.terminal import CommandError, note
from tiergate.kube import clock
from tiergate.kube.client import AGENT_TIER, CONFIG_MAP, TIER_DECISION
from tiergate.stored.labels import owner_of, role
from tiergate.stored.model_config_map import published_of

# Flux reverts the fields of kubectl's managers, and leaves this one's alone.
FIELD_MANAGER = "flux-client-side-apply"
REQUESTED = "Requested"
_FEW_AGENTS = 10


class AnnotationReply(NamedTuple):
    """What came of a request, as one word and as a sentence."""

    result: str
    message: str
    record: int | None = None  # The number of the record that has the reply.


@dataclass(frozen=True)
class AnnotationRequest:
    """An annotation to set, and how to tell the operator's reply to it from an agent's record."""

    annotations: dict[str, str]
    reply_in: Callable[[TierDecisionSpec], AnnotationReply | None]
    unanswered: str  # What to say if no record has one in time.


class AnnotationAnswer(OutputModel):
    """One agent's line in the output of rerun, rollback or unblock."""

    namespace: str
    name: str
    result: str
    message: str
    record: int | None = None


def nonce() -> str:
    """Makes an annotation's value new."""
    return f"{format_time(clock.now())}-{secrets.token_hex(3)}"


def unless_awaited(timeout: int) -> list[str]:
    """With --timeout 0, to have asked is success."""
    return [] if timeout else [REQUESTED]


def key_of_agent(agent: AgentTier) -> ObjectKey:
    return ObjectKey(agent.metadata.namespace, agent.metadata.name)


def annotated(agent: AgentTier, annotations: dict[str, str]) -> AgentTier:
    metadata = agent.metadata.replace(annotations=agent.metadata.annotations | annotations)
    return agent.replace(metadata=metadata)


def selected(cluster: Cluster, selection: Selection) -> list[AgentTier]:
    if selection.agent:
        key = cluster.find(selection.agent)
        if (agent := cluster.agent(key)) is None:
            raise CommandError(f"the agent {key.name} was deleted")
        return [agent]
    bodies = cluster.every(AGENT_TIER, cluster.scope, labels=selection.labels)
    if not bodies:
        raise CommandError(
            f"there are no agents{' with these labels' * bool(selection.labels)} in {cluster.place}"
        )
    return [parsed(AgentTier, body) for body in bodies]


def ask(
    cluster: Cluster,
    agents: Sequence[AgentTier],
    prepare: Callable[[AgentTier], AnnotationRequest | AnnotationReply],
    timeout: int,
) -> list[AnnotationAnswer]:
    """All annotations are set before any reply is awaited. `prepare` gives a Reply where none is needed."""
    replies: dict[ObjectKey, AnnotationReply] = {}
    waiting: dict[ObjectKey, AnnotationRequest] = {}
    for agent in agents:
        key = key_of_agent(agent)
        try:
            if isinstance(request := prepare(agent), AnnotationReply):
                replies[key] = request
                continue
            patch = {"metadata": {"annotations": request.annotations}}
            cluster.run(cluster.kube.merge_as(FIELD_MANAGER, AGENT_TIER, *key, patch))
        except CommandError as error:
            if len(agents) == 1:
                raise
            replies[key] = AnnotationReply("Error", error.message)  # The other agents must still be served.
        else:
            replies[key], waiting[key] = AnnotationReply(REQUESTED, request.unanswered), request
    replies |= _replies(cluster, waiting, timeout)
    return [AnnotationAnswer(**key._asdict(), **reply._asdict()) for key, reply in replies.items()]


def _replies(
    cluster: Cluster, requests: dict[ObjectKey, AnnotationRequest], timeout: int
) -> dict[ObjectKey, AnnotationReply]:
    replies: dict[ObjectKey, AnnotationReply] = {}
    deadline = time.monotonic() + timeout
    changes = cluster.changes([TIER_DECISION], cluster.scope, patience=1)
    while (waiting := requests.keys() - replies.keys()) and time.monotonic() < deadline:
        next(changes)
        many = cluster.histories(cluster.scope) if len(waiting) > _FEW_AGENTS else {}
        held = held_back(cluster, cluster.scope)
        for key in waiting:
            records = (many.get(key) or cluster.history(key)).specs
            for record in in_force(records, held.get(key)):
                if reply := requests[key].reply_in(record):
                    replies[key] = reply._replace(record=record.sequence)
                    break
    if timeout and waiting and (absence := OperatorLease(cluster).absence()):
        note(absence)
    return replies


def held_back(cluster: Cluster, namespace: str | None) -> dict[ObjectKey, Published]:
    """The ConfigMaps that keep records which the API server refuses, as under a full quota."""
    with suppress(Forbidden):  # Such an agent is then reported as not answered.
        bodies = cluster.every(CONFIG_MAP, namespace, labels=role("model"))
        found = ((owner_of(body), published_of(body)) for body in bodies)
        return {key: published for key, published in found if key and published.unrecorded}
    return {}


def in_force(stored: list[TierDecisionSpec], published: Published | None) -> list[TierDecisionSpec]:
    with suppress(ValueError):
        return [*stored, *unrecorded(stored[-1] if stored else None, published)]
    return stored


def show_answers(
    answers: Sequence[AnnotationAnswer],
    selection: Selection,
    output: str,
    *,
    good: Collection[str],
    after: Sequence[Block] = (),
) -> None:
    """Exits with 2 if an agent could not be asked, and with 1 if a result is not among the `good`."""

    def table() -> list[Block]:
        rows = [[f"{each.namespace}/{each.name}", State(each.result), each.message] for each in answers]
        return [Table(["Agent", "Result", "Message"], rows), *after]

    if selection.agent:
        show(output, answers[0], lambda: [answers[0].message, *after])
    else:
        show(output, Items(items=list(answers)), table)
    results = {answer.result for answer in answers}
    if not results <= set(good):
        raise SystemExit(2 if "Error" in results else 1)
