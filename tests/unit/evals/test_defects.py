"""A planted defect must make an answer worse, and a control must not."""

import json

import pytest

from tiergate.api.evalset import Case, Request
from tiergate.evals.checks.judging.defects import planted_pairs
from tiergate.evals.checks.reference import MatchesReference

OTHER = "It lies in Peru, near Lima."


def planted(answer, asked="Well?", others=(OTHER,)):
    """The defects and the controls that are made of this answer."""
    texts = [*[answer] * 5, *others]
    cases = [
        Case(id=str(n), input=asked, reference={"role": "assistant", "content": text})
        for n, text in enumerate(texts)
    ]
    kinds = planted_pairs(Request(), [(case, MatchesReference().with_reference_of(case)) for case in cases])
    return [{pair.changed.text for pair in kind if pair.reference.text == answer} for kind in kinds]


@pytest.mark.parametrize(
    ("answer", "negated"),
    [
        ("Here are the details:\nThe refund is on its way.", "The refund is not on its way."),
        ("I can help. Tell me more, so I can find it.", "I cannot help. Tell me more, so I can find it."),
        ("What is your id? It will be needed. Do not hesitate to ask.", "It will not be needed. Do not"),
        ("It is not only cheap but good.", None),
    ],
)
def test_a_negation_turns_the_first_claim(answer, negated):
    defects, _ = planted(answer)
    changed = defects - {OTHER, answer[: len(answer) // 2]}
    assert [negated in each for each in changed] == ([True] if negated else [])


def test_a_wrong_name_replaces_neither_the_questions_nor_a_fields():
    answer = "Order of the Elephant, its **Home Country**: the land of Denmark"
    defects, _ = planted(answer, asked="Whose is the Order of the Elephant?")
    wrong = {answer.replace("Denmark", name) for name in ("Peru", "Lima")}
    assert defects - {OTHER, answer[: len(answer) // 2]} == wrong


def test_another_cases_answer_is_not_the_same_in_other_words():
    alike = "Please give me your user id first."
    defects, _ = planted("Please give me your user id now.", others=(alike, OTHER))
    assert OTHER in defects and alike not in defects


@pytest.mark.parametrize(
    "answer",
    ["select a from b where c is null and d", "```sh\nls the files\n```", "Thanks for the note.\n\nAda"],
)
def test_no_sentence_is_added_to_code_or_after_a_signature(answer):
    _, controls = planted(answer)
    assert {tuple(each.split()) for each in controls} == {tuple(answer.split())}


@pytest.mark.parametrize("total", [lambda n: n, lambda n: f"The sum of this order is {n} euros in all."])
def test_most_defects_are_single_facts_however_little_of_a_document_is_compared(total):
    def case(n):
        document = {"total": total(n), **{f"k{each}": f"item {n}" for each in range(30)}}
        return Case(id=str(n), input="?", reference={"role": "assistant", "content": json.dumps(document)})

    check = MatchesReference(fields=["$.total"])
    defects, _ = planted_pairs(Request(), [(c, check.with_reference_of(c)) for c in map(case, range(100))])
    facts = [each for each in defects if each.changed.document["k0"] == each.reference.document["k0"]]
    assert len(facts) > len(defects) / 2
