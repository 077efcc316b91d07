"""Which workloads in a namespace have an agent's published model, and what it takes for the others."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from tiergate.api import names
from tiergate.api.base import Json
from tiergate.api.meta import Condition
from tiergate.api.reasons import Reason
from tiergate.serving.rollout import OBSTACLES, fault_of, unchanged_since
from tiergate.serving.workloads import (
    Workload,
    loaded_at_start,
    may_run,
    owner_of,
    pod_selector,
    read_workload,
    workload_key,
)

State = Literal["RolledOut", "RollingOut", "NotRestarted"]
_Key = tuple[str, str]  # A kind and a name.
_NO_PARTITION = """-p '{"spec":{"updateStrategy":{"rollingUpdate":{"partition":0}}}}'"""


class Uptake(NamedTuple):
    """One workload. `cause` continues a sentence about it, and `command` replaces its pods."""

    kind: str
    name: str
    state: State
    cause: str = ""
    command: str | None = None


class Namespace:
    """The Deployments and StatefulSets of one namespace, each with its kind, and its pods."""

    def __init__(self, name: str, workloads: Sequence[tuple[str, Json]], pods: Sequence[Json]) -> None:
        self.name = name
        self.bodies = {(kind, body["metadata"]["name"]): body for kind, body in workloads}
        self.labelled: dict[str, list[_Key]] = defaultdict(list)  # By agent.
        self.loading: dict[str, dict[_Key, list[Json]]] = defaultdict(dict)  # By ConfigMap, then by owner.
        for key, body in self.bodies.items():
            self.labelled[body["metadata"].get("labels", {}).get(names.AGENT_LABEL)].append(key)
        known = {workload_key(*key): key for key in self.bodies}
        for pod in filter(may_run, pods):
            owner = owner_of(pod) or ("Pod", pod["metadata"]["name"])
            for config_map in loaded_at_start(pod["spec"]):
                self.loading[config_map].setdefault(known.get(workload_key(*owner), owner), []).append(pod)


def uptake(agent: str, config_map: Json, in_use: Condition | None, found: Namespace) -> Iterator[Uptake]:
    """`in_use` is the agent's condition, which is absent while the operator rolls nothing."""
    loaded, since = names.model_config_map(agent), unchanged_since(config_map)
    revision = config_map["metadata"].get("annotations", {}).get(names.REVISION_ANNOTATION, "")
    labelled, loading = found.labelled[agent], found.loading[loaded]
    for key in sorted({*loading, *(labelled if in_use else ())}):
        (kind, name), old = key, _older(loading.get(key, []), since)
        if (body := found.bodies.get(key)) is None:
            yield _left_alone(key, old, *_other_kind(kind, name, old, found.name))
            continue
        workload = read_workload(kind, body, loaded)
        if in_use is None or key not in labelled:
            why = "rollouts are off" if in_use is None else f"it lacks the label {names.AGENT_LABEL}={agent}"
            command = _command(workload, body, restart=True)
            yield _left_alone(key, old, why, command, reloaded=_has_reloader(body, loaded))
        elif workload.replicas or key in loading:
            yield _rolled(workload, body, fault_of(workload, agent, revision), in_use)


def _other_kind(kind: str, name: str, old: list[Json], namespace: str) -> tuple[str, str]:
    why = "it has no controller to create it again" if kind == "Pod" else f"the operator rolls no {kind}"
    if kind == "DaemonSet":
        return why, f"kubectl rollout restart daemonset/{name} -n {namespace}"
    return why, f"kubectl delete pod {' '.join(pod['metadata']['name'] for pod in old)} -n {namespace}"


def _older(pods: list[Json], since: datetime | None) -> list[Json]:
    created = (datetime.fromisoformat(pod["metadata"]["creationTimestamp"]) for pod in pods)
    return [pod for pod, at in zip(pods, created, strict=True) if since is None or at <= since]


def _rolled(workload: Workload, body: Json, fault: tuple[Reason, str] | None, in_use: Condition) -> Uptake:
    if fault is None:
        return Uptake(workload.kind, workload.name, "RolledOut")
    reason, cause = fault
    if reason in OBSTACLES or reason == Reason.NOT_REFERENCED:
        command = _command(workload, body, restart=False) if reason in OBSTACLES else None
        return Uptake(workload.kind, workload.name, "NotRestarted", cause, command)
    if in_use.reason == Reason.WRITE_REFUSED and f"the {workload.title} " in in_use.message:
        cause = "cannot be rolled, since the API server refuses the operator"
        return Uptake(
            workload.kind, workload.name, "NotRestarted", cause, _command(workload, body, restart=True)
        )
    return Uptake(workload.kind, workload.name, "RollingOut", cause)


def _left_alone(key: _Key, old: list[Json], why: str, command: str, *, reloaded: bool = False) -> Uptake:
    if not old:
        return Uptake(*key, "RolledOut")
    if all("deletionTimestamp" in pod["metadata"] for pod in old):
        return Uptake(*key, "RollingOut", "is stopping its old pods")
    if reloaded:
        return Uptake(*key, "RollingOut", "is left to Reloader, and still has old pods", command)
    return Uptake(*key, "NotRestarted", f"loads the model at start and will not be restarted: {why}", command)


def _has_reloader(body: Json, config_map: str) -> bool:
    annotations = body["metadata"].get("annotations", {})
    listed = annotations.get("configmap.reloader.stakater.com/reload", "").replace(" ", "").split(",")
    return config_map in listed or annotations.get("reloader.stakater.com/auto") == "true"


def _command(workload: Workload, body: Json, *, restart: bool) -> str:
    where = f"-n {body['metadata']['namespace']}"
    target = f"{workload.kind.lower()}/{workload.name} {where}"
    steps = {
        Reason.PAUSED: [f"kubectl rollout resume {target}"],
        Reason.PARTITIONED: [f"kubectl patch {target} {_NO_PARTITION}"],
    }.get(workload.obstacle or Reason.ROLLING_OUT, [])
    if restart:
        steps.append(f"kubectl rollout restart {target}")
    if workload.obstacle == Reason.ON_DELETE:
        steps = [f"kubectl delete pod -l '{pod_selector(body)}' {where}"]
    return " && ".join(steps) or f"kubectl describe {target}"
