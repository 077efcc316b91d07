"""The JSON Schemas, and the files under gitops/ that need no cluster."""

import json
import shutil

import pytest
import yaml
from jsonschema import Draft7Validator

from dev.generate.files import PROJECT
from dev.testbed.processes import run
from dev.testbed.tools import tool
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


def shipped(folder, kind):
    documents = [
        doc
        for path in (PROJECT / "gitops" / folder).glob("*.yaml")
        for doc in yaml.safe_load_all(path.read_text())
    ]
    return {doc["metadata"]["name"]: doc["spec"] for doc in documents if doc["kind"] == kind}


def test_in_argo_cd_only_the_platforms_repository_reaches_cluster_scoped_kinds():
    projects, applications = shipped("argocd", "AppProject"), shipped("argocd", "Application")
    for application in applications.values():
        project = projects[application["project"]]
        assert project["sourceRepos"] == [application["source"]["repoURL"]]
        assert project["destinations"] == [application["destination"]]
    team, platform = (projects[applications[name]["project"]] for name in ("ticket-router", "tier-catalog"))
    assert team["clusterResourceWhitelist"] == [] and team["sourceRepos"] != platform["sourceRepos"]
    assert team["destinations"][0]["namespace"] not in ("argocd", "tiergate-system")


def test_no_example_makes_the_next_commit_wait_for_an_eval():
    assert shipped("argocd", "Application")["ticket-router"]["syncPolicy"]["syncOptions"] == [
        "ServerSideApply=true"
    ]
    assert "argocd.argoproj.io/" not in run([tool("kustomize"), "build", PROJECT / "gitops/kustomize"]).stdout
    assert not {"wait", "healthChecks", "dependsOn"} & set(shipped("flux", "Kustomization")["ticket-router"])


def test_the_flux_component_confines_the_controllers(tmp_path):
    def deployment(name):
        pod = {"containers": [{"name": "manager", "args": []}]}
        return {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": name},
            "spec": {"template": {"spec": pod}},
        }

    sync = {
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": {"name": "flux-system"},
        "spec": {},
    }
    names = ("helm-controller", "kustomize-controller", "source-controller")
    shutil.copytree(PROJECT / "gitops/flux", tmp_path / "tiergate")
    (tmp_path / "flux.yaml").write_text(yaml.safe_dump_all([*map(deployment, names), sync]))
    (tmp_path / "kustomization.yaml").write_text("resources: [flux.yaml]\ncomponents: [tiergate]\n")
    built = {
        o["metadata"]["name"]: o["spec"]
        for o in yaml.safe_load_all(run([tool("kustomize"), "build", tmp_path]).stdout)
    }
    confined = ["--default-service-account=default", "--no-cross-namespace-refs=true"]
    assert [built[name]["template"]["spec"]["containers"][0]["args"] for name in names] == [
        confined,
        [*confined, "--feature-gates=CancelHealthCheckOnNewRevision=true"],
        [],
    ]
    assert built["flux-system"] == {"serviceAccountName": "kustomize-controller"}


def defaults_in_atomic_lists(schema, path, atomic=False):
    if atomic and "default" in schema:
        yield path
    for name, field in schema.get("properties", {}).items():
        yield from defaults_in_atomic_lists(field, f"{path}.{name}", atomic)
    if isinstance(values := schema.get("additionalProperties"), dict):
        yield from defaults_in_atomic_lists(values, f"{path}.*", atomic)
    if "items" in schema:
        inside = atomic or schema.get("x-kubernetes-list-type") != "map"
        yield from defaults_in_atomic_lists(schema["items"], f"{path}[]", inside)


def test_no_default_makes_a_synced_object_differ_from_git():
    """Argo CD's structured-merge diff replaces an atomic list whole, so a default in one never goes away."""
    written_by_users = {"TierCatalog", "AgentTier", "EvalSet", "TierTrial", "Failover"}
    assert not [
        path
        for crd in definitions()
        if (kind := crd["spec"]["names"]["kind"]) in written_by_users
        for path in defaults_in_atomic_lists(
            crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"], kind
        )
    ]
