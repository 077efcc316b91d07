"""A proxy that mounts the callback, on a control plane without a kubelet. It serves no model."""

import json
import socket
import threading
from contextlib import suppress

import httpx

from dev.testbed.http_server import BackgroundServer, Handler
from dev.testbed.kube import ApiError
from dev.testbed.serving import LIST, PROXY_NS
from dev.testbed.workloads import manifest

_ANNOTATION = f"litellm.tiergate.dev/{LIST}"
_RUNNING = {"phase": "Running", "podIP": "127.0.0.1", "conditions": [{"type": "Ready", "status": "True"}]}


class StandInProxy:
    """Its one replica loads the list when it starts, and when its pod's annotation changes."""

    def __init__(self, kube):
        self._kube, self._done = kube, threading.Event()
        self._synced_for, self.revision = None, ""
        self.runs_callback, self.is_stuck = True, False
        self.report = {}  # Further fields of its answer.

    def __enter__(self):
        self._server = BackgroundServer(socket.create_server(("127.0.0.1", 0)), _Loaded, self)
        deployment = manifest("Deployment", "litellm", PROXY_NS, agent=None, mounts=LIST)
        pod = deployment["spec"]["template"]["spec"]
        pod["containers"][0]["ports"] = [{"containerPort": self._server.server_address[1]}]
        pod["volumes"].append({"name": "callback", "configMap": {"name": f"{LIST}-callback"}})
        pod["containers"][0]["volumeMounts"].append({"name": "callback", "mountPath": "/callback"})
        self._kube.apply(deployment)
        self._kubelet = threading.Thread(target=self._run_pods)
        self._kubelet.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._kubelet.join()
        self._server.stop()

    def nudge(self):
        return tuple(pod["metadata"].get("annotations", {}).get(_ANNOTATION) for pod in self._pods())

    def _pods(self):
        return self._kube.list("Pod", PROXY_NS, {"app": "litellm"})

    def _run_pods(self):
        while not self._done.wait(0.2):
            with suppress(ApiError, httpx.TransportError):  # The API server may be restarting.
                for pod in self._pods():
                    if "podIP" not in pod["status"]:
                        self._kube.patch(
                            "Pod", pod["metadata"]["name"], PROXY_NS, {"status": _RUNNING}, "status"
                        )
                nudge = self.nudge()
                is_due = nudge != self._synced_for and not self.is_stuck
                if is_due and (listed := self._kube.get("ConfigMap", LIST, PROXY_NS)):
                    self._synced_for = nudge
                    self.revision = listed["metadata"]["annotations"]["tiergate.dev/model-revision"]


class _Loaded(Handler):
    def do_GET(self):
        proxy = self.server.owner
        answer = {"revisions": [proxy.revision], "unset": [], "faults": []} | proxy.report
        found = proxy.runs_callback and self.path == "/tiergate/loaded"
        self.reply(200 if found else 404, json.dumps(answer if found else {}).encode(), {})
