"""Runs a kubeconfig's credential plugin as kubectl does. The client library hides its prompts and faults."""

import asyncio
import base64
import json
import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from subprocess import DEVNULL, PIPE

from tiergate.api.base import Json
from tiergate.kube import clock
from tiergate.kube.kubeconfig import Context, NoCredentials

_STATIC_FIELDS = {"token", "username", "client-certificate", "client-certificate-data"}
_CLUSTER_FIELDS = (
    "server",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "certificate-authority-data",
    "proxy-url",
)
_EXTENSION = "client.authentication.k8s.io/exec"


@dataclass(frozen=True)
class Issued:
    """What a plugin gave, as the fields of a kubeconfig's user."""

    plugin: Json
    fields: Json
    expires_at: datetime | None

    def is_good_for(self, context: Context) -> bool:
        unexpired = self.expires_at is None or clock.now() < self.expires_at
        return unexpired and self.plugin == context.user["exec"]


def needs_plugin(context: Context) -> bool:
    """Credentials in the file come first."""
    return "exec" in context.user and not _STATIC_FIELDS & context.user.keys()


async def run_plugin(context: Context) -> Issued:
    plugin = context.user["exec"]
    command, mode = plugin["command"], plugin.get("interactiveMode")
    interactive = mode != "Never" and os.isatty(0)
    if mode == "Always" and not interactive:
        raise _failed(f"{command} needs a terminal")
    spec: Json = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(context.cluster)
    request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    env = {**os.environ, **{each["name"]: each["value"] for each in plugin.get("env") or ()}}
    try:
        # It keeps our stderr, where it may ask the user to log in.
        process = await asyncio.create_subprocess_exec(
            command,
            *plugin.get("args") or (),
            stdin=None if interactive else DEVNULL,
            stdout=PIPE,
            env=env | {"KUBERNETES_EXEC_INFO": json.dumps(request)},
        )
    except OSError as error:
        hint = " ".join((plugin.get("installHint") or "").split())
        raise _failed(f"{command}: {error.strerror}. {hint}".rstrip()) from None
    output, _ = await process.communicate()
    if process.returncode:
        raise _failed(f"{command} exited with {process.returncode}")
    try:
        return _issued(plugin, json.loads(output))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise _failed(f"{command} printed no {plugin['apiVersion']} token or certificate") from None


def _issued(plugin: Json, answer: Json) -> Issued:
    status = answer["status"]
    fields = {"token": status["token"]} if status.get("token") else {}
    if status.get("clientCertificateData"):
        fields["client-certificate-data"] = _encoded(status["clientCertificateData"].encode())
        fields["client-key-data"] = _encoded(status["clientKeyData"].encode())
    if not fields or answer["apiVersion"] != plugin["apiVersion"]:
        raise ValueError
    expiry = status.get("expirationTimestamp")
    return Issued(plugin, fields, datetime.fromisoformat(expiry) if expiry else None)


def _cluster_info(cluster: Json) -> Json:
    info = {key: cluster[key] for key in _CLUSTER_FIELDS if key in cluster}
    if path := cluster.get("certificate-authority"):
        info.setdefault("certificate-authority-data", _encoded(Path(path).read_bytes()))
    extensions = {each["name"]: each["extension"] for each in cluster.get("extensions", ())}
    return info | {"config": extensions.get(_EXTENSION)}


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _failed(cause: str) -> NoCredentials:
    return NoCredentials(f"the kubeconfig's credential plugin failed: {cause}")
