"""Helm upgrades each earlier release to this one on a real kubelet, while that release's eval is running."""

import pytest

from dev.testbed import last_release
from dev.testbed.chart import RELEASE
from dev.testbed.failovers import annotate
from dev.testbed.release import Release
from dev.testbed.team import AGENT, Team, wrong
from dev.testbed.wait import wait_for

pytestmark = pytest.mark.skipif(not last_release.is_in_history(), reason=last_release.NOT_IN_HISTORY)


@pytest.fixture(params=last_release.COMMITS)
def version(request):
    return request.param


@pytest.fixture
def old_image(cluster, image, version):
    old = last_release.released_image(version, image)
    cluster.load_image(old)
    return old


@pytest.fixture
def old_release(cluster, kube, old_image, version):
    """Installed where tiergate has never been, so that the CRDs are that release's too."""
    release = Release(cluster, old_image, last_release.released_chart(version))
    cluster.helm("uninstall", RELEASE, f"--namespace={release.ns}", "--ignore-not-found", "--wait")
    cluster.kubectl("delete", "crds", "--selector=app.kubernetes.io/name=tiergate")
    release.upgrade()
    return release


def test_an_upgrade_with_a_run_in_flight_loses_nothing(old_release, old_image, kube, models, image, version):
    def state():
        reports = [each["binaryData"] for each in kube.list("ConfigMap", team.ns, "tiergate.dev/role=report")]
        trials = [each["data"] for each in kube.list("ConfigMap", team.ns, "tiergate.dev/role=trial")]
        agents = [(team.records(name), team.published(name), team.phases(name)) for name in settled]
        return reports, trials, agents

    has_trials_and_rollbacks, settled = version != "0.1.0", ["passed", "refused"]
    policy = {"allowTrials": True} if has_trials_and_rollbacks else {}
    team = Team(kube, models).start(endpoint={"timeoutSeconds": 600}, **policy)
    team.answer("budget", wrong)
    team.want("mid", "passed", evalSet=AGENT)
    team.want("budget", "refused", evalSet=AGENT)
    if has_trials_and_rollbacks:
        settled.append("rolled-back")
        team.want("mid", "rolled-back", evalSet=AGENT)
        team.trial(candidates=["mid"])
        team.applied("mid", name="rolled-back")
        annotate(team, "rolled-back", rollback="refunds go wrong")
        team.held("ModelBlocked", name="rolled-back")
        assert team.trial_finished()["recommended"] == "mid"
    team.applied("mid", name="passed")
    team.held("EvalFailed", name="refused")
    calls = {tier: len(team.calls(tier)) for tier in ("premium", "mid", "budget")}
    with team.paused("value"):
        team.want("value")
        team.asked("value")
        before, [job] = state(), team.jobs()
        assert job["spec"]["template"]["spec"]["containers"][0]["image"] == str(old_image)

        old_release.move_to(image)
        assert {pod["spec"]["containers"][0]["image"] for pod in old_release.pods()} == {str(image)}
        team.want("premium", "newcomer", evalSet=AGENT)
        team.applied("premium", name="newcomer")  # So the new operator is at work.
        wait_for(lambda: kube.list("NameReservation", team.ns), "the names to be reserved")
        assert state() == before
    team.applied("value")
    assert (team.phases(), team.runs()[0]["status"]["job"]) == (["Passed"], job["metadata"]["name"])

    team.until("Verified", "True", "EvalPassed", "passed")
    team.held("EvalFailed", name="refused")
    if has_trials_and_rollbacks:
        team.held("ModelBlocked", name="rolled-back", saying="refunds go wrong")
        assert team.trial_finished()["recommended"] == "mid"
    assert state()[1:] == before[1:]
    assert {tier: len(team.calls(tier)) for tier in (*calls, "value")} == calls | {"value": 2}

    team.want("value", "passed", evalSet=AGENT)
    team.applied("value", name="passed")
