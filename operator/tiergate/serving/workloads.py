"""What rollouts need to know of Deployments, StatefulSets and their pods."""

from dataclasses import dataclass
from datetime import datetime

from tiergate.api.base import Json
from tiergate.api.names import REVISION_ANNOTATION
from tiergate.api.reasons import Reason

_OPERATORS = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}


@dataclass(frozen=True, kw_only=True)
class Workload:
    """A Deployment or StatefulSet, and how far its rollout has come."""

    kind: str
    name: str
    restarted_for: str | None  # The revision on its pod template.
    confirmed: str | None  # The revision on the workload itself: no pod with an older one is left.
    loads: bool  # Whether its template takes the model from the ConfigMap.
    replicas: int
    ready: int
    replaced: bool  # Every pod is of the current template, apart from those that are stopping.
    obstacle: Reason | None  # What keeps the others from being replaced.
    refusal: str | None = None  # The API server's answer to the last write.

    @property
    def title(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def rolled_out(self) -> bool:
        return self.replaced and self.ready >= self.replicas


@dataclass(frozen=True)
class Pod:
    """What tells whether a pod has loaded the published model."""

    created: datetime
    restarted_for: str | None
    loads: bool


def read_workload(kind: str, body: Json, config_map: str, annotation: str = REVISION_ANNOTATION) -> Workload:
    spec, status = body["spec"], body.get("status", {})
    observed = status.get("observedGeneration", 0) >= body["metadata"]["generation"]
    replicas, updated = spec["replicas"], status.get("updatedReplicas", 0)
    return Workload(
        kind=kind,
        name=body["metadata"]["name"],
        restarted_for=_annotation(spec["template"], annotation),
        confirmed=_annotation(body, annotation),
        loads=_loads(spec["template"]["spec"], config_map),
        replicas=replicas,
        ready=status.get("availableReplicas", 0),
        replaced=observed and updated >= max(replicas, status.get("replicas", 0)),
        obstacle=_obstacle(spec, status if observed else {}),
    )


def pod_selector(workload: Json) -> str:
    selector = workload["spec"]["selector"]
    terms = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()]
    for term in selector.get("matchExpressions", ()):
        terms.append(_OPERATORS[term["operator"]].format(term["key"], ",".join(term.get("values", ()))))
    return ",".join(terms)


def read_pods(workload: Workload, selected: list[Json], config_map: str) -> list[Pod]:
    """Its own pods that may still run. The selector can match others, such as a canary's."""
    return [
        Pod(
            datetime.fromisoformat(pod["metadata"]["creationTimestamp"]),
            _annotation(pod, REVISION_ANNOTATION),
            _loads(pod["spec"], config_map),
        )
        for pod in selected
        if may_run(pod) and not _is_anothers(pod, workload)
    ]


def may_run(pod: Json) -> bool:
    return pod["status"].get("phase") not in ("Succeeded", "Failed")


def owner_of(pod: Json) -> tuple[str, str] | None:
    """The kind and name of its controller."""
    owners = pod["metadata"].get("ownerReferences", ())
    return next(((each["kind"], each["name"]) for each in owners if each.get("controller")), None)


def workload_key(kind: str, name: str) -> tuple[str, str]:
    """The same for a Deployment and its ReplicaSets, which have its name, cut if very long, and a hash."""
    if kind == "ReplicaSet":
        kind, name = "Deployment", name.rpartition("-")[0]
    return kind, name[:200]


def _is_anothers(pod: Json, workload: Workload) -> bool:
    owner = owner_of(pod)  # With none, it is about to be adopted.
    return owner is not None and workload_key(*owner) != workload_key(workload.kind, workload.name)


def _annotation(obj: Json, name: str) -> str | None:
    annotations: dict[str, str] = obj.get("metadata", {}).get("annotations") or {}
    return annotations.get(name)


def _obstacle(spec: Json, status: Json) -> Reason | None:
    strategy = spec.get("updateStrategy", {})
    if spec.get("paused"):
        return Reason.PAUSED
    if strategy.get("type") == "OnDelete":
        return Reason.ON_DELETE
    if strategy.get("rollingUpdate", {}).get("partition"):
        return Reason.PARTITIONED
    if any(each.get("reason") == "ProgressDeadlineExceeded" for each in status.get("conditions", ())):
        return Reason.PROGRESS_DEADLINE_EXCEEDED
    return None


def loaded_at_start(pod: Json) -> set[str]:
    """The ConfigMaps of which a pod with this spec keeps what it first read. Other mounts are updated."""
    volumes, found = _volumes(pod), set()
    first = pod.get("initContainers", ())
    for container in (*pod["containers"], *first):
        sources = [each.get("valueFrom", {}).get("configMapKeyRef", {}) for each in container.get("env", ())]
        sources += [each.get("configMapRef", {}) for each in container.get("envFrom", ())]
        found |= {source["name"] for source in sources if "name" in source}
        ends = container in first and container.get("restartPolicy") != "Always"
        for mount in container.get("volumeMounts", ()):
            if ends or mount.get("subPath") or mount.get("subPathExpr"):
                found |= volumes.get(mount["name"], set())
    return found


def _volumes(pod: Json) -> dict[str, set[str]]:
    """The ConfigMaps in each volume."""
    return {
        volume["name"]: {
            source["configMap"].get("name")
            for source in (volume, *(volume.get("projected", {}).get("sources") or ()))
            if "configMap" in source
        }
        for volume in pod.get("volumes", ())
    }


def _loads(pod: Json, config_map: str) -> bool:
    volumes = {name for name, sources in _volumes(pod).items() if config_map in sources}
    return any(
        _has_variable(container, config_map)
        or any(mount["name"] in volumes for mount in container.get("volumeMounts", ()))
        for container in (*pod["containers"], *pod.get("initContainers", ()))
    )


def _has_variable(container: Json, config_map: str) -> bool:
    """A variable under `env` hides the one that `envFrom` brings."""
    env = container.get("env", ())
    references = [variable.get("valueFrom", {}).get("configMapKeyRef", {}) for variable in env]
    return any(
        ref.get("name") == config_map and ref["key"] in ("MODEL", "MODEL_TIER") for ref in references
    ) or any(
        source.get("configMapRef", {}).get("name") == config_map
        and all(variable["name"] != source.get("prefix", "") + "MODEL" for variable in env)
        for source in container.get("envFrom", ())
    )
