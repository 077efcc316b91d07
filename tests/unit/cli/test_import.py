"""tiergate cases import and init --cases, on small files of our own in each tool's shape."""

import copy
import gzip
import json
import random
import re

import openpyxl
import pytest
import yaml
from click.testing import CliRunner

from dev.testbed import simulated_runs
from tiergate.api.evalset import Case
from tiergate.cli.main import main
from tiergate.evals.checks.base import Reply, ToolCall
from tiergate.evals.checks.registry import check_for
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.intake.masking import masked

SYSTEM, ASK = {"role": "system", "content": "Be brief."}, {"role": "user", "content": "Where is 7?"}
FUNCTION = {"name": "get", "arguments": '{"id": 7}'}
CALL = {"role": "assistant", "tool_calls": [{"id": "c1", "type": "function", "function": FUNCTION}]}
RESULT = {"role": "tool", "content": "shipped", "tool_call_id": "c1"}
ANSWER = {"role": "assistant", "content": "It has shipped."}
HISTORY = [SYSTEM, ASK, CALL, RESULT]
TOOL = {"name": "get", "parameters": {"type": "object", "properties": {"id": {"type": "integer"}}}}
WRAPPED = {"type": "function", "function": TOOL}
BODY = {"model": "large", "messages": HISTORY, "tools": [WRAPPED]}
COMPLETION = {"choices": [{"message": ANSWER, "finish_reason": "stop"}]}


def payload(messages=HISTORY, answer=ANSWER, **fields):
    return {
        "id": "r1",
        "call_type": "acompletion",
        "model": "large",
        "model_group": "shop.router",
        "messages": messages,
        "model_parameters": {"tools": [WRAPPED]},
        "response": {"choices": [{"message": answer}]},
        **fields,
    }


def otlp(attributes, **span):
    pairs = [
        {"key": key, "value": {"stringValue": value if isinstance(value, str) else json.dumps(value)}}
        for key, value in attributes.items()
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": [{"spanId": "r1", "attributes": pairs, **span}]}]}]}


def flat(prefix, items):
    return {f"{prefix}.{at}.{key}": value for at, item in enumerate(items) for key, value in item.items()}


def text(role, content):
    return {"role": role, "parts": [{"type": "text", "content": content}]}


GEN_AI = {
    "gen_ai.operation.name": "chat",
    "gen_ai.request.model": "large",
    "gen_ai.system_instructions": [{"type": "text", "content": "Be brief."}],
    "gen_ai.input.messages": [
        text("user", ASK["content"]),
        {
            "role": "assistant",
            "parts": [{"type": "tool_call", "id": "c1", "name": "get", "arguments": {"id": 7}}],
        },
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "shipped"}]},
    ],
    "gen_ai.output.messages": [text("assistant", ANSWER["content"]), text("assistant", "A second choice.")],
    "gen_ai.tool.definitions": [{"type": "function", **TOOL}],
}
OLDER = {
    "gen_ai.request.model": "large",
    **flat(
        "gen_ai.prompt",
        [SYSTEM, ASK, {"role": "assistant", **flat("tool_calls", [{"id": "c1", **FUNCTION}])}, RESULT],
    ),
    **flat("gen_ai.completion", [ANSWER]),
    **flat("llm.request.functions", [TOOL]),
}
INFERRED_CALL = {
    "tool_call.id": "c1",
    **{f"tool_call.function.{key}": value for key, value in FUNCTION.items()},
}
INFERRED = [SYSTEM, ASK, {"role": "assistant", **flat("tool_calls", [INFERRED_CALL])}, RESULT]
OPEN_INFERENCE = {
    "openinference.span.kind": "LLM",
    "llm.model_name": "large",
    **flat(
        "llm.input_messages", [{f"message.{key}": value for key, value in turn.items()} for turn in INFERRED]
    ),
    **flat("llm.output_messages", [{f"message.{key}": value for key, value in ANSWER.items()}]),
    "llm.tools.0.tool.json_schema": WRAPPED,
}
GENERATION = {"id": "r1", "type": "GENERATION", "input": json.dumps(BODY), "output": json.dumps(ANSWER)}
LOGS = {
    "fine-tuning": (
        "openai",
        [{"id": "r1", **BODY, "messages": [SYSTEM, ASK, CALL | {"weight": 0}, RESULT, ANSWER]}],
    ),
    "batch": (
        "openai",
        [
            {"custom_id": "r1", "response": {"status_code": 200, "body": COMPLETION}},
            {"custom_id": "r1", "body": BODY},
        ],
    ),
    "payload": ("litellm", [payload(model_group=None)]),
    "spend log": (
        "litellm",
        [
            {
                "request_id": "r1",
                "cache_hit": "False",
                "messages": {},
                "proxy_server_request": json.dumps(BODY),
                "response": COMPLETION,
            }
        ],
    ),
    "gen_ai": ("otel", [otlp(GEN_AI)]),
    "older gen_ai": ("otel", [otlp(OLDER)]),
    "OpenInference": ("otel", [otlp(OPEN_INFERENCE)]),
    "blob export": ("langfuse", [GENERATION | {"provided_model_name": "large"}]),
    "API page": (
        "langfuse",
        [{"data": [{"id": "s", "type": "SPAN"}, GENERATION | {"providedModelName": "large"}]}],
    ),
}


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def tiergate(*args, **options):
    return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **options)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(kind, content, *options, name="f.jsonl"):
        content = jsonl(content) if isinstance(content, list) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        result = tiergate("cases", "import", tmp_path / name, "--format", kind, *options)
        result.rows = [json.loads(line) for line in result.stdout.split("\n") if line]
        return result

    return run


