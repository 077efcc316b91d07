"""The operator as a process: kills, restarts, shutdown, logs and metrics."""

import pytest

from dev.testbed.team import AGENT, wrong
from dev.testbed.wait import wait_for


def requests_by_operators(cluster, team, since=0):
    """Those that concern the team, in its namespace or in the runs namespace."""
    events = cluster.audit_events()[since:]
    return [
        event
        for event in events
        if team.ns in event["requestURI"] or "eval-" in event.get("objectRef", {}).get("name", "")
    ]


@pytest.mark.parametrize("ends_unseen", [False, True], ids=["back during the run", "back after its end"])
def test_a_kill_during_a_run_gives_one_job_and_one_application(own_team, own_operator, ends_unseen):
    team, operator = own_team, own_operator().start()
    team.start()
    with team.paused("value"):
        team.want("value")
        team.asked("value", 2)
        [job] = team.jobs()
        operator.kill()
        if not ends_unseen:
            operator.start().wait_until_idle()
            assert [each["metadata"]["uid"] for each in team.jobs()] == [job["metadata"]["uid"]]
    if ends_unseen:
        wait_for(lambda: team.jobs()[0]["status"].get("succeeded"), "the Job to end")
        assert team.published()["MODEL_TIER"] == "premium"
        operator.start()
    team.applied("value")
    assert [record["action"] for record in team.records()] == ["Admitted", "EvalStarted", "Downgraded"]
    assert len(team.calls("value")) == 2
    wait_for(lambda: len(team.events("TierApplied")) == 2, "the Events")
    assert len(team.events("EvalStarted")) == len(team.events("EvalPassed")) == 1


def test_a_restart_with_nothing_changed_writes_nothing_and_reads_no_single_object(
    cluster, own_team, own_operator
):
    team, operator = own_team, own_operator().start()
    team.start("value").answer("budget", wrong)
    team.want("budget", "held", evalSet=AGENT)
    team.held("EvalFailed", name="held")
    operator.wait_until_idle()
    assert operator.terminate() == 0
    assert operator.log()[-1]["message"] == "Stopped."
    assert {"create", "patch"} <= {event["verb"] for event in requests_by_operators(cluster, team)}

    before = len(cluster.audit_events())
    operator.start().wait_until_idle()
    assert operator.metric("tiergate_applied_tier") == 2
    assert [event["requestURI"] for event in requests_by_operators(cluster, team, before)] == []


def test_metrics_follow_the_agent_and_go_away_with_it(own_team, own_operator):
    team, operator = own_team, own_operator().start()
    agent = {"namespace": team.ns, "agent": AGENT}
    team.start().answer("value", wrong)
    with team.paused("value"):
        team.want("value")
        wait_for(lambda: operator.metric("tiergate_eval_runs", phase="Running") == 1, "the run to show")
    wait_for(
        lambda: operator.metric("tiergate_change_held", **agent, reason="EvalFailed"), "the hold to show"
    )
    assert operator.metric("tiergate_applied_tier", **agent, tier="premium", model=team.model("premium")) == 1
    assert operator.metric("tiergate_eval_runs", phase="Running") == 0
    assert operator.metric("tiergate_eval_runs_ended_total", phase="Failed") == 1
    assert operator.metric("tiergate_eval_run_duration_seconds_count", phase="Failed") == 1
    assert operator.metric("tiergate_reconcile_errors_total") == 0
    assert (operator.probe("/healthz"), operator.probe("/readyz")) == (200, 200)

    team.kube.delete("AgentTier", AGENT, team.ns)
    wait_for(lambda: not operator.samples("tiergate_applied_tier", **agent), "the series to go")
    assert not operator.samples("tiergate_change_held", **agent)


def test_each_record_is_logged_as_one_json_line_with_no_model_output(team, operator):
    team.start().answer("value", lambda _: '{"echo": "PRIVATE"}')
    team.want("value")
    team.held("EvalFailed")
    lines = operator.log()
    assert [
        line["record"] for line in lines if "record" in line and line["namespace"] == team.ns
    ] == team.records()
    assert "PRIVATE" not in str(lines)
