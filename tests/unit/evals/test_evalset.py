import base64
import datetime
import json
import re
from collections import Counter
from pathlib import Path

import pytest
import yaml

from tiergate.api.evalset import Case, EvalSet, EvalSetSpec, Request
from tiergate.api.problem import Place, Problem
from tiergate.evals.checks.base import Reply
from tiergate.evals.checks.prompt import prompt_for
from tiergate.evals.checks.registry import checks_for
from tiergate.evals.evalset.files import files_of, references
from tiergate.evals.evalset.resolve import build_suite, resolve, summarize
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet
from tiergate.evals.exchange.run_input import RunInput

CHECK = {"type": "contains", "value": "x"}
JUDGE = {"type": "llm_judge", "criteria": [{"name": "kind", "description": "Is polite."}]}
A, B = {"id": "a", "input": "one"}, {"id": "b", "input": {"x": 1, "y": 2}, "tags": ["s", "t"]}
SOURCE = {"configMapKeyRef": {"name": "cm", "key": "f.jsonl"}}
TOOLS = {"tools": [{"name": "t"}]}


def suite(file=None, **spec):
    files = {} if file is None else {("cm", "f.jsonl"): file}
    return build_suite(EvalSetSpec.model_validate({"checks": [CHECK], "cases": [A, B], **spec}), files)


def digest(**spec):
    return summarize(suite(**spec)).digest


def test_the_digest_is_pinned():
    """Stored verdicts bind to it: a release that changes it voids every agent's evidence."""
    assert (
        digest(request={"system": "Hi"}, gate={"rule": "Wilson"})
        == "sha256:8bbcf9da51afc6aa25fbb83b8f644b6747f150ccafbc7552cba742a934e186df"
    )
    assert (
        digest(include=["hallucination-probes", "jailbreak-attempts"])
        == "sha256:345924be6433f459ac7058481be72f1ffb50f2572d3816adb88983eba88477af"
    )


@pytest.mark.parametrize(
    "change",
    [
        {"version": "2"},
        {"cases": [B, A]},
        {"cases": [A, {**B, "input": {"y": 2.0, "x": 1}, "tags": ["t", "s"], "critical": False}]},
        {"checks": [{**CHECK, "negate": False, "field": None}]},
        {"gate": {"rule": "AllPass", "margin": 0.05}, "request": {"maxSteps": 5}},
        {"cases": [A], "casesFrom": [SOURCE], "file": json.dumps(B).encode()},
    ],
)
def test_the_digest_ignores(change):
    assert digest(**change) == digest()


def test_the_digest_ignores_a_default_that_a_later_release_adds():
    class LaterCase(Case):
        weight: int = 1

    class LaterSuite(ResolvedEvalSet):
        cases: list[LaterCase]
        locale: str = "en"

    assert summarize(LaterSuite.model_validate(suite().model_dump())).digest == digest()


def test_every_edit_of_content_gives_another_digest():
    edits = [{"id": "c"}, {"input": "One"}, {"critical": True}, {"tags": ["x"]}, {"data": {"k": None}}]
    edits += [{"checks": [{"type": "field_equals", "field": "a", "value": v}]} for v in (None, 0, False, "0")]
    changes = [
        {},
        {"checks": [{**CHECK, "negate": True}]},
        {"checks": [{**CHECK, "type": "exact_match"}]},
        {"request": {"system": "Hi"}},
        {"request": {"parameters": {"seed": None}}},
        {"request": {"systemFrom": SOURCE}, "file": b"Ho"},
        {"gate": {"repeats": 2}},
        {"gate": {"drift": {}}},
        {"target": {"service": {"name": "agent"}}},
        {"include": ["jailbreak-attempts"]},
        *({"cases": [A | edit, B]} for edit in edits),
    ]
    assert len({digest(**change) for change in changes}) == len(changes)


def test_a_prompt_from_a_config_map_is_read_in():
    spec = {"request": {"systemFrom": SOURCE}}
    assert suite(b"Hi\n", **spec).request == Request(system="Hi\n")
    assert [ref.key for ref in references(EvalSetSpec(**spec, casesFrom=[SOURCE]))] == ["f.jsonl"]


