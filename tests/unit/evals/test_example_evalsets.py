import pytest
import yaml

from dev.testbed.example_answers import EXAMPLES, FAILURES, bad, good, manifests
from dev.testbed.scripted_models import ScriptedModels
from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import TierCatalog
from tiergate.api.evalset import EvalSet
from tiergate.evals.evalset.files import files_of
from tiergate.evals.evalset.resolve import build_suite
from tiergate.evals.exchange.run_input import RunInput
from tiergate.runner.run import run_plan


@pytest.fixture(scope="module")
def models():
    with ScriptedModels() as server:
        yield server


async def failures(name, models, script):
    objects = {manifest["kind"]: manifest for manifest in manifests(name)}
    config_map = objects.get("ConfigMap", {})
    files = {(config_map["metadata"]["name"], key): data for key, data in files_of(config_map).items()}
    suite = build_suite(EvalSet.model_validate(objects["EvalSet"]).spec, files)
    models.script("m", script)
    candidate = {
        "placement": {"catalog": "default", "tier": "value", "endpoint": "e", "model": "m"},
        "endpoint": {"name": "e", "url": models.url},
    }
    asked = {"candidate": candidate, "judge": candidate}
    plan = RunInput(run_id="r", namespace="n", agent=name, digest="d", suite=suite, **asked)
    outcomes = (await run_plan(plan, keys={})).candidate.outcomes
    assert len(outcomes) == len(suite.cases)
    return {outcome.id: outcome.reason for outcome in outcomes if outcome.result != "Pass"}


@pytest.mark.parametrize("name", FAILURES)
async def test_the_good_model_passes_and_the_bad_one_fails_as_stated(name, models):
    assert await failures(name, models, good(name)) == {}
    assert await failures(name, models, bad(name)) == FAILURES[name]


@pytest.mark.parametrize("name", FAILURES)
def test_a_folder_applies_in_order_against_the_example_catalog(name):
    catalog = TierCatalog.model_validate(yaml.safe_load((EXAMPLES / "catalog.yaml").read_text()))
    namespace, *others = manifests(name)
    assert namespace["kind"] == "Namespace"
    assert {other["metadata"]["namespace"] for other in others} == {namespace["metadata"]["name"]}
    assert AgentTier.model_validate(others[-1]).spec.tier in [tier.name for tier in catalog.spec.tiers]
