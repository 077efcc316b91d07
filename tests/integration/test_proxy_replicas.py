"""How the operator treats a proxy that mounts the callback. A stand-in answers for its one replica."""

import pytest

from dev.testbed.installation import installation
from dev.testbed.plugin import Plugin
from dev.testbed.serving import LIST, PROXY_NS, ask_for_aliases, listed, shows
from dev.testbed.stand_in_proxy import StandInProxy
from dev.testbed.team import AGENT
from dev.testbed.wait import wait_for
from dev.testbed.workloads import restarts

FLAGS = (f"--litellm-namespace={PROXY_NS}", "--litellm-batch=1s")


@pytest.fixture
def running(tmp_path):
    with (
        installation(tmp_path, {"litellm": {"namespace": PROXY_NS}}) as installed,
        installed.operator(*FLAGS) as operator,
        StandInProxy(installed.cluster.kube) as proxy,
    ):
        yield installed.team(), operator, proxy, installed.cluster
        assert not [line for line in operator.log() if line["level"] == "ERROR"]


def test_the_status_rests_on_the_replicas_report_and_only_a_proxy_without_the_callback_is_rolled(running):
    crew, operator, proxy, _ = running
    kube = crew.start("mid", safeTier="mid").kube
    ask_for_aliases(crew)
    assert "Every replica" in shows(crew, "RolledOut")["message"]

    proxy.is_stuck = True
    crew.want("premium")
    revision = listed(crew, {AGENT: "premium"})["metadata"]["annotations"]["tiergate.dev/model-revision"]
    assert (
        f"0 of 1 replicas of the Deployment litellm have loaded the revision {revision}"
        in (shows(crew, "RollingOut")["message"])
    )
    nudges = set()
    wait_for(lambda: nudges.add(proxy.nudge()) or len(nudges) > 1, "the kubelet to be asked again")
    operator.kill()
    operator.start()
    proxy.is_stuck = False
    assert revision in shows(crew, "RolledOut")["message"]

    proxy.report = {"faults": ["models.yaml is broken"]}
    assert "models.yaml is broken" in shows(crew, "ValueRefused")["message"]
    proxy.report = {"unset": ["GATEWAY_KEY"]}
    assert "GATEWAY_KEY" in shows(crew, "KeyNotNamed")["message"]
    assert restarts(kube, "litellm", PROXY_NS) == 0

    proxy.runs_callback = False
    wait_for(lambda: "does not run the callback" in shows(crew, "RolledOut")["message"], "a roll")
    assert restarts(kube, "litellm", PROXY_NS) == 1
    assert "tiergate_revision" in kube.get("ConfigMap", LIST, PROXY_NS)["data"]["models.yaml"]


def test_a_rollback_is_not_called_done_until_the_proxy_has_loaded_it(running):
    crew, _, proxy, cluster = running
    crew.start().want("premium", "second", evalSet=AGENT)
    crew.applied("premium", name="second")
    ask_for_aliases(crew)
    for name in (AGENT, "second"):
        crew.want("value", name, evalSet=AGENT)
    for name in (AGENT, "second"):
        crew.applied("value", name=name)
        wait_for(
            lambda name=name: (s := crew.agent(name)["status"])["aliasSequence"] == s["sequence"], "its alias"
        )
    plugin = Plugin(cluster.kubeconfig, "-n", crew.ns)
    assert f"{crew.model('premium')} now serves" in plugin("rollback", "second", "--reason=a test").stdout
    proxy.is_stuck = True
    late = plugin("rollback", AGENT, "--reason=a test", "--rollout-timeout=3", code=1)
    assert f"The LiteLLM alias {crew.ns}.{AGENT} is not known to be on every replica" in late.stdout
