"""What `plan` tells a reviewer about an edit of a catalog or an EvalSet."""

from datetime import UTC, datetime

import pytest

from dev.testbed.team import case
from tiergate.api.catalog import Policy, TierCatalog
from tiergate.api.evalset import EvalSetSpec
from tiergate.cli.commands.plan.catalog_edits import loosenings
from tiergate.cli.commands.plan.evalset_edits import case_changes, changed_fields, newly_quoted
from tiergate.evals.evalset.resolve import build_suite

NOW = datetime(2027, 1, 1, tzinfo=UTC)
EXEMPTION = {"namespaces": ["pay"], "agents": ["a"], "reason": "adoption", "until": "2027-02-01T00:00:00Z"}
CHECK = {"name": "errors", "query": "up", "max": 1}
HARNESS = {"name": "h", "image": "i", "command": ["run"], "format": "JSONL"}
APPROVAL = {"namespace": "pay", "agent": "a", "digest": "sha256:" + "0" * 64, "reason": "wrong labels"}


def canary(weight, lasting):
    return {"watch": {"checks": [CHECK]}, "canary": {"steps": [{"weight": weight, "for": lasting}]}}


# The stricter policy, the looser one, and what is said of the step from the one to the other.
POLICIES = [
    ({}, {"safeTier": "low"}, "safeTier goes from top to low, so a new agent may start on mid, low"),
    ({}, {"exemptions": [EXEMPTION]}, "an exemption covers a in pay until 2027-02-01"),
    ({"exemptions": [EXEMPTION]}, {"exemptions": [EXEMPTION | {"agents": None}]}, "every agent in pay"),
    ({"exemptions": [EXEMPTION]}, {"exemptions": [EXEMPTION | {"until": "2028-01-01T00:00:00Z"}]}, "2028"),
    ({}, {"approvals": [APPROVAL]}, "an approval lets pay/a"),
    ({}, {"rollbackWindow": "7d"}, "rollbackWindow goes from 1d to 7d"),
    ({}, {"baselineMaxAge": "7d"}, "baselineMaxAge"),
    ({}, {"maxAttempts": 4}, "maxAttempts goes from 3 to 4"),
    ({"maxMargin": 0.05}, {}, "maxMargin goes from 0.05 to unset"),
    ({"minCases": 50}, {"minCases": 49}, "minCases"),
    ({"minPassRate": 0.6}, {}, "minPassRate"),
    ({"allowedRules": ["AllPass"]}, {}, "allowedRules goes from AllPass to all"),
    ({}, {"allowServiceTargets": True}, "allowServiceTargets goes from false to true"),
    ({}, {"allowCodeChecks": True}, "allowCodeChecks"),
    ({}, {"harnesses": [HARNESS]}, "the harness h"),
    ({}, {"languages": [{"name": "python", "timeoutSeconds": 60}]}, "the language python"),
    ({"judgeTier": "top"}, {"judgeTier": "low"}, "judgeTier goes from top to low"),
    ({}, {"onWeakenedEvalSet": "Report"}, "from Hold to Report"),
    ({"auditAnnotations": ["commit"]}, {}, "no longer copy commit"),
    ({"reverify": {}}, {}, "no longer checked again"),
    ({"reverify": {"onFailure": "Revert"}}, {"reverify": {}}, "from Revert to unset"),
    ({"reverify": {}}, {"reverify": {"onFailure": "Report"}}, "from unset to Report"),
    ({"reverify": {}}, {"reverify": {"onEvalSetChange": False}}, "onEvalSetChange goes from true to false"),
    ({"exemptions": [EXEMPTION]}, {"exemptions": [EXEMPTION | {"overridesFailures": True}]}, "has failed"),
    ({"reverify": {"maxAge": "7d"}}, {"reverify": {}}, "reverify.maxAge goes from 7d to unset"),
    ({"watch": {"checks": [CHECK]}}, {}, "no longer watched"),
    (canary(5, "1h"), {"watch": {"checks": [CHECK]}}, "gets all traffic at once"),
    (canary(5, "1h"), canary(5, "10m"), "the time of canary.steps goes from 1h to 10m"),
    (canary(5, "1h"), canary(50, "1h"), "first weight goes from 5 to 50"),
]
ABOUT_CAPACITY = {"maxErrorRetries", "maxConcurrentRuns", "maxTokensPerRun", "maxTokensPerDay", "allowTrials"}


