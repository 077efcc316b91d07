"""After any pruning, `history --at` gives the true model or says that it cannot know."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from tiergate.api.catalog import Placement
from tiergate.api.parts.record_parts import Stale
from tiergate.api.tierdecision import Action, Applied, TierDecisionSpec
from tiergate.cli.commands.history.in_force import in_force
from tiergate.cli.commands.history.run import parse_time
from tiergate.cli.ui.terminal import CommandError
from tiergate.gate.records.limits import Retention
from tiergate.gate.records.retention import kept_sequences

ACTIONS = {".": Action.EVAL_STARTED, "~": Action.EVIDENCE_STALE, "!": Action.DELETED}
START = datetime(2026, 3, 1, tzinfo=UTC)


def hour(number):
    return START + timedelta(hours=number)


def trail(steps):
    """A letter puts that model in service, a dot is a run, ~ outdates its pass, and ! is the deletion.

    Record n is at hour n.
    """
    records, applied, stale = [], None, None
    for number, step in enumerate(steps, 1):
        action, replaced = ACTIONS.get(step, Action.UPGRADED), None
        if action == Action.EVIDENCE_STALE:
            stale = Stale(reason="EvidenceStale", message="", since=hour(number))
        if action.changes_placement:
            replaced, stale = applied and applied.placement, None
            placement = Placement(catalog="c", tier=step, endpoint="e", model=step)
            applied = Applied(placement=placement, since=hour(number), basis="NotGated", base_url="", api="")
        fields = {"action": action, "applied": applied, "replaced": replaced, "stale": stale}
        records.append(TierDecisionSpec(agent="a", sequence=number, at=hour(number), message="", **fields))
    return records


def answer(steps, kept, at, **options):
    found = in_force([record for record in trail(steps) if record.sequence in kept], hour(at), **options)
    return found.certainty, found.applied and found.applied.placement.model


@pytest.mark.parametrize(
    ("steps", "kept", "at", "expected"),
    [
        ("a.b", {1, 2, 3}, 0.5, ("Recorded", None)),
        ("a.b", {1, 2, 3}, 2.9, ("Recorded", "a")),
        ("a.b", {1, 2, 3}, 3, ("Recorded", "b")),
        ("a!", {1, 2}, 3, ("Recorded", None)),
        ("ab..", {4}, 2.5, ("Recorded", "b")),
        ("ab..", {4}, 1.5, ("Unknown", None)),
        ("a..b", {1, 4}, 2.5, ("Inferred", "a")),
        ("ac.b", {1, 4}, 2.5, ("Unknown", None)),
        ("aca.", {1, 4}, 2.5, ("Unknown", None)),
        ("a.cab", {2, 5}, 3.5, ("Unknown", None)),
        ("a~babc~", {2, 3, 6, 7}, 4.5, ("Unknown", None)),
    ],
)
def test_what_the_records_left_can_tell(steps, kept, at, expected):
    assert answer(steps, kept, at) == expected


def test_records_that_the_status_has_seen_and_that_are_gone_leave_it_unknown():
    assert answer("a.b", {1}, 5, reached=3) == ("Unknown", None)


def test_no_pruning_leads_to_a_wrong_answer():
    chance, seen = random.Random(1), Counter()
    for _ in range(200):
        steps = "a" + "".join(chance.choices("ab~...", k=30))
        retention, kept = Retention(chance.randint(1, 5), chance.randint(1, 6)), []
        for record in trail(steps):
            numbers = kept_sequences([*kept, record], retention)
            kept = [each for each in (*kept, record) if each.sequence in numbers]
        for number in range(1, len(steps) + 1):
            found = in_force(kept, hour(number + 0.5))
            seen[found.certainty] += 1
            if found.certainty != "Unknown":
                assert found.applied.placement.model == steps[:number].rstrip(".~")[-1], (steps, number)
    assert set(seen) == {"Recorded", "Inferred", "Unknown"}


@pytest.mark.parametrize(
    "text", ["2026-03-01T00:00:00Z", "2026-03-01 01:00+01:00", "2026-03-01 00:00 UTC", "1d2h"]
)
def test_a_time_is_read(text):
    assert parse_time(text, hour(26)) == START


@pytest.mark.parametrize(
    ("text", "message"),
    [("2026-03-01", "no time zone"), ("01/03/2026", "expected a time"), ("2027-01-01T00:00Z", "future")],
)
def test_an_unclear_time_is_refused(text, message):
    with pytest.raises(CommandError, match=message):
        parse_time(text, hour(26))
