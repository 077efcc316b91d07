"""The real gate under edits, verdicts, incidents, crashes, stale reads, two writers, pruning and restores.

For a longer search: STORIES=10000 SEED=7 pytest tests/unit/gate/test_state_machine.py -k promises -s
"""

import ast
import inspect
import os
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.unit.gate.model.canary_machine import CanaryMachine
from tests.unit.gate.model.canary_oracle import Hasty, Lingering
from tests.unit.gate.model.judged_machine import JudgedMachine
from tests.unit.gate.model.machine import GateMachine
from tests.unit.gate.model.oracle import (
    BadRollback,
    Blocked,
    Diverted,
    KeptFailing,
    PaidTwice,
    Retired,
    Undone,
    Unearned,
    Unproven,
    Unsettled,
)
from tiergate.api import catalog, failover
from tiergate.controller.agent import gather, reconcile, writes
from tiergate.evals.verdict import hand_over, judge_quality
from tiergate.gate import decide
from tiergate.gate.records import drafts, results, retention, unrecorded
from tiergate.gate.records import recording as records
from tiergate.gate.rules import attempts, canary, changes, eligibility, evidence, next_steps, rollback, watch
from tiergate.gate.rules import failover as diversions

STORIES = int(os.environ.get("STORIES", "100"))
SEED = int(os.environ.get("SEED", "1"))
UNSAFE = (Unearned, Undone)


class Guard(NamedTuple):
    function: object
    text: str
    replacement: str
    broken: object  # The promise that breaks without it.
    story: str  # Steps of the machine, with their arguments, that show it. They follow an agent's start.
    has_policy: bool = True
    machine: type = GateMachine