@pytest.mark.parametrize(("kind", "records"), LOGS.values(), ids=LOGS)
def test_every_log_gives_the_same_case(run, kind, records):
    expected = {
        "id": "r1",
        "messages": HISTORY,
        "reference": ANSWER,
        "tools": [TOOL],
        "answeredBy": ["large"],
    }
    assert run(kind, records).rows == [expected]


def test_a_log_may_be_a_list_gzipped_or_printed_among_other_lines(run):
    records = [payload([ASK | {"content": f"q{number}"}], id=f"r{number}") for number in range(3)]
    expected = run("litellm", records).rows
    assert len(expected) == 3
    printed = "".join(f"[12:00] INFO: call\n{json.dumps(record, indent=4)}\n" for record in records)
    for content in (
        json.dumps(records, indent=2),
        "[\n" + ",\n".join(map(json.dumps, records)) + "\n]",
        gzip.compress(jsonl(records).encode()),
        "\ufeff" + jsonl(records).replace("\n", "\r\n\r\n"),
        '{"id": "cut", "messages": [\n' + printed,
    ):
        assert run("litellm", content).rows == expected
    assert tiergate("cases", "import", "-", "--format", "litellm", input=jsonl(records)).stdout == jsonl(
        expected
    )


@pytest.mark.parametrize(
    ("kind", "record", "cause"),
    [
        ("litellm", payload(status="failure"), "failed calls"),
        ("litellm", payload(cache_hit="True"), "from a cache"),
        ("litellm", payload(call_type="aembedding"), "no chat"),
        ("litellm", payload([ASK | {"content": "redacted-by-litellm"}]), "redacted"),
        ("litellm", payload([ASK | {"content": "a... (litellm_truncated skipped 9 chars)"}]), "cut short"),
        (
            "litellm",
            payload(response={"choices": [{"message": ANSWER, "finish_reason": "length"}]}),
            "cut off",
        ),
        ("litellm", payload(answer=ANSWER | {"content": " "}), "empty"),
        ("litellm", payload([RESULT]), "cannot be sent again"),
        ("litellm", payload([ASK, ANSWER]), "start of the answer"),
        ("otel", otlp(GEN_AI, status={"code": 2}), "failed calls"),
        ("otel", otlp(GEN_AI, droppedAttributesCount=1), "cut short"),
        ("otel", otlp(GEN_AI | {"gen_ai.input.messages": '[{"role": "us'}), "cut short"),
        ("otel", otlp({k: v for k, v in OLDER.items() if "prompt.1" not in k}), "cut short"),
        ("otel", payload(), "no OTLP batch"),
        ("openai", {"custom_id": "a", "body": BODY}, "no result"),
        ("langfuse", GENERATION | {"input": '{"city": "Oslo"}'}, "not messages"),
    ],
)
def test_what_is_left_out_is_counted_with_its_cause(run, kind, record, cause):
    result = run(kind, [record])
    assert (result.exit_code, result.rows) == (1, [])
    assert re.search(rf"^ +1  .*{cause}.*f.jsonl line 1", result.stderr, re.MULTILINE)


