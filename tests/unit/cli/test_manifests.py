import json

import pytest
import yaml

from tiergate.api.meta import ObjectKey
from tiergate.api.problem import Problem
from tiergate.manifests.kubectl_yaml import yaml_documents
from tiergate.manifests.load import load

HEAD = "apiVersion: tiergate.dev/v1alpha1\nkind: EvalSet\nmetadata: {name: mcc}\n"
EVAL_SET = HEAD + "spec: {cases: [{id: a, input: café}]}\n"
MCC = ObjectKey("default", "mcc")

# What `kubectl label --local -o json` makes of each.
SCALARS = {
    "y": True,
    "N": False,
    "off": False,
    "oFF": "oFF",
    "~": None,
    "'no'": "no",
    "0742": 482,
    "0789": 789,
    "0o17": 15,
    "0x1F": 31,
    "1_000": 1000,
    "1e3": 1000,
    "1.0": 1,
    "-.5": -0.5,
    "1:30": "1:30",
    "2024-01-02": "2024-01-02",
    "=": "=",
    "1.2.3": "1.2.3",
    "!!str 12": "12",
    "{1: a, on: b}": {"1": "a", "true": "b"},
    "{<<: {a: 1, b: 1}, a: 2}": {"a": 2, "b": 1},
    "{a: 2, <<: {a: 1}}": {"a": 1},
    "{<<: [{a: 1}, {a: 2}]}": {"a": 1},
    "[&x {a: 1}, *x]": [{"a": 1}, {"a": 1}],
}


@pytest.fixture
def read(tmp_path):
    def read(text, name="m.yaml", **kwargs):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return load([str(tmp_path / name)], **kwargs)

    return read


@pytest.mark.parametrize(("written", "value"), SCALARS.items())
def test_values_are_read_as_kubectl_reads_them(written, value):
    assert json.dumps(yaml_documents(f"v: {written}".encode())) == json.dumps([{"v": value}])


def test_every_wrapping_gives_the_same_object(read):
    expected = read(EVAL_SET).eval_sets
    assert expected[MCC].spec.cases[0].input == "café"
    document = yaml.safe_load(EVAL_SET)
    bare = {key: document[key] for key in ("metadata", "spec")}
    for text in (
        f"---\n# nothing\n---\napiVersion: apps/v1\nkind: Deployment\n---\n{EVAL_SET}---\n{EVAL_SET}...\n",
        EVAL_SET + "status: {anything: 1}\n",
        EVAL_SET.replace("\n", "\r\n").encode("utf-8-sig"),
        EVAL_SET.encode("utf-16"),
        json.dumps(document, indent="\t"),
        yaml.safe_dump(document, default_flow_style=True),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [document]}),
        json.dumps({"apiVersion": document["apiVersion"], "kind": "EvalSetList", "items": [bare]}),
    ):
        assert read(text).eval_sets == expected


def test_a_null_is_dropped_from_a_field_and_kept_in_free_form_data(read):
    spec = (
        read(HEAD + "spec:\n  checks:\n  gate: {rule: }\n  request: {parameters: {seed: null}}")
        .eval_sets[MCC]
        .spec
    )
    assert (spec.checks, spec.gate.rule, spec.request.parameters) == ([], "AllPass", {"seed": None})


TRIAL = "apiVersion: tiergate.dev/v1alpha1\nkind: TierTrial\nmetadata: {name: t}\nspec: {agent: mcc}\n"
FAILOVER = TRIAL.replace("TierTrial", "Failover").replace(
    "agent: mcc", 'catalog: default, endpoint: a, until: "2027-03-01T18:00:00Z", reason: outage'
)


def test_the_other_kinds_of_tiergate_may_be_among_the_manifests(read):
    operators = [HEAD.replace("EvalSet", kind) for kind in ("EvalRun", "TierDecision", "NameReservation")]
    assert list(read("\n---\n".join([TRIAL, FAILOVER, *operators, EVAL_SET])).eval_sets) == [MCC]


def test_a_folder_may_hold_other_files(tmp_path):
    (tmp_path / "set.YML").write_text(EVAL_SET)
    (tmp_path / "cases.json").write_text('[{"id": "a"}]')
    (tmp_path / "values.yaml").write_text("replicas: 1")
    (tmp_path / "README.md").write_text(": {")
    assert list(load([str(tmp_path)], "payments").eval_sets) == [ObjectKey("payments", "mcc")]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "spec:\n  gate: {}\n  gate: {}\n", "line 6: the key gate is there twice"),
        ('{"kind": "EvalSet", "kind": "EvalSet"}', "the key kind is there twice"),
        (HEAD + "spec:\n\tgate: {}", "line 5: not valid YAML"),
        (HEAD + "spec: {gate: {rule: Best}}", "EvalSet default/mcc: spec.gate.rule: Input should be"),
        (HEAD + "spec: {gate: {min_pass_rate: 1}}", "spec.gate.min_pass_rate"),
        (HEAD + "spec: {gate: {minPassRate: yes}}", "spec.gate.minPassRate"),
        (HEAD + "spec: {cases: [{id: 0742}]}", "spec.cases[0].id"),
        (HEAD + "spec:", "spec: Field required"),
        (EVAL_SET + "gate: {rule: Wilson}", "gate: unknown field"),
        (EVAL_SET + "---\n" + HEAD + "spec: {}", "differs from the one in"),
        (EVAL_SET.replace("EvalSet", "Evalset"), "has no kind Evalset"),
        (TRIAL.replace("agent", "agents"), "TierTrial default/t: spec.agent"),
        (FAILOVER.replace("2027-03-01T18:00:00Z", "soon"), "spec.until"),
        (EVAL_SET.replace("v1alpha1", "v1"), "apiVersion must be tiergate.dev/v1alpha1"),
        (EVAL_SET.replace("tiergate.dev", "Tiergate.io"), "apiVersion must be"),
        (EVAL_SET.replace("name: mcc", ""), "metadata.name is missing"),
        ("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {a: 1}", "ConfigMap default/c: data.a"),
        ("- id: a", "document 1 has no kind"),
        (EVAL_SET.encode("latin-1"), "not UTF-8"),
        ("a: .nan", "no JSON number"),
        ("a: &a [*a]", "no anchor before it"),
        (BOMB, "aliases expand"),
        (BOMB.replace("x", "x" * 1000), "more than 8 MiB"),
        (HEAD + "spec: {checks: [{type: contains, value: 3.10}]}", "spec.checks[0].value: put the value in"),
        (HEAD + "spec: {checks: [{type: contains, value: [a, no]}]}", "spec.checks[0].value: put the value"),
        (
            HEAD
            + "spec: {checks: [{type: contains, valueFrom: a}], cases: [{id: a, data: {b: 1.0, a: 0742}}]}",
            "spec.cases[0].data.a: put the value in quotes",
        ),
        ("a: " + "[" * 5000, "nest"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_fault_is_named_with_its_file(read, text, message):
    with pytest.raises(Problem) as refusal:
        read(text)
    assert "m.yaml: " in refusal.value.message
    assert message in refusal.value.message
