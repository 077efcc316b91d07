import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import yaml
from click.testing import CliRunner

from dev.testbed.scripted_models import Response, ScriptedModels
from tiergate.cli.main import main
from tiergate.cli.report.saved import saved_view
from tiergate.cli.report.text import blocks
from tiergate.cli.ui.output import as_text

MANIFESTS = """
apiVersion: tiergate.dev/v1alpha1
kind: TierCatalog
metadata: {name: default}
spec:
  endpoints: [{name: my-gateway, url: URL, maxRetries: 0}]
  tiers:
    - {name: premium, endpoint: my-gateway, model: large, price: {input: 1000000, output: 0}}
    - {name: mid, endpoint: my-gateway, model: medium}
    - {name: value, endpoint: my-gateway, model: small}
  policy: {}
---
apiVersion: tiergate.dev/v1alpha1
kind: AgentTier
metadata: {name: echo, namespace: shop}
spec: {tier: value}
---
apiVersion: tiergate.dev/v1alpha1
kind: EvalSet
metadata: {name: echo, namespace: shop}
spec:
  checks: [{type: exact_match, valueFrom: expected}]
  casesFrom: [{configMapKeyRef: {name: cases, key: cases.csv}}]
  gate: {rule: NonInferiority, margin: 0.5}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cases, namespace: shop, labels: {tiergate.dev/cases: "true"}}
data:
  cases.csv: |
    id,input,expected
""" + "".join(f"    c{i},w{i},w{i}\n" for i in range(10))
JUDGED = {"type": "llm_judge", "valueFrom": "expected", "criteria": [{"name": "a", "description": "b"}]}


def echo(body):
    return body["messages"][-1]["content"]


@pytest.fixture(scope="module")
def server():
    with ScriptedModels() as server:
        yield server


@pytest.fixture
def shop(server, tmp_path, monkeypatch):
    loaded = list(yaml.safe_load_all(MANIFESTS.replace("URL", server.url)))

    class Shop:
        documents = loaded
        catalog, agent, eval_set, cases = loaded
        policy = catalog["spec"]["policy"]

        def run(self, *args):
            server.requests.clear()
            (tmp_path / "m.yaml").write_text(yaml.safe_dump_all(self.documents))
            command = ["eval", "echo", "--from", "premium", "-f", "m.yaml", *args]
            return CliRunner().invoke(main, command, catch_exceptions=False)

        def json(self, *args):
            return json.loads(self.run("-o", "json", *args).stdout)

        def asked(self):
            return {request.model for request in server.requests}

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TIERGATE_API_KEY_MY_GATEWAY", raising=False)
    for model in ("large", "medium", "small"):
        server.script(model, echo)
    return Shop()


@pytest.mark.parametrize(
    ("script", "phase", "code", "passed"),
    [
        (echo, "Passed", 0, 10),
        (lambda body: "no", "Failed", 1, 0),
        (lambda body: Response(401), "Error", 2, 0),
    ],
)
def test_exit_code_json_and_junit_agree(shop, server, script, phase, code, passed):
    server.script("small", script)
    result = shop.run("-o", "json", "--junit", "junit.xml")
    output = json.loads(result.stdout)
    assert (result.exit_code, output["phase"], output["cost"]) == (code, phase, 10)
    assert (output["candidate"]["passed"], output["candidate"]["total"]) == (passed, 10)
    assert (output["baseline"]["passed"], output["baseline"]["total"]) == (10, 10)
    suite = ElementTree.parse("junit.xml").find("testsuite").attrib
    assert (suite["tests"], suite["failures"] != "0", suite["errors"] != "0") == ("11", code == 1, code == 2)


def test_inconclusive_exits_1(shop):
    shop.eval_set["spec"]["gate"]["margin"] = 0.05
    result = shop.run()
    assert result.exit_code == 1
    assert "Inconclusive: " in result.stdout
    assert "about 60 cases would settle it as Passed, so add 50." in result.stdout


def test_a_reply_stays_text_and_a_tolerated_failure_leaves_junit_green(shop, server):
    server.script("small", lambda body: "\x1b[2J\n]]><b>\u202e" if echo(body) == "w3" else echo(body))
    result = shop.run("--junit", "junit.xml")
    assert result.exit_code == 0
    assert r"\x1b[2J\n]]><b>\u202e" in result.stdout.splitlines()[1]
    suite = ElementTree.parse("junit.xml").find("testsuite")
    assert suite.get("failures") == "0"
    assert r"\x1b[2J\n]]><b>\u202e" in suite.find("testcase[@name='c3']/skipped").text