def conversations(count):
    """Three calls each, all after the same few-shot turns, and with one greeting."""
    for number in range(count):
        turns = [ASK, ANSWER, ASK | {"content": "Hi"}]
        for step in range(3):
            yield payload(list(turns), id=f"{number}-{step}")
            turns += [ANSWER, ASK | {"content": f"{number} {step}"}]


def test_one_turn_of_each_conversation_is_taken_in_any_order_of_lines(run):
    records = list(conversations(20))
    random.Random(1).shuffle(records)
    result = run("litellm", records)
    later = [row["id"].partition("-")[0] for row in result.rows if not row["id"].endswith("-0")]
    assert len(result.rows) == 20 and len(later) == len(set(later)) >= 19
    assert "19  duplicates" in result.stderr
    assert len(run("litellm", records, "--turns", "all").rows) == 41
    sessions = [payload([ASK | {"content": str(n)}], session_id=f"s{n % 2}") for n in range(6)]
    assert len(run("litellm", sessions).rows) == 2


def test_a_sample_follows_its_seed_and_not_the_order_of_lines(run):
    records = [payload([ASK | {"content": f"q{number}"}], id=str(number)) for number in range(60)]

    def drawn(lines, *options):
        return {row["id"] for row in run("litellm", lines, "--sample", 10, *options).rows}

    assert len(drawn(records)) == 10
    assert drawn(records) == drawn(records[::-1]) != drawn(records, "--seed", 1)


def test_one_models_answers_and_one_agents_calls_are_kept(run):
    records = [
        payload([ASK | {"content": q}], model=model)
        for q, model in zip("abc", ("small", "large", "large"), strict=True)
    ]
    records.append(payload([ASK], model_group="shop.other"))
    kept = run("litellm", records, "--agent", "router")
    assert [row["answeredBy"][0] for row in kept.rows] == ["large", "large"]
    assert len({row["id"] for row in kept.rows}) == 2 and "1  answered by small" in kept.stderr
    assert len(run("litellm", records, "--model", "small").rows) == 1
    assert len(run("litellm", records, "--model", "shop.router").rows) == 2
    twins = run("litellm", [*records, payload(model_group="bank.router")], "--agent", "router")
    assert twins.exit_code == 2 and "bank.router or shop.router" in twins.stderr


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (
            "To Ann.Lee+x@mail.example.org, ann.lee+x@mail.example.org.",
            "To person1@example.com, person1@example.com.",
        ),
        (
            '{"a": "x\\nann@b.io", "card": 4242424242424242}',
            '{"a": "x\\nperson1@example.com", "card": 4000000000000010}',
        ),
        ("请联系ann@b.io谢谢", "请联系person1@example.com谢谢"),
        ("4155552671 is (415) 555-2671", "4155550100 is (415) 555-0100"),
        ("+44 20 7946 0958 or 020 7946 0958", "+44 20 7555 0100 or 020 7555 0100"),
        ("phone: 9876543210", "phone: 9875550100"),
        ("3782 822463 10005 12/29", "3000 000000 00015 12/29"),
        ("sk-" + "a1" * 12 + " Bearer " + "b2" * 10, "masked-key-1 Bearer masked-key-2"),
        ("On 2024-05-15 15:00 or 01.02.2024 10:30, order 4242424242424241 cost $1,234,567.89", None),
        ("Commit 0123456789abcdef", None),
        ("6000-600-150-1200-2000=2050", None),
        ('{"page": "\\fann@b.io\\bbob@b.io"}', '{"page": "\\fperson1@example.com\\bperson2@example.com"}'),
        ("Add +250000.00, +25000000, +1 250 000 000,00 or +2500000000 EUR at +37.7749295", None),
        ("My phone bill is 1250000.00, up by +1.250.000", None),
        ("+33.6.12.34.56.78,+4915112345679,12", "+33.6.15.55.01.00,+4915115550101,12"),
        ("Pay GB82WEST12345698765432 now", "Pay GB85AAAA00000000000001 now"),
        (
            "AB12 DE89 3704 0044 0532 0130 00 is de89370400440532013000",
            "AB12 DE09 0000 0000 0000 0000 01 is DE09000000000000000001",
        ),
        ("Order GB83WEST12345698765432", None),
        ("SSN 078-05-1120 or 078 05 1120", "SSN 100-00-0001 or 100 00 0001"),
        ("AB 12 34 56 C, 12345678Z, 111.444.777-35", "AA 00 00 01 A, 10000002A, 100.000.000-03"),
        ("RSSMRA85T10A562S ABCPE1234F 756.9217.0769.85", "AAAAAA00A00A001A AAAAA0002A 100.0000.0000.03"),
        ("1 84 12 76 451 089 46, 900101-1234567", "1 00 00 00 000 000 01, 100000-0000002"),
        ('{"id": 110105194912310021}', '{"id": 100000000000000001}'),
        ("Part 9-078-05-1120 and 178-05-1120-3", None),
        ("Tr0ub-horse? My password is Tr0ub-horse.", "masked-password-1? My password is masked-password-1."),
        ("my password is sunshine and it fails", "my password is masked-password-1 and it fails"),
        ("The passphrase was 'red old barn'.", "The passphrase was 'masked-password-1'."),
        (
            '{"new_password": "a b", "passcode": 8642}',
            '{"new_password": "masked-password-1", "passcode": 1002}',
        ),
        ('{"q": "my password is \\"x1\\"\\nok"}', '{"q": "my password is \\"masked-password-1\\"\\nok"}'),
        ('{"q": "password: ", "password": null, "r": {"password": {"a": 1}}}', None),
        ("My password is not working. My password is wrong! Forgot password: click here", None),
        ("My password was changed, and the password is older than 90 days", None),
        ("At 1715785200000, 10.20.30.40 ran task-force-management-plan 3 * 7 = 21 times", None),
    ],
)
def test_masking(written, expected):
    case, _ = masked({"messages": [ASK | {"content": written}], "reference": ANSWER | {"content": written}})
    assert case["messages"][0]["content"] == case["reference"]["content"] == (expected or written)


