"""From an EvalSet with a harness or code checks to its digest, its pod, and `tiergate eval`."""

import json

import pytest
import yaml
from click.testing import CliRunner

from dev.record_harnesses import DOCUMENTED, FIXTURES
from dev.testbed.program_examples import bad_coder, example, good_coder
from dev.testbed.runner_stub import SECRET, plan_for, target
from dev.testbed.scripted_models import ScriptedModels
from tiergate.api.catalog import Policy
from tiergate.api.evalset import EvalSetSpec
from tiergate.api.problem import Problem
from tiergate.cli.main import main
from tiergate.controller.runs import sidecars
from tiergate.controller.runs.job_state import Running, job_state
from tiergate.controller.settings import Settings
from tiergate.evals.evalset.policy import unmet_policy
from tiergate.evals.evalset.resolve import build_suite, summarize

INSPECT = DOCUMENTED["inspect"]


def file(**fields):
    return {"configMapKeyRef": {"name": "suite", "key": "task.py"}, **fields}


def summary(files=None, content=b"a", metric=None, **spec):
    harness = {"name": "inspect", "files": files or [file()], "metric": metric}
    built = build_suite(
        EvalSetSpec.model_validate({"harness": harness, **spec}), {("suite", "task.py"): content}
    )
    return summarize(built)


def test_the_digest_covers_the_files_and_the_entry_that_is_used():
    def digest(*entries, **changes):
        return summary(**changes).digest_under(Policy(harnesses=list(entries or [INSPECT])))

    assert digest() == digest(DOCUMENTED["promptfoo"], INSPECT | {"cpus": 1}, version="2")
    changed = [
        digest(content=b"b"),
        digest(files=[file(path="other.py")]),
        digest(metric="match"),
        digest(INSPECT | {"image": "other"}),
        digest(INSPECT | {"command": ["true"]}),
    ]
    assert len({digest(), *changed}) == 6


def test_only_a_listed_harness_may_run():
    assert unmet_policy(summary(), Policy(harnesses=[INSPECT], min_cases=5)) is None
    assert "policy.harnesses lists none" in unmet_policy(summary(), Policy()).message


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"files": [file(path="../x")]}, "no . or .."),
        ({"files": [file(), file()]}, "task.py twice"),
        ({"files": [file(), file(path="task.py/x")]}, "both as a file and as a folder"),
        ({"content": bytes(17 << 20)}, "16 MiB"),
        ({"cases": [{"id": "a"}]}, "cases cannot be set"),
        ({"request": {"system": "Be brief."}}, "request cannot be set"),
        ({"gate": {"stopEarly": True}}, "gate.stopEarly cannot be set"),
    ],
)
def test_an_unfit_eval_set_is_refused(changes, said):
    with pytest.raises(Problem, match=said):
        summary(**changes)


def test_no_volume_or_uid_is_shared_between_sides_or_runs():
    def containers(run_id):
        extra = {"harness": INSPECT, "baseline": target("http://b", "large"), "runId": run_id}
        plan = plan_for("http://a", endpoint=SECRET, plan=extra)
        return sidecars.containers(plan, Settings(runs_namespace="runs", runner_image="runner"))

    first, second = containers("one")
    assert len({each["securityContext"]["runAsUser"] for each in (first, second, *containers("two"))}) == 4
    volumes = [mount["name"] for each in (first, second) for mount in each["volumeMounts"]]
    assert len(set(volumes)) == len(volumes) and "input" not in volumes and "env" not in first


def ended(reason):
    return {"lastState": {"terminated": {"reason": reason, "exitCode": 137, "message": "its own words"}}}


@pytest.mark.parametrize(
    ("name", "status", "reason"),
    [
        ("tiergate-code-go", {"state": {"waiting": {"reason": "ImagePullBackOff"}}}, "ImagePullFailed"),
        ("tiergate-code-go", ended("StartError"), "PodConfigInvalid"),
        ("tiergate-code-go", ended("OOMKilled"), None),
        ("tiergate-harness-baseline", ended("OOMKilled"), "OOMKilled"),
        ("tiergate-harness-candidate", ended("Error"), "HarnessError"),
        ("istio-proxy", ended("OOMKilled"), None),
    ],
)
def test_a_fault_beside_the_runner_ends_the_run_unless_generated_code_caused_it(name, status, reason):
    pod = {
        "metadata": {"name": "p", "ownerReferences": [{"uid": "j"}], "creationTimestamp": ""},
        "status": {
            "initContainerStatuses": [{"name": name, **status}],
            "containerStatuses": [{"name": "runner", "state": {"running": {}}}],
        },
    }
    state = job_state({"metadata": {"uid": "j"}}, [pod])
    if reason is None:
        assert state == Running("p")
    else:
        assert state.reason == reason and name in state.message and "own words" not in state.message


def evaluate(objects, *args):
    command = ["eval", objects["AgentTier"]["metadata"]["name"], "--from=premium", "-f", "-", "-o", "json"]
    text = yaml.safe_dump_all(objects.values())
    result = CliRunner().invoke(main, [*command, *map(str, args)], input=text, catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


def test_eval_judges_a_pair_of_result_files(tmp_path):
    objects = example("inspect-suite")
    [log] = (FIXTURES / "inspect/two-right").glob("*.json")
    (good := tmp_path / "good.json").write_text(log.read_text().replace('"value": "I"', '"value": "C"'))
    assert evaluate(objects, "--results", good)[0] == 0
    assert "--run-code" in evaluate(objects)[1]["message"]
    assert evaluate(objects, "--results", tmp_path / "absent")[1]["reason"] == "FileError"

    objects["EvalSet"]["spec"]["gate"] = {"rule": "NonInferiority"}
    assert "--baseline-results" in evaluate(objects, "--results", good)[1]["message"]
    junit = tmp_path / "junit.xml"
    code, said = evaluate(objects, "--results", log.parent, "--baseline-results", good, "--junit", junit)
    assert (code, said["reason"]) == (1, "CriticalCaseFailed")
    assert (said["candidate"]["passed"], said["baseline"]["passed"]) == (2, 3)
    assert "capitals/australia" in junit.read_text()

    objects["TierCatalog"]["spec"]["policy"]["minCases"] = 4
    code, said = evaluate(objects, "--results", good, "--baseline-results", log)
    assert (code, said["reason"]) == (2, "PolicyNotMet")


def test_eval_runs_the_coding_example_only_when_told_to():
    objects = example("coding-agent")
    with ScriptedModels() as models:
        objects["TierCatalog"]["spec"]["endpoints"][0]["url"] = models.url
        models.script("small-2", good_coder)
        code, said = evaluate(objects)
        assert (code, models.requests) == (2, []) and "--run-code" in said["message"]
        assert evaluate(objects, "--run-code")[0] == 0

        models.script("small-2", bad_coder)
        code, said = evaluate(objects, "--run-code")
    assert (code, said["message"]) == (1, "1 of 2 cases failed (median: the tests failed)")
    assert "in test_even" in said["failures"][0]["checks"][-1]["detail"]