GUARDS = {
    "the digest matches": Guard(
        attempts._inputs, "eval_set.digest,", "", UNSAFE, "edit_eval_set_during_a_run file Passed"
    ),
    "the generation matches": Guard(
        attempts._inputs, "eval_set.generation,", "", UNSAFE, "edit_eval_set_during_a_run version Passed"
    ),
    "only a pass applies": Guard(
        results.counts_as_pass,
        "== Phase.PASSED",
        "!= Phase.FAILED",
        UNSAFE,
        "want value reconcile; finish_jobs Inconclusive",
    ),
    "a pass is used once": Guard(
        drafts.put_in_service,
        " if action == Action.REMAPPED else None",
        "",
        Undone,
        "want value pass; want premium reconcile; want value reconcile",
    ),
    "a refusal binds": Guard(
        attempts._refused_before, "refusal is None or", "True or", UNSAFE, "want value fail"
    ),
    "a judged run is waited for": Guard(
        records._moved,
        " or facts.run.judging",
        "",
        UNSAFE,
        "change_mind_while_a_run_is_judged premium Failed",
    ),
    "a rerun knows its number": Guard(
        attempts._with_terms, "spent + 1", "1", UNSAFE, "want value fail; rerun a reconcile"
    ),
    "a new agent starts safe": Guard(
        changes._first_placement,
        "not is_below_safe(catalog, wanted.tier)",
        "True",
        UNSAFE,
        "delete_agent None reconcile; wait 700 reconcile; wait 2700000 reconcile; want value reconcile",
    ),
    "an exemption ends": Guard(
        catalog.Exemption.covers,
        " and now < self.until",
        "",
        UNSAFE,
        "exempt 20 reconcile; wait 40 reconcile; want value reconcile",
    ),
    "the sequence commits": Guard(
        writes.put_in_force,
        "except Rejected:",
        "except Exception:\n            pass\n        except Rejected:",
        UNSAFE,
        "overtake_at_each_request",
    ),
    "the ConfigMap never goes back": Guard(
        next_steps.state_in_doubt,
        "shown > newest",
        "False",
        UNSAFE,
        "want value pass; want premium reconcile; restore_in_several_orders slow",
    ),
    "a restore settles": Guard(
        next_steps.state_in_doubt,
        "facts.now < facts.restore_settles_at",
        "False",
        UNSAFE,
        "want value pass; want premium reconcile; restore_in_several_orders running",
    ),
    "writes rest on live reads": Guard(
        reconcile._needs_live_facts,
        "return bool(",
        "return False and (",
        UNSAFE,
        "move_up_behind_a_late_watch 6",
    ),
    "the newest record stays": Guard(
        retention.kept_sequences, "*records[-retention.records :],", "", Undone, "want value reconcile"
    ),
    "timers are set": Guard(
        decide._wake_at, "time > facts.now", "False", Unsettled, "want value reconcile; finish_jobs Error"
    ),
    "answers are inherited": Guard(
        hand_over.inherit,
        "if not fits or",
        "if True or",
        (PaidTwice, Unearned),
        "interrupt_a_run True eviction pass",
    ),
    "a failure does not age out": Guard(
        hand_over.inherit, "_failures(candidate)", "[]", Unearned, "interrupt_a_run False ageing pass"
    ),
    "a blocked model is not applied": Guard(
        changes._banned, "if ban is None:", "if True:", Blocked, "roll_back x True pass"
    ),
    "a rollback goes up": Guard(
        rollback._ways_back,
        " and earlier.tier in above",
        "",
        BadRollback,
        "roll_back_after upgrade reconcile",
    ),
    "a rollback is acted on once": Guard(
        rollback.wanted_rollback,
        "not in record.rollbacks",
        "not in record.rollbacks[-1:]",
        BadRollback,
        "roll_back_after self-heal reconcile",
    ),
    "a rollback avoids failures": Guard(
        eligibility.Eligibility.may_serve,
        " or self._failure(placement)",
        "",
        BadRollback,
        "roll_back_after failure reconcile",
    ),
    "an unblock names its block": Guard(
        rollback.lifted_blocks,
        " and agent.unblocks(b.sequence)",
        "",
        Blocked,
        "roll_back x True reconcile; unblock None reconcile",
    ),
    "only a breach rolls back": Guard(
        rollback.wanted_rollback,
        '== "Breached"',
        '!= "Healthy"',
        BadRollback,
        "watch NoData True reconcile; watch Breached False reconcile",
    ),
    "an outage rolls nobody back": Guard(
        watch.current_finding,
        "if record.failover or failover_of(facts, record.applied.placement)",
        "if False",
        BadRollback,
        "try_to_keep_the_fallback False False True",
    ),
    "a stand-in has not failed": Guard(
        diversions._can_serve,
        " and Eligibility.of(facts, record).may_serve(ranked)",
        "",
        (Blocked, Diverted),
        "fail_over_after_a_failure_above mid reconcile",
    ),
    "a failover ends": Guard(
        failover.Failover.covers,
        " and now < self.spec.until",
        "",
        Diverted,
        "try_to_keep_the_fallback False False False",
    ),
    "its end needs no record": Guard(
        writes.put_in_force,
        "if regardless := plan.regardless:",
        "if False:",
        Diverted,
        "try_to_keep_the_fallback False True False",
    ),
    "its end needs no AgentTier": Guard(
        decide._publication,
        "current is None or current.shows(placement)",
        "True",
        Diverted,
        "try_to_keep_the_fallback True False False",
    ),
    "evals wait for it": Guard(
        attempts.run_or_hold,
        "or failed_over(facts, run)",
        "",
        (Diverted, Unsettled),
        "fail_over b 600 reconcile; want value reconcile",
    ),
    "a weakened set is held": Guard(
        attempts.weakening,
        "earlier.digest != digest",
        "False",
        UNSAFE,
        "change_policy True True True reconcile; drop_a_failed_case pass",
    ),
    "by default a blocked model stays out": Guard(
        eligibility.Eligibility.ban,
        " or self._block(placement, last_resort=last_resort)",
        "",
        Blocked,
        "roll_back x True pass",
        has_policy=False,
    ),
    "by default a move up avoids a retired model": Guard(
        eligibility.Eligibility.ban,
        "self.retirement(placement) or ",
        "",
        Retired,
        "want value pass; retire mid 0 reconcile; want mid reconcile",
        has_policy=False,
    ),
    "by default a revert avoids a retired model": Guard(
        evidence._places_to_revert_to,
        " if not eligibility.retirement(each)",
        "",
        Retired,
        "want value pass; retire premium 0 reconcile; fail_in_service fail reconcile",
        has_policy=False,
    ),
    "by default a step up is not called verified": Guard(
        evidence._status_without_eval,
        "not is_below_safe(catalog, placement.tier)",
        "True",
        Unproven,
        "want value pass; want mid reconcile",
        has_policy=False,
    ),
    "by default a pass is of one content": Guard(
        evidence._status_of_pass,
        "_digest(facts, record, content) != passed.digest",
        "False",
        Unproven,
        "want value pass; edit_eval_set inline reconcile",
        has_policy=False,
    ),
    "by default a failing model leaves": Guard(
        evidence._policy,
        "Reverify() if",
        'Reverify(on_failure="Report") if',
        KeptFailing,
        "fail_in_service fail reconcile; rerun a fail",
        has_policy=False,
    ),
    "by default a failure that nobody clears stands": Guard(
        evidence._why_it_stands,
        "chance.until <= facts.now",
        "False",
        KeptFailing,
        "fail_in_service wait reconcile",
        has_policy=False,
    ),
}
_OF_A_CANARY = {
    "only a pass gets a share": (
        results.counts_as_pass,
        "== Phase.PASSED",
        "!= Phase.FAILED",
        Unearned,
        "want value reconcile; finish_jobs Inconclusive",
    ),
    "a pass takes its steps": (
        canary.steps_for,
        "if policy and",
        "if False and",
        Unearned,
        "want value pass",
    ),
    "no callback, no share": (
        canary.first_weight,
        "facts.alias.has_callback and ",
        "",
        Hasty,
        "want value reconcile; proxy none pass",
    ),
    "a step waits for the replicas": (
        canary._advance,
        " or alias.loaded.get(arm) != canary.weight",
        "",
        Hasty,
        "want value pass; check_the_canary Healthy True reconcile",
    ),
    "each step has its own time": (
        canary._advance,
        " and finding.completes == canary.loaded_in",
        "",
        (Hasty, Unearned),
        "start_a_canary 1 reconcile; proxy loads reconcile",
    ),
    "no data ends no step": (
        canary._advance,
        'finding.state == "Healthy" and ',
        "",
        Hasty,
        "want value pass; proxy loads reconcile; check_the_canary NoData True reconcile",
    ),
    "an edit voids a canary's pass": (
        canary._why_void,
        "today.eval_set.digest != passed.eval_set.digest",
        "False",
        Lingering,
        "interrupt_a_canary edit False reconcile",
    ),
    "a promotion reads the EvalSet": (
        gather.Gatherer.live,
        " or (record and record.canary)",
        "",
        Unearned,
        "edit_as_the_last_step_ends inline 12 3",
    ),
    "a move ends a canary": (
        drafts.put_in_service,
        '"canary", ',
        "",
        Lingering,
        "want value pass; exempt 3000 reconcile",
    ),
    "a breach ends a canary": (
        canary.canary_rollback,
        '== "Breached"',
        "is None",
        Lingering,
        "interrupt_a_canary breach False reconcile",
    ),
    "a canary's end needs no record": (
        unrecorded._next_that_needs_no_store,
        "*_CANARY_OFF, ",
        "",
        Lingering,
        "interrupt_a_canary edit True reconcile",
    ),
}
GUARDS |= {name: Guard(*fields, machine=CanaryMachine) for name, fields in _OF_A_CANARY.items()}
GUARDS["a judge's test is inherited"] = Guard(
    hand_over.inherit,
    "earlier.judge_test or test",
    "test",
    PaidTwice,
    "interrupt_a_run True eviction pass",
    machine=JudgedMachine,
)
GUARDS["an unfit judge is not believed"] = Guard(
    judge_quality.trust_in,
    " or skill_of(test) < LEAST_SKILL",
    "",
    Unearned,
    "meet_an_unfit_judge True pass",
    machine=JudgedMachine,
)