def test_a_speakers_name_is_masked_and_a_tools_is_not():
    turn = {"role": "user", "name": "bob@b.io", "content": "I am bob@b.io"}
    tool = {"name": "sk_list_ALL_the_open_orders"}
    case, _ = masked({"messages": [turn], "tools": [tool]})
    assert case["messages"] == [turn | {"name": "person1@example.com", "content": "I am person1@example.com"}]
    assert case["tools"] == [tool]


def test_a_password_is_masked_in_the_answer_that_repeats_it():
    asked = ASK | {"content": "Log in, my password is hunter2"}
    case, counts = masked({"messages": [asked], "reference": ANSWER | {"content": '{"secret": "hunter2"}'}})
    assert (case["reference"]["content"], counts) == ('{"secret": "masked-password-1"}', {"password": 1})


def test_masking_leaves_json_valid():
    noise = random.Random(1)
    pieces = [
        "my password is ",
        "password",
        ": ",
        '"',
        "'",
        "\\",
        "\f",
        "\n",
        "é",
        "x1y2",
        "ann@b.io",
        " ",
        "}",
    ]
    pieces += ["078-05-1120", "GB82WEST12345698765432", "8642", ","]
    for _ in range(2000):
        key, value, other = ("".join(noise.choices(pieces, k=noise.randrange(5))) for _ in range(3))
        document = {key: noise.choice([value, 8642, [value]]), "next": other}
        written = json.dumps(document, separators=noise.choice([(",", ":"), (", ", ": ")]))
        case, _ = masked({"reference": ANSWER | {"content": written}})
        assert len(json.loads(case["reference"]["content"])) == 2, written


def test_masking_is_on_unless_turned_off_and_leaves_no_duplicates(run):
    records = [payload([ASK | {"content": f"I am {name}@b.io"}]) for name in ("ann", "bob")]
    assert [row["messages"][0]["content"] for row in run("litellm", records).rows] == [
        "I am person1@example.com"
    ]
    assert "bob@b.io" in run("litellm", records, "--no-redact").stdout


def passes(row, reply):
    case = Case.model_validate(row)
    reply = Reply(reply) if isinstance(reply, str) else Reply("", [[ToolCall("a.b", reply)]])
    return all(check_for(check, case).evaluate(reply).passed for check in case.checks)


