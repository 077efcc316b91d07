"""No check passes a wrong answer because of a default, and what cannot be checked is refused."""

import json
from fractions import Fraction

import pytest

from tests.unit.evals.test_checks_text import passes
from tiergate.api.catalog import Policy
from tiergate.api.evalset import EvalSetSpec
from tiergate.api.problem import Problem
from tiergate.evals.checks.numerals import last_number
from tiergate.evals.evalset.resolve import build_suite, summarize
from tiergate.evals.evalset.warnings import warnings_for
from tiergate.evals.exchange.resolved_evalset import ResolvedEvalSet

LONG_ENOUGH = {"type": "min_length", "min": 3}


def suite(check=LONG_ENOUGH, data=None, **spec):
    cases = [{"id": "a", "input": "q", "data": data or {}}]
    return build_suite(EvalSetSpec.model_validate({"checks": [check], "cases": cases, **spec}), {})


@pytest.mark.parametrize("whole_word", [False, True])
@pytest.mark.parametrize(
    "other",
    [
        *("360", "136", "1.36", ".36", "36.5", "36,5", "-36", "\u221236", "-$36", "minus 36"),
        *("36,000", "36 000", "36\u202f000", "36'000", "1/36", "36/7", "36²"),
        *(
            "2³⁶",
            "2^36",
            "36½",
            "36 1/2",
            "36e3",
            "36k",
            "$36M",
            "36 million",
            "36万",
            "**36**0",
            "36:30",
            "√36",
        ),
    ],
)
def test_contains_finds_no_number_inside_another(other, whole_word):
    assert not passes(f"It is {other}.", "contains", value="36", wholeWord=whole_word)
    assert passes(f"Not {other}, but 36.", "contains", value="36", wholeWord=whole_word)


@pytest.mark.parametrize(
    ("value", "reply", "found"),
    [
        ("36", "It costs $36.00, all in.", True),
        ("36", "36kg", True),
        ("36", "Booking BK-36", True),
        ("36", "- 36\n100 more", True),
        ("36", "Sizes 35, 36, 37", True),
        ("2020", "On 3/14/2020", True),
        ("36 million", "Some 36 million.", True),
        ("-36", "It is \u221236.", True),
        ("$36", "-$36", False),
        ("36 days", "136 days", False),
        ("room 36", "room 361", False),
        ("valid", "The card is invalid.", False),
        ("верно", "Это неверно.", False),
        ("no", "Yes, I know, and it is not a problem.", False),
        ("A", "Answer: B", False),
        ("refund", "You are refunded.", True),
        ("order", "get_order", True),
        ("서울", "서울은 큽니다", True),
        ("退款", "已经退款了", True),
    ],
)
def test_what_contains_expects_must_stand_by_itself(value, reply, found):
    assert passes(reply, "contains", value=value) == found


@pytest.mark.parametrize(("value", "reply"), [("36", "1360"), ("valid", "invalid"), ("no", "not")])
def test_what_contains_forbids_is_found_anywhere(value, reply):
    assert not passes(reply, "contains", value=value, negate=True)


@pytest.mark.parametrize("kind", ["exact_match", "contains", "text_similarity", "number_equals"])
@pytest.mark.parametrize(
    "pair", [("102", "10²"), ("10-2", "10⁻²"), ("11/2", "1½"), ("-5", "5"), ("1.36", "36.1")], ids=str
)
def test_two_numbers_are_not_folded_into_one(kind, pair):
    for value, reply in (pair, pair[::-1]):
        assert not passes(reply, kind, value=value)
        assert passes(value, kind, value=value)


@pytest.mark.parametrize("pair", [("10^2", "10²"), ("m2", "m²"), ("H2O", "H₂O"), ("1 1/2", "1½")], ids=str)
def test_small_print_still_equals_its_plain_form(pair):
    assert passes(pair[1], "exact_match", value=pair[0])


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("5 million.", "5e6"),
        ("5 **Million**", "5e6"),
        (r"5 \text{ million}", "5e6"),
        ("2,5 Mio. €", "2.5e6"),
        ("3 Milliarden", "3e9"),
        ("5 hundred thousand", "5e5"),
        ("About 5k.", "5e3"),
        ("-$1.5m", "-1.5e6"),
        ("5M users", "5e6"),
        ("£2bn", "2e9"),
        ("5万円", "5e4"),
        ("10²", "100"),
        ("2^3", "8"),
        ("2**3", "8"),
        ("10⁻²", ".01"),
        ("5 \u00d7 10³", "5e3"),
        (r"1.5 \times 10^{-3}", ".0015"),
        ("5½", "5.5"),
        ("It is minus 5", "-5"),
        ("8 minus 5", "5"),
        ("5 m", "5"),
        ("5m", "5"),
        ("5km", "5"),
        ("5 MB", "5"),
        ("5 miles", "5"),
        ("5 millionaires", "5"),
        ("5\nMillion thanks!", "5"),
        *(
            (text, None)
            for text in ["√4", "2π", "2^x", "4^0.5", "5 and a half", "3 tenths", "at 3:30", "0^-1"]
        ),
        ("9^99999", None),
    ],
)
def test_a_number_is_read_with_what_changes_it_or_not_at_all(text, number):
    assert last_number(text) == (number and Fraction(number))


