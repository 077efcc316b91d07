"""What users stored with the release opens whole, and keeps its digest."""

import base64
import gzip
import json

import pytest
import yaml

from tests.fixtures.released import FOLDER, frozen, surface
from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import TierCatalog
from tiergate.api.evalrun import EvalRun
from tiergate.api.evalset import EvalSet
from tiergate.api.tierdecision import TierDecision
from tiergate.evals.evalset.files import files_of
from tiergate.evals.evalset.resolve import build_suite, summarize
from tiergate.evals.exchange.report import Report
from tiergate.evals.exchange.report_codec import report_from_log, unpack_report
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.compute import compute_verdict

OBJECTS = frozen("objects.jsonl")


def binary(role):
    found = [obj for obj in OBJECTS if obj["metadata"].get("labels", {}).get("tiergate.dev/role") == role]
    assert found
    return [base64.b64decode(value) for obj in found for value in obj["binaryData"].values()]


def lost(old, new, path="$"):
    """The paths at which `new` lacks or has changed something of `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [at for key in old for at in lost(old[key], new.get(key), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [at for pair in zip(old, new, strict=True) for at in lost(*pair, f"{path}[]")]
    return [] if old == new or (old, new) == ("24h", "1d") else [path]  # A duration has several spellings.


def test_every_eval_set_keeps_its_digest():
    documents = [
        doc for path in FOLDER.glob("evalsets/*.yaml") for doc in yaml.safe_load_all(path.read_text())
    ]
    catalog = next(document for document in documents if document["kind"] == "TierCatalog")
    assert surface.digests(documents, catalog, build_suite, files_of, summarize) == frozen("digests.json")


@pytest.mark.parametrize("model", [TierCatalog, AgentTier, EvalSet, EvalRun, TierDecision])
def test_every_resource_opens_whole(model):
    stored = [obj for obj in OBJECTS if obj["kind"] == model.__name__]
    assert stored
    for obj in stored:
        content = {part: obj[part] for part in ("spec", "status") if part in obj}
        assert lost(content, model.model_validate(obj).to_json()) == []


def test_every_stored_report_opens_with_the_scores_that_its_record_cites():
    results = [obj["spec"]["result"] for obj in OBJECTS if "result" in obj.get("spec", {})]
    reports = {report.run_id: report for report in map(unpack_report, binary("report"))}
    assert len(reports) == len(results) == 4
    for result in results:
        report = reports[result["run"]["id"]]
        for side in ("candidate", "baseline"):
            outcomes = [outcome.result for outcome in getattr(report, side).outcomes]
            assert (len(outcomes), outcomes.count("Pass")) == (6, result["verdict"][side]["passed"])


def test_a_saved_report_opens_whole():
    report = Report.model_validate_json((FOLDER / "saved-report.json").read_bytes())
    assert lost(frozen("saved-report.json"), report.to_json()) == []


def test_a_frozen_input_opens_whole_and_its_runners_report_passes():
    (packed,), runner = binary("input"), frozen("runner.json")
    run_input = RunInput.unpack(packed)
    assert lost(json.loads(gzip.decompress(packed)), run_input.to_json()) == []
    report = unpack_report(report_from_log(runner["log"].encode(), runner["terminationMessage"]))
    assert compute_verdict(run_input, report).phase == "Passed"
