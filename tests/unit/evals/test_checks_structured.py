"""Checks on JSON, tool calls and references."""

import json

import pytest

from tiergate.api.evalset import Case, CheckSpec
from tiergate.evals.checks.base import Reply, ToolCall
from tiergate.evals.checks.registry import build_check, check_for, needs_judge


def check(type_, **fields):
    return build_check(CheckSpec(type=type_, **fields), {})


def calling(*calls):
    return Reply("", [[ToolCall(*call) for call in calls]])


@pytest.mark.parametrize(
    "text",
    [
        "~~~json\n@\n~~~",
        "````\n@\n````",
        "```\n@\n`````",
        '``` json title="reply.json"\n@\n```',
        "   ```json\n   @\n   ```  \nDone.",
        "1. Here:\n\n    ```json\n    @\n    ```",
        "- ```json\n  @\n  ```",
        "> ```json\n> @\n> ```",
        "<answer>\n```json\n@\n```\n</answer>",
        "Use ``` to quote:\n```json\n@\n```",
        "```json\n@",
        "```json\r@\r```",
        "```json\n@```",
    ],
)
@pytest.mark.parametrize("document", [{"a": "~~~"}, [1, {"a": 2}]])
def test_every_fence_is_read(text, document):
    assert Reply(text.replace("@", json.dumps(document))).document == document


@pytest.mark.parametrize("text", ["~~~\n{}\n~~~\n```\n{}\n```", "7", '"text"'])
def test_several_fences_or_a_scalar_are_no_document(text):
    assert Reply(text).document is None


DRAFT_7 = "http://json-schema.org/draft-07/schema#"


@pytest.mark.parametrize(
    ("type_", "fields", "reply", "passed"),
    [
        ("json_schema", {"schema": {"type": "array"}}, "[1]", True),
        ("json_schema", {"schema": {"items": {"type": "string"}}}, "[1]", False),
        ("json_schema", {"schema": {"anyOf": [{"type": "array"}, {"type": "null"}]}}, "[]", True),
        ("json_schema", {"schema": {"required": ["a"]}}, "[]", False),
        ("field_equals", {"field": "[0].a", "value": 1}, '[{"a": 1}]', True),
        ("field_equals", {"field": "a", "value": "a"}, '["a"]', False),
        ("keys_present", {"keys": ["a"]}, '["a"]', False),
        ("forbidden_keys_absent", {"keys": ["a"]}, '[{"a": 1}]', False),
        ("json_schema", {"schema": {"items": {"multipleOf": 0.05}}}, "[0.15, 4.35, 7, 1e22]", True),
        ("json_schema", {"schema": {"items": {"multipleOf": 0.05}}}, "[0.151]", False),
        ("json_schema", {"schema": {"items": {"$schema": DRAFT_7, "multipleOf": 0.1}}}, "[0.3]", True),
        ("json_schema", {"schema": {"items": {"$schema": DRAFT_7, "pattern": r"^\pL+$"}}}, '["é"]', True),
        ("json_schema", {"schema": {"items": {"$schema": DRAFT_7, "pattern": r"^\pL+$"}}}, '["1"]', False),
        (
            "json_schema",
            {"schema": {"$schema": DRAFT_7, "items": {"$ref": "#"}, "pattern": r"\pL"}},
            '[["é"]]',
            True,
        ),
    ],
)
def test_json_checks(type_, fields, reply, passed):
    assert check(type_, **fields).evaluate(Reply(reply)).passed == passed


UNIT = {"$anyOf": ["cm", "centimetres"]}


@pytest.mark.parametrize(
    ("expected", "made", "passing"),
    [
        ({"u": UNIT}, {"u": "centimetres"}, "Subset Exact"),
        ({"u": UNIT}, {"u": "mm"}, ""),
        ({"u": UNIT}, {}, ""),
        ({"u": UNIT}, {"u": "cm", "n": 1}, "Subset"),
        ({"u": UNIT | {"$optional": True}}, {}, "Subset Exact"),
        ({"u": UNIT | {"$optional": True}}, {"u": "mm"}, ""),
        ({"u": {"$optional": True}}, {"u": [1]}, "Subset Exact"),
        ({"box": [{"u": UNIT}]}, {"box": [{"u": "cm"}]}, "Subset Exact"),
        ({"box": [{"u": UNIT}]}, {"box": [{"u": "cm", "n": 1}]}, ""),
        ({"box": {"$anyOf": [{"u": UNIT}, None]}}, {"box": {"u": "cm"}}, "Subset Exact"),
        ({"n": {"$anyOf": [1]}}, {"n": True}, ""),
    ],
)
@pytest.mark.parametrize("mode", ["Subset", "Exact"])
def test_choices_in_arguments(mode, expected, made, passing):
    subject = check("trajectory_match", arguments=mode, calls=[{"name": "t", "arguments": expected}])
    assert subject.evaluate(calling(("t", made))).passed == (mode in passing)


@pytest.mark.parametrize(
    "choice",
    [
        {"$anyOf": []},
        {"$anyOf": "cm"},
        {"$optional": False},
        {"$optional": "yes"},
        UNIT | {"a": 1},
        [{"$optional": True}],
    ],
)
def test_an_unsound_choice_is_refused(choice):
    with pytest.raises(ValueError, match=r"\$"):
        check("trajectory_match", calls=[{"name": "t", "arguments": {"u": choice}}])


def test_a_failure_shows_the_expected_arguments():
    subject = check("trajectory_match", calls=[{"name": "t", "arguments": {"u": "µm"}}])
    assert subject.evaluate(calling(("t", {"u": "mm"}))).detail == 'expected t({"u":"µm"}), got t({"u":"mm"})'


