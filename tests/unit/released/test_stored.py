"""What users stored with each release opens whole, and keeps its digest."""

import base64
import gzip
import json

import pytest
import yaml
from click.testing import CliRunner

from tests.fixtures.released import FOLDER, frozen, surface
from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import TierCatalog
from tiergate.api.evalrun import EvalRun
from tiergate.api.evalset import EvalSet
from tiergate.api.tierdecision import TierDecision
from tiergate.api.tiertrial import TierTrial
from tiergate.cli.main import main
from tiergate.evals.evalset.files import files_of
from tiergate.evals.evalset.resolve import build_suite, summarize
from tiergate.evals.exchange.report import Report
from tiergate.evals.exchange.report_codec import report_from_log, unpack_report
from tiergate.evals.exchange.run_input import RunInput
from tiergate.evals.verdict.compute import compute_verdict
from tiergate.gate.trial.state import TrialState

FIRST, SECOND = "", "0.2.0/"
each_release = pytest.mark.parametrize("release", [FIRST, SECOND], ids=["0.1.0", "0.2.0"])
OBJECTS = {release: frozen(f"{release}objects.jsonl") for release in (FIRST, SECOND)}


def having(release, role):
    found = [o for o in OBJECTS[release] if o["metadata"].get("labels", {}).get("tiergate.dev/role") == role]
    assert found
    return found


def binary(release, role):
    return [base64.b64decode(value) for obj in having(release, role) for value in obj["binaryData"].values()]


def lost(old, new, path="$"):
    """The paths at which `new` lacks or has changed something of `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [at for key in old for at in lost(old[key], new.get(key), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [at for pair in zip(old, new, strict=True) for at in lost(*pair, f"{path}[]")]
    return [] if old == new or (old, new) == ("24h", "1d") else [path]  # A duration has several spellings.


@each_release
def test_every_eval_set_keeps_its_digest(release):
    documents = [
        doc for path in FOLDER.glob("evalsets/*.yaml") for doc in yaml.safe_load_all(path.read_text())
    ]
    catalog = next(document for document in documents if document["kind"] == "TierCatalog")
    documents += [obj for obj in OBJECTS[release] if release == SECOND and obj["kind"] == "EvalSet"]
    digests = surface.digests(documents, catalog, build_suite, files_of, summarize)
    assert digests == frozen(f"{release}digests.json")


@pytest.mark.parametrize("model", [TierCatalog, AgentTier, EvalSet, EvalRun, TierDecision, TierTrial])
def test_every_resource_opens_whole(model):
    stored = [obj for objects in OBJECTS.values() for obj in objects if obj["kind"] == model.__name__]
    assert stored
    for obj in stored:
        content = {part: obj[part] for part in ("spec", "status") if part in obj}
        assert lost(content, model.model_validate(obj).to_json()) == []


def test_a_trials_state_opens_whole():
    [text] = having(SECOND, "trial")[0]["data"].values()
    assert lost(json.loads(text), TrialState.model_validate_json(text).to_json()) == []


@pytest.mark.parametrize(("release", "count"), [(FIRST, 4), (SECOND, 10)])
def test_every_stored_report_opens_with_the_scores_that_its_record_cites(release, count):
    results = [obj["spec"]["result"] for obj in OBJECTS[release] if "result" in obj.get("spec", {})]
    reports = {report.run_id: report for report in map(unpack_report, binary(release, "report"))}
    assert len(results) == count
    for result in results:
        for side in {"candidate", "baseline"} & result["verdict"].keys():
            outcomes = [outcome.result for outcome in getattr(reports[result["run"]["id"]], side).outcomes]
            cited = result["verdict"][side]
            assert (len(outcomes), outcomes.count("Pass")) == (cited["total"], cited["passed"])


@each_release
def test_every_stored_and_saved_report_opens_whole(release):
    for packed in binary(release, "report"):
        assert lost(json.loads(gzip.decompress(packed)), unpack_report(packed).to_json()) == []
    report = Report.model_validate_json((FOLDER / f"{release}saved-report.json").read_bytes())
    assert lost(frozen(f"{release}saved-report.json"), report.to_json()) == []


def test_a_folded_report_opens_as_the_report_that_was_folded():
    report = unpack_report(gzip.compress((FOLDER / SECOND / "folded-report.json").read_bytes()))
    whole = gzip.decompress(base64.b64decode(frozen(f"{SECOND}evidence/or-judge.json")["report"]))
    assert lost(json.loads(whole), report.to_json()) == []


@each_release
def test_a_frozen_input_opens_whole_and_its_runners_report_passes(release):
    (packed,), runner = binary(release, "input"), frozen(f"{release}runner.json")
    run_input = RunInput.unpack(packed)
    assert lost(json.loads(gzip.decompress(packed)), run_input.to_json()) == []
    report = unpack_report(report_from_log(runner["log"].encode(), runner["terminationMessage"]))
    assert compute_verdict(run_input, report).phase == "Passed"


@pytest.mark.parametrize(
    ("name", "phase"),
    [(name, "Passed") for name in ("passed", "same", "overlap", "or-judge", "rubric", "probe")]
    + [(name, "Failed") for name in ("held", "overlap-failed", "or-judge-failed")],
)
def test_exported_evidence_is_verified_with_its_verdict(name, phase):
    result = CliRunner().invoke(
        main, ["verify", str(FOLDER / SECOND / f"evidence/{name}.json"), "-o", "json"]
    )
    assert result.exit_code == 0, result.output
    assert json.loads(result.stdout)["result"]["verdict"]["phase"] == phase
