"""The CRDs, as a real API server applies them."""

from pathlib import Path

import pytest
import yaml

from dev.testbed.kube import ApiError
from dev.testbed.team import AGENT, API, case
from tiergate.api.evalset import EvalSetSpec
from tiergate.cli.commands.crds import definitions
from tiergate.evals.evalset.resolve import build_suite, summarize

EXAMPLES = Path(__file__).parents[2] / "examples"
ENDPOINT = {"name": "gateway", "url": "https://llm.example.com/v1"}
TIER = {"name": "premium", "endpoint": "gateway", "model": "large"}
CATALOG = {"endpoints": [ENDPOINT], "tiers": [TIER]}


def dry_run(kube, kind, spec, name="trial"):
    scope = "" if kind == "TierCatalog" else "namespaces/default/"
    body = {"apiVersion": API, "kind": kind, "metadata": {"name": name}, "spec": spec}
    path = f"/apis/{API}/{scope}{kind.lower()}s?dryRun=All&fieldValidation=Strict"
    return kube.request("POST", path, json=body).json()


MALFORMED = {
    "AgentTier": [
        ({}, "spec.tier: Required value"),
        ({"tier": "very cheap"}, "spec.tier in body should match"),
        ({"tier": "mid", "evalset": "a"}, 'unknown field "spec.evalset"'),
        ({"tier": "mid", "evalSetVersion": 3}, "spec.evalSetVersion in body must be of type string"),
    ],
    "EvalSet": [
        ({"cases": [case("a"), case("a")]}, "spec.cases[1]: Duplicate value"),
        ({"cases": [{"input": "x"}]}, "spec.cases[0].id: Required value"),
        ({"checks": [{"type": "vibes"}]}, 'Unsupported value: "vibes": supported values: '),
        ({"checks": [{"type": "keys_present"}]}, "keys_present needs"),
        ({"checks": [{"type": "field_equals", "value": 1}]}, "field_equals needs field"),
        ({"gate": {"rule": "Majority"}}, 'supported values: "AllPass", "Wilson", "NonInferiority"'),
        ({"gate": {"margin": 5}}, "must be at most 0.5"),
        ({"gate": {"margin": 0.6}}, "must be at most 0.5"),
        ({"gate": {"margin": 0}}, "spec.gate.margin in body should be greater than 0"),
        (
            {"request": {"system": "a", "systemFrom": {"configMapKeyRef": {"name": "a", "key": "b"}}}},
            "set system or systemFrom, not both",
        ),
    ],
    "TierCatalog": [
        ({**CATALOG, "tiers": []}, "spec.tiers in body should have at least 1 items"),
        ({**CATALOG, "tiers": [TIER, TIER]}, "tier names must be unique"),
        ({**CATALOG, "tiers": [{**TIER, "endpoint": "other"}]}, "must name one of the endpoints"),
        ({**CATALOG, "policy": {"safeTier": "gold"}}, "policy.safeTier must name one of the tiers"),
        ({**CATALOG, "policy": {"maxMargin": 5}}, "must be at most 0.5"),
        ({**CATALOG, "policy": {"rollbackWindow": "a day"}}, "rollbackWindow in body should match"),
        (
            {**CATALOG, "policy": {"exemptions": [{"namespaces": ["a"], "reason": "adoption"}]}},
            "spec.policy.exemptions[0].until: Required value",
        ),
        (
            {**CATALOG, "endpoints": [{**ENDPOINT, "url": "https://user:key@llm.example.com"}]},
            "spec.endpoints[0].url in body should match",
        ),
    ],
}


@pytest.mark.parametrize(
    ("kind", "spec", "message"),
    [pytest.param(kind, *row, id=row[1]) for kind, rows in MALFORMED.items() for row in rows],
)
def test_a_malformed_spec_is_refused_with_its_cause(kube, kind, spec, message):
    with pytest.raises(ApiError) as raised:
        dry_run(kube, kind, spec)
    assert message in raised.value.message


