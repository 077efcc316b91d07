"""What the plugin does without a cluster: help, escaping, init and validate."""

import json
import subprocess
import sys

import pytest
import yaml
from click.testing import CliRunner

from dev.testbed.example_answers import EXAMPLES, FAILURES
from tiergate.cli.main import main
from tiergate.cli.ui.output import Fields, Heading, Table, as_markdown, as_text

BROKEN = """\
apiVersion: tiergate.dev/v1alpha1
kind: TierCatalog
metadata: {name: default}
spec:
  endpoints: [{name: e, url: "https://llm.example.com"}]
  tiers: [{name: premium, endpoint: e, model: large}, {name: value, endpoint: e, model: small}]
  policy: {minCases: 5, allowedRules: [NonInferiority]}
---
apiVersion: tiergate.dev/v1alpha1
kind: AgentTier
metadata:
  name: typos
  namepsace: shop  # error: metadata.namepsace: unknown field
spec:
  tier: 7  # error: spec.tier: Input should be a valid string
  evalset: x  # error: spec.evalset
---
apiVersion: v1
kind: List
items:
  - apiVersion: tiergate.dev/v1alpha1
    kind: AgentTier
    metadata: {name: small}
    spec:
      tier: cheap  # error: has no tier cheap
      evalSetVersion: "2"  # error: waits for version 2
  - apiVersion: tiergate.dev/v1alpha1
    kind: AgentTier
    metadata: {name: Bare}  # error: metadata.name: expected
    spec: {tier: value}  # error: no EvalSet default/Bare
---
apiVersion: tiergate.dev/v1alpha1
kind: EvalSet
metadata: {name: small}
spec:
  cases: [{id: a, input: a, checks: [{type: contains, value: a}]}]
  gate: {rule: AllPass}  # error: asks for at least 5 # error: allows NonInferiority
---
apiVersion: tiergate.dev/v1alpha1
kind: EvalSet
metadata: {name: rows}
spec:
  cases:
    - {id: a, input: a}  # error: case a: the case has no checks
  casesFrom:
    - configMapKeyRef: {name: cases, key: a.yaml}
    - configMapKeyRef: {name: cases, key: b.jsonl}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cases, labels: {tiergate.dev/cases: "true"}}
data:
  a.yaml: |
    - {id: b, input: b, checks: [{type: contains, value: b}]}
    - {id: b, input: c, checks: [{type: contains, value: b}]}  # error: has the id b
    - {id: c, input: c, checks: [{type: contain}]}  # error: unknown check type contain
    - {id: d, input: d, critical: perhaps}  # error: critical
  b.jsonl: |
    {"id": "e", "input": "e"}
    {"id": # error: cases/b.jsonl line 2
---
apiVersion: tiergate.dev/v1alpha1
kind: EvalSet
metadata: {name: lost}
spec:
  checks:
    - {type: nonsense}  # error: unknown check type nonsense
    - {type: regex}  # error: regex
  casesFrom:
    - configMapKeyRef: {name: absent, key: a.csv}  # error: no ConfigMap default/absent
    - configMapKeyRef: {name: cases, key: c.csv}  # error: has no key c.csv
"""


def tiergate(*args, **options):
    return CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **options)


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from tiergate.cli.main import main\n"
        "for name in ('', 'status', 'report', 'history', 'plan', 'validate', 'rerun', 'init'):\n"
        "    main([*name.split(), '--help'], standalone_mode=False)\n"
        "print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.count("Usage:") == 8
    assert not {"aiohttp", "httpx", "kopf", "kubernetes", "pydantic", "yaml"} & set(done.stderr.split())


def test_a_flag_before_the_command_is_used_or_refused():
    for flags in (["-n", "shop"], ["-nshop"], ["--namespace=shop"]):
        assert "namespace: shop" in tiergate(*flags, "init", "a").stdout
    assert tiergate("--context", "prod", "init", "a").exit_code == 2


def test_text_stays_text_in_a_terminal():
    text = "a\x1b]0;title\x07\u202e\r\nb\x9b"
    shown = as_text([text, Fields([(text, text)]), Table(["a", "b"], [[text, text]])])
    assert shown.count(r"a\x1b]0;title\x07\u202e\r\nb\x9b") == 5


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("premium -> value (small-2.1), 95%.", "premium -> value (small-2.1), 95%."),
        ("<img src=x> @all #1 :tada: *a*", "`<img` `src=x>` `@all` `#1` `:tada:` `*a*`"),
        ("[a](https://example.com) www.example.com", "`[a](https://example.com)` `www.example.com`"),
        ("a|b\n# c", r"`a\|b\n#` c"),
        ("a\\|b", r"`a\x5c\|b`"),
        ("``<b>`", "``` ``<b>` ```"),
    ],
)
def test_text_stays_text_in_markdown(text, cell):
    assert as_markdown([Table(["a"], [[text]])]).splitlines()[2:] == [f"| {cell} |"]
    assert "\n" not in as_markdown([Heading(text)])