def test_the_baseline_is_the_higher_of_from_and_the_safe_tier(shop):
    assert "safeTier, premium" in shop.run("--from", "mid").stderr
    assert shop.asked() == {"large", "small"}
    shop.policy["safeTier"] = "mid"
    shop.run("--from", "mid")
    assert shop.asked() == {"medium", "small"}


def test_all_pass_asks_no_baseline_and_to_needs_no_agent_tier(shop):
    shop.eval_set["spec"]["gate"] = {}
    shop.documents.remove(shop.agent)
    assert shop.json("--to", "mid")["baseline"] is None
    assert shop.asked() == {"medium"}


def test_cases_stand_in_for_the_config_map_and_f_takes_several_paths(shop, tmp_path):
    shop.documents.remove(shop.cases)
    shop.documents.remove(shop.agent)
    (tmp_path / "agent.json").write_text(json.dumps(shop.agent))
    (tmp_path / "mine.jsonl").write_text('{"id": "a", "input": "x", "expected": "x"}\n')
    assert shop.json("agent.json", "--cases", "mine.jsonl")["candidate"]["total"] == 1


def test_the_key_comes_from_the_environment(shop, server, monkeypatch):
    shop.catalog["spec"]["endpoints"][0]["apiKeySecretRef"] = {"name": "llm", "key": "apiKey"}
    assert "TIERGATE_API_KEY_MY_GATEWAY" in shop.run().stderr
    monkeypatch.setenv("TIERGATE_API_KEY_MY_GATEWAY", "made-up-for-this-test")
    assert shop.run().exit_code == 0
    assert server.requests[0].headers["Authorization"] == "Bearer made-up-for-this-test"


def test_a_token_budget_never_passes(shop):
    shop.policy["maxTokensPerRun"] = 5
    assert shop.json()["reason"] == "TokenBudgetExceeded"


def test_n_chooses_among_namespaces(shop):
    shop.documents.append(shop.agent | {"metadata": {"name": "echo", "namespace": "bank"}})
    assert "namespaces bank, shop; choose one with -n" in shop.run().stderr
    assert shop.run("-n", "shop").exit_code == 0


CACHE = ("--save-report", "report.json", "--baseline-report", "report.json")


def test_a_saved_baseline_is_reused_and_does_not_get_younger(shop, tmp_path):
    assert "it does not exist" in shop.run(*CACHE).stderr
    saved = json.loads((tmp_path / "report.json").read_text())
    saved["baseline"]["measuredAt"] = "2020-01-01T00:00:00Z"
    (tmp_path / "report.json").write_text(json.dumps(saved))
    shop.policy["baselineMaxAge"] = "99999d"
    output = shop.json(*CACHE)
    assert (output["phase"], output["tokens"], shop.asked()) == ("Passed", 20, {"small"})
    del shop.policy["baselineMaxAge"]
    assert "older than policy.baselineMaxAge (1d)" in shop.run(*CACHE).stderr


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda s: s.eval_set["spec"].update(request={"system": "Echo."}), "content has changed"),
        (lambda s: s.catalog["spec"]["tiers"][0].update(parameters={"seed": 1}), "no answers from premium"),
        (lambda s: s.policy.update(baselineMaxAge="0s"), "older than"),
    ],
)
def test_a_stale_baseline_is_asked_again(shop, change, why):
    shop.run(*CACHE)
    change(shop)
    assert why in shop.run(*CACHE).stderr
    assert shop.asked() == {"large", "small"}


def test_a_baseline_with_errors_is_asked_again(shop, server):
    server.script("large", lambda body: Response(500) if echo(body) == "w3" else echo(body))
    assert shop.run(*CACHE).exit_code == 2
    server.script("large", echo)
    assert shop.run(*CACHE).exit_code == 0


def test_a_service_is_reached_at_service_url(shop, server):
    shop.policy["allowServiceTargets"] = True
    shop.eval_set["spec"] |= {
        "target": {"service": {"name": "agent", "path": "/v1/chat/completions"}},
        "checks": [{"type": "field_equals", "field": "said", "valueFrom": "expected"}],
    }
    for model in ("large", "small"):
        server.script(model, lambda body: Response(200, {"said": body["input"]}))
    assert "--service-url" in shop.run().stderr
    assert shop.run("--service-url", server.url.removesuffix("/v1")).exit_code == 0
    assert shop.run("--service-url", server.url + "/chat/completions").exit_code == 0


