"""What an agent costs and could save, from records and trials, and the forms in which that is written."""

import csv
import io
from datetime import UTC, datetime

import pytest

from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import Retirement, TierCatalog
from tiergate.api.meta import ObjectKey
from tiergate.api.parts.record_parts import Block, ModelRef
from tiergate.api.tierdecision import FinalVerdict, TierDecisionSpec
from tiergate.api.tiertrial import TierTrial
from tiergate.cli.commands.savings.patches import write_patches
from tiergate.cli.savings.page import page
from tiergate.cli.savings.text import as_csv
from tiergate.costs.compute import agent_savings
from tiergate.costs.model import Savings
from tiergate.costs.traffic import Tokens, Traffic
from tiergate.gate.records.tier_history import tier_before_the_gate
from tiergate.manifests.load import load

KEY, AT, MILLION = ObjectKey("shop", "y"), datetime(2026, 1, 1, tzinfo=UTC), Traffic(1e6)
PRICES = {"premium": 10, "value": 2, "budget": 1}


def catalog(**changes):
    tiers = [
        {"name": name, "endpoint": "e", "model": name, "price": {"input": price, "output": 4 * price}}
        | changes.get(name, {})
        for name, price in PRICES.items()
    ]
    spec = {"endpoints": [{"name": "e", "url": "http://e"}], "tiers": tiers}
    return TierCatalog.model_validate({"metadata": {"name": "default"}, "spec": spec})


def placed(tier):
    return catalog().placement(tier)


def records(first, *moves):
    """A move is an action, a tier and its basis."""
    found = []
    for action, tier, basis in (("Admitted", first, "NotGated"), *moves):
        applied = {"placement": placed(tier), "since": AT, "basis": basis, "baseUrl": "", "api": "OpenAI"}
        replaced = found[-1].applied.placement if found else None
        common = {"agent": KEY.name, "sequence": len(found) + 1, "at": AT, "message": ""}
        found.append(TierDecisionSpec(**common, action=action, applied=applied, replaced=replaced))
    return found


def trial(*, applied="premium", stale="False", writes=10, **phases):
    def side(tier, output):
        profile = {"inputTokens": 100, "outputTokens": output}
        score = {"passed": 90, "failed": 10, "total": 100}
        return {"name": tier, "placement": placed(tier), "score": score, "profile": profile}

    status = {
        "observedGeneration": 1,
        "conditions": [
            {"type": "Stale", "status": stale, "reason": "X", "message": "", "lastTransitionTime": AT}
        ],
        "phase": "Finished",
        "applied": placed(applied),
        "baseline": side(applied, 10),
        "candidates": [side(tier, writes) | {"phase": phase} for tier, phase in phases.items()],
        "cost": 0.25,
    }
    return TierTrial.model_validate({"metadata": {"name": "t"}, "spec": {"agent": "y"}, "status": status})


def savings(*trials, history=None, traffic=MILLION, **changes):
    return agent_savings(KEY, history or records("premium"), trials, catalog(**changes), traffic)


def test_the_saving_counts_what_the_cheaper_model_writes():
    found = savings(trial(budget="Failed", value="Passed", writes=30))
    assert (found.monthly_cost, found.recommended, found.possible_saving) == (1400, "value", 1400 - 440)
    assert (found.saved, found.eval_cost) == (0, 0.25)


def test_productions_token_counts_set_the_scale():
    found = savings(trial(value="Passed", writes=30), traffic=Traffic(1e6, Tokens(1000, 20)))
    assert (found.monthly_cost, found.possible_saving) == (10_800, 10_800 - 2480)


@pytest.mark.parametrize(
    ("trials", "options", "note"),
    [
        ([], {}, "it has no trial"),
        ([trial(value="Passed", stale="True")], {}, "its trial is stale"),
        ([trial(value="Passed", stale="Unknown")], {}, "its trial is stale"),
        ([trial(budget="Failed", value="Error")], {}, "the trial of value ended as Error"),
        ([trial(budget="Failed", value="Inconclusive")], {}, "the trial of value ended as Inconclusive"),
        ([trial(budget="Failed")], {}, "not every lower tier was tried"),
        ([trial(value="Passed")], {"traffic": None}, "no traffic is known"),
        ([trial(value="Passed")], {"value": {"price": None}}, "value has no price"),
        ([trial(value="Passed")], {"premium": {"model": "remapped"}}, "premium has no price"),
    ],
)
def test_what_is_not_known_is_never_zero(trials, options, note):
    found = savings(*trials, **options)
    assert (found.possible_saving, note in found.notes) == (None, True)
    totals = Savings.of([found]).to_json()
    assert (totals["possibleSaving"], totals["unknown"]["possibleSaving"]) == (None, 1)


