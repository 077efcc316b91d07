"""What docs/install.md and docs/incidents.md warn of."""

from datetime import UTC, datetime, timedelta

from dev.testbed.team import wrong


def exemptions(team, seconds=3600, **entry):
    until = (datetime.now(UTC) + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")
    return [{"namespaces": [team.ns], "reason": "adoption", "until": until, **entry}]


def test_an_exempt_agent_is_evaluated_and_may_be_reverted_when_the_time_runs_out(team):
    reverify = {"onFailure": "Revert"}
    team.answer("value", wrong)
    team.start("value", exemptions=exemptions(team), reverify=reverify)
    team.want("value", "untested")
    team.applied("value", name="untested")
    assert team.runs() == []

    team.catalog(exemptions=exemptions(team, 3), reverify=reverify)
    team.held("EvalFailed")
    assert team.records()[-1]["action"] == "Reverted"
    team.applied("value", name="untested")
    team.until("Verified", "False", "Exempt", "untested")


def test_an_exemption_applies_a_change_that_was_refused_only_if_it_overrides_failures(team):
    team.start().answer("value", wrong)
    team.want("value")
    team.held("EvalFailed")
    team.catalog(exemptions=exemptions(team))
    team.held("EvalFailed", saying="needs overridesFailures")
    team.catalog(exemptions=exemptions(team, overridesFailures=True))
    team.applied("value")
    team.until("Verified", "False", "ReverifyFailed")
