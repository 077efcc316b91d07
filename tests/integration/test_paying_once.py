"""A run without a verdict hands its answers to the next, failures included, and its tokens are counted."""

import threading
from collections import Counter
from contextlib import contextmanager

import pytest

from dev.testbed import judged_prose
from dev.testbed.operator_process import RUNS_NAMESPACE
from dev.testbed.plugin import Plugin
from dev.testbed.scripted_models import Response
from dev.testbed.team import right, wrong
from dev.testbed.wait import wait_for
from tiergate.cli.audit.evidence import Evidence

CASES = [f"c{number:02}" for number in range(20)]
ANSWERED = CASES[:12]


def case_of(request):
    return request["messages"][-1]["content"]


def asked(team, label="value"):
    return Counter(case_of(call.body) for call in team.calls(label))


def has_answered(status):
    return status["phase"] == "Error" or status["progress"]["done"] == len(ANSWERED)


@contextmanager
def stuck_part_way(team, failing=()):
    """Within the block a run has answered some cases, and waits for the rest. Later answers are right."""
    released = threading.Event()

    def answer(request):
        if case_of(request) not in ANSWERED:
            released.wait(120)
        return wrong(request) if case_of(request) in failing and not released.is_set() else right(request)

    team.answer("value", answer)
    team.eval_set(CASES, version="1")
    team.want("value")
    try:
        wait_for(lambda: has_answered(team.runs()[0]["status"]), "the answers", 90)
        yield
    finally:
        released.set()


def hand_overs(team):
    labels = {"tiergate.dev/role": "handover", "tiergate.dev/namespace": team.ns}
    return team.kube.list("ConfigMap", RUNS_NAMESPACE, labels)


def evict(team):
    team.kube.delete("Pod", team.eval_pods()[0], RUNS_NAMESPACE)


def edit_the_version(team):
    team.eval_set(CASES, version="2")


def flip_the_tier(team):
    team.want("premium")
    wait_for(lambda: team.phases() == ["Superseded"], "the run to be stopped")
    team.want("value")


def interrupt(team, how):
    how(team)
    wait_for(lambda: team.phases()[0] in ("Error", "Superseded"), "the first run to end", 90)


def test_a_judges_test_and_findings_outlast_a_lost_pod_and_its_evidence_verifies(team, cluster, tmp_path):
    released, answered = threading.Event(), {f"p{number}" for number in range(12)}

    def answer(request):
        released.wait(0 if case_of(request) in answered else 120)
        return judged_prose.paraphrase(request)

    team.start(endpoint={"maxConcurrency": 20}).answer("value", answer)
    judged_prose.logged_set(team, 20, margin=0.3)
    team.want("value")
    try:
        wait_for(lambda: len(team.calls("premium")) == 2 * (120 + 12), "the judge's calls", 120)
        wait_for(lambda: team.runs()[0]["status"]["progress"]["done"] == 20 + 12, "the answers", 90)
        interrupt(team, evict)
    finally:
        released.set()
    team.applied("value", timeout=180)
    assert len(team.calls("premium")) == 2 * (120 + 20)

    Plugin(cluster.kubeconfig, "-n", team.ns)("report", "agent", "--export", tmp_path / "evidence.json")
    said = Plugin(None)("verify", tmp_path / "evidence.json").stdout
    assert "0 won, 20 tied, 0 lost" in said and "skill 1.00" in said
    fields = Evidence.parse((tmp_path / "evidence.json").read_bytes()).to_json()
    fields["record"]["result"]["verdict"]["agreement"]["wins"] = 1
    (tmp_path / "changed.json").write_bytes(Evidence.model_validate(fields).to_bytes())
    assert "other wins" in Plugin(None)("verify", tmp_path / "changed.json", code=1).stdout


@pytest.mark.parametrize("how", [evict, edit_the_version])
def test_no_answer_is_paid_for_twice_and_a_pass_is_used_once(team, how):
    with stuck_part_way(team.start()):
        interrupt(team, how)
    team.applied("value")
    assert {asked(team)[each] for each in ANSWERED} == {1}
    assert team.runs()[0]["status"]["verdict"]["tokens"] > 0
    wait_for(lambda: not hand_overs(team), "the hand-over to be used up")

    for tier in ("premium", "value"):
        team.want(tier)
        team.applied(tier)
    assert {asked(team)[each] for each in ANSWERED} == {2}


