"""A trial's pure decisions, taken step by step beside its agent's."""

import itertools
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from tiergate.api.agenttier import AgentTier
from tiergate.api.catalog import TierCatalog
from tiergate.api.evalset import Gate
from tiergate.api.failover import Failover
from tiergate.api.parts.record_parts import Block, ModelRef
from tiergate.api.parts.verdict import Phase, Verdict
from tiergate.api.tiertrial import TierTrial
from tiergate.evals.evalset.policy import EvalSetSummary
from tiergate.gate.decide import decide
from tiergate.gate.facts import EvalSetVersion, Facts, Loading, RunState
from tiergate.gate.trial.decide import decide_trial
from tiergate.gate.trial.setup import setup_for
from tiergate.gate.trial.state import TrialFacts, TrialState

TIERS = ("premium", "mid", "value", "budget")


def catalogs(tiers=TIERS, models=None, **policy):
    spec = {
        "endpoints": [{"name": "gateway", "url": "http://models.invalid/v1"}],
        "tiers": [
            {"name": t, "endpoint": "gateway", "model": (models or {}).get(t, f"{t}-1")} for t in tiers
        ],
        "standbys": [{"name": "next", "endpoint": "gateway", "model": "next-1"}],
        "policy": {"allowTrials": True, "maxErrorRetries": 1, **policy},
    }
    return {"default": TierCatalog.model_validate({"metadata": {"name": "default"}, "spec": spec})}


def eval_set(digest="one", generation=1):
    return EvalSetVersion("agent", generation, None, EvalSetSummary(digest, 2, Gate()))


class Story:
    def __init__(self, **spec):
        self.trial = TierTrial.model_validate({"metadata": {"name": "t"}, "spec": {"agent": "agent", **spec}})
        self.state, self.launched, self._nonces = None, [], itertools.count()
        self.agent = Facts(
            now=datetime(2030, 1, 1, tzinfo=UTC),
            nonce="",
            namespace="team",
            name="agent",
            agent=AgentTier.model_validate({"metadata": {"name": "agent"}, "spec": {"tier": "premium"}}),
            catalogs=catalogs(),
            eval_set=eval_set(),
        )
        self.agent = replace(self.agent, record=decide(self.agent).record)
        self.go()

    def go(self, phase=None, *, noting=True, **changes):
        """Ends the run in flight with `phase`, and goes on until nothing more is written."""
        self.agent = replace(self.agent, **changes)
        run = RunState(
            verdict=Verdict(phase=phase, reason="Why", message="why", tokens=10) if phase else None
        )
        for _ in range(10):
            agent = replace(self.agent, nonce=f"{next(self._nonces):05d}")
            plan = decide_trial(TrialFacts(agent=agent, trial=self.trial, state=self.state, run=run))
            self.trial = self.trial.model_copy(update={"status": plan.status or self.trial.status})
            if plan.state is None:
                return self.trial.status
            self.state, run = TrialState.model_validate_json(plan.state.model_dump_json()), RunState()
            self.launched += [self.state.run.candidate.tier] if self.state.run else []
            if self.state.failure and noting:
                noted = decide(replace(self.agent, trial_failures=[self.state.failure])).record
                self.agent = replace(self.agent, record=noted)
        raise AssertionError("it never comes to rest")

    def shows(self, type_):
        found = self.trial.status.condition(type_)
        return found.status == "True" and found.reason


@pytest.mark.parametrize(
    ("search", "phases", "recommended"),
    [
        ("Cheapest", [Phase.PASSED], "budget"),
        ("Cheapest", [Phase.FAILED, Phase.INCONCLUSIVE, Phase.PASSED], "mid"),
        ("Cheapest", [Phase.FAILED] * 3, None),
        ("All", [Phase.FAILED, Phase.PASSED, Phase.PASSED], "value"),
    ],
)
def test_the_search(search, phases, recommended):
    story = Story(search=search)
    applied = story.agent.record.applied
    for phase in phases:
        assert story.shows("Reconciling") and story.trial.status.recommended is None
        status = story.go(phase)
    assert story.launched == ["budget", "value", "mid"][: len(phases)]
    assert (status.phase, status.recommended, status.tokens) == ("Finished", recommended, 10 * len(phases))
    assert (story.agent.record.applied, story.agent.record.refusals) == (applied, [])


