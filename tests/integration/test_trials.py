"""A trial finds the cheapest tier that passes, behind gated changes, and changes nothing in service."""

from collections import Counter

from dev.testbed.team import AGENT, TIERS, condition, wrong
from dev.testbed.wait import wait_for

PRICES = {
    tier: {"price": {"input": price, "output": price}}
    for tier, price in zip(TIERS, (8, 4, 2, 1), strict=True)
}


def phases(status):
    return {candidate["name"]: candidate["phase"] for candidate in status["candidates"]}


def repeats(team, *labels):
    calls = Counter(
        (label, call.body["messages"][-1]["content"]) for label in labels for call in team.calls(label)
    )
    return [call for call, count in calls.items() if count > 1]


def test_it_recommends_the_cheapest_that_passes_and_goes_stale(team):
    team.start(allowTrials=True, remap=PRICES).answer("budget", wrong)
    team.trial()
    status = team.trial_finished()
    assert status["recommended"] == "value"
    assert phases(status) == {"budget": "Failed", "value": "Passed", "mid": "NotTried"}
    assert status["baseline"]["score"]["passed"] == 2
    assert (
        status["baseline"]["profile"]["costPerThousand"]
        > status["candidates"][1]["profile"]["costPerThousand"]
    )
    assert status["tokens"] > 0 and status["cost"] > 0
    assert not repeats(team, "premium", "budget", "value") and not team.calls("mid")
    assert team.published()["MODEL_TIER"] == "premium"
    assert [record["action"] for record in team.records()] == ["Admitted", "TrialFailed"]

    team.want("value")  # The trial authorises nothing, and following it does not make it stale.
    team.applied("value")
    assert len(team.calls("value")) == 4
    team.trial_shows("Stale", "False")

    team.eval_set(["a", "b", "c"])
    team.trial_shows("Stale", "True", saying="has changed")
    assert team.trial_status()["recommended"] == "value"

    team.kube.delete("TierTrial", AGENT, team.ns)
    labels = {"tiergate.dev/trial": AGENT}
    wait_for(
        lambda: not any(team.kube.list(kind, team.ns, labels) for kind in ("ConfigMap", "EvalRun")), "it", 90
    )


def test_it_says_why_it_cannot_run(team):
    team.start().trial(candidates=["vlaue"])
    team.trial_shows("Stalled", "True", saying="policy.allowTrials")
    team.catalog(allowTrials=True)
    team.trial_shows("Ready", "False", saying="no tier or standby vlaue")
    assert not team.jobs()


def test_a_gated_change_overtakes_trials_and_deleting_one_stops_its_job(team):
    team.start(allowTrials=True, maxConcurrentRuns=2)
    with team.paused("budget"):
        team.trial("first")
        team.trial_shows("Reconciling", "True", name="first", saying="is trying")
        team.trial("second")
        team.trial_shows("Reconciling", "True", name="second", saying="waits for its turn")
        team.want("mid")
        team.applied("mid")
        team.kube.delete("TierTrial", "first", team.ns)
        team.trial_shows("Reconciling", "True", name="second", saying="is trying")
        assert [job["metadata"]["labels"]["tiergate.dev/trial"] for job in team.jobs()] == ["second"]
    assert team.trial_finished("second")["recommended"] == "budget"


def test_a_restart_and_a_restore_pay_for_nothing_twice(own_team, own_operator):
    team, kube, operator = own_team, own_team.kube, own_operator("--restore-settle=1s").start()
    team.start(allowTrials=True)
    with team.paused("value"):
        team.trial(candidates=["budget", "value"], search="All")
        team.asked("value", 2)
        operator.kill()
    operator.start()
    before = team.trial_finished()
    wait_for(lambda: not team.jobs(), "the last Job to go")
    operator.kill()

    kinds, labels = ("ConfigMap", "EvalRun"), {"tiergate.dev/trial": AGENT}
    backup = [{**each, "kind": kind} for kind in kinds for each in kube.list(kind, team.ns, labels)]
    kube.delete("TierTrial", AGENT, team.ns)
    wait_for(lambda: not any(kube.list(kind, team.ns, labels) for kind in kinds), "its objects to go", 90)
    for each in backup:
        fields = {key: each[key] for key in ("spec", "data", "binaryData") if key in each}
        restored = team.manifest(each["kind"], each["metadata"]["name"], **fields)
        restored["metadata"]["labels"] = each["metadata"]["labels"]
        kube.create(restored)
    trial = team.trial(candidates=["budget", "value"], search="All")
    operator.start()

    after = team.trial_finished()
    assert {**after, "conditions": None} == {**before, "conditions": None}
    assert condition({"status": after}, "Stale")["status"] == "False"
    assert not repeats(team, "premium", "budget", "value")
    owners = {
        each["metadata"]["ownerReferences"][0]["uid"] for each in kube.list("ConfigMap", team.ns, labels)
    }
    assert owners == {trial["metadata"]["uid"]}
