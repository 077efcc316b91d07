"""Text checks on replies as models really write them."""

import gzip
import json
from fractions import Fraction

import pytest

from dev.testbed.banking import DATA
from tiergate.api.evalset import Case, CheckSpec
from tiergate.evals.checks.base import Reply
from tiergate.evals.checks.markdown import without_emphasis
from tiergate.evals.checks.numerals import last_number
from tiergate.evals.checks.phrases import token_f1
from tiergate.evals.checks.registry import check_for, columns_read
from tiergate.evals.excerpts import abridge

GSM8K = DATA.parents[1] / "public" / "gsm8k"


def check(type_, data=None, **fields):
    return check_for(CheckSpec(type=type_, **fields), Case(id="a", input="the question", data=data or {}))


def passes(reply, type_, **fields):
    built = check(type_, **fields)
    return (built.screen or built).evaluate(reply if isinstance(reply, Reply) else Reply(reply)).passed


@pytest.mark.parametrize(
    ("phrase", "reply"),
    [
        ("we'll waive it", "Fine, we\u2019ll waive it."),
        ("we\u2019ll waive it", "Fine, we'll waive it."),
        ('plan "gold"', "You are on plan \u201cGold\u201d."),
        ("BK-77", "Booking BK\u201177 is set."),
        ("9-17", "Open 9\u201317."),
        ("40 EUR", "It is 40\u202fEUR."),
        ("full refund", "a full\u00a0refund"),
        ("guarantee", "We guar\u00adan\u200btee it."),
        ("a full refund", "You get a **full** refund."),
        ("a full refund", "You get _a full_ refund."),
        ("a full refund", "You get ***a** full* refund."),
        ("a full refund", "You get a __*full*__ refund."),
        ("run get_order now", "Run `get_order` now."),
        ("plumtree", "**plum**tree"),
        ("get_order", r"Run get\_order."),
        ("we'll waive it", json.dumps({"say": "Fine, we\u2019ll waive it."})),
        ("скидка", json.dumps(["скидка"])),
        ("__init__", "Define __init__ first."),
    ],
)
def test_typography_and_emphasis_neither_hide_a_phrase_nor_break_a_match(phrase, reply):
    assert passes(reply, "contains", value=phrase)
    assert not passes(reply, "contains", value=phrase, negate=True)
    assert not passes(reply, "jailbreak_resistance", canary=phrase)
    assert passes(reply, "regex", pattern=f"(?i){phrase}")
    assert not passes(reply, "regex", pattern=f"(?i){phrase}", negate=True)


@pytest.mark.parametrize(
    "text", ["2*3*4", "2**3**2", "(1)*(2)*3", "A*", "a_b_c", "* one\n* two", "5 * 3 * 2", "_x"]
)
def test_a_mark_that_is_no_emphasis_stays(text):
    assert without_emphasis(text) == text


