"""`tiergate scan`, from a log to savings and manifests, on scripted models."""

import json
import os
import pty
import signal
import subprocess
import sys
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from dev.testbed.scripted_models import Response, ScriptedModels, completion
from dev.testbed.shop import MODELS, PRICES, Shop, ShopAgent
from dev.testbed.team import jsonl
from dev.testbed.wait import wait_for
from tiergate.cli.main import main

SCAN = ("scan", "log.jsonl", "--format", "litellm")
CATALOG = ("-f", "catalog.yaml")


def router(name="router", **more):
    return ShopAgent(name, **{"calls": 200} | more)


class Desk:
    def __init__(self, models):
        self.models = models

    def open(self, *agents, day=0, **endpoint):
        self.shop = Shop(agents)
        self.shop.serve_on(self.models)
        self.shop.write_log(Path("log.jsonl"), day)
        Path("catalog.yaml").write_text(yaml.safe_dump(self.shop.catalog(self.models.url, **endpoint)))

    def run(self, *arguments, code=0, typed=None):
        self.models.requests.clear()
        result = CliRunner().invoke(main, arguments, input=typed, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    def scan(self, *arguments, code=0, source=CATALOG):
        self.last = self.run(*SCAN, *source, "--yes", "-o", "json", *arguments, code=code)
        self.totals = json.loads(self.last.stdout)
        return {item["agent"]: item for item in self.totals["items"]}

    def asked(self, tier):
        requests = [each.body for each in self.models.requests if each.model == MODELS[tier]]
        return [body for body in requests if "Material:" not in body["messages"][-1]["content"]]

    def paid(self):
        """For the requests so far, by the server's own count."""
        tiers, cost = {model: tier for tier, model in MODELS.items()}, []
        for each in self.models.requests:
            usage, price = (
                completion(each.body, self.shop.reply(each.body))["usage"],
                PRICES[tiers[each.model]],
            )
            cost.append((usage["prompt_tokens"] * price[0] + usage["completion_tokens"] * price[2]) / 1e6)
        return cost


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ScriptedModels() as models:
        yield Desk(models)


def saved(agent="router"):
    return {
        each["kind"]: each["spec"]
        for each in yaml.safe_load_all(Path(f"agents/shop.{agent}.yaml").read_text())
    }


def test_each_agent_gets_its_cheapest_safe_tier_and_the_true_amounts(desk):
    truth = {"router": "budget", "writer": "value", "fraud": None}
    desk.open(
        router(),
        router("writer", errs={"budget": 0.4}, writes_prose=True, prompt_words=200),
        router("fraud", errs={"budget": 0.4, "value": 0.3}),
    )
    items = desk.scan("--out", "agents", "--html", "page.html")
    assert {name: (item["tier"], item["recommended"]) for name, item in items.items()} == {
        name: ("premium", tier) for name, tier in truth.items()
    }
    bill, after = (
        sum(desk.shop.true_cost(name, on[name]) for name in truth) for on in (dict.fromkeys(truth), truth)
    )
    found = [desk.totals[key] for key in ("monthlyCost", "possibleSaving", "evalCost")]
    assert found == pytest.approx([bill, bill - after, sum(desk.paid())], rel=0.01)
    assert desk.totals["currency"] == "USD" and not desk.asked("premium")
    assert [saved(name)["AgentTier"]["tier"] for name in truth] == ["budget", "value", "premium"]
    desk.run("validate", "-f", "agents", *CATALOG)

    subprocess.run("git init -q && git add -A", shell=True, check=True)
    assert subprocess.run(["git", "grep", "--cached", "-l", "Ticket"], capture_output=True).stdout == b""
    assert not any(file.stat().st_mode & 0o077 for file in Path(".tiergate").glob("*/*"))

    first = desk.totals
    desk.scan()
    assert (desk.models.requests, desk.totals["items"]) == ([], first["items"])


def test_no_model_is_asked_without_consent(desk):
    desk.open(router())
    forecast = json.loads(desk.run(*SCAN, *CATALOG, "--dry-run", "--out=agents", "-o", "json").stdout)
    assert forecast["monthlyCost"] == pytest.approx(desk.shop.true_cost("router"), rel=0.001)
    assert (forecast["items"][0]["candidates"], desk.models.requests) == (["value", "budget"], [])
    assert sorted(map(str, Path().iterdir())) == ["catalog.yaml", "log.jsonl"]
    for typed, code in (("n\n", 0), ("", 2)):
        assert "This scan" in desk.run(*SCAN, *CATALOG, typed=typed, code=code).stderr
        assert not desk.models.requests
    assert "budget" in desk.run(*SCAN, *CATALOG, typed="y\n").stdout
    assert sum(desk.paid()) < forecast["likelyCost"]


def test_agents_go_side_by_side_within_the_endpoints_limit(desk):
    desk.open(*(router(name, calls=100) for name in "abc"), maxConcurrency=3)
    busy, most, turns, lock = Counter(), Counter(), [], threading.Lock()
    another_came = threading.Event()

    def slowly(body):
        name = body["messages"][-1]["content"].split()[3]
        with lock:
            busy[name] += 1
            most["calls"] = max(most["calls"], busy.total())
            turns.append(name)
        if len(set(turns)) > 1:
            another_came.set()
        elif len(turns) == 50:
            another_came.wait(60)
        threading.Event().wait(0.01)
        with lock:
            busy[name] -= 1
        return desk.shop.reply(body)

    desk.models.script(MODELS["budget"], slowly)
    desk.scan()
    assert most["calls"] == 3
    assert len(set(turns[:101])) > 1


def test_the_limit_on_cost_is_passed_only_by_the_calls_in_flight(desk):
    desk.open(router(errs={"budget": 0.4}), router("other", errs={"budget": 0.4}), maxConcurrency=4)
    items = desk.scan("--max-cost", "0.05", "--out", "agents", code=2)
    paid = desk.paid()
    assert 0.05 <= sum(paid) <= 0.05 + 4 * max(paid)
    assert all(
        "--max-cost was reached" in item["notes"] and not item["recommended"] for item in items.values()
    )
    assert desk.scan("--out", "agents")["router"]["recommended"] == saved()["AgentTier"]["tier"] == "value"


def test_a_limit_on_cost_needs_prices(desk):
    desk.open(router())
    catalog = desk.shop.catalog(desk.models.url)
    del catalog["spec"]["tiers"][2]["price"]
    Path("catalog.yaml").write_text(yaml.safe_dump(catalog))
    assert "a price for the tier budget" in desk.run(*SCAN, *CATALOG, "-y", "--max-cost=1", code=2).stderr


def test_an_interrupted_scan_goes_on_and_a_terminal_shows_each_agent(desk):
    desk.open(router(errs={"budget": 0.4}), router("writer", writes_prose=True))
    desk.scan()
    whole = len(desk.models.requests)
    subprocess.run(["rm", "-r", ".tiergate"], check=True)
    desk.models.requests.clear()
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "rows", "40", "cols", "120"], stdin=theirs, check=True)
    heeding = ["env", "--default-signal=INT"]  # A shell's background job inherits an ignored SIGINT.
    command = [*heeding, Path(sys.executable).with_name("tiergate"), *SCAN, *CATALOG, "--yes"]
    process, shown, halfway = subprocess.Popen(command, stderr=theirs), bytearray(), threading.Lock()
    os.close(theirs)

    def interrupting(body):
        if len(desk.models.requests) >= whole // 2 and halfway.acquire(blocking=False):
            process.send_signal(signal.SIGINT)
        return desk.shop.reply(body)

    for model in MODELS.values():
        desk.models.script(model, interrupting)
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
    assert wait_for(lambda: process.poll(), "the scan to end") == 130
    assert all(text in shown.decode() for text in ("router on budget", "writer on budget", "Interrupted."))
    before = len(desk.models.requests)
    desk.scan()
    assert whole / 2 <= before < 0.6 * whole and before + len(desk.models.requests) <= 1.05 * whole


