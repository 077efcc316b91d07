"""The tags of logged calls, and the top-ups of a sample."""

import json
from collections import Counter
from contextlib import closing

import pytest

from tiergate.intake.selection import Found, Selection
from tiergate.intake.tagging import Tagger
from tiergate.intake.tally import ImportCounts

ENGLISH, GERMAN = "Where is the parcel that I ordered?", "Wo bleibt das Paket, das ich bestellt habe?"


def row(question, answer="ok"):
    reference = answer if isinstance(answer, dict) else {"role": "assistant", "content": answer}
    return {"messages": [{"role": "user", "content": question}], "reference": reference}


def calling(name, **arguments):
    call = {"id": "c", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "tool_calls": [call]}


def tag_counts(rows):
    tagger = Tagger(rows)
    return Counter(tag for each in rows for tag in tagger.tags_of(each))


def by_answer(answer):
    return tag_counts([row("", answer(number)) for number in range(200)])


@pytest.mark.parametrize(
    ("question", "tags"),
    [
        (ENGLISH, ["lang:en"]),
        ([{"type": "text", "text": GERMAN}, {"type": "image_url", "image_url": {"url": "x"}}], ["lang:de"]),
        ("我的订单在哪里", ["lang:zh"]),
        *((text, []) for text in ("ok", "Danke", "", "12345", '{"amount": 4, "id": "x9"}', "a\0\ud800")),
    ],
)
def test_a_language_is_tagged_only_where_it_is_plain(question, tags):
    assert Tagger([]).tags_of(row(question)) == tags


def test_a_template_does_not_hide_the_language_of_what_is_filled_in():
    template = "Please read the following message from one of our customers and say what they want.\n" * 9
    rows = [row(template + (GERMAN if number % 10 == 0 else ENGLISH)) for number in range(100)]
    assert tag_counts(rows) == {"lang:en": 90, "lang:de": 10}


def test_labels_are_tagged_however_they_are_written_and_rare_answers_together():
    def answer(number):
        return f"fraud, by rule {number}" if number < 14 else ["OK", "ok.", "ok"][number % 3]

    assert by_answer(answer) == {"label:ok": 186, "label:other": 14}


def test_a_decision_is_tagged_and_its_note_is_not():
    def answer(number):
        return json.dumps({"note": f"see {number}", "id": number, "v": 1, "result": {"pay": number > 9}})

    assert by_answer(answer) == {"result.pay:true": 190, "result.pay:false": 10}


def test_tools_and_their_decisions_are_tagged():
    def answer(number):
        return (
            f"Done {number}"
            if number < 20
            else calling("pay", how="cash" if number < 30 else "card", n=number)
        )

    assert by_answer(answer) == {"tool:none": 20, "tool:pay": 180, "how:cash": 10, "how:card": 170}


@pytest.mark.parametrize("count", [30, 200])
def test_many_different_answers_are_no_labels(count):
    assert by_answer(lambda number: f"answer {number % count}") == {}


@pytest.mark.parametrize("private", ["Jane Doe", "jane@example.org", "555 0100", "a canned answer " * 5])
def test_a_tag_quotes_nothing_that_could_be_about_a_person(private):
    tags = by_answer(lambda number: private if number % 2 else "none")
    assert sorted(tag[:7] for tag in tags) == ["label:#", "label:n"]


def test_long_calls_are_those_well_above_the_usual():
    assert tag_counts([row("1" * (3000 if n < 6 else 300 + n)) for n in range(100)]) == {"long": 6}
    assert tag_counts([row("1" * (3000 + n)) for n in range(100)]) == {}


def drawn(count, sample, answer):
    with closing(Selection(tally := ImportCounts(), 0, by_question=True)) as selection:
        for number in range(count):
            selection.add(Found(row(str(number), answer(number))))
        cases = list(selection.chosen(sample, lambda each: each | {"finished": True}))
    assert (tally.kept, tally.left_out.total()) == (len(cases), count - len(cases))
    return cases


def test_a_sample_is_topped_up_for_each_tag_with_a_hundredth_of_the_traffic():
    cases = drawn(
        3000, 200, lambda n: "fraud" if n < 90 else "odd" if n < 120 else "rare" if n < 140 else "ok"
    )
    tags = Counter(tag for case in cases for tag in case["tags"])
    assert (tags["label:fraud"], tags["label:odd"], tags["label:rare"] < 10) == (30, 30, True)
    assert {case.get("topUp") for case in cases} == {None, "label:fraud", "label:odd"}
    assert sum("topUp" not in case for case in cases) == 200
    assert all(case["finished"] for case in cases)


def test_of_a_large_log_a_thousand_calls_are_drawn_and_a_bounded_pool_is_tagged(monkeypatch):
    tagged = []
    monkeypatch.setattr(Tagger, "tags_of", lambda _, each: tagged.append(each) or [])
    assert (len(drawn(6000, None, str)), len(tagged)) == (1000, 4000)
