"""A pod that cannot run ends as Error, with the cause on the AgentTier, and recovers once it is fixed."""

import pytest

from dev.testbed.wait import wait_for


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        pytest.param({"runner": {"image": "localhost/absent:1"}}, "ImagePullFailed", id="unpullable image"),
        pytest.param(
            {"runner": {"nodeSelector": {"disk": "absent"}}, "operator": {"startTimeout": "10s"}},
            "Unschedulable",
            id="unschedulable pod",
        ),
        pytest.param(
            {"runner": {"resources": {"requests": {"memory": "24Mi"}, "limits": {"memory": "24Mi"}}}},
            "OOMKilled",
            id="out of memory",
        ),
    ],
)
def test_a_fault_in_the_values(team, release, values, cause):
    release.upgrade({"replicas": 1, **values})
    team.start(maxErrorRetries=0).want("value")
    team.held("EvalError", saying=cause, timeout=180)
    team.until("Stalled", "True", "EvalError")
    wait_for(lambda: not team.jobs(), "the Job to be deleted")

    release.upgrade()
    team.applied("value")
    assert team.phases() == ["Error", "Passed"]


def test_a_missing_secret(team, release):
    team.start(endpoint={"apiKeySecretRef": {"name": team.ns, "key": "apiKey"}}).want("value")
    team.held("EvalError", saying=f'secret "{team.ns}" not found')

    secret = {"metadata": {"name": team.ns, "namespace": release.ns}, "stringData": {"apiKey": "k-1"}}
    team.kube.create({"apiVersion": "v1", "kind": "Secret", **secret})
    team.applied("value", timeout=180)
    *errors, last = team.phases()
    assert (set(errors), last) == ({"Error"}, "Passed")
