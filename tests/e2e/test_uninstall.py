from dev.testbed.chart import CLUSTER_NAME
from dev.testbed.team import Team, wrong
from dev.testbed.wait import wait_for
from tiergate.cli.commands.crds import definitions


def test_uninstall_keeps_the_state_and_a_new_install_continues_from_it(team, release, kube, models):
    leaving = Team(kube, models).start()
    team.start("value").answer("budget", wrong)
    team.want("budget")
    team.held("EvalFailed", on="value")
    before = team.records(), team.published(), team.phases()

    release.uninstall()
    for kind in ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ClusterRole"):
        assert [o for o in kube.list(kind) if o["metadata"]["name"].startswith(CLUSTER_NAME)] == []
    crds = kube.list("CustomResourceDefinition", labels={"app.kubernetes.io/name": "tiergate"})
    assert ["deletionTimestamp" in crd["metadata"] for crd in crds] == [False] * len(definitions())
    assert (team.records(), team.published(), team.phases()) == before
    kube.delete("Namespace", leaving.ns)
    wait_for(lambda: kube.get("Namespace", leaving.ns) is None, "a namespace to go with no operator", 120)

    release.upgrade()
    team.want("budget", evalSet="agent")  # A new generation, to be sure that the operator has looked.
    team.held("EvalFailed", on="value")
    assert (team.records(), team.published(), team.phases()) == before
