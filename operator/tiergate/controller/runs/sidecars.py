"""The containers beside the runner, in which a team's harness or a model's code runs.

They are native sidecars: the runner starts only once they have, and the kubelet ends them after it.
"""

import zlib
from importlib import resources

from tiergate.api import names
from tiergate.api.base import Json
from tiergate.api.parts.programs import Harness, Language
from tiergate.controller.isolation.tasks import PodNeeds
from tiergate.controller.settings import Settings

RUNNER_PATH = "/boxes"

_FIRST_UID, _UIDS = 20_000, 40_000
_CODE_VOLUME_MIB = 64
_HARNESS_VOLUME = "2Gi"
_MOUNTS = {"in": names.BOX_IN, "out": names.BOX_OUT, "tmp": names.BOX_HOME, "shm": "/dev/shm"}


def containers(plan: PodNeeds, settings: Settings) -> list[Json]:
    # The kernel counts a uid's processes over the whole node, so runs must not share one.
    first_uid = _FIRST_UID + zlib.crc32(plan.run_id.encode()) % _UIDS
    return [
        _container(name, program, first_uid + number, settings)
        for number, (name, program) in enumerate(plan.boxes.items())
    ]


def volumes(plan: PodNeeds) -> list[Json]:
    # In memory, a full volume refuses a write. On disk, it would have the whole pod evicted.
    small = {"medium": "Memory", "sizeLimit": f"{_CODE_VOLUME_MIB}Mi"}
    large = {"sizeLimit": _HARNESS_VOLUME}
    return [
        {"name": f"{name}-{role}", "emptyDir": large if plan.harness and role != "shm" else small}
        for name in plan.boxes
        for role in _MOUNTS
    ]


def runner_mounts(plan: PodNeeds) -> list[Json]:
    return [
        {"name": f"{name}-{role}", "mountPath": f"{RUNNER_PATH}/{name}/{role}", "readOnly": role == "out"}
        for name in plan.boxes
        for role in ("in", "out")
    ]


def _container(name: str, program: Harness | Language, uid: int, settings: Settings) -> Json:
    script = (resources.files("tiergate.controller.runs") / "supervisor.sh").read_text()
    kept = "results" if isinstance(program, Harness) else ""
    return {
        "name": name,
        "image": program.image or settings.runner_image,
        "imagePullPolicy": settings.runner_pod.image_pull_policy,
        "restartPolicy": "Always",
        # The kubelet reads $$ as $.
        "command": ["sh", "-c", script.replace("$", "$$"), "supervisor", names.BOX_IN, names.BOX_OUT, kept],
        "resources": _resources(program),
        "volumeMounts": [
            {"name": f"{name}-{role}", "mountPath": path, "readOnly": role == "in"}
            for role, path in _MOUNTS.items()
        ],
        "securityContext": {
            "runAsUser": uid,
            "runAsGroup": uid,
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }


def _resources(program: Harness | Language) -> Json:
    if isinstance(program, Harness):
        cpus, requested, limit = program.cpus, program.memory_mib // 2, program.memory_mib
    else:
        # Above a process's own limit, which must bite first: cgroup v2 kills a whole container.
        cpus, requested, limit = 1, program.memory_mib, 2 * program.memory_mib + 3 * _CODE_VOLUME_MIB
    return {
        "requests": {"cpu": "250m", "memory": f"{requested}Mi"},
        "limits": {"cpu": str(cpus), "memory": f"{limit}Mi"},
    }
