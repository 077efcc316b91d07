"""Cached input, currencies and list prices, and the one home of a price."""

import json
from datetime import UTC, datetime

import pytest
import yaml
from click.testing import CliRunner

from dev.testbed.scripted_models import Response, ScriptedModels, completion
from tiergate.api.catalog import Placement, Price, TierCatalog
from tiergate.api.meta import ObjectKey
from tiergate.api.names import API_VERSION
from tiergate.api.parts.verdict import RequestProfile, Score
from tiergate.cli.main import main
from tiergate.cli.savings.page import page
from tiergate.cli.savings.text import blocks
from tiergate.cli.ui.output import as_text
from tiergate.controller.telemetry.agent_series import _price_in_service
from tiergate.costs.bill import Bill
from tiergate.costs.list_prices import list_price, with_list_prices
from tiergate.costs.measured import Measured
from tiergate.costs.model import Savings, money
from tiergate.costs.traffic import Tokens, Traffic
from tiergate.evals.exchange.answer_log import PAYEES, _usage_in, progress_line
from tiergate.evals.exchange.report import TokenUsage
from tiergate.gate.targets import target_for
from tiergate.runner.models.protocols.base import cached_tokens

AT = datetime(2026, 6, 1, tzinfo=UTC)
DEAR, CHEAP = {"input": 10, "output": 40}, {"input": 2, "output": 8}
MOSTLY_CACHED = Traffic(1e6, Tokens(1000, 10, cached=800))


def catalog(*tiers, url="http://e", **spec):
    endpoints = [{"name": name, "url": url} for name in ("e", "other")]
    spec |= {"endpoints": endpoints, "tiers": [{"endpoint": "e", "model": t["name"]} | t for t in tiers]}
    return TierCatalog.model_validate({"metadata": {"name": "default"}, "spec": spec})


@pytest.mark.parametrize(
    ("now", "price"),
    [
        (
            [
                {"name": "value", "model": "new", "price": CHEAP},
                {"name": "kept", "model": "m", "price": DEAR},
            ],
            10,
        ),
        ([{"name": "value", "model": "m", "endpoint": "other", "price": CHEAP}], None),
        ([{"name": "twin", "model": "m", "price": DEAR}, {"name": "value", "model": "m", "price": CHEAP}], 2),
    ],
    ids=[
        "its model is in another tier now",
        "the tier moved to another endpoint",
        "its own tier comes first",
    ],
)
def test_a_run_the_metrics_and_savings_give_a_placement_one_price(now, price):
    applied = Placement(catalog="default", tier="value", endpoint="e", model="m")
    catalogs = {"default": catalog(*now)}
    found = (target_for(applied, catalogs).price, _price_in_service(catalogs, applied))
    assert [each and each.input for each in found] == [price, price]
    assert Bill(applied, catalogs["default"], Traffic(1e6, Tokens(1, 0))).now == price


def test_no_price_makes_an_amount_that_json_cannot_hold():
    price = Price(input=1e308, output=1e308)
    assert Tokens(1e9, 1e9).cost(price, 1e9) == price.cost(1e18, 1e18) == 1e15


def savings(premium, value, **spec):
    found = catalog({"name": "premium", "price": premium}, {"name": "value", "price": value}, **spec)
    score, profile = Score(passed=9, total=9), RequestProfile(input_tokens=100, output_tokens=10)
    tried = {name: Measured(found.placement(name), score, profile, "Passed") for name in ("premium", "value")}
    bill = Bill(found.placement("premium"), found, MOSTLY_CACHED, tried.values())
    bill.recommend(tried, {"value"}, "")
    return bill.savings(ObjectKey("shop", "router"))


def test_a_candidate_hits_its_cache_as_often_as_the_model_in_service():
    found = savings(DEAR | {"cachedInput": 1}, CHEAP | {"cachedInput": 0.2})
    assert (found.monthly_cost, found.possible_saving) == (2000 + 800 + 400, 3200 - (400 + 160 + 80))
    assert (found.upper_bound, found.notes) == (False, ())


def test_a_candidate_with_no_cached_price_may_cost_more_than_a_dearer_model_with_one():
    found = savings(DEAR | {"cachedInput": 1}, {"input": 4, "output": 8})
    assert (found.recommended, found.notes) == (None, ("value passes, and would cost more",))


def test_hits_with_no_price_make_an_upper_bound_in_every_output():
    found = Savings.of([savings(DEAR, CHEAP, currency="EUR")], ["A note <of> all."])
    assert (found.to_json()["upperBound"], found.to_json()["currency"]) == (True, "EUR")
    for text in (as_text(blocks(found)), page(found).decode().replace("&lt;of&gt;", "<of>")):
        assert "at most 10,400.00 EUR" in text
        assert all(note in text for note in (*found.notes, *found.items[0].notes))


