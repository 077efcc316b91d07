"""A downgrade with 20 cases on a real kubelet, beside a bare Job with the same pod and input."""

import copy
import os
import statistics
import time

from dev.bench.figures import Figure, ratio
from dev.testbed.images import uses_docker
from dev.testbed.kubelet_cluster import build_image, kubelet_cluster
from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.release import Release
from dev.testbed.team import Team
from dev.testbed.wait import wait_for

ROUNDS = 9
WHAT = "apply to published, against a bare Job"


def measure(folder):
    if not uses_docker() and os.geteuid() != 0:
        yield Figure(WHAT, None, detail="it needs Docker or root")
        return
    image = build_image()
    with kubelet_cluster(folder) as cluster, cluster.scripted_models() as models:
        cluster.load_image(image)
        Release(cluster, image).upgrade()
        team = Team(cluster.kube, models).start()
        team.eval_set([f"case-{number}" for number in range(20)])
        job, config_map = _what_the_operator_launches(team)
        rounds = [(_downgrade(team), _bare_job(team.kube, job, config_map, n)) for n in range(ROUNDS)]
    yield ratio(WHAT, *map(statistics.median, zip(*rounds, strict=True)), at_most=1.1)


def _what_the_operator_launches(team):
    with team.paused("value"):
        team.want("value")
        team.asked("value")
        [job] = team.jobs()
        [config_map] = team.kube.list("ConfigMap", RUNS_NAMESPACE, {"tiergate.dev/role": "input"})
    team.applied("value")
    return job, config_map


def _until_quiet(kube):
    def quiet():
        return all("job-name" not in pod["metadata"]["labels"] for pod in kube.list("Pod", RUNS_NAMESPACE))

    wait_for(quiet, "the last eval pod to go")


def _downgrade(team):
    team.want("premium")
    team.applied("premium")
    _until_quiet(team.kube)
    started = time.monotonic()
    team.want("value")
    changes = team.kube.watch("ConfigMap", team.ns, {"tiergate.dev/role": "model"})
    next(config_map for _, config_map in changes if config_map["data"]["MODEL_TIER"] == "value")
    return time.monotonic() - started


def _bare_job(kube, job, config_map, number):
    metadata = {"name": f"bare-{number}", "namespace": RUNS_NAMESPACE}
    pod = copy.deepcopy(job["spec"]["template"]["spec"])
    pod["volumes"][0]["projected"]["sources"] = [{"configMap": {"name": metadata["name"]}}]
    kube.create({**config_map, "metadata": metadata})
    _until_quiet(kube)
    started = time.monotonic()
    kube.create({**job, "metadata": metadata, "spec": {"template": {"spec": pod}}, "status": {}})
    for _, seen in kube.watch("Job", RUNS_NAMESPACE, {"job-name": metadata["name"]}):
        if any(condition["type"] == "Complete" for condition in seen["status"].get("conditions", ())):
            break
    seconds = time.monotonic() - started
    kube.delete("Job", metadata["name"], RUNS_NAMESPACE)
    return seconds
