"""Other people's files, as published, through import, init and eval against replayed answers."""

import gzip
import json
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from dev.testbed.scripted_models import Response, ScriptedModels
from tiergate.cli.main import main

PUBLIC = Path(__file__).resolve().parents[3] / "shared" / "public"
pytestmark = pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public files are not in ../shared/public")


def tiergate(*args, **options):
    result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **options)
    assert result.exit_code < 2, result.output
    return result.stdout


def rows_of(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
        return [json.loads(line) for line in lines]


def turn(message):
    return Response(200, {"choices": [{"message": message, "finish_reason": "stop"}]})


@pytest.fixture
def imported(tmp_path):
    def imported(kind, *arguments):
        (path := tmp_path / "cases.jsonl").write_text(
            tiergate("cases", "import", "--format", kind, *arguments)
        )
        return path

    return imported


def score(cases, answer, *init_options, run_code=False):
    """How many cases pass, of how many, under the checks that init chooses."""
    catalog, eval_set, *rest = yaml.load_all(
        tiergate("init", "a", "--with-catalog", "--embed", "--cases", cases, *init_options), yaml.CSafeLoader
    )
    eval_set["spec"]["gate"] = {"rule": "AllPass"}
    with ScriptedModels() as models:
        models.script("small-2", answer)
        catalog["spec"]["endpoints"][0]["url"] = models.url
        catalog["spec"]["policy"] = {"allowCodeChecks": run_code}
        manifests = json.dumps({"kind": "List", "items": [catalog, eval_set, *rest]})
        command = ["eval", "a", "-f", "-", "--from", "premium", "--to", "value", "-o", "json"]
        result = json.loads(tiergate(*command, *["--run-code"] * run_code, input=manifests))["candidate"]
    return result["passed"], result["total"]


def question(body):
    return body["messages"][-1]["content"]


@pytest.mark.parametrize(("model", "right"), [("175b_verification", 742), ("175b_finetuning", 458)])
def test_gsm8k_gives_its_authors_grades(model, right):
    answers = {
        row["question"]: row[model]["solution"] for row in rows_of(PUBLIC / "gsm8k/solutions.jsonl.gz")
    }
    assert score(PUBLIC / "gsm8k/test.jsonl", lambda body: answers[question(body)]) == (right, 1319)


def test_humanevals_own_solutions_pass():
    path = PUBLIC / "humaneval/HumanEval.jsonl.gz"
    answers = {row["prompt"]: row["canonical_solution"] for row in rows_of(path)}
    assert score(path, lambda body: answers[question(body)], run_code=True) == (164, 164)


def test_bfcls_last_accepted_answers_pass(imported):
    files = [PUBLIC / "bfcl" / folder / "BFCL_v4_simple_python.json" for folder in (".", "possible_answer")]

    def last(value):
        if isinstance(value, dict):
            return {key: last(accepted[-1]) for key, accepted in value.items() if accepted[-1] != ""}
        return list(map(last, value)) if isinstance(value, list) else value

    truths = {
        (asked["question"][0][-1]["content"], asked["function"][0]["description"]): truth["ground_truth"][0]
        for asked, truth in zip(*map(rows_of, files), strict=True)
    }

    def answer(body):
        tool = body["tools"][0]["function"]
        assert "." not in tool["name"] and tool["parameters"]["type"] == "object"
        (arguments,) = truths[question(body), tool["description"]].values()
        function = {"name": tool["name"], "arguments": json.dumps(last(arguments))}
        return turn(
            {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": function}]}
        )

    assert score(imported("bfcl", *files), answer) == (400, 400)


@pytest.mark.parametrize(("name", "count"), [("date-calculator", 55), ("finance_calc", 96)])
def test_openai_evals(imported, name, count):
    path = PUBLIC / f"openai-evals/{name}.jsonl"
    ideal = {row["input"][-1]["content"]: row["ideal"] for row in rows_of(path)}
    answers = {asked: value[-1] if isinstance(value, list) else value for asked, value in ideal.items()}
    assert score(imported("openai-evals", path), lambda body: answers[question(body)]) == (count, count)


def test_promptfoos_csv(imported):
    cases = imported("promptfoo", PUBLIC / "promptfoo/simple-csv-tests.csv")
    assert score(cases, lambda _: "Bonjour! Ahoy! J'ai faim.") == (3, 4)


def replay(conversations):
    """Answers only a history that is sent exactly as it was logged."""

    def key(messages):
        return json.dumps(
            [
                [m["role"], m.get("content") or None, m.get("tool_calls"), m.get("tool_call_id")]
                for m in messages
            ],
            sort_keys=True,
        )

    answers = {}
    for messages in conversations:
        for at, message in enumerate(messages):
            if message["role"] == "assistant":
                answers.setdefault(key(messages[:at]), message)
    return lambda body: turn(
        answers.get(key(body["messages"]), {"role": "assistant", "content": "Not logged."})
    )


def test_a_fine_tuning_file(imported):
    path = PUBLIC / "openai-finetune/chat_validation.jsonl"
    assert score(imported("openai", path), replay(row["messages"] for row in rows_of(path))) == (50, 50)


def test_every_distinct_turn_of_tau_bench(imported, tmp_path):
    path = PUBLIC / "tau-bench/airline.jsonl.gz"
    conversations = [row["messages"] for row in rows_of(path)]
    names = {
        message["name"] for messages in conversations for message in messages if message["role"] == "tool"
    }
    (tools := tmp_path / "tools.json").write_text(json.dumps([{"name": name} for name in sorted(names)]))
    cases = imported("openai", path, "--turns", "all", "--no-redact", "--sample", "2000")
    assert score(cases, replay(conversations), "--tools", tools) == (1953, 1953)


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("otel/tempo*", 2),
        ("langfuse/google*", 2),
        ("langfuse/lang*", 2),
        ("langfuse/openai*", 2),
        ("langfuse/micro*", 1),
    ],
)
def test_traces(imported, pattern, count):
    cases = imported(pattern.partition("/")[0], *PUBLIC.glob(pattern), "--turns", "all")
    answer = replay([*row["messages"], row["reference"]] for row in rows_of(cases))
    assert score(cases, answer) == (count, count)
