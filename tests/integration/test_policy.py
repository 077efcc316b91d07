"""The catalog's controls: minimums, exemptions, waiting for a version, and the limit on runs."""

from datetime import UTC, datetime, timedelta

import pytest

from dev.testbed.team import AGENT, wrong
from dev.testbed.wait import wait_for


def exemption(team, seconds=3600, **fields):
    until = (datetime.now(UTC) + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {"namespaces": [team.ns], "reason": "adoption", "until": until, **fields}


@pytest.mark.parametrize(
    ("policy", "spec", "cause"),
    [
        ({"allowedRules": ["NonInferiority"]}, {}, "allows NonInferiority"),
        ({"minCases": 3}, {}, "at least 3"),
        ({"maxMargin": 0.05}, {"gate": {"rule": "NonInferiority", "margin": 0.5}}, "at most 0.05"),
        ({}, {"target": {"service": {"name": "agent"}}}, "allowServiceTargets"),
    ],
)
def test_an_eval_set_below_the_policy_is_not_run(team, policy, spec, cause):
    team.start(**policy).eval_set(**spec)
    team.want("value")
    team.held("PolicyNotMet", saying=cause)
    assert team.calls("value") == []


def test_a_policy_that_tightens_during_the_run_voids_it(team):
    team.start()
    with team.paused("value"):
        team.want("value")
        team.held("EvalRunning")
        team.catalog(minCases=3)
    team.held("PolicyNotMet")
    assert team.phases() == ["Superseded"]


def test_one_commit_can_lower_the_tier_and_tighten_the_set(team):
    team.start().want("value", evalSetVersion="2")
    team.held("EvalSetVersionMismatch")
    assert team.runs() == []
    team.eval_set(["a", "b", "c"], version="2")
    team.applied("value")
    assert len(team.calls("value")) == 3


def test_running_agents_are_adopted_under_an_exemption_with_no_eval(team):
    team.catalog(exemptions=[exemption(team)], reverify={})
    tiers = {"one": "value", "two": "budget"}
    team.eval_set(name="one")
    for name, tier in tiers.items():
        team.want(tier, name)
    for name, tier in tiers.items():
        team.applied(tier, name=name)
        team.until("Verified", "False", "Exempt", name)
        [record] = team.records(name)
        assert (record["applied"]["basis"], record["applied"]["exemption"]) == ("Exemption", "adoption")

    team.catalog()  # The exemption ends.
    team.want("budget", "one", evalSet="none")
    team.held("EvalSetNotFound", on="value", name="one")
    team.applied("budget", name="two")
    assert team.kube.list("EvalRun", team.ns) == team.calls("value") == team.calls("budget") == []


@pytest.mark.parametrize("fields", [{"seconds": -1}, {"agents": ["other-*"]}, {"namespaces": ["other"]}])
def test_an_exemption_that_has_ended_or_names_others_does_nothing(team, fields):
    team.start(exemptions=[exemption(team, **fields)]).answer("value", wrong)
    team.want("value")
    team.held("EvalFailed")


def test_an_exempt_placement_is_verified_once_an_eval_passes(team):
    team.start(exemptions=[exemption(team)]).want("value")
    team.until("Verified", "False", "Exempt")
    team.rerun("now")
    team.until("Verified", "True", "EvalPassed")


def test_a_step_up_from_an_exempt_placement_is_still_unproven(team):
    team.start("budget", exemptions=[exemption(team)]).catalog()
    team.want("value")
    team.applied("value")
    team.until("Verified", "False", "Exempt")


def test_runs_take_turns_across_namespaces_and_an_upgrade_does_not_wait(installed, team):
    other, names = installed.team(), ["a", "b", "c", "d"]
    team.start("mid", safeTier="mid", maxConcurrentRuns=1)
    other.eval_set()
    with team.paused("value"):
        for name in names:
            team.want("value", name, evalSet=AGENT)
        team.asked("value")
        other.want("value", catalog=team.ns)
        other.until("DowngradeBlocked", "True", "EvalPending", saying="maxConcurrentRuns")
        team.want("premium")
        team.applied("premium")
        assert len(team.jobs() + other.jobs()) == 1
    for name in names:
        team.applied("value", name=name)
    wait_for(lambda: other.published()["MODEL_TIER"] == "value", "the other namespace's downgrade")

    # A verdict's record is written before the next Job is created, so resourceVersions give the order.
    verdicts = [
        record["metadata"]
        for ns in (team.ns, other.ns)
        for record in team.kube.list("TierDecision", ns)
        if record["spec"]["action"] == "Downgraded"
    ]
    order = [each["namespace"] for each in sorted(verdicts, key=lambda each: int(each["resourceVersion"]))]
    assert order == [team.ns, other.ns, team.ns, team.ns, team.ns]
