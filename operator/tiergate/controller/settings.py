"""What the platform team sets when it starts the operator."""

from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from pathlib import Path

from pydantic import Field

from tiergate.api.base import Json, Model, digest_of
from tiergate.api.catalog import matches_any
from tiergate.gate.records.limits import Retention


class RunnerPod(Model):
    """How eval pods run. It comes from the platform, never from an EvalSet."""

    image_pull_policy: str = "IfNotPresent"
    image_pull_secrets: list[Json] = Field(default_factory=list)
    resources: Json = Field(
        default_factory=lambda: {
            "requests": {"cpu": "100m", "memory": "128Mi"},
            "limits": {"memory": "512Mi"},
        }
    )
    env: list[Json] = Field(default_factory=list)
    pod_labels: dict[str, str] = Field(default_factory=dict)
    pod_annotations: dict[str, str] = Field(default_factory=dict)
    node_selector: dict[str, str] = Field(default_factory=dict)
    tolerations: list[Json] = Field(default_factory=list)
    affinity: Json = Field(default_factory=dict)
    priority_class_name: str = ""
    runtime_class_name: str = ""
    service_account_name: str = ""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The flags of `tiergate operator`, and their defaults."""

    runs_namespace: str
    runner_image: str
    runner_pod: RunnerPod = field(default_factory=RunnerPod)
    run_deadline: timedelta = timedelta(hours=1)
    start_timeout: timedelta = timedelta(minutes=2)
    restore_settle: timedelta = timedelta(seconds=30)
    watch_timeout: timedelta = timedelta(seconds=70)  # The API server sends a bookmark each minute.
    retention: Retention = field(default_factory=Retention)
    namespaces: list[str] = field(default_factory=lambda: ["*"])
    excluded_namespaces: list[str] = field(default_factory=list)
    kubeconfig: str | None = None
    context: str | None = None
    listen: tuple[str, int] | None = None
    lease: str | None = None
    admission_policy: str = "tiergate"
    workers: int = 16
    content_workers: int = 2
    worker_cpu: timedelta = timedelta(seconds=60)
    worker_memory_mib: int = 640
    rollout: bool = True
    litellm_namespace: str = ""
    litellm_config_map: str = "tiergate-models"
    litellm_deployment: str = "litellm"
    litellm_batch: timedelta = timedelta(seconds=10)
    prometheus_url: str = ""
    prometheus_token_file: Path | None = None
    prometheus_ca_file: Path | None = None
    prometheus_tenant: str = ""

    @property
    def installation(self) -> str:
        """A name that no other installation in the cluster has."""
        return self.admission_policy

    def serves(self, namespace: str) -> bool:
        return matches_any(namespace, self.namespaces) and not matches_any(
            namespace, self.excluded_namespaces
        )

    @cached_property
    def runner_digest(self) -> str:
        pod = self.runner_pod.model_dump(mode="json", exclude_defaults=True)
        return digest_of([self.runner_image, pod, str(self.run_deadline), str(self.start_timeout)])
