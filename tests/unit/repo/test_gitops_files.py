"""The JSON Schemas, and the files under gitops/ that need no cluster."""

import json

import pytest
import yaml
from jsonschema import Draft7Validator

from dev.generate.files import PROJECT
from tiergate.api.names import API_VERSION
from tiergate.cli.commands.crds import definitions

EXAMPLES = {
    f"{path.relative_to(PROJECT)}:{index}": obj
    for folder in ("examples", "gitops")
    for path in sorted((PROJECT / folder).rglob("*.yaml"))
    for index, obj in enumerate(yaml.safe_load_all(path.read_text()))
    if isinstance(obj, dict) and obj.get("apiVersion") == API_VERSION
}


def faults(obj):
    schema = json.loads((PROJECT / f"schemas/tiergate.dev/{obj['kind'].lower()}_v1alpha1.json").read_text())
    return [f"{error.json_path}: {error.message}" for error in Draft7Validator(schema).iter_errors(obj)]


def manifest(kind, spec):
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": "a"}, "spec": yaml.safe_load(spec)}


def test_each_kind_has_a_valid_schema():
    schemas = [json.loads(path.read_text()) for path in (PROJECT / "schemas").rglob("*.json")]
    assert {s["title"] for s in schemas} == {crd["spec"]["names"]["kind"] for crd in definitions()}
    for schema in schemas:
        Draft7Validator.check_schema(schema)
    assert {obj["kind"] for obj in EXAMPLES.values()} == {"TierCatalog", "AgentTier", "EvalSet"}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_valid(name):
    assert faults(EXAMPLES[name]) == []


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("AgentTier", "{tier: value, evalSet: }"),
        ("EvalSet", "{request: {parameters: {anything: [1]}}, gate: {margin: 0.05}}"),
        ("EvalSet", "{checks: [{type: field_equals, field: a, value: null}]}"),
    ],
)
def test_free_form_and_empty_fields_are_valid(kind, spec):
    assert faults(manifest(kind, spec)) == []


@pytest.mark.parametrize(
    ("kind", "spec", "named"),
    [
        ("AgentTier", "{tier: value, evalset: a}", "'evalset' was unexpected"),
        ("AgentTier", "{tier: }", "$.spec.tier"),
        ("EvalSet", "{version: 3}", "$.spec.version"),
        ("EvalSet", "{checks: [{type: keys_presnt, keys: [a]}]}", "$.spec.checks[0].type"),
        ("EvalSet", "{cases: [{id: a, input: a, critcal: true}]}", "'critcal' was unexpected"),
        ("EvalSet", "{gate: {margin: 0}}", "$.spec.gate.margin"),
        ("TierCatalog", "{endpoints: [{name: a, url: 'https://example.com'}]}", "'tiers' is a required"),
    ],
)
def test_a_typo_is_refused_by_name(kind, spec, named):
    [fault] = faults(manifest(kind, spec))
    assert named in fault


def test_kustomize_is_told_of_every_field_that_names_a_config_map():
    def references(node, path):
        for name, field in node.get("items", node).get("properties", {}).items():
            if name == "configMapKeyRef":
                yield "/".join([*path, name, "name"])
            yield from references(field, [*path, name])

    [reference] = yaml.safe_load((PROJECT / "gitops/kustomize/name-references.yaml").read_text())[
        "nameReference"
    ]
    assert {(spec["kind"], spec["path"]) for spec in reference["fieldSpecs"]} == {
        (crd["spec"]["names"]["kind"], path)
        for crd in definitions()
        for path in references(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"], [])
    }