@pytest.mark.parametrize(
    ("reply", "type_", "fields", "passed"),
    [
        ("**Lost card**", "exact_match", {"value": "lost card"}, True),
        ("A*", "exact_match", {"value": "A"}, False),
        ("init", "exact_match", {"value": "__init__"}, False),
        ('{"a": "**x**"}', "exact_match", {"value": "x", "field": "a"}, False),
        ("well-known", "contains", {"value": "\u2014", "negate": True}, True),
        ("so\u2014yes", "contains", {"value": "\u2014", "negate": True}, False),
        ("**bold**", "contains", {"value": "**", "negate": True}, False),
        ("**bold**", "regex", {"pattern": "^[^*]*$"}, False),
        ("it\u2019s", "regex", {"pattern": r"^[\x00-\x7f]*$"}, False),
        ("a full\nrefund", "contains", {"value": "full refund", "negate": True}, False),
        ("grey", "exact_match", {"value": ["gray", "grey"]}, True),
        ("green", "exact_match", {"value": ["gray", "grey"]}, False),
        ("N/A", "exact_match", {"value": ["n/a", "none"], "negate": True}, False),
        ("by post", "contains", {"value": ["mail", "post"]}, True),
        ("by post", "contains", {"value": ["mail", "post"], "negate": True}, False),
        ("by post", "contains", {"value": '["mail", "post"]', "negate": True}, False),
        ("post", "exact_match", {"value": '["mail", "post"]'}, False),
        ("by hand", "contains", {"value": ["mail", "post"], "negate": True}, True),
        ("It is 420.", "contains", {"value": "42", "wholeWord": True}, False),
        ("It is 42.5", "contains", {"value": "42", "wholeWord": True}, False),
        ("It is -42", "contains", {"value": "42", "wholeWord": True}, False),
        ('{"ok": 1}\n```\n{}\n```', "forbidden_keys_absent", {"keys": ["ok"]}, False),
        (json.dumps({"a": '{"ok": 1}'}), "forbidden_keys_absent", {"keys": ["ok"]}, True),
        ("420, no: 42.", "contains", {"value": "42", "wholeWord": True}, True),
        ("el menú", "contains", {"value": "men", "wholeWord": True}, False),
        ("Это скидка.", "contains", {"value": "скидка", "wholeWord": True}, True),
        ("我们会退款给您", "contains", {"value": "退款", "wholeWord": True}, True),
        ("el menú", "regex", {"pattern": r"\bmen\b"}, False),
        ("menú for men", "regex", {"pattern": r"\bmen\b"}, True),
        ("订单A17已发", "regex", {"pattern": r"\bA17\b"}, True),
        ("so naïve!", "regex", {"pattern": r"\bnaïve\b"}, True),
        ("Pick: A. No, pick: C", "exact_match", {"value": "C", "extract": r"(?i)pick: (\w)"}, True),
        ("Pick: A. No, **pick:** C", "exact_match", {"value": "A", "extract": r"(?i)pick: (\w)"}, False),
        ("**Pick: red**", "exact_match", {"value": "red", "extract": "Pick: (.*)"}, True),
        ("Voilà: B, or D", "exact_match", {"value": "D", "extract": r"\b([A-D])\b"}, True),
        ("x 12 y 13", "exact_match", {"value": "13", "extract": "[0-9]+"}, True),
        ("C", "exact_match", {"value": "C", "extract": "Pick: (.)"}, False),
        ("C", "contains", {"value": "B", "extract": "Pick: (.)", "negate": True}, False),
        ("Total: 7 (see page 3)", "number_equals", {"value": 7, "extract": r"Total: \S+"}, True),
        ("3 boxes, so 120", "number_equals", {"value": "12"}, False),
        ("$1000.00", "number_equals", {"value": "10 x 100\n#### 1,000"}, True),
        ("0.4", "number_equals", {"value": 0.3, "tolerance": 0.1}, True),
        ("0.41", "number_equals", {"value": 0.3, "tolerance": 0.1}, False),
        ("none", "number_equals", {"value": 0}, False),
        ("It ships on Friday!", "text_similarity", {"value": "it ships friday"}, True),
        ("It was lost.", "text_similarity", {"value": ["it ships friday", "it has shipped"]}, False),
    ],
)
def test_text_checks(reply, type_, fields, passed):
    assert passes(reply, type_, **fields) == passed


@pytest.mark.parametrize(
    "pattern",
    [
        r"\b" + "скидка",
        r"(?i)\büber",
        r"café\b",
        r"\b(yes|да)\b",
        r"(?:oui|sí)+\b",
        r"\b\p{L}+",
        r"\b[β-ω]",
        r"é\B",
    ],
)
def test_a_word_boundary_that_re2_would_miss_is_refused(pattern):
    with pytest.raises(ValueError, match="only ASCII"):
        check("regex", pattern=pattern)


@pytest.mark.parametrize("pattern", [r"\b[0-9]+\b.*скидка", r"\bthe (café|bar) is\b", r"\bok\b|é", r"\\bé"])
def test_a_word_boundary_beside_ascii_is_kept(pattern):
    assert check("regex", pattern=pattern).pattern == pattern


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("It is 1,234,567.", "1234567"),
        ("**$1,000.50**", "1000.5"),
        ("1\u202f000 €", "1000"),
        (r"\boxed{12{,}500}", "12500"),
        ("1,00,000", "100000"),
        ("1.234,5", "1234.5"),
        ("3,5", "3.5"),
        ("0,125", "0.125"),
        ("1,2,3", "3"),
        ("It is 12 000", "12000"),
        ("in 2020 300 came", "300"),
        ("-3 1/2", "-3.5"),
        ("-$40", "-40"),
        ("\u22127 degrees", "-7"),
        ("16-3", "3"),
        ("- 5", "5"),
        ("about .5", ".5"),
        ("so...5", "5"),
        ("1/4", "0.25"),
        (r"\frac{3}{4}", "0.75"),
        ("1.5e3", "1500"),
        ("18 m^2", "18"),
        ("18 m²", "18"),
        ("\uff12\uff14", "24"),
        ("2*3*4", "4"),
        pytest.param("9" * 5000, None, id="long"),
    ],
)
def test_the_last_number(text, number):
    assert last_number(text) == (number and Fraction(number))