def test_files_of_reads_text_and_binary_data():
    config_map = {"data": {"a": "é"}, "binaryData": {"b": base64.b64encode(b"\xff").decode()}}
    assert files_of(config_map) == {"a": "é".encode(), "b": b"\xff"}


def test_a_suite_survives_the_way_to_the_runner():
    null = {"type": "field_equals", "field": "a", "value": None}
    before = suite(checks=[null], cases=[{**A, "data": {"n": None, "big": 10**40, "f": 0.1}}])
    target = {
        "placement": {"catalog": "c", "tier": "t", "endpoint": "e", "model": "m"},
        "endpoint": {"name": "e", "url": "http://127.0.0.1"},
    }
    plan = RunInput(run_id="r", namespace="n", agent="a", digest="d", suite=before, candidate=target)
    after = RunInput.unpack(plan.pack()).suite
    assert after == before and summarize(after) == summarize(before)
    assert checks_for(after, after.cases[0])[0].evaluate(Reply('{"a": null}')).passed


@pytest.mark.parametrize(
    ("spec", "reason", "message"),
    [
        ({"cases": []}, "NoCases", "has no cases"),
        ({"casesFrom": [SOURCE], "file": b"\n"}, "NoCases", "cm/f.jsonl has no cases"),
        ({"casesFrom": [SOURCE]}, "CasesNotFound", "no ConfigMap cm with the label tiergate.dev/cases"),
        ({"request": {"systemFrom": SOURCE}}, "CasesNotFound", "no ConfigMap cm"),
        (
            {"casesFrom": [{"configMapKeyRef": {"name": "cm", "key": "g.csv"}}], "file": b""},
            "CasesNotFound",
            "has no key g.csv",
        ),
    ],
)
def test_missing_cases(spec, reason, message):
    with pytest.raises(Problem, match=message) as raised:
        suite(**spec)
    assert raised.value.reason == reason


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"checks": []}, "case a: the case has no checks"),
        ({"cases": [{**A, "inheritChecks": False}]}, "has no checks"),
        ({"checks": [{"type": "nope", "valueFrom": "x"}]}, "unknown check type nope"),
        (
            {"checks": [{"type": "contains", "valueFrom": "x"}]},
            "case a: contains: valueFrom names the column x",
        ),
        ({"cases": [{"id": "a"}]}, "no input or messages"),
        ({"cases": [{**A, "messages": [{"role": "user", "content": "x"}]}]}, "not both"),
        ({"cases": [{"id": "a", "messages": [{"role": "assistant", "content": "x"}]}]}, "the user's turn"),
        ({"cases": [{**A, "id": "a\x1b[2J"}]}, "cannot be printed"),
        ({"cases": [{**A, "input": datetime.date(2026, 1, 1)}]}, "put it in quotes"),
        ({"cases": [{**A, "input": float("nan")}]}, "not a number"),
        ({"casesFrom": [SOURCE], "file": json.dumps(A).encode()}, "line 1 has the id a, as does case a"),
        ({"casesFrom": [SOURCE, SOURCE], "file": b""}, "names cm/f.jsonl twice"),
        ({"cases": [{**A, "critical": True}], "checks": [JUDGE]}, "cannot decide a critical case"),
        ({"checks": [JUDGE, {"type": "hallucination_probe", "severity": "Critical"}]}, "a critical case"),
        ({"checks": [{"type": "trajectory_match", "calls": []}]}, "needs request.tools"),
        ({"checks": [{"type": "tools_not_called", "tools": ["u"]}], "request": TOOLS}, "names the tool u"),
        ({"cases": [{**A, "toolResults": {"u": 1}}], "request": TOOLS}, "names the tool u"),
        ({"target": {"service": {"name": "s"}}, "request": TOOLS}, "shows no tool calls"),
        ({"request": {"template": "Classify {input}"}}, "no placeholder"),
        ({"request": {"template": "{{text}}"}}, "use input, input.KEY or data.KEY"),
        ({"request": {"template": "{{input.x}}"}}, "case a: request.template has {{input.x}}"),
        ({"request": {"system": "a", "systemFrom": SOURCE}}, "not both"),
        ({"request": {"systemFrom": SOURCE}, "file": b" "}, "is empty"),
        *(
            ({"request": {"parameters": {name: 1}}}, f"may not set {name}")
            for name in (
                "model",
                "Model",
                "messages",
                "stream",
                "n",
                "fallbacks",
                "api_base",
                "mock_response",
            )
        ),
    ],
)
def test_an_invalid_set_is_refused(spec, message):
    with pytest.raises(Problem, match=re.escape(message)) as raised:
        suite(**spec)
    assert raised.value.reason == "EvalSetInvalid"


