"""The life of one pod on the process node: bind, start, report, and finish its deletion."""

import shutil
import subprocess
import threading
from contextlib import suppress
from datetime import UTC, datetime

import httpx

from dev.testbed.kube import ApiError
from dev.testbed.pod_sandbox import NotStartable, PodSandbox
from dev.testbed.processes import kill, spawn


class _Gone(Exception):
    """The pod or the node no longer exists, so there is nobody to report to."""


class ProcessPod(threading.Thread):
    def __init__(self, node, pod: dict):
        super().__init__(daemon=True)
        self.metadata = pod["metadata"]
        self.sandbox = PodSandbox(node.kube, pod, node.directory / self.metadata["uid"])
        self.exited = threading.Event()
        self._node = node
        self._pod = pod
        self._path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**self.metadata)
        self._ending = threading.Event()
        self._grace = 0
        self._process = None
        self._accepted_at = _now()

    def end(self, grace: float = 0):
        self._grace = grace
        self._ending.set()
        if not grace and self._process:
            kill(self._process)

    def run(self):
        with suppress(_Gone):
            if not self._pod["spec"].get("nodeName"):
                self._bind()
            if command := self._wait_until_startable():
                self._run_container(*command)
            else:
                self._report_exit({"exitCode": 137, "reason": "ContainerStatusUnknown"})
            self._ending.wait()
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": self.metadata["uid"]}}
            self._persist(lambda: self._node.kube.request("DELETE", self._path, json=options))
        shutil.rmtree(self.sandbox.directory, ignore_errors=True)

    def _bind(self):
        binding = {
            "metadata": {"name": self.metadata["name"], "uid": self.metadata["uid"]},
            "target": {"kind": "Node", "name": self._node.name},
        }
        self._persist(lambda: self._node.kube.request("POST", f"{self._path}/binding", json=binding))

    def _wait_until_startable(self):
        reported = None
        while not self._ending.is_set():
            try:
                return self._persist(self.sandbox.prepare)
            except NotStartable as cause:
                waiting = {"reason": cause.reason, "message": str(cause)}
            if waiting != reported:
                self._report("Pending", {"waiting": waiting})
                reported = waiting
            self._ending.wait(0.25)
        return None

    def _run_container(self, argv, env):
        argv = self._node.command_for(self._pod, argv)
        env = {"PATH": self._node.path, "HOSTNAME": self.metadata["name"], **env}
        started_at = _now()
        try:
            with self.sandbox.log.open("wb") as log:
                self._process = spawn(argv, env=env, cwd=self.sandbox.directory, stdout=log, stderr=log)
        except OSError as error:
            self._report_exit({"exitCode": 128, "reason": "StartError", "message": str(error)})
            return
        try:
            self._report("Running", {"running": {"startedAt": started_at}})
            while self._process.poll() is None and not self._ending.wait(0.02):
                pass
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(self._grace)
        finally:
            kill(self._process)
            self.exited.set()
        status = self._process.returncode
        code = status if status >= 0 else 128 - status
        self._report_exit(
            {
                "exitCode": code,
                "reason": "Error" if code else "Completed",
                "message": self.sandbox.termination_message(code),
                "startedAt": started_at,
            }
        )

    def _report_exit(self, terminated):
        phase = "Failed" if terminated["exitCode"] else "Succeeded"
        self._report(phase, {"terminated": {**terminated, "finishedAt": _now()}})

    def _report(self, phase, state):
        running = phase == "Running"
        holds = {"PodScheduled": True, "Initialized": True, "ContainersReady": running, "Ready": running}
        container = {key: self.sandbox.container[key] for key in ("name", "image")}
        status = {
            "phase": phase,
            "startTime": self._accepted_at,
            "conditions": [{"type": name, "status": str(value)} for name, value in holds.items()],
            "containerStatuses": [{**container, "state": state, "ready": running, "started": running}],
        }
        name, ns = self.metadata["name"], self.metadata["namespace"]
        self._persist(lambda: self._node.kube.patch("Pod", name, ns, {"status": status}, "status"))

    def _persist(self, call):
        """Retry through an API server restart."""
        while not self._node.stopped.is_set():
            try:
                return call()
            except httpx.TransportError:
                pass
            except ApiError as error:
                if error.status in (404, 409):
                    break
                if error.status < 500 and error.status != 429:
                    raise
            self._node.stopped.wait(0.2)
        raise _Gone


def _now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