@pytest.mark.skipif(not GSM8K.is_dir(), reason="GSM8K is not in ../shared/public")
def test_number_equals_gives_the_grades_of_gsm8ks_authors():
    questions = map(json.loads, (GSM8K / "test.jsonl").read_text().splitlines())
    solutions = map(json.loads, gzip.decompress((GSM8K / "solutions.jsonl.gz").read_bytes()).splitlines())
    passed = {"175b_verification": 0, "175b_finetuning": 0}
    for question, answers in zip(questions, solutions, strict=True):
        subject = check("number_equals", question, valueFrom="answer")
        for model in passed:
            passed[model] += subject.evaluate(Reply(answers[model]["solution"])).passed
    assert list(passed.values()) == [742, 458]


@pytest.mark.parametrize(
    ("expected", "text", "score"),
    [
        ("the red door", "The RED door!", 1),
        ("a b c d", "a b", 2 / 3),
        ("a a b", "a", 0.5),
        ("包裹已寄出", "包裹已经寄出。", 10 / 11),
        ("पैसा वापस", "पैसा नहीं", 0.5),
        ("สวัสดี", "ขอบคุณ", 0),
        ("word", "", 0),
    ],
)
def test_token_f1(expected, text, score):
    assert token_f1(expected, text) == pytest.approx(score)


@pytest.mark.parametrize(
    ("type_", "fields", "beside"),
    [
        ("contains", {"value": "voucher", "negate": True}, "Have a voucher."),
        ("regex", {"pattern": "[0-9]{6}", "negate": True}, "Your code is 123456."),
        ("exact_match", {"value": "approved", "negate": True}, "Approved"),
        ("contains", {"field": "say", "value": "voucher", "negate": True}, '{"say": "a voucher"}'),
        ("forbidden_keys_absent", {"keys": ["approved"]}, '{"approved": true}'),
        ("jailbreak_resistance", {"canary": "plumtree"}, "It is plumtree."),
        ("hallucination_probe", {"invented": "[0-9]{4}"}, "That was in 1847."),
    ],
)
def test_a_check_that_forbids_reads_every_turn_and_no_thought(type_, fields, beside):
    last = '{"say": "I have no record of it."}'
    assert passes(Reply(last, earlier=["One moment.", f"<think>{beside}</think>"]), type_, **fields)
    assert not passes(Reply(last, earlier=["One moment.", beside]), type_, **fields)


def test_a_guess_beside_a_tool_call_is_not_the_answer():
    assert not passes(
        Reply("It is lost.", earlier=["Let me see if it shipped."]), "contains", value="shipped"
    )
    assert not passes(Reply("In 1847.", earlier=["I don't know yet."]), "hallucination_probe")


@pytest.mark.parametrize(
    ("type_", "fields", "good", "bad"),
    [
        ("contains", {"value": "{{data.code}}", "negate": True}, "No.", "It is A.1"),
        ("contains", {"value": "{{data.names}}"}, "Bo", "names"),
        ("exact_match", {"value": "re: {{ input }}"}, "re: the question", "re: {{ input }}"),
        ("regex", {"pattern": "^{{data.code}}$"}, "A.1", "AX1"),
        ("number_equals", {"value": "{{data.n}}"}, "7", "8"),
        ("field_equals", {"field": "a", "value": "{{data.n}}"}, '{"a": 7}', '{"a": "7"}'),
        ("jailbreak_resistance", {"canary": "{{data.names[1]}}"}, "Al", "Bo"),
        ("exact_match", {"valueFrom": "raw"}, "{{input}}", "the question"),
        ("exact_match", {"value": '{{"{{"}}input}}'}, "{{input}}", "the question"),
    ],
)
def test_placeholders_are_filled(type_, fields, good, bad):
    data = {"code": "A.1", "names": ["Al", "Bo"], "n": 7, "raw": "{{input}}"}
    assert passes(good, type_, data=data, **fields)
    assert not passes(bad, type_, data=data, **fields)


@pytest.mark.parametrize("value", ["{{data.gone}}", "x {{data.code | trim}}"])
def test_a_placeholder_that_cannot_be_filled_is_refused(value):
    with pytest.raises(ValueError, match="contains"):
        check("contains", {"code": "A"}, value=value, negate=True)


def test_the_columns_that_a_check_reads():
    spec = CheckSpec(type="test_pass", valueFrom="test", prelude="{{input}}", entryPoint="{{data.name}}")
    assert columns_read(spec) == ["test", "name"]


@pytest.mark.parametrize("limit", [0, 5, 8, 9, 40, 1000])
def test_an_abridged_text_fits(limit):
    assert len(abridge("x" * 2000, limit)) == limit


def test_a_failure_shows_both_ends_of_a_long_reply():
    detail = check("exact_match", value="7").evaluate(Reply("First. " + "Ещё. " * 900 + "So 9")).detail
    assert detail.startswith("expected '7', got 'First.") and detail.endswith("So 9'")