@pytest.mark.parametrize("tried", [trial(budget="Failed", value="Failed"), trial(value="Passed", writes=500)])
def test_nothing_is_recommended_where_all_fail_or_the_pass_costs_more(tried):
    found = savings(tried)
    assert (found.recommended, found.possible_saving) == (None, 0)


def test_the_dearer_model_is_known_without_traffic():
    found = savings(trial(value="Passed", writes=500), traffic=None)
    assert (found.recommended, "value passes, and would cost more" in found.notes) == (None, True)
    dear = {"price": {"input": 5, "output": 20}}
    assert savings(trial(budget="Passed", value="Passed"), traffic=None, budget=dear).recommended == "value"


def test_a_model_that_was_rolled_back_is_not_recommended():
    block = Block(of=ModelRef.of(placed("budget")), by="Request", reason="worse", since=AT, sequence=1)
    history = [records("premium")[0].model_copy(update={"blocks": [block]})]
    found = savings(trial(budget="Passed", value="Passed"), history=history)
    assert (found.recommended, found.notes) == (
        "value",
        ("budget is left out: budget is blocked since the rollback y-000001 (worse)",),
    )


@pytest.mark.parametrize(("day", "recommended"), [(1, "value"), (2, "budget")])
def test_a_model_is_recommended_only_until_it_retires(day, recommended):
    listed = catalog()
    spec = listed.spec.model_copy(
        update={"retirements": [Retirement(model="budget", at=AT.replace(day=day))]}
    )
    tried, listed = [trial(budget="Passed", value="Passed")], listed.model_copy(update={"spec": spec})
    assert agent_savings(KEY, records("premium"), tried, listed, MILLION, AT).recommended == recommended


def test_a_model_that_the_gate_has_failed_is_not_recommended():
    budget = placed("budget")
    failure = FinalVerdict(
        candidate=budget.fingerprint,
        digest="d",
        attempts=1,
        phase="Failed",
        message="",
        run="y-2",
        of=ModelRef.of(budget),
    )
    history = [records("premium")[0].model_copy(update={"refusals": [failure]})]
    found = savings(trial(budget="Passed", value="Passed"), history=history)
    assert found.recommended == "value"
    assert found.notes == ("budget is left out: budget failed the gate's EvalRun y-2",)


def test_what_a_gated_downgrade_has_saved():
    history = records("premium", ("Downgraded", "value", "Pass"))
    found = savings(trial(applied="value", budget="Failed"), history=history)
    assert (found.monthly_cost, found.saved) == (280, 1400 - 280)
    assert "saved assumes that premium took as many tokens" in found.notes


@pytest.mark.parametrize(
    ("history", "origin"),
    [
        (records("budget"), None),
        (records("premium", ("Downgraded", "budget", "Exemption")), None),
        (records("value", ("Downgraded", "budget", "Pass")), "value"),
        (records("premium", ("Downgraded", "value", "Pass"), ("Downgraded", "budget", "Pass")), "premium"),
        (records("premium", ("Downgraded", "budget", "Pass"), ("Upgraded", "value", "NotGated")), "premium"),
        (records("premium", ("Downgraded", "value", "Pass"), ("Upgraded", "premium", "NotGated")), None),
    ],
)
def test_only_gated_downgrades_count_as_saved(history, origin):
    assert tier_before_the_gate(history, catalog()) == origin


def test_text_stays_text_in_a_spreadsheet_and_on_the_page():
    found = savings(trial(value="Passed"), traffic=None)
    markup = '=HYPERLINK("<script>")'
    models = tuple(each.model_copy(update={"model": markup}) for each in found.models)
    odd = Savings.of([found.model_copy(update={"model": markup, "notes": (markup,), "models": models})])
    (row,) = csv.DictReader(io.StringIO(as_csv(odd)))
    assert (row["model"], row["notes"], row["possibleSaving"]) == (f"'{markup}", f"'{markup}", "unknown")
    assert page(odd).count(b"&lt;script&gt;") == 3
    assert b"<script" not in page(odd)


def test_a_patch_changes_only_the_tier(tmp_path):
    spec = {"tier": "premium", "catalog": "no", "evalSetVersion": "1e3"}
    agent = AgentTier.model_validate({"metadata": {"name": "y"}, "spec": spec})
    assert write_patches(tmp_path, Savings.of([savings(trial(value="Passed"))]), {KEY: agent}) == 1
    assert load([str(tmp_path)]).agents[KEY].spec.to_json() == spec | {"tier": "value"}
