"""A final verdict binds to the candidate and the content, so nobody can retry until a lucky pass."""

from dev.testbed.scripted_models import Response
from dev.testbed.team import AGENT, right, wrong
from dev.testbed.wait import wait_for


def refused(team, **policy):
    """The value tier's model has failed once, and would pass if it were asked again."""
    team.start(**policy).answer("value", wrong)
    team.want("value")
    team.held("EvalFailed")
    team.answer("value", right)
    return team


def test_a_refusal_survives_flipping_the_tier_and_a_new_version(team):
    refused(team).want("premium")
    team.applied("premium")
    team.eval_set(version="2")
    team.want("value", evalSetVersion="2")
    team.held("EvalFailed")
    assert team.phases() == ["Failed"]


def test_a_refusal_survives_an_edit_and_its_revert(team):
    refused(team)
    with team.paused("value"):
        team.eval_set(["a", "b", "c"])
        team.held("EvalRunning")
        team.eval_set()
        team.held("EvalFailed")
    assert team.phases() == ["Failed", "Superseded"]


def test_a_refusal_covers_the_same_model_on_another_tier(team):
    refused(team, remap={"budget": "value"}).want("budget")
    team.held("EvalFailed")
    assert team.phases() == ["Failed"]


def test_a_rerun_is_one_more_attempt(team):
    refused(team).rerun("1")
    team.applied("value")
    assert team.phases() == ["Failed", "Passed"]


def test_reruns_end_at_max_attempts_and_errors_do_not_count(team):
    refused(team, maxAttempts=2, maxErrorRetries=0).answer("value", lambda _: Response(401))
    team.rerun("1")
    team.held("EvalError")
    team.answer("value", wrong)
    team.rerun("2")
    team.held("EvalFailed", saying="All 2 attempts are used.")
    team.answer("value", right)
    team.rerun("3")
    wait_for(lambda: team.events("RerunRefused"), "the refusal")
    team.held("EvalFailed", saying="All 2 attempts are used.")
    assert team.phases() == ["Failed", "Error", "Failed"]


def test_history_is_bounded_and_a_refusal_survives_pruning(own_team, own_operator):
    team = own_team
    own_operator("--keep-records=5", "--keep-changes=1").start()
    refused(team, onWeakenedEvalSet="Report").answer("budget", wrong)
    first_report = team.runs()[0]["status"]["report"]
    for number in range(3):
        team.want("premium")
        team.eval_set([f"case-{number}"])
        team.want("budget")
        team.held("EvalFailed", saying=f"case-{number}")
    wait_for(lambda: [r["sequence"] for r in team.records()] == [1, 5, 6, 7, 8, 9], "old records to go")
    wait_for(lambda: team.kube.get("ConfigMap", first_report, team.ns) is None, "their report to go")
    wait_for(lambda: [run["spec"]["sequence"] for run in team.runs()] == [4, 6, 8], "their run to go")
    assert team.kube.list("ConfigMap", labels={"tiergate.dev/namespace": team.ns}) == team.jobs() == []

    team.eval_set()
    team.want("value")
    team.held("EvalFailed", saying="2 of 2")
    assert len(team.calls("value")) == 2


def test_a_record_says_what_changed_why_on_what_evidence_and_who_asked(team):
    team.start()
    team.kube.request(
        "PATCH",
        f"/apis/tiergate.dev/v1alpha1/namespaces/{team.ns}/agenttiers/{AGENT}",
        json={"spec": {"tier": "value"}},
        params={"fieldManager": "argocd-controller"},
        headers={"Content-Type": "application/merge-patch+json"},
    )
    team.applied("value")
    record, run = team.records()[-1], team.runs()[0]
    assert (record["action"], record["requestedBy"]) == ("Downgraded", "argocd-controller")
    assert (record["replaced"]["tier"], record["applied"]["placement"]["tier"]) == ("premium", "value")
    evidence = record["applied"]["evidence"]
    assert (evidence["run"]["name"], evidence["verdict"]["phase"]) == (run["metadata"]["name"], "Passed")
    assert (
        evidence["run"]["evalSet"]["digest"] == team.kube.get("EvalSet", AGENT, team.ns)["status"]["digest"]
    )
    assert run["metadata"]["name"] in record["message"]
