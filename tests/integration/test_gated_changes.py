"""Which changes are gated: one test for each row of the table in docs/concepts.md."""

import json

from dev.testbed.team import AGENT, wrong
from dev.testbed.wait import wait_for


def test_a_move_down_is_held_until_its_run_passes(team):
    team.start()
    with team.paused("value"):
        team.want("value")
        team.held("EvalRunning")
        assert len(team.jobs()) == 1
    team.applied("value")

    assert team.phases() == ["Passed"]
    assert [record["action"] for record in team.records()] == ["Admitted", "EvalStarted", "Downgraded"]
    assert team.published() == {
        "MODEL": team.model("value"),
        "MODEL_TIER": "value",
        "MODEL_BASE_URL": team.models.url,
        "MODEL_API": "OpenAI",
        "MODEL_PARAMETERS": "{}",
    }
    team.until("Verified", "True", "EvalPassed")
    wait_for(lambda: len(team.events("TierApplied")) == 2, "both TierApplied Events")
    assert [event["type"] for event in team.events("DowngradeBlocked")] == ["Warning"]
    assert len(team.events("EvalStarted")) == len(team.events("EvalPassed")) == 1
    assert team.jobs() == []


def test_a_move_up_is_immediate_and_needs_no_eval_set(team):
    team.start("value")
    team.kube.delete("EvalSet", AGENT, team.ns)
    team.want("mid")
    team.applied("mid")
    assert team.calls("mid") == []
    team.until("Verified", "False", "EvalPending", saying="cannot be checked now")


def test_a_move_up_stops_the_run_in_flight(team):
    team.start("mid", safeTier="mid")
    with team.paused("budget"):
        team.want("budget")
        team.held("EvalRunning", on="mid")
        team.want("premium")
        team.applied("premium")
        assert team.phases() == ["Superseded"]
        assert team.jobs() == []


def test_a_pass_is_used_once(team):
    team.start("value")
    team.want("premium")
    team.applied("premium")
    team.answer("value", wrong)
    team.want("value")
    team.held("EvalFailed")
    assert team.phases() == ["Passed", "Failed"]


def test_a_move_down_is_gated_even_to_the_same_model(team):
    team.catalog(remap={"mid": "premium"})
    team.want("premium")
    team.applied("premium")
    team.want("mid")
    team.held("EvalSetNotFound")
    assert team.published()["MODEL_TIER"] == "premium"


def test_a_tier_that_the_catalog_lacks_is_held(team):
    team.start()
    team.want("gold")
    team.held("TierNotFound", saying="Choose one of: premium, mid, value, budget.")


def test_a_missing_catalog_holds_the_agent_and_keeps_its_model(team):
    team.start()
    before = team.published()
    team.kube.delete("TierCatalog", team.ns)
    team.held("CatalogNotFound")
    team.until("Reconciling", "True", "CatalogNotFound")
    assert team.published() == before
    team.catalog()
    team.applied("premium")


def test_a_catalog_that_is_closed_to_the_namespace_holds_the_agent(team):
    team.start()
    team.catalog(namespaces=["finance-*"])
    team.held("CatalogClosed")
    team.want("premium", name="newcomer")
    team.until("Stalled", "True", "CatalogClosed", name="newcomer")
    assert team.published("newcomer") is None
    team.catalog(namespaces=["finance-*", "team-*"])
    team.applied("premium", name="newcomer")


def test_a_new_agent_at_or_above_safe_tier_is_applied_at_once(team):
    team.catalog(safeTier="mid")
    for tier in ("premium", "mid"):
        team.want(tier, name=tier)
        team.applied(tier, name=tier)
        assert team.runs(tier) == []


def test_a_new_agent_below_safe_tier_starts_on_safe_tier(team):
    team.catalog(safeTier="mid")
    team.want("budget")
    team.held("EvalSetNotFound", on="mid")
    team.eval_set()
    team.applied("budget")


def test_an_agent_that_is_created_again_continues_from_its_newest_record(team):
    team.start(safeTier="value")
    team.kube.delete("AgentTier", AGENT, team.ns)
    wait_for(lambda: team.published() is None, "the garbage collector to take the ConfigMap")
    team.answer("value", wrong)
    team.want("value")  # A new agent would get this tier at once.
    team.held("EvalFailed")


def test_an_agent_that_is_created_again_keeps_the_tier_that_it_earned(team):
    team.start("value")
    team.kube.delete("AgentTier", AGENT, team.ns)
    wait_for(lambda: team.published() is None, "the garbage collector to take the ConfigMap")
    team.want("value")
    team.applied("value")
    assert len(team.calls("value")) == 2


def test_a_remap_is_gated_agent_by_agent(team):
    team.start()
    team.eval_set(
        [{"id": "hard", "input": "x", "checks": [{"type": "exact_match", "value": "y"}]}], name="strict"
    )
    team.want("premium", name="strict")
    team.applied("premium", name="strict")
    team.catalog(remap={"premium": "budget"})
    team.applied("premium", "budget")
    team.held("EvalFailed", name="strict", saying="Remap of premium")


def test_new_parameters_are_a_remap_and_a_new_url_is_not(team):
    team.start()
    parameters = {"reasoning_effort": "low", "seed": None, "top_p": 1.0}
    with team.paused("premium"):
        team.catalog(remap={"premium": {"parameters": parameters}})
        team.held("EvalRunning")
        assert team.published()["MODEL_PARAMETERS"] == "{}"
    team.applied("premium")
    assert json.loads(team.published()["MODEL_PARAMETERS"]) == parameters

    url = team.models.url.replace("/v1", "/moved")
    team.catalog(remap={"premium": {"parameters": parameters}}, endpoint={"url": url})
    wait_for(lambda: team.published()["MODEL_BASE_URL"] == url, "the new URL")
    assert team.phases() == ["Passed"]


def test_a_remap_that_is_undone_within_the_window_is_applied_at_once(team):
    team.start()
    team.catalog(remap={"premium": "mid"})
    team.applied("premium", "mid")
    team.catalog()
    team.applied("premium")
    assert team.records()[-1]["action"] == "RolledBack"
    assert team.calls("premium") == []


def test_a_remap_that_is_undone_after_the_window_is_gated(team):
    team.start(rollbackWindow="0s")
    team.catalog(remap={"premium": "mid"}, rollbackWindow="0s")
    team.applied("premium", "mid")
    team.answer("premium", wrong)
    team.catalog(rollbackWindow="0s")
    team.held("EvalFailed", on="mid")


def test_from_a_tier_that_left_the_catalog_only_safe_tier_or_above_is_immediate(team):
    team.start(safeTier="mid")
    team.catalog(("mid", "value", "budget"), safeTier="mid")
    team.held("TierNotFound")
    team.answer("value", wrong)
    team.want("value")
    team.held("EvalFailed")
    team.want("mid")
    team.applied("mid")
    assert team.calls("mid") == []


def test_a_change_of_catalog_is_gated_even_upwards(team):
    team.start("mid", safeTier="mid")
    team.catalog(name=f"{team.ns}-other", remap={"premium": "budget"})
    with team.paused("budget"):
        team.want("premium", catalog=f"{team.ns}-other")
        team.held("EvalRunning", on="mid", saying="Catalog change")
    team.applied("premium", "budget")
