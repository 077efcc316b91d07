"""Whatever is missing, stale, partial or unknown holds the downgrade and keeps the old model published."""

import sys
from contextlib import contextmanager

import pytest

from dev.testbed.failovers import annotate
from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.processes import free_port
from dev.testbed.scripted_models import Response
from dev.testbed.team import AGENT, case, jsonl, right, wrong
from dev.testbed.wait import wait_for


def test_no_eval_set_reads_as_reconciling_and_then_as_stalled(team):
    team.catalog()
    team.want("value")
    team.held("EvalSetNotFound")
    team.until("Reconciling", "True", "EvalSetNotFound")
    team.until("Stalled", "True", "EvalSetNotFound")
    team.held("EvalSetNotFound")
    assert len(team.events("DowngradeBlocked")) == 1


def test_no_cases(team):
    team.start().eval_set([], version="empty")
    team.want("value")
    team.held("NoCases")


def test_a_case_with_no_checks(team):
    team.start().eval_set(["a", {"id": "unchecked", "input": "x"}])
    team.want("value")
    team.held("EvalSetInvalid", saying="unchecked")
    assert team.runs() == []


def test_an_unknown_check_type_in_a_case_file(team):
    rows = [case("a"), {"id": "b", "input": "b", "checks": [{"type": "vibes"}]}]
    team.start().eval_set([], casesFrom=team.case_file(jsonl(rows)))
    team.want("value")
    team.held("EvalSetInvalid", saying="unknown check type vibes")


def test_a_case_file_without_the_label(team):
    team.kube.apply(team.manifest("ConfigMap", "cases", data={"cases.jsonl": jsonl([case("a")])}))
    team.start().eval_set([], casesFrom=[{"configMapKeyRef": {"name": "cases", "key": "cases.jsonl"}}])
    team.want("value")
    team.held("CasesNotFound", saying="tiergate.dev/cases")
    team.case_file(jsonl([case("a")]))
    team.applied("value")


def test_one_failed_check(team):
    team.start()
    team.answer("value", lambda r: '{"echo": "PRIVATE"}' if r["messages"][-1]["content"] == "b" else right(r))
    team.want("value")
    message = team.held("EvalFailed", saying="1 of 2 cases failed (b: ")
    assert message.startswith("Downgrade premium -> value is held: ")
    assert message.endswith(f"See: kubectl tiergate report {AGENT} -n {team.ns}")
    team.until("Stalled", "True", "EvalFailed")
    assert wait_for(lambda: team.events("EvalFailed"), "the Event")[0]["type"] == "Warning"
    assert "PRIVATE" not in str([team.agent(), team.runs(), team.records(), team.kube.list("Event", team.ns)])
    assert team.kube.get("ConfigMap", team.runs()[0]["status"]["report"], team.ns)


@pytest.mark.parametrize(("reply", "cause"), [('["a"]', "echo is missing"), ("I would say a.", "JSON")])
def test_a_reply_that_is_not_an_object(team, reply, cause):
    team.start().answer("value", lambda _: reply)
    team.want("value")
    team.held("EvalFailed", saying=cause)


def test_an_endpoint_that_is_down_and_then_corrected(team):
    team.start(endpoint={"url": f"http://127.0.0.1:{free_port()}/v1", "maxRetries": 0}, maxErrorRetries=0)
    team.want("value")
    team.held("EvalError", saying="EndpointError")
    team.until("Stalled", "True", "EvalError")
    team.catalog()
    team.applied("value")
    assert team.phases() == ["Error", "Passed"]


def test_an_endpoint_that_answers_401_is_tried_again(team):
    team.start().answer("value", lambda _: Response(401, {"error": {"message": "Bad key."}}))
    team.want("value")
    team.held("EvalError", saying="401")
    team.answer("value", right)
    team.applied("value")


def test_the_key_comes_from_a_secret_in_the_runs_namespace(team):
    team.start(endpoint={"apiKeySecretRef": {"name": team.ns, "key": "apiKey"}})
    team.want("value")
    team.held("EvalError", saying="PodConfigInvalid")
    metadata = {"name": team.ns, "namespace": RUNS_NAMESPACE}
    team.kube.create(
        {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"apiKey": "k-1"}}
    )
    team.applied("value")
    assert {call.headers["Authorization"] for call in team.calls("value")} == {"Bearer k-1"}


# Each stands in for the runner. It gets the real runner's command line, and `answer` runs the real thing.
_PRELUDE = """
import asyncio, pathlib, sys
from tiergate.evals.exchange import report_codec as wire
from tiergate.evals.exchange.run_input import RunInput
from tiergate.runner.run import run_plan
option = lambda name: pathlib.Path(sys.argv[sys.argv.index(name) + 1])
plan = RunInput.unpack((option("--input") / "plan.000").read_bytes())
answer = lambda plan: asyncio.run(run_plan(plan, keys={}))
def send(report, share=1.0):
    packed = wire.pack_report(report)
    sys.stdout.writelines(wire.report_lines(packed[: int(len(packed) * share)]))
    option("--termination-log").write_text(wire.termination_message_for(packed))
"""
_HALF_THE_CASES = (
    'plan.model_copy(update={"suite": plan.suite.model_copy(update={"cases": plan.suite.cases[:1]})})'
)


@contextmanager
def stand_in_runner(installed, team, code):
    def replace(pod, argv):
        ours = pod["metadata"]["labels"].get("tiergate.dev/namespace") == team.ns
        return [sys.executable, "-c", _PRELUDE + code, *argv[1:]] if ours else None

    with installed.node.intercept(replace):
        yield


