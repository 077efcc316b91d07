"""An auditor's questions are answered from exports alone, with the commands of docs/monitoring.md."""

import base64
import gzip
import json
from datetime import UTC, datetime

import pytest
import yaml

from dev.testbed.plugin import Plugin, fenced, member_of, shell
from dev.testbed.team import AGENT, case, wrong
from dev.testbed.wait import wait_for
from tiergate.cli.audit.evidence import Damaged, Evidence

EXPORT, ANSWER = fenced("monitoring.md", "Audit", "sh")
COMMIT = "example.com/commit"
offline = Plugin(None)


def next_second():
    """Records are timed to the second, so this is a time between two of them."""
    start = datetime.now(UTC).replace(microsecond=0)
    wait_for(lambda: (datetime.now(UTC) - start).seconds, "the next second")
    return start.isoformat()


@pytest.fixture(scope="module")
def exported(installed, operator, tmp_path_factory):
    """A downgrade, a new prompt and a new URL. Then the exports, and then the namespace is deleted."""
    team, folder, times = installed.team(), tmp_path_factory.mktemp("audit"), {}
    (policy,) = fenced("monitoring.md", "Audit", "yaml")
    policy = yaml.safe_load(policy)["policy"] | {"reverify": {"onEvalSetChange": False}}  # It stays stale.
    team.start(**policy)
    times["premium"] = next_second()
    manifest = team.manifest("AgentTier", AGENT, spec={"tier": "value", "catalog": team.ns})
    manifest["metadata"]["annotations"] = {COMMIT: "4f2a9c1"}
    team.kube.apply(manifest)
    team.applied("value")
    times["value"] = next_second()
    team.eval_set([case("c")], request={"system": "A new prompt."})
    team.until("Verified", "False", "EvidenceStale")
    team.catalog(endpoint={"url": "https://elsewhere.example.com/v1"}, **policy)
    wait_for(lambda: team.records()[-1]["action"] == "EndpointChanged", "the new URL's record")
    times["stale"] = next_second()

    member = member_of(team, installed.cluster, catalogs=False)
    env = installed.cluster.env | {"NS": team.ns, "AGENT": AGENT, "KUBECONFIG": member.flags[1]}
    shell(EXPORT, env, cwd=folder)
    (folder / "operator.log").write_text("".join(json.dumps(line) + "\n" for line in operator.log()))
    team.kube.delete("Namespace", team.ns)
    wait_for(lambda: not team.records(), "the namespace's records to go", 120)
    return team, folder, times, env | {"KUBECONFIG": "/nonexistent"}


@pytest.mark.parametrize("source", ["records.jsonl", "operator.log"])
def test_the_exports_say_which_model_ran_and_on_whose_commit(exported, source):
    team, folder, times, _ = exported
    before, passed, stale = (
        offline.json("history", AGENT, "-n", team.ns, "-f", folder / source, "--at", time)
        for time in times.values()
    )
    models = [each["applied"]["placement"]["model"] for each in (before, passed, stale)]
    assert models == [team.model("premium"), team.model("value"), team.model("value")]
    assert passed["cause"] == {"kind": "AgentTier", "name": AGENT, "annotations": {COMMIT: "4f2a9c1"}}
    assert (passed["certainty"], passed["stale"], passed["applied"]["baseUrl"]) == (
        "Recorded",
        None,
        team.models.url,
    )
    assert (stale["stale"]["reason"], stale["cause"]) == ("EvidenceStale", passed["cause"])
    assert stale["applied"]["baseUrl"] == "https://elsewhere.example.com/v1"


def test_the_evidence_has_the_cases_of_that_time_and_verifies(exported):
    _, folder, times, env = exported
    shown = shell(ANSWER, env | {"TIME": times["stale"]}, cwd=folder)
    assert "The evidence was stale" in shown and f"{COMMIT}=4f2a9c1" in shown
    assert "The given records have the same record" in shown
    report = offline.json("report", "--file", folder / "agent.evidence.json")
    assert [(each["input"], each["change"]) for each in report["cases"]] == [("a", "Passed"), ("b", "Passed")]


