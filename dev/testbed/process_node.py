"""A test-only node that runs the pods of Jobs as local processes.

It has no images, isolation or resource limits, and runs only a pod's first container, once.
"""

import io
import os
import secrets
import shutil
import socket
import ssl
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from dev.testbed.http_server import BackgroundServer, Handler
from dev.testbed.process_pod import ProcessPod


class ProcessNode:
    """Commands are looked up in `bin_dir` (by default, beside this Python), then on the system's path."""

    def __init__(self, control_plane, bin_dir=None):
        self.name = f"process-node-{secrets.token_hex(3)}"
        self.kube = control_plane.kube
        self.directory = control_plane.directory / self.name
        self.path = os.pathsep.join([str(bin_dir or Path(sys.executable).parent), os.defpath])
        self.stopped = threading.Event()
        self._certificate = control_plane.serving_certificate
        self._pods: dict[str, ProcessPod] = {}
        self._lock = threading.Lock()
        self._interceptors = []

    def __enter__(self):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self._certificate)
        listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        listener = tls.wrap_socket(listener, server_side=True, do_handshake_on_connect=False)
        self._server = BackgroundServer(listener, _LogsHandler, self)
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": listener.getsockname()[1]}},
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        self.kube.create(
            {"apiVersion": "v1", "kind": "Node", "metadata": {"name": self.name}, "status": status}
        )
        threading.Thread(target=self._follow_pods, daemon=True).start()
        return self

    def __exit__(self, *_):
        with self._lock:
            self.stopped.set()
        for pod in self._pods.values():
            pod.end()
        for pod in self._pods.values():
            pod.join()
        self._server.stop()
        shutil.rmtree(self.directory, ignore_errors=True)
        self.kube.delete("Node", self.name)

    @contextmanager
    def intercept(self, fn):
        """For pods that start within the block, run the argv that `fn(pod, argv)` returns, unless None.

        The argv that `fn` gets already holds local paths.
        """
        self._interceptors.append(fn)
        try:
            yield
        finally:
            self._interceptors.remove(fn)

    def command_for(self, pod, argv):
        for fn in self._interceptors[::-1]:
            if (replacement := fn(pod, list(argv))) is not None:
                return replacement
        return argv

    def pod_named(self, ns, name) -> ProcessPod | None:
        pods = list(self._pods.values())
        return next((p for p in pods if (p.metadata["namespace"], p.metadata["name"]) == (ns, name)), None)

    def log_of(self, ns, name) -> bytes | None:
        pod = self.pod_named(ns, name)
        return pod.sandbox.log.read_bytes() if pod and pod.sandbox.log.exists() else None

    def _follow_pods(self):
        for change, pod in self.kube.watch("Pod", stop=self.stopped):
            with self._lock:
                if not self.stopped.is_set():
                    self._on_change(change, pod)

    def _on_change(self, change, pod):
        metadata = pod["metadata"]
        uid = metadata["uid"]
        if change == "DELETED":
            if uid in self._pods:
                self._pods.pop(uid).end()
            return
        if uid not in self._pods and self._should_run(pod):
            self._pods[uid] = ProcessPod(self, pod)
            self._pods[uid].start()
        if uid in self._pods and "deletionTimestamp" in metadata:
            self._pods[uid].end(metadata["deletionGracePeriodSeconds"])

    def _should_run(self, pod):
        owners = pod["metadata"].get("ownerReferences", [])
        return not pod["spec"].get("nodeName") and any(owner["kind"] == "Job" for owner in owners)


class _LogsHandler(Handler):
    """The kubelet's /containerLogs/NAMESPACE/POD/CONTAINER, which the API server calls for `pods/log`."""

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        match url.path.split("/"):
            case ["", "containerLogs", ns, pod, _]:
                found, log = self.server.owner.pod_named(ns, pod), self.server.owner.log_of(ns, pod)
            case _:
                self.reply(404, b"404 page not found", {})
                return
        if log is None:
            self.reply(400, f'the container in pod "{pod}" is waiting to start'.encode(), {})
            return
        if query.get("follow") == "true":
            self._follow(found)
            return
        if "tailLines" in query:
            lines = io.BytesIO(log).readlines()
            log = b"".join(lines[max(0, len(lines) - int(query["tailLines"])) :])
        self.reply(200, log[: int(query.get("limitBytes", len(log)))], {"Content-Type": "text/plain"})

    def _follow(self, pod):
        """Until the container has ended."""
        self.close_connection = True
        with pod.sandbox.log.open("rb") as log:
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            ended = False
            while not ended:
                ended = pod.exited.wait(0.05)
                if data := log.read():
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")