def test_no_candidate_of_a_trial_is_its_own_judge():
    content = EvalSetVersion("agent", 1, None, EvalSetSummary("two", 2, Gate(), uses_judge=True))
    story = Story()
    story.go(eval_set=content, catalogs=catalogs(judgeTier="budget"))
    assert (story.state.run.candidate.tier, story.state.run.judge.tier) == ("budget", "premium")
    story.go(Phase.FAILED)
    assert (story.state.run.candidate.tier, story.state.run.judge.tier) == ("value", "budget")
    one_model = replace(story.agent, catalogs=catalogs(models={"value": "openai/premium-1"}))
    assert "would judge its own answers" in setup_for(one_model, story.trial.spec).message


def test_a_failure_is_not_shown_until_the_agents_record_has_it():
    story = Story()
    status = story.go(Phase.FAILED, noting=False)
    assert (status.candidates[0].phase, story.launched) == ("Running", ["budget"])


def test_an_error_is_tried_again_and_is_never_a_finding():
    story = Story(candidates=["next"])
    story.go(Phase.ERROR)
    assert (story.shows("Reconciling"), story.launched) == ("EvalError", ["next"])
    story.go(now=story.agent.now + timedelta(seconds=5))
    status = story.go(Phase.ERROR)
    assert (story.shows("Stalled"), status.recommended, status.tokens) == ("EvalError", None, 20)


CHANGES = {
    "the EvalSet agent has changed": {"eval_set": eval_set("two")},
    "budget is no longer budget-1": {"catalogs": catalogs(models={"budget": "budget-2"})},
    "tiny is now below": {"catalogs": catalogs((*TIERS, "tiny"))},
    "the catalog asks for at least 3": {"catalogs": catalogs(minCases=3)},
    "older than": {"catalogs": catalogs(reverify={"maxAge": "1d"}), "now": datetime(2030, 1, 3, tzinfo=UTC)},
    "no AgentTier": {"agent": None},
}


@pytest.mark.parametrize("why", CHANGES)
def test_a_finished_trial_says_why_it_is_stale_and_spends_nothing(why):
    story = Story()
    story.go(Phase.PASSED)
    status = story.go(**CHANGES[why])
    assert story.shows("Stale") and why in status.condition("Stale").message
    assert (status.recommended, story.launched) == ("budget", ["budget"])


@pytest.mark.parametrize("content", [eval_set(generation=2), Loading()], ids=["a new version", "a restart"])
def test_what_does_not_make_it_stale(content):
    story = Story()
    story.go(eval_set=content)
    story.go(Phase.PASSED)
    assert (story.shows("Ready"), story.shows("Stale"), story.launched) == (
        "TrialFinished",
        False,
        ["budget"],
    )


def test_results_on_other_cases_are_never_mixed():
    story = Story()
    story.go(Phase.FAILED)
    status = story.go(eval_set=eval_set("two"))
    assert story.launched == ["budget", "value", "budget"]
    assert {candidate.phase for candidate in status.candidates} == {"Pending"}


def test_a_model_that_a_rollback_has_blocked_is_not_recommended():
    story = Story()
    story.go(Phase.PASSED)
    blocked = ModelRef.of(story.state.setup.candidates[0])
    block = Block(of=blocked, by="Request", reason="worse", since=story.agent.now, sequence=1)
    status = story.go(record=story.agent.record.model_copy(update={"blocks": [block]}))
    assert "budget-1 is blocked since" in status.condition("Stale").message
    assert [each.tier for each in setup_for(story.agent, story.trial.spec).candidates] == ["value", "mid"]


def test_a_rerun_starts_afresh():
    story = Story()
    story.go(Phase.PASSED)
    metadata = story.trial.metadata.model_copy(update={"annotations": {"tiergate.dev/rerun": "1"}})
    story.trial = story.trial.model_copy(update={"metadata": metadata})
    assert (story.go().recommended, story.launched) == (None, ["budget", "budget"])


def test_its_run_is_stopped_once_trials_are_not_allowed_or_the_endpoint_is_failed_over():
    story = Story()
    story.go(catalogs=catalogs(allowTrials=False))
    assert (story.shows("Stalled"), story.state.run) == ("TrialsNotAllowed", None)
    spec = {"endpoint": "gateway", "until": "2030-01-02T00:00:00Z", "reason": "down"}
    story.go(
        catalogs=catalogs(), failovers=[Failover.model_validate({"metadata": {"name": "f"}, "spec": spec})]
    )
    assert (story.shows("Reconciling"), story.state.run) == ("EndpointFailedOver", None)
    story.go(failovers=[])
    assert story.launched == ["budget", "budget"]
