"""`tiergate operator`: turns flags into Settings, and starts the controller."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
import yaml
from pydantic import ValidationError

from tiergate.api.base import explain, format_duration, parse_duration
from tiergate.controller.settings import RunnerPod, Settings
from tiergate.gate.records.limits import Retention

Command = Callable[..., None]
_FILE = click.Path(dir_okay=False, path_type=Path)


def _duration(name: str, default: timedelta, text: str) -> Callable[[Command], Command]:
    return click.option(
        name, type=parse_duration, metavar="DURATION", default=format_duration(default), help=text
    )


def _address(value: str) -> tuple[str, int]:
    host, _, port = value.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise ValueError("expected HOST:PORT, or :PORT for every interface")
    return host.strip("[]"), int(port)


def _base_url(value: str) -> str:
    url = urlsplit(value)
    if value and (url.scheme not in ("http", "https") or not url.hostname or url.query or url.username):
        raise click.BadParameter("expected an http or https URL, without credentials or a query")
    return value.rstrip("/")


def _runner_pod(value: str) -> RunnerPod:
    try:
        return RunnerPod.model_validate(yaml.safe_load(value) or {})
    except ValidationError as error:
        raise ValueError(explain(error)) from None
    except yaml.YAMLError:
        raise ValueError("expected JSON or YAML") from None


@click.command(context_settings={"show_default": True})
@click.option(
    "--runs-namespace", required=True, metavar="NS", help="Where eval Jobs run, and provider keys are."
)
@click.option("--runner-image", required=True, metavar="IMAGE", help="The tiergate image that eval Jobs run.")
@click.option(
    "--runner-pod",
    type=_runner_pod,
    default="{}",
    metavar="JSON",
    help="Resources and scheduling of eval pods, as under `runner` in the chart.",
)
@_duration("--run-deadline", Settings.run_deadline, "How long a run may ask models.")
@_duration("--start-timeout", Settings.start_timeout, "How long an eval pod may take to start.")
@_duration("--restore-settle", Settings.restore_settle, "How long to wait after the last restored record.")
@_duration("--watch-timeout", Settings.watch_timeout, "A watch that is silent this long is opened again.")
@click.option(
    "--keep-records", type=click.IntRange(5), default=Retention.records, help="Newest records kept per agent."
)
@click.option(
    "--keep-changes",
    type=click.IntRange(1),
    default=Retention.changes,
    help="Applied changes kept per agent.",
)
@_duration("--keep-deleted", Retention.deleted_agents, "How long a deleted agent's records are kept.")
@click.option(
    "--namespace", "namespaces", multiple=True, default=["*"], metavar="PATTERN", help="Namespaces to serve."
)
@click.option(
    "--exclude-namespace",
    "excluded_namespaces",
    multiple=True,
    metavar="PATTERN",
    help="Namespaces to leave.",
)
@click.option(
    "--kubeconfig", metavar="FILE", help="Default: $KUBECONFIG, the pod's service account, or ~/.kube/config."
)
@click.option("--context", metavar="NAME", help="The kubeconfig context.")
@click.option(
    "--listen", type=_address, metavar="HOST:PORT", help="Serve /metrics, /healthz and /readyz here."
)
@click.option(
    "--lease", metavar="NAME", help="Reconcile only while holding this Lease in the runs namespace."
)
@click.option(
    "--admission-policy", default=Settings.admission_policy, metavar="NAME", help="The policy to look for."
)
@click.option(
    "--workers", type=click.IntRange(1, 256), default=Settings.workers, help="Reconciles at a time."
)
@click.option(
    "--content-workers",
    type=click.IntRange(1, 64),
    default=Settings.content_workers,
    help="Processes that read EvalSets, build inputs and judge reports.",
)
@_duration("--worker-cpu", Settings.worker_cpu, "The CPU time that one task of such a process may take.")
@click.option(
    "--worker-memory-mib",
    type=click.IntRange(128),
    default=Settings.worker_memory_mib,
    help="The memory that each such process may take.",
)
@click.option(
    "--rollout/--no-rollout",
    default=Settings.rollout,
    show_default=True,
    help="Restart the workloads labelled tiergate.dev/agent on a change.",
)
@click.option("--litellm-namespace", default="", metavar="NS", help="Keep a LiteLLM model_list here.")
@click.option(
    "--litellm-config-map", default=Settings.litellm_config_map, metavar="NAME", help="The list's name."
)
@click.option(
    "--litellm-deployment",
    default=Settings.litellm_deployment,
    metavar="NAME",
    help="The proxy; empty rolls none.",
)
@_duration("--litellm-batch", Settings.litellm_batch, "How long changes to the list are collected.")
@click.option(
    "--prometheus-url",
    type=_base_url,
    default="",
    metavar="URL",
    help="Where policy.watch sends its queries.",
)
@click.option("--prometheus-token-file", type=_FILE, help="A bearer token for Prometheus.")
@click.option(
    "--prometheus-ca-file", type=_FILE, help="The authorities that Prometheus's certificate is from."
)
@click.option("--prometheus-tenant", default="", metavar="ID", help="Sent as X-Scope-OrgID, as Mimir needs.")
@click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"]),
    default="info",
    help="Records are always logged.",
)
def command(
    keep_records: int, keep_changes: int, keep_deleted: timedelta, log_level: str, **options: Any
) -> None:
    """Run the operator, in a pod or from a kubeconfig."""
    import uvloop  # Its TLS takes a tenth off the time of a large fleet.

    from tiergate.controller import app
    from tiergate.controller.telemetry import logs  # kopf and the Kubernetes client take seconds to import.
    from tiergate.kube.credentials import NoCredentials

    logs.configure(log_level)
    settings = Settings(retention=Retention(keep_records, keep_changes, keep_deleted), **options)
    try:
        uvloop.run(app.run(settings))
    except (NoCredentials, OSError) as error:
        raise click.ClickException(str(error)) from None
