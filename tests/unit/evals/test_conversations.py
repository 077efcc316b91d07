"""Cases in the shapes that production has, and what is sent for them."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiergate.api.evalset import Case, EvalSetSpec
from tiergate.api.problem import Problem
from tiergate.evals.casefiles.messages import chat_messages
from tiergate.evals.checks.base import Reply
from tiergate.evals.checks.prompt import as_literal, fill, prompt_for, tool_result
from tiergate.evals.checks.registry import checks_for
from tiergate.evals.evalset.resolve import build_suite, summarize
from tiergate.evals.evalset.warnings import warnings_for

ANY_REPLY = [{"type": "min_length", "min": 1}]
AGREES = [{"type": "matches_reference"}]
EXPECTED = [{"type": "exact_match", "valueFrom": "expected"}]
PNG = "data:image/png;base64,AAAA"
IMAGE = {"type": "image_url", "image_url": {"url": PNG}}
ASK, ANSWER = {"role": "user", "content": "Where is 7?"}, {"role": "assistant", "content": "Shipped."}
FUNCTION = {"name": "orders.get", "arguments": '{"id": 7}'}
CALL = {"role": "assistant", "tool_calls": [{"id": "c1", "type": "function", "function": FUNCTION}]}
RESULT = {"role": "tool", "content": "shipped", "tool_call_id": "c1"}
TOOL = {"name": "orders.get", "parameters": {"type": "object", "properties": {"z": {}, "a": {}}}}


def ref(key):
    return {"configMapKeyRef": {"name": "cm", "key": key}}


def load(rows, name="f.jsonl", columns=None, files=None, **spec):
    text = rows if isinstance(rows, str) else json.dumps(rows)
    spec = {"checks": ANY_REPLY, "casesFrom": [ref(name) | {"columns": columns or {}}], **spec}
    contents = {("cm", key): content.encode() for key, content in {name: text, **(files or {})}.items()}
    return build_suite(EvalSetSpec.model_validate(spec), contents)


def prompt(*arguments, **options):
    suite = load(*arguments, **options)
    return prompt_for(suite.request, suite.cases[0])


def sent(*arguments, **options):
    return [message.to_json() for message in prompt(*arguments, **options).messages]


def test_a_conversation_is_sent_as_logged_and_its_last_answer_is_not():
    row = {"messages": [ASK, CALL | {"content": None, "refusal": None}, RESULT, ANSWER], "tools": [TOOL]}
    assert sent(row) == [ASK, CALL, RESULT]
    assert prompt(row).max_steps == 1
    assert load(row).cases[0].reference.text == "Shipped."


def test_an_input_that_is_messages_or_parts_is_sent_as_those():
    system = {"role": "system", "content": "Be brief."}
    request = {"system": "Be brief.", "examples": [ASK, ANSWER]}
    assert sent({"input": [system, ASK]}, request=request) == [system, ASK, ANSWER, ASK]
    assert prompt({"input": [system, ASK]}, request=request).system is None
    parts = [{"type": "text", "text": "Total?"}, IMAGE]
    assert sent({"input": parts}) == [{"role": "user", "content": parts}]


@pytest.mark.parametrize(
    ("value", "options"),
    [
        ([{"role": "admin", "name": "a"}], {}),
        ([{"type": "file", "name": "a.txt"}, {"type": "text", "text": "a"}], {}),
        ([ASK], {"request": {"template": "{{input}}"}}),
    ],
)
def test_any_other_list_stays_json(value, options):
    assert json.loads(sent({"input": value}, **options)[0]["content"]) == value


@pytest.mark.parametrize(
    "history",
    [
        [
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "c1", "name": "orders.get", "input": {"id": 7}}],
            },
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "shipped"}]},
        ],
        [
            {"type": "reasoning", "summary": []},
            {"type": "function_call", "id": "fc_1", "call_id": "c1", **FUNCTION},
            {"type": "function_call_output", "call_id": "c1", "output": "shipped"},
        ],
        [
            {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", **FUNCTION}]},
            {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "result": "shipped"}]},
        ],
        [
            {
                "role": "model",
                "parts": [{"functionCall": {"id": "c1", "name": "orders.get", "args": {"id": 7}}}],
            },
            {"role": "user", "parts": [{"functionResponse": {"response": "shipped"}}]},
        ],
        [
            {"type": "ai", "tool_calls": [{"id": "c1", "name": "orders.get", "args": {"id": 7}}]},
            {"type": "tool", "content": "shipped", "tool_call_id": "c1", "id": "other"},
        ],
    ],
    ids=["Anthropic", "Responses", "OpenTelemetry", "Gemini", "LangChain"],
)
def test_each_sdks_history_becomes_the_same_turns(history):
    assert chat_messages([ASK, *history]) == [ASK, CALL, RESULT]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"messages": [ASK, CALL, ASK]}, "messages[2] follows a tool call that has no result"),
        ({"messages": [ASK, RESULT]}, "messages[1] is the result of no call"),
        ({"messages": [ASK, CALL, RESULT]}, "no tools are offered"),
        ({"messages": [ASK, CALL]}, "reference names the tool orders.get, which request.tools lacks"),
        ({"messages": [ASK, ANSWER | {"weight": 0}]}, "weight 0"),
        ({"messages": [ASK | {"contents": "x"}]}, "unknown key contents"),
        ({"messages": [{"role": "system", "content": "a"}, ASK], "system": "b"}, "not both"),
        ({"input": [IMAGE | {"image_url": {"url": "https://example.com/a.png"}}]}, "nothing is fetched"),
        ({"input": [{"type": "input_audio", "input_audio": {}}]}, "only text, images and PDFs"),
        ({"input": "a", "tools": [{"type": "web_search"}]}, "not a function"),
        ({"input": "a", "tools": [TOOL, TOOL]}, "same name twice"),
        ({"input": "a", "toolResponses": [{"tool": "t", "result": 1}]}, "toolResponses names the tool t"),
        ({"input": "a", "checks": AGREES}, "needs a reference"),
    ],
)
def test_what_cannot_be_sent_is_refused(row, message):
    with pytest.raises(Problem, match=re.escape(message)):
        load(row)


def test_a_column_that_is_read_stays_data():
    row = {"input": "a", "system": "billing", "tools": "a hammer", "reference": "b"}
    options = {
        "request": {"template": "{{data.system}}"},
        "checks": [{"type": "contains", "valueFrom": "tools"}],
    }
    (case,) = load(row, **options).cases
    assert (case.system, case.tools, case.reference) == (None, None, None)
    (case,) = load({"input": "a", "System": "Be brief.", "reference": "b"}, checks=AGREES).cases
    assert (case.system, case.reference.text, case.data) == ("Be brief.", "b", {})


def test_properties_go_out_in_their_files_order_which_the_digest_ignores():
    def schema(names, **more):
        return {"type": "object", "properties": {name: {} for name in names}, **more}

    def from_files(names):
        tools = [{"type": "function", "function": {"name": "t", "parameters": schema(names)}}]
        request = {"toolsFrom": ref("t.json"), "responseSchemaFrom": ref("s.yaml")}
        return load(
            {"input": "a"},
            request=request,
            files={"t.json": json.dumps(tools), "s.yaml": json.dumps(schema(names))},
        )

    request = from_files("za").request
    assert [*request.response_schema["properties"], *request.tools[0].parameters["properties"]] == list(
        "zaza"
    )
    assert summarize(from_files("za")).digest == summarize(from_files("az")).digest
    assert list(prompt({"input": "a", "tools": [TOOL]}).tools[0].parameters["properties"]) == ["z", "a"]
    inline = prompt({"input": "a"}, request={"responseSchema": schema("abz", required=["z", "b"])})
    assert list(inline.response_schema["properties"]) == ["z", "b", "a"]


def test_a_tools_result_goes_by_its_arguments():
    responses = [
        {"tool": "t", "when": {"id": 1}, "result": "lost"},
        {"tool": "t", "when": {"id": 1}, "result": 2},
    ]
    case = Case(id="a", toolResponses=responses, toolResults={"t": "fine"})
    calls = [{"id": 1.0, "more": 2}, {"id": True}, {}, "not JSON"]
    assert [tool_result(case, "t", arguments) for arguments in calls] == ["lost", "fine", "fine", "fine"]


@pytest.mark.parametrize(
    ("name", "text", "columns"),
    [
        ("f.jsonl", '{"in": {"q": "Q"}, "out": [{"a": "A"}]}', {"input": "in.q", "expected": "out[0].a"}),
        ("f.jsonl", '{"in.q": "Q", "in": {"q": "no"}, "expected": "A"}', {"input": "in.q"}),
        ("f.csv", 'in,expected\n"{""q"": ""Q""}",A', {"input": "in.q"}),
        ("f.csv", "Q,x,A\nR,y,B", {"input": "1", "expected": "3"}),
        ("f.csv", "Q;x, y, z;A\nR;y;B", {"input": "1", "expected": "3"}),
        ("f.csv", "0,1,2\n0,Q,A", {"input": "1", "expected": "2"}),
    ],
)
def test_columns_by_path_and_position(name, text, columns):
    case = load(text, name, columns, checks=EXPECTED).cases[0]
    assert (case.input, case.data["expected"]) == ("Q", "A")


@pytest.mark.parametrize(("first", "kind"), [("input,expected", "header"), ("Golden set,", "title")])
def test_positions_do_not_turn_a_header_into_a_case(first, kind):
    with pytest.raises(Problem, match=f"looks like a {kind}"):
        load(f"{first}\nQ,A", "f.csv", {"input": "1", "expected": "2"}, checks=EXPECTED)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.jsonl", '{"input": "a", "expected": 3.10}'),
        ("f.json", '[{"input": "a", "data": {"expected": [3.10]}}]'),
        ("f.yaml", "- {input: a, expected: 3.10}"),
        ("f.yaml", "- {input: a, inheritChecks: false, checks: [{type: exact_match, value: 3.10}]}"),
    ],
)
def test_an_expected_text_keeps_its_digits(name, text):
    suite = load(text, name, checks=EXPECTED)
    (check,) = checks_for(suite, suite.cases[0])
    assert [check.evaluate(Reply(reply)).passed for reply in ("3.10", "3.1")] == [True, False]


def test_a_number_that_is_compared_as_one_stays_one():
    checks = [{"type": "field_equals", "field": "a", "valueFrom": "expected"}]
    assert load('{"input": "a", "expected": 3.10}', checks=checks).cases[0].data == {"expected": 3.1}


@pytest.mark.parametrize("rows", ['"Where\ty\nIs it\tz\nthe 55"\tx', 'a\t"y\n\nb\tz"'])
def test_no_quote_swallows_rows_of_a_tsv_file(rows):
    with pytest.raises(Problem, match="line 2: a cell starts with a quote"):
        load(f"input\texpected\n{rows}", "f.tsv")


CASE = Case(id="a", input="I", data={"items": ["x", {"y": 1}], "a.b": "dotted"})


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("{{data.items[0]}} {{ data.items.1.y }} {{data['a.b']}}", "x 1 dotted"),
        ('{{"{{"}}input}} is {{\tinput\n}}', "{{input}} is I"),
        ('{{"data": 1}} {{input: 2}} {{name}} {{input_text}} {{input goes here}}', None),
    ],
)
def test_a_placeholder_is_filled(text, filled):
    assert fill(text, CASE) == (filled or text)


@pytest.mark.parametrize("field", ["system", "template"])
@pytest.mark.parametrize(
    "text",
    [
        *("{{ input | trim }}", "{{- input -}}", "{{ .input }}", "{{Input}}", "{{input}", "{{data.absent}}"),
        *("{{ upper(input) }}", "{{#each data.items}}", "{{ input or 'x' }}", "{{data.items[9]}}"),
    ],
)
def test_or_else_it_is_refused(field, text):
    with pytest.raises(Problem, match=f"request.{field} has"):
        load({"input": "a", "items": []}, request={field: "{{input}} " + text})


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(["{", "}", "{{", "}}", '"', "input", "data.x", " ", "|"]), max_size=9))
def test_any_text_can_be_written_literally(pieces):
    assert fill(as_literal("".join(pieces)), CASE) == "".join(pieces)


@pytest.mark.parametrize(
    ("row", "checks", "warning"),
    [
        ({"input": "", "instruction": "Say ok."}, ANY_REPLY, "the column instruction is not sent"),
        ({"input": "a", "expected": "icontains:x"}, EXPECTED, "promptfoo assertion type"),
        ({"input": {"messages": [ASK]}}, ANY_REPLY, "sent as JSON text"),
        ({"input": "a", "loggedParameters": {"temperature": 0}}, ANY_REPLY, "production set temperature"),
        ({"input": "a", "expected": "x", "label": "y", "note": "z"}, EXPECTED, None),
    ],
)
def test_a_column_that_looks_meant_to_be_used_is_named(row, checks, warning):
    notices = warnings_for(load(row, checks=checks))
    assert [warning in notice.message for notice in notices] == ([True] if warning else [])


def test_a_fingerprint_follows_all_of_a_case_but_its_id_and_tags():
    def fingerprint(row, **spec):
        return summarize(load({"id": "a", "input": "x"} | row, **spec)).marks.fingerprints

    same = {
        fingerprint({}),
        fingerprint({"id": "b", "tags": ["t"]}),
        fingerprint({"checks": ANY_REPLY}, checks=[]),
    }
    assert len(same) == 1
    others = [fingerprint({"input": "y"}), fingerprint({}, checks=[{"type": "min_length", "min": 2}])]
    assert not same & set(others)
    leaky = load({"input": "a", "expected": "b"}, checks=EXPECTED, request={"system": "{{data}}"})
    assert summarize(leaky).reads_expected == {"data.expected"}
