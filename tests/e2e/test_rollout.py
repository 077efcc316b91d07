"""The sample agent on a real kubelet, under load through its Service, while its model changes."""

import json
from collections import Counter
from pathlib import Path

import yaml

from dev.testbed.plugin import Plugin
from dev.testbed.wait import wait_for

EXAMPLE = Path(__file__).parents[2] / "examples" / "serving" / "agent.yaml"
AGENT = "mcc-classifier"

# Three callers, each with a new connection for each request, and no retry.
LOAD = """
import json, os, sys, threading, time, urllib.request

def call():
    while True:
        try:
            with urllib.request.urlopen(sys.argv[1], b"load", timeout=30) as reply:
                outcome = json.load(reply)["reply"]
        except Exception as error:
            outcome = f"dropped: {error!r}"
        os.write(1, f"{outcome}\\n".encode())
        time.sleep(0.05)

for _ in range(3):
    threading.Thread(target=call).start()
"""


def names_itself(request):
    asked = request["messages"][-1]["content"]
    return request["model"] if asked == "load" else json.dumps({"echo": asked})


def deploy(team, image):
    objects = {obj["kind"]: obj for obj in yaml.safe_load_all(EXAMPLE.read_text())}
    objects["Deployment"]["spec"]["template"]["spec"]["containers"][0]["image"] = str(image)
    for obj in objects.values():
        obj["metadata"]["namespace"] = team.ns
        team.kube.apply(obj)
    return objects["Deployment"]


def start_load(team, image):
    """Returns a function that gives the outcome of each request so far."""
    address = team.kube.get("Service", AGENT, team.ns)["spec"]["clusterIP"]
    container = {"name": "load", "image": str(image), "command": ["python3", "-c", LOAD, f"http://{address}"]}
    spec = {"containers": [container], "terminationGracePeriodSeconds": 0}
    metadata = {"name": "load", "namespace": team.ns}
    team.kube.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    wait_for(lambda: team.kube.get("Pod", "load", team.ns)["status"]["phase"] == "Running", "the load", 180)
    return lambda: team.kube.logs("load", team.ns).split("\n")[:-1]


def test_the_agent_moves_to_the_new_model_only_after_the_pass_and_drops_no_request(team, image):
    kube, old, new = team.kube, team.model("premium"), team.model("value")
    team.answer("premium", names_itself)
    team.answer("value", names_itself)
    team.catalog()
    team.eval_set(name=AGENT)
    team.want("premium", AGENT)
    team.until("InUse", "False", "NoWorkload", AGENT)
    deployment = deploy(team, image)
    try:
        team.until("InUse", "True", name=AGENT, saying=old, timeout=240)
        wait_for(
            lambda: kube.get("Deployment", AGENT, team.ns)["status"]["readyReplicas"] == 2, "2 pods", 120
        )
        replica_sets = len(kube.list("ReplicaSet", team.ns))
        outcomes = start_load(team, image)

        def more(count):
            start = len(outcomes())
            wait_for(lambda: len(outcomes()) >= start + count, f"{count} more requests", 120)
            return outcomes()[start:]

        with team.paused("value"):
            team.want("value", AGENT)
            team.held("EvalRunning", name=AGENT, timeout=180)
            more(100)
            assert set(outcomes()) == {old}
            team.until("InUse", "True", name=AGENT, saying=old)
            assert len(kube.list("ReplicaSet", team.ns)) == replica_sets
        team.applied("value", name=AGENT, timeout=180)
        team.until("InUse", "True", name=AGENT, saying=new, timeout=240)
        kube.apply(deployment)  # As a GitOps sync would.
        assert set(more(100)) == {new}

        counts = Counter(outcomes())
        print(dict(counts))
        assert set(counts) == {old, new}
        assert len(kube.list("ReplicaSet", team.ns)) == replica_sets + 1
    finally:
        kube.delete("Pod", "load", team.ns)
        kube.delete("Deployment", AGENT, team.ns)


def test_with_the_default_values_a_rollback_replaces_the_labelled_pods(team, cluster, image):
    kube, good, bad = team.kube, team.model("premium"), team.model("value")
    team.answer("premium", names_itself)
    team.answer("value", names_itself)
    team.catalog()
    team.eval_set(name=AGENT)
    team.want("value", AGENT)
    team.applied("value", name=AGENT, timeout=240)
    labels = deploy(team, image)["spec"]["selector"]["matchLabels"]

    def pods():
        found = kube.list("Pod", team.ns, labels)
        return {pod["metadata"]["uid"] for pod in found if pod["status"]["phase"] == "Running"}

    try:
        team.until("InUse", "True", name=AGENT, saying=bad, timeout=240)
        wait_for(lambda: len(pods()) == 2, "2 pods", 120)
        before, outcomes = pods(), start_load(team, image)
        wait_for(lambda: bad in outcomes(), "an answer of the bad model", 120)

        done = Plugin(cluster.kubeconfig, "-n", team.ns)("rollback", AGENT, "--reason", "wrong answers")
        assert f"{good} now serves in 1 workload." in done.stdout
        assert len(pods()) == 2 and not pods() & before
        start = len(outcomes())
        wait_for(lambda: len(outcomes()) >= start + 30, "30 more requests", 120)
        assert set(outcomes()[start:]) == {good}
    finally:
        kube.delete("Pod", "load", team.ns)
        kube.delete("Deployment", AGENT, team.ns)
