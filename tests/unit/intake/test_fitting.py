"""From a log to a verdict with no hand edit, and what an edit of the fitted set then does."""

import json
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from dev.testbed import known_fleet
from dev.testbed.known_fleet import AGENTS
from dev.testbed.scripted_models import ScriptedModels
from tiergate.cli.main import main

ROUTER, TOOL_CALLER = (next(each for each in AGENTS if each.name == name) for name in ("intent", "accounts"))
PROSE = "The parcel left our warehouse on Monday, and should be with you within {} days."


def tiergate(*words, code=0):
    done = CliRunner().invoke(main, words, catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ScriptedModels() as server:
        known_fleet.serve(server)
        Path("catalog.json").write_text(json.dumps(known_fleet.catalog(server.url)))
        yield server


def write_lines(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def imported(records):
    write_lines("log.jsonl", records)
    lines = tiergate("cases", "import", "log.jsonl", "--format", "litellm").stdout.splitlines()
    return list(map(json.loads, lines))


def fitted(cases, *options):
    """The EvalSet's spec. The manifests are in a.yaml."""
    write_lines("cases.jsonl", cases)
    done = tiergate("init", "a", "--cases", "cases.jsonl", *options)
    assert "Warning" not in done.stderr
    Path("a.yaml").write_text(done.stdout)
    return next(yaml.safe_load_all(done.stdout))["spec"]


def edit(old, new):
    text = Path("a.yaml").read_text()
    assert old in text
    Path("a.yaml").write_text(text.replace(old, new))


def evaluated(*options, code=0):
    words = ("eval", "a", "-f", "a.yaml", "-f", "catalog.json", "--from", "premium", "--to", "value")
    return json.loads(tiergate(*words, "-o", "json", *options, code=code).stdout)


def sent_to(server, model):
    return [request.body for request in server.requests if request.model == model]


@pytest.mark.parametrize("agent", [ROUTER, TOOL_CALLER], ids=lambda agent: agent.kind)
def test_the_logged_request_is_sent_as_it_was_and_the_baseline_is_not_asked(server, agent):
    spec = fitted(imported(known_fleet.records(agent, range(60))))
    assert (spec["request"]["system"], "toolsFrom" in spec["request"]) == (agent.system, agent is TOOL_CALLER)
    assert (evaluated()["phase"], sent_to(server, "large")) == ("Passed", [])
    logged = [agent.request(number) for number in range(60)]
    assert sorted(str(body["messages"]) for body in sent_to(server, "medium")) == sorted(
        str(body["messages"]) for body in logged
    )
    offered = sent_to(server, "medium")[0].get("tools", ())
    assert [tool["function"]["name"] for tool in offered] == [
        tool["function"]["name"] for tool in logged[0].get("tools", ())
    ]


@pytest.mark.parametrize(("old", "new"), [("Call the tool", "Use the tool"), ('"integer"', '"number"')])
def test_an_edit_of_the_prompt_or_the_tools_is_sent_to_both_models(server, old, new):
    fitted(imported(known_fleet.records(TOOL_CALLER, range(60))))
    edit(old, new)
    assert evaluated()["phase"] == "Passed"
    for model in ("large", "medium"):
        assert sum(new in json.dumps(body) for body in sent_to(server, model)) == 60


def test_a_log_of_the_cheap_model_is_compared_with_the_baseline_afresh(server):
    sloppy = next(each for each in AGENTS if each.name == "letters")
    fitted(imported(known_fleet.records(sloppy, range(200), "value")))
    assert evaluated(code=1)["reason"] == "WorseThanBaseline"


def test_a_system_prompt_that_no_case_would_send_is_invalid():
    cases = imported(known_fleet.records(ROUTER, range(60)))
    fitted(cases)
    assert evaluated("--cases", "cases.jsonl")["phase"] == "Passed"  # Each has that very prompt.
    edit("Answer with one word", "Reply with one word")
    assert "request.system would never be sent" in evaluated("--cases", "cases.jsonl", code=2)["message"]


def conversations(count, system, role="system"):
    turns = ([(role, system(n)), ("user", f"Hi {n}"), ("assistant", "Hello")] for n in range(count))
    return [{"messages": [{"role": who, "content": text} for who, text in each]} for each in turns]


@pytest.mark.parametrize(
    "cases",
    [
        conversations(9, lambda number: f"Today is day {number // 8}."),
        conversations(9, lambda _: "Be brief.", "developer"),
        conversations(2, lambda _: "You are talking to Jane Doe."),
    ],
    ids=["they differ", "a developer's turn", "too few to show that it is no one's own"],
)
def test_other_system_prompts_stay_in_the_cases(cases):
    assert "request" not in fitted(cases)


def test_braces_in_a_shared_prompt_stay_text(server):
    server.script("medium", lambda _: "Hello")
    server.script("large", lambda _: "Hello")
    fitted(conversations(60, lambda _: "Fill in {{input}} and {{data.name}}."))
    evaluated()
    assert sent_to(server, "medium")[0]["messages"][0]["content"] == "Fill in {{input}} and {{data.name}}."


@pytest.mark.parametrize("wrap", [str, lambda text: [text, "Soon."]], ids=["text", "a list"])
def test_expected_prose_goes_to_a_judge_that_is_tested(server, wrap):
    spec = fitted({"question": f"When {n}?", "gold": wrap(PROSE.format(n))} for n in range(60))
    assert spec["checks"] == [{"type": "matches_reference", "orJudge": True}]
    server.script("large", lambda _: '{"reason": "-", "better": "equal"}')
    server.script("medium", lambda _: PROSE.format("many"))
    result = evaluated(code=1)
    assert (result["reason"], "the judge large is unfit" in result["message"]) == ("NotJudged", True)


def test_a_critical_call_is_not_left_to_the_judge(server):
    prose = next(each for each in AGENTS if each.name == "claims")
    first, *rest = imported(known_fleet.records(prose, range(20)))
    fitted([first | {"critical": True}, *rest])
    assert evaluated(code=1)["reason"] == "CriticalCaseFailed"


def test_the_logged_tokens_price_the_baseline():
    records = list(known_fleet.records(ROUTER, range(60)))
    again = records[0] | {"id": "again", "prompt_tokens": 999, "completion_tokens": 9}
    cases = imported([*records, again])
    assert len(cases) == 60
    fitted(cases)
    result = evaluated()
    ours, theirs = (result[side]["profile"] for side in ("candidate", "baseline"))
    assert (theirs["inputTokens"], result["baseline"]["calls"]) == (ours["inputTokens"], 0)
    assert theirs["costPerThousand"] == pytest.approx(ours["costPerThousand"] * 2.5 / 0.8)


def test_with_no_logged_tokens_the_baseline_has_no_cost_and_a_search_still_recommends():
    cases = imported(known_fleet.records(ROUTER, range(100)))
    fitted({key: value for key, value in case.items() if key != "loggedTokens"} for case in cases)
    found = evaluated("--to", "budget", "--cheapest")
    result = found["candidates"][0]
    assert (found["recommended"], result["baseline"].get("profile")) == ("budget", None)
    assert found["cost"] == pytest.approx(result["candidate"]["profile"]["costPerThousand"] / 10)


def test_top_ups_do_not_count_towards_the_fewest_cases():
    cases = imported(known_fleet.records(ROUTER, range(60)))
    fitted(case | ({"topUp": case["tags"][0]} if at < 20 else {}) for at, case in enumerate(cases))
    catalog = json.loads(Path("catalog.json").read_text())
    catalog["spec"]["policy"] = {"minCases": 50}
    Path("catalog.json").write_text(json.dumps(catalog))
    assert "has 40 cases besides its top-ups" in evaluated(code=2)["message"]


def test_a_column_of_amounts_named_top_up_stays_data():
    fitted({"input": f"Add {n}", "top_up": n, "tags": ["a"], "expected": "done"} for n in range(5))
    tiergate("validate", "-f", "a.yaml", "-f", "catalog.json")