@pytest.mark.parametrize(
    ("reply", "long_enough"),
    [
        ('["a"]', False),
        ("[]", False),
        ('```json\n["a", "b"]\n```', False),
        ('{"a": ""}', False),
        ('["a", "b", "c"', False),
        ("a\u200b\u200b", False),
        ('["a", "b", "c"]', True),
        ("[Note] abc", True),
    ],
)
def test_min_length_never_counts_the_characters_of_json(reply, long_enough):
    assert passes(reply, "min_length", min=3) == long_enough


@pytest.mark.parametrize("draft", [{}, {"$schema": "http://json-schema.org/draft-04/schema#"}])
@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("date", "2024-02-29", "2023-02-29"),
        ("date", "2024-02-29", "next Friday"),
        ("date-time", "2024-02-29T10:00:00Z", "2024-02-29"),
        ("time", "10:00:00+01:00", "25:00:00Z"),
        ("duration", "P1DT2H", "P1DT"),
        ("email", "a.b+c@example.com", "ask @support"),
        ("hostname", "api.example.com", "-a.example.com"),
        ("ipv4", "192.0.2.1", "192.0.2.256"),
        ("ipv6", "2001:db8::1", "2001:db8"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", "123"),
        ("uri", "https://example.com/a?b", "example.com"),
        ("uri-reference", "/a", "a b"),
    ],
)
def test_a_schemas_format_is_checked(draft, name, right, wrong):
    schema = {"properties": {"a": {"format": name, **draft}}}
    assert [passes(json.dumps({"a": it}), "json_schema", schema=schema) for it in (right, wrong)] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ({"schema": {"items": {"format": "datetime"}}}, "format datetime cannot be checked"),
        ({"schema": {"items": {"min_length": 1}}}, "write minLength"),
        ({"schema": {"dependencies": {"a": ["b"]}}}, "dependencies is no rule in this schema's draft"),
        ({"type": "number_equals", "value": "3:30"}, "no plain number"),
    ],
)
def test_a_rule_that_would_be_passed_over_is_refused_and_its_evidence_still_opens(check, said):
    check = {"type": "json_schema"} | check
    with pytest.raises(Problem, match=said):
        suite(check)
    stored = {"request": {}, "checks": [check], "cases": [{"id": "a", "input": "q"}], "gate": {}}
    assert summarize(ResolvedEvalSet.model_validate(stored)).cases == 1


def test_a_property_may_be_named_like_a_rule():
    properties = {"format": {"format": "int64"}, "min_length": {}, "dependencies": {}}
    assert suite({"type": "json_schema", "schema": {"properties": properties}}).cases


@pytest.mark.parametrize(
    ("data", "spec"),
    [
        ({"__expected": "contains: Paris"}, {}),
        ({"__expected2": "Paris"}, {"request": {"template": "{{data}}"}}),
        ({"assert": [{"type": "is-json"}]}, {}),
        ({"__expected": "contains: Paris"}, {"check": {"type": "contains", "valueFrom": "__expected"}}),
        ({"Expected Output": "Paris"}, {}),
        ({"ideal": "Paris"}, {}),
    ],
)
def test_a_set_whose_expectations_are_not_checked_is_invalid(data, spec):
    with pytest.raises(Problem, match="not checked") as caught:
        suite(data=data, **spec)
    assert caught.value.reason == "EvalSetInvalid"


@pytest.mark.parametrize(
    ("data", "spec", "warnings"),
    [
        ({"__expected": ""}, {}, 0),
        ({"__expected": "Paris"}, {"check": {"type": "exact_match", "valueFrom": "__expected"}}, 0),
        ({"assertion": "The moon is flat."}, {"request": {"template": "Is it so? {{data.assertion}}"}}, 0),
        ({"label": "from support"}, {}, 1),
    ],
)
def test_a_column_that_is_read_or_may_be_a_note_is_valid(data, spec, warnings):
    assert len(warnings_for(suite(data=data, **spec))) == warnings


@pytest.mark.parametrize(
    ("check", "corrected"),
    [
        ({"type": "contains", "value": "valid"}, True),
        ({"type": "contains", "value": "valid", "wholeWord": True}, False),
        ({"type": "contains", "value": "36", "negate": True}, False),
        ({"type": "exact_match", "valueFrom": "number"}, True),
        ({"type": "exact_match", "value": "{{data.number}}"}, True),
        ({"type": "exact_match", "valueFrom": "word"}, False),
        ({"type": "number_equals", "value": 5}, True),
        (LONG_ENOUGH, True),
        (LONG_ENOUGH | {"field": "a"}, False),
        ({"type": "json_schema", "schema": {"items": {"format": "date"}}}, True),
        ({"type": "json_schema", "schema": {"required": ["format"]}}, False),
        ({"type": "field_equals", "field": "a", "value": 36}, False),
    ],
)
def test_only_a_pass_that_a_corrected_check_gave_is_doubted(check, corrected):
    assert summarize(suite(check, {"number": "102", "word": "yes"})).trusts(None) != corrected


def test_jensen_shannons_own_default_keeps_the_digest_and_shares_no_verdict_with_psis():
    unset, written = (
        summarize(suite(gate={"drift": {"metric": "JensenShannon", **more}}))
        for more in ({}, {"threshold": 0.2})
    )
    assert unset.digest == written.digest == written.digest_under(Policy()) != unset.digest_under(Policy())
    assert (unset.gate.drift.limit, written.gate.drift.limit) == (0.036, 0.2)
