"""`tiergate eval --changed` tests a pull request's prompt on the model that the cluster has in service."""

from dev.testbed.plugin import Plugin
from dev.testbed.team import AGENT, case, wrong


def test_only_an_agent_whose_evidence_goes_stale_is_run(team, cluster, tmp_path):
    plugin, cases = Plugin(cluster.kubeconfig, "-n", team.ns), [case("a"), case("b")]
    team.start()
    team.eval_set(cases)
    team.want("value")
    team.applied("value")
    paid, records = len(team.calls("value")), len(team.records())

    def pull_request(**spec):
        return [team.manifest("EvalSet", AGENT, spec={"cases": cases, **spec})]

    assert plugin.json("eval", "--changed", manifests=pull_request(version="2"))["agents"] == []
    assert len(team.calls("value")) == paid

    new_prompt = pull_request(request={"system": "Be brief."})
    [agent] = plugin.json("eval", "--changed", manifests=new_prompt)["agents"]
    assert (agent["name"], agent["tier"], agent["phase"]) == (f"{team.ns}/{AGENT}", "value", "Passed")
    assert len(team.calls("value")) == paid + 2

    broken = pull_request(checks=[{"type": "regex", "pattern": "("}])
    assert "RE2" in plugin.json("eval", "--changed", manifests=broken, code=2)["agents"][0]["message"]

    team.answer("value", wrong)
    text = plugin("eval", "--changed", "--junit", tmp_path / "junit.xml", manifests=new_prompt, code=1).stdout
    assert "0 of 1 agent with stale evidence passed" in text
    assert "<failure" in (tmp_path / "junit.xml").read_text()
    assert len(team.records()) == records