def test_any_changed_byte_fails_verify(exported, tmp_path):
    content = (exported[1] / "agent.evidence.json").read_bytes()
    for index in range(len(content)):
        with pytest.raises(Damaged):
            Evidence.parse(content[:index] + bytes([content[index] ^ 1]) + content[index + 1 :])
    for changed in (
        content.replace(b"4f2a9c1", b"4f2a9c2"),
        content.replace(b"\n ", b"\n\t", 1),
        content[:-1],
        b"",
    ):
        (tmp_path / "changed").write_bytes(changed)
        assert offline.json("verify", tmp_path / "changed", code=1)["verified"] is False
    assert "No such file" in offline.error("verify", tmp_path / "absent")


def repacked(packed, old, new):
    text = gzip.decompress(base64.b64decode(packed))
    assert old in text
    return base64.b64encode(gzip.compress(text.replace(old, new))).decode()


def test_a_new_checksum_hides_no_change(exported, tmp_path):
    folder = exported[1]
    fields = Evidence.parse((folder / "agent.evidence.json").read_bytes()).to_json()

    def fault(*options, **changes):
        (tmp_path / "changed").write_bytes(Evidence.model_validate(fields | changes).to_bytes())
        return offline("verify", tmp_path / "changed", *options, code=1).stdout

    def record(old, new):
        return json.loads(json.dumps(fields["record"]).replace(old, new))

    other_case = repacked(fields["input"], b'"input":"b"', b'"input":"z"')
    assert "not the one that the record cites" in fault(report=repacked(fields["report"], b"echo", b"ohce"))
    assert "frozen input is not the one" in fault(input=other_case)
    assert "cases do not have the digest" in fault(input=other_case, rebuilt=True)
    assert "is of another run" in fault(namespace="other")
    assert "other models" in fault(record=record("value-of", "budget-of"))
    assert "the record says Failed, and the report gives Passed" in fault(
        record=record('"Passed"', '"Failed"')
    )
    assert "other scores" in fault(record=record('"passed": 2', '"passed": 1'))
    assert "not among the given" in fault(
        "--records", folder / "operator.log", record=record("4f2a9c1", "0000000")
    )


def test_a_refusal_is_exported_while_its_cases_stand_and_shows_in_later_answers(team, cluster, tmp_path):
    plugin, file = Plugin(cluster.kubeconfig, "-n", team.ns), tmp_path / "refusal.json"
    team.start(reverify={"onEvalSetChange": False, "onFailure": "Report"})  # So that a failed model stays.
    team.eval_set("abcd", gate={"rule": "NonInferiority", "margin": 0.5})
    team.answer("mid", wrong)
    team.want("value")
    team.applied("value")
    team.want("premium")
    team.applied("premium")
    team.want("mid")
    team.held("EvalFailed")
    run = team.runs()[-1]["metadata"]["name"]
    assert "no run stands behind" in plugin.error("report", AGENT, "--export", file)
    plugin("report", AGENT, "--run", run, "--export", file)
    assert offline.json("verify", file)["result"]["verdict"]["phase"] == "Failed"

    team.want("value")
    team.applied("value")
    up = team.manifest("AgentTier", AGENT, spec={"tier": "mid", "catalog": team.ns})
    assert f"Warning, a known failure: {team.model('mid')}" in plugin("plan", manifests=[up]).stdout
    team.want("mid")
    team.applied("mid")
    assert "This model had not passed" in plugin("history", AGENT, "--at", "0s").stdout
    assert f"Passed 4/4 on {team.model('value')}  KnownFailure" in plugin("status").stdout
    assert plugin.json("report", AGENT)["run"] == run
    team.eval_set("abcde")
    assert "the EvalSet has changed since" in plugin.error("report", AGENT, "--run", run, "--export", file)
