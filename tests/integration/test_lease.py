"""Two replicas with a Lease. Times are read from the Lease, which the replicas write themselves."""

import secrets
from datetime import datetime
from types import SimpleNamespace

import pytest

from dev.testbed.faulty_proxy import FaultyProxy
from dev.testbed.operator_process import RUNS_NAMESPACE, OperatorProcess
from dev.testbed.wait import wait_for


@pytest.fixture
def pair(installed):
    """The leader reaches the API server through a proxy."""
    team = installed.team(f"own-{secrets.token_hex(3)}")
    args = (f"--namespace={team.ns}", f"--lease={team.ns}")
    with (
        FaultyProxy(installed.kubeconfig) as proxy,
        OperatorProcess(installed.cluster, proxy.kubeconfig, *args, name=f"{team.ns}-leader") as leader,
    ):
        team.catalog(safeTier="mid")
        team.want("mid")
        team.applied("mid")
        with installed.operator(*args, name=f"{team.ns}-standby") as standby:
            wait_for(lambda: said(standby, "Waiting for the Lease."), "the second replica to stand by")
            assert (leader.metric("tiergate_leader"), standby.metric("tiergate_leader")) == (1, 0)
            yield SimpleNamespace(team=team, proxy=proxy, leader=leader, standby=standby)


def said(operator, message):
    return next((line for line in operator.log() if line["message"] == message), None)


def lease(team):
    return team.kube.get("Lease", team.ns, RUNS_NAMESPACE)["spec"]


def taken_over(team, last):
    """The new holder's Lease, and the seconds from the last renewal to its start."""
    wait_for(lambda: lease(team)["holderIdentity"] not in ("", last["holderIdentity"]), "a takeover")
    new = lease(team)
    assert new["leaseTransitions"] == last["leaseTransitions"] + 1
    gap = datetime.fromisoformat(new["acquireTime"]) - datetime.fromisoformat(last["renewTime"])
    print(f"Taken over {gap.total_seconds():.1f} s after the last renewal.")
    return new, gap.total_seconds()


def test_after_a_kill_the_standby_takes_over_and_finishes_the_run(pair):
    team = pair.team
    team.eval_set()
    with team.paused("value"):
        team.want("value")
        team.held("EvalRunning", on="mid")
        assert pair.standby.metric("tiergate_reconcile_duration_seconds_count") == 0
        pair.leader.kill()
        last = lease(team)
    assert last["leaseDurationSeconds"] <= taken_over(team, last)[1] <= 20
    team.applied("value")
    assert len(team.calls("value")) == 2


def test_after_sigterm_the_standby_need_not_wait_for_the_lease_to_expire(pair):
    team = pair.team
    last = lease(team)
    assert pair.leader.terminate() == 0
    assert taken_over(team, last)[1] < last["leaseDurationSeconds"]
    team.want("premium")
    team.applied("premium")


def test_a_leader_that_is_cut_off_stops_before_the_takeover_and_can_lead_again(pair):
    team = pair.team
    last = lease(team)
    with pair.proxy.cut_off():
        team.want("premium")
        new, _ = taken_over(team, last)
        stopped = said(pair.leader, "Lost the Lease.")
        assert datetime.fromisoformat(stopped["time"]) < datetime.fromisoformat(new["acquireTime"])
        assert pair.leader.metric("tiergate_leader") == 0
        team.applied("premium")
    assert pair.standby.terminate() == 0
    team.want("value")
    team.held("EvalSetNotFound")
    assert lease(team)["holderIdentity"] == last["holderIdentity"]
    assert [record["action"] for record in team.records()] == ["Admitted", "Upgraded"]
