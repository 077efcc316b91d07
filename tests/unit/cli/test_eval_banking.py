import json

import pytest
import yaml
from click.testing import CliRunner

from dev.testbed import banking
from dev.testbed.scripted_models import ScriptedModels
from tiergate.cli.main import main

pytestmark = banking.needs_data


@pytest.fixture(scope="module")
def models():
    with ScriptedModels() as server:
        banking.replay(server)
        yield server


def evaluate(models, pair, *args, **gate):
    manifests = yaml.safe_dump_all(banking.manifests(models.url, pair, **gate))
    command = ["eval", banking.AGENT, "-f", "-", "--from", pair.baseline, "-o", "json", *map(str, args)]
    result = CliRunner().invoke(main, command, input=manifests, catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


@pytest.mark.parametrize("rule", ["NonInferiority", "Wilson"])
@pytest.mark.parametrize("pair", banking.PAIRS, ids=lambda pair: pair.candidate)
def test_the_recorded_replies_give_the_known_figures(models, pair, rule):
    code, result = evaluate(models, pair, rule=rule)
    assert (result["phase"], code) == (pair.phase, 0 if pair.phase == "Passed" else 1)
    assert (result["baseline"]["passed"], result["candidate"]["passed"]) == pair.passes
    assert result["baseline"]["total"] == result["candidate"]["total"] == 200
    assert sum(failure["baseline"] == "Pass" for failure in result["failures"]) == pair.lost
    assert tuple(round(result["difference"][end], 4) for end in ("lower", "upper")) == pair.bounds


def test_a_stored_baseline_and_stopping_early_give_the_same_verdict_for_fewer_calls(models, tmp_path):
    saved = tmp_path / "report.json"
    evaluate(models, banking.PAIRS[2], "--save-report", saved, stopEarly=True)
    models.requests.clear()
    _, result = evaluate(models, banking.PAIRS[1], "--baseline-report", saved, stopEarly=True, concurrency=1)
    assert (result["phase"], result["stopped"], result["baseline"]["reused"]) == ("Failed", "Settled", True)
    assert {request.model for request in models.requests} == {"smol-360m-q4"}
    assert len(models.requests) == result["candidate"]["calls"] < 100