@pytest.mark.parametrize(
    ("cell", "right", "wrong"),
    [
        ("Note: 1+1", "Note: 1+1", "note: 1+1"),
        ("contains: Paris", "In Paris.", "in paris"),
        ("not-icontains:{{city}}", "Rome", "OSLO"),
        ("icontains-all:a, b", "B and A", "a"),
        ("contains-any:x,y", "y", "z"),
        ("starts-with:Yes", "Yes, so", "So, Yes"),
        ("regex:^\\d+$", "12", "a12"),
        ("is-json", "[1]", "{1"),
    ],
)
def test_a_promptfoo_assertion_keeps_its_meaning(run, cell, right, wrong):
    (row,) = run("promptfoo", f'city,__expected\nOslo,"{cell}"\n', name="t.csv").rows
    assert row["input"] == "Oslo" and passes(row, right) and not passes(row, wrong)


@pytest.mark.parametrize("kind", ["contains", "icontains"])
def test_the_spaces_around_a_phrase_count(run, kind):
    test = {"vars": {"input": "Q"}, "assert": [{"type": kind, "value": " cat "}]}
    (row,) = run("promptfoo", json.dumps([test]), name="t.json").rows
    assert passes(row, "a cat sat") and not passes(row, "concatenate")


def test_a_variable_may_share_its_name_with_a_special_column(run):
    (row,) = run("promptfoo", "input,expected,__expected\nQ,A,{{expected}}\n", name="t.csv").rows
    assert row["input"] == "Q" and passes(row, "A") and not passes(row, "B")


CONFIG = {
    "prompts": ["Greet {{ name }}."],
    "defaultTest": {"assert": [{"type": "not-icontains", "value": "sorry"}]},
    "tests": [
        {
            "description": "plain",
            "vars": {"name": "Ann"},
            "assert": [{"type": "contains", "value": "{{name}}"}],
        },
        {"vars": {"name": "Bob"}, "assert": [{"type": "javascript", "value": "true"}, {"type": "similar"}]},
        {"vars": {"name": "Cy"}, "threshold": 0.5},
    ],
}


def test_a_test_with_no_equivalent_is_named_and_not_weakened(run):
    result = run("promptfoo", yaml.safe_dump(CONFIG), name="config.yaml")
    (row,) = result.rows
    assert (row["id"], row["input"]) == ("plain", "Greet Ann.")
    assert [passes(row, reply) for reply in ("Hi Ann", "Sorry, Ann")] == [True, False]
    assert "javascript and similar" in result.stderr and "the setting threshold" in result.stderr


BFCL = [
    {
        "id": "q",
        "question": [[ASK]],
        "function": [
            {"name": "a.b", "parameters": {"type": "dict", "properties": {"type": {"type": "float"}}}}
        ],
    },
    {"id": "q", "ground_truth": [{"a.b": {"n": [1], "unit": ["kg", "kilo", ""], "at": [{"x": [1, 2]}]}}]},
]


def test_bfcl_accepts_each_listed_answer(run):
    (row,) = run("bfcl", BFCL).rows
    assert row["tools"][0]["parameters"] == {"type": "object", "properties": {"type": {"type": "number"}}}
    right = {"n": 1, "at": {"x": 2}}
    tries = [right, right | {"unit": "kilo"}, right | {"unit": "g"}, right | {"more": 1}, {"n": 1}]
    assert [passes(row, arguments) for arguments in tries] == [True, True, False, False, False]
    assert "possible_answer" in run("bfcl", BFCL[:1]).stderr


def test_a_bad_row_of_a_suite_stops_the_import(run):
    assert passes(run("openai-evals", '{"input": "Version?", "ideal": [3.10, "x"]}').rows[0], "3.10")
    result = run("openai-evals", '{"input": "a", "ideal": "b"}\n{"input": "a", "ideal": []}')
    assert (result.exit_code, result.stdout) == (2, "") and "f.jsonl line 2" in result.stderr


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Golden set"], [], ["Text", "Code", "Price"], ["Two\nlines", 742, 3.1]):
        book.active.append(row)
    book.active["B4"].number_format, book.active["C4"].number_format = "0000", "0.00"
    book.save(path := tmp_path / "a.xlsx")
    command = ["cases", "import", path, "--format", "xlsx", "--column", "input=Text"]
    row = json.loads(tiergate(*command).stdout)
    assert (row["input"], row["Code"], row["Price"]) == ("Two\nlines", "0742", "3.10")
    book.active.append(["Sum", "=1+1", 1])
    book.save(path)
    assert "a.xlsx line 5: a formula" in tiergate(*command).stderr


