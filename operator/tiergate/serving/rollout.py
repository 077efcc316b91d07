"""When a workload must be restarted for the published model, and whether that model is in use."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from enum import Enum, auto

from tiergate.api import names
from tiergate.api.base import Json, clip, digest_of
from tiergate.api.conditions import Claim
from tiergate.api.published import MODEL, Published
from tiergate.api.reasons import Reason
from tiergate.api.tierdecision import TierDecisionSpec
from tiergate.serving.workloads import Pod, Workload

_SERVER_MARGIN = timedelta(seconds=1)  # Timestamps are cut to whole seconds.
_OPERATOR_MARGIN = timedelta(minutes=2)  # Its clock is not the API server's, and a write takes time.

OBSTACLES = {
    Reason.PAUSED: "is paused. Resume it to replace its pods",
    Reason.ON_DELETE: "has the update strategy OnDelete. Delete its pods to replace them",
    Reason.PARTITIONED: "has a partition. Lower it to 0 to replace all of its pods",
    Reason.PROGRESS_DEADLINE_EXCEEDED: (
        "has passed its progress deadline. Find out why its new pods are not ready"
    ),
}


class RolloutAction(Enum):
    """What to do next about one workload."""

    RESTART = auto()
    CONFIRM = auto()
    WAIT = auto()


def short_digest(*parts: object) -> str:
    return digest_of(parts)[-16:]


def revision_of(data: Mapping[str, str], record: TierDecisionSpec, current: Published | None) -> str:
    """Names one change of the data. A return to earlier data is a new one, since pods may start in between.

    A ConfigMap that is deleted and written again for the same applied placement gets the name that it had.
    """
    if current and current.revision and current.data == data:
        return current.revision
    if current and current.sequence == record.sequence:
        return short_digest(data, current.revision)
    return short_digest(data, int(record.applied.since.timestamp()), *filter(None, [record.rerouted_in]))


def unchanged_since(config_map: Json) -> datetime | None:
    """A pod that was created after this time has loaded the ConfigMap's present data."""
    metadata = config_map["metadata"]
    created = datetime.fromisoformat(metadata["creationTimestamp"])
    bounds = []
    writes = [entry["time"] for entry in metadata.get("managedFields", ()) if "time" in entry]
    if writes:  # Exact, but every record moves it.
        bounds.append(datetime.fromisoformat(max(writes)) + _SERVER_MARGIN)
    if published_at := metadata.get("annotations", {}).get(names.PUBLISHED_AT_ANNOTATION):
        bounds.append(datetime.fromisoformat(published_at) + _OPERATOR_MARGIN)
    return max(created + _SERVER_MARGIN, min(bounds)) if bounds else None


def needs_a_look(workload: Workload, revision: str) -> bool:
    """Whether its pods have anything to settle. While it rolls, its own status says enough."""
    if workload.confirmed == revision:
        return False
    return workload.restarted_for != revision or (workload.rolled_out and workload.loads)


def next_step(
    workload: Workload, pods: Sequence[Pod], revision: str, since: datetime | None
) -> RolloutAction | None:
    if not needs_a_look(workload, revision):
        return None
    if any(pod.restarted_for != revision and (since is None or pod.created <= since) for pod in pods):
        return RolloutAction.WAIT if workload.restarted_for == revision else RolloutAction.RESTART
    if not workload.loads:
        return None
    return RolloutAction.CONFIRM if all(pod.loads for pod in pods) else RolloutAction.WAIT


def usage(agent: str, published: Published | None, workloads: Sequence[Workload]) -> Claim:
    """The InUse condition."""
    if published is None or not published.revision:
        return Claim(False, Reason.NOT_PUBLISHED, "The operator publishes no model.")
    if not workloads:
        label = f"{names.AGENT_LABEL}={agent}"
        return Claim(False, Reason.NO_WORKLOAD, f"No Deployment or StatefulSet here has the label {label}.")
    model = published.data.get(MODEL)
    faults = [(w, fault) for w in workloads if (fault := fault_of(w, agent, published.revision))]
    if faults:  # One that needs a person comes first.
        workload, (reason, cause) = min(faults, key=lambda each: each[1][0] == Reason.ROLLING_OUT)
        return Claim(False, reason, f"{model} is not in use everywhere: the {workload.title} {cause}.")
    if not any(workload.replicas for workload in workloads):
        return Claim(False, Reason.SCALED_TO_ZERO, f"No pod is wanted. Those that start will load {model}.")
    titles = ", ".join(workload.title for workload in workloads)
    return Claim(True, Reason.ROLLED_OUT, f"Every pod has loaded {model}: {titles}.")


def fault_of(workload: Workload, agent: str, revision: str) -> tuple[Reason, str] | None:
    if not workload.loads:
        return (
            Reason.NOT_REFERENCED,
            f"does not take MODEL from the ConfigMap {names.model_config_map(agent)}",
        )
    if workload.confirmed == revision:
        return (
            (Reason.NO_READY_PODS, "has no ready pod") if workload.replicas and not workload.ready else None
        )
    if workload.refusal:
        return (
            Reason.WRITE_REFUSED,
            f"cannot be rolled, since the API server refuses: {clip(workload.refusal, 700)}",
        )
    if workload.restarted_for != revision:
        return Reason.ROLLING_OUT, "may have pods that started before it was published"
    if workload.rolled_out:
        return Reason.ROLLING_OUT, "is stopping its old pods"
    if workload.obstacle:
        return workload.obstacle, OBSTACLES[workload.obstacle]
    return Reason.ROLLING_OUT, "is replacing its pods"