@pytest.mark.parametrize(("name", "tier"), [("intent", "value"), ("no", "1e3"), ("007", "On")])
def test_the_starter_manifests_are_valid(name, tier):
    manifests = tiergate("init", name, "-n", name, "--tier", tier, "--with-catalog").stdout
    result = tiergate("validate", "--strict", "-f", "-", input=manifests)
    assert result.stdout == "Read 1 TierCatalog, 1 AgentTier, 1 EvalSet, 10 cases: 0 errors, 0 warnings.\n"


@pytest.mark.parametrize("name", FAILURES)
def test_an_example_is_valid_and_warns_without_its_catalog(name):
    assert tiergate("validate", "--strict", "-f", EXAMPLES / name, EXAMPLES / "catalog.yaml").exit_code == 0
    alone = tiergate("validate", "-f", EXAMPLES / name)
    assert alone.exit_code == 0 and "warning: AgentTier" in alone.stdout
    assert tiergate("validate", "--strict", "-f", EXAMPLES / name).exit_code == 1


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_problem_is_named_with_its_line(newline):
    expected = [
        (number, words.strip())
        for number, line in enumerate(BROKEN.splitlines(), 1)
        for words in line.split("# error: ")[1:]
    ]
    result = tiergate("validate", "-f", "-", "-o", "json", input=BROKEN.replace("\n", newline).encode())
    problems = json.loads(result.stdout)["problems"]
    assert [problem["line"] for problem in problems] == [number for number, _ in expected], problems
    for problem, (_, words) in zip(problems, expected, strict=True):
        assert words in problem["message"]
    assert result.exit_code == 1


def starter():
    return list(yaml.safe_load_all(tiergate("init", "a", "--tier", "value", "--with-catalog").stdout))


def validate(*documents):
    return tiergate("validate", "--strict", "-f", "-", input=yaml.safe_dump_all(documents, sort_keys=False))


@pytest.mark.parametrize(
    ("spec", "fault"),
    [
        ({"cases": [{"id": "a", "input": "a", "data": {"expected": "other"}}]}, "asks for at least 10"),
        ({"gate": {"rule": "Wilson"}}, "uses the rule Wilson"),
        ({"gate": {"rule": "NonInferiority", "margin": 0.11}}, "allows at most 0.1"),
    ],
)
def test_the_starter_catalog_refuses_a_set_that_proves_little(spec, fault):
    catalog, eval_set, agent = starter()
    eval_set["spec"] |= spec
    result = validate(catalog, eval_set, agent)
    assert result.exit_code == 1 and fault in result.stdout


def test_an_exempt_agent_needs_no_eval_set():
    catalog, _, agent = starter()
    assert validate(catalog, agent).exit_code == 1
    exemption = {"namespaces": ["default"], "reason": "adoption", "until": "2099-01-01T00:00:00Z"}
    catalog["spec"]["policy"] = {"exemptions": [exemption]}
    assert validate(catalog, agent).exit_code == 0
    exemption["until"] = "2020-01-01T00:00:00Z"
    assert validate(catalog, agent).exit_code == 1


@pytest.mark.parametrize(
    ("spec", "warning"),
    [
        ({"gate": {"drift": {"metric": "JensenShannon", "threshold": 1}}}, "JensenShannon is at most 1 here"),
        ({"gate": {"drift": {"threshold": 20}}}, "gate.drift cannot fail"),
        ({"request": {"responseSchema": {"properties": {"why": {}, "answer": {}}}}}, "in another order"),
    ],
)
def test_a_setting_that_will_not_do_what_it_seems_to_is_warned_of(spec, warning):
    catalog, eval_set, agent = starter()
    eval_set["spec"] |= spec
    first, total = validate(catalog, eval_set, agent).stdout.splitlines()
    assert warning in first and total.endswith("0 errors, 1 warning.")


def test_a_file_that_is_not_yaml_hides_no_other_files_problems(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "a.yaml").write_text("kind: EvalSet\n\tspec: {}")
    (tmp_path / "sub" / "b.yaml").write_text("# A comment.\napiVersion: tiergate.dev/v1\nkind: EvalSet")
    (tmp_path / "values.yaml").write_text("replicas: 1")
    first, second, total = tiergate("validate", "-R", "-f", tmp_path).stdout.splitlines()
    assert "a.yaml:2: error: not valid YAML" in first and "b.yaml:2: error: EvalSet: apiVersion" in second
    assert total == "2 errors, 0 warnings."
    assert tiergate("validate", "-f", tmp_path).exit_code == 2  # Nothing was checked, which is no pass.
    assert tiergate("validate", "-f", tmp_path / "absent.yaml").exit_code == 2


@pytest.mark.parametrize("value", [None, [None], {"a": None}])
def test_a_value_of_the_wrong_type_gives_a_message(value):
    documents = list(yaml.safe_load_all(tiergate("init", "a", "-n", "b", "--with-catalog").stdout))

    def fields(node):
        for key in (
            list(node) if isinstance(node, dict) else range(len(node) if isinstance(node, list) else 0)
        ):
            yield node, key
            yield from fields(node[key])

    for node, key in fields(documents):
        right, node[key] = node[key], value
        result = tiergate("validate", "-f", "-", input=json.dumps({"kind": "List", "items": documents}))
        assert ("error: " in result.stdout) == (result.exit_code == 1), (key, result.output)
        node[key] = right