@pytest.mark.parametrize(
    ("change", "args", "message"),
    [
        (None, ["--to", "tiny"], "no tier tiny; it has premium, mid, value"),
        (None, ["--case", "c99"], "no case c99"),
        (None, ["--tag", "vip"], "has the tag vip"),
        (
            lambda s: s.policy.update(safeTier="value"),
            ["--from", "value", "--cheapest"],
            "no tier is below value",
        ),
        (None, ["--changed"], "does not go with --changed"),
        (None, ["--replies", "a.json", "--save-report", "a.json"], "a file of its own"),
        (None, ["-n", "bank"], "no AgentTier bank/echo; they have shop/echo"),
        (None, ["-f", "lost\n.yaml"], "lost\\n.yaml: No such file"),
        (None, ["--cases", "lost.csv"], "lost.csv: No such file"),
        (None, ["--junit", "lost/junit.xml"], "cannot be written"),
        (None, ["--baseline-report", "m.yaml"], "m.yaml is not a report"),
        (None, ["--service-url", "http://127.0.0.1"], "this one has none"),
        (lambda s: s.documents.remove(s.catalog), [], "no TierCatalog default"),
        (lambda s: s.documents.remove(s.eval_set), [], "no EvalSet shop/echo"),
        (lambda s: s.documents.remove(s.cases), [], "no ConfigMap shop/cases"),
        (lambda s: s.documents.remove(s.agent), [], "give --to"),
        (lambda s: s.cases["metadata"].pop("labels"), [], "label tiergate.dev/cases"),
        (lambda s: s.agent["spec"].update(evalSetVersion="2"), [], "waits for version 2"),
        (lambda s: s.policy.update(minCases=11), [], "asks for at least 11"),
        (lambda s: s.eval_set["spec"].update(checks=[{"type": "vibes"}]), [], "m.yaml: EvalSet shop/echo: "),
    ],
)
def test_a_fault_is_one_line_and_exit_2_before_any_request(shop, change, args, message):
    if change:
        change(shop)
    result = shop.run(*args)
    assert (result.exit_code, result.stdout, result.stderr.count("\n"), shop.asked()) == (2, "", 1, set())
    assert message in result.stderr
    assert shop.json(*args)["phase"] == "Error"


def test_it_imports_nothing_of_kubernetes():
    code = "import sys, tiergate.cli.commands.eval.evaluate; print({'kopf', 'kubernetes'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60) == "set()\n"


def test_a_model_is_not_compared_with_itself_and_from_catalog_previews_a_remap(shop, server, tmp_path):
    (tmp_path / "old.yaml").write_text(yaml.safe_dump(shop.catalog))
    shop.agent["spec"]["tier"] = "premium"
    shop.catalog["spec"]["tiers"][0]["model"] = "successor"
    server.script("successor", lambda body: "no")
    refused = shop.run()
    assert (refused.exit_code, shop.asked(), shop.json()["reason"]) == (2, set(), "SameModel")
    assert "--from-catalog" in refused.stderr
    output = shop.json("--from-catalog", "old.yaml")
    assert (output["phase"], output["baseline"]["model"], output["candidate"]["model"]) == (
        "Failed",
        "large",
        "successor",
    )


@pytest.mark.parametrize(
    ("args", "asked"),
    [
        (["--case", "c3", "--case", "c5"], "35"),
        (["--tag", "odd", "--limit", "2"], "13"),
        (["--limit", "9"], "012345678"),
    ],
)
@pytest.mark.parametrize("rule", ["AllPass", "NonInferiority"])
def test_a_partial_run_says_so_and_never_passes(shop, server, args, asked, rule):
    shop.eval_set["spec"]["gate"]["rule"] = rule
    rows = (f"c{n},w{n},w{n},{'odd' if n % 2 else 'even'}\n" for n in range(10))
    shop.cases["data"]["cases.csv"] = "id,input,expected,tags\n" + "".join(rows)
    result = shop.run(*args, "-o", "json", "--junit", "junit.xml")
    output = json.loads(result.stdout)
    assert (result.exit_code, output["reason"], output["partial"]) == (1, "PartialRun", True)
    assert f"a partial run, of {len(asked)} of 10 cases" in output["message"]
    assert {echo(request.body) for request in server.requests} == {f"w{n}" for n in asked}
    assert ElementTree.parse("junit.xml").find("testsuite").get("failures") == "1"


