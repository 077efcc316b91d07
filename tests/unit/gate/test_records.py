"""What records say of their causes and their evidence, and that nothing from outside makes one unwritable."""

import json

import pytest
from pydantic import ValidationError

from tests.unit.gate.story import COMMIT, TIERS, Story, cases
from tiergate.api.parts.verdict import Phase
from tiergate.gate.facts import Loading, RunState

COMPARED = {"rule": "NonInferiority", "margin": 0.5}


def causes(story, last):
    return [
        (r.action, r.cause and (r.cause.kind, r.cause.annotations[COMMIT])) for r in story.records[-last:]
    ]


def test_a_downgrade_names_the_commit_that_asked_for_it_and_each_run_the_one_that_started_it():
    story = Story().want("value", commit="wish").want(commit="a later sync").finish("c0")
    story.eval_set(cases(3), system="Better.", commit="fix").finish()
    assert causes(story, 4) == [
        ("EvalStarted", ("AgentTier", "wish")),
        ("EvalEnded", ("AgentTier", "wish")),
        ("EvalStarted", ("EvalSet", "fix")),
        ("Downgraded", ("AgentTier", "wish")),
    ]


def test_a_remap_and_its_undoing_are_the_catalogs_doing():
    story = Story().want(commit="team").set(requested_by="argocd")
    story.catalog(TIERS | {"premium": "large-2"}, commit="remap").finish().catalog(commit="undo")
    assert causes(story, 3) == [
        ("EvalStarted", ("TierCatalog", "remap")),
        ("Remapped", ("TierCatalog", "remap")),
        ("RolledBack", ("TierCatalog", "undo")),
    ]
    assert story.record.requested_by is None


def test_a_new_url_is_recorded_and_does_not_disturb_a_run():
    story = Story().want("value").catalog(url="http://eu/v1", commit="move")
    assert causes(story, 1) == [("EndpointChanged", ("TierCatalog", "move"))]
    assert story.record.applied.base_url == story.facts.published.data["MODEL_BASE_URL"] == "http://eu/v1"
    assert story.finish().model == "small"


def test_stale_evidence_is_recorded_once_and_so_is_its_end():
    story = Story("value", reverify={"onEvalSetChange": False})
    story.eval_set(cases(3), system="v2", commit="v2").eval_set(cases(3), system="v3")
    story.eval_set(cases(3), commit="revert")
    assert causes(story, 2) == [
        ("EvidenceStale", ("EvalSet", "v2")),
        ("EvidenceCurrent", ("EvalSet", "revert")),
    ]


def test_checked_again_is_said_only_of_a_model_that_had_passed():
    assert "when checked again" in Story("value").want(rerun="1").finish("c0").message("Verified")
    exempt = [{"namespaces": ["*"], "reason": "outage", "until": "2040-01-01T00:00:00Z"}]
    story = Story().want("value").finish("c0").catalog(exemptions=[exempt[0] | {"overridesFailures": True}])
    assert "small did not pass before it was applied" in story.message("Verified")
    assert "again" not in story.want(rerun="1").finish("c0").message("Verified")


def test_the_catalogs_floor_binds_and_a_new_floor_supersedes_a_run():
    story = Story().eval_set(cases(100), **COMPARED).want("value").catalog(minPassRate=0.9)
    assert story.records[-2].result.verdict.phase == Phase.SUPERSEDED
    story.finish(*(f"c{number}" for number in range(15)))
    assert (story.held, story.record.result.verdict.reason) == ("EvalFailed", "PassRateTooLow")


def test_each_rerun_knows_which_attempt_it_is():
    story, numbers = Story().want("value"), []
    for value in "123":
        numbers.append(story.record.run.attempt_number)
        story.finish("c0").want(rerun=value)
    assert numbers == [None, 2, 3]


def test_a_namespace_out_of_tokens_waits_but_is_still_checked_again():
    story = Story("mid", reverify={})
    story.set(tokens_spent_until={"default": story.facts.now.replace(hour=5)}).want("value")
    assert (story.held, story.wake_at.hour) == ("DailyTokensSpent", 5)
    assert story.eval_set(cases(4)).record.run.purpose == "Reverify"


def test_an_upgrade_shows_while_the_eval_set_is_read_and_a_restart_changes_no_status():
    story = Story("mid").want("value").finish("c0")
    before = story.status
    assert story.set(eval_set=Loading("it waits its turn")).status == before
    assert story.want("budget").held == "EvalSetLoading" and "it waits its turn" in story.message()
    assert (story.want("premium").model, story.condition("Ready")) == ("large", ("True", "Applied"))


@pytest.mark.parametrize("spent", [{"tokens": 10**400}, {"tokens": -(2**70)}, {"cost": float("inf")}])
def test_an_absurd_count_is_left_out(spent):
    [name] = spent
    judged = Story().want("value").finish(**spent)
    superseded = Story("mid").want("value").set(run=RunState(**spent)).want("premium")
    assert [getattr(story.record.result.verdict, name) for story in (judged, superseded)] == [None, None]


def test_annotations_reach_a_record_only_as_short_printable_text():
    hostile = "\x00\x1b[2J\u202e\n" * 30_000
    story = Story("value").want(commit=hostile, rollback=hostile, unblock=hostile, rerun=hostile)
    text = json.dumps(story.record.to_json(), ensure_ascii=False)
    assert story.model == "large" and len(text) < 5000 and "\\u" not in text and "\u202e" not in text


def test_parameters_that_would_not_fit_a_record_make_the_catalog_invalid():
    with pytest.raises(ValidationError, match="more than 64 KiB"):
        Story(tiers={"premium": {"model": "large", "parameters": {"prompt": "x" * 70_000}}})
