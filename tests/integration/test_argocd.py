"""The shipped Argo CD scripts, on objects that the real operator wrote. Argo CD itself is not run."""

import json
import shutil

import pytest
import yaml
from lupa.lua51 import LuaError

from dev.testbed import argocd
from dev.testbed.argocd import health
from dev.testbed.processes import run
from dev.testbed.scripted_models import Response
from dev.testbed.team import AGENT, API, condition, right, wrong
from dev.testbed.tools import tool
from dev.testbed.wait import wait_for


def shows(get, status, saying):
    def shown():
        found = health(get())
        assert found[0] == status and saying in found[1], found
        return True

    wait_for(shown, f"{status}: {saying}", 90)


def press_rerun(team):
    wait_for(lambda: argocd.offers(team.agent(), "rerun"), "the action to be offered")
    patch = argocd.action_patch(team.agent(), "rerun")
    value = patch["metadata"]["annotations"]["tiergate.dev/rerun"]
    assert patch == {"metadata": {"annotations": {"tiergate.dev/rerun": value}}}
    team.kube.patch("AgentTier", AGENT, team.ns, patch)
    return value


@pytest.mark.parametrize(
    "call", ["string.len('a')", "('a'):len()", "math.floor(1)", "os.time()", "require('os').clock()"]
)
def test_the_sandbox_lacks_what_argo_cds_lacks(call):
    assert argocd.run("return _VERSION", {}) == "Lua 5.1"
    with pytest.raises(LuaError):
        argocd.run(f"return {call}", {})


def test_a_refusal_is_degraded_and_the_action_runs_the_eval_again(team):
    team.start().answer("value", wrong)
    assert health(team.agent()) == ("Healthy", f"{team.model('premium')} is in service on premium.")
    assert not argocd.offers(team.agent(), "rerun")
    with team.paused("value"):
        edited = team.want("value")
        assert condition(edited, "Ready")["status"] == "True"
        assert health(edited)[0] == "Progressing"
        shows(team.agent, "Progressing", "EvalRunning: Downgrade premium -> value is held")
        shows(lambda: team.runs()[0], "Progressing", "Running")
        assert not argocd.offers(team.agent(), "rerun")
    shows(team.agent, "Degraded", "EvalFailed: Downgrade premium -> value is held: 2 of 2 cases failed")
    shows(lambda: team.runs()[0], "Degraded", "Failed: 2 of 2 cases failed")

    press_rerun(team)
    wait_for(lambda: team.phases() == ["Failed", "Failed"], "the second verdict", 90)
    team.answer("value", right)
    press_rerun(team)
    shows(team.agent, "Healthy", f"{team.model('value')} is in service")
    shows(lambda: team.runs()[2], "Healthy", "Passed")


def test_the_action_gives_a_new_value_within_one_second(own_team):
    agent, values = own_team.want("value"), set()
    for _ in range(5):
        patch = argocd.action_patch(agent, "rerun")
        agent = own_team.kube.patch("AgentTier", AGENT, own_team.ns, patch)
        values.add(agent["metadata"]["annotations"]["tiergate.dev/rerun"])
    assert len(values) == 5


def test_an_old_failed_run_is_not_among_the_applications_own_resources(team):
    team.start().answer("value", wrong)
    tracking = {
        "labels": {"app.kubernetes.io/instance": "app"},
        "annotations": {"argocd.argoproj.io/tracking-id": f"app:tiergate.dev/AgentTier:{team.ns}/{AGENT}"},
    }
    team.kube.patch("AgentTier", AGENT, team.ns, {"metadata": tracking, "spec": {"tier": "value"}})
    team.held("EvalFailed")
    team.want("premium")
    shows(team.agent, "Healthy", "premium")
    [failed] = team.runs()
    assert health(failed)[0] == "Degraded"
    assert [owner["kind"] for owner in failed["metadata"]["ownerReferences"]] == ["AgentTier"]
    for child in (failed, *team.kube.list("TierDecision", team.ns), *team.kube.list("ConfigMap", team.ns)):
        assert not [
            key for field in tracking for key in tracking[field] if key in child["metadata"].get(field, {})
        ]


def test_what_no_operator_has_seen_is_progressing(own_team):
    for obj in (own_team.catalog(), own_team.eval_set(), own_team.want("premium")):
        assert health(obj)[0] == "Progressing"
        del obj["status"]
        assert health(obj)[0] == "Progressing"
    assert not argocd.offers(obj, "rerun")


def test_errors_are_progressing_until_the_retries_are_used_up(team):
    team.start(maxErrorRetries=1).answer("value", lambda _: Response(200, "not a completion"))
    team.want("value")
    shows(team.agent, "Progressing", "It is tried again at")
    shows(team.agent, "Degraded", "EvalError: ")
    shows(lambda: team.runs()[0], "Degraded", "Error: ")
    assert argocd.offers(team.agent(), "rerun")


def test_a_superseded_run_is_suspended_and_an_inconclusive_one_degraded(team):
    team.start(maxConcurrentRuns=1)
    with team.paused("value"):
        team.want("value")
        team.asked("value")
        team.want("value", "queued", evalSet=AGENT)
        shows(lambda: team.agent("queued"), "Progressing", "EvalPending: ")
        shows(lambda: team.runs("queued")[0], "Progressing", "maxConcurrentRuns")
        team.want("premium", "queued")
        shows(lambda: team.runs("queued")[0], "Suspended", "Superseded: ")
        team.eval_set(gate={"rule": "NonInferiority"})
    shows(team.agent, "Degraded", "EvalInconclusive: ")
    shows(lambda: team.runs()[-1], "Degraded", "Inconclusive: ")


