"""A row of `status` says whose result it shows, and hides no trouble behind Ready."""

from datetime import UTC, datetime

from click import unstyle

from tiergate.api.agenttier import AgentTier
from tiergate.cli.commands.status.summary import summary
from tiergate.cli.commands.status.text import fleet_blocks
from tiergate.cli.ui.output import as_text

NOW = datetime(2027, 1, 1, tzinfo=UTC)
READY = ("Ready", "True", "Applied", "")


def shown(*conditions, **status):
    keys = ("type", "status", "reason", "message")
    status |= {
        "observedGeneration": 1,
        "applied": {"tier": "value", "model": "small-2", "catalog": "default", "since": NOW},
        "conditions": [dict(zip(keys, each, strict=True), lastTransitionTime=NOW) for each in conditions],
    }
    agent = AgentTier.model_validate({"metadata": {"name": "a"}, "spec": {"tier": "value"}, "status": status})
    return unstyle(as_text(fleet_blocks([summary(agent, None, None)], NOW, False)))


def run(phase, model):
    return {
        "name": "r",
        "phase": phase,
        "tier": "value",
        "model": model,
        "candidate": {"passed": 0, "total": 3},
    }


def test_a_model_that_gives_no_answers_shows_no_score_and_is_called_unreachable():
    text = shown(
        READY, ("Reachable", "False", "ReverifyError", "It answered 404."), lastRun=run("Error", "small-2")
    )
    assert text.splitlines()[1].split()[-2:] == ["Error", "Unreachable"]
    assert "a:  It answered 404." in text


def test_a_remap_under_way_shows_both_models():
    message = "Remap of value (small-2 -> small-3) is held."
    text = shown(
        ("Ready", "False", "EvalRunning", message),
        hold={"reason": "EvalRunning", "since": NOW},
        lastRun=run("Running", "small-3"),
    )
    assert "Running on small-3" in text and message in text