def test_the_stand_in_runner_can_pass(installed, team):
    with stand_in_runner(installed, team, "send(answer(plan))"):
        team.start().want("value")
        team.applied("value")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        pytest.param("", "ReportMissing", id="exit 0 with no report"),
        pytest.param("send(answer(plan), share=0.5)", "ReportInvalid", id="half of the bytes"),
        pytest.param(f"send(answer({_HALF_THE_CASES}))", "ReportIncomplete", id="half of the cases"),
        pytest.param(
            'send(answer(plan.model_copy(update={"run_id": "other"})))', "ReportInvalid", id="another run's"
        ),
        pytest.param("send(answer(plan)); sys.exit(3)", "RunnerFailed", id="a pass and then exit 3"),
    ],
)
def test_a_runner_that_does_not_report_properly(installed, team, code, cause):
    with stand_in_runner(installed, team, code):
        team.start(maxErrorRetries=0).want("value")
        team.held("EvalError", saying=cause)
    assert team.phases() == ["Error"]


def test_a_job_that_vanishes(team):
    team.start(maxErrorRetries=0)
    with team.paused("value"):
        team.want("value")
        team.held("EvalRunning")
        team.kube.delete("Job", team.jobs()[0]["metadata"]["name"], RUNS_NAMESPACE)
        team.held("EvalError", saying="JobLost")


_UNPASSABLE = {"id": "hard", "input": "x", "checks": [{"type": "exact_match", "value": "y"}]}


def _edit_the_set(team):
    team.eval_set(["a", _UNPASSABLE], casesFrom=team.case_file(jsonl([case("c")])))


def _create_the_set_again(team):
    team.kube.delete("EvalSet", AGENT, team.ns)
    assert team.eval_set([_UNPASSABLE])["metadata"]["generation"] == 1


def _edit_the_case_file(team):
    team.case_file(jsonl([case("c"), _UNPASSABLE]))


@pytest.mark.parametrize("change", [_edit_the_set, _create_the_set_again, _edit_the_case_file])
@pytest.mark.parametrize("operator_is_up", [True, False], ids=["during the run", "after an unseen pass"])
def test_a_pass_on_other_content_does_not_count(own_team, own_operator, change, operator_is_up):
    team, operator = own_team, own_operator().start()
    team.catalog()
    team.eval_set(casesFrom=team.case_file(jsonl([case("c")])))
    with team.paused("value"):
        team.want("value")
        team.held("EvalRunning")
        if operator_is_up:
            change(team)
            wait_for(lambda: team.phases()[0] == "Superseded", "the first run to be stopped")
        else:
            operator.kill()
    if not operator_is_up:
        wait_for(lambda: team.jobs()[0]["status"].get("succeeded"), "the Job to end with its pass")
        change(team)
        operator.start()
    team.held("EvalFailed", saying="hard")
    assert team.phases() == ["Superseded", "Failed"]


def test_an_eval_run_made_by_hand(team):
    team.start().answer("value", wrong)
    team.want("value")
    team.held("EvalFailed")
    real = team.runs()[0]
    for name, labels in (("plain", {}), ("labelled", real["metadata"]["labels"])):
        forged = team.manifest("EvalRun", name, spec={**real["spec"], "name": name, "id": "0" * 16})
        forged["metadata"]["labels"] = labels
        team.kube.create(forged)
    verdict = {**real["status"]["verdict"], "phase": "Passed"}
    for name in ("plain", real["metadata"]["name"]):
        team.kube.patch(
            "EvalRun", name, team.ns, {"status": {"phase": "Passed", "verdict": verdict}}, "status"
        )
    wait_for(lambda: team.kube.get("EvalRun", "labelled", team.ns) is None, "the operator to remove it")
    team.want("value", evalSet=AGENT)  # A new generation, to be sure that the operator has looked again.
    team.held("EvalFailed")
    assert len(team.calls("value")) == 2


def test_a_model_config_map_that_is_not_the_operators_is_left_alone(team):
    team.catalog()
    team.kube.create(team.manifest("ConfigMap", f"{AGENT}-model", data={"MODEL": "mine"}))
    team.want("premium")
    team.until("Stalled", "True", "ConfigMapConflict")
    assert team.published() == {"MODEL": "mine"}
    team.kube.delete("ConfigMap", f"{AGENT}-model", team.ns)
    team.applied("premium")


def test_a_rollback_under_a_full_quota_is_published_and_recorded_later(team):
    team.start().want("value")
    team.applied("value")
    quota = {"hard": {"count/tierdecisions.tiergate.dev": "0"}}
    team.kube.create({**team.manifest("ResourceQuota", "records", spec=quota), "apiVersion": "v1"})
    wait_for(lambda: team.kube.get("ResourceQuota", "records", team.ns)["status"]["used"], "the quota")
    annotate(team, AGENT, rollback="wrong answers [1]")
    wait_for(lambda: team.published()["MODEL"] == team.model("premium"), "the rollback")
    assert team.records()[-1]["action"] == "Downgraded"
    team.kube.delete("ResourceQuota", "records", team.ns)
    team.held("ModelBlocked")
    assert team.records()[-1]["action"] == "RolledBack"


def test_a_quota_that_refuses_the_record_is_shown(team):
    team.start()
    quota = {"hard": {"count/tierdecisions.tiergate.dev": "1"}}
    team.kube.create({**team.manifest("ResourceQuota", "records", spec=quota), "apiVersion": "v1"})
    wait_for(lambda: team.kube.get("ResourceQuota", "records", team.ns)["status"]["used"], "the quota")
    team.want("value")
    team.held("WriteRefused", saying="quota")
    team.kube.delete("ResourceQuota", "records", team.ns)
    team.applied("value")