def test_missing_evidence_is_noted_and_a_failed_reverification_is_degraded(team):
    exemption = {"namespaces": [team.ns], "reason": "adoption", "until": "2999-01-01T00:00:00Z"}
    team.start("value", exemptions=[exemption])
    shows(team.agent, "Healthy", "Exempt: ")
    press_rerun(team)
    team.until("Verified", "True")
    team.eval_set(["a", "b", "c"])
    shows(team.agent, "Healthy", "EvidenceStale: ")
    team.answer("value", wrong)
    press_rerun(team)
    shows(team.agent, "Degraded", "ReverifyFailed: ")
    team.want("premium")
    shows(team.agent, "Healthy", "premium")


def test_a_model_in_service_that_is_gone_is_degraded_until_it_answers_again(team):
    team.start("value", maxErrorRetries=0).answer("value", lambda _: Response(404, "no such model"))
    press_rerun(team)
    shows(team.agent, "Degraded", "ReverifyError: ")
    team.answer("value", right)
    press_rerun(team)
    shows(team.agent, "Healthy", "is in service on value")


def test_failovers_and_retirements(team):
    team.start()
    for year, status, reason in ((2999, "Healthy", "ModelRetiring: "), (2001, "Degraded", "ModelRetired: ")):
        retirement = {"model": team.model("premium"), "at": f"{year}-01-01T00:00:00Z"}
        team.kube.patch("TierCatalog", team.ns, None, {"spec": {"retirements": [retirement]}})
        shows(team.agent, status, reason)
    spec = {"catalog": team.ns, "endpoint": "gateway", "until": "2999-01-01T00:00:00Z", "reason": "down"}
    failover = team.kube.create(
        {"apiVersion": API, "kind": "Failover", "metadata": {"name": team.ns}, "spec": spec}
    )
    assert health(failover) == ("Healthy", "Agents avoid gateway until 2999-01-01T00:00:00Z.")
    shows(team.agent, "Degraded", "NoFallback: ")
    team.kube.delete("Failover", team.ns)


def test_a_trial_is_progressing_until_it_ends_and_degraded_where_trials_are_off(cluster, team):
    def trial():
        return team.kube.get("TierTrial", AGENT, team.ns)

    team.start()
    created = team.kube.create(
        team.manifest("TierTrial", AGENT, spec={"agent": AGENT, "candidates": ["mid"]})
    )
    assert health(created)[0] == "Progressing"
    shows(trial, "Degraded", "allowTrials")
    with team.paused("mid"):
        team.catalog(allowTrials=True)
        team.asked("mid")
        shows(trial, "Progressing", "")
    cluster.kubectl("-n", team.ns, "wait", f"tiertrial/{AGENT}", "--for=condition=Ready", "--timeout=90s")
    shows(trial, "Healthy", "mid")


def test_eval_sets_and_catalogs(team):
    def eval_set():
        return team.kube.get("EvalSet", AGENT, team.ns)

    team.start()
    shows(eval_set, "Healthy", "Valid: It has 2 cases")
    shows(lambda: team.kube.get("TierCatalog", team.ns), "Healthy", "Valid: It has 4 tiers")
    assert health(team.catalog(minCases=2))[0] == "Progressing"
    missing = [{"configMapKeyRef": {"name": "missing", "key": "cases.jsonl"}}]
    assert health(team.eval_set(casesFrom=missing))[0] == "Progressing"
    shows(eval_set, "Progressing", "CasesNotFound: ")
    team.eval_set([{"id": "unchecked", "input": "a"}])
    shows(eval_set, "Degraded", "EvalSetInvalid: ")
    too_deep = json.loads('{"a":' * 150 + "1" + "}" * 150)
    team.catalog(remap={"value": {"parameters": too_deep}})
    shows(lambda: team.kube.get("TierCatalog", team.ns), "Degraded", "CatalogInvalid: ")
    team.catalog()


def test_the_patch_keeps_other_settings_with_kubectl_and_with_kustomize(cluster, own_team, tmp_path):
    settings = own_team.manifest("ConfigMap", "argocd-cm", data={"url": "https://argocd.example.com"})
    wanted = settings["data"] | yaml.safe_load(argocd.PATCH.read_text())["data"]
    own_team.kube.apply(settings)
    cluster.kubectl("-n", own_team.ns, "patch", "configmap", "argocd-cm", "--patch-file", argocd.PATCH)
    assert own_team.kube.get("ConfigMap", "argocd-cm", own_team.ns)["data"] == wanted

    shutil.copytree(argocd.FOLDER, tmp_path / "tiergate")
    (tmp_path / "settings.yaml").write_text(yaml.safe_dump(settings))
    (tmp_path / "kustomization.yaml").write_text("resources: [settings.yaml]\ncomponents: [tiergate]\n")
    assert yaml.safe_load(run([tool("kustomize"), "build", tmp_path]).stdout)["data"] == wanted