@pytest.mark.parametrize("how", [evict, flip_the_tier])
def test_an_interruption_buys_no_second_roll(team, how):
    with stuck_part_way(team.start(), failing=["c03"]):
        interrupt(team, how)
    team.held("EvalFailed", saying="c03")
    assert asked(team)["c03"] == 1


def test_a_failure_outlasts_the_pod_and_the_operator_together(own_team, own_operator):
    team, operator = own_team, own_operator().start()
    with stuck_part_way(team.start(), failing=["c03"]):
        wait_for(lambda: hand_overs(team), "a checkpoint", 90)
        operator.kill()
        evict(team)
        wait_for(lambda: not team.eval_pods(), "the pod and its log to go")
    operator.start()
    team.held("EvalFailed", saying="c03")
    assert {asked(team)[each] for each in ANSWERED} == {1}
    assert team.runs()[0]["status"]["verdict"]["tokens"] > 0


def test_a_run_that_loses_its_input_hands_over_what_it_answers_afterwards(team):
    def wrong_once(request):
        return wrong(request) if case_of(request) == "c19" and asked(team)["c19"] <= 1 else right(request)

    with stuck_part_way(team.start(endpoint={"maxConcurrency": 1})):
        wait_for(lambda: hand_overs(team), "a checkpoint", 90)
        labels = {"tiergate.dev/role": "input", "tiergate.dev/namespace": team.ns}
        for part in team.kube.list("ConfigMap", RUNS_NAMESPACE, labels):
            team.kube.delete("ConfigMap", part["metadata"]["name"], RUNS_NAMESPACE)
        team.answer("value", wrong_once)
    team.held("EvalFailed", saying="c19")
    assert (team.runs()[0]["status"]["verdict"]["reason"], set(asked(team).values())) == ("InputLost", {1})


def test_a_run_that_reaches_its_deadline_is_continued(own_team, own_operator):
    team, _ = own_team, own_operator("--run-deadline=4s").start()
    with stuck_part_way(team.start()):
        team.held("EvalError", saying="DeadlineExceeded")
    team.applied("value")
    assert {asked(team)[each] for each in ANSWERED} == {1}


def test_a_case_that_is_always_rejected_does_not_bill_the_others_again(team):
    rejected = Response(400, {"error": {"message": "No.", "type": "invalid_request_error"}})
    team.start().answer("value", lambda request: rejected if case_of(request) == "c10" else right(request))
    team.eval_set(CASES)
    team.want("value")
    team.held("EvalError", saying="not tried again")
    team.answer("value", right)
    team.rerun("the endpoint is mended")
    team.applied("value")
    assert {count for each, count in asked(team).items() if each != "c10"} == {1}


def test_a_namespace_waits_once_it_has_used_its_tokens_for_the_day(team):
    team.start(maxTokensPerDay=1).want("mid")
    team.applied("mid")
    team.want("value")
    team.held("DailyTokensSpent", on="mid")
    ledger = wait_for(lambda: team.kube.get("ConfigMap", f"eval-spend-{team.ns}", RUNS_NAMESPACE), "a ledger")
    assert [int(line.split()[1]) for line in ledger["data"].values()] == [
        team.runs()[0]["status"]["verdict"]["tokens"]
    ]
    assert not team.calls("value")
    team.catalog(maxTokensPerDay=1_000_000)
    team.applied("value")


def test_the_cases_of_the_applied_placement_are_kept_until_it_changes(team):
    def kept():
        found = team.kube.list("ConfigMap", team.ns, {"tiergate.dev/role": "evidence"})
        return [each["metadata"]["name"] for each in found]

    team.start().want("value")
    team.applied("value")
    wait_for(lambda: kept() == [f"{team.runs()[0]['metadata']['name']}-input-000"], "the frozen cases")
    team.want("premium")
    wait_for(lambda: not kept(), "them to go")