ODD = [
    None,
    True,
    0,
    1.5,
    "",
    "x",
    "[",
    "\ud800",
    [],
    [None],
    [[]],
    ["x"],
    [{}],
    {},
    {"type": {}},
    {"role": []},
]
SEEDS = {**LOGS, "bfcl": ("bfcl", BFCL), "promptfoo": ("promptfoo", [CONFIG])}
SEEDS["evals"] = ("openai-evals", [{"input": HISTORY, "ideal": ["a"]}])


def damaged(value, noise):
    if (
        isinstance(value, str)
        and value.startswith(("[", "{"))
        and value.endswith(("]", "}"))
        and "{{" not in value
    ):
        return json.dumps(damaged(json.loads(value), noise))
    if not value or not isinstance(value, dict | list) or noise.random() < 0.12:
        return noise.choice(ODD)
    value = copy.copy(value)
    key = noise.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = damaged(value[key], noise)
    return value


@pytest.mark.parametrize(("kind", "records"), SEEDS.values(), ids=SEEDS)
def test_a_damaged_record_gives_a_message_or_a_case(run, kind, records, rounds=40):
    noise = random.Random(1)
    for _ in range(rounds):
        lines = list(records)
        at = noise.randrange(len(lines))
        lines[at] = damaged(lines[at], noise)
        result = run(kind, lines, name="f.json")
        assert result.stderr and bool(result.rows) == (result.exit_code == 0)


def test_init_fits_a_set_to_imported_traffic(run, tmp_path):
    schema = {"type": "object", "properties": {"why": {}, "label": {}}}
    parameters = {
        "temperature": 0,
        "max_completion_tokens": 9,
        "response_format": {"type": "json_schema", "json_schema": {"schema": schema}},
    }
    (cases := tmp_path / "cases.jsonl").write_text(
        run("litellm", [payload([ASK], model_parameters=parameters)]).stdout
    )
    printed = tiergate("init", "a", "--cases", cases, "--with-catalog")
    _, eval_set, _ = yaml.safe_load_all(printed.stdout)
    schema_file = yaml.safe_load(next(tmp_path.glob(".tiergate/cases/a-schema-*")).read_text())
    spec = eval_set["spec"]
    assert (spec["checks"], spec["gate"]) == (
        [{"type": "matches_reference", "orJudge": True}],
        {"rule": "NonInferiority", "margin": 0.1, "sequential": True},
    )
    assert (spec["request"]["maxOutputTokens"], spec["request"]["parameters"]) == (9, {"temperature": 0})
    assert json.dumps(schema) in schema_file["data"]["schema.json"]
    assert "Too few cases" in printed.stderr
    lenient = printed.stdout.replace("minCases: 10", "minCases: 1")
    assert tiergate("validate", "--strict", "-f", "-", input=lenient).exit_code == 0


def test_a_set_must_supply_the_tools_whose_schemas_were_not_logged(run, tmp_path):
    named_only = GEN_AI | {
        "gen_ai.input.messages": [text("user", "Hi")],
        "gen_ai.tool.definitions": [{"name": "get"}],
    }
    (cases := tmp_path / "cases.jsonl").write_text(run("otel", [otlp(named_only)]).stdout)
    tools = tmp_path / "tools.json"

    def validated(*options):
        printed = tiergate("init", "a", "--cases", cases, *options)
        return printed.exit_code or tiergate("validate", "-f", "-", input=printed.stdout).exit_code

    assert validated() == 1
    tools.write_text('[{"name": "other"}]')
    assert validated("--tools", tools) == 2
    tools.write_text(json.dumps([WRAPPED]))
    assert validated("--tools", tools) == 0


@pytest.mark.parametrize(("count", "rule"), [(51, "AllPass"), (52, "NonInferiority")])
def test_init_picks_a_rule_that_an_equal_model_can_pass(tmp_path, count, rule):
    rows = "".join(f"question {n},yes\n" for n in range(count))
    (cases := tmp_path / "cases.csv").write_text(f"input,expected\n{rows}")
    assert f"rule: {rule}" in tiergate("init", "a", "--cases", cases).stdout
    plan, report = simulated_runs.run("P" * count, "P" * count, rule="NonInferiority")
    assert (compute_verdict(plan, report).phase == "Passed") == (rule == "NonInferiority")