def test_two_currencies_are_not_added():
    dollars, yen = savings(DEAR, CHEAP), savings(DEAR, CHEAP, currency="JPY")
    found = Savings.of([dollars, dollars, yen])
    assert (found.currency, found.monthly_cost, found.unknown.monthly_cost) == ("USD", 20_800, 1)
    assert found.notes == ("The totals leave out the agents that are priced in JPY.",)


def test_a_small_amount_is_written_out():
    assert [money(each, "USD") for each in (0, 0.00004, 1234.5)] == [
        "0.00 USD",
        "0.00004 USD",
        "1,234.50 USD",
    ]


@pytest.mark.parametrize(
    ("model", "url", "matched"),
    [
        ("gpt-4o-mini", "https://gateway.example/v1", "openai/gpt-4o-mini"),
        ("openai/gpt-4o-mini", "https://gateway.example/v1", "openai/gpt-4o-mini"),
        ("claude-sonnet-4-5-typo", "https://api.anthropic.com", "anthropic/claude-sonnet-4-5"),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "http://e", "aws/"),
        ("deepseek-r1:8b", "http://localhost:11434/v1", None),
        ("large-2", "http://e", None),
    ],
)
def test_a_list_price_names_the_model_that_it_is_of(model, url, matched):
    found = list_price(model, url, AT)
    assert found.matched.startswith(matched) if matched else found is None


def test_a_list_price_is_that_of_one_request():
    tier = {"name": "a", "model": "claude-sonnet-4-5"}
    short, long = (with_list_prices(catalog(tier), AT, Tokens(size, 9))[0] for size in (5000, 300_000))
    assert short.spec.tiers[0].price == Price(input=3, output=15, cached_input=0.3)
    assert long.spec.tiers[0].price.input == 6


def test_the_catalogs_price_wins_and_dollars_stay_out_of_another_currency():
    tiers = {"name": "a", "model": "gpt-4o", "price": DEAR}, {"name": "b", "model": "gpt-4o-mini"}
    priced, (note,) = with_list_prices(catalog(*tiers), AT)
    assert [tier.price.input for tier in priced.spec.tiers] == [10, 0.15]
    assert note.startswith("gpt-4o-mini has the list price of openai/gpt-4o-mini: 0.15 in, 0.075 cached")
    assert with_list_prices(euros := catalog(*tiers, currency="EUR"), AT) == (euros, [])


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens_details": {"cached_tokens": 7}},
        {"input_tokens_details": {"cached_tokens": 7}},
        {"cache_read_input_tokens": 7, "cache_creation_input_tokens": 9},
        {"prompt_cache_hit_tokens": 7, "prompt_tokens_details": None},
        {"cache_read_input_tokens": 7, "prompt_tokens_details": {"cached_tokens": 7}},
    ],
)
def test_each_apis_cached_tokens_are_read_once(usage):
    assert cached_tokens(usage) == 7


def test_a_lost_pods_log_keeps_its_cached_tokens():
    usage = {each: TokenUsage(calls=1, input_tokens=9, cached_tokens=n) for n, each in enumerate(PAYEES)}
    assert _usage_in(progress_line(1, 2, usage, "abcd").encode()) == usage


@pytest.mark.parametrize(
    ("price", "profile", "said"),
    [
        ({"cachedInput": 0.25}, {"costPerThousand": 3.635}, "which cost 0.0073 USD"),
        ({}, {"costPerThousandAtMost": 25.01}, "which cost at most 0.0500 USD"),
    ],
)
def test_an_eval_prices_the_hits_that_replies_report(tmp_path, price, profile, said):
    usage = {
        "prompt_tokens": 10_000,
        "completion_tokens": 1,
        "prompt_tokens_details": {"cached_tokens": 9500},
    }
    cases = [{"id": name, "input": name} for name in "ab"]
    with ScriptedModels() as server:
        server.script("b", lambda body: Response(200, completion(body, "ok") | {"usage": usage}))
        tiers = {"name": "a"}, {"name": "b", "price": {"input": 2.5, "output": 10} | price}
        specs = {
            "TierCatalog": catalog(*tiers, url=server.url).spec.to_json(),
            "EvalSet": {"checks": [{"type": "exact_match", "value": "ok"}], "cases": cases},
        }
        head = {"apiVersion": API_VERSION, "metadata": {"name": "default"}}
        manifests = [head | {"kind": kind, "spec": spec} for kind, spec in specs.items()]
        (file := tmp_path / "m.yaml").write_text(yaml.safe_dump_all(manifests))
        command = ["eval", "default", "-f", str(file), "--from=a", "--to=b", f"--replies={tmp_path}/kept"]
        assert said in CliRunner().invoke(main, command).stdout
        replayed = json.loads(CliRunner().invoke(main, [*command, "-o", "json"]).stdout)
    costs = {key: value for key, value in replayed["candidate"]["profile"].items() if key.startswith("cost")}
    assert costs == pytest.approx(profile)