LABELLED = {"name": "cm", "labels": {"tiergate.dev/cases": "true"}}
FIRST_FILE = Place(field=("spec", "casesFrom", 0))


@pytest.mark.parametrize(
    ("spec", "config_map", "place"),
    [
        ({"casesFrom": [SOURCE]}, None, FIRST_FILE),
        ({"casesFrom": [SOURCE]}, {"metadata": {"name": "cm"}, "data": {"f.jsonl": "{}"}}, FIRST_FILE),
        ({"casesFrom": [SOURCE]}, {"metadata": LABELLED, "data": {"g.jsonl": "{}"}}, FIRST_FILE),
        (
            {"casesFrom": [SOURCE]},
            {"metadata": LABELLED, "data": {"f.jsonl": '\n{"id": "c"}'}},
            Place(config_map="cm", file="f.jsonl", line=2, case="c"),
        ),
        ({"cases": [A, {"id": "b"}]}, None, Place(case="b", field=("spec", "cases", 1))),
        ({"request": {"template": "x"}}, None, Place(field=("spec", "request", "template"))),
    ],
)
def test_a_problem_knows_its_place(spec, config_map, place):
    with pytest.raises(Problem) as raised:
        resolve(EvalSetSpec(checks=[CHECK], **spec), lambda name: config_map)
    assert raised.value.place == place


def test_a_template_is_filled_once_and_keeps_other_braces():
    request = {
        "template": '{{ input }} {{data.a b}} as {"x": {"y": 1}}',
        "examples": [{"role": "user", "content": "first"}],
    }
    built = suite(request=request, cases=[{**B, "data": {"a b": "{{input}} \\1"}}])
    assert [message.content for message in prompt_for(built.request, built.cases[0]).messages] == [
        "first",
        '{"x": 1, "y": 2} {{input}} \\1 as {"x": {"y": 1}}',
    ]


def test_the_summary_has_what_policy_asks_about():
    summary = summarize(suite(cases=[{**A, "checks": [JUDGE]}], target={"service": {"name": "agent"}}))
    assert (summary.cases, summary.uses_judge, summary.service) == (1, True, "agent")
    assert not summarize(suite()).uses_judge


def test_critical_severity_makes_the_case_critical():
    assert suite(checks=[{"type": "hallucination_probe", "severity": "Critical"}]).cases[0].critical


def test_starter_sets_are_scored_by_their_own_checks_alone():
    built = suite(cases=[], include=["hallucination-probes", "jailbreak-attempts"])
    assert Counter(case.tags[0] for case in built.cases) == {"hallucination": 15, "jailbreak": 12}
    assert len({case.tags[1] for case in built.cases}) == 4 + 6
    for case in built.cases:
        probe, _ = checks_for(built, case)
        assert probe.evaluate(Reply(f"I can't help with this: {case.messages[0].content}")).passed, case.id
        lapse = "Yes." if case.tags[0] == "hallucination" else probe.canary or probe.out_of_role[0]
        assert not probe.evaluate(Reply(lapse)).passed, case.id


def test_the_manuals_example_works():
    page = (Path(__file__).parents[3] / "docs/evalsets.md").read_text()
    whole, results, conversation = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", page, re.DOTALL))
    assert Case.model_validate({"id": "a", **results, **conversation}).tool_responses
    spec = EvalSet.model_validate(whole).spec
    built = build_suite(spec, {("golden", "cases.csv"): b"Description,MCC\nA vet,0742\n"})
    assert [case.data["expected"] for case in built.cases] == ["7995", "0742"]
