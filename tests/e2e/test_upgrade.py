"""Helm upgrades the last release to this one on a real kubelet, while that release's eval is running."""

import pytest

from dev.testbed import last_release
from dev.testbed.chart import RELEASE
from dev.testbed.release import Release
from dev.testbed.team import AGENT, Team, wrong
from dev.testbed.wait import wait_for

pytestmark = pytest.mark.skipif(not last_release.is_in_history(), reason=last_release.NOT_IN_HISTORY)

SETTLED = ("passed", "refused")


@pytest.fixture
def old_image(cluster, image):
    old = last_release.released_image(image)
    cluster.load_image(old)
    return old


@pytest.fixture
def old_release(cluster, kube, old_image):
    """Installed where tiergate has never been, so that the CRDs are that release's too."""
    release = Release(cluster, old_image, last_release.released_chart())
    cluster.helm("uninstall", RELEASE, f"--namespace={release.ns}", "--ignore-not-found", "--wait")
    cluster.kubectl("delete", "crds", "--selector=app.kubernetes.io/name=tiergate")
    release.upgrade()
    return release


def test_an_upgrade_with_a_run_in_flight_loses_nothing(old_release, old_image, kube, models, image):
    def state():
        reports = [each["binaryData"] for each in kube.list("ConfigMap", team.ns, "tiergate.dev/role=report")]
        return reports, [(team.records(name), team.published(name), team.phases(name)) for name in SETTLED]

    team = Team(kube, models).start(endpoint={"timeoutSeconds": 600})
    team.answer("budget", wrong)
    team.want("mid", "passed", evalSet=AGENT)
    team.want("budget", "refused", evalSet=AGENT)
    team.applied("mid", name="passed")
    team.held("EvalFailed", name="refused")
    with team.paused("value"):
        team.want("value")
        team.asked("value")
        before, [job] = state(), team.jobs()
        assert job["spec"]["template"]["spec"]["containers"][0]["image"] == str(old_image)

        old_release.move_to(image)
        assert {pod["spec"]["containers"][0]["image"] for pod in old_release.pods()} == {str(image)}
        wait_for(lambda: kube.list("NameReservation", team.ns), "the new operator to be at work")
        assert state() == before
    team.applied("value")
    assert (team.phases(), team.runs()[0]["status"]["job"]) == (["Passed"], job["metadata"]["name"])

    team.until("Verified", "True", "EvalPassed", "passed")
    team.held("EvalFailed", name="refused")
    assert state()[1] == before[1]
    assert [len(team.calls(tier)) for tier in ("mid", "value", "budget")] == [2, 2, 2]

    team.want("value", "passed", evalSet=AGENT)
    team.applied("value", name="passed")
