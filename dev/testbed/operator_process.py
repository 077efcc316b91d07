"""The real `tiergate operator`, as a local process."""

import json
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from dev.testbed.processes import free_port, kill, spawn
from dev.testbed.wait import wait_for

RUNS_NAMESPACE = "tiergate-system"


def workers_of(pid):
    """The pids of an operator's workers, which are the children of its fork server."""
    with suppress(psutil.NoSuchProcess):
        return [worker.pid for child in psutil.Process(pid).children() for worker in child.children()]
    return []


class OperatorProcess:
    def __init__(self, cluster, kubeconfig, *args, program=None, name="operator"):
        self.url = f"http://127.0.0.1:{free_port()}"
        self.log_file = cluster.directory / f"{name}.log"
        self.process = None
        self._cluster = cluster
        self.argv = [
            str(program or Path(sys.executable).with_name("tiergate")),
            "operator",
            f"--kubeconfig={kubeconfig}",
            f"--runs-namespace={RUNS_NAMESPACE}",
            "--runner-image=localhost/tiergate:test",
            f"--listen={self.url.removeprefix('http://')}",
            *args,
        ]

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self, wait=True):
        self.started_at = time.time()
        with self.log_file.open("ab") as log:
            self.process = spawn(
                self.argv,
                stdout=log,
                stderr=subprocess.STDOUT,
                env=self._cluster.env,
                cwd=self._cluster.directory,
            )
        if wait:
            wait_for(
                lambda: self.probe("/readyz") == 200, f"the operator to be ready (see {self.log_file})", 120
            )
        return self

    def kill(self):
        if self.process:
            kill(self.process)

    def terminate(self):
        """Asks it to stop, as a kubelet does, and returns its exit code."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(30)

    def probe(self, path):
        if self.process.poll() is not None:
            raise RuntimeError(f"the operator has exited:\n{self.log_file.read_text()[-3000:]}")
        try:
            return httpx.get(self.url + path, trust_env=False).status_code
        except httpx.TransportError:
            return None

    def samples(self, name, **labels):
        text = httpx.get(f"{self.url}/metrics", trust_env=False, timeout=30).text
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        return [s for s in samples if s.name == name and labels.items() <= s.labels.items()]

    def metric(self, name, **labels):
        return sum(sample.value for sample in self.samples(name, **labels))

    def wait_until_idle(self, timeout=60):
        """Until it leads, its queue is empty, and no reconcile has ended between two looks."""
        counts = []

        def idle():
            counts.append(self.metric("tiergate_reconcile_duration_seconds_count"))
            steady = len(counts) >= 3 and counts[-1] == counts[-3] > 0
            return steady and self.metric("tiergate_leader") and not self.metric("tiergate_queue_depth")

        wait_for(idle, "the operator to be idle", timeout)

    def log(self):
        *lines, _unfinished = self.log_file.read_text().split("\n")
        return [json.loads(line) for line in lines]