def catalog(tiers=("top", "mid", "low"), changes=None, **spec):
    tiers = [{"name": name, "endpoint": "e", "model": name} | (changes or {}).get(name, {}) for name in tiers]
    spec |= {
        "endpoints": [{"name": "e", "url": "https://example.com"}],
        "tiers": tiers,
        "litellm": {"enabled": True},
    }
    return TierCatalog.model_validate({"metadata": {"name": "default"}, "spec": spec})


@pytest.mark.parametrize(("strict", "loose", "said"), POLICIES, ids=[said[:20] for *_, said in POLICIES])
def test_a_looser_policy_is_named_and_a_stricter_one_is_not(strict, loose, said):
    (change,) = loosenings(catalog(policy=strict), catalog(policy=loose), NOW)
    assert said in change
    assert loosenings(catalog(policy=loose), catalog(policy=strict), NOW) == []


def test_no_field_of_the_policy_is_overlooked():
    covered = {name for strict, loose, _ in POLICIES for name in strict | loose}
    assert covered | ABOUT_CAPACITY == {field.alias for field in Policy.model_fields.values()}


@pytest.mark.parametrize(
    ("edited", "said"),
    [
        (catalog(["top", "low", "mid"]), "low now ranks above mid"),
        (catalog(["top", "new", "mid", "low"]), "the new tier new ranks above mid"),
        (catalog(["mid", "low"]), "a new agent may start on mid"),
        (catalog(changes={"top": {"model": "tiny"}}), "a new agent may start on tiny"),
        (catalog(changes={"mid": {"fallback": "low"}}), "in a failover, mid goes to low"),
        (catalog(changes={"mid": {"answersAs": ["top"]}}), "answers from top count as those of mid"),
    ],
    ids=range(6),
)
def test_an_edit_of_the_tiers_that_opens_a_way_without_an_eval_is_named(edited, said):
    (change,) = loosenings(catalog(), edited, NOW)
    assert said in change


def test_a_new_lowest_tier_a_gated_remap_and_a_past_exemption_loosen_nothing():
    past = {"exemptions": [EXEMPTION | {"until": "2026-01-01T00:00:00Z"}]}
    edited = catalog(["top", "mid", "low", "lowest"], {"low": {"model": "other"}}, policy=past)
    assert loosenings(catalog(), edited, NOW) == []


def suite(*cases, **spec):
    return build_suite(EvalSetSpec.model_validate({"cases": list(cases), **spec}), {})


def test_cases_are_told_apart_by_their_content():
    a, b, c, d = map(case, "abcd")
    old = suite(a, b, c, d, d | {"id": "copy"})
    new = suite(case("e"), d | {"tags": ["new"]}, c | {"critical": True}, b | {"id": "b2"})
    assert case_changes(old, new).to_json() == {
        "added": ["e"],
        "removed": ["a", "copy"],
        "altered": ["c"],
        "renamed": 1,
    }
    assert changed_fields(old, new) == []


def test_a_case_that_is_written_into_the_prompt_is_named():
    cases = (
        case("casino", input="An online casino"),
        case("short", input="an"),
        case("bakery", input="A village bakery"),
    )
    old = suite(*cases, request={"system": "Classify, as for a village bakery."})
    new = suite(*cases, request={"system": "Classify, as for a village bakery. An  online\ncasino is 7995."})
    assert (newly_quoted(old, new), changed_fields(old, new)) == (["casino"], ["request.system"])