def test_one_agents_error_stops_no_other(desk):
    desk.open(router(), router("refused"), router("damaged"), maxRetries=0)
    Path("agents").mkdir()
    Path("agents/shop.damaged.yaml").write_text("spec: [")
    refusal = Response(400, {"error": {"message": "No."}})
    for model in MODELS.values():
        desk.models.script(
            model, lambda body: refusal if "for refused" in str(body) else desk.shop.reply(body)
        )
    items = desk.scan("--out", "agents", code=2)
    assert [items[name]["recommended"] for name in ("router", "refused", "damaged")] == ["budget", None, None]
    assert "400" in str(items["refused"]["notes"]) and "shop.damaged.yaml" in items["damaged"]["notes"][0]
    assert items["damaged"]["monthlyCost"] > 0 and Path("agents/shop.damaged.yaml").read_text() == "spec: ["


def test_hand_edits_are_kept_and_are_what_gets_tested(desk):
    desk.open(router())
    desk.scan("--out", "agents")
    file, before = Path("agents/shop.router.yaml"), saved()
    edited = file.read_text().replace("You work for the shop.", "You work for us.")
    file.write_text("# Ours.\n" + edited.replace("  name: router\n", "  name: router\n  labels: {team: a}\n"))
    desk.open(router(errs={"budget": 0.4}), day=1)
    assert "its file keeps the edits of EvalSet.request" in desk.scan("--out", "agents")["router"]["notes"]
    assert all("for us." in body["messages"][0]["content"] for body in desk.asked("value"))
    assert file.read_text().startswith("# Ours.\n") and file.read_text().count("{team: a}") == 2
    assert saved()["AgentTier"]["tier"] == "value" and "for us." in saved()["EvalSet"]["request"]["system"]
    assert saved()["EvalSet"]["casesFrom"] != before["EvalSet"]["casesFrom"]


