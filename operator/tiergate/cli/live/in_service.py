"""Waits until the pods of some agents have the models that were published for them, and says which do not."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from tiergate.api.agenttier import AgentTier
from tiergate.api.base import Json
from tiergate.api.conditions import ConditionType
from tiergate.api.meta import ObjectKey
from tiergate.api.output import OutputModel
from tiergate.api.published import MODEL, Published
from tiergate.cli.live.cluster import Cluster, parsed
from tiergate.cli.ui.output import Block, counted, some
from tiergate.cli.ui.terminal import note
from tiergate.kube.client import AGENT_TIER, CONFIG_MAP, DEPLOYMENT, POD, STATEFUL_SET, ApiError, Kind, Kube
from tiergate.serving.uptake import Namespace, State, uptake
from tiergate.stored.labels import role
from tiergate.stored.model_config_map import model_key, published_of

_NAMESPACES_AT_ONCE = 8
_POLL_SECONDS = 1


class WorkloadState(OutputModel):
    """A workload that has the agent's label, or loads its ConfigMap at start; or the agent's alias."""

    kind: str
    name: str
    state: State
    message: str
    command: str | None


class Serving(OutputModel):
    """What an agent's pods have. If that could not be seen, `unknown` says why and `model` is null."""

    model: str | None = None
    workloads: list[WorkloadState]
    unknown: str | None = None

    @property
    def is_complete(self) -> bool:
        return not self.unknown and all(each.state == "RolledOut" for each in self.workloads)


def await_workloads(
    cluster: Cluster, records: Mapping[ObjectKey, int], timeout: int
) -> dict[ObjectKey, Serving]:
    """`records` has the number of the record that changed each agent's model."""
    found: dict[ObjectKey, Serving] = {}
    deadline, waiting, has_said = time.monotonic() + timeout, dict(records), False
    while waiting:
        looks = cluster.run(_look_everywhere(cluster.kube, waiting))
        found |= {key: serving for key, (serving, _) in looks.items()}
        waiting = {key: records[key] for key, (_, may_change) in looks.items() if may_change}
        if not waiting or time.monotonic() >= deadline:
            break
        rolling = [f"{w.kind} {w.name}" for key in waiting for w in found[key].workloads if _rolls(w)]
        if rolling and not has_said:
            has_said = True
            note(f"The change is published. Waiting up to {timeout} s for: {some(rolling)}.")
            for line in _faults(found, ("NotRestarted",)):  # In an incident, these cannot wait.
                note(line)
        time.sleep(_POLL_SECONDS)
    return found


def _rolls(workload: WorkloadState) -> bool:
    return workload.state == "RollingOut"


async def _look_everywhere(
    kube: Kube, records: Mapping[ObjectKey, int]
) -> dict[ObjectKey, tuple[Serving, bool]]:
    slots = asyncio.Semaphore(_NAMESPACES_AT_ONCE)
    grouped: dict[str, dict[ObjectKey, int]] = defaultdict(dict)
    for key, number in records.items():
        grouped[key.namespace][key] = number

    async def look(namespace: str) -> dict[ObjectKey, tuple[Serving, bool]]:
        async with slots:
            try:
                return await _look(kube, namespace, grouped[namespace])
            except ApiError as error:  # The change is made, so this must not hide it.
                return dict.fromkeys(
                    grouped[namespace], (Serving(workloads=[], unknown=str(error)), error.status != 403)
                )

    return {key: each for part in await asyncio.gather(*map(look, grouped)) for key, each in part.items()}


async def _look(
    kube: Kube, namespace: str, records: Mapping[ObjectKey, int]
) -> dict[ObjectKey, tuple[Serving, bool]]:
    """What each agent's pods have, and whether to wait could change that."""

    async def every(kind: Kind, labels: str = "") -> dict[str, Json]:
        return {body["metadata"]["name"]: body async for body in kube.list(kind, namespace, labels=labels)}

    config_maps, agents = await every(CONFIG_MAP, role("model")), await every(AGENT_TIER)
    workloads = [(k.name, body) for k in (DEPLOYMENT, STATEFUL_SET) for body in (await every(k)).values()]
    objects = Namespace(namespace, workloads, list((await every(POD)).values()))
    found = {}
    for key, number in records.items():
        config_map = config_maps.get(model_key(key).name)
        if key.name not in agents or config_map is None or not _has(published_of(config_map), number):
            found[key] = (
                Serving(workloads=[], unknown="the operator has not published the change"),
                key.name in agents,
            )
            continue
        status = parsed(AgentTier, agents[key.name]).status
        in_use = status.condition(ConditionType.IN_USE)
        states = [
            WorkloadState(
                kind=each.kind,
                name=each.name,
                state=each.state,
                message=f"The {each.kind} {namespace}/{each.name} {each.cause or 'has loaded it'}.",
                command=each.command,
            )
            for each in uptake(key.name, config_map, in_use, objects)
        ]
        if status.alias_sequence is not None:
            states.append(_alias(key, has_loaded=status.alias_sequence >= number))
        found[key] = Serving(model=config_map["data"][MODEL], workloads=states), any(map(_rolls, states))
    return found


def _alias(agent: ObjectKey, *, has_loaded: bool) -> WorkloadState:
    alias = f"{agent.namespace}.{agent.name}"
    cause = "is loaded on every replica" if has_loaded else "is not known to be on every replica yet"
    advice = "" if has_loaded else " The catalog's LiteLLM condition says why."
    return WorkloadState(
        kind="LiteLLM alias",
        name=alias,
        state="RolledOut" if has_loaded else "RollingOut",
        message=f"The LiteLLM alias {alias} {cause}.{advice}",
        command=None,
    )


def _has(published: Published, record: int) -> bool:
    return published.sequence >= record or bool(published.unrecorded)


def serving_blocks(found: Mapping[ObjectKey, Serving]) -> Iterator[Block]:
    """One line for each model, and one for each workload that needs a look."""
    done: dict[str | None, int] = defaultdict(int)
    unseen: dict[str, list[str]] = defaultdict(list)
    for key, serving in found.items():
        if serving.unknown:
            unseen[serving.unknown].append(str(key))
        elif serving.is_complete or any(each.state == "RolledOut" for each in serving.workloads):
            done[serving.model] += sum(each.state == "RolledOut" for each in serving.workloads)
    for model, count in done.items():
        if count:
            yield f"{model} now serves in {counted(count, 'workload')}."
        else:
            yield f"{model} is published, and no pod needs a restart to get it."
    for why, agents in unseen.items():
        yield f"The pods of {some(agents)} may still have the old model. They could not be checked: {why}"
    if faults := list(_faults(found, ("NotRestarted", "RollingOut"))):
        yield "These may still serve the old model:"
        yield from faults


def _faults(found: Mapping[ObjectKey, Serving], states: Sequence[State]) -> Iterator[str]:
    for workload in (each for serving in found.values() for each in serving.workloads):
        if workload.state in states:
            yield workload.message + (f" Run: {workload.command}" if workload.command else "")
