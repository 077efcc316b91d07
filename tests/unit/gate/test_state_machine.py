"""The real gate under edits, verdicts, incidents, crashes, stale reads, two writers, pruning and restores.

For a longer search: STORIES=10000 SEED=7 pytest tests/unit/gate/test_state_machine.py -k promises -s
"""

import inspect
import os
from collections import Counter
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.unit.gate.model.machine import GateMachine, with_only
from tests.unit.gate.model.oracle import (
    BadRollback,
    Blocked,
    Diverted,
    PaidTwice,
    Undone,
    Unearned,
    Unsettled,
)
from tiergate.api import catalog, failover
from tiergate.controller.agent import reconcile, writes
from tiergate.evals.verdict import hand_over
from tiergate.gate import (
    attempts,
    changes,
    decide,
    drafts,
    known_failures,
    next_steps,
    records,
    results,
    retention,
    rollback,
    watch,
)
from tiergate.gate import failover as diversions

STORIES = int(os.environ.get("STORIES", "100"))
SEED = int(os.environ.get("SEED", "1"))
UNSAFE = (Unearned, Undone)


class Guard(NamedTuple):
    function: object
    text: str
    replacement: str
    broken: object  # The promise that breaks without it.
    rules: str  # Those of the machine that the search uses.


GUARDS = {
    "the digest matches": Guard(
        attempts._inputs, "eval_set.digest,", "", UNSAFE, "edit_eval_set_during_a_run"
    ),
    "the generation matches": Guard(
        attempts._inputs, "eval_set.generation,", "", UNSAFE, "edit_eval_set_during_a_run"
    ),
    "only a pass applies": Guard(
        results.counts_as_pass, "== Phase.PASSED", "!= Phase.FAILED", UNSAFE, "want finish_jobs"
    ),
    "a pass is used once": Guard(
        drafts.put_in_service, " if action == Action.REMAPPED else None", "", Undone, "want"
    ),
    "a refusal binds": Guard(attempts._refused_before, "refusal is None or", "True or", UNSAFE, "want"),
    "a judged run is waited for": Guard(
        records._moved, " or facts.run.judging", "", UNSAFE, "change_mind_while_a_run_is_judged"
    ),
    "a rerun knows its number": Guard(
        attempts._with_terms, "refusal.attempts + 1", "1", UNSAFE, "want rerun"
    ),
    "a new agent starts safe": Guard(
        changes._first_placement, "not is_below_safe(catalog, wanted.tier)", "True", UNSAFE, "want"
    ),
    "an exemption ends": Guard(catalog.Exemption.covers, " and now < self.until", "", UNSAFE, "exempt want"),
    "the sequence commits": Guard(
        writes.put_in_force,
        "except Rejected:",
        "except Exception:\n            pass\n        except Rejected:",
        UNSAFE,
        "overtake",
    ),
    "the ConfigMap never goes back": Guard(
        next_steps.state_in_doubt, "shown > newest", "False", UNSAFE, "want restore"
    ),
    "a restore settles": Guard(
        next_steps.state_in_doubt, "facts.now < facts.restore_settles_at", "False", UNSAFE, "want restore"
    ),
    "writes rest on live reads": Guard(
        reconcile._needs_live_facts,
        "return bool(",
        "return False and (",
        UNSAFE,
        "move_up_behind_a_late_watch",
    ),
    "the newest record stays": Guard(
        retention.kept_sequences, "*records[-retention.records :],", "", Undone, "want"
    ),
    "timers are set": Guard(decide._wake_at, "time > facts.now", "False", Unsettled, "want finish_jobs"),
    "answers are inherited": Guard(
        hand_over.inherit, "if not fits or", "if True or", (PaidTwice, Unearned), "interrupt_a_run"
    ),
    "a failure does not age out": Guard(
        hand_over.inherit, "if is_wrong(outcome)]", "if False]", Unearned, "interrupt_a_run"
    ),
    "a blocked model is not applied": Guard(
        changes._blocked, "if block is None:", "if True:", Blocked, "roll_back want"
    ),
    "a rollback goes up": Guard(
        rollback._ways_back, " and earlier.tier in above", "", BadRollback, "roll_back_after"
    ),
    "a rollback is acted on once": Guard(
        rollback.wanted_rollback,
        "not in record.rollbacks",
        "not in record.rollbacks[-1:]",
        BadRollback,
        "roll_back_after",
    ),
    "a rollback avoids failures": Guard(
        known_failures.is_known_to_fail,
        " or failure_of(record, placement, catalogs)",
        "",
        BadRollback,
        "roll_back_after",
    ),
    "an unblock names its block": Guard(
        rollback.lifted_blocks, " and agent.unblocks(b.sequence)", "", Blocked, "roll_back unblock"
    ),
    "only a breach rolls back": Guard(
        rollback.wanted_rollback, '== "Breached"', '!= "Healthy"', BadRollback, "watch"
    ),
    "an outage rolls nobody back": Guard(
        watch.current_finding,
        "if record.failover or failover_of(facts, record.applied.placement)",
        "if False",
        BadRollback,
        "try_to_keep_the_fallback",
    ),
    "a stand-in has not failed": Guard(
        diversions._can_serve,
        "or is_known_to_fail(record, ranked, facts.catalogs)",
        "",
        (Blocked, Diverted),
        "fail_over_after_a_failure_above",
    ),
    "a failover ends": Guard(
        failover.Failover.covers, " and now < self.spec.until", "", Diverted, "try_to_keep_the_fallback"
    ),
    "its end needs no record": Guard(
        writes.put_in_force, "if plan.regardless:", "if False:", Diverted, "try_to_keep_the_fallback"
    ),
    "its end needs no AgentTier": Guard(
        decide._publication,
        "current is None or current.shows(placement)",
        "True",
        Diverted,
        "try_to_keep_the_fallback",
    ),
    "evals wait for it": Guard(
        attempts.run_or_hold, "or failed_over(facts, run)", "", (Diverted, Unsettled), "fail_over want"
    ),
    "a weakened set is held": Guard(
        attempts.weakening, "earlier.digest != digest", "False", UNSAFE, "drop_a_failed_case"
    ),
}


def tell_stories(machine, count, steps, phases):
    limits = settings(
        max_examples=count,
        stateful_step_count=steps,
        phases=phases,
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    seen = Counter()
    run_state_machine_as_test(seed(SEED)(lambda: machine(seen)), settings=limits)
    return seen


def test_the_gate_keeps_its_promises():
    seen = tell_stories(GateMachine, STORIES, 30, [Phase.generate, Phase.shrink])
    print(dict(seen))
    moves = {"pass", "up", "exempt", "rehomed", "safeTier", "requested", "watched", "failed over"}
    assert moves | {"held", "blocked", "unblocked", "inherited", "trial"} <= set(+seen)


@pytest.mark.parametrize("name", GUARDS)
def test_a_counter_example_is_found_without_the_guard_that(name, monkeypatch):
    function, text, replacement, broken, rules = GUARDS[name]
    source = inspect.cleandoc("\n" + inspect.getsource(function))
    assert source.count(text) == 1, f"{function.__name__} has changed; name its guard anew"
    scope = dict(function.__globals__)
    exec(source.replace(text, replacement), scope)
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)
    with pytest.raises(broken):
        tell_stories(with_only(rules.split()), 100, 10, [Phase.generate])  # It stops at the first.
