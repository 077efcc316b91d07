"""Rollbacks, blocks, failovers and retirements, on a real API server."""

import pytest

from dev.testbed.failovers import SPARE, annotate, end_failover, start_failover, with_fallbacks
from dev.testbed.kube import ApiError
from dev.testbed.scripted_models import Response
from dev.testbed.team import AGENT, condition, wrong
from dev.testbed.wait import wait_for


def serves(team, label):
    wait_for(lambda: team.published()["MODEL"] == team.model(label), f"{label} to be published")


def actions(team):
    return [record["action"] for record in team.records()]


def test_a_rollback_sticks_until_it_is_unblocked_and_passed_again(team):
    team.start("mid").want("value")
    team.applied("value")
    annotate(team, AGENT, rollback="refunds go wrong [1]")
    message = team.held("ModelBlocked", on="mid", saying="refunds go wrong")
    assert "kubectl tiergate unblock" in message
    [block] = team.agent()["status"]["blocked"]
    wait_for(lambda: team.events("RolledBack"), "the Event")

    team.kube.delete("AgentTier", AGENT, team.ns)
    team.eval_set(["other"])
    team.want("value")
    team.held("ModelBlocked", on="mid")
    assert len(team.calls("value")) == 2

    annotate(team, AGENT, unblock=block["record"])
    team.applied("value")
    assert len(team.calls("value")) == 3
    annotate(team, AGENT, rollback="again [2]")
    team.held("ModelBlocked", on="mid", saying="again")


def test_a_failover_is_recorded_and_leaves_a_refusal_as_it_was(team):
    team.start("mid").answer("value", wrong)
    with_fallbacks(team, "mid")
    team.want("value")
    team.held("EvalFailed", on="mid")
    before = team.published()

    start_failover(team)
    team.until("Verified", "False", "FailedOver")
    team.held("EvalFailed", on=f"{SPARE}-mid")
    assert team.published()["MODEL_BASE_URL"].endswith(SPARE)
    team.want("budget")
    team.held("EndpointFailedOver", on=f"{SPARE}-mid")
    team.want("value")

    end_failover(team)
    team.until("Verified", "True")
    team.held("EvalFailed", on="mid")
    assert (team.published(), team.calls("budget")) == (before, [])
    assert actions(team)[-2:] == ["FailoverStarted", "FailoverEnded"]


def test_a_failover_ends_by_itself(team):
    team.start()
    with_fallbacks(team, "premium")
    start_failover(team, seconds=5)
    wait_for(lambda: actions(team)[-2:] == ["FailoverStarted", "FailoverEnded"], "both records")
    team.applied("premium")


def test_a_new_url_and_a_stale_prompt_are_recorded_with_their_commits(team):
    policy = {"auditAnnotations": ["example.com/commit"], "reverify": {"onEvalSetChange": False}}
    team.start("value", **policy)
    stamp = {"metadata": {"annotations": {"example.com/commit": "abc123"}}}
    team.kube.patch("EvalSet", AGENT, team.ns, stamp | {"spec": {"request": {"system": "Be brief."}}})
    team.until("Verified", "False", "EvidenceStale")
    stale = team.records()[-1]
    cause = {"kind": "EvalSet", "name": AGENT, "annotations": {"example.com/commit": "abc123"}}
    assert (stale["action"], stale["cause"]) == ("EvidenceStale", cause)

    team.catalog(endpoint={"url": f"{team.models.url}/eu"}, **policy)
    wait_for(lambda: team.published()["MODEL_BASE_URL"].endswith("/eu"), "the new URL")
    moved = team.records()[-1]
    assert (moved["action"], moved["cause"]["kind"]) == ("EndpointChanged", "TierCatalog")
    assert moved["applied"]["baseUrl"].endswith("/eu")


def test_a_model_in_service_that_is_gone_shows_as_unreachable_and_retired(team):
    team.start("value").answer("value", lambda _: Response(404, {"error": {"code": "model_not_found"}}))
    retirement = {"model": team.model("value"), "at": "2020-01-01T01:00:00.5+01:00"}
    team.kube.patch("TierCatalog", team.ns, None, {"spec": {"retirements": [retirement]}})
    team.rerun("1")
    team.until("Reachable", "False", "ReverifyError", saying="404")
    assert condition(team.agent(), "Retiring")["reason"] == "ModelRetired"
    assert team.agent()["status"]["retirement"]["at"] == "2020-01-01T00:00:00Z"


@pytest.mark.parametrize(
    ("change", "saying"),
    [
        (
            {"tiers": [{"name": "a", "endpoint": "gateway", "model": "m", "fallback": "b"}]},
            "fallback must name",
        ),
        (
            {"tiers": [{"name": "a", "endpoint": "gateway", "model": "m", "fallback": "a"}]},
            "fallback must name",
        ),
        ({"standbys": [{"name": "mid", "endpoint": "gateway", "model": "m"}]}, "name of a tier"),
        ({"standbys": [{"name": "s", "endpoint": "other", "model": "m"}]}, "standby's endpoint"),
        (
            {"standbys": [{"name": "s", "endpoint": "gateway", "model": "m", "fallback": "mid"}]},
            "no fallback",
        ),
    ],
)
def test_the_api_server_refuses_a_catalog_whose_references_do_not_resolve(own_team, change, saying):
    own_team.catalog()
    with pytest.raises(ApiError, match=saying):
        own_team.kube.patch("TierCatalog", own_team.ns, None, {"spec": change})
