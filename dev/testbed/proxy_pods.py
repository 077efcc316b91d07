"""The example's LiteLLM Deployment on a real kubelet, and agents that call it steadily."""

import itertools
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import httpx
import yaml

from dev.testbed.followed_proxy import KEY
from dev.testbed.litellm_proxy import OFFLINE, program
from dev.testbed.team import AGENT
from dev.testbed.wait import wait_for

EXAMPLE = Path(__file__).parents[2] / "examples" / "serving" / "litellm.yaml"
NAMESPACE, NAME, PORT = "litellm", "litellm", 4000
LIVE = "a live question"


def example_proxy(callback=True):
    """Its ConfigMap, Deployment and Service."""
    config, deployment, service = yaml.safe_load_all(EXAMPLE.read_text())
    if not callback:
        config["data"]["config.yaml"] = config["data"]["config.yaml"].replace(
            ", tiergate_callback.follower", ""
        )
        (volume,) = deployment["spec"]["template"]["spec"]["volumes"]
        volume["projected"]["sources"].remove({"configMap": {"name": "tiergate-models-callback"}})
    return config, deployment, service


class ProxyPods:
    """In place of LiteLLM's image, the pods mount this machine's venv of it. So it needs a NodeCluster."""

    def __init__(self, cluster, image):
        self._cluster, self._kube, self._image = cluster, cluster.kube, image
        self._kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
        secret = {"metadata": {"name": NAME, "namespace": NAMESPACE}}
        secret["stringData"] = OFFLINE | {"LITELLM_MASTER_KEY": KEY}
        self._kube.apply({"apiVersion": "v1", "kind": "Secret", **secret})

    def deploy(self, callback=True):
        config, deployment, service = example_proxy(callback)
        pod = deployment["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        container |= {
            "image": str(self._image),
            "command": [str(program())],
            "securityContext": {"runAsUser": 0},
        }
        container["readinessProbe"] |= {"periodSeconds": 1, "timeoutSeconds": 10, "failureThreshold": 10}
        for name, path in (("python", sys.base_prefix), ("venv", str(program().parents[1]))):
            pod["volumes"].append({"name": name, "hostPath": {"path": path}})
            container["volumeMounts"].append({"name": name, "mountPath": path, "readOnly": name == "python"})
        for obj in (config, deployment, service):
            self._kube.apply(obj)

    def remove(self):
        self._kube.delete("Deployment", NAME, NAMESPACE)

    def pods(self):
        return self._kube.list("Pod", NAMESPACE, {"app": NAME})

    def wait_until_ready(self):
        def ready():
            deployment = self._kube.get("Deployment", NAME, NAMESPACE)
            status = deployment["status"]
            assert status["observedGeneration"] == deployment["metadata"]["generation"]
            counts = [status.get("updatedReplicas"), status.get("readyReplicas"), len(self.pods())]
            assert counts == [2] * 3, [pod["status"].get("containerStatuses") for pod in self.pods()]
            return True

        wait_for(ready, "both replicas of LiteLLM", 600)

    def lives(self):
        """It differs after any restart."""
        return {
            pod["metadata"]["uid"]: pod["status"]["containerStatuses"][0]["restartCount"]
            for pod in self.pods()
        }

    def addresses(self):
        return [pod["status"]["podIP"] for pod in self.pods()]

    def replica_urls(self):
        return [self._cluster.forward(address, PORT) for address in self.addresses()]

    def service_url(self):
        return self._cluster.forward(self._kube.get("Service", NAME, NAMESPACE)["spec"]["clusterIP"], 80)


class Call(NamedTuple):
    """One call of an agent. `arm` is the model_id that answered."""

    started: float
    ended: float
    session: int
    status: int
    arm: str
    text: str


def ask(client, url, alias, session=0) -> Call:
    body = {"model": alias, "messages": [{"role": "user", "content": LIVE}]}
    headers = {"Authorization": f"Bearer {KEY}", "x-litellm-session-id": f"conversation-{session}"}
    started = time.time()
    try:
        reply = client.post(f"{url}/v1/chat/completions", json=body, headers=headers)
    except httpx.HTTPError as error:
        return Call(started, time.time(), session, 0, "", repr(error))
    arm = reply.headers.get("x-litellm-model-id", "")
    return Call(started, time.time(), session, reply.status_code, arm, reply.text)


class Traffic:
    """Calls an agent's alias at a steady rate, however slow the answers. Its conversations take turns."""

    def __init__(self, urls, team, per_second, conversations=200):
        self.calls: list[Call] = []
        self._urls, self._alias = urls, f"{team.ns}.{AGENT}"
        self._pause, self._conversations = 1 / per_second, conversations
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def _run(self):
        # An idle connection is closed here first, so that no call races the server's own closing of it.
        limits = httpx.Limits(keepalive_expiry=1)
        with (
            httpx.Client(timeout=120, trust_env=False, limits=limits) as client,
            ThreadPoolExecutor(32) as callers,
        ):
            for number in itertools.count():
                if self._done.wait(self._pause):
                    callers.shutdown(cancel_futures=True)
                    return
                lap, session = divmod(number, self._conversations)
                url = self._urls[(lap + session) % len(self._urls)]  # Each conversation meets every replica.
                call = callers.submit(ask, client, url, self._alias, session)
                call.add_done_callback(lambda done: done.cancelled() or self.calls.append(done.result()))