def test_a_partial_run_can_use_a_whole_baseline_and_cannot_supply_one(shop):
    shop.run("--save-report", "whole.json")
    output = shop.json("--limit", "3", "--baseline-report", "whole.json", "--save-report", "part.json")
    assert (output["baseline"]["passed"], output["reason"], shop.asked()) == (3, "PartialRun", {"small"})
    assert "is not reused" in shop.run("--baseline-report", "part.json").stderr
    assert shop.json("--limit", "10")["phase"] == "Passed"


REPLIES = ("--replies", "replies.jsonl")


def test_with_kept_replies_fixing_a_check_or_a_margin_costs_no_call(shop, server):
    server.script("small", lambda body: "Thinking. " * 500 + echo(body))
    first = shop.json(*REPLIES)
    shop.eval_set["spec"]["checks"][0]["extract"] = r"w\d$"
    shop.eval_set["spec"]["gate"]["margin"] = 0.4
    second = shop.json(*REPLIES)
    assert (first["phase"], second["phase"], second["replayed"], shop.asked()) == (
        "Failed",
        "Passed",
        20,
        set(),
    )
    assert (second["tokens"], second["candidate"]["calls"]) == (0, 0)
    assert second["baseline"]["profile"] == first["baseline"]["profile"]


@pytest.mark.parametrize(
    ("change", "calls"),
    [
        (lambda s: s.eval_set["spec"].update(request={"system": "Echo."}), 20),
        (lambda s: s.eval_set["spec"].update(request={"maxOutputTokens": 50}), 20),
        (lambda s: s.catalog["spec"]["tiers"][2].update(parameters={"seed": 1}), 10),
        (lambda s: s.eval_set["spec"]["gate"].update(repeats=3), 40),
        (lambda s: s.cases["data"].update({"cases.csv": "id,input,expected\nnew,w1,w1\nother,x,x\n"}), 2),
    ],
)
def test_kept_replies_go_by_the_request_and_the_repeat(shop, server, change, calls):
    shop.run(*REPLIES)
    change(shop)
    shop.run(*REPLIES)
    assert len(server.requests) == calls


@pytest.mark.parametrize("policy", [{}, {"judgeTier": "value"}])
def test_the_baseline_judges_where_no_other_model_is_named(shop, server, policy):
    shop.policy |= policy
    shop.eval_set["spec"]["checks"] = [JUDGED]
    shop.eval_set["spec"]["gate"] = {"rule": "AllPass"}
    server.script("small", lambda body: '{"criteria": [{"name": "a", "reason": "c", "met": true}]}')
    server.script("large", lambda body: '{"criteria": [{"name": "a", "reason": "c", "met": false}]}')
    assert (shop.json()["phase"], shop.asked()) == ("Failed", {"small", "large"})
    shop.catalog["spec"]["tiers"][0] |= {"model": "small", "parameters": {"reasoning_effort": "high"}}
    refused = shop.run()
    assert (refused.exit_code, shop.asked()) == (2, set())
    assert "small would judge its own answers" in refused.stderr
    assert (
        "small would judge its own answers" in CliRunner().invoke(main, ["validate", "-f", "m.yaml"]).output
    )


def test_a_lapse_and_a_judges_grade_are_kept_and_an_error_is_not(shop, server):
    shop.policy["judgeTier"] = "mid"
    shop.eval_set["spec"]["checks"] = [JUDGED]
    server.script("medium", lambda body: '{"criteria": [{"name": "a", "reason": "c", "met": true}]}')
    server.script("small", lambda body: {"w1": "", "w2": Response(500)}.get(echo(body), "fine"))
    assert shop.json(*REPLIES)["phase"] == "Error"
    server.script("small", lambda body: "fine")
    output = shop.json(*REPLIES)
    assert [request.model for request in server.requests] == ["small", "medium"]
    assert [(each["id"], each["lapse"]) for each in output["failures"]] == [("c1", "Empty")]


def test_half_a_surrogate_pair_is_kept_and_replayed(shop, server):
    server.script("small", lambda body: "\ud83d" if echo(body) == "w1" else echo(body))
    first, second = (shop.json(*REPLIES, "--save-report", "report.json", "--html", "page.html") for _ in "12")
    assert (first["candidate"]["passed"], second["candidate"]["passed"], second["replayed"]) == (9, 9, 20)


