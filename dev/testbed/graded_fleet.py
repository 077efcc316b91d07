"""Agents whose cases differ in difficulty, and scripted models that differ in skill, for trials."""

import re

from tiergate.api.names import API_VERSION

_DIFFICULTY = re.compile(r"difficulty (\d+)")


def skilled(skill, otherwise=None, words=12):
    """Solves the tasks whose difficulty is below `skill`. Other requests go to `otherwise`."""

    def answer(body):
        found = _DIFFICULTY.search(str(body["messages"][-1]["content"]))
        if found is None:
            return otherwise(body)
        return ("solved" if int(found[1]) < skill else "stuck") + " so" * words

    return answer


def graded_agent(namespace, name, *, hardest, cases, catalog="default", gate=None):
    """An EvalSet whose difficulties are spread evenly from 0 to `hardest`, and an AgentTier on premium."""
    spec = {
        "request": {"system": "Work on the task. " * 100},
        "checks": [{"type": "contains", "value": "solved"}],
        "cases": [
            {"id": f"task-{n}", "input": f"Task {n} has difficulty {n * hardest // (cases - 1)}."}
            for n in range(cases)
        ],
        "gate": gate or {},
    }
    common = {"apiVersion": API_VERSION, "metadata": {"name": name, "namespace": namespace}}
    return [
        {**common, "kind": "EvalSet", "spec": spec},
        {**common, "kind": "AgentTier", "spec": {"tier": "premium", "catalog": catalog}},
    ]
