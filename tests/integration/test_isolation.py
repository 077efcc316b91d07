"""What one team writes cannot stall the operator, nor any upgrade."""

import os
import signal

import psutil

from dev.testbed.operator_process import workers_of
from dev.testbed.scripted_models import Response, completion
from dev.testbed.team import AGENT, case, condition, jsonl, right, slow_cases
from dev.testbed.wait import wait_for


def busy_worker(operator):
    def found():
        workers = map(psutil.Process, workers_of(operator.process.pid))
        return next((worker for worker in workers if worker.cpu_times().user > 1), None)

    return wait_for(found, "a worker to be busy", 90)


def test_a_slow_set_delays_nobody_and_deleting_it_frees_its_worker(installed, own_team, own_operator):
    team, other = own_team, installed.team(f"{own_team.ns}-other")
    operator = own_operator(f"--namespace={other.ns}", "--worker-cpu=10m").start()
    team.start("mid", safeTier="mid").eval_set([], casesFrom=team.case_file(slow_cases()))
    worker = busy_worker(operator)
    worker.suspend()  # However fast this machine is, the set is now never read.

    team.want("value")
    team.held("EvalSetLoading", on="mid", saying="worker")
    team.want("premium")
    team.applied("premium")
    other.start().want("value")
    other.applied("value")

    assert worker.is_running()
    team.kube.delete("EvalSet", AGENT, team.ns)
    wait_for(lambda: not worker.is_running(), "the worker to be killed")
    assert operator.terminate() == 0
    assert not [line for line in operator.log() if line["level"] == "ERROR"]


def test_a_set_past_the_budget_is_invalid_until_it_is_edited(own_team, own_operator):
    team, _ = own_team, own_operator("--worker-cpu=1s").start()
    team.start().eval_set([], casesFrom=team.case_file(slow_cases()))
    team.want("value")
    team.held("EvalSetInvalid", saying="the limit of 1s of CPU time")
    wait_for(lambda: condition(team.kube.get("EvalSet", AGENT, team.ns), "Stalled")["status"] == "True", "it")
    team.case_file(jsonl([case("a")]))
    team.applied("value")


def test_killed_workers_lose_nothing(own_team, own_operator):
    team, operator = own_team, own_operator().start()
    team.catalog()
    team.eval_set(casesFrom=team.case_file(jsonl([case("c")])), version="1")
    team.want("mid")
    team.applied("mid")
    for pid in workers_of(operator.process.pid):
        os.kill(pid, signal.SIGKILL)
    team.eval_set(casesFrom=team.case_file(jsonl([case("c")])), version="2")
    team.want("value")
    team.applied("value")
    assert team.phases() == ["Passed", "Passed"]


def test_an_absurd_token_count_leaves_the_record_writable(team):
    def answer(request):
        return Response(200, completion(request, right(request)) | {"usage": {"completion_tokens": 10**400}})

    team.start(remap={"value": {"price": {"input": 1, "output": 1}}}).answer("value", answer)
    team.want("value")
    team.applied("value")
    team.want("premium")
    team.applied("premium")
