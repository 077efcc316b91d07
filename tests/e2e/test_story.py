"""The main job, with the real image, chart and kubelet."""

from dev.testbed.chart import CLUSTER_NAME
from dev.testbed.judged_prose import changed_fact, logged_set, material_of, paraphrase
from dev.testbed.team import case, right, wrong
from dev.testbed.wait import wait_for


def test_held_then_applied_then_a_stricter_set_then_an_upgrade(team, release):
    secret = {"metadata": {"name": team.ns, "namespace": release.ns}, "stringData": {"apiKey": "k-1"}}
    team.kube.create({"apiVersion": "v1", "kind": "Secret", **secret})
    team.start(endpoint={"apiKeySecretRef": {"name": team.ns, "key": "apiKey"}})

    team.answer("budget", wrong)
    team.want("budget")
    team.held("EvalFailed", saying="2 of 2 cases failed")
    assert wait_for(lambda: team.events("DowngradeBlocked"), "the Event")[0]["type"] == "Warning"

    team.want("value")
    team.applied("value")
    team.until("Verified", "True", "EvalPassed")
    assert {call.headers["Authorization"] for call in team.calls("value")} == {"Bearer k-1"}
    assert team.kube.get("ConfigMap", team.runs()[-1]["status"]["report"], team.ns)

    with team.paused("value"):
        team.eval_set(["a", "b", case("hard", critical=True)])
        team.until("Verified", "False")
        wait_for(lambda: len(team.runs()) == 3, "the model in service to be verified again")
        team.want("premium")
        team.applied("premium")
    assert team.calls("premium") == []

    team.answer("value", lambda r: (wrong if r["messages"][-1]["content"] == "hard" else right)(r))
    team.want("value")
    team.held("EvalFailed", saying="hard")
    assert team.phases() == ["Failed", "Passed", "Superseded", "Failed"]
    wait_for(lambda: not team.jobs(), "the Jobs to be deleted")

    for pod in release.pods():
        assert pod["status"]["containerStatuses"][0]["restartCount"] == 0
        log = team.kube.logs(pod["metadata"]["name"], release.ns)
        assert f"The admission policy {CLUSTER_NAME} is in force." in log
        assert '"level": "ERROR"' not in log, log


def test_a_changed_fact_is_held_and_a_paraphrase_is_applied(team):
    logged_set(team.start(), 30, margin=0.3)
    team.answer("budget", changed_fact)
    team.answer("value", paraphrase)

    team.want("budget")
    team.held("EvalFailed", saying="the candidate is worse", timeout=180)
    team.want("value")
    team.applied("value", timeout=180)

    found = team.records()[-1]["result"]["verdict"]["agreement"]
    assert (found["ties"], found["losses"], found["judgeSkill"]) == (30, 0, 1)
    assert all(material_of(call.body) for call in team.calls("premium"))  # The log stood in for it.


def test_the_metrics_service_leads_to_the_operator(kube, release):
    path = f"/api/v1/namespaces/{release.ns}/services/tiergate-metrics:metrics/proxy/metrics"
    assert "tiergate_admission_policy_present 1.0" in kube.request("GET", path).text


def test_another_pod_finishes_the_run_when_the_leader_is_deleted(team, release):
    team.start()
    with team.paused("value"):
        team.want("value")
        team.asked("value", 2)
        first = release.leader()
        team.kube.delete("Pod", first, release.ns)
        assert release.leader() != first
        team.held("EvalRunning")
    team.applied("value")
    assert [record["action"] for record in team.records()] == ["Admitted", "EvalStarted", "Downgraded"]
    assert len(team.calls("value")) == 2