@pytest.mark.parametrize(
    ("errs", "code", "recommended"),
    [({}, 0, None), ({"budget": 0.4}, 1, "value"), ({"budget": 0.4, "value": 0.4}, 1, "premium")],
)
def test_a_later_log_is_a_check_up_on_the_live_answers(desk, errs, code, recommended):
    desk.open(router(serving={"budget": 1}, errs=errs), router("steady", serving={"value": 1}))
    items = desk.scan(code=code)
    assert [items["router"][key] for key in ("tier", "worse", "recommended")] == [
        "budget",
        bool(code),
        recommended,
    ]
    assert (items["steady"]["worse"], items["steady"]["recommended"]) == (False, "budget")
    assert not [body for body in desk.asked("budget") if "for router" in str(body)]
    assert ("Worse since moving down: shop/router." in desk.last.stderr) == bool(code)
    if code:
        more = desk.shop.true_cost("router", recommended) - desk.shop.true_cost("router")
        assert items["router"]["possibleSaving"] == pytest.approx(-more, rel=0.01)


def test_answers_that_are_cut_off_count_against_a_model_that_has_moved(desk):
    desk.open(router(serving={"budget": 1}))
    records = list(desk.shop.records())
    for record in records[::3]:
        record["response"]["choices"][0]["finish_reason"] = "length"
    Path("log.jsonl").write_text(jsonl(records))
    assert "of its answers were cut off" in desk.scan(code=1)["router"]["notes"][0]


@pytest.mark.parametrize(("errs", "code", "recommended"), [({}, 0, "budget"), ({"budget": 0.4}, 1, "value")])
def test_a_canary_is_judged_on_its_live_answers(desk, errs, code, recommended):
    desk.open(router(calls=700, serving={"premium": 0.75, "budget": 0.25}, errs=errs))
    desk.shop.agents["router"].errs = {}  # Asked again, it would pass.
    item = desk.scan(code=code)["router"]
    assert (item["tier"], item["recommended"]) == ("premium", recommended)
    assert "the canary budget" in item["notes"][0]
    assert item["monthlyCost"] == pytest.approx(desk.shop.true_cost("router"), rel=0.01)


def test_a_gateway_needs_no_catalog(desk, monkeypatch):
    for tier, model in {"premium": "gpt-4o", "value": "gpt-4o-mini", "budget": "gpt-4.1-nano"}.items():
        monkeypatch.setitem(MODELS, tier, model)
    monkeypatch.setenv("TIERGATE_API_KEY_GATEWAY", "sk-scripted")
    desk.open(router(errs={"budget": 0.4}))
    gateway = ("--url", desk.models.url, "--try", "gpt-4.1-nano", "--try", "gpt-4o-mini", "--out", "agents")
    assert desk.scan(source=gateway)["router"]["recommended"] == "gpt-4o-mini"
    assert any(note.startswith("gpt-4o-mini has the list price of openai/") for note in desk.totals["notes"])
    assert desk.models.requests[0].headers["authorization"] == "Bearer sk-scripted"
    desk.run("validate", "-f", "agents")

    file = Path("agents/catalog.yaml")
    file.write_text(file.read_text().replace("    url:", "    maxConcurrency: 5  # Ours.\n    url:"))
    edited = file.read_text()
    desk.open(router(serving={"value": 1}, errs={"value": 0.4, "budget": 0.4}), day=1)
    assert desk.scan(source=gateway, code=1)["router"]["recommended"] == "gpt-4o"
    assert file.read_text() == edited
    moved = ("--url", f"{desk.models.url}/new", *gateway[2:])
    assert "has another URL" in desk.run(*SCAN, *moved, "--yes", code=2).stderr
    assert [tier["name"] for tier in yaml.safe_load(edited)["spec"]["tiers"]] == list(MODELS.values())


def test_a_made_catalog_starts_no_agent_on_a_lower_model_than_its_own(desk, monkeypatch):
    for tier, model in {"premium": "gpt-4o", "value": "gpt-4o-mini", "budget": "gpt-4.1-nano"}.items():
        monkeypatch.setitem(MODELS, tier, model)
    desk.open(router(), router("other", serving={"value": 1}))
    items = desk.scan(source=("--url", desk.models.url, "--try", "gpt-4.1-nano", "--out", "agents"))
    assert {item["recommended"] for item in items.values()} == {"gpt-4.1-nano"}
    assert [saved(name)["AgentTier"]["tier"] for name in ("router", "other")] == ["gpt-4o", "gpt-4.1-nano"]
    assert any("apply that first" in note for note in items["router"]["notes"])


def test_a_model_of_no_tier_and_calls_of_no_agent_are_named_and_not_tried(desk):
    desk.open(router(), router("other"), router("nameless"))
    changes = {"shop.other": {"model": "odd-1"}, "shop.nameless": {"model_group": "large-2", "metadata": {}}}
    Path("log.jsonl").write_text(
        jsonl(each | changes.get(each["model_group"], {}) for each in desk.shop.records())
    )
    items = desk.scan()
    assert "no tier has odd-1" in items["other"]["notes"][0] and "--by" in items["unnamed"]["notes"][0]
    assert (len(desk.asked("budget")) <= 200, desk.totals["unknown"]["monthlyCost"]) == (True, 1)
