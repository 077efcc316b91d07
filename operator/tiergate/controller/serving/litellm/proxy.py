"""Gets a revision of the list into the LiteLLM proxy: through its callback, or else by rolling it."""

import asyncio
import logging
import time
from contextlib import suppress

import httpx

from tiergate.api import names
from tiergate.api.base import Json
from tiergate.api.conditions import Claim
from tiergate.controller.settings import Settings
from tiergate.kube import clock
from tiergate.kube.client import DEPLOYMENT, POD, Kube, NotFound, Rejected
from tiergate.serving.litellm.replicas import NoReport, Replicas, Report, must_roll, proxy_usage
from tiergate.serving.workloads import Workload, pod_selector, read_workload

log = logging.getLogger(__name__)

_LITELLMS_PORT = 4000
_REPORT_PATH = "/tiergate/loaded"
_REPORT_LIMIT = 64 << 10
_ANSWER_SECONDS = 2
_FIRST_PAUSE = 1  # The kubelet may have synced a pod just before it learnt of the new list.


class Proxy:
    """The proxy's Deployment, and what its pods have reported to this leader."""

    def __init__(self, kube: Kube, settings: Settings, http: httpx.AsyncClient) -> None:
        self._kube, self._http = kube, http
        self._namespace, self._name = settings.litellm_namespace, settings.litellm_deployment
        self._list = settings.litellm_config_map
        self._annotation = names.litellm_annotation(self._list)
        self._nudges: dict[str, tuple[str, float, float]] = {}  # By pod: the revision, when, and the pause.
        self.replicas = Replicas()

    async def read(self) -> Json | None:
        return await self._kube.get(DEPLOYMENT, self._namespace, self._name) if self._name else None

    def mounts_callback(self, deployment: Json | None) -> bool:
        callback = f"{self._list}-callback"
        return deployment is not None and read_workload(DEPLOYMENT.name, deployment, callback).loads

    async def roll(self, deployment: Json, revision: str) -> Claim:
        self.replicas = Replicas()
        return proxy_usage(await self._rolled(deployment, revision), revision, self._list)

    async def deliver(self, deployment: Json, revision: str) -> Claim:
        """Has each pod load the revision, and rolls the proxy only if one will not."""
        selected = self._kube.list(POD, self._namespace, labels=pod_selector(deployment))
        pods = {pod["metadata"]["name"]: pod async for pod in selected if _may_serve(pod)}
        if revision != self.replicas.revision and self.replicas.revision:  # No pod can have it yet.
            await self._nudge(pods, revision)
        ready = {name: pod for name, pod in pods.items() if _is_ready(pod)}
        answers = await asyncio.gather(*map(self._ask, ready.values()))
        self.replicas.note(dict(zip(ready, answers, strict=True)), revision, clock.now())
        behind = {*self.replicas.behind, *(pods.keys() - ready.keys())}
        await self._nudge({name: pods[name] for name in behind}, revision)
        self._nudges = {name: nudge for name, nudge in self._nudges.items() if name in pods}
        if self.replicas.need_a_roll:
            return self.replicas.usage(await self._rolled(deployment, revision), self._list)
        return self.replicas.usage(self._workload(deployment), self._list)

    async def _ask(self, pod: Json) -> Report | NoReport:
        try:
            url = httpx.URL(scheme="http", host=pod["status"]["podIP"], port=_port(pod), path=_REPORT_PATH)
            async with asyncio.timeout(_ANSWER_SECONDS), self._http.stream("GET", url) as reply:
                if reply.is_client_error:
                    return NoReport.NO_CALLBACK
                body = b""
                async for chunk in reply.aiter_raw():
                    if len(body := body + chunk) > _REPORT_LIMIT:
                        return NoReport.SILENT
            return Report.model_validate_json(body)
        except (httpx.HTTPError, TimeoutError, KeyError, ValueError):
            return NoReport.SILENT

    async def _nudge(self, pods: dict[str, Json], revision: str) -> None:
        """A changed annotation makes the kubelet update a pod's volumes now, and not in a minute or two."""
        now, due = time.monotonic(), []
        for name in pods:
            nudged, at, pause = self._nudges.get(name, ("", now, 0))
            if nudged != revision or now >= at + pause:
                self._nudges[name] = (revision, now, pause * 2 if nudged == revision else _FIRST_PAUSE)
                due.append(name)
        await asyncio.gather(*(self._annotate(name, f"{revision}-{time.time():.0f}") for name in due))

    async def _annotate(self, pod: str, value: str) -> None:
        """Through the status, since the right to patch a pod itself is the right to change its image."""
        patch = {"metadata": {"annotations": {self._annotation: value}}}
        try:
            with suppress(NotFound):
                await self._kube.merge_as(names.FIELD_MANAGER, POD, self._namespace, f"{pod}/status", patch)
        except Rejected as error:  # The kubelet's own sync may come in time, and else the proxy is rolled.
            log.warning("Cannot ask the kubelet to update the LiteLLM pod %s: %s", pod, error)

    async def _rolled(self, deployment: Json, revision: str) -> Workload:
        if must_roll(self._workload(deployment), revision):
            patch = {"spec": {"template": {"metadata": {"annotations": {self._annotation: revision}}}}}
            deployment = await self._kube.merge(DEPLOYMENT, deployment, patch)
            log.info("Restarted the LiteLLM proxy for the list's revision %s.", revision)
        return self._workload(deployment)

    def _workload(self, deployment: Json) -> Workload:
        return read_workload(DEPLOYMENT.name, deployment, self._list, self._annotation)


def _may_serve(pod: Json) -> bool:
    return "deletionTimestamp" not in pod["metadata"] and pod["status"].get("phase") not in (
        "Succeeded",
        "Failed",
    )


def _is_ready(pod: Json) -> bool:
    return any(
        (each["type"], each["status"]) == ("Ready", "True") for each in pod["status"].get("conditions", ())
    )


def _port(pod: Json) -> int:
    """Of the container that is called litellm, or else of the first: the port `http`, or else its first."""
    containers = pod["spec"]["containers"]
    ports = next((each for each in containers if each["name"] == "litellm"), containers[0]).get("ports")
    if not ports:
        return _LITELLMS_PORT
    return int(next((each for each in ports if each.get("name") == "http"), ports[0])["containerPort"])
