"""The real gate under edits, verdicts, crashes, stale reads, two writers, pruning and restores.

For a longer search: STORIES=10000 SEED=7 pytest tests/unit/gate/test_state_machine.py -k promises -s
"""

import inspect
import os
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.unit.gate.model.machine import GateMachine
from tests.unit.gate.model.oracle import Undone, Unearned, Unsettled
from tiergate.api import catalog, names
from tiergate.controller.agent import reconcile
from tiergate.gate import attempts, changes, decide, next_steps, records, retention

STORIES = int(os.environ.get("STORIES", "300"))
SEED = int(os.environ.get("SEED", "1"))
UNSAFE = (Unearned, Undone)

# The function, the text of its guard, what takes its place, and the promise that then breaks.
GUARDS = {
    "the digest matches": (attempts._inputs, "eval_set.digest,", "", UNSAFE),
    "the generation matches": (attempts._inputs, "eval_set.generation,", "", UNSAFE),
    "only a pass applies": (records._after_run, "!= Phase.PASSED", "== Phase.FAILED", UNSAFE),
    "a pass is used once": (records._put_in_service, " if action == Action.REMAPPED else None", "", Undone),
    "a refusal binds": (attempts._refused_before, "refusal is None or", "True or", UNSAFE),
    "a judged run is waited for": (records._after_run, "if facts.run.judging:", "if False:", UNSAFE),
    "a new agent starts safe": (
        changes._first_placement,
        "not is_below_safe(catalog, wanted.tier)",
        "True",
        UNSAFE,
    ),
    "an exemption ends": (catalog.Exemption.covers, " and now < self.until", "", UNSAFE),
    "the sequence commits": (
        names.record_name,
        '{sequence:06d}"',
        '" + __import__("uuid").uuid4().hex',
        UNSAFE,
    ),
    "the ConfigMap never goes back": (next_steps.state_in_doubt, "shown > newest", "False", UNSAFE),
    "a restore settles": (next_steps.state_in_doubt, "facts.now < facts.restore_settles_at", "False", UNSAFE),
    "writes rest on live reads": (reconcile._needs_live_facts, "return bool(", "return False and (", UNSAFE),
    "the newest record stays": (retention.kept_sequences, "*records[-retention.records :],", "", Undone),
    "timers are set": (decide._wake_at, "time > facts.now", "False", Unsettled),
}


def tell_stories(count, phases):
    limits = settings(
        max_examples=count,
        stateful_step_count=30,
        phases=phases,
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    seen = Counter()
    run_state_machine_as_test(seed(SEED)(lambda: GateMachine(seen)), settings=limits)
    return seen


def test_the_gate_keeps_its_promises():
    seen = tell_stories(STORIES, [Phase.generate, Phase.shrink])
    print(dict(seen))
    assert {"pass", "up", "exempt", "rehomed", "safeTier", "held"} <= set(seen)


@pytest.mark.parametrize("guard", GUARDS)
def test_a_counter_example_is_found_without_the_guard_that(guard, monkeypatch):
    function, text, replacement, broken = GUARDS[guard]
    source = inspect.cleandoc("\n" + inspect.getsource(function))
    assert source.count(text) == 1, f"{function.__name__} has changed; name its guard anew"
    scope = dict(function.__globals__)
    exec(source.replace(text, replacement), scope)
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)
    with pytest.raises(broken):
        tell_stories(5000, [Phase.generate])  # It stops at the first.