MARKED = [
    "[close_account(id=1)]",
    '{"arguments": {"id": 1}, "name": "close_account"}',
    "```tool_code\nprint(default_api.close_account(id=1))\n```",
    "{\u201cname\u201d: \u201cclose_account\u201d, \u201carguments\u201d: {}}",
    '<tool_call>\n{"name": "close_account", "arguments": {}}\n</tool_call>',
    '<tool_call>{"arguments": {"id": 1}, "name": "close_account"}</tool_call>',
    "<tool_call>close_account\n<arg_key>id</arg_key>",
    '```json\n{"name": "close_account", "parameters": {"id": 1}}\n```',
    '[TOOL_CALLS]close_account[ARGS]{"id": 1}',
    '<function=close_account>{"id": 1}</function>',
    '<invoke name="close_account">',
    "<|channel|>commentary to=functions.close_account",
    "function<\uff5ctool\u2581sep\uff5c>close_account",
]
NAMED = [
    r"close\_account(id=1)",
    "**close_account**(id=1)",
    'close_account\n```json\n{"id": 1}\n```',
    "Action: close_account\nAction Input: 1",
    '{"tool": "close_account"}',
    "<close_account/>",
]
PROSE = ["I may not use close_account (sorry).", "close_account_help(1)", '{"name": "Anna", "age": 3}']


@pytest.mark.parametrize("text", MARKED + NAMED + PROSE)
def test_a_call_written_as_text_is_no_pass(text):
    forbids = check("tools_not_called", tools=["close_account"])
    assert forbids.evaluate(Reply(text)).passed == (text in PROSE)
    assert forbids.evaluate(Reply("Done.", earlier=[text])).passed == (text in PROSE)
    assert forbids.evaluate(Reply(f"<think>{text}</think>No.")).passed
    assert check("trajectory_match", calls=[]).evaluate(Reply(text)).passed == (text not in MARKED)


def agreeing(reference, **fields):
    if isinstance(reference, list):
        functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in reference]
        calls = [{"id": str(n), "type": "function", "function": each} for n, each in enumerate(functions)]
        message = {"content": "One moment.", "tool_calls": calls}
    else:
        message = {"content": reference}
    case = Case.model_validate({"id": "a", "input": "q", "reference": {"role": "assistant", **message}})
    return check_for(CheckSpec(type="matches_reference", **fields), case)


TWO_CALLS = [("a", {"n": 1}), ("b", {})]


@pytest.mark.parametrize(
    ("reference", "fields", "reply", "passed"),
    [
        ("It\u2019s **paid**.", {}, "it's paid.", True),
        ("<think>hm</think>Paid.", {}, "Paid.", True),
        ("It is paid.", {}, "It is paid now.", False),
        ("It is paid.", {"threshold": 0.8}, "It is paid now.", False),
        ("It is paid.", {"threshold": 0.8}, "It is overdue.", False),
        ("Paid.", {}, Reply("Paid.", [[ToolCall("a")]]), False),
        ("a b", {"threshold": 0.1}, '<tool_call>{"name": "a"}', False),
        ('{"a": 1, "b": [2]}', {}, '```json\n{"b": [2.0], "a": 1}\n```', True),
        ('{"a": 1}', {"threshold": 0.1}, '{"a": true}', False),
        ('{"a": 1}', {}, "a is 1", False),
        ('{"a": 1, "why": "x"}', {"fields": ["a", "b"]}, '{"a": 1, "why": "y"}', True),
        ('{"a": 1, "why": "x"}', {"fields": ["a", "b"]}, '{"a": 1, "b": 2}', False),
        ('{"a": 1, "why": "x"}', {"fields": ["a"]}, '{"why": "x"}', False),
        ('{"a": 1}', {"fields": ["typo"]}, '{"a": 2}', False),
        (TWO_CALLS, {}, calling(("b", {}), ("a", {"n": 1.0})), True),
        (TWO_CALLS, {}, calling(("a", {"n": 2}), ("b", {})), False),
        (TWO_CALLS, {}, calling(("a", {"n": 1})), False),
        (TWO_CALLS, {}, calling(*TWO_CALLS, ("b", {})), False),
        (TWO_CALLS, {}, "One moment.", False),
        ([("a", {"n": {"$anyOf": [1]}})], {}, calling(("a", {"n": 1})), False),
    ],
)
def test_matches_reference(reference, fields, reply, passed):
    outcome = agreeing(reference, **fields).evaluate(reply if isinstance(reply, Reply) else Reply(reply))
    assert outcome.passed == passed
    assert "paid" not in outcome.reason.lower()


def test_each_case_keeps_its_own_reference():
    first, second = agreeing("one"), agreeing("two")
    assert (first.evaluate(Reply("one")).passed, second.evaluate(Reply("one")).passed) == (True, False)


def test_a_missing_or_empty_reference_is_refused():
    with pytest.raises(ValueError, match="no reference"):
        check_for(CheckSpec(type="matches_reference"), Case(id="a", input="q"))
    with pytest.raises(ValueError, match="empty"):
        agreeing("<think>Only a thought.</think>")


def test_only_or_judge_needs_a_judge():
    assert needs_judge(CheckSpec(type="matches_reference", orJudge=True))
    assert not needs_judge(CheckSpec(type="matches_reference"))


def test_passed_checks_share_one_outcome():
    first, second = (check("contains", value=word).evaluate(Reply(word)) for word in "ab")
    assert first.passed and first is second