def tell(story, has_policy=True, kind=GateMachine):
    def value(word):
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval(word)
        return word

    seen = Counter()
    machine = kind(seen, has_policy)
    try:
        machine.install("premium", 0, None, False)
        for step, *words in map(str.split, story.split(";")):
            getattr(machine, step)(*map(value, words))
    finally:
        machine.teardown()
    return seen


def explore(kind, has_policy=True, stories=STORIES):
    limits = settings(
        max_examples=stories,
        stateful_step_count=30,
        phases=[Phase.generate, Phase.shrink],
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    seen = Counter()
    run_state_machine_as_test(seed(SEED)(lambda: kind(seen, has_policy)), settings=limits)
    print(dict(seen))
    return seen


def test_a_canary_keeps_its_promises():
    common = {"canary served", "canary grew", "canary paused", "canary rolled back", "promoted"}
    assert common <= set(+explore(CanaryMachine, stories=STORIES // 4))


def test_judged_runs_keep_the_promises():
    common = {"pass", "inherited", "judge tested"}
    assert common <= set(+explore(JudgedMachine, stories=STORIES // 4))


@pytest.mark.parametrize("pace", ["running", "slow", "stopped"])
def test_a_restore_resumes_a_canarys_step(pace):
    assert tell(f"restore_a_canary {pace}", kind=CanaryMachine)["promoted"]


@pytest.mark.parametrize("has_policy", [True, False], ids=["policy", "defaults"])
def test_the_gate_keeps_its_promises(has_policy):
    seen = explore(GateMachine, has_policy)
    # The stories also depend on which modules are loaded, so only what comes up often is required.
    common = {"pass", "up", "safeTier", "held", "rolled back", "failed over", "inherited"}
    assert {*common, "exempt" if has_policy else "verified below safeTier"} <= set(+seen)


def test_the_rarer_turns_are_reached_and_keep_the_promises():
    watched = (
        "watch Breached True reconcile; unblock 0 pass; fail_a_trial -1 True; roll_back x False reconcile"
    )
    assert {"watched", "unblocked", "trial", "requested", "blocked"} <= set(+tell(watched))
    assert tell("want value pass; remove_the_last_tier; want premium reconcile")["rehomed"]
    assert tell("want value pass; fail_over b 600 reconcile; roll_back x False reconcile")["requested"]


@pytest.mark.parametrize("name", GUARDS)
def test_a_promise_breaks_without_the_guard_that(name, monkeypatch):
    function, text, replacement, broken, *story = GUARDS[name]
    tell(*story)
    source = inspect.cleandoc("\n" + inspect.getsource(function))
    assert source.count(text) == 1, f"{function.__name__} has changed; name its guard anew"
    scope = dict(function.__globals__)
    exec(source.replace(text, replacement), scope)
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)
    with pytest.raises(broken):
        tell(*story)