def test_a_conversation_reaches_the_model_as_written_and_has_the_digest_that_validate_gives(team):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    call = {"id": "c1", "type": "function", "function": {"name": "get", "arguments": '{"id": 7}'}}
    history = [
        {"role": "user", "content": [{"type": "text", "text": "Refund this."}, image]},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "shipped"},
    ]
    schema = {"type": "object", "properties": {"why": {}, "id": {}}, "required": ["why", "id"]}
    tools = [{"type": "function", "function": {"name": "get", "parameters": schema}}]
    messages = [
        history[0],
        history[1] | {"content": None},
        history[2],
        {"role": "assistant", "content": "No."},
    ]
    spec = {
        "checks": [{"type": "matches_reference"}],
        "cases": [{"id": "a", "messages": messages, "tools": tools}],
    }
    team.answer("value", lambda _: "No.")
    team.catalog()
    team.eval_set(**spec)
    team.want("value")
    team.applied("value")
    (sent,) = team.calls("value")
    assert sent.body["messages"] == history
    assert list(sent.body["tools"][0]["function"]["parameters"]["properties"]) == ["why", "id"]
    local = summarize(build_suite(EvalSetSpec.model_validate(spec), {}))
    assert team.kube.get("EvalSet", AGENT, team.ns)["status"]["digest"] == local.digest


def test_an_agents_name_must_fit_a_label(kube):
    dry_run(kube, "AgentTier", {"tier": "mid"}, "a" * 63)
    with pytest.raises(ApiError, match="at most 63 characters"):
        dry_run(kube, "AgentTier", {"tier": "mid"}, "a" * 64)


@pytest.mark.parametrize(
    ("kind", "spec"), [("AgentTier", {"tier": "mid"}), ("EvalSet", {}), ("TierCatalog", CATALOG)]
)
def test_a_new_object_does_not_read_as_done(own_team, kind, spec):
    created = own_team.kube.create(
        own_team.manifest(kind, own_team.ns, spec=spec)
        | ({"metadata": {"name": own_team.ns}} if kind == "TierCatalog" else {})
    )
    assert created["status"]["observedGeneration"] == -1


def test_records_and_runs_cannot_be_edited_even_by_a_restore_identity(team):
    team.start("value")
    for kind, name in (("TierDecision", f"{AGENT}-000001"), ("EvalRun", team.runs()[0]["metadata"]["name"])):
        with pytest.raises(ApiError, match="immutable"):
            team.kube.patch(kind, name, team.ns, {"spec": {"agent": "other"}})


@pytest.mark.parametrize("crd", definitions(), ids=lambda crd: crd["spec"]["names"]["kind"])
def test_kubectl_explains_each_kind(cluster, crd):
    text = cluster.kubectl("explain", f"{crd['spec']['names']['plural']}.spec").stdout
    fields = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
    for name, field in fields.items():
        assert name in text
        assert "".join(field["description"].split()) in "".join(text.split())


def test_the_category_lists_every_kind_with_its_columns(cluster, team):
    team.start(safeTier="mid").eval_set(version="7")
    team.want("value", evalSetVersion="7")
    team.applied("value")
    listing = cluster.kubectl("get", "tiergate", "--namespace", team.ns).stdout
    rows = [" ".join(line.split()) for line in listing.splitlines()]
    for start in (
        f"tiercatalog.tiergate.dev/{team.ns} premium mid True Valid ",
        f"agenttier.tiergate.dev/{AGENT} value value {team.model('value')} True ",
        f"evalset.tiergate.dev/{AGENT} 7 2 AllPass True Valid ",
        f"evalrun.tiergate.dev/{team.runs()[0]['metadata']['name']} {AGENT} premium value Passed 2 2 ",
        f"tierdecision.tiergate.dev/{AGENT}-000003 {AGENT} Downgraded value {team.model('value')} ",
    ):
        assert any(row.startswith(start) for row in rows), listing


def _manifests(path):
    """Those that a cluster with only tiergate added can take, which leaves out Argo CD's and Flux's own."""
    documents = [each for each in yaml.safe_load_all(path.read_text()) if isinstance(each, dict)]
    return [each for each in documents if str(each.get("apiVersion")).startswith(("v1", "apps/", "tiergate"))]


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(EXAMPLES.rglob("*.yaml")) if _manifests(path)],
    ids=lambda path: str(path.relative_to(EXAMPLES)),
)
def test_an_example_is_accepted(cluster, path):
    manifests = _manifests(path)
    for manifest in manifests:
        manifest["metadata"].pop("namespace", None)  # A dry run does not create it.
    options = ("--server-side", "--dry-run=server", "--validate=strict", "--output=name", "--filename=-")
    applied = cluster.kubectl("apply", *options, input=yaml.safe_dump_all(manifests)).stdout
    assert len(applied.splitlines()) == len(manifests)