def test_a_torn_reply_is_asked_again_and_another_file_is_left_alone(shop, server, tmp_path):
    shop.run(*REPLIES)
    kept = tmp_path / "replies.jsonl"
    assert kept.stat().st_mode & 0o077 == 0
    kept.write_bytes(kept.read_bytes()[:-20])
    assert (shop.json(*REPLIES)["replayed"], shop.json(*REPLIES)["replayed"]) == (19, 20)
    kept.write_text('{"id": "a", "input": "x"}\n')
    assert "line 1 is not a reply" in shop.run(*REPLIES).stderr
    assert (kept.read_text(), shop.asked()) == ('{"id": "a", "input": "x"}\n', set())


def test_reports_show_time_and_cost_and_a_cheaper_tier_that_costs_more(shop, tmp_path):
    shop.catalog["spec"]["tiers"][2]["price"] = {"input": 0, "output": 3000000}
    text = shop.run("--save-report", "report.json").stdout
    assert "P95" in text and "1,000.00" in text and "3,000.00" in text and "costs more per answer" in text
    view = saved_view((tmp_path / "report.json").read_bytes())
    assert (view.phase, view.costs_more, view.margin, view.cases[0].input) == ("Passed", True, 0.5, "w0")
    assert view.cases[0].candidate.seconds > 0 and view.cases[0].candidate.output_tokens == 1
    assert "costs more per answer" in as_text(blocks(view, None))


def test_a_report_without_a_verdict_opens_and_claims_none(shop, tmp_path):
    shop.run("--save-report", "report.json")
    saved = json.loads((tmp_path / "report.json").read_text())
    del saved["local"]
    view = saved_view(json.dumps(saved).encode())
    assert (view.phase, view.candidate.score.passed, len(view.cases)) == (None, 10, 10)
    assert "Unknown" in as_text(blocks(view, None))
    with pytest.raises(ValueError, match="not a report"):
        saved_view(b"[]")


def test_a_match_with_references_is_called_agreement(shop):
    shop.eval_set["spec"]["checks"] = [{"type": "matches_reference"}]
    shop.cases["data"]["cases.csv"] = shop.cases["data"]["cases.csv"].replace("expected", "reference")
    text = shop.run().stdout
    assert "AGREED" in text and "not correctness" in text


def test_an_unused_column_is_named(shop):
    shop.cases["data"]["cases.csv"] = "input,expected,context\na,a,b\n"
    assert re.search("Warning: .*context", shop.run().stderr)


@pytest.mark.parametrize(
    ("wrong", "args", "recommended", "phases", "code"),
    [
        ([], ["--cheapest"], "value", ["Passed", None], 0),
        (["small"], ["--cheapest"], "mid", ["Failed", "Passed"], 0),
        (["small", "medium"], ["--cheapest"], None, ["Failed", "Failed"], 1),
        ([], ["--to", "mid", "--to", "value"], "value", ["Passed", "Passed"], 0),
        (["medium"], ["--to", "value", "--to", "mid"], "value", ["Passed", "Failed"], 0),
    ],
)
def test_a_search_recommends_the_cheapest_that_passes(shop, server, wrong, args, recommended, phases, code):
    for model in wrong:
        server.script(model, lambda body: "no")
    result = shop.run(*args, "-o", "json", "--junit", "junit.xml")
    output = json.loads(result.stdout)
    assert (result.exit_code, output["recommended"]) == (code, recommended)
    assert [(each["tier"], each["phase"]) for each in output["candidates"]] == list(
        zip(["value", "mid"], phases, strict=True)
    )
    assert sum(request.model == "large" for request in server.requests) == 10
    assert (ElementTree.parse("junit.xml").find(".//failure") is None) == (code == 0)
    assert ("not tried" in shop.run(*args).stdout) == (None in phases)


def test_a_candidate_without_its_key_loses_no_other(shop, server):
    spec = shop.catalog["spec"]
    spec["endpoints"].append(
        {"name": "other", "url": server.url, "apiKeySecretRef": {"name": "a", "key": "b"}}
    )
    spec["standbys"] = [{"name": "spare", "endpoint": "other", "model": "tiny"}]
    output = shop.json("--to", "spare", "--to", "value")
    assert [each["reason"] for each in output["candidates"]] == ["KeyMissing", "RuleMet"]
    assert output["recommended"] == "value" and "no verdict on spare" in output["message"]
