"""The evidence behind an applied placement stays fresh."""

from dev.testbed.scripted_models import Response
from dev.testbed.team import right, wrong
from dev.testbed.wait import wait_for

STRICTER = ["a", "b", "c"]


def test_without_a_policy_a_change_is_verified_and_a_confirmed_failure_reverts(team):
    team.start("value").answer("value", wrong)
    team.eval_set(STRICTER)
    team.held("EvalFailed")
    assert team.records()[-1]["action"] == "Reverted"
    assert team.phases() == ["Passed", "Failed", "Failed"]


def test_stale_evidence_is_only_reported_if_the_policy_says_so(team):
    team.start("value", reverify={"onEvalSetChange": False}).eval_set(STRICTER)
    team.until("Verified", "False", "EvidenceStale")
    team.applied("value")
    assert team.phases() == ["Passed"]
    team.rerun("now")
    team.until("Verified", "True", "EvalPassed")
    assert team.phases() == ["Passed", "Passed"]


def test_a_failure_is_reported_and_an_old_pass_does_not_outlive_it(team):
    team.start("value", reverify={"onFailure": "Report"}, onWeakenedEvalSet="Report").answer("value", wrong)
    team.eval_set(STRICTER)
    team.until("Verified", "False", "ReverifyFailed")
    team.applied("value")
    with team.paused("value"):
        team.eval_set()  # The content that it once passed.
        team.until("Verified", "False", "ReverifyFailed", saying="being checked again")
    wait_for(lambda: team.phases() == ["Passed", "Failed", "Failed"], "the third verdict")


def test_revert_returns_the_agent_to_safe_tier_and_holds_it_there(team):
    team.start("value", safeTier="mid", reverify={"onFailure": "Revert"}).answer("value", wrong)
    team.eval_set(STRICTER)
    team.held("EvalFailed", on="mid")
    assert team.records()[-1]["action"] == "Reverted"
    assert team.phases() == ["Passed", "Failed"]
    team.answer("value", right)
    team.rerun("now")
    team.applied("value")


def test_an_error_never_reverts(team):
    team.start("value", maxErrorRetries=0, reverify={"onFailure": "Revert"})
    team.answer("value", lambda _: Response(401))
    team.eval_set(STRICTER)
    team.until("Verified", "False", "EvidenceStale", saying="gave no verdict")
    team.applied("value")
    assert team.phases() == ["Passed", "Error"]
    assert "retryAt" in team.records()[-1]["errors"][0]  # An outage does not end re-verification for good.


def test_one_step_up_is_no_way_out(team):
    team.start("budget", reverify={"onFailure": "Revert"}).answer("value", wrong)
    team.want("value")
    team.held("EvalFailed")
    assert [r["action"] for r in team.records()][-4:] == ["Upgraded", "EvalStarted", "EvalEnded", "Reverted"]


def test_a_namespace_that_the_catalog_is_closed_to_runs_no_eval(team):
    team.start("value", reverify={}).catalog(namespaces=["other"], reverify={})
    team.held("CatalogClosed", on="value")
    team.eval_set(STRICTER)
    team.until("Verified", "False", "EvidenceStale", saying="closed to this namespace")
    assert team.phases() == ["Passed"]


def test_old_evidence_is_renewed_and_finds_a_model_that_changed_behind_its_name(team):
    team.start("value").answer("value", wrong)
    team.catalog(reverify={"maxAge": "2s", "onFailure": "Revert"})
    team.held("EvalFailed")
    assert [run["spec"]["purpose"] for run in team.runs()] == ["Change", "Reverify"]


def test_parking_a_change_that_is_stuck_does_not_dodge_it(team):
    team.start("value", reverify={"onFailure": "Revert"}).answer("value", wrong)
    team.want("no-such-tier")
    team.held("TierNotFound", on="value")
    team.eval_set(STRICTER)
    team.held("TierNotFound", on="premium", saying=f"{team.model('premium')} stays")
