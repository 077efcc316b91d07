"""The manifests of one run in the runs namespace: its Job, and the ConfigMaps of its frozen input."""

from collections.abc import Iterable

from tiergate.api import names
from tiergate.api.base import Json
from tiergate.api.evalrun import Run
from tiergate.api.meta import ObjectKey
from tiergate.controller.isolation.tasks import PodNeeds
from tiergate.controller.runs import sidecars
from tiergate.controller.settings import Settings
from tiergate.kube import client
from tiergate.kube.cache import Cached
from tiergate.stored.labels import labels_for

_INPUT_PATH = "/input"
_REPORTING_SECONDS = 60  # After the runner's own deadline, so that it can report what it has.
_ORPHAN_SECONDS = 24 * 3600  # Only if the operator never comes back to delete the Job.
_RUNS_CODE = {f"{names.GROUP}/runs-code": "true"}  # The chart's NetworkPolicy selects it.
# An eviction interrupts a run. The platform's own annotations win.
_NOT_EVICTED = {
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}


def job_name(run: Run) -> str:
    return f"eval-{run.agent[:32].replace('.', '-').rstrip('-')}-{run.id}"


def run_id_of(body: Json) -> str:
    return str(body["metadata"]["labels"].get(names.RUN_LABEL, ""))


def launched_by(body: Json) -> int:
    """The number of the state that launched the object's run."""
    sequence = body["metadata"].get("annotations", {}).get(names.SEQUENCE_ANNOTATION, "")
    return int(sequence) if sequence.isdecimal() else 0


def of_run(entries: Iterable[Cached], run_id: str) -> list[Json]:
    bodies = (entry.body() for entry in entries)
    return [body for body in bodies if run_id_of(body) == run_id]


def input_config_map(owner: ObjectKey, run: Run, number: int, data: Json, settings: Settings) -> Json:
    metadata = run_metadata(owner, run, f"{job_name(run)}-{number:03d}", "input", settings)
    return client.CONFIG_MAP.new(metadata, immutable=True, binaryData=data)


def job(owner: ObjectKey, run: Run, plan: PodNeeds, inputs: list[str], settings: Settings) -> Json:
    pod = settings.runner_pod
    optional = {
        "initContainers": sidecars.containers(plan, settings),
        "imagePullSecrets": pod.image_pull_secrets,
        "nodeSelector": pod.node_selector,
        "tolerations": pod.tolerations,
        "affinity": pod.affinity,
        "priorityClassName": pod.priority_class_name,
        "runtimeClassName": pod.runtime_class_name,
        "serviceAccountName": pod.service_account_name,
    }
    sources = [{"configMap": {"name": name}} for name in inputs]
    metadata = run_metadata(owner, run, job_name(run), "runner", settings)
    template = {
        "metadata": {
            "labels": {**pod.pod_labels, **metadata["labels"], **(_RUNS_CODE if plan.boxes else {})},
            "annotations": _NOT_EVICTED | pod.pod_annotations,
        },
        "spec": {
            "restartPolicy": "Never",
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "terminationGracePeriodSeconds": 5,
            # No uid: the image has one, and OpenShift refuses any but those that it assigns.
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [_runner(plan, settings)],
            "volumes": [{"name": "input", "projected": {"sources": sources}}, *sidecars.volumes(plan)],
            **{field: value for field, value in optional.items() if value},
        },
    }
    deadline = int((settings.start_timeout + settings.run_deadline).total_seconds()) + _REPORTING_SECONDS
    return client.JOB.new(
        metadata,
        spec={
            "backoffLimit": 0,
            "activeDeadlineSeconds": deadline,
            "ttlSecondsAfterFinished": _ORPHAN_SECONDS,
            "template": template,
        },
    )


def _runner(plan: PodNeeds, settings: Settings) -> Json:
    keys = {
        names.key_variable(endpoint.name): endpoint.api_key_secret_ref.to_json()
        for endpoint in plan.endpoints
        if endpoint.api_key_secret_ref
    }
    return {
        "name": names.RUNNER_CONTAINER,
        "image": settings.runner_image,
        "imagePullPolicy": settings.runner_pod.image_pull_policy,
        "command": ["tiergate-runner"],
        "args": [
            *("--input", _INPUT_PATH),
            *("--termination-log", "/dev/termination-log"),
            *("--deadline", str(int(settings.run_deadline.total_seconds()))),
            *(("--boxes", sidecars.RUNNER_PATH) if plan.boxes else ()),
        ],
        "env": [
            *settings.runner_pod.env,
            *({"name": name, "valueFrom": {"secretKeyRef": secret}} for name, secret in keys.items()),
        ],
        "resources": settings.runner_pod.resources,
        "volumeMounts": [
            {"name": "input", "mountPath": _INPUT_PATH, "readOnly": True},
            *sidecars.runner_mounts(plan),
        ],
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }


def run_metadata(owner: ObjectKey, run: Run, name: str, role: str, settings: Settings) -> Json:
    return {
        "name": name,
        "namespace": settings.runs_namespace,
        "labels": {
            **labels_for(owner, role),
            names.NAMESPACE_LABEL: owner.namespace,
            names.RUN_LABEL: run.id,
        },
        "annotations": {
            names.SEQUENCE_ANNOTATION: str(run.sequence),
            names.CATALOG_ANNOTATION: run.candidate.catalog,
        },
    }
