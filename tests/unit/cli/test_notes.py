"""A sentence that holds for many agents is printed once."""

from tiergate.cli.ui.notes import grouped
from tiergate.cli.ui.output import as_text


def test_notes_that_differ_only_in_the_agents_name_are_said_once():
    def note(namespace, name, model="small"):
        return f"{namespace}/{name}", f"The EvalSet {name} fails {model}. See: report {name} -n {namespace}"

    notes = [*(note(f"team-{n % 2}", f"bot-{n}") for n in range(28)), note("team-0", "other", "tiny")]
    assert as_text(grouped(notes)).splitlines() == [
        "team-0/other:  The EvalSet other fails tiny. See: report other -n team-0",
        "",
        "team-0/bot-0, team-1/bot-1, team-0/bot-2, team-1/bot-3, team-0/bot-4 and 23 more: "
        "The EvalSet AGENT fails small. See: report AGENT -n NS",
    ]


def test_the_names_of_their_own_runs_do_not_keep_notes_apart():
    notes = [("a", "a failed case a in a-2-0f3c1."), ("b", "b failed case a in b-14-99e0d.")]
    assert as_text(grouped(notes)) == "a, b: AGENT failed case a in AGENT-...."


def test_a_name_that_is_also_a_word_stays_a_word():
    notes = [(f"{namespace}/agent", "The agent is held.") for namespace in ("one", "two")]
    assert as_text(grouped(notes)) == "one/agent, two/agent: The agent is held."
