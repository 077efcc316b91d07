"""What a Job and its pod say of a run. A pod that cannot start never fails by itself, so this decides."""

from dataclasses import dataclass
from datetime import datetime

from tiergate.api.base import Json, clip
from tiergate.api.names import CODE_BOX_PREFIX, HARNESS_BOX_PREFIX, RUNNER_CONTAINER
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason

_CANNOT_START = {
    "ErrImagePull": Reason.IMAGE_PULL_FAILED,
    "ImagePullBackOff": Reason.IMAGE_PULL_FAILED,
    "ErrImageNeverPull": Reason.IMAGE_PULL_FAILED,
    "InvalidImageName": Reason.IMAGE_PULL_FAILED,
    "CreateContainerConfigError": Reason.POD_CONFIG_INVALID,
    "CreateContainerError": Reason.POD_CONFIG_INVALID,
    "RunContainerError": Reason.POD_CONFIG_INVALID,
}


@dataclass(frozen=True)
class Starting:
    """The runner has not started yet."""

    reason: Reason  # Of the Error that it becomes if it lasts.
    note: str = ""


@dataclass(frozen=True)
class Running:
    """The runner is running in this pod."""

    pod: str


@dataclass(frozen=True)
class Exited:
    """The runner has exited with code 0, which by itself proves nothing."""

    pod: str
    termination_message: str


def job_state(job: Json, pods: list[Json]) -> Starting | Running | Exited | Problem:
    owned = [
        pod
        for pod in pods
        if any(owner["uid"] == job["metadata"]["uid"] for owner in pod["metadata"].get("ownerReferences", ()))
    ]
    pod = min(owned, key=lambda pod: pod["metadata"]["creationTimestamp"], default=None)
    state = _runner_state(pod) if pod else {}
    if pod and state.get("terminated", {}).get("exitCode") == 0:
        return Exited(pod["metadata"]["name"], state["terminated"].get("message", ""))
    failed = _condition(job, "Failed") or _condition(job, "FailureTarget")
    if failed and failed.get("reason") == "DeadlineExceeded":
        return Problem(Reason.DEADLINE_EXCEEDED, "the Job ran past its deadline")
    if pod is None:
        over = failed or _condition(job, "Complete")
        return Problem(Reason.POD_LOST, "the Job's pod is gone") if over else Starting(Reason.POD_NOT_CREATED)
    if problem := _fault(pod, state) or _box_fault(pod):
        return problem
    if "running" in state:
        return Running(pod["metadata"]["name"])
    if unscheduled := _condition(pod, "PodScheduled", "False"):
        return Starting(Reason.UNSCHEDULABLE, f"its pod cannot be scheduled: {_message(unscheduled)}")
    return Starting(Reason.POD_NOT_STARTED)


def finished_at(job: Json) -> datetime | None:
    condition = _condition(job, "Complete") or _condition(job, "Failed")
    return datetime.fromisoformat(condition["lastTransitionTime"]) if condition else None


def _fault(pod: Json, state: Json) -> Problem | None:
    ended, waiting, status = state.get("terminated"), state.get("waiting", {}), pod.get("status", {})
    if ended and ended.get("reason") == "OOMKilled":
        return Problem(Reason.OOM_KILLED, "the runner ran out of memory; raise its limit")
    if "deletionTimestamp" in pod["metadata"]:
        return Problem(Reason.POD_LOST, "the Job's pod was deleted or evicted")
    if status.get("phase") == "Failed" and (status.get("reason") or not ended):
        return Problem(Reason.POD_LOST, f"the Job's pod failed: {_message(status)}")
    if ended:
        return Problem(
            Reason.RUNNER_FAILED, f"the runner exited with code {ended['exitCode']}: {_message(ended)}"
        )
    if reason := _CANNOT_START.get(waiting.get("reason", "")):
        return Problem(reason, f"the runner cannot start ({waiting['reason']}): {_message(waiting)}")
    return None


def _box_fault(pod: Json) -> Problem | None:
    """The kubelet would restart such a container for ever. One that generated code brought down, it may."""
    for status in pod.get("status", {}).get("initContainerStatuses", ()):
        name, state = status["name"], status.get("state", {})
        if not name.startswith((HARNESS_BOX_PREFIX, CODE_BOX_PREFIX)):
            continue
        waiting = state.get("waiting", {})
        if reason := _CANNOT_START.get(waiting.get("reason", "")):
            return Problem(
                reason, f"the container {name} cannot start ({waiting['reason']}): {_message(waiting)}"
            )
        # Its termination message is the program's to write, so it is never quoted.
        ended = state.get("terminated") or status.get("lastState", {}).get("terminated")
        if ended and ended.get("reason") == "StartError":
            return Problem(
                Reason.POD_CONFIG_INVALID, f"the container {name} cannot start; its image must have sh"
            )
        if ended and name.startswith(HARNESS_BOX_PREFIX):
            if ended.get("reason") == "OOMKilled":
                return Problem(
                    Reason.OOM_KILLED, f"the container {name} ran out of memory; raise its memoryMiB"
                )
            return Problem(Reason.HARNESS_ERROR, f"the container {name} exited with code {ended['exitCode']}")
    return None


def _runner_state(pod: Json) -> Json:
    """By name, so that an injected sidecar does no harm."""
    containers = pod.get("status", {}).get("containerStatuses", ())
    return next((c.get("state", {}) for c in containers if c["name"] == RUNNER_CONTAINER), {})


def _condition(body: Json, type_: str, status: str = "True") -> Json | None:
    conditions = body.get("status", {}).get("conditions") or ()
    return next((c for c in conditions if (c["type"], c["status"]) == (type_, status)), None)


def _message(source: Json) -> str:
    return clip(source.get("message") or source.get("reason") or "no cause given", 400).strip().rstrip(".")
